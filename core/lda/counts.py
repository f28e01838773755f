"""Count matrices as they are kept: sparse, and averaged over sweeps."""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Floats, Ints, offsets_of
from core.jit import kernel
from core.lda.sampler import Sampler
from core.parallel import Threads


@dataclass(frozen=True)
class Counts:
    topic_word: csr_array
    doc_topic: csr_array


def smoothed(counts: csr_array, prior: Floats | float) -> Floats:
    """φ = (n_kv + β) / (n_k + Vβ) from topic-word counts, or θ = (n_dk + α_k) / (N_d + Σα) from document-topic ones."""
    shares: Floats = counts.astype(np.float64).toarray()
    shares += prior
    shares /= shares.sum(axis=1, keepdims=True)
    return shares


def current_counts(sampler: Sampler) -> Counts:
    return _compress(sampler, sampler.word_topic, sampler.doc_topic)


class Average:
    """The mean of a sampler's counts at the moments when `add` is called."""

    def __init__(self, sampler: Sampler, threads: Threads) -> None:
        self._sampler, self._threads, self._samples = sampler, threads, 0
        self._sums = [np.zeros(counts.shape, np.float32) for counts in (sampler.word_topic, sampler.doc_topic)]

    def add(self) -> None:
        pairs = list(zip((self._sampler.word_topic, self._sampler.doc_topic), self._sums, strict=True))
        self._threads.map(lambda pair: _accumulate(pair[0].ravel(), pair[1].ravel()), pairs)
        self._samples += 1

    def counts(self) -> Counts:
        mean = _compress(self._sampler, *self._sums)
        mean.topic_word.data /= self._samples
        mean.doc_topic.data /= self._samples
        return mean


def _compress(sampler: Sampler, word_topic: Floats | Ints, doc_topic: Floats | Ints) -> Counts:
    by_word = _sparse_rows(word_topic, sampler.layout.row_of_word, sampler.num_topics)
    by_document = _sparse_rows(doc_topic, np.arange(len(doc_topic), dtype=np.int32), sampler.num_topics)
    return Counts(csr_array(by_word.T), by_document)


def _sparse_rows(dense: Floats | Ints, rows: Ints, columns: int) -> csr_array:
    starts = offsets_of(np.count_nonzero(dense, axis=1)[rows])
    values, indices = np.empty(starts[-1] + 1, dense.dtype), np.empty(starts[-1] + 1, np.int32)
    _gather(dense, rows, values, indices)
    index_starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    return csr_array((values[:-1], indices[:-1], index_starts), shape=(len(rows), columns))


@kernel
def _accumulate(counts: Ints, sums: Floats) -> None:
    for at in range(len(counts)):
        sums[at] += np.float32(counts[at])


@kernel
def _gather(dense: Floats | Ints, rows: Ints, values: Floats | Ints, indices: Ints) -> None:
    used = 0
    for row in rows:
        for column in range(dense.shape[1]):
            values[used], indices[used] = dense[row, column], column  # Overwritten if zero, which spares a branch.
            used += dense[row, column] != 0
