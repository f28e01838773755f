"""The collapsed sampler for many topics, whose time and memory follow the counts that are not zero.

With c_k = (n_dk + α_k) / (n_k + Vβ), a topic's weight is n_kv c_k + β c_k (after Yao, Mimno and McCallum, 2009). The
first terms are few, since a word has few topics. The sum of the second ones is kept up to date, and they are looked
at one by one only when a draw falls among them. n_dk is counted afresh at each visit to a document.
"""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from core.compute.arrays import LANES, Bools, Floats, Ints, aligned_zeros, offsets_of
from core.compute.draws import next_uniform, pick, scramble
from core.compute.jit import inline, kernel
from core.compute.parallel import Threads, balanced_edges
from core.compute.simd import (
    Pointer,
    choose,
    gather,
    if_equal,
    lane_sum,
    lanes_above,
    load,
    lowest_bit,
    pointer,
    prefetch,
    splat,
    store,
)
from core.corpus import Corpus
from core.lda.counts import Counts
from core.lda.layout import choose_parts, deal_words
from core.lda.loans import Loan
from core.lda.sampler import UNPLACED, BlockSampler, Tokens

_MOST_PARTS = 8
"""Each part is another visit to every document."""


@dataclass(frozen=True)
class SortedTokens:
    rows: Corpus
    """Each document's words as rows, in order, so that those of one part are consecutive."""
    held_out: Bools
    row_of_word: NDArray[np.int32]
    document_edges: list[int]
    row_edges: list[int]


class SparseSampler(BlockSampler):
    def __init__(self, layout: SortedTokens, alpha: Floats, beta: float, seed: int, threads: Threads) -> None:
        super().__init__(len(layout.row_edges) - 1, len(layout.rows.words), alpha, beta, seed, threads)
        self.layout = layout
        self._scratch = list(aligned_zeros((len(layout.row_edges) - 1, 5 * len(self.topic_totals) + 1024), np.float32))
        self._lists: _WordLists | None = None

    @staticmethod
    def arrange(corpus: Corpus, held_out: Bools) -> SortedTokens:
        parts = min(_MOST_PARTS, choose_parts(len(corpus.words)))
        part_of_word, row_of_word = deal_words(corpus, parts)
        bags = Corpus(row_of_word[corpus.words], corpus.offsets, corpus.vocabulary_size).bag_of_words()
        rows = Corpus(np.repeat(bags.indices, bags.data.astype(np.int32)), corpus.offsets, corpus.vocabulary_size)
        row_edges = offsets_of(np.bincount(part_of_word, minlength=parts)).tolist()
        return SortedTokens(rows, held_out, row_of_word, balanced_edges(corpus.offsets, parts).tolist(), row_edges)

    def assign(self, tokens: Tokens, document_topics: Ints | None = None) -> None:
        lengths = self.layout.rows.lengths
        chosen = np.repeat(self._documents(tokens), lengths)
        if document_topics is None:
            self.topics[chosen] = self._random.integers(self.num_topics, size=chosen.sum(), dtype=np.uint16)
        else:
            self.topics[chosen] = np.repeat(document_topics.astype(np.uint16), lengths)[chosen]
        self._lists = None

    def resume(self, topics: Ints) -> None:
        self.topics[:], self._lists = topics, None

    def admit(self, tokens: Tokens) -> None:
        self.redraw(tokens)

    def redraw(self, tokens: Tokens) -> None:
        layout = self.layout
        lists = self._current_lists()
        loan = self.loan
        lent = (loan.topics, loan.amounts) if loan else np.zeros((2, len(layout.rows)), np.int32)
        state: Any = (
            layout.rows.words,
            layout.rows.offsets,
            self.topics,
            self._documents(tokens),
            *lent,
            *lists.arrays,
            self.alpha,
            self.beta,
        )
        documents, rows = list(pairwise(layout.document_edges)), list(pairwise(layout.row_edges))

        def sample(document_part: int, word_part: int, seed: int, totals: Ints) -> None:
            block: Any = (documents[document_part], rows[word_part], seed, totals, self._scratch[word_part])
            _sample(*state, *block)

        self._over_blocks(sample)

    def counts(self) -> Counts:
        layout = self.layout
        word_topic = self._current_lists().matrix()[self.layout.row_of_word]
        topics = np.minimum(self.topics, self.num_topics, dtype=np.int32)  # Unplaced tokens go to one more column.
        by_document = Corpus(topics, layout.rows.offsets, self.num_topics + 1)
        doc_topic: Any = by_document.bag_of_words()[:, : self.num_topics].astype(np.int32)
        return Counts(word_topic - self.loan.word_topic if self.loan else word_topic, doc_topic)

    def _documents(self, tokens: Tokens) -> Bools:
        return (self.layout.held_out >= tokens.value[0]) & (self.layout.held_out < tokens.value[1])

    def _current_lists(self) -> _WordLists:
        if self._lists is None or self._lists.loan is not self.loan:
            self._lists = _WordLists(self.layout, self.topics, self.num_topics, self.loan)
            self.topic_totals[: self.num_topics] = self._lists.matrix().sum(axis=0)
        return self._lists


