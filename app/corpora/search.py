"""Finding words in documents as a reader sees them, in any case and with or without accents.

In SQLite, and in PostgreSQL's C locale, LIKE knows the cases of ASCII alone. So a document with markup or other
letters is stored a second time, folded.
"""

import re
import unicodedata

from sqlalchemy import ColumnElement, Connection, Text, cast, func

from app.corpora.documents import DocumentFields
from app.storage.sql import is_sqlite
from app.storage.tables import bodies, documents
from core.text.clean import visible_text

_ASCII = bytes(range(128))
_ACCENTS = re.compile("[\u0300-\u036f]+")
_FULL_WIDTH = re.compile("[\uff10-\uff19\uff41-\uff5a]+")
_APOSTROPHE = re.compile("['\u2018\u2019\u02bc]")
_LIKE_SIGNS = re.compile("[%_/]")
_BODY = func.coalesce(bodies.c.text, cast(bodies.c.tokens, Text), "")
_SEARCHED = func.coalesce(bodies.c.visible, func.coalesce(documents.c.title, "") + "\n" + _BODY)


def searchable_copy(document: DocumentFields) -> str | None:
    """None if it can be searched as it is."""
    parts = [part for part in (document.title, document.text or " ".join(document.tokens or ())) if part]
    visible = parts if document.tokens else [visible_text(part) for part in parts]
    if visible == parts and not any(map(_has_letters_to_fold, parts)):
        return None
    return _folded("\n".join(visible))


def holds(connection: Connection, words: str) -> ColumnElement[bool]:
    """Of `documents` joined to `bodies`. An apostrophe, which is typed in many ways, stands for any character."""
    pattern = _APOSTROPHE.sub("_", _LIKE_SIGNS.sub(r"/\g<0>", _folded(words)))
    like = _SEARCHED.like if is_sqlite(connection) else _SEARCHED.ilike
    return like(f"%{pattern}%", escape="/")


def _folded(text: str) -> str:
    """Not all of NFKC, which would have every Chinese document stored twice for its commas."""
    narrow = _FULL_WIDTH.sub(lambda run: unicodedata.normalize("NFKC", run[0]), text.casefold())
    return unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFD", narrow)))


def _has_letters_to_fold(text: str) -> bool:
    beyond_ascii = "" if text.isascii() else text.encode().translate(None, _ASCII).decode()
    return _folded(beyond_ascii) != beyond_ascii
