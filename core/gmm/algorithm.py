"""A Gaussian mixture: each document belongs to every component, by its posterior."""

from collections.abc import Sequence
from functools import reduce
from operator import add
from typing import Literal

import numpy as np
from pydantic import Field

from core.compute.arrays import Floats
from core.compute.parallel import ALONE, Threads
from core.compute.points import Points, num_rows, total_variance
from core.compute.softmax import softmax
from core.errors import InputError
from core.features.options import FeatureOptions
from core.fitting.algorithm import Arrays, Prediction, Task
from core.fitting.point_algorithm import PointAlgorithm, PointFit, Scorer
from core.fitting.selection import Candidate, Criterion, Trial, column
from core.gmm.mixture import (
    COVARIANCE_KINDS,
    SMALLEST_VARIANCE,
    Covariance,
    Mixture,
    MixtureFit,
    Moments,
    expectation_maximisation,
)
from core.kmeans.algorithm import KMeansParams, trial_points
from core.kmeans.hierarchy import Hierarchy
from core.kmeans.lloyd import Clustering, cut, in_blocks, lloyd
from core.kmeans.starts import STARTS, kmeans, resume
from core.metrics import silhouette
from core.options import Count, Number, Options
from core.progress import Tick, part_of, unreported
from core.shapes import Axis, Shape, Sizes

WEIGHTS, MEANS, COVARIANCES = "component_weights.npy", "means.npy", "covariances.npy"
MOST_FULL_DIMENSIONS = 1_024

# The default regularization, as a share of a column's mean variance.
_TEXT_SHARE = 0.4
"""Features of text are far from Gaussian, and with less a broad component swallows its neighbours."""
_GIVEN_SHARE, _GIVEN_TRIAL_SHARE = 1e-4, 0.2
"""Of the variance within clusters. Candidates get more, or BIC would reward a component that shrank to one point."""
_LEAST_SHARE = 1e-10
_TRIAL_ITERATIONS = 15
_FULL_FIX = "Reduce them with `features.dimensions`, or set `params.covariance` to `diag` or `spherical`"


class GmmParams(Options):
    covariance: Covariance = "spherical"
    init: Literal["kmeans", "k-means++", "random"] = "kmeans"
    regularization: Number | None = Field(
        None,
        ge=SMALLEST_VARIANCE,
        le=1e24,
        description="Added to each variance. By default it follows the spread of the features.",
    )
    restarts: Count = Field(1, ge=1, le=1_000, description="Run this many times, and keep the likeliest.")
    iterations: Count = Field(100, ge=1, le=100_000, description="At most this many in a run.")
    tolerance: Number = Field(1e-3, ge=0, description="Stop when a document's mean log-likelihood changes by less.")


def _merits(candidates: Sequence[Candidate], single: Candidate) -> Floats:
    return -column(candidates, "bic")


_BIC = Criterion("bic", "It has the lowest Bayesian information criterion.", _merits)


