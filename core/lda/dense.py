"""The collapsed sampler for up to a few hundred topics, whose weights are all computed, in vectors.

On a small corpus it follows the formula to the letter. On a large one, sixteen tokens from distant places are
removed and redrawn together.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from core.compute.arrays import LANES, Bools, Floats, Ints, aligned_zeros, offsets_of
from core.compute.draws import next_uniforms, pick_each, scramble
from core.compute.jit import inline, kernel
from core.compute.parallel import ALONE, Threads
from core.compute.simd import load, pointer, prefetch, splat, store
from core.corpus import Corpus
from core.lda.counts import Counts
from core.lda.layout import Layout, arrange
from core.lda.priors import Histogram
from core.lda.sampler import UNPLACED, BlockSampler, Tokens

EXACT_BELOW = 5_000
"""Corpora with fewer tokens are sampled strictly one token after another."""
_CELLS_WORTH_A_THREAD = 300_000


class DenseSampler(BlockSampler):
    def __init__(self, layout: Layout, alpha: Floats, beta: float, seed: int, threads: Threads) -> None:
        super().__init__(len(layout.bounds), len(layout.rows), alpha, beta, seed, threads)
        self.layout, width = layout, len(self.topic_totals)
        self.doc_topic = aligned_zeros((layout.num_documents, width), np.int32)
        self.word_topic = aligned_zeros((len(layout.row_of_word), width), np.int32)
        self._batch = 1 if len(layout.rows) < EXACT_BELOW else LANES
        self._scratch = list(aligned_zeros((len(layout.bounds), (LANES + 2) * width + 1024), np.float32))
        self._bounds = {tokens: layout.bounds[..., tokens.value].tolist() for tokens in Tokens}
        self._for_matrices = threads if self.doc_topic.size + self.word_topic.size > _CELLS_WORTH_A_THREAD else ALONE
        self._dense_sums: list[Floats] = []

    @staticmethod
    def arrange(corpus: Corpus, held_out: Bools) -> Layout:
        return arrange(corpus, held_out)

    def assign(self, tokens: Tokens, document_topics: Ints | None = None) -> None:
        for span in (slice(*block) for blocks in self._bounds[tokens] for block in blocks):
            documents = self.layout.documents[span]
            if document_topics is None:
                self.topics[span] = self._random.integers(self.num_topics, size=len(documents))
            else:
                self.topics[span] = document_topics[documents]
            _add_counts(documents, self.layout.rows[span], self.topics[span], *self._matrices, self.topic_totals)

    def resume(self, topics: Ints) -> None:
        self.topics[:] = topics
        _add_counts(self.layout.documents, self.layout.rows, self.topics, *self._matrices, self.topic_totals)

    def admit(self, tokens: Tokens) -> None:
        self._run(tokens, counted=False)

    def redraw(self, tokens: Tokens) -> None:
        self._run(tokens, counted=True)

    def counts(self) -> Counts:
        return self._compress(*self._matrices)

    def histograms(self) -> tuple[Histogram, Histogram, Ints]:
        tally = partial(Histogram.of_columns, total=len(self.topics))
        doc_topic, word_topic = self._for_matrices.map(tally, self._matrices)
        return doc_topic, word_topic.pooled(), self.topic_totals

    def add_to_sums(self) -> None:
        self._dense_sums = self._dense_sums or [np.zeros(counts.shape, np.float32) for counts in self._matrices]
        pairs = [(counts.ravel(), sums.ravel()) for counts, sums in zip(self._matrices, self._dense_sums, strict=True)]
        self._for_matrices.map(lambda pair: _accumulate(*pair), pairs)

    def take_sums(self) -> Counts:
        sums, self._dense_sums = self._dense_sums, []
        return self._compress(*sums)

    @property
    def _matrices(self) -> tuple[Ints, Ints]:
        return self.doc_topic, self.word_topic

    def _run(self, tokens: Tokens, counted: bool) -> None:
        own, priors = (self.layout.documents, self.layout.rows, self.topics), (self.alpha, self.beta)

        def sample(document_part: int, word_part: int, seed: int, totals: Ints) -> None:
            block = (*self._bounds[tokens][document_part][word_part], seed)
            _sample(own, (*self._matrices, totals), priors, self._batch, counted, block, self._scratch[word_part])

        with self._borrowing():
            self._over_blocks(sample)

    @contextmanager
    def _borrowing(self) -> Iterator[None]:
        self._move_loan(1)
        yield
        self._move_loan(-1)

    def _move_loan(self, sign: int) -> None:
        if loan := self.loan:
            lent = (loan.word_topic.indptr, loan.word_topic.indices, loan.word_topic.data)
            _add_rows(*lent, sign, self.layout.row_of_word, self.word_topic, self.topic_totals)
            self.doc_topic[np.arange(len(loan.topics)), loan.topics] += sign * loan.amounts

    def _compress(self, doc_topic: Floats | Ints, word_topic: Floats | Ints) -> Counts:
        jobs = [(word_topic, self.layout.row_of_word), (doc_topic, np.arange(len(doc_topic), dtype=np.int32))]
        return Counts(*self._for_matrices.map(lambda job: _sparse_rows(*job, self.num_topics), jobs))


def _sparse_rows(dense: Floats | Ints, rows: Ints, columns: int) -> csr_array:
    starts = offsets_of(np.count_nonzero(dense, axis=1)[rows])
    values, indices = np.empty(starts[-1] + 1, dense.dtype), np.empty(starts[-1] + 1, np.int32)
    _gather(dense, rows, values, indices)
    index_starts = starts.astype(np.int32) if starts[-1] < 2**31 else starts
    return csr_array((values[:-1], indices[:-1], index_starts), shape=(len(rows), columns))


@inline
def _redraw(
    width: int,
    tokens: tuple[Ints, Ints, Ints],
    counts: tuple[Ints, Ints, Ints],
    priors: tuple[Floats, float],
    batch: int,
    counted: bool,
    block: tuple[int, int, int],
    scratch: Floats,
) -> None:
    """Redraw tokens `start` to `stop`. A batch goes through each step together, which hides the steps' latency."""
    (alphas, beta), (start, stop, seed) = priors, block
    document, row, topic = pointer(tokens[0]), pointer(tokens[1]), pointer(tokens[2])
    n_dk, n_vk, n_k = pointer(counts[0]), pointer(counts[1]), pointer(counts[2])
    alpha = pointer(scratch)
    inverse = pointer(scratch[width:])
    running = pointer(scratch[2 * width :])
    chosen = pointer(scratch[(LANES + 2) * width :])
    betas, beta_sum = splat(beta), splat(beta * len(counts[1]))
    state: Any = scramble(np.uint64(seed))
    for k in range(len(alphas)):
        alpha[k] = alphas[k]

    for first in range(start, stop, batch):
        size = min(batch, stop - first)
        if counted:
            for token in range(first, first + size):
                old = topic[token]
                n_dk[document[token] * width + old] -= 1
                n_vk[row[token] * width + old] -= 1
                n_k[old] -= 1
        for k in range(0, width, LANES):
            store(inverse, k, splat(1.0) / (load(n_k, k) + beta_sum))

        for slot in range(size):
            token = first + slot
            d = document[token] * width
            v = row[token] * width
            ahead = row[min(token + 2 * batch, stop - 1)] * width
            total = splat(0.0)
            for k in range(0, width, LANES):
                prefetch(n_vk, ahead + k)
                total += (load(n_dk, d + k) + load(alpha, k)) * load(inverse, k) * (load(n_vk, v + k) + betas)
                store(running, slot * width + k, total)
        state, uniforms = next_uniforms(state)
        store(chosen, 0, pick_each(running, width, len(alphas), uniforms))

        for slot in range(size):
            token, new = first + slot, np.int64(chosen[slot])
            topic[token] = new
            n_dk[document[token] * width + new] += 1
            n_vk[row[token] * width + new] += 1
            n_k[new] += 1


