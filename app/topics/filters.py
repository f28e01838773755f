"""Which of a model's documents a caller wants."""

import re
from datetime import date, datetime, time
from typing import Annotated, Any

from pydantic import BeforeValidator, ConfigDict, Field, model_validator
from sqlalchemy import ColumnElement, Connection, Text, case, cast, exists, func

from app.corpora.documents import Moment, parse_moment
from app.database import is_sqlite
from app.schemas import Paging, Title
from app.tables import bodies, document_topics, documents
from core.options import Options

_METADATA = "metadata."
_MOST_CONDITIONS = 100
_SEARCH_TERM = re.compile(r'["“”]([^"“”]+)["“”]|([^\s"“”]+)')


def _through_the_day(value: Any) -> datetime:
    try:
        return parse_moment(datetime.combine(date.fromisoformat(value), time.max))
    except ValueError:
        return parse_moment(value)


class DocumentFilter(Options):
    """`metadata.KEY=VALUE` parameters match a field's value as JSON writes it, without quotes."""

    model_config = ConfigDict(extra="allow")

    topic: int | None = Field(None, ge=0, lt=2**31, description="Documents whose strongest topic has this id.")
    since: Moment | None = Field(None, alias="from")
    to: Annotated[datetime, BeforeValidator(_through_the_day)] | None = Field(
        None, description="Inclusive. A date alone takes in that whole day, in UTC."
    )
    q: Title | None = Field(None, description="Documents whose title or text holds these words or quoted phrases.")

    @model_validator(mode="after")
    def _has_usable_filters(self) -> "DocumentFilter":
        if unknown := [name for name in self.model_extra or () if not name.startswith(_METADATA)]:
            raise ValueError(f"`{unknown[0][:100]}` is not a filter; for a field of yours, write `metadata.KEY`")
        if len(self._search_terms()) + len(self.model_extra or ()) > _MOST_CONDITIONS:
            raise ValueError(f"give at most {_MOST_CONDITIONS} search words and metadata filters")
        return self

    def _search_terms(self) -> list[str]:
        return [phrase or word for phrase, word in _SEARCH_TERM.findall(self.q or "")]

    def conditions(self, connection: Connection) -> list[ColumnElement[bool]]:
        conditions = [_holds(word) for word in self._search_terms()]
        for name, values in (self.model_extra or {}).items():
            choices = values if isinstance(values, list) else [values]
            conditions.append(_has_metadata(connection, name.removeprefix(_METADATA), choices))
        if self.topic is not None:
            conditions.append(document_topics.c.topic == self.topic)
        if self.since:
            conditions.append(documents.c.date >= self.since)
        if self.to:
            conditions.append(documents.c.date <= self.to)
        return conditions


class DocumentsQuery(Paging, DocumentFilter):
    model_config = ConfigDict(extra="allow")


def _holds(word: str) -> ColumnElement[bool]:
    body = func.coalesce(bodies.c.text, cast(bodies.c.tokens, Text), "")
    readable = func.coalesce(bodies.c.visible, func.coalesce(documents.c.title, "") + "\n" + body)
    return exists().where(bodies.c.version == documents.c.version, readable.icontains(word, autoescape=True))


def _has_metadata(connection: Connection, key: str, choices: list[str]) -> ColumnElement[bool]:
    """The key is compared as a value, since a JSON path could not hold every key."""
    value: ColumnElement[Any]
    if is_sqlite(connection):
        fields = func.json_each(documents.c.metadata).table_valued("key", "value", "type")
        value = case((fields.c.type.in_(["true", "false"]), fields.c.type), else_=cast(fields.c.value, Text))
    else:
        fields = func.json_each_text(documents.c.metadata).table_valued("key", "value")
        value = fields.c.value
    return exists().select_from(fields).where(fields.c.key == key, value.in_(choices))