class Gmm(PointAlgorithm[GmmParams]):
    params_type = GmmParams
    features = FeatureOptions(kind="lsa")
    takes_features = True
    methods = {
        "bic": "−2 log-likelihood + free parameters × log documents, over the training documents. Lower is better.",
        "log_likelihood": "The mean log density of a training document's features.",
        "trace": "The same at the start of each iteration of the best run.",
        "silhouette": silhouette.METHOD,
    }

    def check(self, num_topics: int | None, features: FeatureOptions | None) -> None:
        if self.params.covariance != "full" or features is None:
            return
        if features.kind == "tfidf":
            raise ValueError(
                "a full covariance of raw TF-IDF would hold a number for every pair of words: set `features.kind` to"
                " `lsa`, or `params.covariance` to `diag` or `spherical`"
            )
        if (features.dimensions or 0) > MOST_FULL_DIMENSIONS:
            raise ValueError(f"a full covariance takes at most {MOST_FULL_DIMENSIONS:,} dimensions. {_FULL_FIX}")

    def memory(self, sizes: Sizes, num_tokens: int) -> int:
        if self.params.covariance != "full":
            return 2 * super().memory(sizes, num_tokens)
        if sizes["dimensions"] > MOST_FULL_DIMENSIONS:
            detail = f"A full covariance takes at most {MOST_FULL_DIMENSIONS:,} dimensions, and the vectors have"
            raise InputError("model_too_large", f"{detail} {sizes['dimensions']:,}. {_FULL_FIX}.")
        return super().memory(sizes, num_tokens) + 64 * sizes["topics"] * sizes["dimensions"] ** 2

    def own_shapes(self) -> dict[str, Shape]:
        axes: tuple[Axis, ...] = ("topics", "dimensions", "dimensions")
        return {
            WEIGHTS: Shape(("topics",), 1e-300, 1),
            MEANS: Shape(("topics", "dimensions"), -1e15, 1e15),
            COVARIANCES: Shape(axes[: COVARIANCE_KINDS.index(self.params.covariance) + 1]),
        }

    def fit_points(self, task: Task, points: Points, num_topics: int) -> PointFit:
        runs = task.random().spawn(self.params.restarts)
        seeded = [seed.topic for seed in task.start.seeds] if task.start else []

        def run(number: int) -> MixtureFit:
            tick = part_of(task.tick, number, len(runs))
            start = self._start(task, points, num_topics, runs[number], part_of(tick, 0, 2))
            self.params = _resolved(self.params, task, points, start, _GIVEN_SHARE)
            return _fit(points, start, self.params, task.threads, part_of(tick, 1, 2), seeded)

        best = max(map(run, range(len(runs))), key=lambda fit: fit.log_likelihood)
        mixture = best.mixture
        with task.stopwatch.timing("evaluate"):
            labels = task.threads.map(lambda part: mixture.log_joint(part).argmax(axis=1), cut(points, num_topics))
            metrics = silhouette.cluster_metrics(points, np.concatenate(labels), task.seed, task.threads)
        metrics |= {
            "bic": best.bic(num_rows(points)),
            "log_likelihood": best.log_likelihood,
            "trace": [{"iteration": at, "log_likelihood": value} for at, value in enumerate(best.trace)],
        }
        arrays = {WEIGHTS: mixture.weights, MEANS: mixture.means, COVARIANCES: mixture.covariances}
        return PointFit(arrays, len(best.trace), best.stop_reason, metrics)

    def scorer(self, arrays: Arrays) -> Scorer:
        mixture = Mixture(arrays[WEIGHTS], arrays[MEANS], arrays[COVARIANCES])

        def score(points: Points) -> Prediction:
            joint = mixture.log_joint(points)
            return Prediction(softmax(joint)[0], joint, np.ones(len(joint), np.bool_), joint)

        return score

    def trial(self, task: Task, most_topics: int) -> Trial:
        points = trial_points(task, most_topics)
        hierarchy = Hierarchy(points, most_topics, task.random(), task.threads)
        quick = self.params.model_copy(update={"iterations": _TRIAL_ITERATIONS})

        def run(num_topics: int) -> Candidate:
            start = hierarchy.clusters(points, num_topics)
            fit = _fit(points, start, _resolved(quick, task, points, start, _GIVEN_TRIAL_SHARE), ALONE, unreported)
            return Candidate(num_topics=num_topics, bic=fit.bic(num_rows(points)))

        return Trial(_BIC, run, num_rows(points))

    def _start(self, task: Task, points: Points, count: int, random: np.random.Generator, tick: Tick) -> Clustering:
        """Each point goes to the nearest of some centres."""
        if task.start:
            return resume(points, task.start, task.training, 0, 0, task.threads, tick)
        if self.params.init == "kmeans":
            return kmeans(points, count, random, task.threads, tick, **dict(KMeansParams()))
        return lloyd(in_blocks(points, count, task.threads), STARTS[self.params.init](points, count, random), 0, 0)


def _resolved(params: GmmParams, task: Task, points: Points, start: Clustering, given_share: float) -> GmmParams:
    if params.regularization:
        return params
    variance = _TEXT_SHARE * total_variance(points)
    if task.features and task.features.kind == "given":
        variance = max(given_share * start.wcss / num_rows(points), _LEAST_SHARE * variance)
    return params.model_copy(update={"regularization": max(variance / points.shape[1], SMALLEST_VARIANCE)})


def _fit(
    points: Points, start: Clustering, params: GmmParams, threads: Threads, tick: Tick, seeded: Sequence[int] = ()
) -> MixtureFit:
    count = len(start.centres)
    regularization = params.regularization or 0
    parts = cut(points, count * (points.shape[1] // 8 + 1 if params.covariance == "full" else 1))
    labels = np.split(start.labels, np.cumsum([num_rows(part) for part in parts]))

    def moments(block: int) -> Moments:
        return Moments.of(parts[block], np.equal.outer(labels[block], range(count)) * 1.0, params.covariance)

    mixture = reduce(add, threads.map(moments, range(len(parts)))).maximise(params.covariance, regularization)
    pinned = {topic: start.centres[topic] for topic in seeded}
    iterations, tolerance = params.iterations, params.tolerance
    return expectation_maximisation(parts, mixture, regularization, iterations, tolerance, threads, tick, pinned)
