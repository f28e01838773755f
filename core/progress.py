"""How long work reports to whoever asked for it."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

Progress = Callable[[str, float], None]
"""Called with a stage and the fraction of the whole that is done. It cancels the work by raising."""


def unreported(stage: str, fraction: float) -> None:
    """For callers that do not watch."""


class Stopwatch:
    """Wall seconds by name. Time inside a nested timing counts for that one alone."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = {}

    @contextmanager
    def timing(self, name: str) -> Iterator[None]:
        start, booked = time.perf_counter(), sum(self.seconds.values())
        yield
        nested = sum(self.seconds.values()) - booked
        self.seconds[name] = self.seconds.get(name, 0.0) + time.perf_counter() - start - nested