class _WordLists:
    """For each row, the topics that it has and their counts, with the loan, in no order, and room for it to grow."""

    def __init__(self, layout: SortedTokens, topics: Ints, num_topics: int, loan: Loan | None) -> None:
        self.loan = loan
        self._shape = (len(layout.row_of_word), num_topics)
        placed = topics != UNPLACED
        cells = (layout.rows.words[placed], topics[placed].astype(np.int32))
        counts = coo_array((np.ones_like(cells[0]), cells), self._shape).tocsr()
        most = layout.rows.word_counts()
        if loan:
            lent = loan.word_topic[np.argsort(layout.row_of_word)]
            counts, most = counts + lent, most + np.diff(lent.indptr)
        self._starts = offsets_of((np.minimum(most, num_topics) // LANES + 1) * LANES)
        self._sizes = np.diff(counts.indptr).astype(np.int32)
        # A free place has a count of zero, and a topic that no token has.
        self._topics = aligned_zeros((self._starts[-1],), np.uint16)
        self._counts = aligned_zeros(self._topics.shape, np.int32)
        self._topics[:] = num_topics
        places = self._places()
        self._topics[places], self._counts[places] = counts.indices, counts.data

    @property
    def arrays(self) -> tuple[Ints, Ints, Any, Any]:
        return self._starts, self._sizes, self._topics, self._counts

    def matrix(self) -> csr_array:
        places = self._places()
        starts = offsets_of(self._sizes).astype(np.int32)
        matrix = csr_array((self._counts[places], self._topics[places].astype(np.int32), starts), self._shape)
        matrix.sort_indices()
        return matrix

    def _places(self) -> Ints:
        return np.repeat(self._starts[:-1] - offsets_of(self._sizes)[:-1], self._sizes) + np.arange(self._sizes.sum())


@inline
def _count(
    k: int, step: int, n_dk: Pointer, n_k: Pointer, alpha: Pointer, beta_sum: Any, inverse: Pointer, c: Pointer
) -> Any:
    """Count a token of this document in or out. Returns what that adds to c_k."""
    n_dk[k] += np.float32(step)
    n_k[k] += step
    inverse[k], before = np.float32(1) / (np.float32(n_k[k]) + beta_sum), np.float64(c[k])
    c[k] = (n_dk[k] + alpha[k]) * inverse[k]
    return c[k] - before


@inline
def _place_of(topic: int, listed: Pointer, start: int, size: int) -> int:
    """In a list, or `size` if it is not there."""
    for at in range(0, size, LANES):
        found = lanes_above(if_equal(load(listed, start + at), splat(topic), splat(1.0), splat(0.0)), 0)
        if found:
            return int(at + lowest_bit(found))
    return size


@kernel
def _sample(
    rows: Ints,
    offsets: Ints,
    topics: Ints,
    wanted: Bools,
    lent_topics: Ints,
    lent_amounts: Ints,
    list_starts: Ints,
    list_sizes: Ints,
    list_topics: Ints,
    list_counts: Ints,
    alphas: Floats,
    beta: float,
    documents: tuple[int, int],
    own_rows: tuple[int, int],
    seed: int,
    topic_totals: Ints,
    scratch: Floats,
) -> None:
    row = pointer(rows)
    topic = pointer(topics)
    starts = pointer(list_starts)
    sizes = pointer(list_sizes)
    listed, n_vk, n_k = pointer(list_topics), pointer(list_counts), pointer(topic_totals)
    num_topics = len(alphas)
    width = len(topic_totals)
    room = len(topic_totals) + LANES
    alpha, inverse, n_dk = pointer(scratch), pointer(scratch[room:]), pointer(scratch[2 * room :])
    c, running = pointer(scratch[3 * room :]), pointer(scratch[4 * room :])
    beta_sum = np.float32(beta * len(list_sizes))
    zero = splat(0.0)
    one = splat(1.0)
    state: Any = scramble(np.uint64(seed))
    for k in range(num_topics):
        alpha[k], inverse[k] = alphas[k], np.float32(1) / (np.float32(n_k[k]) + beta_sum)

    for document in range(documents[0], documents[1]):
        if not wanted[document]:
            continue
        for k in range(0, width, LANES):
            store(n_dk, k, zero)
        n_dk[lent_topics[document]] = lent_amounts[document]
        first = stop = offsets[document]
        for token in range(offsets[document], offsets[document + 1]):
            n_dk[min(topic[token], num_topics)] += np.float32(1)
            first, stop = first + (row[token] < own_rows[0]), stop + (row[token] < own_rows[1])
        total = zero
        for k in range(0, width, LANES):
            store(c, k, (load(n_dk, k) + load(alpha, k)) * load(inverse, k))
            total += load(c, k)
        c_sum = np.float64(lane_sum(total))

        for token in range(first, stop):
            v, old = row[token], int(topic[token])
            start = starts[v]
            size = int(sizes[v])
            ahead = starts[row[min(token + 3, len(rows) - 1)]]
            prefetch(listed, ahead)
            prefetch(n_vk, ahead)
            if old != UNPLACED:
                c_sum += _count(old, -1, n_dk, n_k, alpha, beta_sum, inverse, c)
            total, old_place = zero, 0
            for at in range(0, size, LANES):
                is_old = if_equal(load(listed, start + at), splat(old), one, zero)
                old_place = choose(
                    lanes_above(is_old, 0) > 0, at + lowest_bit(lanes_above(is_old, 0) | 1 << LANES), old_place
                )
                total += (load(n_vk, start + at) - is_old) * gather(c, listed, start + at)
                store(running, at, total)
            of_word = lane_sum(total)
            state, uniform = next_uniform(state)
            target = uniform * (of_word + np.float32(beta * max(c_sum, 0.0)))
            if target < of_word:
                place = pick(running, total, size, target)
                new = int(listed[start + place])
            else:
                total = zero
                for k in range(0, width, LANES):
                    total += load(c, k)
                    store(running, k, total)
                state, uniform = next_uniform(state)
                new = pick(running, total, num_topics, uniform * lane_sum(total))
                place = _place_of(new, listed, start, size)
            c_sum += _count(new, 1, n_dk, n_k, alpha, beta_sum, inverse, c)

            topic[token], listed[start + place] = new, new
            n_vk[start + place] += 1
            size += place == size
            if old != UNPLACED:
                n_vk[start + old_place] -= 1
                if not n_vk[start + old_place]:  # The last entry fills the gap.
                    size -= 1
                    listed[start + old_place], n_vk[start + old_place] = listed[start + size], n_vk[start + size]
                    listed[start + size], n_vk[start + size] = num_topics, 0
            sizes[v] = size
