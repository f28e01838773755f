"""From a stage's own progress to that of the whole job, which the child sends to its supervisor."""

import time
from multiprocessing.connection import Connection

from app.queue.leases import LeaseLostError
from app.queue.states import ProgressView

_REPORT_SECONDS = 0.1
_STAGE_SPANS = {
    "preparing": (0, 0.15),
    "embedding": (0.15, 0.8),
    "features": (0.15, 0.25),
    "choosing": (0.25, 0.5),
    "initialising": (0.25, 0.3),
    "fitting": (0.3, 0.9),
    "sampling": (0.3, 0.9),
    "evaluating": (0.9, 0.9),
    "storing": (0.95, 1),
    "following": (0, 1),
}
_LONG_STAGES = ("embedding", "fitting", "sampling")


class Reporter:
    """A `Progress`. Any message from the supervisor stops the job."""

    def __init__(self, pipe: Connection) -> None:
        self._pipe = pipe
        self._stage = ""
        self._fraction = 0.0
        self._floor = 0.0
        self._stage_began = self._reported = time.monotonic()

    def __call__(self, stage: str, done: float) -> None:
        now = time.monotonic()
        if stage != self._stage:
            self._stage = stage
            self._stage_began = now
            self._floor = self._fraction
        elif now - self._reported < _REPORT_SECONDS:
            return
        if self._pipe.poll():
            raise LeaseLostError
        start, end = (max(edge, self._floor) for edge in _STAGE_SPANS[stage])
        # The number of sweeps is a forecast that can grow, and the bar must not move backwards.
        self._fraction = max(self._fraction, start + (end - start) * done)
        self._reported = now
        eta = round((now - self._stage_began) * (1 - done) / done, 1) if stage in _LONG_STAGES and done else None
        self._pipe.send(ProgressView(stage=stage, fraction=round(self._fraction, 3), eta_seconds=eta))
