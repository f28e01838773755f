"""Each step of a job's life, on a real database, with no process in between."""

import pytest
from sqlalchemy import func, select
from sqlalchemy.exc import OperationalError

from app.corpora.documents import DocumentFields
from app.corpora.store import delete_document
from app.corpora.uploads import as_sent, staging
from app.jobs import outcomes
from app.jobs.tasks import Workshop
from app.models.schemas import NewModel
from app.models.store import cancel_model, describe_model, find_model
from app.models.submission import submit
from app.queue import leases
from app.queue.states import Failure, ProgressView
from app.service import Service
from app.settings import Settings
from app.storage.tables import document_topics, model_chunks
from core.progress import unreported
from tests.samples import BRIEFS

HOUR = 3_600


class Job:
    """One queued model."""

    def __init__(self, url):
        service = Service(Settings(database_url=url, threads=1))
        self.database = service.database
        self.database.migrate()
        self.workshop = Workshop(service.settings, self.database, service.threads, service.models)
        self.run = self.workshop.run
        self.model = submit(service, NewModel(documents=BRIEFS[:30], num_topics=2, params={"iterations": 2}), None)

    def claim(self, seconds=HOUR):
        return leases.claim(self.database, seconds)

    def view(self):
        with self.database.read() as connection:
            return describe_model(connection, find_model(connection, self.model.id))

    def rows(self):
        with self.database.read() as connection:
            return [connection.scalar(select(func.count()).select_from(t)) for t in (model_chunks, document_topics)]

    def add(self):
        with staging(self.database, as_sent([DocumentFields(text="storm")])) as upload, self.database.write() as write:
            upload.publish(write, self.model.corpus_id)

    def run_with(self, interference):
        """It comes once the job has read its documents, and stored its files."""
        self.run(self.claim(), lambda stage, _: interference() if stage == "storing" else None)


@pytest.fixture
def job(database_url):
    yield (job := Job(database_url))
    job.database.engine.dispose()


def test_a_job_is_held_by_one_worker_until_its_lease_runs_out(job):
    first = job.claim(-1)
    assert leases.renew(job.database, first, HOUR, ProgressView(stage="sampling"))
    assert (job.claim(), job.view().status) == (None, "running")
    leases.renew(job.database, first, -1, ProgressView(stage="sampling"))
    assert job.claim().attempt == 2
    assert not leases.renew(job.database, first, HOUR, ProgressView(stage="sampling"))
    with pytest.raises(leases.LeaseLostError):
        job.run(first, unreported)
    assert job.rows() == [0, 0]


@pytest.mark.parametrize(("counts", "next_attempt"), [(True, 2), (False, 1)])
def test_a_job_that_is_handed_back_waits_again(job, counts, next_attempt):
    leases.hand_back(job.database, job.claim(), counts)
    assert (job.view().status, job.claim().attempt) == ("queued", next_attempt)


def test_a_cancellation_removes_what_was_half_stored(job):
    def cancel():
        assert job.rows()[0]
        with job.database.write() as connection:
            cancel_model(connection, job.model.id)

    with pytest.raises(leases.LeaseLostError):
        job.run_with(cancel)
    assert (job.view().status, job.rows(), job.claim()) == ("cancelled", [0, 0], None)


def test_a_document_that_is_taken_down_during_training_leaves_no_row(job):
    def take_down():
        with job.database.write() as connection:
            delete_document(connection, job.model.corpus_id, BRIEFS[0]["id"])

    job.run_with(take_down)
    assert (job.view().deleted_since_training, job.rows()[1]) == (1, 29)


def test_a_document_that_comes_during_training_is_caught_up(job):
    job.run_with(job.add)
    assert (job.view().status, job.view().pending_documents) == ("ready", 1)
    job.run(job.claim(), unreported)
    assert (job.view().pending_documents, job.rows()[1], job.claim()) == (0, 31, None)


def test_failing_to_train_ends_a_model_and_failing_to_follow_does_not(job):
    failure = Failure(code="internal_error", detail="It broke.")
    job.run_with(job.add)
    leases.fail(job.database, job.claim(), failure)
    assert (job.view().status, job.rows()[1]) == ("ready", 30)

    other = Job(job.database.url)
    leases.fail(other.database, other.claim(), failure)
    assert (other.view().status, other.view().error) == ("failed", failure)
    other.database.engine.dispose()


def test_a_database_that_is_full_or_away_costs_a_job_no_attempt(job, monkeypatch):
    monkeypatch.setattr(outcomes, "RETRY_SECONDS", 0)

    def overflow(stage, done):
        raise OperationalError("INSERT", None, OSError("database or disk is full"))

    for _ in range(2 * leases.MOST_ATTEMPTS):
        outcomes.settle(job.database, lease := job.claim(), outcomes.attempt(job.workshop, lease, overflow), False)
    assert (job.view().status, job.claim().attempt) == ("queued", 1)
