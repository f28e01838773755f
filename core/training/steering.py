"""Working out a `Start` from a parent model and from seed words, in one way for every algorithm.

The parent's topics come first, then seeded ones, and then free ones. The parent's stand still while k-means
places the free ones, which so end up where it explains least.
"""

import math
from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np

from core.analysis.seeds import FoundSeed, seed_documents
from core.compute.arrays import Bools, Floats, Ints
from core.compute.groups import cluster_means
from core.compute.points import Distances
from core.corpus import Corpus
from core.fitting.algorithm import Task
from core.fitting.cluster_words import count_words
from core.fitting.start import Seed, Start
from core.kmeans.merging import merged_labels, ward_merges
from core.kmeans.starts import kmeans
from core.kmeans.warm_start import document_points
from core.model.edits import EditedTopics
from core.training.parent import Parent

_CLUSTERING: dict[str, Any] = {"restarts": 8, "iterations": 30, "tolerance": 1e-2}


def plan_start(
    task: Task, num_topics: int, parent: Parent | None, found: Sequence[FoundSeed], vocabulary: list[str]
) -> Start:
    plan = _Plan(task, num_topics, parent, found)
    if parent and plan.num_old:
        plan.inherit(parent)
    old_topics = plan.topics.copy()
    is_complete = plan.num_old == len(plan.slots) == num_topics and (plan.topics[task.training] >= 0).all()
    plan.sow()
    if not is_complete:
        plan.place_the_rest()
    plan.fill_empty()

    topics = plan.topics
    members = np.where(task.training, plan.topics, -1)
    counts: Floats = task.corpus.add_up(count_words, members, num_topics=num_topics).astype(np.float32)
    weights = np.zeros_like(counts)
    alpha = None
    priors = parent.model.manifest.priors if parent else None
    if parent and (num_old := plan.num_old):
        inherited = parent.model.topics
        into = np.equal.outer(range(num_old), plan.slots).astype(np.float32)
        tokens = inherited.shares[:, None] * parent.model.manifest.num_tokens
        counts[:num_old] = into @ parent.over_vocabulary(inherited.phi * tokens, vocabulary)
        weights[:num_old] = into @ parent.over_vocabulary(inherited.weights, vocabulary)
        if priors:
            alpha = np.append(into @ np.array(priors.alpha), np.full(num_topics - num_old, np.median(priors.alpha)))
    # Beside a new beat, the documents that do not mention it are held where they start.
    settled = (topics == old_topics) | (bool(plan.fresh) & ~np.isin(topics, [seed.topic for seed in plan.seeds]))
    return Start(topics, settled, counts, weights, plan.seeds, alpha, priors.beta if priors else None)


