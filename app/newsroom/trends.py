"""Topics' shares by period, by group, or by both."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from functools import reduce
from itertools import islice, pairwise, product
from operator import add
from typing import Any
from urllib.parse import urlencode
from zoneinfo import ZoneInfo

import numpy as np

from app.documents.index import PENDING, DocumentIndex
from app.documents.segments import UNDATED, as_microseconds, as_moment
from app.errors import ApiError
from app.models.cache import Served
from app.newsroom.periods import Period, period_starts
from app.newsroom.trend_schemas import TrendsQuery
from core.analysis.trends import METHOD, Tally
from core.compute.arrays import Ints

_MOST_POINTS, _MOST_BUCKETS = 500_000, 20_000
_DAY = timedelta(days=1) // timedelta(microseconds=1)
_WITHOUT_SHARES = "This model has no θ, so a document counts wholly for its strongest topic."
_DIRECTIONS = {1: "rising", -1: "fading", 0: "steady"}


@dataclass(frozen=True)
class _Part:
    """A period or a group, and the filter that selects it."""

    name: Any
    filters: dict[str, Any]


def find_trends(index: DocumentIndex, served: Served, query: TrendsQuery) -> dict[str, Any]:
    """`Trends` as plain data, since there can be a great many points."""
    topics = served.topics
    period = query.period or (None if query.by else "week")
    shown = np.flatnonzero(topics.shown) if query.topic is None else topics.owners[[served.position_of(query.topic)]]
    chosen = query.model_copy(update={"topic": None}).matches(index, served)
    groups, group_of = _groups(index, query.by)
    needs = {
        "no known word": index.placed,
        "no date": (index.dates != UNDATED) | (not period),
        f"no `{query.by}`": group_of >= 0,
    }
    notes = [PENDING] if index.is_behind else []
    for lack, has in needs.items():
        if left_out := np.count_nonzero(chosen & ~has):
            notes.append(f"Documents that are left out for having {lack}: {left_out:,}.")
        chosen &= has
    rows = np.flatnonzero(chosen)
    present, group_of = np.unique(group_of[rows], return_inverse=True)
    groups = [groups[at] for at in present]
    most = min(_MOST_BUCKETS, _MOST_POINTS // len(topics))
    dates = index.dates[rows]
    periods, period_of = _periods(dates, period, query, most)
    if period and _moves_most_days_back(dates, ZoneInfo(query.timezone)):
        cause = "Most of these dates have no time, so they are midnight in UTC"
        notes.append(f"{cause}, which in {query.timezone} is the day before.")
    if len(groups) * len(periods) > most:
        detail = f"That makes over {most:,} periods and groups. Narrow it with `from` and `to`, or take a longer"
        raise ApiError(422, "too_many_points", f"{detail} `period`, or a `by` with fewer values.")

    buckets = group_of * len(periods) + period_of
    strongest = index.strongest(topics)[rows]
    count = len(groups) * len(periods)

    def tally_of(block: slice) -> Tally:
        own = strongest[block]
        if served.model.algorithm.has_shares:
            return Tally.of(topics.pool(index.values(rows[block])), own, buckets[block], count)
        return Tally.of(np.equal.outer(own, range(len(topics))).astype(np.float32), own, buckets[block], count)

    tally = reduce(add, map(tally_of, index.blocks(rows)))
    directions = tally.regrouped(np.arange(count) % max(1, len(periods)), len(periods)).directions().tolist()
    shared = {"from": query.since, "to": query.to, "q": query.q} | query.wanted_fields
    parts = list(product(groups, periods))
    paths = [_path(served.id, shared | group.filters | span.filters) for group, span in parts]
    return {
        "model_id": served.id,
        "period": period,
        "timezone": query.timezone,
        "by": query.by,
        "buckets": [
            {"period": span.name, "group": group.name, "num_documents": size, "documents": path}
            for (group, span), size, path in zip(parts, tally.sizes.tolist(), paths, strict=True)
        ],
        "topics": [
            {
                "id": topics.ids[at],
                "label": topics.labels[at],
                "direction": _DIRECTIONS[directions[at]] if period else None,
                "points": points,
            }
            for at, points in zip(shown, _points(tally, shown, topics.ids, paths), strict=True)
        ],
        "rising": [topics.ids[at] for at in shown if directions[at] > 0],
        "fading": [topics.ids[at] for at in shown if directions[at] < 0],
        "num_documents": len(rows),
        "method": METHOD if served.model.algorithm.has_shares else f"{METHOD} {_WITHOUT_SHARES}",
        "notes": notes,
    }


def _moves_most_days_back(dates: Ints, zone: ZoneInfo) -> bool:
    midnights = dates[dates % _DAY == 0]
    if 2 * len(midnights) <= len(dates):
        return False
    last = as_moment(int(midnights.max()))
    return last.astimezone(zone).date() < last.date()


def _groups(index: DocumentIndex, by: str | None) -> tuple[list[_Part], Ints]:
    if by is None:
        return [_Part(None, {})], np.zeros(len(index.alive), np.int64)
    fields = index.fields(by)
    numbers = {value: at for at, value in enumerate(sorted({value for field in fields for value in field.numbers}))}
    codes = [np.array([*map(numbers.get, field.numbers), -1])[field.codes] for field in fields]
    return [_Part(value, {by: value}) for value in numbers], np.concatenate(codes)


def _periods(dates: Ints, period: Period | None, query: TrendsQuery, most: int) -> tuple[list[_Part], Ints]:
    if period is None or not len(dates):
        return [_Part(None, {})], np.zeros(len(dates), np.int64)
    first, last = as_moment(int(dates.min())), as_moment(int(dates.max()))
    try:
        starts = list(islice(period_starts(first, last, period, ZoneInfo(query.timezone)), most + 2))
    except (OverflowError, ValueError) as error:
        detail = f"Dates run from the year {first.year} to {last.year}. Leave out the stray ones with `from` and `to`."
        raise ApiError(422, "too_many_points", detail) from error
    spans = [(day, start, end - timedelta(microseconds=1)) for (day, start), (_, end) in pairwise(starts)]
    parts = [
        _Part(day, {"from": max(start, query.since or start), "to": min(end, query.to or end)})
        for day, start, end in spans
    ]
    return parts, np.searchsorted([as_microseconds(start) for _, start in starts], dates, side="right") - 1


def _path(model_id: str, filters: dict[str, Any]) -> str:
    given = {name: value for name, value in filters.items() if value is not None}
    given |= {name: given[name].isoformat().replace("+00:00", "Z") for name in ("from", "to") if name in given}
    return f"/models/{model_id}/documents?{urlencode(given, doseq=True, safe=':')}"


def _points(tally: Tally, shown: Ints, ids: list[int], paths: list[str]) -> Iterator[list[dict[str, Any]]]:
    """orjson writes the NaN of an empty bucket as null."""
    shares, lowers, uppers = (
        np.where(tally.sizes[:, None], values, np.nan).T for values in (tally.shares, *tally.intervals())
    )
    for at in shown:
        columns = (shares[at].tolist(), lowers[at].tolist(), uppers[at].tolist(), tally.counts[:, at].tolist(), paths)
        suffix = f"&topic={ids[at]}"
        yield [
            {"share": share, "lower": lower, "upper": upper, "count": count, "documents": path + suffix}
            for share, lower, upper, count, path in zip(*columns, strict=True)
        ]
