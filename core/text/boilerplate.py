"""Sentences that many different documents repeat, such as footers and bylines."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from core.compute.arrays import Bools, Ints, offsets_of
from core.compute.draws import scramble
from core.compute.jit import kernel
from core.compute.shards import Shards
from core.corpus import Corpus
from core.text.stream import GIVEN, LINE_START, SENTENCE_START, TermStream

_FEWEST_TERMS = 4
"""A shorter sentence ("Mr. Obama agreed.") repeats by chance, so it counts only where boilerplate stands."""
_LEAST_DOCUMENTS, _LEAST_SHARE = 5, 0.002
_LEAST_DOCUMENTS_IF_SHORT, _LEAST_SHARE_IF_SHORT = 10, 0.01
_SHORTEST_STORY = 3
_LONGEST_SHORT_RUN = 4
_JUDGED_COPIES = 30
_USUAL_FOOTER_TERMS, _LEAST_STORY_SHARE = 50, 0.15


@dataclass(frozen=True)
class Sentences:
    digests: NDArray[np.int64]
    """The same for the same terms and figures in any corpus. 0 for ready-made tokens."""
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
    return np.fromiter(map(xxh3_64_intdigest, map(str.encode, terms)), np.uint64)


def split_sentences(stream: TermStream, digest_of_term: Ints) -> Sentences:
    most = np.count_nonzero(stream.links >= SENTENCE_START)
    digests = np.empty(most, np.int64)
    documents = np.empty(most, np.int64)
    offsets = np.zeros(most + 1, np.int64)
    source = (stream.terms.words, stream.links, stream.figures, stream.terms.offsets)
    count = _split(*source, digest_of_term, digests, documents, offsets)
    return Sentences(digests[:count], documents[:count], offsets[: count + 1])


def find_boilerplate(whole: Shards[TermStream], digest_of_term: Ints, distinct: Bools) -> list[Boilerplate]:
    """Commonest first. Only `distinct` documents count: a story's copies do not make boilerplate of it."""
    counted = distinct & whole.sample()
    stream = whole.pick(counted)
    num_documents = np.count_nonzero(counted)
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
    repeated &= _is_placed_as_boilerplate(stream, sentences, kind, repeated)

    # Boilerplate comes with a story. Where documents are nothing but stock sentences, those are the story.
    own_terms = np.bincount(sentences.documents, sentences.lengths * ~repeated, num_documents)
    with_story = frequent[repeated[frequent] & (own_terms[sentences.documents[frequent]] >= _SHORTEST_STORY)]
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


def _is_placed_as_boilerplate(stream: TermStream, sentences: Sentences, kind: Ints, repeated: Bools) -> Bools:
    """Long sentences are. Short ones must mostly be a line, end their document, or stand beside boilerplate."""
    opens_line = stream.links[sentences.offsets[:-1]] == LINE_START
    continues = np.diff(sentences.documents, append=-1) == 0
    placed: Bools = (sentences.lengths >= _FEWEST_TERMS) | (opens_line & np.roll(opens_line, -1)) | ~continues
    for _ in range(_LONGEST_SHORT_RUN):
        found = repeated & (2 * np.bincount(kind, placed) > np.bincount(kind))[kind]
        placed = placed | (np.roll(found, -1) & continues) | np.roll(found & continues, 1)
    return found


def alike_by_boilerplate(whole: Shards[TermStream], digest_of_term: Ints, first_copy: Ints) -> Bools:
    """Documents that pass for copies only because a long footer outweighs their stories.

    Edits and new headlines reuse a story's words, while the items above a footer have little in common with it.
    A long passage with only a line added is a story all the same, unless much of the corpus holds it.
    """
    sizes = np.bincount(first_copy)[first_copy]
    order = np.argsort(first_copy, kind="stable")
    rank = np.empty_like(order)
    rank[order] = np.arange(len(order)) - first_copy[order].searchsorted(first_copy[order])
    judged = (sizes >= _LEAST_DOCUMENTS) & (rank < _JUDGED_COPIES)
    if not judged.any():
        return judged
    stream = whole.pick(judged)
    groups = first_copy[judged]
    sizes = sizes[judged]
    terms, lengths = stream.terms, stream.terms.lengths
    document = np.repeat(np.arange(len(terms)), lengths)
    _, group_term = np.unique(groups[document] * terms.vocabulary_size + terms.words, return_inverse=True)
    members_with = np.bincount(np.unique(group_term * len(terms) + document) // len(terms))
    is_shared = 2 * members_with[group_term] >= np.minimum(sizes, _JUDGED_COPIES)[document]

    sentences = split_sentences(stream, digest_of_term)
    is_unrelated = 3 * np.add.reduceat(is_shared, sentences.offsets[:-1], dtype=np.int64) < sentences.lengths
    own = np.bincount(sentences.documents, sentences.lengths * is_unrelated, len(terms))
    is_everywhere = sizes >= max(2 * _JUDGED_COPIES, len(first_copy) / 4)
    could_be_footer = (lengths - own <= _USUAL_FOOTER_TERMS) | (own >= _LEAST_STORY_SHARE * lengths) | is_everywhere
    votes = np.bincount(groups, np.where((own >= _SHORTEST_STORY) & could_be_footer, 1, -1), len(first_copy))
    alike: Bools = votes[first_copy] > 0
    return alike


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
    terms = Corpus(stream.terms.words[kept], offsets, stream.terms.vocabulary_size)
    return TermStream(terms, stream.links[kept], stream.figures[kept])


@kernel
def _split(
    terms: Ints,
    links: Ints,
    figures: Ints,
    starts: Ints,
    digest_of_term: Ints,
    digests: Ints,
    documents: Ints,
    offsets: Ints,
) -> int:
    count = 0
    for document in range(len(starts) - 1):
        at, stop = starts[document], starts[document + 1]
        while at < stop:
            start, given = at, links[at] == GIVEN
            digest: Any = np.uint64(0)
            while at == start or (at < stop and (given or links[at] < SENTENCE_START)):
                digest = scramble(digest ^ digest_of_term[terms[at]] ^ np.uint64(figures[at]))
                at += 1
            digests[count] = np.int64(digest >> np.uint64(11)) * (not given)  # 53 bits, which any JSON reader keeps.
            documents[count], offsets[count + 1] = document, at
            count += 1
    return count
