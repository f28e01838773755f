"""Documents as numbered terms, with what stood between them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from core.compute.arrays import Bools, Ints
from core.corpus import Corpus

ADJACENT, APART, SENTENCE_START, LINE_START, GIVEN = range(5)
"""How a term stands to the one before it. Only adjacent terms can form a phrase."""


@dataclass(frozen=True)
class TermStream:
    terms: Corpus
    links: NDArray[np.uint8]
    figures: NDArray[np.uint8]
    """A digest of the numbers after each term, which tell two market reports apart though their words agree."""

    @classmethod
    def concatenate(cls, parts: Sequence[TermStream]) -> TermStream:
        if len(parts) == 1:
            return parts[0]
        links = np.concatenate([part.links for part in parts])
        figures = np.concatenate([part.figures for part in parts])
        return cls(Corpus.concatenate([part.terms for part in parts]), links, figures)

    def __len__(self) -> int:
        return len(self.terms)

    @property
    def lengths(self) -> Ints:
        return self.terms.lengths

    def among(self, num_terms: int) -> TermStream:
        return replace(self, terms=replace(self.terms, vocabulary_size=num_terms))

    def renumbered(self, numbers: NDArray[np.int32], num_terms: int) -> TermStream:
        return replace(self, terms=Corpus(numbers[self.terms.words], self.terms.offsets, num_terms))

    def span(self, documents: slice) -> TermStream:
        tokens = slice(self.terms.offsets[documents.start], self.terms.offsets[documents.stop])
        return TermStream(self.terms.span(documents), self.links[tokens], self.figures[tokens])

    def given(self) -> Bools:
        """Which documents came as ready-made tokens."""
        given = np.zeros(len(self.terms), np.bool_)
        filled = self.terms.lengths > 0
        given[filled] = self.links[self.terms.offsets[:-1][filled]] == GIVEN
        return given

    def select(self, documents: Bools) -> TermStream:
        if documents.all():
            return self
        kept = np.repeat(documents, self.terms.lengths)
        return TermStream(self.terms.select(documents), self.links[kept], self.figures[kept])
