"""Topics that a caller wants to exist, named by a few of their words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from core.compute.arrays import Bools, Ints
from core.compute.parallel import ALONE
from core.compute.points import stacked
from core.compute.shards import Shards
from core.corpus import Corpus
from core.options import WITHOUT_NUL, Options
from core.text.lexicon import Lexicon
from core.text.terms import TermReader

Label = Annotated[str, Field(min_length=1, max_length=1_000, pattern=r"\S"), WITHOUT_NUL]


class SeedTopic(Options):
    label: Label
    words: list[Annotated[str, Field(min_length=1, max_length=200), WITHOUT_NUL]] = Field(min_length=1, max_length=200)


@dataclass(frozen=True, eq=False)
class FoundSeed:
    label: str
    words: Ints
    missing: list[str]


def seed_terms(seeds: Sequence[SeedTopic], lexicon: Lexicon) -> dict[str, list[str]]:
    """Each seed word as the tokeniser reads it, which may be several terms or none."""
    written = [word for seed in seeds for word in seed.words]
    reader = TermReader(lexicon)
    found = reader.read(written, ALONE).terms
    terms = ["", *reader.numbers]
    return {word: [terms[term] for term in found[row]] for row, word in enumerate(written)}


def find_seeds(seeds: Sequence[SeedTopic], terms: dict[str, list[str]], vocabulary: Sequence[str]) -> list[FoundSeed]:
    """A seed word also stands for the phrases that hold it."""
    holders: dict[str, set[int]] = {}
    for number, word in enumerate(vocabulary if seeds else ()):
        for part in (word, *word.split()):
            holders.setdefault(part, set()).add(number)

    def numbers_of(word: str) -> set[int]:
        parts = [holders.get(term, set()) for term in terms[word]]
        whole = holders.get(word) or holders.get(" ".join(terms[word]))
        return whole or (set().union(*parts) if all(parts) else set())

    return [
        FoundSeed(
            seed.label,
            np.array(sorted(set().union(*map(numbers_of, seed.words))), np.int64),
            [word for word in seed.words if not numbers_of(word)],
        )
        for seed in seeds
    ]


def seed_documents(corpus: Shards[Corpus], words: Ints, allowed: Bools, most: int) -> Bools:
    """Those that hold the most seed words, and hold them most densely."""
    counts = stacked(corpus.collect(_counts_of, words=words))
    lengths = corpus.lengths
    rarity = np.log1p(len(lengths) / np.maximum(np.bincount(counts.indices, minlength=len(words)), 1))
    scores = (counts.sqrt() @ rarity) / np.sqrt(lengths + 1) * allowed
    best = np.argsort(-scores, kind="stable")[: max(1, min(most, np.count_nonzero(scores) // 2))]
    chosen = np.zeros(len(lengths), np.bool_)
    chosen[best] = scores[best] > 0
    return chosen


def _counts_of(corpus: Corpus, words: Ints) -> csr_array:
    return corpus.keeping(corpus.holding(words)).bag_of_words()[:, words]
