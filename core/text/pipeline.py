"""The one way from documents to word ids, for training and for inference alike."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from itertools import count, repeat
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from core.compute.arrays import Bools, Floats
from core.compute.parallel import Threads
from core.compute.shards import Shards
from core.corpus import Corpus
from core.text.boilerplate import term_digests, without_boilerplate
from core.text.lexicon import Lexicon
from core.text.options import TextOptions
from core.text.phrases import IGNORED, NOT_KNOWN, WordTable, find_phrases, phrase_name
from core.text.stream import TermStream
from core.text.survey import Survey
from core.text.terms import UNKNOWN, Document, TermReader
from core.text.vocabulary import Usage, prune, usual_min_df

Term = Annotated[str, Field(min_length=1)]
Digest = Annotated[int, Field(ge=0, lt=2**53)]


@dataclass(frozen=True)
class Encoded:
    corpus: Corpus
    coverage: Floats
    """For each document, the share of its content words that are in the vocabulary."""

    def select(self, documents: Bools) -> Encoded:
        return Encoded(self.corpus.select(documents), self.coverage[documents])


@dataclass
class Tokenizer:
    """Everything that a model needs to read text. It is stored whole, stop lists included."""

    lexicon: Lexicon
    phrases: list[tuple[Term, Term]] = field(default_factory=list)
    too_common: list[str] = field(default_factory=list)
    boilerplate: list[Digest] = field(default_factory=list)
    """Digests of sentences, so that a model holds no article text."""
    boilerplate_terms: list[str] = field(default_factory=list)


class Pipeline:
    def __init__(self, tokenizer: Tokenizer, vocabulary: list[str]) -> None:
        self.tokenizer, self.vocabulary = tokenizer, vocabulary
        word_ids = dict.fromkeys(tokenizer.too_common, IGNORED) | {word: at for at, word in enumerate(vocabulary)}
        parts = [*(term for pair in tokenizer.phrases for term in pair), *tokenizer.boilerplate_terms]
        terms = list(word_ids | dict.fromkeys(parts))
        self._reader = TermReader(tokenizer.lexicon, terms)
        numbers = self._reader.numbers
        self._table = WordTable.build(
            np.array([NOT_KNOWN, *(word_ids.get(term, NOT_KNOWN) for term in terms)]),
            np.array([(numbers[left], numbers[right]) for left, right in tokenizer.phrases], np.int64).reshape(-1, 2),
            np.array([word_ids.get(phrase_name(*pair), NOT_KNOWN) for pair in tokenizer.phrases]),
            len(vocabulary),
        )
        self._boilerplate = np.sort(np.array(tokenizer.boilerplate, np.int64))
        self._term_digests = term_digests(["", *terms] if tokenizer.boilerplate else [])

    def encode(self, documents: Sequence[Document], threads: Threads) -> Encoded:
        stream = self._reader.read(documents, threads)
        return _encode(without_boilerplate(stream, self._term_digests, self._boilerplate), self._table)

    def knows(self, term: str) -> bool:
        return term in self._reader.numbers

    def read_terms(self, documents: Sequence[Document], threads: Threads) -> tuple[list[str], Corpus]:
        """Every term, whether or not the model knows it, and the documents as their numbers."""
        reader = TermReader(self.tokenizer.lexicon)
        stream = reader.read(documents, threads)
        terms = ["", *reader.numbers]
        return terms, without_boilerplate(stream, term_digests(terms), self._boilerplate).terms

    def encode_survey(self, survey: Survey) -> Shards[Encoded]:
        """Encode what another reader has already read."""
        numbers = np.fromiter(map(self._reader.numbers.get, survey.terms, repeat(UNKNOWN)), np.int32)
        return survey.stream.apply(_encode_renumbered, numbers=numbers, table=self._table)


def _encode(stream: TermStream, table: WordTable) -> Encoded:
    corpus, tally = table.apply(stream)
    content, unknown = tally.T
    return Encoded(corpus, (content - unknown) / np.maximum(content, 1))


def _encode_renumbered(stream: TermStream, numbers: NDArray[np.int32], table: WordTable) -> Encoded:
    return _encode(stream.renumbered(numbers, len(table.word_of_term)), table)


def _usage(stream: TermStream, counted: Bools, table: WordTable) -> Usage:
    return Usage.of(table.apply(stream)[0].select(counted))


def learn_pipeline(
    survey: Survey, counted: Bools, options: TextOptions, wanted: Collection[str] = ()
) -> tuple[Pipeline, TextOptions]:
    """Phrases and a vocabulary from the `counted` documents, and the options with every default resolved.

    `wanted` words are not pruned.
    """
    lexicon, terms, stream = survey.lexicon, survey.terms, survey.stream
    min_df = options.min_df or usual_min_df(int(counted.sum()), int(stream.lengths[counted].sum()))
    pairs = find_phrases(stream, counted, min_df) if options.phrases else np.zeros((0, 2), np.int64)
    # A word that the caller wants kept must not vanish into a phrase.
    protected = np.array(list(map(lexicon.is_kept, terms))) if options.keep_words else np.zeros(len(terms), np.bool_)
    pairs = pairs[~protected[pairs].any(axis=1)]
    phrases = [(terms[left], terms[right]) for left, right in pairs.tolist()]
    names = [phrase_name(*pair) for pair in phrases]
    sought = {*names, *wanted}
    numbers = {term: number for number, term in enumerate(terms) if term in sought}
    candidates = terms + [name for name in dict.fromkeys(names) if name not in numbers]
    numbers |= zip(candidates[len(terms) :], count(len(terms)))
    word_of_phrase = [numbers[name] for name in names]
    table = WordTable.build(np.arange(len(terms)), pairs, np.array(word_of_phrase), len(candidates))
    spared = np.pad(protected, (0, len(candidates) - len(terms)))
    spared[[numbers[word] for word in wanted if word in numbers]] = True
    pruning = prune(stream.add_up(_usage, counted, table=table), spared, options)

    vocabulary = [candidates[word] for word in pruning.kept.tolist()]
    too_common = [candidates[word] for word in np.flatnonzero(pruning.too_common).tolist()]
    survivors = {*vocabulary, *too_common}
    tokenizer = Tokenizer(
        lexicon,
        [pair for pair in phrases if phrase_name(*pair) in survivors],
        too_common,
        [found.digest for found in survey.boilerplate],
        sorted({terms[term] for found in survey.boilerplate for term in found.terms}),
    )
    main, *others = lexicon.stop_lists
    resolved = {"language": [main, *others] if others else main, "min_df": pruning.min_df, "max_df": pruning.max_df}
    return Pipeline(tokenizer, vocabulary), options.model_copy(update=resolved)
