"""One reading of a corpus: its languages, its terms, and the dirt in it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from core.arrays import Bools, Ints
from core.parallel import Threads
from core.text.boilerplate import Boilerplate, alike_by_boilerplate, find_boilerplate, term_digests, without_boilerplate
from core.text.copies import find_copies
from core.text.languages import detect_languages, stop_list
from core.text.lexicon import Lexicon
from core.text.options import TextOptions
from core.text.terms import Document, TermReader, TermStream


@dataclass(frozen=True)
class Survey:
    lexicon: Lexicon
    terms: list[str]
    stream: TermStream
    """Without boilerplate, unless the options keep it."""
    boilerplate: list[Boilerplate]
    first_copy: Ints
    """For each document, the first of its group of near-copies."""


def is_first(first_copy: Ints) -> Bools:
    firsts: Bools = first_copy == np.arange(len(first_copy))
    return firsts


def survey(
    batches: Iterable[Sequence[Document]], sample: Sequence[Document], options: TextOptions, threads: Threads
) -> Survey:
    """`sample`, spread across the corpus, tells its languages."""
    texts = [document for document in sample if isinstance(document, str)]
    named = [options.language] if isinstance(options.language, str) else options.language
    languages = detect_languages(texts) if named == ["auto"] else named
    stop_lists = {language: sorted(stop_list(language)) for language in languages}
    lexicon = Lexicon(stop_lists, options.stop_words, options.keep_words, options.lemmatize)
    reader = TermReader(lexicon)
    stream = TermStream.concatenate([reader.read(batch, threads) for batch in batches] or [reader.read([], threads)])
    terms = ["", *reader.numbers]

    first_copy, digests = find_copies(stream, threads), term_digests(terms)
    distinct = is_first(first_copy) | alike_by_boilerplate(stream, digests, first_copy)
    boilerplate = find_boilerplate(stream, digests, distinct)
    cleaned = without_boilerplate(stream, digests, np.sort([found.digest for found in boilerplate]))
    if boilerplate:
        first_copy = find_copies(cleaned, threads)
    if options.deduplicate:
        return Survey(lexicon, terms, cleaned, boilerplate, first_copy)
    return Survey(lexicon, terms, stream, [], first_copy)
