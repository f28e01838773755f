import os
import secrets
from contextlib import contextmanager

import pytest
from sqlalchemy import create_engine, make_url

SERVER = os.environ.get("TOPICDESK_TEST_POSTGRES")
needs_postgresql = pytest.mark.skipif(not SERVER, reason="Set TOPICDESK_TEST_POSTGRES to the URL of a server")


@contextmanager
def postgresql_database(encoding="UTF8"):
    """In the C locale, which knows least about letters."""
    name = f"topicdesk_test_{secrets.token_hex(4)}"
    engine = create_engine(SERVER, isolation_level="AUTOCOMMIT")
    with engine.connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'")
        yield make_url(SERVER).set(database=name).render_as_string(hide_password=False)
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()
