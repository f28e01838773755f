"""Starts for every number of clusters at once: cluster too finely, then merge by Ward's rule.

Unlike a random start for each number, these give smooth curves, on which a bend is the data's and not luck's.
"""

from collections.abc import Sequence

import numpy as np

from core.arrays import Floats, Ints
from core.kmeans.lloyd import Clustering, cluster_means, in_blocks, lloyd
from core.kmeans.starts import kmeans
from core.parallel import Threads
from core.points import Distances, Points, num_rows

_MOST_SURPLUS, _ITERATIONS = 200, 10
_FORBIDDEN = 1e100


class Hierarchy:
    def __init__(self, points: Points, most: int, random: np.random.Generator, threads: Threads) -> None:
        count = min(most + min(most, _MOST_SURPLUS), num_rows(points))
        fine = kmeans(points, count, random, threads, restarts=1, iterations=_ITERATIONS, tolerance=0)
        self._labels, self._merges = fine.labels, ward_merges(fine.centres, np.bincount(fine.labels, minlength=count))

    def labels(self, count: int) -> Ints:
        labels: Ints = merged_labels(self._merges, count)[self._labels]
        return labels

    def clusters(self, points: Points, count: int) -> Clustering:
        """`points` are the same documents, perhaps in other dimensions."""
        return lloyd(in_blocks(points, count), cluster_means(points, self.labels(count), count), _ITERATIONS, 0)


def merged_labels(merges: list[tuple[int, int]], count: int) -> Ints:
    """Each original cluster's number, once they have been merged down to `count`."""
    owners = np.arange(len(merges) + 1)
    for kept, dropped in merges[: len(owners) - count]:
        owners[owners == dropped] = kept
    return np.unique(owners, return_inverse=True)[1]


def ward_merges(centres: Floats, counts: Ints, apart: Sequence[int] = ()) -> list[tuple[int, int]]:
    """Each merge is the one that raises WCSS least. Costs follow by the formula of Lance and Williams (1967).

    No two of the clusters in `apart` are merged while there is any other choice.
    """
    sizes = counts + 1e-9
    costs = Distances(centres)(centres) * (np.outer(sizes, sizes) / np.add.outer(sizes, sizes))
    np.fill_diagonal(costs, np.inf)
    merges, holds_one = [], np.isin(range(len(sizes)), apart)
    for _ in range(len(sizes) - 1):
        kept, dropped = divmod(
            int((costs + _FORBIDDEN * np.outer(holds_one, holds_one) if apart else costs).argmin()), len(sizes)
        )
        holds_one[kept] |= holds_one[dropped]
        joined = (sizes + sizes[kept]) * costs[kept] + (sizes + sizes[dropped]) * costs[dropped]
        costs[kept] = costs[:, kept] = (joined - sizes * costs[kept, dropped]) / (sizes + sizes[kept] + sizes[dropped])
        costs[dropped] = costs[:, dropped] = np.inf
        sizes[kept] += sizes[dropped]
        merges.append((kept, dropped))
    return merges
