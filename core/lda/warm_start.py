"""A first topic for each document: its k-means cluster, on TF-IDF reduced by SVD.

From there the sampler needs tens of sweeps and not a thousand, and different seeds agree.
"""

import numpy as np

from core.arrays import Bools, Floats, Ints
from core.corpus import Corpus
from core.features.svd import multiply, right_singular_vectors
from core.features.tfidf import inverse_document_frequency, tfidf
from core.kmeans import kmeans, nearest
from core.parallel import Threads, row_blocks

_SAMPLE_TOKENS = 6_000_000
_MOST_DIMENSIONS = 120
_MOST_RESTARTS = 8
_RESTART_BUDGET = 100_000_000
"""Points × clusters × dimensions, over all restarts."""


def document_clusters(corpus: Corpus, training: Bools, count: int, seed: int, threads: Threads) -> Ints | None:
    """Only `training` documents shape the clusters. None if they are too few to fill them."""
    sampled = training & corpus.sample(_SAMPLE_TOKENS)
    if np.count_nonzero(sampled) < count:
        return None
    random = np.random.default_rng(seed)
    counts = corpus.select(sampled).bag_of_words()
    idf = inverse_document_frequency(counts)
    weights = tfidf(counts, idf)
    basis = right_singular_vectors(weights, min(2 * count, _MOST_DIMENSIONS), random, threads)
    points = _unit_rows(multiply(weights, basis, threads))
    restarts = int(np.clip(_RESTART_BUDGET // (points.size * count), 2, _MOST_RESTARTS))
    clusterings = threads.map(lambda own: kmeans(points, count, own), random.spawn(restarts))
    centres = min(clusterings, key=lambda clustering: clustering.wcss).centres

    clusters = np.zeros(len(corpus), np.int64)
    clusters[sampled] = nearest(points, centres)[0]
    if (training & ~sampled).any():
        for rows in row_blocks(corpus.offsets, _SAMPLE_TOKENS // 2):
            weights = tfidf(corpus.span(rows).bag_of_words(), idf)
            clusters[rows] = nearest(_unit_rows(multiply(weights, basis, threads)), centres)[0]
    return clusters


def _unit_rows(points: Floats) -> Floats:
    rows: Floats = points / np.maximum(np.linalg.norm(points, axis=1, keepdims=True), np.float32(1e-12))
    return rows
