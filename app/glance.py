"""One small query from the event loop, which answers sooner than a thread would wake."""

import asyncio
import sqlite3
from contextlib import suppress
from typing import Any

from sqlalchemy import make_url, text

from app.database import Database

_PATIENCE_SECONDS = 1


class Glance:
    """Whatever goes wrong, it gives None, and the caller asks again in the ordinary way."""

    def __init__(self, database: Database, sql: str) -> None:
        self._url = make_url(database.url)
        self._is_sqlite = self._url.get_backend_name() == "sqlite"
        self._sql = sql if self._is_sqlite else str(text(sql).compile(database.engine))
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
            self._connection = self._connection or sqlite3.connect(self._url.database or "", timeout=0)
            return self._connection.execute(self._sql, parameters).fetchall()

    async def _from_postgresql(self, parameters: dict[str, str]) -> Any:
        import psycopg  # Slow to import, and SQLite has no need of it.

        with suppress(psycopg.Error, TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS), self._turn:
                if not self._connection or self._connection.closed:
                    address = self._url.set(drivername="postgresql").render_as_string(hide_password=False)
                    self._connection = await psycopg.AsyncConnection.connect(address, autocommit=True)
                return await (await self._connection.execute(self._sql, parameters)).fetchall()
