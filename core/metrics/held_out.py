"""Perplexity by document completion: half of a document's words must predict the other half."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from core.attribution import attribute
from core.compute.arrays import Bools, Floats, Ints
from core.corpus import Corpus
from core.topics import Topics

FEWEST_DOCUMENTS = 20
_SHARE, _MOST_DOCUMENTS = 0.1, 1_000


@dataclass(frozen=True)
class Completion:
    log_likelihood: float = 0.0
    num_tokens: int = 0

    @property
    def perplexity(self) -> float | None:
        return math.exp(-self.log_likelihood / self.num_tokens) if self.num_tokens else None


def choose_held_out(lengths: Ints, first_copy: Ints, num_topics: int, seed: int) -> Bools:
    """A tenth of the distinct documents, with all their copies. None, if the rest could not fill the topics."""
    groups = np.unique(first_copy[lengths > 0])
    size = min(int(len(groups) * _SHARE), _MOST_DOCUMENTS)
    if len(groups) < FEWEST_DOCUMENTS or len(groups) - size < num_topics:
        size = 0
    return np.isin(first_copy, np.random.default_rng(seed).choice(groups, size, replace=False)) & (lengths > 0)


def complete(corpus: Corpus, infer: Callable[[Corpus], Floats], topics: Topics) -> Completion:
    observed, scored = corpus.halves()
    attribution = attribute(scored, infer(observed), topics)
    return Completion(float(attribution.log_likelihoods.sum()), len(scored.words))
