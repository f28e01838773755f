"""The supervisor: it claims jobs, hands them to its child, and renews their leases while they run."""

import logging
import threading
import time

from app.corpora.uploads import discard_abandoned
from app.jobs.child import Child
from app.jobs.follower import Follower
from app.jobs.outcomes import RETRY_SECONDS, Outcome, settle
from app.jobs.serving import STOP
from app.queue import leases
from app.queue.leases import Lease
from app.queue.states import Failure, ProgressView
from app.service import Service
from app.storage.database import UNAVAILABLE

_IDLE_SECONDS, _HEARTBEAT_SECONDS = 0.1, 0.25
_PATIENCE_SECONDS = 3.0
"""How long a child may take to notice a cancellation before it is killed."""
_TIDY_SECONDS = 600
_log = logging.getLogger("topicdesk")


class Worker(threading.Thread):
    def __init__(self, service: Service, child: Child) -> None:
        super().__init__(name="topicdesk-worker", daemon=True)
        self._settings = service.settings
        self._database = service.database
        self._job_queued = service.job_queued
        self._job_ended = service.job_ended
        self.stopping = threading.Event()
        self._next_tidy = 0.0
        self._child = child
        self._follower = Follower(service, self.stopping)
        child.pipe.send(service.settings)

    def wait_until_warm(self) -> None:
        """Raises EOFError or OSError if the child cannot start."""
        while not self._child.is_warm and not self.stopping.is_set():
            if self._child.pipe.poll(_IDLE_SECONDS):
                self._child.is_warm = self._child.pipe.recv() is Outcome.DONE

    def stop(self) -> None:
        """A running job goes back to the queue."""
        self.stopping.set()
        self._job_queued.set()
        self.join()

    def run(self) -> None:
        self._follower.start()
        while not self.stopping.is_set():
            try:
                self._step()
            except Exception:
                _log.exception("The worker hit an error, and will try again")
                self.stopping.wait(RETRY_SECONDS)
        self._child.kill()
        self._follower.join()

    def _step(self) -> None:
        if not self._child.process.is_alive():
            self._child = Child()
            self._child.pipe.send(self._settings)
        self.wait_until_warm()
        if time.monotonic() >= self._next_tidy:
            discard_abandoned(self._database)
            self._next_tidy = time.monotonic() + _TIDY_SECONDS
        self._job_queued.clear()
        if self.stopping.is_set() or not (lease := leases.claim(self._database, self._settings.lease_seconds)):
            self._job_queued.wait(_IDLE_SECONDS)
            return

        self._settle(lease, self._supervise(lease))
        self._job_ended.ring()

    def _settle(self, lease: Lease, outcome: Outcome | Failure) -> None:
        """It waits for the database, since a lease that merely ran out would count against the job."""
        while True:
            try:
                return settle(self._database, lease, outcome, self.stopping.is_set())
            except UNAVAILABLE:
                if self.stopping.wait(RETRY_SECONDS):
                    raise

    def _supervise(self, lease: Lease) -> Outcome | Failure:
        """Unless the child answers, it is killed: it must never still be working when the next job comes."""
        pipe = self._child.pipe
        progress = ProgressView(stage="preparing")
        next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
        kill_at = None
        try:
            pipe.send(lease)
            while not self.stopping.is_set() and not (kill_at and time.monotonic() > kill_at):
                while pipe.poll(max(0.0, next_heartbeat - time.monotonic())):
                    message: ProgressView | Outcome | Failure = pipe.recv()
                    if not isinstance(message, ProgressView):
                        return message
                    progress = message
                if kill_at is None and not self._renew(lease, progress):
                    pipe.send(STOP)
                    kill_at = time.monotonic() + _PATIENCE_SECONDS
                next_heartbeat = time.monotonic() + _HEARTBEAT_SECONDS
        except EOFError, OSError:
            _log.warning("The training process died while it worked on model %s", lease.model_id)
        self._child.kill()
        return Outcome.RETRY

    def _renew(self, lease: Lease, progress: ProgressView) -> bool:
        """False once the job is no longer ours. While the database is away, the work goes on."""
        try:
            return leases.renew(self._database, lease, self._settings.lease_seconds, progress)
        except Exception as error:
            _log.warning("The lease on model %s could not be renewed: %s", lease.model_id, error)
            return True
