"""Truncated SVD by randomised subspace iteration (Halko, Martinsson and Tropp, 2011).

Each step multiplies by XXᵀ less a multiple of the identity. That keeps the singular vectors, and widens the gap
between those that are wanted and the rest.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from core.compute.arrays import Floats, padded_width
from core.compute.parallel import Threads
from core.compute.points import Points, Product, blocks_of, num_rows

_OVERSAMPLING = 8
_ROUGH_STEPS, MOST_STEPS = 3, 100
_SETTLED = 1e-5
"""An exact SVD stops once no singular value moves by this share in a step."""
_NOISE = 1e-6
"""Of the largest squared singular value. Below this, float32 products cannot tell a direction from rounding."""


@dataclass(frozen=True)
class Svd:
    """Strongest first. There are fewer than were asked for if the matrix's rank is lower."""

    values: Floats
    vectors: Floats
    """The right singular vectors, as columns. Each one's largest entry is positive."""
    steps: int


def transposed(points: Points) -> Points:
    return csr_array(points.T) if isinstance(points, csr_array) else np.ascontiguousarray(points.T)


def truncated_svd(
    matrix: Points,
    count: int,
    random: np.random.Generator,
    threads: Threads,
    means: Floats | None = None,
    exact: bool = False,
) -> Svd:
    """With `means`, of the matrix less those in every row, which is PCA and is never formed.

    Unless `exact`, the last few vectors are only close to singular, which is all that features need.
    """
    flipped = transposed(matrix)
    centre = None if means is None else means.astype(np.float32)

    def to_words(left: Floats) -> Floats:
        right = Product(left)(flipped, threads)
        return right if centre is None else right - np.outer(centre, left.sum(axis=0))

    def to_documents(right: Floats) -> Floats:
        left = Product(right)(matrix, threads)
        return left if centre is None else left - centre @ right

    width = padded_width(count + (max(count // 2, 2 * _OVERSAMPLING) if exact else _OVERSAMPLING))
    left: Floats = random.standard_normal((num_rows(matrix), width), np.float32)
    squares: Floats = np.zeros(0)
    shift = 0.0
    for step in range(1, (MOST_STEPS if exact else _ROUGH_STEPS) + 1):
        image = to_documents(to_words(left))
        left, lengths = _orthonormal(image - np.float32(shift) * left if shift else image, _NOISE, threads)
        previous, squares = squares, lengths + shift
        if step > 1 and len(lengths) == width:  # The first lengths are those of random vectors.
            shift = squares[-1] / 2
        if len(previous) == len(squares) and np.allclose(squares[:count], previous[:count], 2 * _SETTLED, 0):
            break
    right, values = _orthonormal(to_words(left), _NOISE**0.5, threads)
    right = right[:, :count]
    signs = np.sign(right[np.abs(right).argmax(axis=0), np.arange(right.shape[1])])
    return Svd(values[:count], right * signs, step)


def _orthonormal(tall: Floats, least: float, threads: Threads) -> tuple[Floats, Floats]:
    """Left singular vectors and values above `least` of the largest, through the Gram matrix: QR is far slower."""

    def gram(rows: slice) -> Floats:
        block = tall[rows].astype(np.float64)  # Its condition number is squared.
        return block.T @ block

    squares, axes = np.linalg.eigh(sum(threads.map(gram, blocks_of(tall, 200_000))))
    kept = np.flatnonzero(squares > max(squares.max(initial=0) * least**2, 1e-60))[::-1]
    values = np.sqrt(squares[kept])
    return Product(axes[:, kept] / values)(tall, threads), values
