"""TF-IDF with damped counts and rows of unit length."""

import numpy as np
from scipy.sparse import csr_array

from core.compute.arrays import Bools, Floats, Ints
from core.compute.jit import kernel
from core.compute.shards import Shards
from core.corpus import Corpus


def holders(counts: csr_array) -> Ints:
    """How many documents hold each word."""
    return np.bincount(counts.indices, minlength=counts.shape[1])


def rarity(holders: Ints, num_documents: int) -> Floats:
    """Without scikit-learn's added 1, which props common words up and gave worse clusters."""
    return np.log((2 + num_documents) / (1 + holders)).astype(np.float32)


def inverse_document_frequency(counts: csr_array) -> Floats:
    return rarity(holders(counts), counts.shape[0])


def weigh_shards(corpus: Shards[Corpus], documents: Bools) -> tuple[Floats, Shards[csr_array]]:
    """The IDF of these documents, and the TF-IDF of all."""
    counts, held = corpus.advance(_count, documents)
    idf = rarity(held, int(documents.sum()))
    return idf, counts.apply(tfidf, idf=idf)


def _count(corpus: Corpus, documents: Bools) -> tuple[csr_array, Ints]:
    counts = corpus.bag_of_words()
    return counts, holders(counts) - holders(counts[~documents])


def tfidf(counts: csr_array, idf: Floats) -> csr_array:
    weights = np.log(counts.data) + 1
    _weigh_rows(counts.indptr, counts.indices, idf, weights)
    return csr_array((weights, counts.indices, counts.indptr), shape=counts.shape)


@kernel
def _weigh_rows(starts: Ints, columns: Ints, idf: Floats, weights: Floats) -> None:
    for row in range(len(starts) - 1):
        squares = 0.0
        for at in range(starts[row], starts[row + 1]):
            weights[at] *= idf[columns[at]]
            squares += weights[at] ** 2
        for at in range(starts[row], starts[row + 1]):
            weights[at] /= np.sqrt(squares)
