"""A fitted model: immutable data that reads new documents."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from core.arrays import Floats, Ints
from core.attribution import Attribution, attribute
from core.corpus import Corpus
from core.lda.model import Lda
from core.manifest import Manifest
from core.parallel import Threads
from core.text.pipeline import Encoded, Pipeline
from core.text.terms import Document

_LABEL_WORDS = 3


@dataclass(frozen=True)
class Inference:
    """A document with no known word has a row like any other, which means nothing."""

    corpus: Corpus
    theta: Floats
    attribution: Attribution
    coverage: Floats
    novelty: Floats


def strongest_topics(theta: Floats, lengths: Ints) -> Ints:
    """Positions, with -1 for a document that has no known word."""
    return np.where(lengths > 0, theta.argmax(axis=1), -1)


def document_fits(encoded: Encoded, attribution: Attribution) -> Floats:
    """An unknown word is one on which the topics gain nothing."""
    return attribution.fits * encoded.coverage


@dataclass(frozen=True)
class Model:
    manifest: Manifest
    pipeline: Pipeline
    lda: Lda

    @cached_property
    def labels(self) -> list[str]:
        vocabulary = self.pipeline.vocabulary
        return [", ".join(vocabulary[word] for word in words[:_LABEL_WORDS]) for words in self.lda.topics.leading_words]

    @cached_property
    def _typical_fits(self) -> Floats:
        return np.array(self.manifest.typical_fits)

    def infer(self, documents: Sequence[Document], threads: Threads, iterations: int | None = None) -> Inference:
        encoded = self.pipeline.encode(documents, threads)
        corpus = encoded.corpus
        theta = self.lda.theta(corpus, threads, iterations)
        attribution = attribute(corpus, theta, self.lda.topics)
        as_poor = self._typical_fits.searchsorted(document_fits(encoded, attribution), side="right")
        return Inference(corpus, theta, attribution, encoded.coverage, 1 - as_poor / len(self._typical_fits))
