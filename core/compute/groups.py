"""Sums and means of points, by the cluster that each is in."""

import numpy as np
from scipy.sparse import csr_array

from core.compute.arrays import Floats, Ints
from core.compute.jit import kernel
from core.compute.points import Points


def cluster_totals(points: Points, labels: Ints, count: int) -> Floats:
    totals = np.zeros((count, points.shape[1]))
    if isinstance(points, csr_array):
        _add_sparse(points.indptr, points.indices, points.data, labels, totals)
    else:
        _add_dense(points, labels, totals)
    return totals


def cluster_means(points: Points, labels: Ints, count: int) -> Floats:
    """A point labelled -1 is in no cluster."""
    shifted = labels + 1
    sizes = np.maximum(np.bincount(shifted, minlength=count + 1), 1)
    means: Floats = (cluster_totals(points, shifted, count + 1) / sizes[:, None])[1:]
    return means


@kernel
def _add_dense(points: Floats, labels: Ints, totals: Floats) -> None:
    for point in range(len(points)):
        target = totals[labels[point]]
        for column in range(points.shape[1]):
            target[column] += points[point, column]


@kernel
def _add_sparse(starts: Ints, columns: Ints, values: Floats, labels: Ints, totals: Floats) -> None:
    for point in range(len(labels)):
        for at in range(starts[point], starts[point + 1]):
            totals[labels[point], columns[at]] += values[at]
