"""What the service assumes of each database."""

import asyncio
import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.operations import Operations
from hypothesis import example, given
from hypothesis import strategies as st
from sqlalchemy import delete, func, select
from sqlalchemy.exc import IntegrityError

from app.corpora.documents import DocumentFields
from app.corpora.search import holds
from app.corpora.store import create_corpus
from app.corpora.uploads import as_sent, staging
from app.models.lineages import LineageFile, create_lineage
from app.storage.database import Database, UnsuitableDatabaseError
from app.storage.glance import Glance
from app.storage.tables import bodies, documents, schema, topic_edits
from core.model.edits import Edit
from tests.api.databases import needs_postgresql, postgresql_database


def test_migrations_give_the_declared_tables(database):
    database.migrate()
    with database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), schema) == []


def test_a_migration_may_rebuild_a_table_that_others_refer_to(database):
    with database.write() as connection:
        create_lineage(connection, LineageFile(next_topic_id=1, edits={0: Edit(label="Floods")}))
    with database.migrating() as connection:
        operations = Operations(MigrationContext.configure(connection))
        with operations.batch_alter_table("lineages") as table:
            table.alter_column("revision", nullable=True)
    with database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(topic_edits)) == 1
    with pytest.raises(IntegrityError), database.write() as connection:
        connection.execute(topic_edits.insert().values(lineage_id="none", topic_id=0, edit={}))


def test_a_migration_that_fails_changes_nothing(database):
    def fail_halfway():
        with database.migrating() as connection:
            connection.exec_driver_sql("DROP TABLE topic_edits")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail_halfway()
    with database.read() as connection:
        assert connection.scalar(select(func.count()).select_from(topic_edits)) == 0


def test_a_deleted_text_is_not_left_in_an_sqlite_file(tmp_path):
    with closing(Database(f"sqlite:///{tmp_path}/a.db")) as database:
        database.migrate()
        for statement in (bodies.insert().values(version=1, text="whistleblower " * 9_000), delete(bodies)):
            with database.write() as connection:
                connection.execute(statement)
    assert b"whistleblower" not in (tmp_path / "a.db").read_bytes()


def test_an_sqlite_without_returning_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    with pytest.raises(UnsuitableDatabaseError, match=r"3\.35"):
        Database(f"sqlite:///{tmp_path}/a.db")


@needs_postgresql
@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_a_postgresql_database_that_is_not_utf8_is_refused(encoding):
    with postgresql_database(encoding) as url, pytest.raises(UnsuitableDatabaseError, match=encoding):
        Database(url).migrate()


def test_a_search_ignores_case_and_takes_every_sign_as_itself(database):
    letters = st.sampled_from("aAéÉσΣςжЖ央 %_*?[]^-./\\")
    with database.write() as connection:
        corpus_id = create_corpus(connection, None)

    @given(st.text(letters, max_size=12), st.text(letters, min_size=1, max_size=3))
    @example("ΟΔΟΣ ÉLECTION", "ς él")
    @example("é[a]*?\\^", "É[A]*?\\^")
    @example("éxa", "é*")
    @example("éxa", "é.")
    @example("axa", "a_")
    def check(text, word):
        with (
            staging(database, as_sent([DocumentFields(id="one", text=text)])) as upload,
            database.write() as connection,
        ):
            upload.publish(connection, corpus_id)
            stored = documents.join(bodies, bodies.c.version == documents.c.version)
            found = connection.execute(select(holds(connection, word)).select_from(stored)).scalar_one()
        assert found == (word.casefold() in text.casefold())

    check()


def test_a_glance_reads_what_the_engine_would(database_url):
    options = "?options=-c%20statement_timeout%3D9s" * database_url.startswith("postgresql")

    async def glance(database):
        asker = Glance(database, "SELECT count(*), :name FROM models")
        before = await asker.first_row(name="x")
        asker.attach()
        return before, await asker.first_row(name="x")

    with closing(Database(database_url + options)) as database:
        database.migrate()
        assert asyncio.run(glance(database)) == (None, (0, "x"))
