"""The joint log-likelihood, and the priors that maximise it, by the fixed points of Minka (2000).

Both are sums over counts, and most counts are small and alike. So they are taken over a histogram.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import digamma, gammaln

from core.compute.arrays import LANES, Floats, Ints
from core.compute.jit import kernel
from core.compute.simd import lanes_above, load, lowest_bit, pointer

SMALLEST_ALPHA, LARGEST_ALPHA = 1e-4, 100.0
SMALLEST_BETA, LARGEST_BETA = 1e-4, 0.25
"""On a handful of documents a learned β runs off towards infinity, and every topic becomes the same."""

_STEPS = 8
_BINS = 64


@dataclass(frozen=True)
class Histogram:
    """Column `topics[i]` of a count matrix holds `values[i]`, which is above zero, `repeats[i]` times."""

    topics: Ints
    values: NDArray[Any]
    repeats: Ints

    @classmethod
    def of_columns(cls, counts: Ints, total: int) -> Histogram:
        """`total` is at least the sum of `counts`."""
        small = np.zeros((_BINS, counts.shape[1]), np.int64)
        large = np.empty((total // _BINS, 2), np.int64)
        large = large[: _tally(counts, small, large)]
        values, topics = np.nonzero(small)
        repeats = np.concatenate([small[values, topics], np.ones(len(large), np.int64)])
        return cls(np.concatenate([topics, large[:, 0]]), np.concatenate([values, large[:, 1]]), repeats)

    @classmethod
    def of_values(cls, values: NDArray[Any]) -> Histogram:
        distinct, repeats = np.unique(values[values > 0], return_counts=True)
        return cls(np.zeros_like(repeats), distinct, repeats)

    @classmethod
    def of_sparse(cls, counts: csr_array) -> Histogram:
        return cls(counts.indices, counts.data, np.ones(counts.nnz, np.int64))._merged()

    def pooled(self) -> Histogram:
        """All columns as one."""
        return Histogram(np.zeros_like(self.topics), self.values, self.repeats)._merged()

    def __add__(self, other: Histogram) -> Histogram:
        return Histogram(*map(np.append, vars(self).values(), vars(other).values(), strict=True))._merged()

    def _merged(self) -> Histogram:
        distinct, position = np.unique(self.topics.astype(np.int64) << 32 | self.values, return_inverse=True)
        return Histogram(distinct >> 32, distinct & 2**32 - 1, np.bincount(position, self.repeats).astype(np.int64))

    def log_gamma_gain(self, prior: Floats) -> float:
        """Σ log Γ(count + prior) − log Γ(prior), with one prior for each column."""
        return float((self.repeats * (gammaln(self.values + prior[self.topics]) - gammaln(prior)[self.topics])).sum())

    def digamma_gain(self, prior: Floats) -> Floats:
        """The derivative of `log_gamma_gain` by each column's prior."""
        gains = self.repeats * (digamma(self.values + prior[self.topics]) - digamma(prior)[self.topics])
        return np.bincount(self.topics, gains, len(prior)).astype(np.float64)


@dataclass(frozen=True)
class Evidence:
    """What the likelihood needs to know of one state of the sampler."""

    doc_topic: Histogram
    document_lengths: Histogram
    word_topic: Histogram
    topic_totals: Histogram
    vocabulary_size: int

    @classmethod
    def of(cls, histograms: tuple[Histogram, Histogram, Ints], lengths: Histogram, vocabulary_size: int) -> Evidence:
        doc_topic, word_topic, topic_totals = histograms
        return cls(doc_topic, lengths, word_topic, Histogram.of_values(topic_totals), vocabulary_size)

    def log_likelihood(self, alpha: Floats, beta: float) -> float:
        """log p(words, topics | α, β)."""
        alpha_sum = alpha.sum(keepdims=True)
        betas = np.array([beta])
        documents = self.doc_topic.log_gamma_gain(alpha) - self.document_lengths.log_gamma_gain(alpha_sum)
        words = self.word_topic.log_gamma_gain(betas) - self.topic_totals.log_gamma_gain(betas * self.vocabulary_size)
        return documents + words

    def better_alpha(self, alpha: Floats) -> Floats:
        """α_k ← α_k Σ_d [ψ(n_dk + α_k) − ψ(α_k)] / Σ_d [ψ(N_d + Σα) − ψ(Σα)]"""
        for _ in range(_STEPS):
            ratio = self.doc_topic.digamma_gain(alpha) / self.document_lengths.digamma_gain(alpha.sum(keepdims=True))
            alpha = np.clip(alpha * ratio, SMALLEST_ALPHA, LARGEST_ALPHA)
        return alpha

    def better_beta(self, beta: float) -> float:
        return better_beta(beta, self.word_topic, self.topic_totals, self.vocabulary_size)


def better_beta(beta: float, word_topic: Histogram, topic_totals: Histogram, vocabulary_size: int) -> float:
    """β ← β Σ_kv [ψ(n_kv + β) − ψ(β)] / (V Σ_k [ψ(n_k + Vβ) − ψ(Vβ)])"""
    betas = np.array([beta])
    for _ in range(_STEPS):
        ratio = word_topic.digamma_gain(betas) / (vocabulary_size * topic_totals.digamma_gain(betas * vocabulary_size))
        betas = np.clip(betas * ratio, SMALLEST_BETA, LARGEST_BETA)
    return float(betas[0])


@kernel
def _tally(counts: Ints, small: Ints, large: Ints) -> int:
    """Nearly all counts are zero, and a vector of them is passed over at once."""
    count, used = pointer(counts), 0
    for row in range(len(counts)):
        for first in range(0, counts.shape[1], LANES):
            filled = lanes_above(load(count, row * counts.shape[1] + first), 0)
            while filled:
                topic, filled = first + lowest_bit(filled), filled & filled - 1
                if counts[row, topic] < _BINS:
                    small[counts[row, topic], topic] += 1
                else:
                    large[used, 0], large[used, 1] = topic, counts[row, topic]
                    used += 1
    return used
