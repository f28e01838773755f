import os
import secrets
from contextlib import contextmanager

import pytest
from sqlalchemy import create_engine, make_url


def postgresql_server():
    if not (url := os.environ.get("TOPICDESK_TEST_POSTGRES")):
        pytest.skip("PostgreSQL is not tested: set TOPICDESK_TEST_POSTGRES to the URL of a server")
    return url


@contextmanager
def postgresql_database(encoding="UTF8"):
    """In the C locale, which knows least about letters."""
    server, name = postgresql_server(), f"topicdesk_test_{secrets.token_hex(4)}"
    engine = create_engine(server, isolation_level="AUTOCOMMIT")
    with engine.connect() as admin:
        admin.exec_driver_sql(f"CREATE DATABASE {name} TEMPLATE template0 ENCODING '{encoding}' LOCALE 'C'")
        yield make_url(server).set(database=name).render_as_string(hide_password=False)
        admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    engine.dispose()
