"""From documents to a stream of numbered terms, without stop words."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from core.arrays import Bools, Ints, offsets_of
from core.corpus import Corpus
from core.jit import inline, kernel
from core.parallel import Threads, row_blocks
from core.text.lexicon import ALWAYS, Lexicon
from core.text.scan import NEW_LINE, Scan, scan

Document = str | Sequence[str]
"""Visible text, or tokens to be used exactly as given."""

ADJACENT, APART, SENTENCE_START, LINE_START, GIVEN = range(5)
"""How a term stands to the one before it. Only adjacent terms can form a phrase."""

UNKNOWN = 0
"""The number of every term that a frozen reader has not met."""

_BLOCK_CHARACTERS = 500_000
_MOST_REMEMBERED_FORMS, _LONGEST_REMEMBERED_FORM = 200_000, 100


@dataclass(frozen=True)
class TermStream:
    terms: Corpus
    links: NDArray[np.uint8]
    figures: NDArray[np.uint8]
    """A digest of the numbers after each term, which tell two market reports apart though their words agree."""

    @classmethod
    def concatenate(cls, parts: Sequence["TermStream"]) -> "TermStream":
        if len(parts) == 1:
            return parts[0]
        links, figures = (
            np.concatenate([part.links for part in parts]),
            np.concatenate([part.figures for part in parts]),
        )
        return cls(Corpus.concatenate([part.terms for part in parts]), links, figures)

    def __len__(self) -> int:
        return len(self.terms)

    @property
    def lengths(self) -> Ints:
        return self.terms.lengths

    def among(self, num_terms: int) -> "TermStream":
        return replace(self, terms=replace(self.terms, vocabulary_size=num_terms))

    def renumbered(self, numbers: NDArray[np.int32], num_terms: int) -> "TermStream":
        return replace(self, terms=Corpus(numbers[self.terms.words], self.terms.offsets, num_terms))

    def span(self, documents: slice) -> "TermStream":
        tokens = slice(self.terms.offsets[documents.start], self.terms.offsets[documents.stop])
        return TermStream(self.terms.span(documents), self.links[tokens], self.figures[tokens])

    def given(self) -> Bools:
        """Which documents came as ready-made tokens."""
        given, filled = np.zeros(len(self.terms), np.bool_), self.terms.lengths > 0
        given[filled] = self.links[self.terms.offsets[:-1][filled]] == GIVEN
        return given

    def select(self, documents: Bools) -> "TermStream":
        if documents.all():
            return self
        kept = np.repeat(documents, self.terms.lengths)
        return TermStream(self.terms.select(documents), self.links[kept], self.figures[kept])


class TermReader(dict[str, int]):
    """Numbers terms as it meets them or, given `terms`, knows only those.

    As a dictionary it remembers, for each form, its term's number (or a figure's digest) above its eight-bit mask
    of languages.
    """

    def __init__(self, lexicon: Lexicon, terms: Sequence[str] | None = None) -> None:
        self._lexicon, self._frozen = lexicon, terms is not None
        self.numbers = {term: number for number, term in enumerate(terms or (), start=UNKNOWN + 1)}

    def __missing__(self, form: str) -> int:
        term, dropped_in = self._lexicon.read(form)
        if dropped_in == ALWAYS:
            code = ALWAYS | (crc32(term.encode()) & 0xFF) << 8 if term[:1].isdigit() else ALWAYS
        else:
            code = self._number(term) << 8 | dropped_in
        if len(form) <= _LONGEST_REMEMBERED_FORM:
            self[form] = code
        return code

    def read(self, documents: Sequence[Document], threads: Threads) -> TermStream:
        if self._frozen and len(self) > _MOST_REMEMBERED_FORMS:
            self.clear()
        sizes = offsets_of(np.fromiter(map(len, documents), np.int64, len(documents)))
        blocks = [documents[block] for block in row_blocks(sizes, _BLOCK_CHARACTERS)]
        scans = threads.map(self._scan, blocks)
        # Terms are numbered here, on one thread, so that their order is the corpus's.
        return TermStream.concatenate([self._filter(*pair) for pair in zip(blocks, scans, strict=True)])

    def read_batches(self, batches: Iterable[Sequence[Document]], threads: Threads) -> TermStream:
        return TermStream.concatenate([self.read(batch, threads) for batch in batches] or [self.read([], threads)])

    def _number(self, term: str) -> int:
        if self._frozen:
            return self.numbers.get(term, UNKNOWN)
        return self.numbers.setdefault(term, len(self.numbers) + 1)

    def _scan(self, documents: Sequence[Document]) -> Scan:
        return scan([self._lexicon.prepare(text) if isinstance(text, str) else "" for text in documents])

    def _filter(self, documents: Sequence[Document], scanned: Scan) -> TermStream:
        codes = np.fromiter(map(self.__getitem__, scanned.forms), np.int64, len(scanned.forms))
        terms, (links, figures) = np.empty_like(scanned.tokens), np.zeros((2, len(scanned.tokens) + 1), np.uint8)
        offsets, votes = np.zeros_like(scanned.offsets), np.zeros(len(self._lexicon.stop_lists), np.int64)
        _drop_stop_words(scanned.tokens, scanned.offsets, codes, votes, terms, links, figures, offsets)
        terms, links, figures = (
            terms[: offsets[-1]].copy(),
            links[: offsets[-1]].copy(),
            figures[1 : offsets[-1] + 1].copy(),
        )
        if given := {row: tokens for row, tokens in enumerate(documents) if not isinstance(tokens, str)}:
            lengths = np.zeros(len(documents), np.int64)
            lengths[list(given)] = [len(tokens) for tokens in given.values()]
            places = np.repeat(offsets[:-1], lengths)
            numbers = [self._number(token) for tokens in given.values() for token in tokens]
            terms, links = np.insert(terms, places, numbers), np.insert(links, places, GIVEN)
            figures = np.insert(figures, places, 0)
            offsets += offsets_of(lengths)
        return TermStream(Corpus(terms, offsets, len(self.numbers) + 1), links, figures)


@inline
def _best_language(tokens: Ints, start: int, stop: int, codes: Ints, votes: Ints) -> int:
    """Leaves in `votes` how many of these tokens each language's stop list holds."""
    best = 0
    for language in range(len(votes)):
        votes[language] = 0
        for token in range(start, stop):
            code = codes[tokens[token]]
            votes[language] += (code >> language & 1) * (code & ALWAYS != ALWAYS)
        if votes[language] > votes[best]:
            best = language
    return best


