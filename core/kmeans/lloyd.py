"""Lloyd's algorithm, as a map and a reduce.

The map gives each point of a block to its nearest centre, and returns sums whose size does not depend on the number
of points. The reduce adds those up and divides. Nothing else crosses between blocks, so they can live anywhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from core.compute.arrays import Floats, Ints
from core.compute.groups import cluster_totals
from core.compute.jit import kernel
from core.compute.parallel import ALONE, Threads
from core.compute.points import Distances, Points, blocks_of, dense, num_rows
from core.compute.shards import Additive, Shards
from core.progress import StopReason, Tick, unreported

_BLOCK_VALUES = 200_000


@dataclass(frozen=True)
class Sums(Additive):
    totals: Floats
    sizes: Ints
    wcss: float
    moved: int


class Assignment(NamedTuple):
    """Where each point of a block last went."""

    labels: Ints
    distances: Floats


def _assign(points: Points, before: Assignment | None, measure: Distances) -> tuple[Assignment, Sums]:
    distances = measure(points)
    labels = before.labels.copy() if before else np.full(len(distances), -1)
    nearest = np.empty(len(distances), np.float32)
    sizes = np.zeros(distances.shape[1], np.int64)
    moved = _choose_nearest(distances, labels, nearest, sizes)
    totals = cluster_totals(points, labels, len(sizes))
    return Assignment(labels, nearest), Sums(totals, sizes, float(nearest.sum(dtype=np.float64)), moved)


def _farthest(points: Points, assignment: Assignment, count: int) -> tuple[Floats, Floats]:
    rows = np.argsort(-assignment.distances, kind="stable")[:count]
    return dense(points[rows]), assignment.distances[rows]


@dataclass(frozen=True)
class Clustering:
    centres: Floats
    labels: Ints
    trace: list[float]
    """WCSS at the start of each iteration."""
    wcss: float
    stop_reason: StopReason


def cut(points: Points, count: int) -> list[Points]:
    """Blocks that are several times larger than their sums."""
    parts = blocks_of(points, max(_BLOCK_VALUES, 4 * count * points.shape[1]))
    return [points[rows] if isinstance(points, csr_array) else np.ascontiguousarray(points[rows]) for rows in parts]


def in_blocks(points: Points, count: int, threads: Threads = ALONE) -> Shards[Points]:
    parts = cut(points, count)
    return Shards.of(parts, threads, map(num_rows, parts))


def lloyd(
    blocks: Shards[Points],
    centres: Floats,
    iterations: int,
    least_shift: float,
    tick: Tick = unreported,
    pinned: Sequence[int] = (),
) -> Clustering:
    """Centres have stopped once the sum of their squared moves is `least_shift` or less. `pinned` ones never move."""
    assignments = None
    trace: list[float] = []
    centres, spare_rounds = centres.astype(np.float64), len(centres)
    reason = None if iterations else StopReason.ITERATION_LIMIT
    is_pinned = np.isin(range(len(centres)), pinned)
    while True:
        assignments, sums = blocks.advance(_assign, assignments, measure=Distances(centres))
        empty = np.flatnonzero((sums.sizes == 0) & ~is_pinned)
        if reason and not (len(empty) and spare_rounds):  # An empty cluster is refilled even past the limit.
            break
        spare_rounds -= reason is not None
        trace.append(sums.wcss)
        if not sums.moved:
            reason = StopReason.ASSIGNMENTS_SETTLED
            break
        tick(len(trace) / max(iterations, len(trace)))
        previous = centres
        centres = np.where(is_pinned[:, None], centres, sums.totals / np.maximum(sums.sizes, 1)[:, None])
        if len(empty):
            outliers, distances = zip(*blocks.collect(_farthest, assignments, count=len(empty)), strict=True)
            centres[empty] = np.concatenate(outliers)[np.argsort(-np.concatenate(distances))[: len(empty)]]
        if np.square(centres - previous).sum() <= least_shift:
            reason = StopReason.CENTRES_SETTLED
        elif len(trace) >= iterations:
            reason = StopReason.ITERATION_LIMIT
    return Clustering(centres, assignments.by_document(attrgetter("labels")), trace, sums.wcss, reason)


@kernel
def _choose_nearest(distances: Floats, labels: Ints, nearest: Floats, sizes: Ints) -> int:
    moved = 0
    for point in range(len(distances)):
        best, least = 0, distances[point, 0]
        for cluster in range(1, distances.shape[1]):
            best = cluster if distances[point, cluster] < least else best
            least = min(least, distances[point, cluster])
        moved += labels[point] != best
        labels[point], nearest[point] = best, least
        sizes[best] += 1
    return moved
