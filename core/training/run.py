"""From a prepared corpus to a fitted and scored model, by any algorithm."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from core.analysis.junk import find_junk
from core.analysis.succession import NewIds
from core.attribution import attribute
from core.compute.arrays import Floats, Ints
from core.compute.parallel import Threads, even_blocks
from core.compute.points import count_distinct
from core.features.space import FeatureSpace, learn_features
from core.fitting.algorithm import Algorithm, Arrays, Fit, Prediction, Predictor, Task
from core.fitting.point_algorithm import check_distinct
from core.fitting.selection import Selection, choose
from core.metrics import report
from core.metrics.external import external_scores
from core.model.files import write_files
from core.model.inference import Model, document_fits
from core.model.manifest import Manifest, Provenance
from core.progress import Progress, StopReason, Stopwatch
from core.topics import Topics
from core.training.identity import identify
from core.training.preparation import Prepared
from core.training.steering import plan_start

_MOST_TYPICAL_TOKENS = 200_000
_BLOCK_CELLS = 500_000


@dataclass(frozen=True)
class Trained:
    model: Model
    arrays: Arrays
    metrics: report.Metrics
    fit: Fit

    def files(self, document_ids: Sequence[str]) -> Iterator[tuple[str, bytes]]:
        return write_files(self.model, self.arrays, self.metrics, document_ids)

    def predictions(self) -> Iterator[tuple[slice, Prediction]]:
        """For the corpus's own documents, a few megabytes at a time."""
        step = max(1, _BLOCK_CELLS // max(128, len(self.model.topics)))
        total = self.model.manifest.num_documents
        for start in range(0, total, step):
            rows = slice(start, min(start + step, total))
            yield rows, self.fit.predict_rows(rows)


def train(
    prepared: Prepared,
    provenance: Provenance,
    new_ids: NewIds,
    threads: Threads,
    progress: Progress,
    stopwatch: Stopwatch,
) -> Trained:
    config = prepared.config
    corpus = prepared.corpus
    algorithm = prepared.config.build()
    with stopwatch.timing("fit"):
        task, space = _task(prepared, threads, progress, stopwatch)
        selection = _select(algorithm, task, prepared)
        if (prepared.parent or prepared.seeds) and not algorithm.learns_labels:
            progress("initialising", 0)
            start = plan_start(task, selection.chosen, prepared.parent, prepared.seeds, prepared.pipeline.vocabulary)
            task = replace(task, start=start)
        fit = algorithm.fit(task, selection.chosen)

    with stopwatch.timing("evaluate"):
        topics, predict = algorithm.load(fit.fitted)
        strongest, effective_documents = _survey_documents(task, fit, len(topics))
        identity = identify(
            topics, prepared.pipeline.vocabulary, strongest, fit.labels, task.start, prepared.parent, new_ids
        )
        metrics = _score(algorithm, topics, identity.ids, task, fit, strongest)
        junk = find_junk(metrics.per_topic, effective_documents)
        manifest = Manifest(
            **dict(provenance),
            config=config.model_copy(update={"num_topics": selection.chosen, "params": algorithm.params}),
            topic_ids=identity.ids,
            topic_labels=identity.labels,
            named=identity.named,
            junk=[None if at in identity.named or not algorithm.has_shares else flag for at, flag in enumerate(junk)],
            changes=identity.changes,
            priors=fit.fitted.priors,
            num_documents=len(corpus),
            vocabulary_size=len(prepared.pipeline.vocabulary),
            num_tokens=int(corpus.lengths[prepared.counted].sum()),
            dimensions=task.inputs.span(slice(0, 1)).points.shape[1],
            vector_size=0 if prepared.vectors is None else prepared.vectors.shape[1],
            iterations=fit.iterations,
            stop_reason=fit.stop_reason,
            selection=selection,
            notes=prepared.notes + fit.notes + _convergence_notes(fit, prepared),
            typical_fits=_typical_fits(topics, predict, prepared, task, fit),
        )
    model = Model(manifest, prepared.pipeline, space, topics, predict)
    return Trained(model, {**fit.fitted.arrays, **space.arrays}, metrics, fit)


def _task(prepared: Prepared, threads: Threads, progress: Progress, stopwatch: Stopwatch) -> tuple[Task, FeatureSpace]:
    corpus, features, seed = prepared.corpus, prepared.config.read_as, prepared.config.seed
    training = prepared.counted & prepared.readable
    tick = partial(progress, "features")
    space, inputs = learn_features(features, corpus, prepared.vectors, training, seed, threads, tick)
    task = Task(
        corpus=corpus,
        inputs=inputs,
        readable=prepared.readable,
        features=features,
        counted=prepared.counted,
        first_copy=prepared.first_copy,
        labels=prepared.labels,
        seed=seed,
        threads=threads,
        progress=progress,
        stopwatch=stopwatch,
    )
    return task, space


def _select(algorithm: Algorithm[Any], task: Task, prepared: Prepared) -> Selection:
    def settled(criterion: str, reason: str) -> Selection:
        return Selection(chosen=most, criterion=criterion, reason=reason, candidates=[])

    wanted, most = prepared.config.num_topics, prepared.most_topics
    if algorithm.learns_labels:
        return settled("labels", "It is the number of labels.")
    if isinstance(wanted, int):
        return settled("given", "The request gave this number.")
    if task.features:
        distinct = count_distinct(task.points(task.corpus.within_reach(task.training)), most)
        if wanted != "auto":
            check_distinct(distinct, most)
        most = min(most, distinct)
    if prepared.parent and wanted == "auto":
        return settled(
            "parent", "The parent's number, and more only for new seeds or for many documents that it cannot explain."
        )
    if most <= max(1, len(prepared.seeds)):
        return settled("given", "No other number is possible.")
    tick = partial(task.progress, "choosing")
    listed = None if wanted == "auto" else wanted
    tick(0)
    span = range(max(2, len(prepared.seeds) + 1), most + 1)
    return choose(algorithm.trial(task, most), listed, span, task.threads, tick)


def _convergence_notes(fit: Fit, prepared: Prepared) -> list[str]:
    was_asked = prepared.config.params.model_dump(exclude_defaults=True).get("iterations")
    if was_asked or fit.stop_reason is not StopReason.ITERATION_LIMIT:
        return []
    return [f"Fitting had not converged after {fit.iterations:,} iterations. Set `params.iterations` for more."]


def _survey_documents(task: Task, fit: Fit, num_topics: int) -> tuple[Ints, Floats]:
    """Each document's strongest topic, and over how many documents each topic's tokens are in effect spread."""
    lengths = np.maximum(task.corpus.lengths, 1) * task.training

    def survey(rows: slice) -> tuple[Ints, Floats, Floats]:
        prediction = fit.predict_rows(rows)
        tokens = prediction.theta * lengths[rows, None]
        return prediction.strongest, tokens.sum(axis=0), np.square(tokens).sum(axis=0)

    strongest, sums, squares = zip(*task.threads.map(survey, even_blocks(len(lengths), num_topics)), strict=True)
    return np.concatenate(strongest), np.square(np.sum(sums, axis=0)) / np.maximum(np.sum(squares, axis=0), 1e-300)


def _typical_fits(topics: Topics, predict: Predictor, prepared: Prepared, task: Task, fit: Fit) -> list[float]:
    """Of documents that were held out or, in a corpus too small for any, of the training ones."""
    rows, fits, corpus = fit.unseen, fit.unseen_fits, task.corpus
    if not rows.any():
        rows = task.training & (corpus.lengths > 0) & corpus.sample(_MOST_TYPICAL_TOKENS)
        inputs = task.inputs.pick(rows)
        fits = attribute(inputs.corpus, predict(inputs, task.threads, None).theta, topics).fits
    return sorted(document_fits(prepared.coverage[rows], fits).tolist()) or [0.0]


def _score(
    algorithm: Algorithm[Any], topics: Topics, ids: list[int], task: Task, fit: Fit, strongest: Ints
) -> report.Metrics:
    reference = task.corpus.pick(task.counted & task.corpus.sample())
    per_topic = report.diagnose(topics, ids, reference, strongest, task.threads)
    external = external_scores(task.labels, strongest)
    gaps = {report.NO_LABELS: external, report.NO_COHERENCE: per_topic[0].npmi}
    shared = {
        "coherence": report.mean_coherence(per_topic),
        "diversity": report.diversity(topics),
        "external": external,
        "per_topic": per_topic,
        "methods": report.METHODS | algorithm.methods,
    }
    notes = [*fit.metrics.get("notes", ()), *(note for note, value in gaps.items() if value is None)]
    return report.Metrics.model_validate(shared | fit.metrics | {"notes": notes})
