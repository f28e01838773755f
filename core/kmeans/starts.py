"""First centres, and the best of several runs from them."""

from collections.abc import Callable
from typing import Literal

import numpy as np

from core.arrays import Floats
from core.kmeans.lloyd import Clustering, cut, lloyd
from core.parallel import ALONE, Threads
from core.points import Distances, Points, dense, num_rows, total_variance
from core.progress import Tick, part_of, unreported

Start = Literal["k-means++", "random"]

_SEEDING_POINTS, _SEEDING_POINTS_EACH = 3_000, 20


def random_points(points: Points, count: int, random: np.random.Generator) -> Floats:
    return dense(points[random.choice(num_rows(points), count, replace=False)])


def spread_points(points: Points, count: int, random: np.random.Generator) -> Floats:
    """Greedy k-means++ (Arthur and Vassilvitskii, 2007), on a sample.

    Candidates are drawn in proportion to their squared distance from the chosen points, and the one that lowers WCSS
    most is kept.
    """
    points = points[random.permutation(num_rows(points))[: max(_SEEDING_POINTS, _SEEDING_POINTS_EACH * count)]]
    chosen, closest = [0], Distances(dense(points[:1]))(points)[:, 0]
    while len(chosen) < count:
        running = np.cumsum(closest, dtype=np.float64)
        candidates = running.searchsorted(random.random(2 + int(np.log(count))) * running[-1])
        outcomes = np.minimum(Distances(dense(points[candidates]))(points).T, closest, order="C")
        best = outcomes.sum(axis=1).argmin()
        chosen.append(candidates[best])
        closest = outcomes[best]
    return dense(points[chosen])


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
    init: Start = "k-means++",
    restarts: int,
    iterations: int,
    tolerance: float,
) -> Clustering:
    """The run with the least WCSS. `tolerance` is a share of the mean variance of a column, as in scikit-learn."""
    parts, least_shift = cut(points, count), tolerance * total_variance(points) / points.shape[1]
    generators = random.spawn(restarts)

    def run(restart: int, threads: Threads = ALONE, tick: Tick = unreported) -> Clustering:
        return lloyd(parts, STARTS[init](points, count, generators[restart]), iterations, least_shift, threads, tick)

    best: list[Clustering] = []
    # Threads share out the runs where there are enough of them, since then they never wait for each other.
    together = threads.count if len(parts) < 64 else 1
    for first in range(0, restarts, together):
        tick(first / restarts)
        wave = range(first, min(first + together, restarts))
        found = threads.map(run, wave) if len(wave) > 1 else [run(first, threads, part_of(tick, first, restarts))]
        best = [min(best + found, key=lambda clustering: clustering.wcss)]
    return best[0]
