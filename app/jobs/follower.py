"""Folds in new documents in the worker's own process, so that they never wait behind a training."""

import logging
import threading
from functools import partial

from app.jobs.outcomes import RETRY_SECONDS, attempt, settle
from app.jobs.tasks import Workshop
from app.queue import leases
from app.queue.leases import Lease, LeaseLostError
from app.queue.states import ProgressView
from app.service import Service
from core.compute.parallel import ALONE

_IS_URGENT = partial(leases.is_urgent_following, most_documents=200, patience=0.5)
"""A larger backlog goes to the training process if that is free, since here it would slow the API."""
_IDLE_SECONDS = 0.2
_log = logging.getLogger("topicdesk")


class Follower(threading.Thread):
    def __init__(self, service: Service, stopping: threading.Event) -> None:
        super().__init__(name="topicdesk-follower", daemon=True)
        self._workshop = Workshop(service.settings, service.database, ALONE, service.models)
        self._changed = service.corpus_changed
        self._stopping = stopping

    def run(self) -> None:
        database, seconds = self._workshop.database, self._workshop.settings.lease_seconds
        while not self._stopping.is_set():
            self._changed.clear()
            try:
                if lease := leases.claim(database, seconds, _IS_URGENT):
                    settle(database, lease, attempt(self._workshop, lease, partial(self._renew, lease)), stopping=False)
                else:
                    self._changed.wait(_IDLE_SECONDS)
            except Exception:
                _log.exception("Folding in new documents hit an error, and will try again")
                self._stopping.wait(RETRY_SECONDS)

    def _renew(self, lease: Lease, stage: str, done: float) -> None:
        seconds = self._workshop.settings.lease_seconds
        if done and not leases.renew(self._workshop.database, lease, seconds, ProgressView(stage=stage)):
            raise LeaseLostError
