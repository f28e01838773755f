"""From documents to points, in the same way for training and for inference.

Every kind starts from TF-IDF or from a vector, and most are one linear map from there:

    point = unit length of (source @ basis − offset)

The caller's own vectors keep their lengths, so that distances between them are the caller's too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from core.arrays import Bools, Floats
from core.corpus import Corpus
from core.features.factorisation import Weights, factorise, pruned_start
from core.features.options import FeatureOptions
from core.features.svd import truncated_svd
from core.features.tfidf import inverse_document_frequency, tfidf
from core.features.word2vec import word_vectors
from core.parallel import Threads
from core.points import Points, Product, column_means, dense, unit_rows
from core.progress import Tick, part_of
from core.shapes import Shape

IDF, BASIS, OFFSET = "feature_idf.npy", "feature_basis.npy", "feature_offset.npy"

_USUAL_DIMENSIONS, _MOST_USUAL_DIMENSIONS = 72, 248
_NMF_ITERATIONS, _NMF_TOLERANCE = 50, 1e-3


@dataclass(frozen=True)
class Inputs:
    """Documents as an algorithm reads them."""

    corpus: Corpus
    points: Points
    readable: Bools
    """False where there is nothing to read. Such a document's point means nothing."""

    def __len__(self) -> int:
        return len(self.corpus)

    def select(self, documents: Bools) -> "Inputs":
        if documents.all():
            return self
        return Inputs(self.corpus.select(documents), self.points[documents], self.readable[documents])

    def span(self, rows: slice) -> "Inputs":
        return Inputs(self.corpus.span(rows), self.points[rows], self.readable[rows])


def readable(corpus: Corpus, vectors: Floats | None) -> Bools:
    """A row of `vectors` is NaN for a document that has none."""
    return corpus.lengths > 0 if vectors is None else ~np.isnan(vectors[:, 0])


def with_dimensions(options: FeatureOptions, num_topics: int, num_documents: int) -> FeatureOptions:
    if options.dimensions or options.needs_vectors or options.kind == "tfidf":
        return options
    supported = min(_USUAL_DIMENSIONS, int(4 * num_documents**0.5))  # More would be noise.
    usual = min(max(supported, num_topics * 3 // 2), _MOST_USUAL_DIMENSIONS)
    return options.model_copy(update={"dimensions": usual})


def feature_shapes(options: FeatureOptions | None) -> dict[str, Shape]:
    if options is None:
        return {}
    shapes = {} if options.needs_vectors else {IDF: Shape(("words",), least=1e-12)}
    if options.dimensions:
        shapes[BASIS] = Shape(("vector" if options.needs_vectors else "words", "dimensions"))
    if options.kind in ("pca", "word2vec", "embedding", "given"):
        shapes[OFFSET] = Shape(("dimensions",))
    return shapes


class FeatureSpace:
    """With no options, as for LDA, a point has no dimensions."""

    def __init__(self, options: FeatureOptions | None, arrays: Mapping[str, Any]) -> None:
        self.options, self.arrays = options, arrays
        self._project: Weights | Product | None = None
        if options and BASIS in arrays:
            self._project = Weights(arrays[BASIS].T) if options.kind == "nmf" else Product(arrays[BASIS])

    def read(self, corpus: Corpus, vectors: Floats | None, threads: Threads) -> Inputs:
        source: Points = np.empty((len(corpus), 0), np.float32)
        if IDF in self.arrays:
            source = tfidf(corpus.bag_of_words(), self.arrays[IDF])
        elif vectors is not None:
            source = np.nan_to_num(vectors)
        return Inputs(corpus, self.place(source, threads), readable(corpus, vectors))

    def place(self, source: Points, threads: Threads) -> Points:
        if self.options is None or self.options.kind == "tfidf":
            return source
        points = self._project(source, threads) if self._project else dense(source)
        if OFFSET in self.arrays:
            points = points - self.arrays[OFFSET]
        return np.ascontiguousarray(points if self.options.kind == "given" else unit_rows(points), np.float32)


def learn_features(
    options: FeatureOptions | None,
    corpus: Corpus,
    vectors: Floats | None,
    counted: Bools,
    seed: int,
    threads: Threads,
    tick: Tick,
) -> tuple[FeatureSpace, Inputs]:
    """A space from the `counted` documents, and every document in it."""
    if options is None:
        space = FeatureSpace(None, {})
        return space, space.read(corpus, None, threads)
    is_readable, arrays = readable(corpus, vectors), dict[str, Floats]()
    rows, source = counted & is_readable, vectors if vectors is None else np.nan_to_num(vectors)
    if source is None:
        counts = corpus.bag_of_words()
        arrays[IDF] = inverse_document_frequency(counts if rows.all() else counts[rows])
    whole: Points = tfidf(counts, arrays[IDF]) if source is None else source
    known, shapes = whole if rows.all() else whole[rows], feature_shapes(options)
    means = column_means(known) if OFFSET in shapes else None
    if options.dimensions:
        random = np.random.default_rng(seed)
        if options.kind == "word2vec":
            arrays[BASIS] = word_vectors(corpus.select(rows), options.dimensions, random, threads, tick)
        elif options.kind == "nmf" and isinstance(known, csr_array):
            start = pruned_start(known, options.dimensions, random, threads, part_of(tick, 0, 2))
            fit = factorise(known, start, _NMF_ITERATIONS, _NMF_TOLERANCE, threads, part_of(tick, 1, 2))
            arrays[BASIS] = fit.components.T
        else:
            arrays[BASIS] = truncated_svd(known, options.dimensions, random, threads, means).vectors
        if not arrays[BASIS].shape[1]:  # The documents are all alike.
            arrays[BASIS] = np.zeros((known.shape[1], 1), np.float32)
    if means is not None:
        arrays[OFFSET] = means @ arrays[BASIS] if BASIS in arrays else means
    space = FeatureSpace(options, arrays)
    return space, Inputs(corpus, space.place(whole, threads), is_readable)
