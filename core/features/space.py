"""From documents to points, in the same way for training and for inference.

Every kind starts from TF-IDF or from a vector, and most are one linear map from there:

    point = unit length of (source @ basis − offset)

The caller's own vectors keep their lengths, so that distances between them are the caller's too.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from core.compute.arrays import Bools, Floats, Ints
from core.compute.parallel import ALONE, Threads
from core.compute.points import Points, Product, column_means, dense, rows_of, stacked, unit_rows
from core.compute.shards import Shards
from core.corpus import Corpus
from core.features.factorisation import Weights, factorise, pruned_start
from core.features.options import FeatureOptions
from core.features.svd import truncated_svd
from core.features.tfidf import tfidf, weigh_shards
from core.features.word2vec import word_vectors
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

    @classmethod
    def concatenate(cls, parts: Sequence[Inputs]) -> Inputs:
        corpus = Corpus.concatenate([part.corpus for part in parts])
        points = stacked([part.points for part in parts])
        return cls(corpus, points, np.concatenate([part.readable for part in parts]))

    def __len__(self) -> int:
        return len(self.corpus)

    def without_words(self) -> Inputs:
        return replace(self, corpus=replace(self.corpus, words=self.corpus.words[:0], offsets=0 * self.corpus.offsets))

    def select(self, documents: Bools) -> Inputs:
        if documents.all():
            return self
        return Inputs(self.corpus.select(documents), self.points[documents], self.readable[documents])

    def span(self, rows: slice) -> Inputs:
        return Inputs(self.corpus.span(rows), self.points[rows], self.readable[rows])


def readable(lengths: Ints, vectors: Floats | None) -> Bools:
    """A row of `vectors` is NaN for a document that has none."""
    return lengths > 0 if vectors is None else ~np.isnan(vectors[:, 0])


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

    def read(self, corpus: Corpus, vectors: Floats | None = None, threads: Threads = ALONE) -> Inputs:
        source: Points = np.empty((len(corpus), 0), np.float32)
        if IDF in self.arrays:
            source = tfidf(corpus.bag_of_words(), self.arrays[IDF])
        elif vectors is not None:
            source = np.nan_to_num(vectors)
        return Inputs(corpus, self.place(source, threads), readable(corpus.lengths, vectors))

    def place(self, source: Points, threads: Threads) -> Points:
        if self.options is None or self.options.kind == "tfidf":
            return source
        points = self._project(source, threads) if self._project else dense(source)
        if OFFSET in self.arrays:
            points = points - self.arrays[OFFSET]
        return np.ascontiguousarray(points if self.options.kind == "given" else unit_rows(points), np.float32)


def learn_features(
    options: FeatureOptions | None,
    corpus: Shards[Corpus],
    vectors: Floats | None,
    training: Bools,
    seed: int,
    threads: Threads,
    tick: Tick,
) -> tuple[FeatureSpace, Shards[Inputs]]:
    """A space from the `training` documents, and every document in it."""
    arrays: dict[str, Floats] = {}
    if options is None:
        space = FeatureSpace(None, arrays)
        return space, corpus.apply(space.read)
    if vectors is None:
        arrays[IDF], source = weigh_shards(corpus, training)
    else:
        source = corpus.apply(lambda _, own: np.nan_to_num(own), vectors)
    if options.kind != "tfidf":
        rows = corpus.within_reach(training)
        known = stacked(source.collect(rows_of, rows))
        arrays |= _learn_map(options, known, partial(corpus.pick, rows), seed, threads, tick)
    space = FeatureSpace(options, arrays)
    return space, corpus.apply(_placed, source, readable(corpus.lengths, vectors), space=space)


def _placed(corpus: Corpus, source: Points, is_readable: Bools, space: FeatureSpace) -> Inputs:
    return Inputs(corpus, space.place(source, ALONE), is_readable)


def _learn_map(
    options: FeatureOptions, known: Points, texts: Callable[[], Corpus], seed: int, threads: Threads, tick: Tick
) -> dict[str, Floats]:
    arrays: dict[str, Floats] = {}
    means = column_means(known) if OFFSET in feature_shapes(options) else None
    if options.dimensions:
        random = np.random.default_rng(seed)
        if options.kind == "word2vec":
            arrays[BASIS] = word_vectors(texts(), options.dimensions, random, threads, tick)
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
    return arrays
