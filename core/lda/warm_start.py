"""A first topic for each document: its k-means cluster, on TF-IDF reduced by SVD.

From there the sampler needs tens of sweeps and not a thousand, and different seeds agree.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.corpus import Corpus
from core.features.svd import truncated_svd
from core.features.tfidf import inverse_document_frequency, tfidf
from core.kmeans.hierarchy import Hierarchy
from core.kmeans.lloyd import Clustering
from core.kmeans.starts import kmeans
from core.parallel import Threads
from core.points import Distances, Product, unit_rows
from core.shards import Shards

_SAMPLE_TOKENS = 6_000_000
_MOST_DIMENSIONS, _FEWEST_TO_PLACE = 120, 12
_MOST_RESTARTS = 8
_RESTART_BUDGET = 200_000_000
"""Points × clusters × dimensions, over all restarts."""
_ITERATIONS, _TOLERANCE = 30, 1e-2


class Clusterer:
    """One SVD, which serves any number of clusters up to `most`."""

    def __init__(self, corpus: Corpus, most: int, random: np.random.Generator, threads: Threads) -> None:
        counts = corpus.bag_of_words()
        self._idf = inverse_document_frequency(counts)
        weights = tfidf(counts, self._idf)
        self._project = Product(truncated_svd(weights, min(2 * most, _MOST_DIMENSIONS), random, threads).vectors)
        self._coordinates = self._project(weights, threads)

    def clusters(self, count: int, random: np.random.Generator, threads: Threads) -> Clustering:
        points = self._points(count)
        restarts = int(np.clip(_RESTART_BUDGET // (points.size * count), 2, _MOST_RESTARTS))
        return kmeans(points, count, random, threads, restarts=restarts, iterations=_ITERATIONS, tolerance=_TOLERANCE)

    def every_size(self, most: int, random: np.random.Generator, threads: Threads) -> Callable[[int], Ints]:
        """From a number of clusters to each document's cluster."""
        hierarchy = Hierarchy(self._points(most), most, random, threads)
        return lambda count: hierarchy.clusters(self._points(count), count).labels

    def _points(self, count: int) -> Floats:
        return unit_rows(self._coordinates[:, : 2 * count])

    @property
    def placer(self) -> "_Placer":
        return _Placer(self._idf, self._project)


@dataclass(frozen=True)
class _Placer:
    idf: Floats
    project: Product

    def points(self, corpus: Corpus) -> Floats:
        return unit_rows(self.project(tfidf(corpus.bag_of_words(), self.idf)))

    def nearest(self, corpus: Corpus, centres: Floats) -> Ints:
        nearest: Ints = Distances(centres)(self.points(corpus)).argmin(axis=1)
        return nearest


def document_points(
    corpus: Shards[Corpus], training: Bools, count: int, random: np.random.Generator, threads: Threads
) -> Floats:
    """Every document, in a space that suits `count` clusters."""
    sample = corpus.pick(_sampled(corpus, training, count))
    points: Floats = corpus.by_document(Clusterer(sample, max(count, _FEWEST_TO_PLACE), random, threads).placer.points)
    return points


def document_clusters(corpus: Shards[Corpus], training: Bools, count: int, seed: int, threads: Threads) -> Ints | None:
    """Only `training` documents shape the clusters. None if they are too few to fill them."""
    sampled, random = _sampled(corpus, training, count), np.random.default_rng(seed)
    if np.count_nonzero(sampled) < count:
        return None
    clusterer = Clusterer(corpus.pick(sampled), count, random, threads)
    found, clusters = clusterer.clusters(count, random, threads), np.zeros(len(corpus), np.int64)
    clusters[sampled] = found.labels
    if (training & ~sampled).any():
        clusters = corpus.by_document(clusterer.placer.nearest, centres=found.centres)
    return clusters


def _sampled(corpus: Shards[Corpus], training: Bools, count: int) -> Bools:
    sampled = training & corpus.sample(_SAMPLE_TOKENS)
    return sampled if np.count_nonzero(sampled) >= count else training
