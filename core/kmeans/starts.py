"""First centres, and the best of several runs from them."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from core.compute.arrays import Bools, Floats
from core.compute.groups import cluster_means
from core.compute.parallel import ALONE, Threads
from core.compute.points import Distances, Points, column_means, dense, num_rows, total_variance
from core.compute.shards import Shards
from core.fitting.start import Start
from core.kmeans.lloyd import Clustering, in_blocks, lloyd
from core.progress import Tick, part_of, unreported

Init = Literal["k-means++", "random"]

_SEEDING_POINTS, _SEEDING_POINTS_EACH = 3_000, 20


def random_points(points: Points, count: int, random: np.random.Generator) -> Floats:
    return dense(points[random.choice(num_rows(points), count, replace=False)])


def spread_points(points: Points, count: int, random: np.random.Generator, fixed: Floats | None = None) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007), on a sample.

    Candidates are drawn in proportion to their squared distance from the chosen points, and the one that lowers WCSS
    most is kept.
    """
    points = points[random.permutation(num_rows(points))[: max(_SEEDING_POINTS, _SEEDING_POINTS_EACH * count)]]
    first = dense(points[:1]) if fixed is None or not len(fixed) else fixed
    chosen: list[int] = []
    closest = Distances(first)(points).min(axis=1)
    while len(first) + len(chosen) < count:
        running = np.cumsum(closest, dtype=np.float64)
        candidates = running.searchsorted(random.random(2 + int(np.log(count))) * running[-1])
        outcomes = np.minimum(Distances(dense(points[candidates]))(points).T, closest, order="C")
        best = outcomes.sum(axis=1).argmin()
        chosen.append(candidates[best])
        closest = outcomes[best]
    return np.concatenate([first, dense(points[np.array(chosen, np.int64)])])


STARTS: dict[str, Callable[[Points, int, np.random.Generator], Floats]] = {
    "k-means++": spread_points,
    "random": random_points,
}


def kmeans(
    points: Points,
    count: int,
    random: np.random.Generator,
    threads: Threads,
    tick: Tick = unreported,
    *,
    init: Init = "k-means++",
    restarts: int,
    iterations: int,
    tolerance: float,
    fixed: Floats | None = None,
    whole: Shards[Points] | None = None,
) -> Clustering:
    """The run with the least WCSS. `tolerance` is a share of the mean variance of a column, as in scikit-learn.

    The first centres are those in `fixed`. With `whole`, that is clustered, and `points` are a sample of it.
    """
    blocks = whole or in_blocks(points, count)
    least_shift = _least_shift(points, tolerance)
    generators = random.spawn(restarts)
    pinned = range(0 if fixed is None else len(fixed))

    def run(restart: int, threads: Threads = ALONE, tick: Tick = unreported) -> Clustering:
        own = generators[restart]
        centres = STARTS[init](points, count, own) if fixed is None else spread_points(points, count, own, fixed)
        return lloyd(blocks.on(threads), centres, iterations, least_shift, tick, pinned)

    best: list[Clustering] = []
    # Threads share out the runs where there are enough of them, since then they never wait for each other.
    together = threads.count if len(blocks.rows) < 64 else 1
    for first in range(0, restarts, together):
        tick(first / restarts)
        wave = range(first, min(first + together, restarts))
        found = threads.map(run, wave) if len(wave) > 1 else [run(first, threads, part_of(tick, first, restarts))]
        best = [min(best + found, key=lambda clustering: clustering.wcss)]
    return best[0]


def resume(
    points: Points,
    start: Start,
    rows: Bools,
    iterations: int,
    tolerance: float,
    threads: Threads,
    tick: Tick,
    whole: Shards[Points] | None = None,
) -> Clustering:
    """k-means from a given start, of whose documents `points` are the `rows`. A seeded centre stays with its seeds."""
    centres = cluster_means(points, start.topics[rows], len(start.word_counts))
    for seed in (seed for seed in start.seeds if seed.documents.any()):
        centres[seed.topic] = column_means(points[seed.documents[rows]])
    least_shift = _least_shift(points, tolerance)
    pinned = [seed.topic for seed in start.seeds]
    return lloyd(whole or in_blocks(points, len(centres), threads), centres, iterations, least_shift, tick, pinned)


def _least_shift(points: Points, tolerance: float) -> float:
    return tolerance * total_variance(points) / int(points.shape[1])
