"""Topics as words, whichever algorithm found them."""

from functools import cached_property

import numpy as np

from core.arrays import Floats, Ints, padded

LEADING_WORDS = 10
WORD_WEIGHTS = "topic_word.npy"


class Topics:
    def __init__(self, phi: Floats, shares: Floats, weights: Floats | None = None) -> None:
        """`phi` is each topic's distribution over the vocabulary, and `shares` is its part of the corpus.

        Words are ranked by `weights`, of the same shape, which default to `phi`.
        """
        self.shares = shares
        self.word_topic = padded(phi.T)
        self.phi = self.word_topic[:, : len(shares)].T
        self.weights = self.phi if weights is None else weights
        # Not a BLAS product, whose rounding could depend on its thread count.
        self.word_shares: Floats = np.einsum("k,kv->v", shares, phi)
        self._mean_weights = self.word_shares if weights is None else np.einsum("k,kv->v", shares, np.abs(weights))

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
