"""From documents to a stream of numbered terms, without stop words."""

from collections import deque
from collections.abc import Iterable, Sequence
from itertools import count
from zlib import crc32

import numpy as np

from core.compute.arrays import Ints, offsets_of
from core.compute.jit import inline, kernel
from core.compute.parallel import Threads, row_blocks
from core.corpus import Corpus
from core.text.lexicon import ALWAYS, Lexicon
from core.text.scan import FIRST_FORM, NEW_LINE, Characters, Scan, Scanner
from core.text.stream import APART, GIVEN, LINE_START, SENTENCE_START, TermStream

type Document = str | Sequence[str]
"""Visible text, or tokens to be used exactly as given."""

UNKNOWN = 0
"""The number of every term that a frozen reader has not met."""

_BLOCK_CHARACTERS = 400_000
_MOST_IDLE, _MOST_REMEMBERED_BYTES = 2, 16_000_000
"""What a model keeps of the forms that it has met."""


class _Forms:
    """A scanner, and for each form that it has met, its term's number (or a figure's digest) above its eight-bit mask
    of languages."""

    def __init__(self) -> None:
        self.scanner = Scanner()
        self.codes = np.full(FIRST_FORM, ALWAYS)
        self._count = FIRST_FORM

    def extend(self, codes: list[int]) -> None:
        if self._count + len(codes) > len(self.codes):
            self.codes = np.resize(self.codes, 2 * (self._count + len(codes)))
        self.codes[self._count : self._count + len(codes)] = codes
        self._count += len(codes)


class TermReader:
    """Numbers terms as it meets them or, given `terms`, knows only those. Threads may share one of the second kind."""

    def __init__(self, lexicon: Lexicon, terms: Sequence[str] | None = None) -> None:
        self._lexicon = lexicon
        self._frozen = terms is not None
        self.numbers = dict(zip(terms or (), count(UNKNOWN + 1)))
        self._idle: deque[_Forms] = deque(maxlen=_MOST_IDLE)

    def read(self, documents: Sequence[Document], threads: Threads) -> TermStream:
        return self.read_batches([documents], threads)

    def read_batches(self, batches: Iterable[Sequence[Document]], threads: Threads) -> TermStream:
        """Another thread scans a block while this one, under the GIL, readies the next and reads the last."""
        try:
            forms = self._idle.pop()
        except IndexError:
            forms = _Forms()

        def scan(block: tuple[Sequence[Document], Characters]) -> tuple[Sequence[Document], Scan]:
            return block[0], forms.scanner.scan(block[1])

        blocks = ((block, self._characters(block)) for batch in batches for block in _blocks(batch))
        scans = [(self._learn(documents, found, forms), found) for documents, found in threads.ahead(scan, blocks)]
        parts = threads.map(lambda pair: self._filter(*pair, forms), scans)
        if not self._frozen or forms.scanner.nbytes < _MOST_REMEMBERED_BYTES:
            self._idle.append(forms)
        return TermStream.concatenate(parts) if parts else self.read([], threads)

    def _characters(self, documents: Sequence[Document]) -> Characters:
        return Characters.of([self._lexicon.prepare(text) if isinstance(text, str) else "" for text in documents])

    def _numbered(self, terms: Sequence[str]) -> list[int]:
        numbers = self.numbers
        if self._frozen:
            return [numbers.get(term, UNKNOWN) for term in terms]
        return [numbers.setdefault(term, len(numbers) + 1) for term in terms]

    def _codes(self, forms: str) -> list[int]:
        terms, masks = self._lexicon.read_all(forms)
        numbers = iter(self._numbered([term for term, mask in zip(terms, masks, strict=True) if mask != ALWAYS]))
        return [
            (_figure_digest(term) if mask == ALWAYS else next(numbers)) << 8 | mask
            for term, mask in zip(terms, masks, strict=True)
        ]

    def _learn(self, documents: Sequence[Document], scanned: Scan, forms: _Forms) -> dict[int, list[int]]:
        """Number what is new, in the corpus's order. Returns the documents that came as tokens, by row."""
        if scanned.new_forms:
            forms.extend(self._codes(scanned.new_forms))
        return {row: self._numbered(tokens) for row, tokens in enumerate(documents) if not isinstance(tokens, str)}

    def _filter(self, given: dict[int, list[int]], scanned: Scan, forms: _Forms) -> TermStream:
        terms = np.empty_like(scanned.tokens)
        (links, figures) = np.zeros((2, len(scanned.tokens) + 1), np.uint8)
        offsets = np.zeros_like(scanned.offsets)
        votes = np.zeros(len(self._lexicon.stop_lists), np.int64)
        _drop_stop_words(scanned.tokens, scanned.offsets, forms.codes, votes, terms, links, figures, offsets)
        terms = terms[: offsets[-1]].copy()
        links = links[: offsets[-1]].copy()
        figures = figures[1 : offsets[-1] + 1].copy()
        if given:
            lengths = np.zeros(len(offsets) - 1, np.int64)
            lengths[list(given)] = [len(tokens) for tokens in given.values()]
            places = np.repeat(offsets[:-1], lengths)
            numbers = [number for tokens in given.values() for number in tokens]
            terms, links = np.insert(terms, places, numbers), np.insert(links, places, GIVEN)
            figures = np.insert(figures, places, 0)
            offsets += offsets_of(lengths)
        return TermStream(Corpus(terms, offsets, len(self.numbers) + 1), links, figures)


def _figure_digest(term: str) -> int:
    return crc32(term.encode()) & 0xFF if term[:1].isdigit() else 0


def _blocks(documents: Sequence[Document]) -> list[Sequence[Document]]:
    sizes = offsets_of(np.fromiter(map(len, documents), np.int64, len(documents)))
    return [documents[block] for block in row_blocks(sizes, _BLOCK_CHARACTERS)]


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
    used = 0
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
            terms[used], links[used] = code >> 8, link
            figures[used] += (code >> 8) * (code & ALWAYS == ALWAYS) * (link < SENTENCE_START)  # One place on.
            used += 1 - dropped
            link = dropped * max(link, APART + tokens[token] * (tokens[token] <= NEW_LINE))
        offsets[document + 1] = used
