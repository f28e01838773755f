"""Documents as word ids."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from core.compute.arrays import Bools, Ints, offsets_of
from core.compute.jit import kernel
from core.compute.samples import evenly_spaced
from core.compute.simd import lowest_bit


@dataclass(frozen=True)
class Corpus:
    """Document d is `words[offsets[d]:offsets[d + 1]]`, in reading order. It may be empty."""

    words: NDArray[np.int32]
    offsets: NDArray[np.int64]
    vocabulary_size: int

    @classmethod
    def concatenate(cls, parts: Sequence[Corpus]) -> Corpus:
        words = np.concatenate([part.words for part in parts])
        return cls(words, offsets_of(np.concatenate([part.lengths for part in parts])), parts[-1].vocabulary_size)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, document: int) -> NDArray[np.int32]:
        return self.words[self.offsets[document] : self.offsets[document + 1]]

    @property
    def lengths(self) -> NDArray[np.int64]:
        return self.offsets[1:] - self.offsets[:-1]

    def span(self, documents: slice) -> Corpus:
        """Consecutive documents, without a copy of their words."""
        offsets = self.offsets[documents.start : documents.stop + 1]
        return Corpus(self.words[offsets[0] : offsets[-1]], offsets - offsets[0], self.vocabulary_size)

    def select(self, documents: Bools) -> Corpus:
        if documents.all():
            return self
        lengths = self.lengths
        return Corpus(self.words[np.repeat(documents, lengths)], offsets_of(lengths[documents]), self.vocabulary_size)

    def keeping(self, documents: Bools) -> Corpus:
        """The other documents stay, but empty."""
        return Corpus(self.select(documents).words, offsets_of(self.lengths * documents), self.vocabulary_size)

    def sample(self, most_tokens: int) -> Bools:
        """Evenly spaced documents that hold about this many tokens, or all of them."""
        return evenly_spaced(len(self), len(self.words), most_tokens)

    def halves(self) -> tuple[Corpus, Corpus]:
        """Each document's first, third, fifth... word, and its second, fourth, sixth..."""
        lengths = self.lengths
        is_second = (np.arange(len(self.words)) - np.repeat(self.offsets[:-1], lengths)) % 2 == 1
        return (
            Corpus(self.words[~is_second], offsets_of(lengths - lengths // 2), self.vocabulary_size),
            Corpus(self.words[is_second], offsets_of(lengths // 2), self.vocabulary_size),
        )

    def holding(self, words: Ints) -> Bools:
        """The documents that have any of these words."""
        holders = np.zeros(len(self), np.bool_)
        holders[self.offsets.searchsorted(np.flatnonzero(np.isin(self.words, words)), side="right") - 1] = True
        return holders

    def word_counts(self, documents: Bools | None = None) -> NDArray[np.int64]:
        counts = np.zeros(self.vocabulary_size, np.int64)
        words = self.words if documents is None else self.select(documents).words
        np.add.at(counts, words, 1)  # bincount would first copy every token to 64 bits.
        return counts

    def bag_of_words(self) -> csr_array:
        """Documents × vocabulary float32 counts, with rows sorted. SciPy would sort them in place, under any sharer."""
        size = len(self.words)
        counts = np.empty(size, np.float32)
        columns = np.empty(size, np.int32)
        starts = np.zeros_like(self.offsets)
        tallies = np.zeros(self.vocabulary_size, np.int32)
        bits = np.zeros((2, self.vocabulary_size // 64 + 1), np.int64)
        _count_words(self.words, self.offsets, tallies, bits, counts, columns, starts)
        index_starts = starts.astype(np.int32) if size < 2**31 else starts
        shape = (len(self), self.vocabulary_size)
        return csr_array((counts[: starts[-1]], columns[: starts[-1]], index_starts), shape=shape)


@kernel
def _count_words(
    words: Ints, offsets: Ints, tallies: Ints, bits: Ints, counts: NDArray[np.float32], columns: Ints, starts: Ints
) -> None:
    """Sorts by a bit for each word, under a bit for each 64 of those."""
    used = 0
    fine = bits[0]
    coarse = bits[1, : bits.shape[1] // 64 + 1]
    for document in range(len(offsets) - 1):
        for token in range(offsets[document], offsets[document + 1]):
            word = np.int64(words[token])
            tallies[word] += 1
            fine[word >> 6] |= 1 << (word & 63)
            coarse[word >> 12] |= 1 << (word >> 6 & 63)
        for group in range(len(coarse)):
            while coarse[group]:
                run = group << 6 | lowest_bit(coarse[group])
                coarse[group] &= coarse[group] - 1
                while fine[run]:
                    word = run << 6 | lowest_bit(fine[run])
                    fine[run] &= fine[run] - 1
                    columns[used], counts[used], tallies[word] = word, tallies[word], 0
                    used += 1
        starts[document + 1] = used
