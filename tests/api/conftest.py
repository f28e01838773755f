import os
import secrets
from contextlib import contextmanager

import pytest
from sqlalchemy import create_engine, make_url

from app.tables import schema
from tests.api.servers import Process, Server
from tests.samples import BRIEFS


@pytest.fixture(scope="session", params=["sqlite", "postgresql"])
def new_database(request, tmp_path_factory):
    """Makes an empty database, for as long as its block lasts."""
    postgres = os.environ.get("TOPICDESK_TEST_POSTGRES")
    if request.param == "postgresql" and not postgres:
        pytest.skip("PostgreSQL is not tested: set TOPICDESK_TEST_POSTGRES to the URL of a server")

    @contextmanager
    def make():
        if request.param == "sqlite":
            yield f"sqlite:///{tmp_path_factory.mktemp('database')}/new folder/topicdesk.db"
            return
        name, engine = f"topicdesk_test_{secrets.token_hex(4)}", create_engine(postgres, isolation_level="AUTOCOMMIT")
        with engine.connect() as admin:
            admin.exec_driver_sql(f"CREATE DATABASE {name}")
            yield make_url(postgres).set(database=name).render_as_string(hide_password=False)
            admin.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
        engine.dispose()

    return make


@pytest.fixture(scope="session")
def shared_database(new_database):
    with new_database() as url:
        yield url


@pytest.fixture(scope="session")
def api(shared_database):
    server = Server(shared_database, max_document_characters=1_000_000)
    yield server.api
    server.stop()
    assert "Traceback" not in server.output, server.output


@pytest.fixture(scope="session")
def model(api):
    """Trained on the briefs. Tests leave it and its corpus as they are."""
    return api.train(BRIEFS, name="Briefs")


@pytest.fixture
def database_url(new_database):
    with new_database() as url:
        yield url


@pytest.fixture
def launched():
    """Processes to kill when the test ends."""
    processes = []
    yield processes
    for each in processes:
        each.process.kill()
        each.process.wait()


@pytest.fixture
def serve(database_url, launched):
    def start(*arguments, kind=Server, **settings):
        launched.append(kind(database_url, *arguments, **settings))
        return launched[-1]

    return start


@pytest.fixture
def start_worker(serve):
    return lambda **settings: serve("worker", kind=Process, **settings)


@pytest.fixture
def row_counts(shared_database):
    """How many rows each table of the shared database has."""
    engine = create_engine(shared_database)

    def count():
        with engine.connect() as connection:
            return {name: connection.exec_driver_sql(f"SELECT count(*) FROM {name}").scalar() for name in schema.tables}

    yield count
    engine.dispose()
