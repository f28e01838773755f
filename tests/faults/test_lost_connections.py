"""Callers get a 503, and jobs are tried again, only for the errors in UNAVAILABLE."""

import multiprocessing.connection
import shutil
import tempfile
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from sqlalchemy import exc, literal, select

from app.storage.database import UNAVAILABLE, Database
from tests.faults.deployment import Postgres
from tests.faults.relay import LAST_WORDS, Relay

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def url():
    if not shutil.which("pg_config"):
        pytest.skip("PostgreSQL is not installed")
    with tempfile.TemporaryDirectory() as folder:
        postgres = Postgres(Path(folder))
        yield postgres.url
        postgres.stop()


def read_and_write(database):
    with database.read() as connection:
        assert connection.execute(select(literal(1)).execution_options(yield_per=10)).all() == [(1,)]
    with database.write() as connection:
        assert connection.scalar(select(literal(2))) == 2


@pytest.mark.parametrize("last_words", LAST_WORDS)
def test_a_connection_that_is_lost_at_any_moment_counts_as_unavailable_and_is_replaced(url, last_words):
    relay, refusals = Relay(url, LAST_WORDS[last_words]), 0
    with relay.listener:
        for moment in count():
            with closing(Database(relay.url)) as database:
                relay.replies_left = moment
                try:
                    read_and_write(database)
                except UNAVAILABLE:
                    refusals += 1
                if relay.replies_left >= 0:
                    break
                read_and_write(database)
    assert refusals > 10


def test_a_session_that_the_server_times_out_counts_as_unavailable(url):
    with closing(Database(url)) as database, database.read() as connection:
        connection.exec_driver_sql("SET idle_in_transaction_session_timeout = 1")
        multiprocessing.connection.wait([connection.connection.fileno()], 60)  # For the server's goodbye.
        with pytest.raises(UNAVAILABLE):
            connection.exec_driver_sql("SELECT 1")


def test_a_wrong_statement_does_not_count_as_unavailable(url):
    with closing(Database(url)) as database, pytest.raises(exc.ProgrammingError), database.read() as connection:
        connection.exec_driver_sql("SELECT nothing FROM nowhere")
