"""Truncated SVD of a sparse matrix by randomised subspace iteration (Halko, Martinsson and Tropp, 2011)."""

import numpy as np
from scipy.sparse import csr_array

from core.arrays import LANES, Floats, Ints, aligned_zeros, padded, padded_width
from core.jit import kernel
from core.parallel import Threads, row_blocks
from core.simd import load, pointer, prefetch, splat, store

_OVERSAMPLING = 8
_POWER_ITERATIONS = 3


def multiply(matrix: csr_array, dense: Floats, threads: Threads) -> Floats:
    """`matrix @ dense` in float32."""
    right = padded(dense)
    result = aligned_zeros((matrix.shape[0], right.shape[1]), np.float32)
    threads.map(
        lambda rows: _multiply(
            matrix.indptr[rows.start : rows.stop + 1], matrix.indices, matrix.data, right, result[rows]
        ),
        row_blocks(matrix.indptr, 20_000),
    )
    return result[:, : dense.shape[1]]


def right_singular_vectors(matrix: csr_array, count: int, random: np.random.Generator, threads: Threads) -> Floats:
    """Columns × `count`, strongest first. There are fewer if the matrix's rank is lower."""
    transposed = csr_array(matrix.T)
    left: Floats = random.standard_normal((matrix.shape[0], padded_width(count + _OVERSAMPLING)), np.float32)
    for _ in range(_POWER_ITERATIONS):
        left = _orthonormal(multiply(matrix, multiply(transposed, left, threads), threads))
    return _orthonormal(multiply(transposed, left, threads))[:, :count]


def _orthonormal(tall: Floats) -> Floats:
    """Left singular vectors, through the small Gram matrix, which is several times quicker than QR."""
    squares, axes = np.linalg.eigh((tall.T @ tall).astype(np.float64))
    kept = np.flatnonzero(squares > squares[-1] * 1e-7)[::-1]
    vectors: Floats = tall @ (axes[:, kept] / np.sqrt(squares[kept])).astype(np.float32)
    return vectors


@kernel
def _multiply(starts: Ints, columns: Ints, values: Floats, dense: Floats, result: Floats) -> None:
    column, value, source, target = pointer(columns), pointer(values), pointer(dense), pointer(result)
    width, last = dense.shape[1], len(columns) - 1
    for row in range(len(starts) - 1):
        for at in range(starts[row], starts[row + 1]):
            scale, here, ahead = splat(value[at]), column[at] * width, column[min(at + 8, last)] * width
            for k in range(0, width, LANES):
                prefetch(source, ahead + k)
                store(target, row * width + k, load(target, row * width + k) + scale * load(source, here + k))
