"""Finding a word in a text in any case, whatever the database's locale."""

import re

from sqlalchemy import ColumnElement, Connection

from app.storage.database import is_sqlite


def holds(connection: Connection, text: ColumnElement[str], word: str) -> ColumnElement[bool]:
    """LIKE is quickest, but in SQLite, and in PostgreSQL's C locale, it knows the cases of ASCII alone."""
    if all(letter.isascii() or len(_cases(letter)) == 1 for letter in word):
        like = text.contains if is_sqlite(connection) else text.icontains
        return like(word, autoescape=True)
    if is_sqlite(connection):
        pattern = "".join(f"[{_cases(letter)}]" if letter.isalpha() or letter in "*?[" else letter for letter in word)
        return text.bool_op("GLOB")(f"*{pattern}*")
    return text.regexp_match(
        "".join(f"[{_cases(letter)}]" if letter.isalpha() else re.escape(letter) for letter in word)
    )


def _cases(letter: str) -> str:
    forms = {letter, letter.lower()[0], letter.upper(), letter.casefold()}
    if "σ" in forms:  # It has a third form, at the end of a word.
        forms.add("ς")
    return "".join(sorted(form for form in forms if len(form) == 1))
