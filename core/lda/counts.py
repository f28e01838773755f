"""Count matrices as they are kept."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from core.compute.arrays import Floats


@dataclass(frozen=True)
class Counts:
    word_topic: csr_array
    doc_topic: csr_array

    @property
    def topic_word(self) -> csr_array:
        return csr_array(self.word_topic.T)

    def as_floats(self) -> Counts:
        return Counts(self.word_topic.astype(np.float32), self.doc_topic.astype(np.float32))

    def __add__(self, other: Counts) -> Counts:
        other = other.as_floats()
        return Counts(self.word_topic + other.word_topic, self.doc_topic + other.doc_topic)


def smoothed(counts: csr_array, prior: Floats | float) -> Floats:
    """φ = (n_kv + β) / (n_k + Vβ) from topic-word counts, or θ = (n_dk + α_k) / (N_d + Σα) from document-topic ones."""
    shares: Floats = counts.astype(np.float64).toarray()
    shares += prior
    shares /= shares.sum(axis=1, keepdims=True)
    return shares