@kernel
def _drop_stop_words(
    tokens: Ints, starts: Ints, codes: Ints, votes: Ints, terms: Ints, links: Ints, figures: Ints, offsets: Ints
) -> None:
    """Each document gets the stop list that it matches best: "die" and "war" are news only in English.

    A paragraph that is clearly in another language, such as a quotation, gets that one's.
    """
    count = 0
    for document in range(len(starts) - 1):
        stop = starts[document + 1]
        usual = language = _best_language(tokens, starts[document], stop, codes, votes) if len(votes) > 1 else 0
        link = LINE_START
        for token in range(starts[document], stop):
            if len(votes) > 1 and tokens[token] == NEW_LINE:
                end = token + 1
                while end < stop and tokens[end] != NEW_LINE:
                    end += 1
                best = _best_language(tokens, token, end, codes, votes)
                language = best if votes[best] >= 1.5 * votes[usual] + 2 else usual
            code = codes[tokens[token]]
            dropped = code >> language & 1
            # Written whether it stays or not: a branch here would be mispredicted at every other word.
            terms[count], links[count] = code >> 8, link
            figures[count] += (code >> 8) * (code & ALWAYS == ALWAYS) * (link < SENTENCE_START)  # One place on.
            count += 1 - dropped
            link = dropped * max(link, APART + tokens[token] * (tokens[token] <= NEW_LINE))
        offsets[document + 1] = count
