"""Documents as rows of float32, sparse or dense, and the products and distances that algorithms take of them.

These are kernels of ours because BLAS rounds a row differently alone and in a batch, and an answer may not.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack

from core.compute.arrays import LANES, Bools, Floats, Ints, aligned_zeros, padded
from core.compute.jit import kernel
from core.compute.parallel import ALONE, Threads, even_blocks, row_blocks
from core.compute.simd import load, pointer, prefetch, splat, store

type Points = Floats | csr_array

_BLOCK_VALUES = 40_000


def num_rows(points: Points) -> int:
    return int(points.shape[0])


def blocks_of(points: Points, values: int = _BLOCK_VALUES) -> list[slice]:
    """Runs of rows that hold about this many values each."""
    if isinstance(points, csr_array):
        return row_blocks(points.indptr, values)
    return even_blocks(len(points), points.shape[1], values)


def stacked(parts: Sequence[Any]) -> Any:
    """Sparse or dense, as the parts are."""
    if len(parts) == 1:
        return parts[0]
    return csr_array(vstack(parts)) if isinstance(parts[0], csr_array) else np.concatenate(parts)


def rows_of(points: Points, rows: Bools) -> Points:
    return points if rows.all() else points[rows]


def dense(points: Points) -> Floats:
    return points.toarray() if isinstance(points, csr_array) else points


def squared(points: Points) -> Points:
    if isinstance(points, csr_array):  # Its own `power` would copy the indices.
        return csr_array((np.square(points.data), points.indices, points.indptr), shape=points.shape)
    return np.square(points)


def unit_rows(points: Floats) -> Floats:
    """A row of zeros stays as it is."""
    rows: Floats = points / np.maximum(np.sqrt(np.square(points).sum(axis=1, keepdims=True)), np.float32(1e-30))
    return rows


def column_means(points: Points) -> Floats:
    if isinstance(points, csr_array):
        return np.bincount(points.indices, points.data, points.shape[1]) / num_rows(points)
    means: Floats = points.mean(axis=0, dtype=np.float64)
    return means


def total_variance(points: Points) -> float:
    """The mean squared distance from the mean."""
    return float(Distances(column_means(points)[None])(points).mean(dtype=np.float64))


class Product:
    """`points @ matrix`, for many points and one matrix."""

    def __init__(self, matrix: Floats) -> None:
        self._table = padded(matrix)
        self._columns = matrix.shape[1]

    def __call__(self, points: Points, threads: Threads = ALONE) -> Floats:
        result = aligned_zeros((num_rows(points), self._table.shape[1]), np.float32)

        def multiply(rows: slice) -> None:
            if isinstance(points, csr_array):
                starts = points.indptr[rows.start : rows.stop + 1]
                _multiply_sparse(starts, points.indices, points.data, self._table, result[rows])
            else:
                _multiply_dense(np.ascontiguousarray(points[rows], np.float32), self._table, result[rows])

        threads.map(multiply, blocks_of(points))
        return result[:, : self._columns]


class Distances:
    """Σ_j weights_kj (x_j − centres_kj)², from many points x to each centre k. The weights default to 1."""

    def __init__(self, centres: Floats, weights: Floats | None = None) -> None:
        self._centres, self._weights = centres, weights
        self._dense: tuple[Floats, Floats] | None = None
        self._sparse: tuple[Product, Product | None, Floats] | None = None

    def __call__(self, points: Points) -> Floats:
        return self._from_sparse(points) if isinstance(points, csr_array) else self._from_dense(points)

    def _from_dense(self, points: Floats) -> Floats:
        """By differences, since x² − 2xc + c² cancels away the digits of a tight cluster far from the origin."""
        if self._dense is None:
            weights = np.ones_like(self._centres) if self._weights is None else self._weights
            self._dense = padded(self._centres.T), padded(weights.T)
        centres, scales = self._dense
        result = aligned_zeros((len(points), centres.shape[1]), np.float32)
        _measure_dense(np.ascontiguousarray(points, np.float32), centres, scales, result)
        return result[:, : len(self._centres)]

    def _from_sparse(self, points: csr_array) -> Floats:
        if self._sparse is None:
            weighted = self._centres if self._weights is None else self._centres * self._weights
            of_squares = None if self._weights is None else Product(self._weights.T)
            self._sparse = Product(-2 * weighted.T), of_squares, (weighted * self._centres).sum(axis=1)
        cross, of_squares, constants = self._sparse
        result = cross(points)
        result += constants.astype(np.float32)
        result += of_squares(squared(points)) if of_squares else squared(points).sum(axis=1)[:, None]
        return np.maximum(result, 0, out=result)


def count_distinct(points: Points, enough: int) -> int:
    """Rows that differ by more than rounding, told apart by random projections. It may stop at `enough`."""
    if num_rows(points) > 4 * enough and count_distinct(points[: 4 * enough], enough) >= enough:
        return enough
    probes = np.random.default_rng(0).standard_normal((points.shape[1], 4))
    shadows = Product(probes)(points)
    lengths = np.sqrt(squared(points).sum(axis=1))
    orders = np.argsort(shadows, axis=0)
    gaps = np.diff(np.take_along_axis(shadows, orders, axis=0), axis=0) > 2e-6 * lengths[orders[1:]]
    return int(gaps.sum(axis=0).max()) + 1 if len(shadows) else 0


@kernel
def _multiply_sparse(starts: Ints, columns: Ints, values: Floats, table: Floats, result: Floats) -> None:
    column = pointer(columns)
    value = pointer(values)
    source = pointer(table)
    target = pointer(result)
    width, last = table.shape[1], len(columns) - 1
    for row in range(len(starts) - 1):
        start, stop = starts[row], starts[row + 1]
        for at in range(start, stop - 1, 2):  # Two at a time halves the stores.
            one, other = column[at] * width, column[at + 1] * width
            first, second = splat(value[at]), splat(value[at + 1])
            ahead, beyond = column[min(at + 8, last)] * width, column[min(at + 9, last)] * width
            for k in range(0, width, LANES):
                prefetch(source, ahead + k)
                prefetch(source, beyond + k)
                pair = first * load(source, one + k) + second * load(source, other + k)
                store(target, row * width + k, load(target, row * width + k) + pair)
        if (stop - start) % 2:
            one = column[stop - 1] * width
            first = splat(value[stop - 1])
            for k in range(0, width, LANES):
                store(target, row * width + k, load(target, row * width + k) + first * load(source, one + k))


# The dense kernels take four rows at a time, so that four sums are in flight and each load of the table serves them
# all. Past the end, they repeat the last row.


@kernel
def _multiply_dense(points: Floats, table: Floats, result: Floats) -> None:
    x, source, target = pointer(points), pointer(table), pointer(result)
    last = len(points) - 1
    size = points.shape[1]
    width = table.shape[1]
    for a in range(0, len(points), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for k in range(0, width, LANES):
            sum_a = sum_b = sum_c = sum_d = splat(0.0)
            for j in range(size):
                factors = load(source, j * width + k)
                sum_a += splat(x[a * size + j]) * factors
                sum_b += splat(x[b * size + j]) * factors
                sum_c += splat(x[c * size + j]) * factors
                sum_d += splat(x[d * size + j]) * factors
            store(target, a * width + k, sum_a)
            store(target, b * width + k, sum_b)
            store(target, c * width + k, sum_c)
            store(target, d * width + k, sum_d)


@kernel
def _measure_dense(points: Floats, centres: Floats, weights: Floats, result: Floats) -> None:
    x, centre, weight, target = pointer(points), pointer(centres), pointer(weights), pointer(result)
    last = len(points) - 1
    size = points.shape[1]
    width = centres.shape[1]
    for a in range(0, len(points), 4):
        b, c, d = min(a + 1, last), min(a + 2, last), min(a + 3, last)
        for k in range(0, width, LANES):
            sum_a = sum_b = sum_c = sum_d = splat(0.0)
            for j in range(size):
                means, scales = load(centre, j * width + k), load(weight, j * width + k)
                off_a, off_b = splat(x[a * size + j]) - means, splat(x[b * size + j]) - means
                off_c, off_d = splat(x[c * size + j]) - means, splat(x[d * size + j]) - means
                sum_a += off_a * scales * off_a
                sum_b += off_b * scales * off_b
                sum_c += off_c * scales * off_c
                sum_d += off_d * scales * off_d
            store(target, a * width + k, sum_a)
            store(target, b * width + k, sum_b)
            store(target, c * width + k, sum_c)
            store(target, d * width + k, sum_d)
