"""k-means: each document belongs to its nearest centre."""

from collections.abc import Sequence

import numpy as np
from pydantic import Field

from core.compute.arrays import Floats
from core.compute.parallel import ALONE
from core.compute.points import Distances, Points, num_rows
from core.features.options import FeatureOptions
from core.fitting.algorithm import Arrays, Prediction, Task, points_of
from core.fitting.point_algorithm import PointAlgorithm, PointFit, Scorer
from core.fitting.selection import Candidate, Criterion, Trial, column, of_best, sample_of
from core.kmeans.hierarchy import Hierarchy
from core.kmeans.starts import Init, kmeans, resume
from core.metrics import silhouette
from core.options import Count, Number, Options
from core.shapes import Shape

CENTRES = "centres.npy"

_TRIAL_POINTS, _TRIAL_POINTS_EACH, _TRIAL_SILHOUETTE_POINTS = 3_000, 25, 1_000


class KMeansParams(Options):
    init: Init = "k-means++"
    restarts: Count = Field(8, ge=1, le=1_000, description="Run this many times, and keep the least WCSS.")
    iterations: Count = Field(300, ge=1, le=100_000, description="At most this many in a run.")
    tolerance: Number = Field(
        1e-3, ge=0, le=1e6, description="Stop when the centres' squared moves sum to this share of a column's variance."
    )


def trial_points(task: Task, most_topics: int) -> Points:
    return task.points(sample_of(task.training, max(_TRIAL_POINTS, _TRIAL_POINTS_EACH * most_topics), task.seed))


def _merits(candidates: Sequence[Candidate], single: Candidate) -> Floats:
    """The elbow is where the fall in log WCSS is furthest ahead of a straight line (Satopää and others, 2011)."""
    whole = single.wcss or 1
    numbers = column(candidates, "num_topics")
    fall = -np.log(np.maximum(column(candidates, "wcss") / whole, 1e-6))
    return of_best(of_best(fall) - of_best(numbers - 1)) + of_best(column(candidates, "silhouette"))


_ELBOW_AND_SILHOUETTE = Criterion(
    "elbow_and_silhouette", "It best combines a sharp bend in WCSS with a high silhouette.", _merits
)


class KMeans(PointAlgorithm[KMeansParams]):
    params_type = KMeansParams
    features = FeatureOptions(kind="lsa")
    takes_features = True
    methods = {
        "wcss": "The sum of squared distances from each training document's features to its centre.",
        "trace": "WCSS at the start of each iteration of the best run, as `loss`.",
        "silhouette": silhouette.METHOD,
    }

    @property
    def can_spread(self) -> bool:
        return True

    def own_shapes(self) -> dict[str, Shape]:
        return {CENTRES: Shape(("topics", "dimensions"), -1e15, 1e15)}

    def fit_points(self, task: Task, points: Points, num_topics: int) -> PointFit:
        params = self.params
        threads = task.threads
        rows = task.corpus.within_reach(task.training)
        whole = task.inputs.apply(points_of, task.training) if task.inputs.executor.is_remote else None
        if task.start:
            found = resume(points, task.start, rows, params.iterations, params.tolerance, threads, task.tick, whole)
        else:
            found = kmeans(points, num_topics, task.random(), threads, task.tick, whole=whole, **dict(params))
        with task.stopwatch.timing("evaluate"):
            metrics = silhouette.cluster_metrics(points, found.labels[rows[task.training]], task.seed, task.threads)
        metrics |= {
            "wcss": found.wcss,
            "trace": [{"iteration": at, "loss": wcss} for at, wcss in enumerate(found.trace)],
        }
        return PointFit({CENTRES: found.centres}, len(found.trace), found.stop_reason, metrics)

    def scorer(self, arrays: Arrays) -> Scorer:
        measure = Distances(arrays[CENTRES])

        def score(points: Points) -> Prediction:
            distances = np.sqrt(measure(points), dtype=np.float64)
            theta = np.zeros(distances.shape)
            theta[np.arange(len(theta)), distances.argmin(axis=1)] = 1
            return Prediction(theta, -distances, np.ones(len(theta), np.bool_), distances)

        return score

    def trial(self, task: Task, most_topics: int) -> Trial:
        points = trial_points(task, most_topics)
        hierarchy = Hierarchy(points, most_topics, task.random(), task.threads)
        rows = silhouette.sample_rows(num_rows(points), max(_TRIAL_SILHOUETTE_POINTS, 5 * most_topics), task.random())

        def run(num_topics: int) -> Candidate:
            found = hierarchy.clusters(points, num_topics)
            score = silhouette.silhouette(points[rows], found.labels[rows], ALONE)
            return Candidate(num_topics=num_topics, wcss=found.wcss, silhouette=score)

        return Trial(_ELBOW_AND_SILHOUETTE, run, num_rows(points))
