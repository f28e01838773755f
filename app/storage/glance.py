"""One small query from the event loop, which answers sooner than a thread would wake."""

import asyncio
import sqlite3
import time
from contextlib import suppress
from typing import Any

from sqlalchemy import text

from app.storage.database import Database

_PATIENCE_SECONDS, _REST_SECONDS = 1, 5


class Glance:
    """Whatever goes wrong, it gives None, and the caller asks again in the ordinary way."""

    def __init__(self, database: Database, sql: str) -> None:
        engine = database.engine
        self._is_sqlite = engine.dialect.name == "sqlite"
        self._sql = sql if self._is_sqlite else str(text(sql).compile(engine))
        self._address, self._options = engine.dialect.create_connect_args(engine.url)
        self._resting_until = 0.0
        self._connection: Any = None
        self._loop: asyncio.AbstractEventLoop | None = None
        self._turn = asyncio.Lock()

    def attach(self) -> None:
        """To the running loop. A large request has a loop of its own, from which nothing is asked."""
        self._loop = asyncio.get_running_loop()

    async def first_row(self, **parameters: str) -> tuple[Any, ...] | None:
        if asyncio.get_running_loop() is not self._loop:
            return None
        rows = self._from_sqlite(parameters) if self._is_sqlite else await self._from_postgresql(parameters)
        return rows[0] if rows else None

    def _from_sqlite(self, parameters: dict[str, str]) -> Any:
        """A reader waits for no writer and no network."""
        with suppress(sqlite3.Error):
            self._connection = self._connection or sqlite3.connect(self._address[0], timeout=0)
            return self._connection.execute(self._sql, parameters).fetchall()

    async def _from_postgresql(self, parameters: dict[str, str]) -> Any:
        if time.monotonic() < self._resting_until:
            return None
        asking = asyncio.create_task(self._ask(parameters))
        await asyncio.wait([asking], timeout=_PATIENCE_SECONDS)  # A cancelled query takes psycopg five seconds more.
        if asking.done() and not asking.exception():
            return asking.result()
        asking.cancel()
        self._resting_until = time.monotonic() + _REST_SECONDS
        return None

    async def _ask(self, parameters: dict[str, str]) -> Any:
        import psycopg  # Slow to import, and SQLite has no need of it.

        async with self._turn:
            if not self._connection or self._connection.closed:
                self._connection = await psycopg.AsyncConnection.connect(
                    *self._address, **self._options, autocommit=True
                )
            return await (await self._connection.execute(self._sql, parameters)).fetchall()
