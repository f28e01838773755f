"""Training on a real Dask scheduler, with workers in processes of their own."""

import io
import os
import signal
import time
import zipfile
from contextlib import closing

import numpy as np
import pytest
from dask import config as dask_config
from distributed import Client, LocalCluster

from app.cluster import executor
from app.cluster.executor import OnDask
from app.cluster.reading import read_on
from app.corpora.snapshot import Snapshot
from app.errors import ClusterError
from app.settings import Settings
from app.storage.database import Database
from core.analysis.succession import first_ids
from core.compute import shards
from core.compute.parallel import ALONE
from core.corpus import Corpus
from core.model.config import Config
from core.model.manifest import Provenance
from core.progress import Stopwatch, unreported
from core.text.lexicon import Lexicon
from core.training.preparation import prepare
from core.training.run import train
from tests.api.servers import Server, eventually, free_port
from tests.samples import BRIEFS, sections

pytestmark = pytest.mark.slow

STORIES = [
    {"id": str(row), "text": " ".join(words).replace("-", "x"), "label": label}
    for row, (words, label) in enumerate(zip(*sections(8, size=500), strict=True))
]


@pytest.fixture(scope="session")
def dask():
    with (
        # Or 15 seconds after one test kills a worker, it is retired for good if another test is just restarting it.
        dask_config.set({"distributed.deploy.lost-worker-timeout": "1d"}),
        LocalCluster(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


@pytest.fixture(scope="module")
def both(new_database, dask):
    """A service that trains on the cluster, one that trains alone, and the first's database."""
    with new_database() as spread, new_database() as alone:
        servers = [Server(spread, dask_scheduler=dask.scheduler.address), Server(alone)]
        yield *(server.api for server in servers), spread
        for server in servers:
            server.stop()
            assert "Traceback" not in server.output, server.output


def files_of(api, model):
    with zipfile.ZipFile(io.BytesIO(api.get(f"{model}/export").content)) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def tasks_held(dask):
    return dask.run_on_scheduler(lambda dask_scheduler: len(dask_scheduler.tasks))


@pytest.mark.parametrize("algorithm", ["lda", "kmeans"])
def test_a_cluster_reads_the_same_words_and_finds_as_good_a_model(both, dask, algorithm):
    documents = [*STORIES, *STORIES[:5], "", "the and of"]
    documents = [each | {"id": None} if isinstance(each, dict) else each for each in documents]
    request = {"num_topics": 8, "algorithm": algorithm, "params": {"iterations": 12}}
    held = tasks_held(dask)
    pairs = [(api, api.train(documents, **request)) for api in both[:2]]
    spread, alone = (files_of(*pair) for pair in pairs)
    assert [spread[name] for name in ("vocabulary.json", "tokenizer.json")] == [
        alone[name] for name in ("vocabulary.json", "tokenizer.json")
    ]
    spread, alone = (api.read(f"{model}/metrics") for api, model in pairs)
    assert spread["external"]["v_measure"] == alone["external"]["v_measure"] == pytest.approx(1)
    for name in ("heldout_perplexity", "log_likelihood") if algorithm == "lda" else ("wcss",):
        assert spread[name] == pytest.approx(alone[name], rel=0.01)
    spread, alone = (
        [item["topic"] for item in api.read(f"{model}/documents", limit=5_000)["items"]] for api, model in pairs
    )
    assert spread == alone
    eventually(lambda: tasks_held(dask) <= held, 10)


@pytest.mark.parametrize("algorithm", ["lda", "kmeans"])
def test_a_cluster_chooses_k_and_keeps_ids_and_seeds_through_a_retrain(both, algorithm):
    api = both[0]
    corpus = api.corpus(STORIES[:400])
    first = api.train(corpus, algorithm=algorithm, num_topics=[3, 8], params={"iterations": 8})
    api.add_and_wait(corpus, first, BRIEFS[:40])
    second = api.retrain(first, num_topics=9, seed_topics=[{"label": "Briefs", "words": BRIEFS[0]["text"].split()}])
    assert len(api.read(f"{second}/changes")["continued"]) == 8
    assert api.read(f"{second}/topics/8")["label"] == "Briefs"


def test_losing_a_machine_loses_only_time(both, dask):
    api, request = both[0], {"num_topics": 8, "params": {"iterations": 30, "init": "random"}}
    corpus = api.corpus(STORIES)
    calm, struck = api.train(corpus, **request), api.submit(corpus, **request)
    eventually(lambda: api.read(struck)["progress"]["fraction"] > 0.4)
    holdings = dask.has_what()
    os.kill(dask.run(os.getpid)[max(holdings, key=lambda worker: len(holdings[worker]))], signal.SIGKILL)
    seen = []
    eventually(lambda: seen.append(api.read(struck)["status"]) or seen[-1] not in ("running", "queued"))
    assert (seen[0], set(seen)) == ("running", {"running", "ready"})
    assert files_of(api, struck) == files_of(api, calm)
    dask.wait_for_workers(2)


@pytest.mark.parametrize("algorithm", ["lda", "kmeans"])
def test_the_leader_holds_only_samples_of_the_tokens(both, dask, monkeypatch, algorithm):
    corpus_id, database, cluster = both[0].corpus(STORIES).rpartition("/")[2], Database(both[2]), OnDask(dask)
    config, sizes = Config(num_topics=8, algorithm=algorithm, params={"iterations": 4}), []
    monkeypatch.setattr(shards, "LARGEST_SAMPLE", 20_000)
    concatenate = Corpus.concatenate

    def noting(parts):
        sizes.append(len((whole := concatenate(parts)).words))
        return whole

    monkeypatch.setattr(Corpus, "concatenate", staticmethod(noting))
    with database.read() as connection:
        snapshot = Snapshot(connection, corpus_id)
        survey = snapshot.survey(
            config.text, lambda lexicon: read_on(cluster, database.url, snapshot, unreported, lexicon)
        )
    prepared = prepare(survey, snapshot.labels, None, config, None, 2**33)
    result = train(prepared, Provenance(), first_ids, ALONE, unreported, Stopwatch())
    database.engine.dispose()
    assert 0 < max(sizes) < result.model.manifest.num_tokens / 5
    assert result.metrics.external.v_measure > 0.99


def test_a_document_that_goes_meanwhile_is_empty_and_a_shard_is_never_remade_differently(both, dask):
    api, database = both[0], Database(both[2])
    corpus = api.corpus(STORIES[:3])
    with database.read() as connection:
        snapshot = Snapshot(connection, corpus.rpartition("/")[2])
    api.delete(f"{corpus}/documents/1")
    _, stream = read_on(OnDask(dask), database.url, snapshot, unreported, Lexicon({"en": []}))
    assert np.array_equal(stream.lengths, [40, 0, 40])
    api.delete(f"{corpus}/documents/0")
    dask.restart_workers(list(dask.has_what()))
    with pytest.raises(ClusterError, match="had changed"):
        stream.collect(len)
    database.engine.dispose()
    dask.wait_for_workers(2)


@pytest.mark.parametrize(
    ("address", "database", "named"),
    [
        ("tcp://dask.example.org:8786", "postgresql:///topics", "tls://"),
        ("tls://dask.example.org:8786", "sqlite:///topics.db", "PostgreSQL"),
        ("localhost", "sqlite:///topics.db", "such as"),
    ],
)
def test_an_unsafe_or_useless_scheduler_address_is_refused(address, database, named):
    with pytest.raises(ValueError, match=named):
        Settings(database_url=database, dask_scheduler=address)


def test_a_missing_scheduler_is_named(monkeypatch):
    monkeypatch.setattr(executor, "_CONNECT_SECONDS", 0.2)
    with (
        pytest.raises(ClusterError, match="cannot be reached"),
        executor.connected(f"tcp://127.0.0.1:{free_port()}"),
    ):
        pass


def test_work_on_a_cluster_with_no_worker_left_ends(monkeypatch):
    monkeypatch.setattr(executor, "_CHECK_SECONDS", 0.1)
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address="127.0.0.1:0") as cluster:

        def work():
            with executor.connected(cluster.scheduler_address) as connected:
                monkeypatch.setattr(executor, "_CONNECT_SECONDS", 0.3)
                cluster.scale(0)
                connected.fetch(time.sleep, [(60,)])

        with pytest.raises(ClusterError, match="no worker"):
            work()


@pytest.mark.parametrize(
    ("field", "value", "named"), [("revision", 99, "older copy"), ("corpus_id", "another", "lacks this corpus")]
)
def test_workers_that_read_another_database_are_refused(both, dask, field, value, named):
    with closing(Database(both[2])) as database:
        corpus_id = both[0].corpus(STORIES[:3]).rpartition("/")[2]
        with database.read() as connection:
            snapshot = Snapshot(connection, corpus_id)
    setattr(snapshot, field, value)
    with pytest.raises(ClusterError, match=named):
        read_on(OnDask(dask), database.url, snapshot, unreported, Lexicon({"en": []}))


def test_dask_knows_what_moving_a_shard_would_cost(dask):
    corpus = Corpus(np.zeros(100_000, np.int32), np.array([0, 100_000]), 1)
    (handle,) = OnDask(dask).keep(lambda: corpus, [()])
    handle.result()
    assert dask.nbytes([handle.key], summary=False)[handle.key] > corpus.words.nbytes
