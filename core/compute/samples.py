"""Samples that are spread across a corpus, and need no seed."""

import numpy as np

from core.compute.arrays import Bools, Ints

_GOLDEN_RATIO = (1 + 5**0.5) / 2


def spread_rows(num_documents: int, size: int) -> Ints:
    """One from each of `size` equal runs, at no fixed stride, since feeds and languages often take turns."""
    steps = np.arange(min(size, num_documents) + 1)
    edges = steps * num_documents // max(1, steps[-1])
    rows: Ints = edges[:-1] + (steps[:-1] * _GOLDEN_RATIO % 1 * np.diff(edges)).astype(np.int64)
    return rows


def evenly_spaced(num_documents: int, num_tokens: int, most_tokens: int) -> Bools:
    """Documents that hold about `most_tokens`, or all of them."""
    sampled = np.full(num_documents, num_tokens <= most_tokens)
    if num_tokens > most_tokens:
        sampled[spread_rows(num_documents, -(-num_documents * most_tokens // num_tokens))] = True
    return sampled
