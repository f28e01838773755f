"""A fitted model: immutable data that reads new documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.algorithm import Arrays, Fitted, Prediction
from core.arrays import Floats
from core.attribution import Attribution, attribute
from core.corpus import Corpus
from core.features.space import FeatureSpace, feature_shapes
from core.manifest import Manifest
from core.metrics.held_out import Completion, complete
from core.parallel import Threads
from core.text.pipeline import Encoded, Pipeline
from core.text.terms import Document

_LABEL_WORDS = 3


@dataclass(frozen=True)
class Inference:
    corpus: Corpus
    prediction: Prediction
    attribution: Attribution
    coverage: Floats
    novelty: Floats


class Model:
    def __init__(self, manifest: Manifest, pipeline: Pipeline, arrays: Arrays) -> None:
        self.manifest, self.pipeline, self.algorithm = manifest, pipeline, manifest.config.build()
        features = manifest.config.read_as
        self._space = FeatureSpace(features, {name: arrays[name] for name in feature_shapes(features)})
        self.topics, self._predict = self.algorithm.load(Fitted(arrays, manifest.priors, manifest.config.seed))

    @cached_property
    def labels(self) -> list[str]:
        if self.manifest.topic_labels:
            return self.manifest.topic_labels
        words = (self.topics.top_words(topic, _LABEL_WORDS) for topic in range(len(self.topics)))
        names = (", ".join(self.pipeline.vocabulary[word] for word in own) for own in words)
        return [name or f"Topic {topic_id}" for name, topic_id in zip(names, self.manifest.topic_ids, strict=True)]

    @cached_property
    def _typical_fits(self) -> Floats:
        return np.array(self.manifest.typical_fits)

    def predict(
        self, corpus: Corpus, threads: Threads, vectors: Floats | None = None, iterations: int | None = None
    ) -> Prediction:
        """`vectors` has a row for each document if `manifest.vector_size` is not zero."""
        return self._predict(self._space.read(corpus, vectors, threads), threads, iterations)

    def infer(
        self,
        documents: Sequence[Document],
        threads: Threads,
        vectors: Floats | None = None,
        iterations: int | None = None,
    ) -> Inference:
        encoded = self.pipeline.encode(documents, threads)
        prediction = self.predict(encoded.corpus, threads, vectors, iterations)
        attribution = attribute(encoded.corpus, prediction.theta, self.topics)
        as_poor = self._typical_fits.searchsorted(document_fits(encoded, attribution.fits), side="right")
        return Inference(
            encoded.corpus, prediction, attribution, encoded.coverage, 1 - as_poor / len(self._typical_fits)
        )

    def complete(self, corpus: Corpus, threads: Threads) -> Completion:
        return complete(corpus, lambda observed: self.predict(observed, threads).theta, self.topics)


def document_fits(encoded: Encoded, fits: Floats) -> Floats:
    """An unknown word is one on which the topics gain nothing."""
    return fits * encoded.coverage
