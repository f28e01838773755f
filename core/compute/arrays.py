"""Array type names, and allocation that suits the vector kernels."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray

type Floats = NDArray[np.floating[Any]]
type Ints = NDArray[np.integer[Any]]
type Bools = NDArray[np.bool_]

LANES = 16
"""float32 values in one explicit vector: a cache line."""


def padded_width(columns: int) -> int:
    """The length of a row that holds `columns` values in whole vectors."""
    return -(-columns // LANES) * LANES


def aligned_zeros[Scalar: np.generic](shape: tuple[int, ...], dtype: type[Scalar]) -> NDArray[Scalar]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + 64, np.uint8)
    start = -raw.ctypes.data % 64
    return raw[start : start + size].view(dtype).reshape(shape)


def padded(values: Floats) -> NDArray[np.float32]:
    """An aligned float32 copy whose last axis is filled with zeros up to whole vectors."""
    *leading, columns = values.shape
    result = aligned_zeros((*leading, padded_width(columns)), np.float32)
    result[..., :columns] = values
    return result


def offsets_of(lengths: Ints) -> NDArray[np.int64]:
    """Where each of several consecutive runs starts, and where the last one ends."""
    offsets = np.zeros(len(lengths) + 1, np.int64)
    np.cumsum(lengths, out=offsets[1:])
    return offsets
