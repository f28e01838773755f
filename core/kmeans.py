"""k-means: Lloyd's algorithm from greedy k-means++ centres (Arthur and Vassilvitskii, 2007)."""

from dataclasses import dataclass

import numpy as np

from core.arrays import Floats, Ints
from core.jit import kernel

_MOST_ITERATIONS = 30
_SETTLED = 0.002
"""Stop once this share of the points, or less, changes cluster."""
_SEEDING_POINTS = 3_000


@dataclass(frozen=True)
class Clustering:
    centres: Floats
    wcss: float


def kmeans(points: Floats, count: int, random: np.random.Generator) -> Clustering:
    centres, labels = _spread_centres(points, count, random), np.full(len(points), -1)
    for _ in range(_MOST_ITERATIONS):
        previous, (labels, distances) = labels, nearest(points, centres)
        sums, sizes = np.zeros(centres.shape), np.bincount(labels, minlength=count)
        _add_rows(points, labels, sums)
        centres = (sums / np.maximum(sizes, 1)[:, None]).astype(np.float32)
        if len(empty := np.flatnonzero(sizes == 0)):
            centres[empty] = points[np.argsort(-distances, kind="stable")[: len(empty)]]
        elif np.count_nonzero(labels != previous) <= _SETTLED * len(points):
            break
    return Clustering(centres, float(distances.sum(dtype=np.float64)))


def nearest(points: Floats, centres: Floats) -> tuple[Ints, Floats]:
    """Each point's nearest centre, and its squared distance."""
    labels, distances = np.empty(len(points), np.int64), np.empty(len(points), np.float32)
    for start in range(0, len(points), 1024):  # A block of distances stays in the cache.
        block = slice(start, start + 1024)
        excess = points[block] @ (-2 * centres.T)
        excess += _squares(centres)
        labels[block] = excess.argmin(axis=1)
        distances[block] = excess[np.arange(len(excess)), labels[block]] + _squares(points[block])
    return labels, distances


def _squares(rows: Floats) -> Floats:
    squares: Floats = np.einsum("ij,ij->i", rows, rows)
    return squares


def _spread_centres(points: Floats, count: int, random: np.random.Generator) -> Floats:
    points = points[random.permutation(len(points))[: max(_SEEDING_POINTS, 4 * count)]]
    squares, trials = _squares(points), 2 + int(np.log(count))
    chosen, closest = [0], _squares(points - points[0])
    while len(chosen) < count:
        running = np.cumsum(closest, dtype=np.float64)
        candidates = running.searchsorted(random.random(trials) * running[-1])
        distances = squares + squares[candidates, None] - 2 * points[candidates] @ points.T
        outcomes = np.clip(distances, 0, closest)
        best = outcomes.sum(axis=1).argmin()
        chosen.append(candidates[best])
        closest = outcomes[best]
    return points[chosen]


@kernel
def _add_rows(points: Floats, labels: Ints, sums: Floats) -> None:
    for point in range(len(points)):
        target = sums[labels[point]]
        for column in range(points.shape[1]):
            target[column] += points[point, column]
