"""Latent semantic analysis (Deerwester and others, 1990): the leading singular vectors of TF-IDF.

A topic is an axis with a pole at each end, and a document has a signed coordinate on it.
"""

from collections.abc import Sequence

import numpy as np

from core.compute.arrays import Floats
from core.compute.points import Points, Product, total_variance
from core.errors import too_many_topics
from core.features.svd import MOST_STEPS, truncated_svd
from core.fitting.algorithm import Arrays, Prediction, Task
from core.fitting.point_algorithm import PointAlgorithm, PointFit, Scorer, by_weight
from core.fitting.selection import Candidate, Criterion, Trial, column, sample_of
from core.metrics.coherence import npmi
from core.options import Options
from core.progress import StopReason
from core.shapes import Shape
from core.topics import LEADING_WORDS, WORD_WEIGHTS

_TRIAL_DOCUMENTS = 20_000
_LEAST_AGREEMENT, _WORTH_OF_AN_AXIS = 0.5, 0.015
_ROUNDING = 1e-3


class LsaParams(Options):
    pass


def _merits(candidates: Sequence[Candidate], single: Candidate) -> Floats:
    numbers = column(candidates, "num_topics")
    shared_axes = numbers * (column(candidates, "stability") - _LEAST_AGREEMENT)
    # Gaps narrow as the values crowd together, so a later one counts for more.
    merits: Floats = _WORTH_OF_AN_AXIS * shared_axes + np.sqrt(numbers - 1) * column(candidates, "gap")
    return merits


_STABILITY_AND_GAP = Criterion(
    "stability_and_gap",
    "It best combines axes that two halves of the corpus share with a drop in singular value after them.",
    _merits,
)


class Lsa(PointAlgorithm[LsaParams]):
    params_type = LsaParams
    has_shares = takes_seeds = False
    methods = {
        "singular_values": "Of the training documents' TF-IDF, in `topic_ids` order.",
        "explained_variance": "The variance of each topic's coordinates, as a share of that of the TF-IDF.",
    }

    def own_shapes(self) -> dict[str, Shape]:
        return {WORD_WEIGHTS: Shape(("topics", "words"), -1.001, 1.001)}

    def fit_points(self, task: Task, points: Points, num_topics: int) -> PointFit:
        task.tick(0)
        svd = truncated_svd(points, num_topics, task.random(), task.threads, exact=True)
        if len(svd.values) < num_topics:
            raise too_many_topics(num_topics, len(svd.values), "independent directions the documents have")
        variances = Product(svd.vectors)(points, task.threads).var(axis=0, dtype=np.float64)
        explained = np.minimum(variances / max(total_variance(points), 1e-9), 1)
        metrics = {"singular_values": svd.values.tolist(), "explained_variance": explained.tolist()}
        reason = StopReason.CONVERGED if svd.steps < MOST_STEPS else StopReason.ITERATION_LIMIT
        axes = svd.vectors.T
        if task.start:  # An axis that continues keeps its poles the same way round.
            overlaps = axes @ task.start.word_weights.T
            axes = np.where((overlaps.max(axis=1) >= -overlaps.min(axis=1))[:, None], axes, -axes)
        return PointFit({WORD_WEIGHTS: axes}, svd.steps, reason, metrics)

    def scorer(self, arrays: Arrays) -> Scorer:
        project = Product(arrays[WORD_WEIGHTS].T)

        def score(points: Points) -> Prediction:
            coordinates = project(points).astype(np.float64)
            # A document whose words lie on no axis is left with rounding alone.
            return by_weight(np.square(coordinates) * (np.abs(coordinates) > 1e-6), np.abs(coordinates), coordinates)

        return score

    def trial(self, task: Task, most_topics: int) -> Trial:
        """The first K axes of one SVD are the model for K, so a few SVDs serve every candidate."""
        sampled = sample_of(task.training, _TRIAL_DOCUMENTS, task.seed)
        first = sample_of(sampled, int(sampled.sum()) // 2, task.seed)
        whole, one, other = (
            truncated_svd(task.points(rows), most_topics + 1, task.random(), task.threads)
            for rows in (sampled, first, sampled & ~first)
        )
        overlaps = np.square(one.vectors.T @ other.vectors)
        corpus = task.corpus.pick(sampled)
        leading = np.argsort(-whole.vectors, axis=0, kind="stable")[:LEADING_WORDS].T
        values = np.pad(whole.values, (0, most_topics + 1), constant_values=_ROUNDING * whole.values[0])
        scores = npmi(corpus, leading) if leading.shape[1] > 1 else None

        def run(num_topics: int) -> Candidate:
            stability = float(overlaps[:num_topics, :num_topics].sum()) / num_topics
            gap = float(np.log(values[num_topics - 1] / values[num_topics]))
            coherence = None if scores is None else float(scores[:num_topics].mean())
            return Candidate(num_topics=num_topics, stability=stability, gap=gap, npmi=coherence)

        return Trial(_STABILITY_AND_GAP, run, len(corpus), is_free=True)
