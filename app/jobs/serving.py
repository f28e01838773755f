"""What the child process does.

It receives the settings, then a `Lease` for each job, or `STOP` while it works. It sends `ProgressView`s, and then an
`Outcome`.
"""

import gc
import sys
import time
from contextlib import suppress
from multiprocessing.connection import Connection

from app.jobs.memory import release_freed_memory
from app.jobs.outcomes import Outcome, attempt
from app.jobs.tasks import Workshop
from app.loading import finish_loading
from app.logs import start_logging
from app.models.cache import ModelCache
from app.queue.leases import LeaseLostError
from app.queue.states import ProgressView
from app.settings import Settings
from app.storage.database import Database
from core.compute.parallel import ALONE, Threads
from core.warm_up import warm_up_training

STOP = "stop"
_REPORT_SECONDS, _IDLE_SECONDS = 0.1, 10
_GIL_SECONDS = 0.0002
"""How long a thread waits for the GIL between two kernels. Python's 5 ms is longer than most kernels run."""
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


class _Reporter:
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


def serve_jobs(pipe: Connection) -> None:
    sys.setswitchinterval(_GIL_SECONDS)
    warming = warm_up_training(ALONE)
    next(warming)
    settings: Settings = pipe.recv()
    start_logging(settings)
    database = Database(settings.database_url)
    workshop = Workshop(settings, database, Threads(settings.threads), ModelCache(database, settings.model_cache_bytes))
    finish_loading()
    pipe.send(Outcome.DONE)
    while True:
        with suppress(StopIteration):
            while not pipe.poll():  # The other algorithms, while there is nothing else to do.
                next(warming)
                gc.freeze()
        if not pipe.poll(_IDLE_SECONDS):
            release_freed_memory()
        if (message := pipe.recv()) != STOP:
            pipe.send(attempt(workshop, message, _Reporter(pipe)))
