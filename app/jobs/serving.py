"""What the child process does.

It receives the settings, then a `Lease` for each job, or `STOP` while it works. It sends `ProgressView`s, and then an
`Outcome`.
"""

import gc
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from app.jobs.memory import release_freed_memory
from app.jobs.outcomes import Outcome, attempt
from app.jobs.reporting import Reporter
from app.jobs.tasks import Workshop
from app.loading import finish_loading
from app.logs import start_logging
from app.models.cache import ModelCache
from app.settings import Settings
from app.storage.database import Database
from core.compute.parallel import ALONE, Threads
from core.warm_up import warm_up_training

STOP = "stop"
_IDLE_SECONDS = 10
_GIL_SECONDS = 0.0002
"""How long a thread waits for the GIL between two kernels. Python's 5 ms is longer than most kernels run."""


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
            pipe.send(attempt(workshop, message, Reporter(pipe)))
