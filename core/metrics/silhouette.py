"""The silhouette (Rousseeuw, 1987): how much nearer a point is to its own cluster than to the next one."""

import numpy as np

from core.compute.arrays import Ints
from core.compute.parallel import Threads
from core.compute.points import Distances, Points, dense

MOST_POINTS = 5_000
"""The work grows with the square of the points, so beyond this many they are sampled."""
_COLUMNS = 112


def sample_rows(count: int, most: int, random: np.random.Generator) -> Ints:
    return np.sort(random.choice(count, min(count, most), replace=False))


def silhouette(points: Points, labels: Ints, threads: Threads) -> float | None:
    """The mean over all points, or None unless there are two clusters and one of them has two points."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if not 1 < len(sizes) < len(labels):
        return None
    order = np.argsort(labels, kind="stable")
    points, labels = points[order], labels[order]
    starts = np.cumsum(sizes) - sizes

    def total(first: int) -> float:
        own = labels[first : first + _COLUMNS]
        columns = np.arange(min(_COLUMNS, len(labels) - first))
        distances = np.sqrt(Distances(dense(points[first : first + _COLUMNS]))(points))
        distances[first + columns, columns] = 0
        sums = np.array(
            [distances[start : start + size].sum(axis=0) for start, size in zip(starts, sizes, strict=True)]
        )
        within, means = sums[own, columns] / np.maximum(sizes[own] - 1, 1), sums / sizes[:, None]
        means[own, columns] = np.inf
        nearest = means.min(axis=0)
        return float(((nearest - within) / np.maximum(np.maximum(nearest, within), 1e-30))[sizes[own] > 1].sum())

    return sum(threads.map(total, range(0, len(labels), _COLUMNS))) / len(labels)


def cluster_metrics(points: Points, labels: Ints, seed: int, threads: Threads) -> dict[str, object]:
    """Fields of `Metrics`."""
    rows = sample_rows(len(labels), MOST_POINTS, np.random.default_rng(seed))
    score = silhouette(points[rows], labels[rows], threads)
    notes = []
    if score is None:
        notes.append("`silhouette` is null: it needs two clusters, and one of them with two documents.")
    elif len(rows) < len(labels):
        notes.append(f"`silhouette` is from a random sample of {len(rows):,} of the {len(labels):,} documents.")
    return {"silhouette": score, "notes": notes}


METHOD = f"Mean silhouette by Euclidean distance between features, on a random sample beyond {MOST_POINTS:,} documents."
