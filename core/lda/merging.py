"""Merging clusters by how little worse they then predict their words."""

import numpy as np

from core.arrays import Floats, Ints


def log_likelihoods(counts: Floats) -> Floats:
    """Of each row's words, under their own frequencies."""
    totals = counts.sum(axis=-1)
    scores: Floats = (counts * np.log(np.maximum(counts, 1))).sum(axis=-1) - totals * np.log(np.maximum(totals, 1))
    return scores


def merge_down(counts: Floats, count: int) -> Ints:
    """For each row of clusters × words, its number among `count` merged ones."""
    counts, size = counts.copy(), len(counts)
    own, costs, alive = log_likelihoods(counts), np.full((size, size), np.inf), np.ones(size, np.bool_)

    def price(cluster: int, others: Ints) -> None:
        merged = log_likelihoods(counts[cluster] + counts[others])
        costs[cluster, others] = costs[others, cluster] = own[cluster] + own[others] - merged

    for cluster in range(1, size):
        price(cluster, np.arange(cluster))
    owners = np.arange(size)
    for _ in range(size - count):
        kept, dropped = divmod(int(costs.argmin()), size)
        counts[kept] += counts[dropped]
        own[kept], owners[owners == dropped], alive[dropped] = log_likelihoods(counts[kept]), kept, False
        costs[dropped] = costs[:, dropped] = np.inf
        price(kept, np.flatnonzero(alive & (np.arange(size) != kept)))
    return np.unique(owners, return_inverse=True)[1]
