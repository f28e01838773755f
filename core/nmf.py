"""NMF: each document's TF-IDF is a sum of topics, with weights that are never negative."""

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from core.compute.arrays import Floats
from core.compute.groups import cluster_means
from core.compute.parallel import ALONE
from core.compute.points import Points, column_means, unit_rows
from core.corpus import Corpus
from core.features.factorisation import Factorisation, Weights, factorise, pruned_start
from core.features.tfidf import inverse_document_frequency, tfidf
from core.fitting.algorithm import Arrays, Prediction, Task
from core.fitting.cluster_words import count_words, word_model
from core.fitting.point_algorithm import PointAlgorithm, PointFit, Scorer, by_weight
from core.fitting.selection import Candidate, Trial
from core.fitting.start import Start
from core.fitting.topic_quality import COHERENCE_AND_PERPLEXITY, Split, judge
from core.kmeans.warm_start import clusters_of_every_size
from core.options import Count, Number, Options
from core.progress import part_of
from core.shapes import Shape
from core.topics import WORD_WEIGHTS

_RESTART_BUDGET, _MOST_USUAL_RESTARTS = 4_000_000, 4
"""Non-zero values × topics, over all runs."""
_TRIAL_ITERATIONS = 4
_SEED_FLOOR, _USUAL_TIMES = 0.8, 2
"""What a seed's documents hold, beyond twice the usual, makes up at least this much of its topic."""


class NmfParams(Options):
    restarts: Count | None = Field(
        None,
        ge=1,
        le=1_000,
        description="Run this many times, and keep the least loss. By default 1, or up to 4 if quick.",
    )
    iterations: Count = Field(300, ge=1, le=100_000, description="At most this many in a run.")
    tolerance: Number = Field(
        1e-5, ge=0, description="Stop when an iteration adds less than this share to what is explained."
    )


class Nmf(PointAlgorithm[NmfParams]):
    params_type = NmfParams
    methods = {
        "loss": "½‖X − WH‖², where X is the training documents' TF-IDF.",
        "trace": "The same after each iteration of the best run.",
    }

    def own_shapes(self) -> dict[str, Shape]:
        return {}

    def fit_points(self, task: Task, points: Points, num_topics: int) -> PointFit:
        matrix = csr_array(points)
        usual = int(np.clip(_RESTART_BUDGET // (matrix.nnz * num_topics), 1, _MOST_USUAL_RESTARTS))
        params = self.params = self.params.model_copy(update={"restarts": self.params.restarts or usual})
        runs = task.random().spawn(1 if task.start else params.restarts or 1)

        def run(number: int) -> Factorisation:
            tick = part_of(task.tick, number, len(runs))
            if task.start:
                return _resume(matrix, task, task.start, params)
            start = pruned_start(matrix, num_topics, runs[number], task.threads, part_of(tick, 0, 2))
            return factorise(matrix, start, params.iterations, params.tolerance, task.threads, part_of(tick, 1, 2))

        best = min(map(run, range(len(runs))), key=lambda fit: fit.trace[-1])
        weights = best.components / np.maximum(best.components.sum(axis=1, keepdims=True), np.float32(1e-30))
        trace = [{"iteration": at, "loss": loss} for at, loss in enumerate(best.trace, start=1)]
        return PointFit({WORD_WEIGHTS: weights}, len(trace), best.stop_reason, {"loss": best.trace[-1], "trace": trace})

    def scorer(self, arrays: Arrays) -> Scorer:
        solve = Weights(unit_rows(np.ascontiguousarray(arrays[WORD_WEIGHTS])))

        def score(points: Points) -> Prediction:
            weights = solve(points).astype(np.float64)
            return by_weight(weights, weights, weights)

        return score

    def trial(self, task: Task, most_topics: int) -> Trial:
        split = Split.of(task, most_topics)
        corpus, test = task.corpus.pick(split.training), task.corpus.pick(split.test)
        counts = corpus.bag_of_words()
        idf = inverse_document_frequency(counts)
        matrix = tfidf(counts, idf)
        clusters = clusters_of_every_size(corpus, most_topics, task.random(), task.threads)

        def run(num_topics: int) -> Candidate:
            start = cluster_means(matrix, clusters(num_topics), num_topics)
            components = factorise(matrix, unit_rows(start), _TRIAL_ITERATIONS, 0, ALONE).components
            score = self.scorer({WORD_WEIGHTS: components})

            def infer(documents: Corpus) -> Floats:
                return score(tfidf(documents.bag_of_words(), idf)).theta

            word_counts = count_words(corpus, score(matrix).strongest, num_topics)
            topics = word_model(word_counts, np.full(num_topics, 1 / num_topics), components)
            return judge(topics, infer, corpus, test)

        return Trial(COHERENCE_AND_PERPLEXITY, run, len(corpus))


def _resume(matrix: csr_array, task: Task, start: Start, params: NmfParams) -> Factorisation:
    means = cluster_means(matrix, start.topics[task.training], len(start.word_weights))
    inherited = np.maximum(start.word_weights, 0)
    components = unit_rows(np.where(inherited.any(axis=1, keepdims=True), inherited, means))
    floors = np.zeros_like(components)
    usual = column_means(matrix)

    def floor_of(means: Floats) -> Floats:
        return _SEED_FLOOR * unit_rows(np.maximum(means - _USUAL_TIMES * usual, 0))

    if inherited.any():  # A retrain's new topic stays with the documents that it was added for.
        floors = floor_of(means) * ~inherited.any(axis=1, keepdims=True)
    for seed in (seed for seed in start.seeds if seed.documents.any()):
        floors[seed.topic] = floor_of(column_means(matrix[seed.documents[task.training]])[None])
    held = floors if floors.any() else None
    return factorise(matrix, components, params.iterations, params.tolerance, task.threads, task.tick, held)
