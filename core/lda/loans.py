"""Counts that a sampler sees while it sweeps, but that are no part of the model. They act as a prior."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
from scipy.sparse import coo_array

from core.arrays import Floats, Ints
from core.corpus import Corpus
from core.lda.sampler import Sampler
from core.start import Start

_PLACING_SHARE = 0.5
_SETTLED_SHARE = 0.15
"""Of a document's length, lent to the topic under which readers know it. A near tie then no longer flips its tag."""
_SEED_SHARE, _LEAST_SEED_COUNT = 1.0, 10
"""Of a seed word's count in the corpus, lent to its topic."""
_SEED_DOCUMENT_SHARE = 2
"""Of the words of a seed's own documents. With the seed words alone, the topic takes in unrelated stories too."""


class Loan:
    def __init__(self, word_counts: Floats, topics: Ints, amounts: Floats) -> None:
        """Topics × vocabulary, and for each document one topic and its amount."""
        self._words = coo_array(np.rint(word_counts).astype(np.int32))
        self._totals, self._documents = self._words.sum(axis=1).astype(np.int32), np.flatnonzero(amounts)
        self._topics, self._amounts = topics[self._documents], np.ceil(amounts[self._documents]).astype(np.int32)

    @classmethod
    def for_placing(cls, start: Start, corpus: Corpus) -> "Loan":
        """Strong, and only for the first sweeps: a deleted document's words must not live on through the parent."""
        return cls(start.word_counts + seed_counts(start, corpus), start.topics, _PLACING_SHARE * corpus.lengths)

    @classmethod
    def lasting(cls, start: Start, corpus: Corpus) -> "Loan":
        return cls(seed_counts(start, corpus), start.topics, _SETTLED_SHARE * corpus.lengths * start.settled)

    @contextmanager
    def lent_to(self, sampler: Sampler) -> Iterator[None]:
        self._move(sampler, 1)
        yield
        self._move(sampler, -1)

    def _move(self, sampler: Sampler, sign: int) -> None:
        sampler.word_topic[sampler.layout.row_of_word[self._words.col], self._words.row] += sign * self._words.data
        sampler.topic_totals[: sampler.num_topics] += sign * self._totals
        sampler.doc_topic[self._documents, self._topics] += sign * self._amounts


def seed_counts(start: Start, corpus: Corpus) -> Floats:
    counts = np.zeros_like(start.word_counts)
    for seed in start.seeds:
        counts[seed.topic] = _SEED_DOCUMENT_SHARE * corpus.select(seed.documents).word_counts()
        counts[seed.topic, seed.words] += _SEED_SHARE * corpus.word_counts()[seed.words] + _LEAST_SEED_COUNT
    return counts