@kernel
def _sample(tokens: Any, counts: Any, priors: Any, batch: int, counted: bool, block: Any, scratch: Floats) -> None:
    """Narrow rows get copies of the loop in which their width is a constant, which is about a fifth faster."""
    width = len(counts[2])
    if width == LANES:
        _redraw(LANES, tokens, counts, priors, batch, counted, block, scratch)
    elif width == 2 * LANES:
        _redraw(2 * LANES, tokens, counts, priors, batch, counted, block, scratch)
    else:
        _redraw(width, tokens, counts, priors, batch, counted, block, scratch)


@kernel
def _add_counts(documents: Ints, rows: Ints, topics: Ints, doc_topic: Ints, word_topic: Ints, totals: Ints) -> None:
    for token in range(len(topics)):
        if topics[token] != UNPLACED:
            doc_topic[documents[token], topics[token]] += 1
            word_topic[rows[token], topics[token]] += 1
            totals[topics[token]] += 1


@kernel
def _add_rows(starts: Ints, topics: Ints, counts: Ints, sign: int, rows: Ints, word_topic: Ints, totals: Ints) -> None:
    for word in range(len(rows)):
        for at in range(starts[word], starts[word + 1]):
            word_topic[rows[word], topics[at]] += sign * counts[at]
            totals[topics[at]] += sign * counts[at]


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
