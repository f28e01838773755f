"""One reading of a corpus: its languages, its terms, and the dirt in it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from core.compute.arrays import Bools, Ints
from core.compute.parallel import Threads
from core.compute.samples import spread_rows
from core.compute.shards import Shards, shard_rows
from core.text.boilerplate import Boilerplate, alike_by_boilerplate, find_boilerplate, term_digests, without_boilerplate
from core.text.copies import find_copies
from core.text.languages import detect_languages, stop_list
from core.text.lexicon import Lexicon
from core.text.options import TextOptions
from core.text.stream import TermStream
from core.text.terms import Document, TermReader

LANGUAGE_SAMPLE = 100

type Reading = Callable[[Lexicon], tuple[list[str], Shards[TermStream]]]
"""It gives every term, by number, and the corpus as those numbers."""


@dataclass(frozen=True)
class Survey:
    lexicon: Lexicon
    terms: list[str]
    digests: Ints
    """Of the terms."""
    stream: Shards[TermStream]
    """Without boilerplate, unless the options keep it."""
    boilerplate: list[Boilerplate]
    first_copy: Ints
    """For each document, the first of its group of near-copies."""


def is_first(first_copy: Ints) -> Bools:
    firsts: Bools = first_copy == np.arange(len(first_copy))
    return firsts


def survey(read: Reading, sample: Sequence[Document], options: TextOptions) -> Survey:
    """`sample`, spread across the corpus, tells its languages."""
    texts = [document for document in sample if isinstance(document, str)]
    named = [options.language] if isinstance(options.language, str) else options.language
    languages = detect_languages(texts) if named == ["auto"] else named
    stop_lists = {language: sorted(stop_list(language)) for language in languages}
    lexicon = Lexicon(stop_lists, options.stop_words, options.keep_words, options.lemmatize)
    terms, stream = read(lexicon)

    first_copy = find_copies(stream)
    digests = term_digests(terms)
    distinct = is_first(first_copy) | alike_by_boilerplate(stream, digests, first_copy)
    boilerplate = find_boilerplate(stream, digests, distinct)
    cleaned = stream
    if boilerplate:
        unwanted = np.sort([found.digest for found in boilerplate])
        cleaned = stream.apply(without_boilerplate, digest_of_term=digests, digests=unwanted)
        first_copy = find_copies(cleaned)
    if options.deduplicate:
        return Survey(lexicon, terms, digests, cleaned, boilerplate, first_copy)
    return Survey(lexicon, terms, digests, stream, [], first_copy)


def survey_in_memory(documents: Sequence[Document], options: TextOptions, threads: Threads) -> Survey:
    shards = [[documents[rows]] for rows in shard_rows(len(documents))]
    sample = [documents[row] for row in spread_rows(len(documents), LANGUAGE_SAMPLE)]
    return survey(partial(read_here, shards, threads), sample, options)


def read_here(
    shards: Iterable[Iterable[Sequence[Document]]], threads: Threads, lexicon: Lexicon
) -> tuple[list[str], Shards[TermStream]]:
    """A `Reading` of the batches of each shard."""
    reader = TermReader(lexicon)
    parts = [reader.read_batches(batches, threads) for batches in shards]
    return ["", *reader.numbers], Shards.of([part.among(len(reader.numbers) + 1) for part in parts], threads)
