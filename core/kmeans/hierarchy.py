"""Starts for every number of clusters at once: cluster too finely, then merge by Ward's rule.

Unlike a random start for each number, these give smooth curves, on which a bend is the data's and not luck's.
"""

import numpy as np

from core.compute.arrays import Ints
from core.compute.groups import cluster_means
from core.compute.parallel import Threads
from core.compute.points import Points, num_rows
from core.kmeans.lloyd import Clustering, in_blocks, lloyd
from core.kmeans.merging import merged_labels, ward_merges
from core.kmeans.starts import kmeans

_MOST_SURPLUS, _ITERATIONS = 200, 10


class Hierarchy:
    def __init__(self, points: Points, most: int, random: np.random.Generator, threads: Threads) -> None:
        count = min(most + min(most, _MOST_SURPLUS), num_rows(points))
        fine = kmeans(points, count, random, threads, restarts=1, iterations=_ITERATIONS, tolerance=0)
        self._labels = fine.labels
        self._merges = ward_merges(fine.centres, np.bincount(fine.labels, minlength=count), down_to=1)

    def labels(self, count: int) -> Ints:
        finest = len(self._merges) + 1
        labels: Ints = merged_labels(self._merges[: finest - count], finest)[self._labels]
        return labels

    def clusters(self, points: Points, count: int) -> Clustering:
        """`points` are the same documents, perhaps in other dimensions."""
        return lloyd(in_blocks(points, count), cluster_means(points, self.labels(count), count), _ITERATIONS, 0)
