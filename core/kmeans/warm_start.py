"""A first topic for each document: its k-means cluster, on TF-IDF reduced by SVD.

From there a sampler needs tens of sweeps and not a thousand, and different seeds agree. k-means favours clusters of
one size, so a finer clustering merged by likelihood is tried too, which suits a corpus with a few large sections.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from core.compute.arrays import Bools, Floats, Ints
from core.compute.groups import cluster_totals
from core.compute.parallel import Threads
from core.compute.points import Distances, Product, unit_rows
from core.compute.shards import Shards
from core.corpus import Corpus
from core.features.svd import truncated_svd
from core.features.tfidf import inverse_document_frequency, tfidf
from core.kmeans.hierarchy import Hierarchy
from core.kmeans.lloyd import Clustering
from core.kmeans.merging import likelihood_merges, log_likelihoods, merged_labels
from core.kmeans.starts import kmeans

_SAMPLE_TOKENS = 6_000_000
_MOST_DIMENSIONS, _FEWEST_TO_PLACE = 120, 12
_MOST_RESTARTS = 8
_RESTART_BUDGET = 200_000_000
"""Points × clusters × dimensions, over all restarts."""
_MOST_MERGED_TOPICS, _MERGING_WORDS, _FINE_ITERATIONS = 64, 5_000, 10
_ITERATIONS, _TOLERANCE = 30, 1e-2


class Clusterer:
    """One SVD, which serves any number of clusters up to `most`."""

    def __init__(self, corpus: Corpus, most: int, random: np.random.Generator, threads: Threads) -> None:
        counts = self._counts = corpus.bag_of_words()
        self._idf = inverse_document_frequency(counts)
        weights = tfidf(counts, self._idf)
        self._project = Product(truncated_svd(weights, min(2 * most, _MOST_DIMENSIONS), random, threads).vectors)
        self._coordinates = self._project(weights, threads)

    def clusters(self, count: int, random: np.random.Generator, threads: Threads) -> tuple[Clustering, Ints]:
        """Some clusters, and the topic of each."""
        points = self.points(count)
        cluster = partial(kmeans, points, random=random, threads=threads, tolerance=_TOLERANCE)
        restarts = int(np.clip(_RESTART_BUDGET // (points.size * count), 2, _MOST_RESTARTS))
        plain = cluster(count, restarts=restarts, iterations=_ITERATIONS)
        finer = count * 3 // 2
        if not count < finer <= min(len(points), _MOST_MERGED_TOPICS * 3 // 2):
            return plain, np.arange(count)
        fine = cluster(finer, restarts=1, iterations=_FINE_ITERATIONS)
        owners = merged_labels(likelihood_merges(self._words_of(fine.labels, finer), count), finer)
        merged_score = log_likelihoods(self._words_of(owners[fine.labels], count)).sum()
        plain_score = log_likelihoods(self._words_of(plain.labels, count)).sum()
        return (fine, owners) if merged_score > plain_score else (plain, np.arange(count))

    def _words_of(self, labels: Ints, count: int) -> Floats:
        """Clusters × the commonest words."""
        return cluster_totals(self._counts, labels, count)[:, :_MERGING_WORDS].astype(np.float32)

    def points(self, count: int) -> Floats:
        return unit_rows(self._coordinates[:, : 2 * count])

    @property
    def placer(self) -> _Placer:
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


def clusters_of_every_size(
    corpus: Corpus, most: int, random: np.random.Generator, threads: Threads
) -> Callable[[int], Ints]:
    """From a number of clusters to each document's cluster."""
    clusterer = Clusterer(corpus, most, random, threads)
    hierarchy = Hierarchy(clusterer.points(most), most, random, threads)
    return lambda count: hierarchy.clusters(clusterer.points(count), count).labels


def document_points(
    corpus: Shards[Corpus], training: Bools, count: int, random: np.random.Generator, threads: Threads
) -> Floats:
    """Every document, in a space that suits `count` clusters."""
    sample = corpus.pick(_sampled(corpus, training, count))
    points: Floats = corpus.by_document(Clusterer(sample, max(count, _FEWEST_TO_PLACE), random, threads).placer.points)
    return points


def document_clusters(corpus: Shards[Corpus], training: Bools, count: int, seed: int, threads: Threads) -> Ints | None:
    """Only `training` documents shape the clusters. None if they are too few to fill them."""
    sampled = _sampled(corpus, training, count)
    random = np.random.default_rng(seed)
    if np.count_nonzero(sampled) < count:
        return None
    clusterer = Clusterer(corpus.pick(sampled), count, random, threads)
    found, owners = clusterer.clusters(count, random, threads)
    clusters = np.zeros(len(corpus), np.int64)
    clusters[sampled] = found.labels
    if (training & ~sampled).any():
        clusters = corpus.by_document(clusterer.placer.nearest, centres=found.centres)
    topics: Ints = owners[clusters]
    return topics


def _sampled(corpus: Shards[Corpus], training: Bools, count: int) -> Bools:
    sampled = training & corpus.sample(_SAMPLE_TOKENS)
    return sampled if np.count_nonzero(sampled) >= count else training
