"""Shapes that every feature's API shares."""

from typing import Annotated, Any, Literal

from fastapi import Query
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, ConfigDict, Field

from core.options import WITHOUT_NUL, Options

DocumentStatus = Literal["ok", "no_known_words"]
EXAMPLE_ID = "5f0c2a7e9b1d4c83a6e2f190"
EXAMPLE_DOCUMENT = {"id": "story/1", "title": "Rates rise", "text": "The central bank raised interest rates."}
EXAMPLE_DATE = "2027-01-31T09:30:00Z"
Title = Annotated[str, Field(max_length=1_000), WITHOUT_NUL]


def example(**fields: Any) -> ConfigDict:
    """A model's example in the OpenAPI document."""
    return ConfigDict(json_schema_extra={"examples": [fields]})


def example_of(model: type[BaseModel]) -> dict[str, Any]:
    extra: Any = model.model_config["json_schema_extra"]
    return dict(extra["examples"][0])


def _page_example(schema: dict[str, Any], page: type[BaseModel]) -> None:
    (item,) = page.__pydantic_generic_metadata__["args"]
    schema["examples"] = [{"items": [example_of(item)], "total": 1}]


class Page[Item: BaseModel](BaseModel):
    model_config = ConfigDict(json_schema_extra=_page_example)

    items: list[Item]
    total: int


class Paging(Options):
    limit: int = Field(100, ge=0, le=10_000)
    offset: int = Field(0, ge=0, le=2**62)


PagingQuery = Annotated[Paging, Query()]


def download(examples: dict[str, str]) -> dict[str, Any]:
    """Arguments that document a route which answers with a file, given an example for each media type."""
    content = {kind: {"schema": {"type": "string", "examples": [text]}} for kind, text in examples.items()}
    return {"response_class": StreamingResponse, "responses": {200: {"content": content}}}
