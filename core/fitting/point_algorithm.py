"""The base of the algorithms that read documents as points. They need only fit those, and score new ones."""

from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from core.attribution import attribute
from core.compute.arrays import Bools, Floats, Ints, padded_width
from core.compute.parallel import ALONE, Threads
from core.compute.points import Points, count_distinct
from core.errors import too_many_topics
from core.features.options import FeatureOptions
from core.features.space import Inputs
from core.fitting.algorithm import Algorithm, Arrays, Fit, Fitted, Prediction, Predictor, Task
from core.fitting.cluster_words import count_words, distinctive_weights, word_model
from core.metrics.held_out import choose_held_out
from core.options import Options
from core.progress import StopReason
from core.shapes import TOPIC_WORD_COUNTS, Shape, Sizes
from core.topics import WORD_COUNTS, WORD_WEIGHTS, Topics

SHARES = "topic_shares.npy"

type Scorer = Callable[[Points], Prediction]


@dataclass(frozen=True)
class PointFit:
    arrays: Arrays
    """With no `WORD_WEIGHTS` among them, a topic's words are those that best set its documents apart."""
    iterations: int
    stop_reason: StopReason
    metrics: dict[str, Any]
    notes: list[str] = field(default_factory=list)
    labels: list[str] | None = None
    known_topics: Ints | None = None
    """For each training document, the topic whose words it counts towards, or -1 for its strongest."""


class PointAlgorithm[Params: Options](Algorithm[Params]):
    features = FeatureOptions(kind="tfidf")

    @abstractmethod
    def own_shapes(self) -> dict[str, Shape]: ...

    @abstractmethod
    def fit_points(self, task: Task, points: Points, num_topics: int) -> PointFit:
        """`points` are those of `task.training` or, if they are on a cluster, of a sample of them."""

    @abstractmethod
    def scorer(self, arrays: Arrays) -> Scorer: ...

    def memory(self, sizes: Sizes, num_tokens: int) -> int:
        cells = 40 * sizes["words"] + 48 * sizes["dimensions"] + 24 * sizes["documents"]
        return padded_width(sizes["topics"]) * cells + 40 * num_tokens

    def shapes(self) -> dict[str, Shape]:
        shared = {WORD_COUNTS: TOPIC_WORD_COUNTS, SHARES: Shape(("topics",), 0, 1)}
        return shared | {WORD_WEIGHTS: Shape(("topics", "words"), 0, 1)} | self.own_shapes()

    def load(self, fitted: Fitted) -> tuple[Topics, Predictor]:
        arrays = fitted.arrays
        return word_model(arrays[WORD_COUNTS].toarray(), arrays[SHARES], arrays[WORD_WEIGHTS]), self._predictor(arrays)

    def fit(self, task: Task, num_topics: int) -> Fit:
        points = task.points(task.corpus.within_reach(task.training))
        if not self.learns_labels:
            check_distinct(count_distinct(points, num_topics), num_topics)
        found = self.fit_points(task, points, num_topics)
        predict = self._predictor(found.arrays)
        wordless = task.inputs.apply(Inputs.without_words)

        task.progress("evaluating", 0.0)
        with task.stopwatch.timing("evaluate"):
            members, shares = _members(task, predict, found)
            counts = task.corpus.add_up(count_words, members, num_topics=num_topics)
            arrays = {WORD_COUNTS: csr_array(counts), SHARES: shares, **found.arrays}
            if WORD_WEIGHTS not in arrays:
                arrays[WORD_WEIGHTS] = distinctive_weights(task, members, num_topics)

            # A document fits words that include its own too well to stand for a new one.
            unseen = choose_held_out(task.corpus.lengths * task.training, task.first_copy, num_topics, task.seed)
            fits: Floats = np.zeros(0)
            if unseen.any():
                new = task.inputs.pick(unseen)
                others = word_model(counts - count_words(new.corpus, members[unseen], num_topics), shares)
                fits = attribute(new.corpus, predict(new, task.threads, None).theta, others).fits
        return Fit(
            fitted=Fitted(arrays, None, task.seed),
            predict_rows=lambda rows: predict(wordless.span(rows), ALONE, None),
            iterations=found.iterations,
            stop_reason=found.stop_reason,
            unseen=unseen,
            unseen_fits=fits,
            metrics=found.metrics,
            notes=found.notes,
            labels=found.labels,
        )

    def _predictor(self, arrays: Arrays) -> Predictor:
        score = self.scorer(arrays)

        def predict(inputs: Inputs, threads: Threads, iterations: int | None) -> Prediction:
            found = score(inputs.points)
            return replace(found, placed=found.placed & inputs.readable)

        return predict


def check_distinct(distinct: int, num_topics: int) -> None:
    if distinct < num_topics:
        to_add = "documents or `features.dimensions`"
        raise too_many_topics(num_topics, distinct, "documents have different features", to_add)


def _members(task: Task, predict: Predictor, found: PointFit) -> tuple[Ints, Floats]:
    """The topic towards whose words each document counts, or -1, and each topic's share."""
    strongest, masses = task.inputs.advance(_summarise, task.training, predict=predict)
    members = strongest.by_document(np.asarray)
    if found.known_topics is not None:
        members[task.training] = np.where(found.known_topics < 0, members[task.training], found.known_topics)
    return members, masses / masses.sum()


def _summarise(inputs: Inputs, training: Bools, predict: Predictor) -> tuple[Ints, Floats]:
    prediction = predict(inputs, ALONE, None)
    return np.where(training, prediction.strongest, -1), prediction.theta[prediction.placed & training].sum(axis=0)


def by_weight(weights: Floats, affinity: Floats, scores: Floats) -> Prediction:
    """θ in proportion to `weights`. A document with none is not placed."""
    totals = weights.sum(axis=1, keepdims=True, dtype=np.float64)
    theta = np.ascontiguousarray(np.where(totals > 0, weights / np.maximum(totals, 1e-300), 1 / weights.shape[1]))
    return Prediction(theta, affinity, totals[:, 0] > 0, scores)
