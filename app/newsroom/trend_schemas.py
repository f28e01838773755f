"""The query and the reply of /trends."""

from contextlib import suppress
from datetime import date, datetime
from typing import Any, Literal
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from app.documents.filters import DocumentFilter, through_the_day
from app.http.schemas import example
from app.newsroom.periods import Period


class TrendsQuery(DocumentFilter):
    """The filters are those of `/documents`, except that `topic` picks one series, and times are in `timezone`."""

    model_config = ConfigDict(extra="allow")

    period: Period | None = Field(
        None, description="By default `week`, or none if `by` is given. Weeks start on Monday."
    )
    timezone: str = Field("UTC", max_length=100, description="An IANA name, such as Europe/London.")
    by: str | None = Field(None, pattern=r"^(label|metadata\..+)$", description="`metadata.KEY`, or `label`.")

    @field_validator("timezone")
    @classmethod
    def _is_known(cls, name: str) -> str:
        try:
            return ZoneInfo(name).key
        except (KeyError, ValueError, OSError) as error:
            raise ValueError("give an IANA name, such as UTC or Europe/London") from error

    @model_validator(mode="before")
    @classmethod
    def _in_its_zone(cls, query: Any) -> Any:
        local = {}
        for name, value in (("from", query.get("from")), ("to", through_the_day(query.get("to")))):
            with suppress(KeyError, ValueError, TypeError, OSError):  # The field's own check will name the fault.
                moment = value if isinstance(value, datetime) else datetime.fromisoformat(value)
                local[name] = moment.replace(tzinfo=moment.tzinfo or ZoneInfo(query.get("timezone", "UTC")))
        return query | local


class Bucket(BaseModel):
    period: date | None = Field(description="Its first day.")
    group: str | None
    num_documents: int = Field(description="The denominator: its documents that have a topic.")
    documents: str = Field(description="The path that lists them.")


class Point(BaseModel):
    share: float | None = Field(description="Null for a bucket with no documents: a gap, not a zero.")
    lower: float | None
    upper: float | None
    count: int = Field(description="Documents whose strongest topic this is.")
    documents: str = Field(description="The path that lists them.")


class Series(BaseModel):
    id: int
    label: str
    direction: Literal["rising", "fading", "steady"] | None
    points: list[Point] = Field(description="One for each of `buckets`.")


_PATH = "/models/live/documents?from=2027-01-25T00:00:00Z&to=2027-01-31T23:59:59.999999Z"


class Trends(BaseModel):
    model_config = example(
        model_id="live",
        period="week",
        timezone="UTC",
        buckets=[{"period": "2027-01-25", "group": "politics", "num_documents": 210, "documents": _PATH}],
        topics=[
            {
                "id": 0,
                "label": "Inflation",
                "direction": "rising",
                "points": [{"share": 0.2, "lower": 0.16, "upper": 0.25, "count": 44, "documents": f"{_PATH}&topic=0"}],
            }
        ],
        rising=[0],
        fading=[],
        num_documents=210,
        method="…",
        notes=[],
    )

    model_id: str
    period: Period | None
    timezone: str
    by: str | None = None
    buckets: list[Bucket] = Field(description="In order of group, then of period.")
    topics: list[Series] = Field(description="Without hidden or merged topics. A hidden one's share is in no series.")
    rising: list[int]
    fading: list[int]
    num_documents: int
    method: str
    notes: list[str]
