"""Which of a model's documents a caller wants."""

import re
from datetime import date, datetime, time
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, ConfigDict, Field, model_validator
from sqlalchemy import select

from app.corpora.documents import Moment, parse_moment
from app.corpora.search import holds
from app.documents.index import DocumentIndex
from app.documents.segments import LABEL, METADATA, UNDATED, as_microseconds, as_written
from app.http.schemas import Paging, Title
from app.models.cache import Served
from app.storage.tables import bodies, documents
from core.compute.arrays import Bools
from core.options import Count, Options

_MOST_CONDITIONS, _MOST_FIELDS = 100, 10
_QUOTES = '"“”„«»「」'
_SEARCH_TERM = re.compile(rf"[{_QUOTES}]([^{_QUOTES}]+)[{_QUOTES}]|([^\s，、；{_QUOTES}]+)")


def through_the_day(value: Any) -> Any:
    """A date alone becomes its last moment."""
    try:
        return datetime.combine(date.fromisoformat(value), time.max)
    except ValueError, TypeError:
        return value


class DocumentFilter(Options):
    """`metadata.KEY=VALUE` parameters match a field's value as JSON writes it, without quotes."""

    model_config = ConfigDict(extra="allow")

    topic: Count | None = Field(None, ge=0, description="Documents whose strongest topic has this id.")
    since: Moment | None = Field(None, alias="from")
    to: Annotated[datetime, BeforeValidator(lambda value: parse_moment(through_the_day(value)))] | None = Field(
        None, description="Inclusive. A date alone takes in that whole day, in UTC."
    )
    label: Title | None = None
    q: Title | None = Field(None, description="Documents whose title or text holds these words or quoted phrases.")

    @model_validator(mode="after")
    def _has_usable_filters(self) -> Self:
        if unknown := [name for name in self.model_extra or () if not name.startswith(METADATA)]:
            raise ValueError(f"`{unknown[0][:100]}` is not a filter; for a field of yours, write `metadata.KEY`")
        if len(self._search_terms()) > _MOST_CONDITIONS or len(self.wanted_fields) > _MOST_FIELDS:
            raise ValueError(f"give at most {_MOST_CONDITIONS} search words and {_MOST_FIELDS} metadata filters")
        return self

    @property
    def wanted_fields(self) -> dict[str, list[str]]:
        """The values that each may have."""
        given = (self.model_extra or {}) | ({} if self.label is None else {LABEL: self.label})
        try:
            return {
                name: [*map(as_written, each if isinstance(each, list) else [each])] for name, each in given.items()
            }
        except TypeError as error:
            raise ValueError("give a metadata filter a string, a number, true or false, or a list of those") from error

    def matches(self, index: DocumentIndex, served: Served) -> Bools:
        """For each row of the index."""
        chosen = index.alive.copy()
        if self.topic is not None:  # A page that was made for a merged topic goes on working.
            chosen &= index.strongest(served.topics) == served.topics.owners[served.position_of(self.topic)]
        if self.since:
            chosen &= index.dates >= as_microseconds(self.since)
        if self.to:
            chosen &= (index.dates <= as_microseconds(self.to)) & (index.dates != UNDATED)
        for name, values in self.wanted_fields.items():
            fields = index.fields(name)
            chosen &= np.concatenate(
                [np.isin(each.codes, [each.numbers.get(value, -2) for value in values]) for each in fields]
            )
        if words := self._search_terms():
            holders = select(documents.c.version).join(bodies, bodies.c.version == documents.c.version)
            with index.database.read() as connection:
                conditions = (
                    documents.c.corpus_id == index.corpus_id,
                    *(holds(connection, word) for word in words),
                )
                chosen &= np.isin(index.versions, connection.scalars(holders.where(*conditions)).all())
        return chosen

    def _search_terms(self) -> list[str]:
        terms = (phrase.strip() or word.strip(",;") for phrase, word in _SEARCH_TERM.findall(self.q or ""))
        return [term for term in terms if term]


class DocumentsQuery(Paging, DocumentFilter):
    model_config = ConfigDict(extra="allow")
