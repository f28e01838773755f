"""The service under faults. TOPICDESK_TEST_KILLS=100 runs the long form, which also fills the disk and needs root."""

import os
import random
import shutil
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest
from sqlalchemy import func, select, update

from app.corpora.uploads import discard_abandoned
from app.storage import tables
from app.storage.database import Database
from tests.api.servers import eventually, has_exited
from tests.faults.deployment import Deployment, deployed
from tests.faults.newsroom import Newsroom

QUICK_KILLS = 3
KILLS, SEED = int(os.environ.get("TOPICDESK_TEST_KILLS", QUICK_KILLS)), int(os.environ.get("TOPICDESK_TEST_SEED", 0))


def schedule(backend, chance):
    kills = [Deployment.kill_api, Deployment.kill_worker, Deployment.kill_child] * KILLS
    others = [Deployment.freeze_worker]
    others += [Deployment.restart_postgres] * (backend == "postgresql") + [Deployment.fill_disk] * (KILLS > QUICK_KILLS)
    faults = kills[:KILLS] + others * (1 + KILLS // 25)
    chance.shuffle(faults)
    return faults


@pytest.mark.slow
@pytest.mark.parametrize("backend", ["sqlite", "postgresql"])
def test_faults_lose_nothing_repeat_nothing_and_leave_nothing(backend):
    if backend == "postgresql" and not shutil.which("pg_config"):
        pytest.skip("PostgreSQL is not installed")
    with deployed(backend, on_small_disk=KILLS > QUICK_KILLS) as deployment, ThreadPoolExecutor(8) as pool:
        newsroom, chance = Newsroom(deployment.ports, SEED), random.Random(SEED)
        callers = [pool.submit(work) for work in (newsroom.train_models, newsroom.edit_the_corpus)]
        callers.append(pool.submit(newsroom.race_endings, pool))
        try:
            for fault in (faults := schedule(backend, chance)):
                time.sleep(chance.uniform(0, 1))
                fault(deployment, chance)
                deployment.wait_until_up()
        finally:
            newsroom.stopping.set()
        for caller in callers:
            caller.result()

        database = Database(deployment.url)
        check_nothing_is_lost(newsroom)
        check_each_job_ended_once(newsroom, database)
        check_nothing_is_left(newsroom, database)
        check_damage_is_noticed(newsroom, database)
        database.engine.dispose()
        eventually(lambda: all(map(has_exited, deployment.orphans)))
        assert [each.output for each in deployment.started if "internal_error" in each.output] == []
        struck = sum(each.output.count("process died") + each.output.count("cut short") for each in deployment.started)
        print(
            f"{struck} jobs logged as cut short;",
            Counter(fault.__name__ for fault in faults),
            newsroom.statuses,
            len(newsroom.endings),
            "models",
        )


def check_nothing_is_lost(newsroom):
    follower, expected = f"/models/{newsroom.follower}", newsroom.documents
    eventually(lambda: newsroom.call("GET", follower)["pending_documents"] == 0)
    stored = newsroom.call("GET", f"/corpora/{newsroom.growing}/documents?limit=10000")["items"]
    assert {document["id"]: document["text"] for document in stored} == expected
    tagged = newsroom.call("GET", f"{follower}/documents?limit=10000")["items"]
    assert sorted(document["id"] for document in tagged if document["theta"]) == sorted(expected)
    assert newsroom.call("GET", f"{follower}/topics/0")["label"] == newsroom.label


def check_each_job_ended_once(newsroom, database):
    def stored(model_id):
        chunks, topics = tables.model_chunks, tables.document_topics
        with database.read() as connection:
            files = connection.execute(select(*chunks.c["file", "number", "checksum"]).filter_by(model_id=model_id))
            return set(files), set(
                connection.execute(select(*topics.c["version", "theta"]).filter_by(model_id=model_id))
            )

    assert newsroom.endings
    for model_id, ending in newsroom.endings.items():
        assert ending["status"] == "ready", ending["error"]
        assert newsroom.call("GET", f"/models/{model_id}") == ending
        assert stored(model_id) == stored(newsroom.calm[ending["config"]["seed"]])
    listed = {model["id"] for model in newsroom.call("GET", "/models?limit=10000")["items"]}
    assert listed == {*newsroom.endings, *newsroom.calm.values(), newsroom.follower}


def check_nothing_is_left(newsroom, database):
    with database.write() as connection:  # As if the hour for which a silent upload is kept had passed.
        connection.execute(update(tables.uploads).values(touched_at=0))
    discard_abandoned(database)

    def count(table, *conditions):
        with database.read() as connection:
            return connection.scalar(select(func.count()).select_from(table).where(*conditions))

    eventually(lambda: count(tables.models, tables.models.c.job.is_not(None)) == 0)
    on_briefs, followed = len(newsroom.endings) + len(newsroom.calm), len(newsroom.documents)
    expected = {
        "corpora": 2,
        "lineages": on_briefs + 1,
        "uploads": 0,
        "staged_documents": 0,
        "documents": 180 + followed,
        "bodies": 180 + followed,
        "document_topics": 180 * on_briefs + followed,
    }
    assert {name: count(tables.schema.tables[name]) for name in expected} == expected


def check_damage_is_noticed(newsroom, database):
    model_id, chunks = next(iter(newsroom.endings)), tables.model_chunks
    with database.write() as connection:
        own = (chunks.c.model_id == model_id, chunks.c.file == "topic_word_average.npz")
        data = bytearray(connection.scalar(select(chunks.c.data).where(*own)))
        data[len(data) // 2] ^= 1
        connection.execute(update(chunks).where(*own).values(data=bytes(data)))
    assert newsroom.call("POST", f"/models/{model_id}/infer", {"text": "storm"}, 500)["code"] == "model_damaged"
    newsroom.call("DELETE", f"/models/{model_id}", None, 204)
