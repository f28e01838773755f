"""The base of every set of parameters. Each is declared once, and validation and the API's pages follow."""

from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field


class Options(BaseModel):
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, frozen=True)


def _not_boolean(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("give a number, not true or false")
    return value


def _without_nul(text: str) -> str:
    if "\0" in text:
        raise ValueError("remove the NUL character")
    return text


Count = Annotated[int, Field(le=2**63 - 1), BeforeValidator(_not_boolean)]
Number = Annotated[float, BeforeValidator(_not_boolean)]
WITHOUT_NUL = AfterValidator(_without_nul)
Name = Annotated[str, Field(min_length=0), WITHOUT_NUL]
"""A string that every database can hold. The length check makes pydantic refuse lone surrogates."""
