"""Related documents: those that share both rare words and topics.

The score is the cosine of their terms, weighted as in SMART's lnc.ltc, times a measure of how their θ overlap.
"""

from collections.abc import Callable, Sequence

import numpy as np

from core.analysis.bags import Bags, Postings
from core.compute.arrays import Bools, Floats, Ints
from core.features.tfidf import tfidf

_WITHOUT_TOPIC = 0.25
"""What is left of the score of a document that shares no topic, so that a true follow-up is not lost to a wrong tag."""
_MOST_QUERY_TERMS = 300
_IDF_POWER = 1.5


class Searchable:
    """Every document of a corpus, in runs that were indexed at different times."""

    def __init__(self, postings: Sequence[Postings], alive: Sequence[Bools]) -> None:
        self._runs = list(zip(postings, alive, strict=True))
        self._total = sum(int(np.count_nonzero(own)) for own in alive)

    def idf(self, buckets: Ints) -> Floats:
        holders = sum(postings.holders(buckets, alive) for postings, alive in self._runs)
        idf: Floats = np.log((2 + self._total) / (1 + holders)).astype(np.float32)
        return idf

    def cosines(self, query: Bags) -> Floats:
        """Of each document with the mean of the query's."""
        buckets, counts = query.compact()
        weights = tfidf(counts, self.idf(buckets) ** _IDF_POWER).sum(axis=0)
        heaviest = np.sort(np.argsort(-weights, kind="stable")[:_MOST_QUERY_TERMS])
        weights = weights[heaviest] / np.linalg.norm(weights)
        return np.concatenate([weights @ postings.of(buckets[heaviest]) for postings, _ in self._runs])


def overlap(theta: Floats, others: Floats) -> Floats:
    """The Bhattacharyya coefficient of shares."""
    overlaps: Floats = np.sqrt(others * theta).sum(axis=1)
    return overlaps


def best_scores(cosines: Floats, overlaps: Callable[[Ints], Floats], count: int) -> tuple[Ints, Floats]:
    """The rows with the highest scores above zero. θ is read only for those that could still be among them."""
    floor = _WITHOUT_TOPIC * np.partition(cosines, -count)[-count] if count < len(cosines) else 0
    rows = np.flatnonzero((cosines > 0) & (cosines >= floor))
    scores = np.minimum(cosines[rows] * (_WITHOUT_TOPIC + (1 - _WITHOUT_TOPIC) * overlaps(rows)), 1)
    best = np.argsort(-scores, kind="stable")[:count]
    return rows[best], scores[best]
