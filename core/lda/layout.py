"""The order in which the dense sampler visits tokens.

Inside a block, tokens are dealt out from sixteen distant places in turn. Neighbours then seldom share a
document, and can be redrawn together.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.compute.arrays import LANES, Bools, Ints, offsets_of
from core.compute.jit import kernel
from core.compute.parallel import balanced_edges
from core.corpus import Corpus

_SMALLEST_BLOCK = 20_000  # Tokens. Smaller blocks cost more to hand to a thread than to sample.
_MOST_PARTS = 64


@dataclass(frozen=True)
class Layout:
    documents: NDArray[np.int32]
    """Each token's document."""
    rows: NDArray[np.int32]
    """Each token's word, as a row of the count matrix."""
    row_of_word: NDArray[np.int32]
    """A part's rows are consecutive: rows at a regular stride would crowd into a few cache sets."""
    bounds: NDArray[np.int64]
    """(document part, word part, 3): where a block starts, where its held-out tokens start, and its end."""
    num_documents: int


def choose_parts(num_tokens: int) -> int:
    """A power of two. Blocks grow along with their number, so that threads meet ever less often."""
    parts = 1
    while parts < _MOST_PARTS and num_tokens >= _SMALLEST_BLOCK * 4 * parts**3:
        parts *= 2
    return parts


def deal_words(corpus: Corpus, parts: int) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
    """Each word's part, and its row."""
    by_frequency = np.argsort(-corpus.word_counts(), kind="stable")
    # Dealing words out forwards and then backwards evens out the parts' loads.
    turn = np.arange(len(by_frequency)) % (2 * parts)
    dealt = np.minimum(turn, 2 * parts - 1 - turn)
    part_of_word, row_of_word = np.empty((2, len(dealt)), np.int32)
    part_of_word[by_frequency] = dealt
    row_of_word[by_frequency[np.argsort(dealt, kind="stable")]] = np.arange(len(dealt))
    return part_of_word, row_of_word


def arrange(corpus: Corpus, held_out: Bools) -> Layout:
    parts = choose_parts(len(corpus.words))
    part_of_word, row_of_word = deal_words(corpus, parts)
    # A segment is the training or the held-out half of a block.
    part_of_document = np.repeat(np.arange(parts), np.diff(balanced_edges(corpus.offsets, parts)))
    first_segment = part_of_document * parts * 2 + held_out
    sizes = np.zeros(2 * parts**2, np.int64)
    _measure_segments(corpus.words, corpus.offsets, first_segment, part_of_word, sizes)
    edges = offsets_of(sizes)
    documents, rows = np.empty_like(corpus.words), np.empty_like(corpus.words)
    _deal(corpus.words, corpus.offsets, first_segment, part_of_word, row_of_word, edges, edges.copy(), documents, rows)
    bounds = np.stack([edges[:-1:2], edges[1::2], edges[2::2]], axis=1).reshape(parts, parts, 3)
    return Layout(documents, rows, row_of_word, bounds, len(corpus))


@kernel
def _measure_segments(words: Ints, offsets: Ints, first_segment: Ints, part_of_word: Ints, sizes: Ints) -> None:
    for document in range(len(offsets) - 1):
        for token in range(offsets[document], offsets[document + 1]):
            sizes[first_segment[document] + 2 * part_of_word[words[token]]] += 1


@kernel
def _deal(
    words: Ints,
    offsets: Ints,
    first_segment: Ints,
    part_of_word: Ints,
    row_of_word: Ints,
    edges: Ints,
    cursors: Ints,
    documents: Ints,
    rows: Ints,
) -> None:
    """Fill every sixteenth place of a segment, then go back and fill the places after those."""
    for document in range(len(offsets) - 1):
        for token in range(offsets[document], offsets[document + 1]):
            word = words[token]
            segment = first_segment[document] + 2 * part_of_word[word]
            place, start = cursors[segment], edges[segment]
            documents[place], rows[place] = document, row_of_word[word]
            place += LANES
            cursors[segment] = place if place < edges[segment + 1] else start + (place - start) % LANES + 1
