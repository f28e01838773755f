"""How candidates are judged whose topics mix within a document: by predicting unseen words, and by coherence."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from core.compute.arrays import Bools, Floats
from core.corpus import Corpus
from core.fitting.algorithm import Task
from core.fitting.selection import Candidate, Criterion, column, of_best, sample_of
from core.metrics.coherence import npmi
from core.metrics.held_out import complete
from core.metrics.report import diversity
from core.topics import Topics

_FEWEST_TOKENS, _SHARE, _MOST_TOKENS = 200_000, 0.2, 2_000_000
_DOCUMENTS_PER_TOPIC = 25
_TEST_SHARE, _MOST_TEST_TOKENS = 0.15, 15_000
_COST_OF_DOUBLING, _WORTH_OF_DIVERSITY = 0.11, 0.5


@dataclass(frozen=True)
class Split:
    """Of a sample of a task's documents."""

    training: Bools
    test: Bools

    @classmethod
    def of(cls, task: Task, most_topics: int) -> Split:
        lengths = task.corpus.lengths[task.training]
        tokens = np.clip(_SHARE * lengths.sum(), _FEWEST_TOKENS, _MOST_TOKENS)
        wanted = max(int(tokens / lengths.mean()), _DOCUMENTS_PER_TOPIC * most_topics)
        sampled = sample_of(task.training, wanted, task.seed)
        size = int(sampled.sum())
        held = min(int(size * _TEST_SHARE), max(30, int(_MOST_TEST_TOKENS / lengths.mean())), size - most_topics)
        test = sample_of(sampled, held, task.seed)
        return cls(sampled & ~test, test)


def judge(topics: Topics, infer: Callable[[Corpus], Floats], training: Corpus, test: Corpus) -> Candidate:
    leading = topics.leading_words
    return Candidate(
        num_topics=len(topics),
        heldout_perplexity=complete(test, infer, topics).perplexity,
        npmi=float(npmi(training, leading).mean()) if leading.shape[1] > 1 else None,
        diversity=diversity(topics),
    )


def _merits(candidates: Sequence[Candidate], single: Candidate) -> Floats:
    gains = np.zeros(len(candidates))
    if single.heldout_perplexity:
        gains = np.log(single.heldout_perplexity / column(candidates, "heldout_perplexity"))
    quality = column(candidates, "npmi") + _WORTH_OF_DIVERSITY * column(candidates, "diversity")
    return of_best(gains) + quality - _COST_OF_DOUBLING * np.log2(column(candidates, "num_topics"))


COHERENCE_AND_PERPLEXITY = Criterion(
    "coherence_and_perplexity",
    "It best combines predicting unseen documents with topics that are coherent and distinct, after a charge for each"
    " doubling of their number.",
    _merits,
)
