"""The job queue: claiming a model's job, keeping it, and ending it.

A claim lasts only while its worker renews it. Every write of a job checks the claim's token, so a
worker that was given up for dead can change nothing when it wakes.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Connection, and_, delete, or_, select, true, update

from app.queue.states import Failure, ProgressView, Status
from app.storage.database import Database
from app.storage.sql import clock, new_id
from app.storage.tables import corpora, document_topics, documents, model_chunks, models, removals

MOST_ATTEMPTS = 5
NO_JOB: dict[str, Any] = {"job": None, "attempts": 0, "lease_token": None, "lease_expires_at": 0.0}


class Job(StrEnum):
    TRAIN = "train"
    FOLLOW = "follow"
    """Fold in the documents that were added or corrected since."""


class LeaseLostError(Exception):
    """The job was cancelled, deleted or given to another worker."""


@dataclass(frozen=True)
class Lease:
    model_id: str
    corpus_id: str
    job: Job
    token: str
    attempt: int

    @property
    def held(self) -> ColumnElement[bool]:
        return and_(models.c.id == self.model_id, models.c.lease_token == self.token)


def queued(connection: Connection, job: Job) -> dict[str, Any]:
    """Jobs take turns by when they became free, so a busy corpus's models cannot starve a training."""
    return NO_JOB | {"job": job, "lease_expires_at": clock(connection)}


def is_urgent_following(connection: Connection, most_documents: int, patience: float) -> ColumnElement[bool]:
    """A few documents, or any number that no worker has taken up for `patience` seconds."""
    pending = (documents.c.corpus_id == models.c.corpus_id, documents.c.revision > models.c.followed_revision)
    beyond = select(documents.c.revision).where(*pending).correlate(models).offset(most_documents).limit(1)
    is_overdue = models.c.lease_expires_at <= clock(connection) - patience
    return and_(models.c.job == Job.FOLLOW, or_(is_overdue, beyond.scalar_subquery().is_(None)))


def claim(
    database: Database, seconds: float, only: Callable[[Connection], ColumnElement[bool]] | None = None
) -> Lease | None:
    with database.read() as connection:  # An idle worker takes no write lock.
        is_free = and_(
            models.c.job.in_(list(Job)),
            models.c.lease_expires_at <= clock(connection),
            only(connection) if only else true(),
        )
        oldest = select(models.c.id).where(is_free).order_by(models.c.lease_expires_at, models.c.created_at).limit(1)
        if connection.scalar(oldest) is None:
            return None
    with database.write() as connection:
        row = connection.execute(
            update(models)
            .where(models.c.id == oldest.with_for_update(skip_locked=True).correlate(None).scalar_subquery())
            .values(lease_token=new_id(), lease_expires_at=clock(connection) + seconds, attempts=models.c.attempts + 1)
            .returning(models.c.id, models.c.corpus_id, models.c.job, models.c.lease_token, models.c.attempts)
        ).first()
        if row is None:
            return None
        lease = Lease(row.id, row.corpus_id, Job(row.job), row.lease_token, row.attempts)
        _update(connection, lease, **_shown(lease, Status.RUNNING, ProgressView(stage="preparing")))
    return lease


def renew(database: Database, lease: Lease, seconds: float, progress: ProgressView) -> bool:
    with database.write() as connection:
        shown = _shown(lease, Status.RUNNING, progress)
        return _update(connection, lease, lease_expires_at=clock(connection) + seconds, **shown)


def hand_back(database: Database, lease: Lease, counts_as_attempt: bool, delay: float = 0) -> None:
    with database.write() as connection:
        shown = _shown(lease, Status.QUEUED, ProgressView(stage="queued"))
        free = {"lease_token": None, "lease_expires_at": clock(connection) + delay if delay else 0.0}
        _update(connection, lease, attempts=lease.attempt - (not counts_as_attempt), **free, **shown)


@contextmanager
def fenced(database: Database, lease: Lease) -> Iterator[Connection]:
    """A transaction during which the job is certainly ours."""
    with database.write() as connection:
        if connection.scalar(select(models.c.id).where(lease.held).with_for_update()) is None:
            raise LeaseLostError
        yield connection


def finish(database: Database, lease: Lease, revision: int, **values: Any) -> None:
    """End a job that read `revision` of its corpus, and queue another for whatever has changed since."""
    with database.write() as connection:
        revision_now = select(corpora.c.revision).where(corpora.c.id == lease.corpus_id)
        latest = connection.scalar(revision_now.with_for_update(key_share=True))
        following = NO_JOB if latest == revision else queued(connection, Job.FOLLOW)
        if not _update(connection, lease, followed_revision=revision, **following, **values):
            raise LeaseLostError
        if latest != revision:  # The job may have stored documents that were being taken down.
            since = (removals.c.corpus_id == lease.corpus_id, removals.c.revision > revision)
            gone = document_topics.c.version.in_(select(removals.c.version).where(*since))
            connection.execute(delete(document_topics).where(document_topics.c.model_id == lease.model_id, gone))


def fail(database: Database, lease: Lease, failure: Failure) -> None:
    """A model that fails to follow stays ready, and tries again at its corpus's next change."""
    with database.write() as connection:
        if _update(connection, lease, **NO_JOB) and lease.job == Job.TRAIN:
            end_unready(connection, lease.model_id, Status.FAILED, failure)


def end_unready(connection: Connection, model_id: str, status: Status, failure: Failure | None = None) -> None:
    ending = {"status": status, "progress": ProgressView(stage=status).model_dump(), "finished_at": datetime.now(UTC)}
    error = failure and failure.model_dump()
    connection.execute(update(models).where(models.c.id == model_id).values(**NO_JOB, **ending, error=error))
    clear_results(connection, model_id)


def clear_results(connection: Connection, model_id: str) -> None:
    for table in (model_chunks, document_topics):
        connection.execute(delete(table).where(table.c.model_id == model_id))


def queue_following(connection: Connection, corpus_id: str) -> None:
    """A model that already has a job catches up when that one finishes."""
    idle = (models.c.corpus_id == corpus_id, models.c.status == Status.READY, models.c.job.is_(None))
    connection.execute(update(models).where(*idle).values(queued(connection, Job.FOLLOW)))


def _update(connection: Connection, lease: Lease, **values: Any) -> bool:
    return not values or connection.execute(update(models).where(lease.held).values(values)).rowcount == 1


def _shown(lease: Lease, status: Status, progress: ProgressView) -> dict[str, Any]:
    """Callers see training, but a model that is following stays ready."""
    return {"status": status, "progress": progress.model_dump()} if lease.job == Job.TRAIN else {}
