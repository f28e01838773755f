"""How an attempt at a job can end, and what is then done about it."""

import logging
from enum import Enum, auto

from app.errors import ApiError, ClusterError
from app.jobs.tasks import Workshop
from app.queue import leases
from app.queue.leases import MOST_ATTEMPTS, Lease, LeaseLostError
from app.queue.states import Failure
from app.storage.database import UNAVAILABLE, Database
from core.errors import InputError
from core.progress import Progress

RETRY_SECONDS = 2.0
GAVE_UP = Failure(
    code="too_many_attempts",
    detail=f"Training was cut short {MOST_ATTEMPTS} times. The worker may be running out of memory: see its"
    " log, and lower `num_topics` or `text.max_vocabulary`.",
)
_log = logging.getLogger("topicdesk")


class Outcome(Enum):
    """A job that cannot succeed gives a `Failure` in place of these."""

    DONE = auto()
    RETRY = auto()
    WAIT = auto()
    """For the database, which is no fault of the job's and costs it no attempt."""


def attempt(workshop: Workshop, lease: Lease, progress: Progress) -> Outcome | Failure:
    if lease.attempt > MOST_ATTEMPTS:
        return GAVE_UP
    try:
        workshop.run(lease, progress)
    except LeaseLostError:
        pass
    except (InputError, ApiError) as error:
        return Failure(code=error.code, detail=error.detail)
    except UNAVAILABLE as error:
        _log.warning("The work on model %s was cut short: %s", lease.model_id, getattr(error, "orig", error))
        return Outcome.WAIT
    except ClusterError as error:
        _log.warning("The work on model %s was cut short: %s", lease.model_id, error)
        detail = f"{error}. Have the operator check TOPICDESK_DASK_SCHEDULER."
        return Outcome.RETRY if lease.attempt < MOST_ATTEMPTS else Failure(code="cluster_unavailable", detail=detail)
    except MemoryError:
        return Failure(code="out_of_memory", detail="Memory ran out. Lower `num_topics` or `text.max_vocabulary`.")
    except Exception:
        _log.exception("Model %s failed", lease.model_id)
        return Failure(code="internal_error", detail="Training hit a fault. The worker's log holds the details.")
    return Outcome.DONE


def settle(database: Database, lease: Lease, outcome: Outcome | Failure, stopping: bool) -> None:
    """A job that is handed back because its worker is `stopping` loses no attempt."""
    if isinstance(outcome, Failure):
        _log.warning("The job to %s model %s failed: %s", lease.job, lease.model_id, outcome.code)
        leases.fail(database, lease, outcome)
    elif outcome is not Outcome.DONE:
        counts = outcome is Outcome.RETRY and not stopping
        leases.hand_back(database, lease, counts, delay=0 if stopping else RETRY_SECONDS)
