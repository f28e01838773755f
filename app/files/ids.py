"""Keeping documents apart when an id column that was only guessed turns out to repeat."""

import sqlite3
from typing import Any

import orjson
import xxhash


class GuessedIds:
    """The ids of one upload. They are kept in a temporary database, since millions would not fit in memory."""

    def __init__(self) -> None:
        # A reading may be advanced from any thread of a pool, though from one at a time.
        self._seen = sqlite3.connect("", check_same_thread=False)
        self._seen.execute("CREATE TABLE seen (id TEXT PRIMARY KEY, content TEXT) WITHOUT ROWID")

    def distinct(self, fields: dict[str, Any]) -> str:
        """The document's id, with a suffix if a different document came first under it.

        The suffix comes from the content, so uploading the file again adds nothing.
        """
        id: str = fields["id"]
        content = xxhash.xxh3_64_hexdigest(orjson.dumps(fields, option=orjson.OPT_SORT_KEYS))
        if self._seen.execute("INSERT OR IGNORE INTO seen VALUES (?, ?)", (id, content)).rowcount:
            return id
        (first,) = self._seen.execute("SELECT content FROM seen WHERE id = ?", (id,)).fetchone()
        return id if first == content else f"{id}~{content}"

    def close(self) -> None:
        self._seen.close()
