"""Topics as distributions over words, whichever algorithm found them."""

from functools import cached_property

import numpy as np

from core.arrays import Floats, Ints, padded

LEADING_WORDS = 10


class Topics:
    def __init__(self, phi: Floats, shares: Floats) -> None:
        """`phi` is topics × vocabulary, and `shares` is each topic's part of the corpus."""
        self.shares = shares
        self.word_topic = padded(phi.T)
        # Not a BLAS product, whose rounding could depend on its thread count.
        self.word_shares: Floats = np.einsum("k,kv->v", shares, phi)

    def __len__(self) -> int:
        return len(self.shares)

    def top_words(self, topic: int, count: int, relevance: float = 1.0) -> Ints:
        """Ranked by λ log φ + (1 − λ) log lift (Sievert and Shirley, 2014). A tie goes to the commoner word."""
        scores = np.ascontiguousarray(self.word_topic[:, topic])
        if relevance < 1:
            scores = scores * self.word_shares ** (relevance - 1)
        count = min(count, len(scores))
        candidates = np.flatnonzero(scores >= np.partition(scores, -count)[-count])
        return candidates[np.argsort(-scores[candidates], kind="stable")[:count]]

    @cached_property
    def leading_words(self) -> Ints:
        """Topics × up to `LEADING_WORDS`."""
        return np.array([self.top_words(topic, LEADING_WORDS) for topic in range(len(self))])
