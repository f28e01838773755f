"""The one error that the service raises for a caller to read."""

import re
from collections.abc import Sequence
from typing import Any

_MOST_REASONS = 5
_UNION_BRANCH = re.compile(r"(function-\w+|list|constrained-\w+)(\[|$)|(str|int|float|bool)$")
_PLAINER = {
    "extra_forbidden": "unknown field; check its spelling at /docs",
    "string_unicode": "it holds half of a surrogate pair; send whole characters",
}


class ApiError(Exception):
    """`code` is stable, for programs. `detail` names the cause and the fix, for people."""

    def __init__(self, status: int, code: str, detail: str, headers: dict[str, str] | None = None) -> None:
        super().__init__(status, code, detail)
        self.status = status
        self.code = code
        self.detail = detail
        self.headers = headers

    def __str__(self) -> str:
        return self.detail


class ClusterError(Exception):
    """The cluster could not do its part of a job. Another attempt may succeed."""


def not_found(kind: str, identifier: object, listing: str) -> ApiError:
    return ApiError(404, f"{kind}_not_found", f"No {kind} has the id {str(identifier)[:100]!r}. See GET {listing}.")


def explain(errors: Sequence[Any], skip: int = 0) -> str:
    """pydantic's errors in one line. `skip` leaves out the start of each location."""
    reasons: dict[str, str] = {}
    for error in errors[:20]:
        path = [part for part in error["loc"][skip:] if not _UNION_BRANCH.match(str(part))]
        place = "".join(f"[{part}]" if isinstance(part, int) else f".{part[:100]}" for part in path).lstrip(".")
        message = _PLAINER.get(error["type"], error["msg"].removeprefix("Value error, "))
        if "metadata" in path[:-1] and isinstance(error.get("input"), list | dict):
            message = "metadata is flat: give text, a number, true, false or null"
        reasons.setdefault(place, f"`{place}`: {message}" if place else message[:1].upper() + message[1:])
    shown = list(reasons.values())[:_MOST_REASONS]
    return "; ".join(shown) + (f"; and more, {len(errors):,} in all." if len(reasons) > len(shown) else ".")
