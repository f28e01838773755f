"""Pairs of terms that belong together, such as "prime minister", and the pass that joins them."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from core.compute.arrays import Bools, Ints, offsets_of
from core.compute.jit import kernel
from core.compute.shards import Shards
from core.corpus import Corpus
from core.text.clean import HAN
from core.text.stream import ADJACENT, TermStream

NOT_KNOWN, IGNORED = -1, -2
"""In place of a word id: content that the model lacks, and a word too common to count as content."""

_LEAST_NPMI = 0.6
_LEAST_COUNT = 5
_SAMPLE_TOKENS = 10_000_000


def find_phrases(whole: Shards[TermStream], counted: Bools, min_df: int) -> NDArray[np.int64]:
    """Rows of (left, right) whose normalised pointwise mutual information (Bouma, 2009) is high."""
    sampled = whole.sample(_SAMPLE_TOKENS)
    stream = whole.pick(sampled & counted)
    terms = stream.terms.words
    size = stream.terms.vocabulary_size
    counts = stream.terms.word_counts()
    rights = np.flatnonzero(stream.links == ADJACENT)
    keys, together = np.unique(terms[rights - 1].astype(np.int64) * size + terms[rights], return_counts=True)
    frequent = together >= max(_LEAST_COUNT, 2 * min_df * sampled.mean())
    (left, right) = np.divmod(keys[frequent], size)
    together = together[frequent]
    npmi = np.log(together * float(len(terms)) / counts[left] / counts[right]) / np.log(len(terms) / together)
    return np.stack([left, right], axis=1).compress((npmi >= _LEAST_NPMI) & (left != right), axis=0)


def phrase_name(left: str, right: str) -> str:
    return left + right if HAN.match(left[-1]) and HAN.match(right) else f"{left} {right}"


@dataclass(frozen=True)
class WordTable:
    """The word that each term, and each phrase, stands for."""

    word_of_term: NDArray[np.int32]
    phrase_starts: NDArray[np.int64]
    """The phrases that begin with term t are `phrase_starts[t]` to `phrase_starts[t + 1]`."""
    phrase_rights: NDArray[np.int64]
    word_of_phrase: NDArray[np.int32]
    vocabulary_size: int

    @classmethod
    def build(cls, word_of_term: Ints, pairs: Ints, word_of_phrase: Ints, vocabulary_size: int) -> WordTable:
        order = np.argsort(pairs[:, 0], kind="stable")
        starts = offsets_of(np.bincount(pairs[:, 0], minlength=len(word_of_term)))
        rights = pairs[order, 1].astype(np.int64)
        words = word_of_phrase[order].astype(np.int32)
        return cls(word_of_term.astype(np.int32), starts, rights, words, vocabulary_size)

    def apply(self, stream: TermStream) -> tuple[Corpus, NDArray[np.int64]]:
        """The known words, and for each document how many of its terms were content, and how many unknown."""
        terms = stream.terms
        words = np.empty_like(terms.words)
        offsets = np.zeros_like(terms.offsets)
        tally = np.zeros((len(terms), 2), np.int64)
        table = (self.word_of_term, self.phrase_starts, self.phrase_rights, self.word_of_phrase)
        _join(terms.words, stream.links, terms.offsets, *table, words, offsets, tally)
        return Corpus(words[: offsets[-1]], offsets, self.vocabulary_size), tally


@kernel
def _join(
    terms: Ints,
    links: Ints,
    starts: Ints,
    word_of_term: Ints,
    phrase_starts: Ints,
    phrase_rights: Ints,
    word_of_phrase: Ints,
    words: Ints,
    offsets: Ints,
    tally: Ints,
) -> None:
    count = 0
    for document in range(len(starts) - 1):
        at, stop = starts[document], starts[document + 1]
        content = unknown = 0
        while at < stop:
            term = terms[at]
            word, length = word_of_term[term], 1
            if at + 1 < stop and links[at + 1] == ADJACENT:
                for phrase in range(phrase_starts[term], phrase_starts[term + 1]):
                    if phrase_rights[phrase] == terms[at + 1]:
                        word, length = word_of_phrase[phrase], 2
            words[count] = word
            count += word >= 0
            content += length * (word != IGNORED)
            unknown += word == NOT_KNOWN
            at += length
        offsets[document + 1], tally[document, 0], tally[document, 1] = count, content, unknown
