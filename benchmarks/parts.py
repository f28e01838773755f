"""Steps that a library also offers, timed in this process, and how soon the service starts."""

import tempfile
import time
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.metrics import silhouette_score

from benchmarks.data import THREADS, Dataset, Row, median_seconds, texts_of, token_lists
from benchmarks.gensim_coherence import gensim_coherence
from benchmarks.methods import Script
from benchmarks.service import running_service
from core.compute.parallel import Threads
from core.compute.points import Product, unit_rows
from core.corpus import Corpus
from core.features.svd import truncated_svd
from core.features.tfidf import inverse_document_frequency, tfidf
from core.fitting.cluster_words import count_words
from core.metrics.coherence import coherence
from core.metrics.silhouette import MOST_POINTS, silhouette
from core.model.config import Config
from core.text.clean import segmented
from core.text.survey import survey_in_memory
from core.training.preparation import prepare


def measure(dataset: Dataset) -> Iterator[Row]:
    threads = Threads(THREADS)
    texts = texts_of(dataset.articles)
    config = Config(num_topics=1)
    vectorizer = CountVectorizer(**Script(dataset.articles, 0, 0).words)

    def read() -> Corpus:
        prepared = prepare(
            survey_in_memory(texts, config.text, threads), [None] * len(texts), None, config, None, 2**40
        )
        prepared.corpus.apply(Corpus.bag_of_words)
        return prepared.corpus.span(slice(0, len(texts)))

    corpus, random = read(), np.random.default_rng(0)
    weights = tfidf(counts := corpus.bag_of_words(), inverse_document_frequency(counts))
    points = unit_rows(Product(truncated_svd(weights, 72, random, threads).vectors)(weights))
    clusters = np.abs(points[:, :20]).argmax(axis=1)
    leading = np.argsort(-count_words(corpus, clusters, 20), axis=1)[:, :10]
    sample = (points[:MOST_POINTS], clusters[:MOST_POINTS])

    def row(work: str, ours: Callable[[], object], peer_seconds: float) -> Row:
        seconds = median_seconds(ours, 5)
        return {
            "Corpus": dataset.name,
            "Work": work,
            "ms: ours; the peer's": f"{1e3 * seconds:,.0f}; {1e3 * peer_seconds:,.0f}",
            "Faster": f"{peer_seconds / seconds:.1f}×",
        }

    yield row("Text to counts", read, median_seconds(lambda: vectorizer.fit_transform(map(segmented, texts)), 3))
    gensim = gensim_coherence(token_lists(corpus), leading.astype(str).tolist(), THREADS)
    yield row("Three coherences", partial(coherence, corpus, leading, threads), gensim.seconds)
    scikit_learn = median_seconds(partial(silhouette_score, *sample), 5)
    yield row("Silhouette", partial(silhouette, *sample, threads), scikit_learn)


def measure_start(dataset: Dataset) -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as kernels:
        for start in ("First ever", "Warm", "Warm"):
            began = time.perf_counter()
            with running_service({"NUMBA_CACHE_DIR": kernels}) as service:
                service.call("/health")
                healthy = time.perf_counter() - began
                path = service.train(service.add_corpus(dataset.articles), dataset.natural_topics)
                service.call(f"{path}/infer", dataset.articles[0])
                yield {
                    "Start": start,
                    "Seconds to healthy": f"{healthy:.1f}",
                    "To a first model's first tags": f"{time.perf_counter() - began:.1f}",
                }
                service.wait_until_idle()
