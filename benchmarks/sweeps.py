"""The bare sampler: a random start, fixed priors, and the same likelihood at the end."""

import os
import shutil
import time
import tracemalloc
from collections.abc import Iterator

import numpy as np

from benchmarks.data import THREADS, Dataset, Row, texts_of
from benchmarks.peers import ALPHA, BETA, Mallet, train_tomotopy
from core.compute.parallel import ALONE, Threads
from core.corpus import Corpus
from core.lda.fit import collapsed_sampler
from core.lda.priors import Evidence, Histogram
from core.lda.sampler import Sampler, Tokens
from core.model.config import Config
from core.text.options import TextOptions
from core.text.survey import survey_in_memory
from core.training.preparation import prepare
from core.warm_up import warm_up_training

SWEEPS, MOST_SWEEPS = 200, 1_000
TOLERANCE = 0.02
"""Log-likelihood per token. Two runs settle in different modes, so neither can be held to the other exactly."""


def measure(dataset: Dataset) -> Iterator[Row]:
    threads = Threads(THREADS)
    texts = texts_of(dataset.articles)
    list(warm_up_training(threads))
    config = Config(num_topics=1, text=TextOptions(deduplicate=False))
    prepared = prepare(survey_in_memory(texts, config.text, threads), [None] * len(texts), None, config, None, 2**40)
    corpus = prepared.corpus.pick(np.ones(len(texts), np.bool_))
    mallet = Mallet(corpus) if shutil.which("mallet") else None
    for num_topics in map(int, os.environ.get("BENCH_TOPICS", "10,20,100,250,1000").split(",")):
        model, seconds = train_tomotopy(corpus, num_topics, SWEEPS, learn_alpha=False)
        peers = {"tomotopy": (seconds, model.ll_per_word)}
        if mallet:
            peers["MALLET"] = mallet.sweep(num_topics, SWEEPS)
        best_seconds, target = min(peers.values())
        seconds, likelihood, sweeps = _sweep_until(corpus, num_topics, target - TOLERANCE, threads)
        yield {
            "Corpus": dataset.name,
            "K": num_topics,
            **{f"{name}: s, likelihood": f"{taken:.2f}, {reached:.2f}" for name, (taken, reached) in peers.items()},
            "Topicdesk: s, likelihood": f"{seconds:.2f}, {likelihood:.2f}",
            "Its sweeps": sweeps,
            "Against the faster": f"{best_seconds / seconds:.1f}×",
        }


def sampler_growth(corpus: Corpus, num_topics: int) -> float:
    """The most megabytes that the sampler's arrays take, in the first sweeps."""
    _started(corpus.span(slice(0, 9)), num_topics, ALONE).sweep(Tokens.ALL)  # Loads the kernels.
    tracemalloc.start()
    sampler = _started(corpus, num_topics, Threads(THREADS))
    for _ in range(10):
        sampler.sweep(Tokens.ALL)
    return tracemalloc.get_traced_memory()[1] / 1e6


def _started(corpus: Corpus, num_topics: int, threads: Threads) -> Sampler:
    kind = collapsed_sampler(num_topics)
    layout = kind.arrange(corpus, np.zeros(len(corpus), np.bool_))
    sampler: Sampler = kind(layout, np.full(num_topics, ALPHA), BETA, 1, threads)
    sampler.assign(Tokens.ALL)
    return sampler


def _sweep_until(corpus: Corpus, num_topics: int, target: float, threads: Threads) -> tuple[float, float, int]:
    """Never fewer sweeps than the peers ran."""
    start, seconds, sweeps = time.perf_counter(), 0.0, 0
    sampler = _started(corpus, num_topics, threads)
    while True:
        for _ in range(more := 10 if sweeps else SWEEPS):
            sampler.sweep(Tokens.ALL)
        seconds, sweeps = seconds + time.perf_counter() - start, sweeps + more
        evidence = Evidence.of(sampler.histograms(), Histogram.of_values(corpus.lengths), corpus.vocabulary_size)
        likelihood = evidence.log_likelihood(sampler.alpha, BETA) / len(corpus.words)
        if likelihood >= target or sweeps >= MOST_SWEEPS:
            return seconds, likelihood, sweeps
        start = time.perf_counter()