class _Plan:
    """Each document's first topic, or -1 while it has none."""

    def __init__(self, task: Task, num_topics: int, parent: Parent | None, found: Sequence[FoundSeed]) -> None:
        self._task = task
        self._num_topics = num_topics
        self._parent = parent
        self._continuing = {at: seed for seed in found if parent and (at := parent.position_of(seed.label)) is not None}
        self.fresh = [seed for seed in found if seed not in self._continuing.values()]
        self.slots: Ints = np.arange(len(parent.model.labels) if parent else 0)
        """Where each of the parent's topics goes."""
        self.num_old = min(len(self.slots), num_topics - len(self.fresh))
        self.topics: Ints = np.full(len(task.corpus), -1)
        self._typical: Ints = self.topics.copy()
        """The same, for those documents that show where their topic lies."""
        self.seeds: list[Seed] = []

    @cached_property
    def _points(self) -> Floats:
        task = self._task
        if task.features and task.features.kind != "tfidf":
            own: Floats = task.inputs.by_document(attrgetter("points"))
            return own
        return document_points(task.corpus, task.training, self._num_topics, task.random(), task.threads)

    def inherit(self, parent: Parent) -> None:
        """Where there is no room for all the parent's topics, the most alike are merged."""
        tags = parent.tags
        typical = np.where(parent.explained & self._task.training, parent.tags, -1)
        if self.num_old < len(self.slots):
            sizes = np.bincount(typical[typical >= 0], minlength=len(self.slots))
            centres = cluster_means(self._points, typical, len(sizes))
            merges = ward_merges(centres, sizes, self.num_old, _reluctance(parent.edited, list(self._continuing)))
            self.slots = merged_labels(merges, len(sizes))
        self.topics, self._typical = (np.where(each < 0, -1, self.slots[each]) for each in (tags, typical))

    def sow(self) -> None:
        places = {seed: int(self.slots[at]) for at, seed in self._continuing.items()}
        places |= {seed: self.num_old + at for at, seed in enumerate(self.fresh)}
        most = int(self._task.training.sum()) // (2 * self._num_topics)
        for seed, topic in places.items():
            documents = seed_documents(self._task.corpus, seed.words, self._unseeded, most)
            self.seeds.append(Seed(seed.label, topic, seed.words, documents))
            if topic >= self.num_old:
                self._typical[documents] = self.topics[documents] = topic

    def place_the_rest(self) -> None:
        """A document goes to its nearest centre if it has no topic, or has an old one and is nearest a new one."""
        known = cluster_means(self._points, self._typical, self.num_old + len(self.fresh))
        distances = Distances(np.concatenate([known, self._free_centres(known[: self.num_old])]))(self._points)
        if len(self.fresh) < self._num_topics:
            for seed in (seed for seed in self.seeds if seed.topic >= self.num_old):
                distances[~self._task.corpus.by_document(Corpus.holding, words=seed.words), seed.topic] = np.inf
        nearest = distances.argmin(axis=1)
        moves = (self.topics < 0) | ((self.topics < self.num_old) & (nearest >= self.num_old))
        self.topics = np.where(moves, nearest, self.topics)

    def fill_empty(self) -> None:
        """Each topic with no document takes one from the largest."""
        topics = self.topics
        rows = np.flatnonzero(self._task.training)
        for empty in np.flatnonzero(np.bincount(topics[rows], minlength=self._num_topics) == 0):
            topics[rows[topics[rows] == np.bincount(topics[rows]).argmax()][-1]] = empty

    @property
    def _unseeded(self) -> Bools:
        unseeded: Bools = self._task.training & ~np.any([seed.documents for seed in self.seeds], axis=0)
        return unseeded

    def _free_centres(self, placed: Floats) -> Floats:
        """They are placed as if the seeded ones were not there, or a beat would be left to cover its whole desk."""
        task = self._task
        parent = self._parent
        num_free = self._num_topics - self.num_old - len(self.fresh)

        def extended(fixed: Floats, rows: Bools, extra: int) -> Floats:
            points = self._points[rows if rows.sum() > extra else task.training]
            return kmeans(points, len(fixed) + extra, task.random(), task.threads, fixed=fixed, **_CLUSTERING).centres

        # What is new comes first, even where splitting an old topic would gain more.
        if parent and self.num_old and (for_news := min(num_free, math.ceil(parent.unexplained_topics(task.training)))):
            placed = extended(placed, self._unseeded & parent.novel, for_news)
        if left := self.num_old + num_free - len(placed):
            placed = extended(placed, self._unseeded, left)
        return placed[self.num_old :]


def _reluctance(edited: EditedTopics, seeded: list[int]) -> Ints:
    """To join each pair of the parent's topics.

    Those that an editor has merged go first. Joining a named one would stretch its name over other stories, joining
    a hidden one would take stories' tags or give them new ones, and joining two seeded ones would lose a beat.
    """
    is_hidden = edited.hidden[edited.owners]
    is_seeded = np.isin(range(len(edited)), seeded)
    names = edited.named[edited.owners].astype(np.int64)
    cases = [np.outer(is_seeded, is_seeded), np.not_equal.outer(is_hidden, is_hidden)]
    ranks = [5, 4, 1 + np.add.outer(names, names)]
    return np.select([*cases, np.not_equal.outer(edited.owners, edited.owners)], ranks, 0)
