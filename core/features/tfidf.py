"""TF-IDF with damped counts and rows of unit length."""

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Floats, Ints
from core.jit import kernel


def inverse_document_frequency(counts: csr_array) -> Floats:
    """Without scikit-learn's added 1, which props common words up and gave worse clusters."""
    num_documents, vocabulary_size = counts.shape
    documents = np.bincount(counts.indices, minlength=vocabulary_size)
    return np.log((2 + num_documents) / (1 + documents)).astype(np.float32)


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
