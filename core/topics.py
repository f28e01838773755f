"""Topics as words, whichever algorithm found them."""

from functools import cached_property
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from core.compute.arrays import Floats, Ints, aligned_zeros, padded_width
from core.options import Number, Options

LEADING_WORDS = 10
WORD_WEIGHTS, WORD_COUNTS = "topic_word.npy", "topic_word_counts.npz"


Prior = Annotated[Number, Field(ge=1e-12, le=1e6)]
"""Products of smaller priors would underflow float32."""


class Priors(Options):
    """Of a model whose θ and φ have Dirichlet priors."""

    alpha: list[Prior] = Field(description="One for each topic, in `topic_ids` order.")
    beta: Prior


class Topics:
    def __init__(self, word_topic: Floats, shares: Floats, weights: Floats | None = None) -> None:
        """`word_topic` is φ transposed, as `padded` gives it, and `shares` is each topic's part of the corpus.

        Words are ranked by `weights`, topics × vocabulary, which default to φ.
        """
        self.word_topic, self.shares = word_topic, shares
        self.phi = word_topic[:, : len(shares)].T
        self.weights = self.phi if weights is None else weights
        # Not a BLAS product, whose rounding could depend on its thread count.
        self.word_shares: Floats = np.einsum("k,kv->v", shares, self.phi)
        self._mean_weights = self.word_shares if weights is None else np.einsum("k,kv->v", shares, np.abs(weights))

    @classmethod
    def of_counts(cls, topic_word: csr_array, beta: float) -> Topics:
        """φ = (n_kv + β) / (n_k + Vβ), with no second copy, since with many topics it is most of a model's memory."""
        (num_topics, size) = topic_word.shape
        counts = topic_word.tocoo()
        totals = topic_word.sum(axis=1, dtype=np.float64)
        word_topic = aligned_zeros((size, padded_width(num_topics)), np.float32)
        divisors = totals + size * beta
        word_topic[:, :num_topics] = beta / divisors
        word_topic[counts.col, counts.row] = (counts.data.astype(np.float64) + beta) / divisors[counts.row]
        return cls(word_topic, totals / totals.sum())

    def __len__(self) -> int:
        return len(self.shares)

    def top_words(self, topic: int, count: int, relevance: float = 1.0, pole: int = 1) -> Ints:
        return self.best_words(self.weights[topic], count, relevance, pole)

    def best_words(self, weights: Floats, count: int, relevance: float, pole: int) -> Ints:
        """Of positive weight or, at the `pole` -1, of negative weight."""
        words = self._ranked(pole * weights, count, relevance)
        return words.compress(pole * weights[words] > 0)

    @cached_property
    def leading_words(self) -> Ints:
        """Topics × up to `LEADING_WORDS`, with no gaps."""
        return np.array([self._ranked(np.ascontiguousarray(weights), LEADING_WORDS, 1) for weights in self.weights])

    def _ranked(self, scores: Floats, count: int, relevance: float) -> Ints:
        """By λ log weight + (1 − λ) log lift (Sievert and Shirley, 2014). A tie goes to the commoner word."""
        if relevance < 1:
            scores = scores * np.maximum(self._mean_weights, 1e-30) ** (relevance - 1)
        if count >= len(scores):
            return np.argsort(-scores, kind="stable")
        candidates = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        return candidates[np.argsort(-scores[candidates], kind="stable")[:count]]
