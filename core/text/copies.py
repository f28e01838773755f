"""Near-copies of a document, such as a wire story that several papers edited, in near-linear time.

A document is the set of its pairs of neighbouring terms, with their figures. One-permutation MinHash
(Li, Owen and Zhang, 2012) sketches that set. Documents whose sketches share a band are compared, and
joined if they overlap enough.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from core.compute.arrays import Ints
from core.compute.draws import scramble
from core.compute.jit import inline, kernel
from core.compute.shards import Shards
from core.text.stream import TermStream

_BINS, _BAND = 96, 3
_EMPTY = 0xFFFFFFFF
_SHORT, _LONG = 30, 80
_SHORT_OVERLAP, _LONG_OVERLAP = 0.8, 0.55
"""The Jaccard index that makes a copy, by length in terms: short texts overlap through a mere formula."""
_LEAST_VARIETY = 10
"""Distinct terms squared, over length. Below this, pairs agree by chance, and only the very same text is a copy."""


def find_copies(stream: Shards[TermStream]) -> NDArray[np.int64]:
    """For each document, the first of its group of near-copies: itself, if it has none."""
    first = np.arange(len(stream))
    buckets = np.empty(2 << len(stream).bit_length(), np.int64)
    _group(stream.by_document(_sketches), stream.lengths, buckets, first)
    return first


def _sketches(stream: TermStream) -> NDArray[np.uint32]:
    terms = stream.terms
    sketches = np.full((len(stream), _BINS), _EMPTY, np.uint32)
    _sketch(terms.words, stream.figures, terms.offsets, np.full(terms.vocabulary_size, -1, np.int32), sketches)
    return sketches


@kernel
def _sketch(terms: Ints, figures: Ints, offsets: Ints, last_seen: Ints, sketches: Ints) -> None:
    for document in range(len(offsets) - 1):
        start, stop = offsets[document], offsets[document + 1]
        previous: Any = np.uint64(0)
        whole, distinct = previous, 0
        for at in range(start, stop):
            digest = scramble(previous ^ np.uint64(terms[at] + 1) ^ np.uint64(figures[at]) << np.uint64(56))
            slot: Any = np.int64((digest >> np.uint64(32)) * np.uint64(_BINS) >> np.uint64(32))
            sketches[document, slot] = min(sketches[document, slot], np.uint32(digest))
            previous, whole = np.uint64(terms[at] + 1) << np.uint64(32), whole * np.uint64(31) + digest
            distinct += last_seen[terms[at]] != document
            last_seen[terms[at]] = document
        if distinct**2 < _LEAST_VARIETY * (stop - start):
            for slot in range(_BINS):
                sketches[document, slot] = np.uint32(scramble(whole + np.uint64(slot)))


@inline
def _root(first: Ints, document: int) -> int:
    while first[document] != document:
        first[document] = first[first[document]]
        document = first[document]
    return document


@inline
def _are_copies(sketches: Ints, lengths: Ints, one: int, other: int) -> bool:
    same = filled = 0
    for slot in range(_BINS):
        used = min(sketches[one, slot], sketches[other, slot]) != _EMPTY
        filled += used
        same += used & (sketches[one, slot] == sketches[other, slot])
    shorter = min(lengths[one], lengths[other])
    progress = min(1.0, max(0.0, (shorter - _SHORT) / (_LONG - _SHORT)))
    needed = _SHORT_OVERLAP + progress * (_LONG_OVERLAP - _SHORT_OVERLAP)
    return bool(same >= needed * filled)


@kernel
def _group(sketches: Ints, lengths: Ints, buckets: Ints, first: Ints) -> None:
    """Each document meets only the last one before it in its bucket, which keeps the work linear."""
    for band in range(0, _BINS, _BAND):
        buckets[:] = -1
        for document in range(len(sketches)):
            key: Any = np.uint64(0)
            least = _EMPTY
            for slot in range(band, band + _BAND):
                key = scramble(key ^ np.uint64(sketches[document, slot]))
                least = min(least, sketches[document, slot])
            if least == _EMPTY:
                continue
            bucket = np.int64(key >> np.uint64(1)) & len(buckets) - 1
            earlier, buckets[bucket] = buckets[bucket], document
            if earlier >= 0 and _are_copies(sketches, lengths, document, earlier):
                one, other = _root(first, document), _root(first, earlier)
                first[max(one, other)] = min(one, other)
    for document in range(len(sketches)):
        first[document] = _root(first, document)
