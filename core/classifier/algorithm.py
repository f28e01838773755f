"""A classifier: its topics are the documents' labels.

It is fitted without a fifth of each label's documents, scored on those, and then fitted again with them.
"""

import numpy as np
from pydantic import Field

from core.classifier.logistic import Regression, regress
from core.compute.arrays import Bools, Floats, Ints
from core.compute.points import Points, Product, squared
from core.compute.softmax import softmax
from core.fitting.algorithm import Arrays, Prediction, Task
from core.fitting.point_algorithm import PointAlgorithm, PointFit, Scorer
from core.fitting.selection import Trial
from core.metrics.classification import label_scores
from core.metrics.external import external_scores
from core.options import Count, Number, Options
from core.progress import part_of
from core.shapes import Shape

COEFFICIENTS, INTERCEPTS = "coefficients.npy", "intercepts.npy"

_HELD_OUT_SHARE, _MOST_HELD_OUT = 0.2, 20_000
_TOO_FEW = "`accuracy` and `external` are null: a label needs five distinct documents before one is held out."


class ClassifierParams(Options):
    regularization: Number = Field(
        0.05, ge=1e-6, le=1e6, description="The weight of the L2 penalty, for features of unit length: 1 / C."
    )
    iterations: Count = Field(100, ge=1, le=100_000, description="At most this many Newton steps.")
    tolerance: Number = Field(5e-3, ge=0, le=1e6, description="Stop when the scaled gradient is shorter than this.")


class Classifier(PointAlgorithm[ClassifierParams]):
    params_type = ClassifierParams
    takes_features = learns_labels = True
    takes_seeds = False
    largest_min_df = 2
    methods = {
        "accuracy": "On a fifth of each label's documents, by a fit that had seen neither them nor their copies."
        " They then joined the model.",
        "per_label": "On the same documents.",
        "external": "On the same documents.",
        "trace": "The penalised cross-entropy for each document after each step of the last fit, as `loss`.",
    }

    def own_shapes(self) -> dict[str, Shape]:
        return {COEFFICIENTS: Shape(("dimensions", "topics"), -1e38, 1e38), INTERCEPTS: Shape(("topics",))}

    def fit_points(self, task: Task, points: Points, num_topics: int) -> PointFit:
        labels = [label for label, counted in zip(task.labels, task.training, strict=True) if counted]
        names = sorted({label for label in labels if label is not None})
        numbers: dict[str | None, int] = {name: at for at, name in enumerate(names)}
        classes = np.array([numbers.get(label, -1) for label in labels])
        labelled = classes >= 0
        held_out = _hold_out(classes, task.first_copy[task.training], task.random())
        # So that one penalty suits the caller's vectors, whatever their scale.
        scale = np.float32(np.sqrt(squared(points).sum(dtype=np.float64) / len(classes)) or 1)

        def fit(rows: Bools, start: Floats, stage: int) -> Regression:
            limits = (self.params.regularization, self.params.iterations, self.params.tolerance)
            tick = part_of(task.tick, stage, 2)
            return regress(points[rows] / scale, classes[rows], start, *limits, task.threads, tick)

        def as_arrays(coefficients: Floats) -> Arrays:
            return {COEFFICIENTS: coefficients[:-1] / scale, INTERCEPTS: coefficients[-1]}

        start: Floats = np.zeros((points.shape[1] + 1, num_topics), np.float32)
        metrics: dict[str, object] = {"external": None, "notes": [_TOO_FEW]}
        if held_out.any():
            start = fit(labelled & ~held_out, start, 0).coefficients
            truth = [names[at] for at in classes[held_out]]
            found = self.scorer(as_arrays(start))(points[held_out]).strongest
            accuracy, per_label = label_scores(names, truth, found.tolist())
            metrics = {"accuracy": accuracy, "per_label": per_label, "external": external_scores(truth, found)}
        final = fit(labelled, start, 1)
        metrics["heldout_documents"] = int(held_out.sum())
        metrics["trace"] = [{"iteration": at, "loss": loss} for at, loss in enumerate(final.trace, start=1)]
        unlabelled = np.count_nonzero(~labelled)
        notes = [f"Documents with no label, which were only predicted: {unlabelled:,}."] if unlabelled else []
        return PointFit(
            arrays=as_arrays(final.coefficients),
            iterations=len(final.trace),
            stop_reason=final.stop_reason,
            metrics=metrics,
            notes=notes,
            labels=names,
            known_topics=classes,
        )

    def scorer(self, arrays: Arrays) -> Scorer:
        weigh = Product(arrays[COEFFICIENTS])
        intercepts = arrays[INTERCEPTS].astype(np.float64)

        def score(points: Points) -> Prediction:
            logits = np.nan_to_num(weigh(points)) + intercepts
            return Prediction(softmax(logits)[0], logits, np.ones(len(logits), np.bool_), logits)

        return score

    def trial(self, task: Task, most_topics: int) -> Trial:
        raise NotImplementedError("The labels give the number of topics, so it is never chosen.")


def _hold_out(classes: Ints, first_copy: Ints, random: np.random.Generator) -> Bools:
    """Whole groups of copies, in proportion from each label, and never a label's last."""
    labelled = np.flatnonzero(classes >= 0)
    groups, firsts = np.unique(first_copy[labelled], return_index=True)
    share = min(_HELD_OUT_SHARE, _MOST_HELD_OUT / len(groups))
    of_group = classes[labelled[firsts]]
    members = (random.permutation(groups[of_group == label]) for label in np.unique(of_group))
    held_out = np.isin(first_copy, np.concatenate([own[: int(len(own) * share)] for own in members])) & (classes >= 0)
    return held_out & np.isin(classes, classes[~held_out])
