"""New stories: groups of new documents that resemble each other, and that are unlike those of training.

The documents are joined into a tree by their terms alone. A branch is weighed by two log-likelihood ratios against
"more of the same": its novelty, which would then be uniform, and how few training documents are like it, which
would then be in proportion to their number.
"""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import scipy  # It loads a part when that is first used, which spares every start.

from core.analysis.bags import Bags, buckets_of
from core.analysis.neighbours import Searchable
from core.compute.arrays import Bools, Floats, Ints
from core.corpus import Corpus
from core.features.tfidf import tfidf

_FEWEST_STORIES = 3
_LEAST_NOVELTY, _LEAST_EVIDENCE = 0.6, 11.0
_LEAST_COSINE, _LEAST_COHESION = 0.015, 0.25
"""Two branches are one story if they are this alike, and this share as alike as the looser is within itself."""
_CHANCE_COSINE = 0.25
"""Over the square root of their number: how alike a few stories among thousands can be by chance."""
_KEPT_EVIDENCE = 0.9
_COPY_COSINE = 0.8
_NEAR = 0.8
"""Of the usual cosine within a group: a training document that comes this near is a precedent."""
_MOST_PRECEDENTS = 0.5
"""For each member. With more it is a minor subject, and not a new one."""
_QUERY_DOCUMENTS = 50
_WORDS = 10


@dataclass(frozen=True)
class Group:
    rows: Ints
    """The most typical first."""
    novelty: float


@dataclass(frozen=True)
class Arrivals:
    """The new documents to examine, and the corpus around them."""

    terms: list[bytes]
    novelty: Floats
    rows: Ints
    """In `corpus`."""
    corpus: Searchable
    trained_on: Bools
    """For each row of `corpus`."""
    share: float
    """Of the corpus that is new, whether or not it is examined."""


def find_groups(arrivals: Arrivals) -> list[Group]:
    """Strongest first."""
    if len(arrivals.terms) < _FEWEST_STORIES:
        return []
    buckets, counts = Bags.from_bytes(arrivals.terms).compact()
    weights = tfidf(counts, arrivals.corpus.idf(buckets))
    cosines = (weights @ weights.T).toarray()
    distances = np.clip(1 - scipy.spatial.distance.squareform(cosines, checks=False), 0, 1)

    branches = [_Branch([row], 1, novelty, 1.0, []) for row, novelty in enumerate(arrivals.novelty.tolist())]
    for left, right, distance, _ in scipy.cluster.hierarchy.linkage(distances, "average").tolist():
        branches.append(_join(branches[int(left)], branches[int(right)], 1 - distance, arrivals))
    groups = []
    for branch in sorted(branches[-1].best, key=lambda branch: -branch.evidence):
        rows = np.array(branch.rows)
        typical = np.argsort(-cosines[np.ix_(rows, rows)].sum(axis=1), kind="stable")
        groups.append(Group(rows[typical], branch.novelty / branch.stories))
    return groups


def distinctive_words(terms: Sequence[str], documents: Corpus, corpus: Searchable) -> list[str]:
    """Those that many of these documents hold, and few others."""
    holders = Counter(documents.bag_of_words().indices.tolist())
    shared = [term for term, count in holders.most_common(50 * _WORDS) if count > 1]
    idf = corpus.idf(buckets_of([terms[term] for term in shared]))
    scores = np.array([holders[term] for term in shared]) * idf**2
    return [terms[shared[at]] for at in np.argsort(-scores, kind="stable")[:_WORDS]]


@dataclass
class _Branch:
    rows: list[int]
    stories: int
    """Copies count once."""
    novelty: float
    """Summed over the stories."""
    cohesion: float
    best: list[_Branch]
    """The groups to report from within it."""
    evidence: float = 0.0


def _join(one: _Branch, other: _Branch, cosine: float, arrivals: Arrivals) -> _Branch:
    rows, within = one.rows + other.rows, one.best + other.best
    if cosine >= _COPY_COSINE:
        return _Branch(rows, 1, max(one.novelty, other.novelty), 1.0, [])
    joined = _Branch(rows, one.stories + other.stories, one.novelty + other.novelty, cosine, within)
    looser = min(one.cohesion, other.cohesion)
    least = max(_LEAST_COSINE, _CHANCE_COSINE / joined.stories**0.5)
    is_one_story = cosine >= least and (looser == 1 or cosine >= _LEAST_COHESION * looser)
    if is_one_story and joined.stories >= _FEWEST_STORIES and joined.novelty >= _LEAST_NOVELTY * joined.stories:
        needed = max(_LEAST_EVIDENCE, _KEPT_EVIDENCE * sum(group.evidence for group in within))
        joined.evidence = _evidence(joined, arrivals, needed)
        if joined.evidence >= needed:
            joined.best = [joined]
    return joined


def _evidence(branch: _Branch, arrivals: Arrivals, needed: float) -> float:
    """Zero for one that has many precedents, or that could not reach what is `needed` even with none."""
    shortfall = max(1 - branch.novelty / branch.stories, 0.01)
    of_novelty = max(0.0, branch.stories * (-math.log(shortfall) - 1))  # An exponential fall-off from 1.
    new = branch.stories // 2
    if of_novelty + _burst(new, 0, arrivals.share) < needed:
        return 0
    # Half of the branch is the query. The other half shows how near its own come.
    asking, own = branch.rows[::2], branch.rows[1::2]
    query = Bags.from_bytes([arrivals.terms[row] for row in asking[:: 1 + len(asking) // _QUERY_DOCUMENTS]])
    cosines = arrivals.corpus.cosines(query)
    old = int(np.count_nonzero(cosines[arrivals.trained_on] >= _NEAR * np.median(cosines[arrivals.rows[own]])))
    return 0 if old >= _MOST_PRECEDENTS * len(own) else of_novelty + _burst(new, old, arrivals.share)


def _burst(new: int, old: int, share: float) -> float:
    """The binomial log-likelihood ratio for so many new documents among these, if `share` of the corpus is new."""
    if new <= share * (new + old):
        return 0
    return float(scipy.special.rel_entr([new, old], np.multiply([share, 1 - share], new + old)).sum())
