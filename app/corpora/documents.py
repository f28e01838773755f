"""A document as callers send it."""

from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, StrictBool, StrictFloat, StrictInt, model_validator

from app.errors import ApiError
from app.http.schemas import Title
from core.options import WITHOUT_NUL, Name, Number, Options
from core.text.clean import join_title
from core.text.terms import Document

_LONGEST_ID_BYTES = 2_000  # PostgreSQL cannot index much more.


def _digits(value: Any) -> Any:
    is_number = isinstance(value, int | float) and not isinstance(value, bool) and abs(value) < float("inf")
    return str(value) if is_number else value


def _fits_an_index(text: str) -> str:
    if not 0 < len(text.encode()) <= _LONGEST_ID_BYTES:
        raise ValueError(f"give an id of 1 to {_LONGEST_ID_BYTES:,} bytes, or none")
    return text


def parse_moment(value: Any) -> datetime:
    """Stricter than pydantic, which would read 20270104 as seconds since 1970."""
    try:
        moment = value if isinstance(value, datetime) else datetime.fromisoformat(value.strip())
        return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
    except (ValueError, AttributeError, OverflowError) as error:
        raise ValueError("give an ISO 8601 date, such as 2027-01-31 or 2027-01-31T09:30:00Z") from error


def _blank_as_none(value: Any) -> Any:
    return None if value == "" else value


Prose = Annotated[str, Field(min_length=0), AfterValidator(lambda text: text.replace("\0", " "))]
"""Text extracted from other formats often holds NUL, which PostgreSQL cannot store."""
Moment = Annotated[datetime, BeforeValidator(parse_moment)]
DocumentId = Annotated[Name, AfterValidator(_fits_an_index), BeforeValidator(_digits)]
Vector = Annotated[list[Number], Field(max_length=65_536)]
Scalar = Name | StrictBool | Annotated[StrictInt, Field(ge=-(2**63), lt=2**63)] | StrictFloat | None


class DocumentFields(Options):
    id: DocumentId | None = Field(None, description="The caller's own id. A number is taken as its digits.")
    text: Prose | None = Field(None, description="Plain text or HTML.")
    tokens: list[Annotated[str, Field(min_length=1, max_length=1_000), WITHOUT_NUL]] | None = Field(
        None, description="In place of `text`: ready-made tokens, used exactly as given."
    )
    title: Prose | None = Field(None, description="Modelled with the text, but not with `tokens`.")
    date: Annotated[Moment | None, BeforeValidator(_blank_as_none)] = Field(
        None, description="With no zone, it is UTC."
    )
    label: Annotated[Title | None, BeforeValidator(_digits), BeforeValidator(_blank_as_none)] = Field(
        None, description="A known category, for scoring."
    )
    metadata: dict[Title, Scalar] | None = Field(None, description="A flat object, for filters.")
    vector: Vector | None = Field(None, description="Your own embedding.")

    @model_validator(mode="after")
    def _has_one_content(self) -> Self:
        if self.text and self.tokens is not None:
            raise ValueError("give `text` or `tokens`, not both")
        if self.model_fields_set.isdisjoint(("text", "tokens", "title", "vector")):
            raise ValueError("a document needs `text`, `title` or `tokens`")
        return self

    @property
    def content(self) -> Document:
        return content_of(self.title, self.text, self.tokens)

    @property
    def length(self) -> int:
        return len(self.title or "") + len(self.text or "") + sum(map(len, self.tokens or ()))


NewDocument = Annotated[
    DocumentFields,
    BeforeValidator(
        lambda value: {"text": value} if isinstance(value, str) else value, json_schema_input_type=DocumentFields | str
    ),
]
NewDocuments = Annotated[list[NewDocument], Field(fail_fast=True)]


def content_of(title: str | None, text: str | None, tokens: list[str] | None) -> Document:
    """What a model reads."""
    return join_title(title, text) if tokens is None else tokens


def check_lengths(documents: Sequence[DocumentFields], limit: int) -> None:
    for row, document in enumerate(documents):
        if document.length > limit:
            detail = f"Document {row + 1} has {document.length:,} characters, and the limit is {limit:,}. Split it,"
            raise ApiError(413, "document_too_long", f"{detail} or raise TOPICDESK_MAX_DOCUMENT_CHARACTERS.")
