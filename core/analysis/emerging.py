"""New stories: groups of new documents that resemble each other and that the model fits badly.

Novelty is uniform over documents like those of training. So the documents are joined into a tree by their terms alone,
and a branch is reported only if its mean novelty is far too high to be chance.
"""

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
_LEAST_NOVELTY, _LEAST_EVIDENCE = 0.75, 10.0
_LEAST_COSINE, _LEAST_COHESION = 0.015, 0.25
"""Two branches are one story if they are this alike, and this share as alike as the looser is within itself."""
_CHANCE_COSINE = 0.25
"""Over the square root of their number: how alike a few stories among thousands can be by chance."""
_KEPT_EVIDENCE = 0.9
_COPY_COSINE = 0.8
_NEAR, _PRECEDENTS = 0.8, 0.5
_WORDS = 10


@dataclass(frozen=True)
class Group:
    rows: Ints
    """The most typical first."""
    evidence: float
    novelty: float


def find_groups(bags: Bags, novelty: Floats, corpus: Searchable) -> list[Group]:
    """Strongest first."""
    if len(bags) < _FEWEST_STORIES:
        return []
    buckets, counts = bags.compact()
    weights = tfidf(counts, corpus.idf(buckets))
    cosines = (weights @ weights.T).toarray()
    distances = np.clip(1 - scipy.spatial.distance.squareform(cosines, checks=False), 0, 1)
    tree = scipy.cluster.hierarchy.linkage(distances, "average")

    branches = [_Branch([row], 1, float(novelty[row]), 1.0, []) for row in range(len(bags))]
    for left, right, distance, _ in tree.tolist():
        branches.append(_join(branches[int(left)], branches[int(right)], 1 - distance))
    groups = []
    for branch in sorted(branches[-1].best, key=lambda branch: -branch.evidence):
        rows = np.array(branch.rows)
        typical = np.argsort(-cosines[np.ix_(rows, rows)].sum(axis=1), kind="stable")
        groups.append(Group(rows[typical], branch.evidence, branch.novelty / branch.stories))
    return groups


def has_precedent(members: list[bytes], rows: Ints, corpus: Searchable, trained_on: Bools) -> bool:
    """Whether training had such stories too, which makes them a minor subject and not a new one.

    Half of the group, whose rows in `corpus` are `rows`, is the query. The other half shows how near its own come.
    """
    cosines = corpus.cosines(Bags.from_bytes(members[::2]))
    own = cosines[rows[1::2]]
    return bool(np.count_nonzero(cosines[trained_on] >= _NEAR * np.median(own)) >= _PRECEDENTS * len(own))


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
    best: list["_Branch"]
    """The groups to report from within it."""

    @property
    def evidence(self) -> float:
        """The log-likelihood ratio of an exponential fall-off from 1 against a uniform novelty."""
        shortfall = max(1 - self.novelty / self.stories, 0.01)
        return self.stories * float(-np.log(shortfall) - 1)


def _join(one: _Branch, other: _Branch, cosine: float) -> _Branch:
    rows, within = one.rows + other.rows, one.best + other.best
    if cosine >= _COPY_COSINE:
        return _Branch(rows, 1, max(one.novelty, other.novelty), 1.0, [])
    joined = _Branch(rows, one.stories + other.stories, one.novelty + other.novelty, cosine, within)
    looser = min(one.cohesion, other.cohesion)
    least = max(_LEAST_COSINE, _CHANCE_COSINE / joined.stories**0.5)
    is_one_story = cosine >= least and (looser == 1 or cosine >= _LEAST_COHESION * looser)
    is_novel = joined.novelty >= _LEAST_NOVELTY * joined.stories and joined.evidence >= _LEAST_EVIDENCE
    loses_little = joined.evidence >= _KEPT_EVIDENCE * sum(group.evidence for group in within)
    if is_one_story and is_novel and loses_little and joined.stories >= _FEWEST_STORIES:
        joined.best = [joined]
    return joined
