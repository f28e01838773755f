"""A fitted model: immutable data that reads new documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from core.attribution import Attribution, attribute
from core.compute.arrays import Bools, Floats
from core.compute.parallel import Threads
from core.corpus import Corpus
from core.features.space import FeatureSpace
from core.fitting.algorithm import Algorithm, Prediction, Predictor
from core.metrics.held_out import Completion, complete
from core.model.manifest import Manifest
from core.text.pipeline import Encoded, Pipeline
from core.text.terms import Document
from core.topics import Topics

FEWEST_WORDS = 2
_FOREIGN_QUANTILE, _FOREIGN_SHARE = 0.02, 0.55
"""A document fits nothing if it fits worse than all but that share of typical ones, and this share of their median."""


@dataclass(frozen=True)
class Inference:
    corpus: Corpus
    prediction: Prediction
    attribution: Attribution
    coverage: Floats
    novelty: Floats
    is_thin: Bools
    is_foreign: Bools


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    pipeline: Pipeline
    space: FeatureSpace
    topics: Topics
    predictor: Predictor

    @cached_property
    def algorithm(self) -> Algorithm[Any]:
        return self.manifest.config.build()

    @property
    def labels(self) -> list[str]:
        """Before any edit."""
        return self.manifest.topic_labels

    @cached_property
    def _typical_fits(self) -> Floats:
        return np.array(self.manifest.typical_fits)

    @cached_property
    def _least_fit(self) -> float:
        rare, usual = np.quantile(self._typical_fits, [_FOREIGN_QUANTILE, 0.5])
        return float(min(rare, _FOREIGN_SHARE * usual))

    def predict(
        self, corpus: Corpus, threads: Threads, vectors: Floats | None = None, iterations: int | None = None
    ) -> Prediction:
        """`vectors` has a row for each document if `manifest.vector_size` is not zero."""
        return self.predictor(self.space.read(corpus, vectors, threads), threads, iterations)

    def infer(
        self,
        documents: Sequence[Document],
        threads: Threads,
        vectors: Floats | None = None,
        iterations: int | None = None,
    ) -> Inference:
        return self.read(self.pipeline.encode(documents, threads), threads, vectors, iterations)

    def read(
        self, encoded: Encoded, threads: Threads, vectors: Floats | None = None, iterations: int | None = None
    ) -> Inference:
        corpus = encoded.corpus
        prediction = self.predict(encoded.corpus, threads, vectors, iterations)
        attribution = attribute(corpus, prediction.theta, self.topics)
        fits = document_fits(encoded.coverage, attribution.fits)
        by_words = not self.manifest.vector_size
        novelty = 1 - self._typical_fits.searchsorted(fits, side="right") / len(self._typical_fits)
        is_thin = (corpus.lengths < FEWEST_WORDS) & by_words
        is_foreign = (fits < self._least_fit) & (by_words and len(self.topics) > 1)
        return Inference(corpus, prediction, attribution, encoded.coverage, novelty, is_thin, is_foreign)

    def complete(self, corpus: Corpus, threads: Threads) -> Completion:
        return complete(corpus, lambda observed: self.predict(observed, threads).theta, self.topics)


def document_fits(coverage: Floats, fits: Floats) -> Floats:
    """A known word is worth one nat, and what the topics gain on it. An unknown word is worth nothing."""
    return (fits + 1) * coverage
