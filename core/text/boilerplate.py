"""Sentences that many different documents repeat, such as footers and bylines."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from core.arrays import Bools, Ints, offsets_of
from core.corpus import Corpus
from core.jit import kernel
from core.simd import scramble
from core.text.terms import GIVEN, LINE_START, SENTENCE_START, TermStream

_FEWEST_TERMS = 4
"""A shorter sentence ("Mr. Obama agreed.") repeats by chance, so it counts only as a line of its own."""
_LEAST_DOCUMENTS, _LEAST_SHARE = 5, 0.002
_LEAST_DOCUMENTS_IF_SHORT, _LEAST_SHARE_IF_SHORT = 10, 0.01
_SAMPLE_TOKENS = 20_000_000


@dataclass(frozen=True)
class Sentences:
    digests: NDArray[np.int64]
    """The same for the same terms in any corpus. 0 for a sentence that cannot be boilerplate."""
    documents: NDArray[np.int64]
    offsets: NDArray[np.int64]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.offsets[1:] - self.offsets[:-1]


@dataclass(frozen=True)
class Boilerplate:
    digest: int
    terms: list[int]
    num_documents: int
    example: int
    """A document that holds it."""


def term_digests(terms: Iterable[str]) -> NDArray[np.uint64]:
    return np.fromiter((xxh3_64_intdigest(term.encode()) for term in terms), np.uint64)


def split_sentences(stream: TermStream, digest_of_term: Ints) -> Sentences:
    most = np.count_nonzero(stream.links >= SENTENCE_START)
    digests, documents, offsets = np.empty(most, np.int64), np.empty(most, np.int64), np.zeros(most + 1, np.int64)
    count = _split(stream.terms.words, stream.links, stream.terms.offsets, digest_of_term, digests, documents, offsets)
    return Sentences(digests[:count], documents[:count], offsets[: count + 1])


def find_boilerplate(stream: TermStream, digest_of_term: Ints, distinct: Bools) -> list[Boilerplate]:
    """Commonest first. Only `distinct` documents count: a story's copies do not make boilerplate of it."""
    counted = distinct & stream.terms.sample(_SAMPLE_TOKENS)
    stream, num_documents = stream.select(counted), np.count_nonzero(counted)
    sentences = split_sentences(stream, digest_of_term)
    digests, kind, occurrences = np.unique(sentences.digests, return_inverse=True, return_counts=True)
    frequent = np.flatnonzero((occurrences[kind] >= _LEAST_DOCUMENTS) & (sentences.digests != 0))
    # A refrain counts once for each document.
    frequent = frequent[np.unique(kind[frequent] * num_documents + sentences.documents[frequent], return_index=True)[1]]
    carriers = np.bincount(kind[frequent], minlength=len(digests))
    needed = np.where(
        sentences.lengths >= _FEWEST_TERMS,
        max(_LEAST_DOCUMENTS, _LEAST_SHARE * num_documents),
        max(_LEAST_DOCUMENTS_IF_SHORT, _LEAST_SHARE_IF_SHORT * num_documents),
    )
    repeated = carriers[kind] >= needed

    # Boilerplate comes with a story. Where documents are nothing but stock sentences, those are the story.
    own_terms = np.bincount(sentences.documents, sentences.lengths * ~repeated, num_documents)
    with_story = frequent[repeated[frequent] & (own_terms[sentences.documents[frequent]] >= _FEWEST_TERMS)]
    kinds, first, count = np.unique(kind[with_story], return_index=True, return_counts=True)
    rows = np.flatnonzero(counted)
    found = [
        Boilerplate(
            int(sentences.digests[at]),
            stream.terms.words[sentences.offsets[at] : sentences.offsets[at + 1]].tolist(),
            round(carriers[kind[at]] * np.count_nonzero(distinct) / num_documents),
            int(rows[sentences.documents[at]]),
        )
        for at in with_story[first[2 * count > carriers[kinds]]]
    ]
    return sorted(found, key=lambda boilerplate: (-boilerplate.num_documents, boilerplate.example))


def without_boilerplate(stream: TermStream, digest_of_term: Ints, digests: Ints) -> TermStream:
    """`digests` are sorted. A document that would lose everything is left whole."""
    if not len(digests):
        return stream
    sentences = split_sentences(stream, digest_of_term)
    dropped = digests.take(digests.searchsorted(sentences.digests), mode="clip") == sentences.digests
    if not dropped.any():
        return stream
    left = np.bincount(sentences.documents, sentences.lengths * ~dropped, len(stream.terms)).astype(np.int64)
    kept = np.repeat(~dropped | (left[sentences.documents] == 0), sentences.lengths)
    offsets = offsets_of(np.where(left > 0, left, stream.terms.lengths))
    return TermStream(Corpus(stream.terms.words[kept], offsets, stream.terms.vocabulary_size), stream.links[kept])


@kernel
def _split(
    terms: Ints, links: Ints, starts: Ints, digest_of_term: Ints, digests: Ints, documents: Ints, offsets: Ints
) -> int:
    count = 0
    for document in range(len(starts) - 1):
        at, stop = starts[document], starts[document + 1]
        while at < stop:
            start, given = at, links[at] == GIVEN
            digest: Any = digest_of_term[terms[at]]
            at += 1
            while at < stop and (given or links[at] < SENTENCE_START):
                digest = scramble(digest) ^ digest_of_term[terms[at]]
                at += 1
            is_line = links[start] == LINE_START and (at == stop or links[at] == LINE_START)
            counts = not given and (is_line or at - start >= _FEWEST_TERMS)
            digests[count] = np.int64(digest >> np.uint64(11)) * counts  # 53 bits, which any JSON reader keeps.
            documents[count], offsets[count + 1] = document, at
            count += 1
    return count
