"""Large corpora on one machine, many topics, and training on a cluster."""

import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil
from distributed import LocalCluster

from app.jobs.tasks import Workshop
from app.models.schemas import NewModel
from app.models.submission import submit
from app.queue.leases import claim
from app.service import Service
from app.settings import Settings
from benchmarks.data import THREADS, Article, Dataset, Row, encode
from benchmarks.peers import tomotopy_growth
from benchmarks.service import Running, running_service
from benchmarks.sweeps import sampler_growth

NUM_TOPICS, MANY_TOPICS = 100, 1_000
_WORDS, _LENGTH, _BATCH = 100_000, 200, 10_000


def generated(num_documents: int) -> Iterator[list[Article]]:
    """Made-up words with Zipf's frequencies. An article is half its label's topic, and half three others."""
    random = np.random.default_rng(0)
    spellings = random.integers(ord("a"), ord("z") + 1, (_WORDS, 8), np.uint8)
    spellings[:, -1] = ord(" ")
    ranked = np.array([random.permutation(_WORDS) for _ in range(NUM_TOPICS)])
    for _ in range(num_documents // _BATCH):
        chosen = random.integers(NUM_TOPICS, size=(_BATCH, 4))
        topics = np.take_along_axis(chosen, random.integers(-2, 4, (_BATCH, _LENGTH)).clip(0), axis=1)
        ranks = (20 * (_WORDS / 20) ** random.random(topics.shape)).astype(np.int64) - 20
        texts = spellings[ranked[topics, ranks]]
        yield [{"text": text.tobytes().decode(), "label": str(own[0])} for text, own in zip(texts, chosen, strict=True)]


def _generated_corpus(service: Running, num_documents: int) -> str:
    corpus_id = service.add_corpus([])
    for articles in generated(num_documents):
        service.call(f"/corpora/{corpus_id}/documents", {"documents": articles})
    return corpus_id


def measure(_: Dataset) -> Iterator[Row]:
    for num_documents in (100_000, 1_000_000):
        with running_service() as service:
            corpus_id = _generated_corpus(service, num_documents)
            with service.watching_memory() as peaks:
                began = time.perf_counter()
                path = service.train(corpus_id, NUM_TOPICS)
                seconds = time.perf_counter() - began
                model = service.call(path)
            yield {
                "Articles": f"{num_documents:,}",
                "Tokens": f"{model['num_tokens']:,}",
                "Sweeps": model["iterations"],
                "Seconds": f"{seconds:.0f}",
                "Prepare, fit, evaluate, store": ", ".join(f"{each:.0f}" for each in model["timings"].values()),
                "V-measure": f"{service.call(f'{path}/metrics')['external']['v_measure']:.3f}",
                "Peak MB: worker, with the API": f"{peaks['worker']:,.0f}; {peaks['both']:,.0f}",
            }


def measure_many_topics(dataset: Dataset) -> Iterator[Row]:
    """What training adds to an idle process's memory."""
    with running_service() as service:
        corpus_id = service.add_corpus(dataset.articles)
        service.wait_until_idle()
        idle = sum(child.memory_info().rss for child in service.process.children()) / 1e6
        with service.watching_memory() as peaks:
            began = time.perf_counter()
            path = service.train(corpus_id, MANY_TOPICS)
            seconds = time.perf_counter() - began
        corpus = encode(service.export(path).pipeline, dataset.articles)
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        sampler, peer = (fresh.submit(grow, corpus, MANY_TOPICS).result() for grow in (sampler_growth, tomotopy_growth))
    sizes = {"MB: sampler": sampler, "Whole job": peaks["worker"] - idle, "tomotopy": peer}
    yield {"Corpus": dataset.name, "Seconds": f"{seconds:.1f}", **{name: f"{size:.0f}" for name, size in sizes.items()}}


def measure_cluster(dataset: Dataset) -> Iterator[Row]:
    count = dataset.natural_topics
    with (
        _cluster() as cluster,
        running_service(dask_scheduler=cluster.scheduler_address) as spread,
        running_service() as alone,
    ):
        for algorithm in ("lda", "kmeans"):
            runs = [
                _run(each, each.add_corpus(dataset.articles), count, algorithm=algorithm) for each in (spread, alone)
            ]
            yield {"Corpus": dataset.name, "Method": algorithm} | {
                name: f"{runs[0][name]}, {runs[1][name]}" for name in runs[0]
            }


def measure_traffic(_: Dataset) -> Iterator[Row]:
    """All that crosses loopback between two reports of progress. The leader runs in this process, to be watched."""
    with tempfile.TemporaryDirectory() as folder, _cluster() as cluster:
        url = f"sqlite:///{folder}/bench.db"
        with running_service(database_url=url) as running:
            corpus_id = _generated_corpus(running, 160_000)
        service = Service(Settings(database_url=url, dask_scheduler=cluster.scheduler_address))
        for algorithm, params in (("lda", {}), ("kmeans", {"restarts": 1, "tolerance": 0, "init": "random"})):
            request = {"corpus_id": corpus_id, "num_topics": NUM_TOPICS, "algorithm": algorithm}
            submit(service, NewModel.model_validate(request | {"params": params | {"iterations": 16}}), None)
            marks = _marks_of_next_job(service)
            rounds = [(sent, moment) for stage, sent, moment in marks if stage in ("sampling", "fitting")]
            megabytes, seconds = np.median(np.diff(rounds, axis=0), axis=0)
            yield {
                "Method": algorithm,
                "MB a round": f"{megabytes:.2f}",
                "Seconds a round": f"{seconds:.2f}",
                "MB in the whole job": f"{marks[-1][1] - marks[0][1]:,.0f}",
            }


def _marks_of_next_job(service: Service) -> list[tuple[str, float, float]]:
    marks, lease = [], claim(service.database, 3_600)

    def mark(stage: str, _: float) -> None:
        marks.append((stage, psutil.net_io_counters(pernic=True)["lo"].bytes_sent / 1e6, time.perf_counter()))

    assert lease
    Workshop(service.settings, service.database, service.threads, service.models).run(lease, mark)
    return marks


def _cluster() -> LocalCluster:
    return LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", n_workers=THREADS, threads_per_worker=1)


def _run(service: Running, corpus_id: str, num_topics: int, **request: object) -> dict[str, str]:
    service.train(corpus_id, 2, **request, params={"iterations": 1})  # So that the cluster has loaded its kernels.
    began = time.perf_counter()
    path = service.train(corpus_id, num_topics, **request)
    seconds = time.perf_counter() - began
    metrics = service.call(f"{path}/metrics")
    return {
        "Seconds: cluster, alone": f"{seconds:.1f}",
        "V-measure": f"{metrics['external']['v_measure']:.3f}",
        "NPMI": f"{metrics['coherence']['npmi']:.3f}",
        "Perplexity or WCSS": f"{metrics['heldout_perplexity'] or metrics['wcss']:.0f}",
    }
