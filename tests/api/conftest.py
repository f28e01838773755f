from contextlib import nullcontext

import pytest
from sqlalchemy import create_engine

from app.storage.database import Database
from app.storage.tables import schema
from tests.api.databases import needs_postgresql, postgresql_database
from tests.api.servers import Process, Server
from tests.samples import BRIEFS


@pytest.fixture(scope="session", params=["sqlite", pytest.param("postgresql", marks=needs_postgresql)])
def new_database(request, tmp_path_factory):
    """Makes an empty database, for as long as its block lasts."""
    if request.param == "postgresql":
        return postgresql_database
    return lambda: nullcontext(f"sqlite:///{tmp_path_factory.mktemp('database')}/new folder/topicdesk.db")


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
def database(database_url):
    database = Database(database_url)
    database.migrate()
    yield database
    database.engine.dispose()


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
