"""Counts that a sampler sees while it sweeps, but that are no part of the model. They act as a prior."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from core.compute.arrays import Bools, Floats, Ints
from core.compute.shards import Shards
from core.corpus import Corpus
from core.fitting.start import Start

_PLACING_SHARE = 0.5
_SETTLED_SHARE = 0.15
"""Of a document's length, lent to the topic under which readers know it. A near tie then no longer flips its tag."""
_SEED_SHARE, _LEAST_SEED_COUNT = 1.0, 10
"""Of a seed word's count in the corpus, lent to its topic."""
_SEED_DOCUMENT_SHARE = 2
"""Of the words of a seed's own documents. With the seed words alone, the topic takes in unrelated stories too."""


@dataclass(frozen=True)
class Loan:
    word_topic: csr_array
    topics: Ints
    """For each document, the one topic that it is lent."""
    amounts: Ints

    @classmethod
    def for_placing(cls, start: Start, corpus: Shards[Corpus], counted: Bools) -> Loan:
        """Strong, and only for the first sweeps: a deleted document's words must not live on through the parent."""
        word_counts = start.word_counts + seed_counts(start, corpus, counted)
        return cls._rounded(word_counts, start.topics, _PLACING_SHARE * corpus.lengths)

    @classmethod
    def lasting(cls, start: Start, corpus: Shards[Corpus], counted: Bools) -> Loan:
        amounts = _SETTLED_SHARE * corpus.lengths * start.settled
        return cls._rounded(seed_counts(start, corpus, counted), start.topics, amounts)

    @classmethod
    def _rounded(cls, word_counts: Floats, topics: Ints, amounts: Floats) -> Loan:
        by_word = csr_array(np.rint(word_counts.T).astype(np.int32))
        return cls(by_word, np.maximum(topics, 0).astype(np.int32), np.ceil(amounts * (topics >= 0)).astype(np.int32))


def seed_counts(start: Start, corpus: Shards[Corpus], counted: Bools) -> Floats:
    counts = np.zeros_like(start.word_counts)
    if not start.seeds:
        return counts
    overall = corpus.add_up(Corpus.word_counts, counted)
    for seed in start.seeds:
        counts[seed.topic] = _SEED_DOCUMENT_SHARE * corpus.add_up(Corpus.word_counts, seed.documents)
        counts[seed.topic, seed.words] += _SEED_SHARE * overall[seed.words] + _LEAST_SEED_COUNT
    return counts
