"""Joining clusters two at a time, always the pair that costs least."""

import numpy as np

from core.compute.arrays import Floats, Ints
from core.compute.points import Distances

type Merges = list[tuple[int, int]]
"""In order: the cluster that is kept, and the one that it takes in."""


def merged_labels(merges: Merges, num_clusters: int) -> Ints:
    """Each original cluster's number after these merges."""
    owners = np.arange(num_clusters)
    for kept, dropped in merges:
        owners[owners == dropped] = kept
    return np.unique(owners, return_inverse=True)[1]


def ward_merges(centres: Floats, counts: Ints, down_to: int, reluctance: Ints | None = None) -> Merges:
    """By how little WCSS rises. Costs follow by the formula of Lance and Williams (1967).

    With a `reluctance` for each pair, those with the least go first, whatever they cost.
    """
    sizes = counts + 1e-9
    costs = Distances(centres)(centres) * (np.outer(sizes, sizes) / np.add.outer(sizes, sizes))
    np.fill_diagonal(costs, np.inf)
    ranks = None if reluctance is None else reluctance.copy()
    merges = []
    for _ in range(len(sizes) - down_to):
        if ranks is None:
            kept, dropped = _cheapest(costs)
        else:
            kept, dropped = _cheapest(np.where(ranks == ranks[costs < np.inf].min(), costs, np.inf))
            ranks[kept] = ranks[:, kept] = np.maximum(ranks[kept], ranks[dropped])
        joined = (sizes + sizes[kept]) * costs[kept] + (sizes + sizes[dropped]) * costs[dropped]
        costs[kept] = costs[:, kept] = (joined - sizes * costs[kept, dropped]) / (sizes + sizes[kept] + sizes[dropped])
        costs[dropped] = costs[:, dropped] = np.inf
        sizes[kept] += sizes[dropped]
        merges.append((kept, dropped))
    return merges


def likelihood_merges(counts: Floats, down_to: int) -> Merges:
    """By how little worse they then predict their words. `counts` is clusters × words."""
    counts = counts.copy()
    size = len(counts)
    own = log_likelihoods(counts)
    costs = np.full((size, size), np.inf)
    alive = np.ones(size, np.bool_)

    def price(cluster: int, others: Ints) -> None:
        merged = log_likelihoods(counts[cluster] + counts[others])
        costs[cluster, others] = costs[others, cluster] = own[cluster] + own[others] - merged

    for cluster in range(1, size):
        price(cluster, np.arange(cluster))
    merges = []
    for _ in range(size - down_to):
        kept, dropped = _cheapest(costs)
        counts[kept] += counts[dropped]
        own[kept] = log_likelihoods(counts[kept])
        alive[dropped] = False
        costs[dropped] = costs[:, dropped] = np.inf
        price(kept, np.flatnonzero(alive & (np.arange(size) != kept)))
        merges.append((kept, dropped))
    return merges


def log_likelihoods(counts: Floats) -> Floats:
    """Of each row's words, under their own frequencies."""
    totals = counts.sum(axis=-1)
    scores: Floats = (counts * np.log(np.maximum(counts, 1))).sum(axis=-1) - totals * np.log(np.maximum(totals, 1))
    return scores


def _cheapest(costs: Floats) -> tuple[int, int]:
    return divmod(int(costs.argmin()), len(costs))
