"""Which words a model keeps."""

from dataclasses import dataclass

import numpy as np

from core.compute.arrays import Bools, Ints
from core.compute.jit import kernel
from core.compute.shards import Additive
from core.corpus import Corpus
from core.errors import InputError
from core.text.options import TextOptions

_USUAL_MAX_DF = 0.7
_MAX_DF_FROM_DOCUMENTS = 50
_MOST_TOKENS_PRUNED = {"min_df": 0.5, "max_df": 0.2}
"""A default that would drop more of the corpus than this does not suit it, and is not applied."""


@dataclass(frozen=True)
class Pruning:
    kept: Ints
    """Commonest first."""
    too_common: Bools
    min_df: int
    max_df: float


def usual_min_df(num_documents: int, num_tokens: int) -> int:
    """1 for a handful of articles, 2 for a few thousand headlines, 4 for 2,000 articles and 20 for a million."""
    return max(1, min(round(num_tokens**0.25 / 6), num_documents // 10))


@dataclass(frozen=True)
class Usage(Additive):
    """Of each word. Those of parts of a corpus add up."""

    counts: Ints
    documents: Ints
    num_documents: int
    """Those with any word."""

    @classmethod
    def of(cls, corpus: Corpus) -> Usage:
        counts, documents = np.zeros((2, corpus.vocabulary_size), np.int64)
        _count(corpus.words, corpus.offsets, np.full(corpus.vocabulary_size, -1), counts, documents)
        return cls(counts, documents, int(np.count_nonzero(corpus.lengths)))


def prune(usage: Usage, protected: Bools, options: TextOptions) -> Pruning:
    counts, documents = usage.counts, usage.documents
    num_documents = usage.num_documents
    num_tokens = int(counts.sum())
    if not num_tokens:
        detail = "No words are left once stop words, numbers and markup are removed. Check `text.stop_words`"
        raise InputError("empty_vocabulary", f"{detail} and `text.language`, or add documents with more text.")
    min_df, max_df = options.min_df, options.max_df
    if min_df is None:
        min_df = usual_min_df(num_documents, num_tokens)
        while counts[documents < min_df].sum() > _MOST_TOKENS_PRUNED["min_df"] * num_tokens:
            min_df -= 1
    if max_df is None:
        lost = counts[documents > _USUAL_MAX_DF * num_documents].sum()
        suits = num_documents >= _MAX_DF_FROM_DOCUMENTS and lost <= _MOST_TOKENS_PRUNED["max_df"] * num_tokens
        max_df = _USUAL_MAX_DF if suits else 1.0

    too_common = (documents / num_documents > max_df) & ~protected
    kept = np.flatnonzero(((documents >= min_df) | protected) & ~too_common & (counts > 0))
    if not len(kept):
        if min_df > documents.max():
            cause = f"`text.min_df` is {min_df}, but no word is in more than {documents.max()} documents. Lower it."
        else:
            cause = f"`text.max_df` of {max_df} drops every word that `text.min_df` of {min_df} keeps. Raise it."
        raise InputError("empty_vocabulary", f"No words are left: {cause}")
    kept = kept[np.lexsort((-counts[kept], ~protected[kept]))[: options.max_vocabulary]]
    return Pruning(kept[np.argsort(-counts[kept], kind="stable")], too_common, min_df, max_df)


@kernel
def _count(words: Ints, offsets: Ints, last_seen: Ints, counts: Ints, documents: Ints) -> None:
    for document in range(len(offsets) - 1):
        for token in range(offsets[document], offsets[document + 1]):
            word = words[token]
            counts[word] += 1
            documents[word] += last_seen[word] != document
            last_seen[word] = document
