"""A document as a bag of hashed terms, by which it is compared with others.

A vocabulary lacks the rare names that tie a story to its follow-up, and every word that is newer than the model.
Hashes have no such gaps.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import attrgetter

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from core.compute.arrays import Bools, Floats, Ints, offsets_of
from core.compute.parallel import Threads
from core.compute.shards import Shards
from core.corpus import Corpus
from core.features.tfidf import tfidf
from core.text.boilerplate import term_digests
from core.text.pipeline import Pipeline
from core.text.survey import Survey
from core.text.terms import Document

_COUNT_BITS = 11
BUCKETS = 1 << 32 - _COUNT_BITS
_SHORT, _LONG = 10, 60
_SHORT_OVERLAP, _LONG_OVERLAP, _CONTAINED = 0.85, 0.65, 0.9
"""The share of its distinct terms that makes a document a copy, by how many it has."""


def buckets_of(terms: Sequence[str]) -> NDArray[np.int32]:
    return _buckets(term_digests(terms))


def _buckets(digests: Ints) -> NDArray[np.int32]:
    return (digests % np.uint64(BUCKETS)).astype(np.int32)


@dataclass(frozen=True)
class Bags:
    entries: NDArray[np.uint32]
    """A term's bucket, above its count."""
    offsets: Ints

    @classmethod
    def of_terms(cls, terms: Corpus, buckets: NDArray[np.int32]) -> Bags:
        """`buckets` has one for each term."""
        counts = Corpus(buckets[terms.words], terms.offsets, BUCKETS).bag_of_words()
        capped = np.minimum(counts.data, (1 << _COUNT_BITS) - 1).astype(np.uint32)
        return cls(counts.indices.astype(np.uint32) << _COUNT_BITS | capped, counts.indptr.astype(np.int64))

    @classmethod
    def of_survey(cls, survey: Survey) -> Shards[Bags]:
        return survey.stream.apply(attrgetter("terms")).apply(cls.of_terms, buckets=_buckets(survey.digests))

    @classmethod
    def concatenate(cls, parts: Sequence[Bags]) -> Bags:
        lengths = np.concatenate([np.diff(part.offsets) for part in parts])
        return cls(np.concatenate([part.entries for part in parts]), offsets_of(lengths))

    @classmethod
    def from_bytes(cls, rows: Sequence[bytes]) -> Bags:
        return cls(np.frombuffer(b"".join(rows), "<u4"), offsets_of(np.fromiter(map(len, rows), np.int64) // 4))

    def span(self, documents: slice) -> Bags:
        edges = self.offsets[documents.start : documents.stop + 1]
        return Bags(self.entries[edges[0] : edges[-1]], edges - edges[0])

    def to_bytes(self) -> list[bytes]:
        content = self.entries.astype("<u4").tobytes()
        return [content[start:stop] for start, stop in pairwise((4 * self.offsets).tolist())]

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def counts(self) -> csr_array:
        """Documents × `BUCKETS`."""
        values, columns = self.entries & (1 << _COUNT_BITS) - 1, self.entries >> _COUNT_BITS
        starts = self.offsets.astype(np.int32) if len(values) < 2**31 else self.offsets
        return csr_array((values.astype(np.float32), columns.view(np.int32), starts), shape=(len(self), BUCKETS))

    def compact(self) -> tuple[Ints, csr_array]:
        """The buckets in use, and documents × those."""
        counts = self.counts()
        buckets, columns = np.unique(counts.indices, return_inverse=True)
        shape = (len(self), len(buckets))
        return buckets, csr_array((counts.data, columns.astype(np.int32), counts.indptr), shape)

    def overlaps(self) -> tuple[Floats, Floats]:
        """How many distinct terms each pair shares, and how many each document has."""
        present = self.compact()[1].sign()
        return (present @ present.T).toarray(), np.diff(self.offsets).astype(np.float32)

    def copies(self) -> Bools:
        """For each pair, whether one is the other edited or cut short."""
        shared, sizes = self.overlaps()
        smaller = np.minimum.outer(sizes, sizes)
        larger = np.maximum.outer(sizes, sizes)
        edited = shared >= np.interp(smaller, (_SHORT, _LONG), (_SHORT_OVERLAP, _LONG_OVERLAP)) * larger
        are_copies: Bools = (smaller > 0) & (edited | ((shared >= _CONTAINED * smaller) & (smaller >= 3 * _SHORT)))
        return are_copies


def packed_terms(pipeline: Pipeline, documents: Sequence[Document], threads: Threads) -> list[bytes]:
    """Each document's bag, as it is stored."""
    terms, corpus = pipeline.read_terms(documents, threads)
    return Bags.of_terms(corpus, buckets_of(terms)).to_bytes()


class Postings:
    """For each term, the documents that hold it. Their weights have no IDF, so they stand as the corpus changes."""

    def __init__(self, bags: Bags) -> None:
        self._by_term = csr_array(tfidf(bags.counts(), np.ones(BUCKETS, np.float32)).T)

    @property
    def nbytes(self) -> int:
        return 8 * self._by_term.nnz + 4 * BUCKETS

    def holders(self, buckets: Ints, alive: Bools) -> Floats:
        """How many of the `alive` documents hold each."""
        if alive.all():
            return np.subtract(self._by_term.indptr[buckets + 1], self._by_term.indptr[buckets], dtype=np.float64)
        return np.asarray(self.of(buckets).sign() @ alive.astype(np.float32), np.float64)

    def of(self, buckets: Ints) -> csr_array:
        """Those terms × documents."""
        return self._by_term[buckets]


def first_unlike(alike: Bools, count: int, barred: Bools | None = None) -> list[int]:
    """The first `count` rows that are not `barred` and not like an earlier choice."""
    chosen: list[int] = []
    out = np.zeros(len(alike), np.bool_) if barred is None else barred.copy()
    for row in range(len(alike)):
        if not out[row] and len(chosen) < count:
            chosen.append(row)
            out |= alike[row]
    return chosen
