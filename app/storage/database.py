"""Connections and transactions, the same to their users on SQLite and on PostgreSQL."""

import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import orjson
from filelock import FileLock, Timeout
from sqlalchemy import Connection, ExceptionContext, create_engine, event, exc, make_url

UNAVAILABLE = (exc.OperationalError, exc.TimeoutError, Timeout)
"""Errors that mean busy, full or unreachable, so that trying again may work."""
_WRITE_WAIT_SECONDS = 300
_MIGRATION_LOCK = 0x70C1DE5C


class UnsuitableDatabaseError(Exception):
    """Its message names the fix."""


class Database:
    def __init__(self, url: str) -> None:
        parsed = make_url(url)
        self._is_sqlite = parsed.get_backend_name() == "sqlite"
        if self._is_sqlite:
            path = _sqlite_file(parsed.database or "")
            parsed = parsed.set(database=str(path))
            # Before 3.51.3 SQLite can corrupt a WAL file if one connection writes while another checkpoints.
            # A checkpoint is part of a commit, so this lock rules that out.
            self._writer = FileLock(f"{path}-writer", timeout=_WRITE_WAIT_SECONDS, poll_interval=0.002)
        self.url = parsed.render_as_string(hide_password=False)
        """For a process that may have another working folder."""
        self.engine = create_engine(
            parsed,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
            hide_parameters=True,  # Errors are logged, and parameters hold articles.
            pool_size=10,
            max_overflow=50,
            pool_pre_ping=not self._is_sqlite,
        )
        event.listen(self.engine, "connect", _configure_sqlite if self._is_sqlite else _check_postgresql, insert=True)
        if not self._is_sqlite:
            event.listen(self.engine, "handle_error", _report_loss_as_unavailable)

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """Every statement sees the same snapshot."""
        with self.engine.connect() as connection:
            if self._is_sqlite:
                connection.exec_driver_sql("BEGIN")
            else:
                connection.execution_options(isolation_level="REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction. Keep it short: on SQLite every other writer waits."""
        if self._is_sqlite:
            with self._writer, self.engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        else:
            with self.engine.begin() as connection:
                yield connection

    def close(self) -> None:
        self.engine.dispose()

    def migrate(self) -> None:
        from alembic import command  # Slow to import, and the training child never needs it.
        from alembic.config import Config

        package = Path(__file__).parents[1]
        scripts = package / "_alembic" if (package / "_alembic").is_dir() else package.parent / "alembic"
        config = Config()
        config.set_main_option("script_location", str(scripts).replace("%", "%%"))
        with self.migrating() as connection:
            config.attributes["connection"] = connection
            command.upgrade(config, "head")

    @contextmanager
    def migrating(self) -> Iterator[Connection]:
        """One transaction in which tables may be rebuilt. Another process that wants the same waits."""
        if not self._is_sqlite:
            with self.write() as connection:
                connection.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_MIGRATION_LOCK})")
                yield connection
            return
        with self._writer, self.engine.begin() as connection:
            connection.detach()  # So that no other work gets a connection without foreign keys.
            connection.exec_driver_sql("PRAGMA page_size=16384")  # Fewer writes for long texts and arrays.
            connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            # A table is altered by dropping it for a copy, which would cascade to every row that refers to it.
            connection.exec_driver_sql("PRAGMA foreign_keys=OFF")
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection


def _sqlite_file(name: str) -> Path:
    """Made if need be, for its owner's eyes alone."""
    if sqlite3.sqlite_version_info < (3, 35):  # RETURNING came then.
        raise UnsuitableDatabaseError(
            f"This Python has SQLite {sqlite3.sqlite_version}, and 3.35 is needed. Use another Python, or PostgreSQL."
        )
    path = Path(name).resolve()
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    if not path.exists():
        path.touch(mode=0o600)
    return path


def _configure_sqlite(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # `read` and `write` begin their own transactions.
    for pragma in (
        "busy_timeout=30000",
        "foreign_keys=ON",
        "synchronous=FULL",
        "secure_delete=ON",  # Or a story that was taken down could still be read in the file.
        "cache_size=-8000",
        "journal_size_limit=67108864",
    ):
        connection.execute(f"PRAGMA {pragma}")


def _check_postgresql(connection: Any, _: Any) -> None:
    if (encoding := connection.info.parameter_status("server_encoding")) != "UTF8":
        connection.close()
        raise UnsuitableDatabaseError(
            f"Its encoding is {encoding}, which cannot hold every article. Make one with"
            " `CREATE DATABASE name TEMPLATE template0 ENCODING 'UTF8' LOCALE 'C'`."
        )


def _report_loss_as_unavailable(context: ExceptionContext) -> None:
    """psycopg names an error by the last thing that it heard, so a lost connection can come as any kind."""
    is_lost = context.is_disconnect or context.connection is None  # None while connecting or pinging.
    if is_lost and isinstance(context.sqlalchemy_exception, exc.DBAPIError):
        raise exc.OperationalError(context.statement, None, context.original_exception, connection_invalidated=True)
