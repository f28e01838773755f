"""How long work reports to whoever asked for it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum

type Progress = Callable[[str, float], None]
"""Called with a stage and the fraction of the whole that is done. It cancels the work by raising."""
type Tick = Callable[[float], None]
"""`Progress` within one stage."""


def unreported(*_: object) -> None:
    """For callers that do not watch."""


def part_of(tick: Tick, part: int, parts: int) -> Tick:
    return lambda done: tick((part + done) / parts)


class StopReason(StrEnum):
    CONVERGED = "converged"
    CENTRES_SETTLED = "centres_stopped_moving"
    ASSIGNMENTS_SETTLED = "assignments_stopped_changing"
    ITERATION_LIMIT = "iteration_limit"


class Stopwatch:
    """Wall seconds by name. Time inside a nested timing counts for that one alone."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start = time.perf_counter()
        booked = sum(self.seconds.values())
        yield
        nested = sum(self.seconds.values()) - booked
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start - nested
