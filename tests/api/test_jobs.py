import signal

import psutil
import pytest
from sqlalchemy import func, select, update

from app.corpora.documents import DocumentFields
from app.corpora.uploads import as_sent, discard_abandoned, staging
from app.errors import ApiError
from app.queue import leases
from app.storage.tables import bodies, model_chunks, models, uploads
from tests.api.servers import eventually, has_exited, problem
from tests.api.test_models import ARTICLE
from tests.samples import BRIEFS

SLOW = {"params": {"iterations": 8_000}}
ENDLESS = {"num_topics": 150, "params": {"iterations": 100_000}}


def wait_for_sampling(api, model):
    eventually(lambda: api.read(model)["progress"]["stage"] == "sampling")


def children_of(server):
    return psutil.Process(server.process.pid).children()


@pytest.mark.slow
@pytest.mark.parametrize(("how", "lease_seconds"), [(signal.SIGKILL, 2), (signal.SIGTERM, 3_600)])
def test_a_restart_keeps_answers_and_finishes_the_interrupted_job(serve, how, lease_seconds):
    first = serve(lease_seconds=lease_seconds)
    calm = first.api.train(BRIEFS, **SLOW)
    answer, interrupted, children = first.api.infer(calm, ARTICLE), first.api.submit(BRIEFS, **SLOW), children_of(first)
    wait_for_sampling(first.api, interrupted)
    first.stop(how)
    eventually(lambda: all(map(has_exited, children)))

    api = serve(threads=1).api
    assert api.infer(calm, ARTICLE) == answer
    assert api.read(interrupted, wait=60)["status"] == "ready"
    assert api.infer(interrupted, ARTICLE)["theta"] == answer["theta"]


@pytest.mark.slow
def test_the_worker_outlives_its_child_and_a_cancellation(serve):
    server = serve()
    api, model = server.api, server.api.submit(BRIEFS, **SLOW)
    wait_for_sampling(api, model)
    max(children_of(server), key=lambda child: child.memory_info().rss).kill()
    assert api.read(model, wait=60)["status"] == "ready"

    for end in (lambda path: api.post(f"{path}/cancel"), api.delete):
        endless = api.submit(BRIEFS, **ENDLESS)
        wait_for_sampling(api, endless)
        reply = api.post(f"{endless}/infer", json={"text": "storm"})
        assert "running" in problem(reply, 409, "model_not_ready")
        assert reply.headers["Retry-After"]
        assert end(endless).is_success
    api.train(BRIEFS)
    assert [item["status"] for item in api.read("/models")["items"]] == ["ready", "cancelled", "ready"]
    assert "died" in server.output


@pytest.mark.slow
def test_separate_processes_share_the_queue_and_see_each_others_changes(serve, start_worker):
    one, other = serve("--no-worker", max_queued_models=1).api, serve("--no-worker").api
    corpus = one.corpus(BRIEFS)
    model = one.submit(corpus, **SLOW)
    problem(one.post("/models", json={"documents": BRIEFS, "num_topics": 2}), 429, "queue_full")
    assert one.read(model, wait=0.3)["status"] == "queued"
    start_worker()
    wait_for_sampling(one, model)
    one.send_json(f"{corpus}/documents", {"documents": [ARTICLE]})
    assert other.read(model, wait=60)["num_documents"] == 180
    eventually(lambda: other.read(f"{model}/documents")["total"] == 181)
    other.infer(model, ARTICLE)
    one.delete(model)
    problem(other.post(f"{model}/infer", json={"text": ARTICLE}), 404, "model_not_found")


def test_a_worker_that_lost_its_lease_can_write_nothing(serve, start_worker, database):
    api = serve("--no-worker").api
    model = api.submit(BRIEFS)
    stale = leases.claim(database, -1)
    with leases.fenced(database, stale) as connection:
        half_written = {"file": "manifest.json", "number": 0, "file_size": 9, "checksum": "", "data": b"{"}
        connection.execute(model_chunks.insert().values(model_id=stale.model_id, **half_written))
    problem(api.get(f"{model}/export"), 409, "model_not_ready")
    current = leases.claim(database, 3_600)
    assert (current.attempt, leases.claim(database, 1)) == (2, None)
    with pytest.raises(leases.LeaseLostError), leases.fenced(database, stale):
        pass
    with pytest.raises(leases.LeaseLostError):
        leases.finish(database, stale, 1, status="ready")

    leases.hand_back(database, current, counts_as_attempt=True)
    doomed = api.submit(BRIEFS)
    with database.write() as connection:
        connection.execute(update(models).where(models.c.id != stale.model_id).values(attempts=leases.MOST_ATTEMPTS))
    start_worker()
    assert api.read(model, wait=60)["status"] == "ready"
    assert api.read(doomed, wait=60)["error"]["code"] == "too_many_attempts"

    with database.write() as connection:
        connection.execute(update(model_chunks).where(model_chunks.c.file == "vocabulary.json").values(data=b"[]"))
    assert "vocabulary.json" in problem(api.get(f"{model}/topics"), 500, "model_damaged")


def test_an_abandoned_upload_is_swept_and_cannot_be_published(database):
    def stored():
        with database.read() as connection:
            return connection.scalar(select(func.count()).select_from(bodies))

    with staging(database, as_sent([DocumentFields(text="storm")])) as upload:
        discard_abandoned(database)
        assert stored() == 1
        with database.write() as connection:
            connection.execute(update(uploads).values(touched_at=0))
        discard_abandoned(database)
        assert stored() == 0
        with pytest.raises(ApiError, match="stood still"):
            upload.stage(as_sent([DocumentFields(text="flood")]))
