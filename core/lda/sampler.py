"""Collapsed Gibbs sampling for LDA (Griffiths and Steyvers, 2004).

With a token's own count removed, its topic is drawn with probability proportional to

    (n_dk + α_k) (n_kv + β) / (n_k + Vβ)

where n_dk is `doc_topic`, n_kv is `word_topic` and n_k is `topic_totals`. This module says what training asks of a
sampler. `dense.py` and `sparse.py` do the drawing on one machine, and `spread.py` runs those on several.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable
from enum import Enum
from functools import partial

import numpy as np

from core.compute.arrays import Bools, Floats, Ints, aligned_zeros, padded_width
from core.compute.parallel import Threads
from core.corpus import Corpus
from core.lda.counts import Counts
from core.lda.loans import Loan
from core.lda.priors import Histogram

UNPLACED = 0xFFFF
"""In place of a topic, for a token that is in no count yet."""


class Tokens(Enum):
    """As a range of two groups: the training documents' and the held-out ones'."""

    TRAINING = (0, 1)
    HELD_OUT = (1, 2)
    ALL = (0, 2)


class Sampler(ABC):
    """One Markov chain. A token is in no count until `assign` or `admit` gives it a topic."""

    def __init__(self, alpha: Floats, beta: float, seed: int) -> None:
        self.num_topics = len(alpha)
        self.alpha = alpha
        self.beta = beta
        self.loan: Loan | None = None
        self._random = np.random.default_rng(seed)
        self._sums: Counts | None = None

    @abstractmethod
    def assign(self, tokens: Tokens, document_topics: Ints | None = None) -> None:
        """Start tokens in their document's topic or, with none given, in uniformly random ones."""

    @abstractmethod
    def admit(self, tokens: Tokens) -> None:
        """Start tokens in topics drawn given all the tokens that are already counted."""

    @abstractmethod
    def redraw(self, tokens: Tokens) -> None:
        """Draw each token's topic once more, by the formula above."""

    @abstractmethod
    def counts(self) -> Counts: ...

    def sweep(self, tokens: Tokens) -> None:
        self.redraw(tokens)

    def histograms(self) -> tuple[Histogram, Histogram, Ints]:
        """Of n_dk and of n_kv, and n_k."""
        counts = self.counts()
        words = counts.word_topic
        return Histogram.of_sparse(counts.doc_topic), Histogram.of_values(words.data), words.sum(axis=0)

    def add_to_sums(self) -> None:
        self._sums = self._sums + self.counts() if self._sums else self.counts().as_floats()

    def take_sums(self) -> Counts:
        """Of the counts at the moments when `add_to_sums` was called. They start again from nothing."""
        sums, self._sums = self._sums, None
        assert sums
        return sums


class BlockSampler(Sampler):
    """A chain on one machine.

    Documents and words are each cut into P parts, which cuts the tokens into P × P blocks. The blocks (p + shift, p)
    of one diagonal share no document and no word, so threads can sample them at once (Yan, Xu and Qi, 2009). Each
    works on its own copy of n_k, which moves counts that are in the thousands by a few. P depends on the corpus alone.
    """

    def __init__(self, parts: int, num_tokens: int, alpha: Floats, beta: float, seed: int, threads: Threads) -> None:
        super().__init__(alpha, beta, seed)
        self.topics = np.full(num_tokens, UNPLACED, np.uint16)
        self.topic_totals = np.zeros(padded_width(self.num_topics), np.int32)
        self._threads = threads
        # A page apart, so that two threads never write to one cache line.
        self._part_totals = aligned_zeros((parts, len(self.topic_totals) + 1024), np.int32)[:, : len(self.topic_totals)]

    @staticmethod
    @abstractmethod
    def arrange(corpus: Corpus, held_out: Bools) -> object:
        """The tokens in the order that this sampler visits them. Its constructor takes that first."""

    @abstractmethod
    def resume(self, topics: Ints) -> None:
        """Take up the `topics` of another sampler with the same arrangement."""

    def _over_blocks(self, sample: Callable[[int, int, int, Ints], None]) -> None:
        """`sample` gets a block's document part and word part, a seed, and its own topic totals."""
        parts = len(self._part_totals)
        seeds = self._random.integers(2**63, size=(parts, parts)).tolist()
        if parts == 1:
            return sample(0, 0, seeds[0][0], self.topic_totals)

        def sample_block(shift: int, word_part: int) -> None:
            sample((word_part + shift) % parts, word_part, seeds[shift][word_part], self._part_totals[word_part])

        for shift in range(parts):
            self._part_totals[:] = self.topic_totals
            self._threads.map(partial(sample_block, shift), range(parts))
            self.topic_totals += (self._part_totals - self.topic_totals).sum(axis=0, dtype=np.int32)
        return None
