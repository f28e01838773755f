"""Working out a `Start` from a parent model and from seed words, in one way for every algorithm.

The parent's topics come first, then seeded ones, and then free ones. The parent's stand still while k-means
places the free ones, which so end up where it explains least.
"""

import math
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from core.algorithm import Task
from core.analysis.parent import Parent
from core.analysis.seeds import FoundSeed, seed_documents
from core.arrays import Bools, Floats, Ints
from core.kmeans.hierarchy import merged_labels, ward_merges
from core.kmeans.lloyd import cluster_means
from core.kmeans.starts import kmeans
from core.lda.warm_start import document_points
from core.point_algorithm import count_words
from core.points import Distances
from core.start import Seed, Start

_CLUSTERING: dict[str, Any] = {"restarts": 8, "iterations": 30, "tolerance": 1e-2}


def plan_start(
    task: Task, num_topics: int, parent: Parent | None, found: Sequence[FoundSeed], vocabulary: list[str]
) -> Start:
    corpus, training = task.inputs.corpus, task.training
    labels = parent.model.labels if parent else []
    continuing = {at: seed for seed in found if parent and (at := parent.position_of(seed.label)) is not None}
    fresh = [seed for seed in found if seed not in continuing.values()]
    num_old = min(len(labels), num_topics - len(fresh))
    slots: Ints = np.arange(len(labels))  # Where each of the parent's topics goes.
    topics = parent.tags.copy() if parent and num_old else np.full(len(corpus), -1)
    explained = np.where(parent.explained & training, topics, -1) if parent else topics.copy()

    points: Floats | None = None
    if not num_old == len(labels) == num_topics or (topics[training] < 0).any():
        own_points = task.inputs.points
        if isinstance(own_points, np.ndarray) and own_points.shape[1]:
            points = own_points
        else:
            points = document_points(corpus, training, num_topics, task.random(), task.threads)
        if 0 < num_old < len(labels):
            sizes = np.bincount(explained[explained >= 0], minlength=len(labels))
            slots = merged_labels(
                ward_merges(cluster_means(points, explained, len(labels)), sizes, list(continuing)), num_old
            )
            topics, explained = (np.where(tags < 0, -1, slots[tags]) for tags in (topics, explained))
    old_topics = topics.copy()

    seeds: list[Seed] = []
    places = {seed: int(slots[at]) for at, seed in continuing.items()} | {
        seed: num_old + at for at, seed in enumerate(fresh)
    }
    bags = cache(corpus.bag_of_words)  # Once for all seeds, and not at all without any.
    for seed, own in places.items():
        unclaimed = training & ~np.any([other.documents for other in seeds], axis=0)
        documents = seed_documents(
            bags(), corpus.lengths, seed.words, unclaimed, int(training.sum()) // (2 * num_topics)
        )
        seeds.append(Seed(seed.label, own, seed.words, documents))
        if own >= num_old:
            explained[documents] = topics[documents] = own

    if points is not None:
        centres = cluster_means(points, explained, num_old + len(fresh))
        nearest = _nearest(task, points, centres, num_old, num_topics, seeds, parent)
        topics = np.where((topics < 0) | ((topics < num_old) & (nearest >= num_old)), nearest, topics)
    _fill_empty(topics, task, num_topics)

    counts: Floats = count_words(corpus, np.where(training, topics, -1), num_topics).astype(np.float32)
    weights, alpha, priors = np.zeros_like(counts), None, parent.model.manifest.priors if parent else None
    if parent and num_old:
        inherited, into = parent.model.topics, np.equal.outer(range(num_old), slots).astype(np.float32)
        tokens = inherited.shares[:, None] * parent.model.manifest.num_tokens
        counts[:num_old] = into @ parent.over_vocabulary(inherited.phi * tokens, vocabulary)
        weights[:num_old] = into @ parent.over_vocabulary(inherited.weights, vocabulary)
        if priors:
            alpha = np.append(into @ np.array(priors.alpha), np.full(num_topics - num_old, np.median(priors.alpha)))
    # Beside a new beat, the documents that do not mention it are held where they start.
    settled = (topics == old_topics) | (bool(fresh) & ~np.isin(topics, [seed.topic for seed in seeds]))
    return Start(topics, settled, counts, weights, seeds, alpha, priors.beta if priors else None)


def _nearest(
    task: Task, points: Floats, centres: Floats, num_old: int, count: int, seeds: list[Seed], parent: Parent | None
) -> Ints:
    """Free topics are placed as if the seeded ones were not there, or a beat would be left to cover its whole desk."""

    def extended(fixed: Floats, rows: Bools, extra: int) -> Floats:
        rows = rows if rows.sum() > extra else task.training
        return kmeans(points[rows], len(fixed) + extra, task.random(), task.threads, fixed=fixed, **_CLUSTERING).centres

    num_free, placed = count - len(centres), centres[:num_old]
    unseeded = task.training & ~np.any([seed.documents for seed in seeds], axis=0)
    # What is new comes first, even where splitting an old topic would gain more.
    if parent and num_old and (for_news := min(num_free, math.ceil(parent.unexplained_topics(task.training)))):
        placed = extended(placed, unseeded & parent.novel, for_news)
    if left := num_old + num_free - len(placed):
        placed = extended(placed, unseeded, left)
    centres = np.concatenate([centres, placed[num_old:]])
    distances = Distances(centres)(points)
    for seed in (seed for seed in seeds if seed.topic >= num_old and num_old + num_free):
        distances[~task.inputs.corpus.holding(seed.words), seed.topic] = np.inf
    nearest: Ints = distances.argmin(axis=1)
    return nearest


def _fill_empty(topics: Ints, task: Task, count: int) -> None:
    """Each topic with no document takes one from the largest."""
    rows = np.flatnonzero(task.training)
    for empty in np.flatnonzero(np.bincount(topics[rows], minlength=count) == 0):
        topics[rows[topics[rows] == np.bincount(topics[rows]).argmax()][-1]] = empty
