"""From a prepared corpus to a fitted and scored model, by any algorithm."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from core.algorithm import Algorithm, Arrays, Fit, Prediction, Task
from core.analysis.selection import Selection, choose
from core.attribution import attribute
from core.errors import too_many_topics
from core.features.space import learn_features
from core.manifest import Manifest
from core.metrics import report
from core.metrics.external import external_scores
from core.model import Model, document_fits
from core.parallel import Threads, even_blocks
from core.points import count_distinct
from core.preparation import Prepared
from core.progress import Progress, StopReason, Stopwatch

_MOST_TYPICAL_TOKENS = 200_000
_BLOCK_CELLS = 500_000


@dataclass(frozen=True)
class Trained:
    model: Model
    arrays: Arrays
    metrics: report.Metrics
    fit: Fit

    def predictions(self) -> Iterator[tuple[slice, Prediction]]:
        """For the corpus's own documents, a few megabytes at a time."""
        step = max(1, _BLOCK_CELLS // max(16, len(self.model.topics)))
        total = self.model.manifest.num_documents
        for start in range(0, total, step):
            rows = slice(start, min(start + step, total))
            yield rows, self.fit.predict_rows(rows)


def train(
    prepared: Prepared, threads: Threads, progress: Progress, stopwatch: Stopwatch, embedder: str | None = None
) -> Trained:
    """`embedder` is the fingerprint of whatever made the vectors."""
    config, corpus, algorithm = prepared.config, prepared.encoded.corpus, prepared.config.build()
    with stopwatch.timing("fit"):
        tick = partial(progress, "features")
        space, inputs = learn_features(
            config.read_as, corpus, prepared.vectors, prepared.counted, config.seed, threads, tick
        )
        task = Task(
            inputs,
            config.read_as,
            prepared.counted,
            prepared.first_copy,
            prepared.labels,
            config.seed,
            threads,
            progress,
            stopwatch,
        )
        selection = _select(algorithm, task, prepared)
        fit = algorithm.fit(task, selection.chosen)

    with stopwatch.timing("evaluate"):
        arrays = {**fit.fitted.arrays, **space.arrays}
        cut_short = fit.stop_reason is StopReason.ITERATION_LIMIT and not config.params.model_dump(
            exclude_defaults=True
        ).get("iterations")
        manifest = Manifest(
            config=config.model_copy(update={"num_topics": selection.chosen, "params": algorithm.params}),
            topic_ids=list(range(selection.chosen)),
            topic_labels=fit.labels,
            priors=fit.fitted.priors,
            num_documents=len(corpus),
            vocabulary_size=corpus.vocabulary_size,
            num_tokens=int(corpus.lengths[prepared.counted].sum()),
            dimensions=inputs.points.shape[1],
            vector_size=0 if prepared.vectors is None else prepared.vectors.shape[1],
            embedder=embedder,
            iterations=fit.iterations,
            stop_reason=fit.stop_reason,
            selection=selection,
            notes=prepared.notes
            + fit.notes
            + [f"Fitting had not converged after {fit.iterations:,} iterations. Raise `params.iterations`."]
            * cut_short,
            typical_fits=[0.0],
        )
        model = Model(manifest, prepared.pipeline, arrays)
        model.manifest = manifest.model_copy(
            update={"typical_fits": _typical_fits(model, prepared, task, fit) or [0.0]}
        )
        return Trained(model, arrays, _score(model, task, fit), fit)


def _select(algorithm: Algorithm[Any], task: Task, prepared: Prepared) -> Selection:
    wanted, most = prepared.config.num_topics, prepared.most_topics
    if algorithm.learns_labels:
        return Selection(chosen=most, criterion="labels", reason="It is the number of labels.", candidates=[])
    if isinstance(wanted, int):
        return Selection(chosen=most, criterion="given", reason="The request gave this number.", candidates=[])
    if task.features:
        distinct = count_distinct(task.inputs.points[task.training], most)
        if wanted != "auto" and distinct < most:
            raise too_many_topics(most, distinct, "documents have different features")
        most = min(most, distinct)
    if most == 1:
        return Selection(chosen=1, criterion="given", reason="No other number is possible.", candidates=[])
    tick, listed = partial(task.progress, "choosing"), None if wanted == "auto" else wanted
    tick(0)
    return choose(algorithm.trial(task, most), algorithm.criterion, listed, most, task.threads, tick)


def _typical_fits(model: Model, prepared: Prepared, task: Task, fit: Fit) -> list[float]:
    """Of documents that were held out or, in a corpus too small for any, of the training ones."""
    if fit.unseen.any():
        return sorted(document_fits(prepared.encoded.select(fit.unseen), fit.unseen_fits).tolist())
    corpus = prepared.encoded.corpus
    rows = task.training & (corpus.lengths > 0) & corpus.sample(_MOST_TYPICAL_TOKENS)
    encoded, vectors = prepared.encoded.select(rows), None if prepared.vectors is None else prepared.vectors[rows]
    theta = model.predict(encoded.corpus, task.threads, vectors).theta
    return sorted(document_fits(encoded, attribute(encoded.corpus, theta, model.topics).fits).tolist())


def _score(model: Model, task: Task, fit: Fit) -> report.Metrics:
    blocks = even_blocks(len(task.inputs), len(model.topics))
    strongest = np.concatenate(task.threads.map(lambda rows: fit.predict_rows(rows).strongest, blocks))
    corpus = task.inputs.corpus.select(task.counted)
    per_topic = report.diagnose(model.topics, model.manifest.topic_ids, corpus, strongest, task.threads)
    external = external_scores(task.labels, strongest)
    gaps = {report.NO_LABELS: external, report.NO_COHERENCE: per_topic[0].npmi}
    shared = {
        "coherence": report.mean_coherence(per_topic),
        "diversity": report.diversity(model.topics),
        "external": external,
        "per_topic": per_topic,
        "methods": report.METHODS | model.algorithm.methods,
    }
    notes = [*fit.metrics.get("notes", ()), *(note for note, value in gaps.items() if value is None)]
    return report.Metrics.model_validate(shared | fit.metrics | {"notes": notes})
