"""The one way from documents to word ids, for training and for inference alike."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from core.arrays import Floats
from core.corpus import Corpus
from core.parallel import Threads
from core.text.languages import detect_languages, stop_list
from core.text.lexicon import Lexicon
from core.text.options import TextOptions
from core.text.phrases import IGNORED, NOT_KNOWN, WordTable, find_phrases, phrase_name
from core.text.terms import UNKNOWN, Document, TermReader, TermStream
from core.text.vocabulary import prune, usual_min_df


@dataclass(frozen=True)
class Encoded:
    corpus: Corpus
    coverage: Floats
    """For each document, the share of its content words that are in the vocabulary."""


@dataclass
class Tokenizer:
    """Everything that a model needs to read text. It is stored whole, stop lists included."""

    lexicon: Lexicon
    phrases: list[tuple[str, str]] = field(default_factory=list)
    too_common: list[str] = field(default_factory=list)


class Pipeline:
    def __init__(self, tokenizer: Tokenizer, vocabulary: list[str]) -> None:
        self.tokenizer, self.vocabulary = tokenizer, vocabulary
        word_ids = dict.fromkeys(tokenizer.too_common, IGNORED) | {word: at for at, word in enumerate(vocabulary)}
        terms = list(word_ids | {term: NOT_KNOWN for pair in tokenizer.phrases for term in pair})
        self._reader = TermReader(tokenizer.lexicon, terms)
        numbers = self._reader.numbers
        self._table = WordTable.build(
            np.array([NOT_KNOWN, *(word_ids.get(term, NOT_KNOWN) for term in terms)]),
            np.array([(numbers[left], numbers[right]) for left, right in tokenizer.phrases], np.int64).reshape(-1, 2),
            np.array([word_ids.get(phrase_name(*pair), NOT_KNOWN) for pair in tokenizer.phrases]),
            len(vocabulary),
        )

    def encode(self, documents: Sequence[Document], threads: Threads) -> Encoded:
        return self._encode_terms(self._reader.read(documents, threads))

    def encode_stream(self, stream: TermStream, terms: Sequence[str]) -> Encoded:
        """Encode what another reader, which numbered `terms`, has already read."""
        numbers = np.array([self._reader.numbers.get(term, UNKNOWN) for term in terms], np.int32)
        renumbered = Corpus(numbers[stream.terms.words], stream.terms.offsets, len(self._reader.numbers) + 1)
        return self._encode_terms(TermStream(renumbered, stream.links))

    def _encode_terms(self, stream: TermStream) -> Encoded:
        corpus, tally = self._table.apply(stream)
        content, unknown = tally.T
        return Encoded(corpus, (content - unknown) / np.maximum(content, 1))


@dataclass(frozen=True)
class Prepared:
    pipeline: Pipeline
    encoded: Encoded
    options: TextOptions
    """With every default resolved."""


def prepare(
    batches: Iterable[Sequence[Document]], sample: Sequence[Document], options: TextOptions, threads: Threads
) -> Prepared:
    """Learn a pipeline from a corpus that is read once. `sample`, spread across it, tells its languages."""
    texts = [document for document in sample if isinstance(document, str)]
    languages = detect_languages(texts) if options.language == "auto" else [options.language]
    stop_lists = {language: sorted(stop_list(language)) for language in languages}
    lexicon = Lexicon(stop_lists, options.stop_words, options.keep_words, options.lemmatize)
    reader = TermReader(lexicon)
    stream = TermStream.concatenate([reader.read(batch, threads) for batch in batches])
    terms = ["", *reader.numbers]

    min_df = options.min_df or usual_min_df(len(stream.terms), len(stream.links))
    pairs = find_phrases(stream, min_df) if options.phrases else np.zeros((0, 2), np.int64)
    # A word that the caller wants kept must not vanish into a phrase.
    protected = np.array([lexicon.is_kept(term) for term in terms] if options.keep_words else [False] * len(terms))
    pairs = pairs[~protected[pairs].any(axis=1)]
    phrases = [(terms[left], terms[right]) for left, right in pairs.tolist()]
    word_of_phrase = [reader.numbers.setdefault(phrase_name(*pair), len(reader.numbers) + 1) for pair in phrases]
    candidates = ["", *reader.numbers]
    table = WordTable.build(np.arange(len(terms)), pairs, np.array(word_of_phrase), len(candidates))
    pruning = prune(table.apply(stream)[0], np.pad(protected, (0, len(candidates) - len(terms))), options)

    vocabulary = [candidates[word] for word in pruning.kept.tolist()]
    too_common = [candidates[word] for word in np.flatnonzero(pruning.too_common).tolist()]
    survivors = {*vocabulary, *too_common}
    pipeline = Pipeline(
        Tokenizer(lexicon, [pair for pair in phrases if phrase_name(*pair) in survivors], too_common), vocabulary
    )
    resolved = {"language": languages[0], "min_df": pruning.min_df, "max_df": pruning.max_df}
    return Prepared(pipeline, pipeline.encode_stream(stream, terms), options.model_copy(update=resolved))
