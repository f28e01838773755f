"""Calendar periods in a time zone."""

from collections.abc import Iterator
from datetime import UTC, date, datetime, time
from typing import Literal
from zoneinfo import ZoneInfo

from dateutil.relativedelta import MO, relativedelta

Period = Literal["day", "week", "month", "year"]

_FIRST_DAY = {
    "day": relativedelta(),
    "week": relativedelta(weekday=MO(-1)),
    "month": relativedelta(day=1),
    "year": relativedelta(month=1, day=1),
}
_LENGTH = {
    "day": relativedelta(days=1),
    "week": relativedelta(weeks=1),
    "month": relativedelta(months=1),
    "year": relativedelta(years=1),
}


def period_starts(first: datetime, last: datetime, period: Period, zone: ZoneInfo) -> Iterator[tuple[date, datetime]]:
    """The first day and the first moment of each period from `first` to `last`, and then of the next."""
    day = first.astimezone(zone).date() + _FIRST_DAY[period]
    while True:
        start = datetime.combine(day, time(), zone).astimezone(UTC)
        yield day, start
        if start > last:
            return
        day += _LENGTH[period]
