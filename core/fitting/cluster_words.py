"""Topics' words from the documents in which each is strongest, which make sense whatever the features were.

`members` gives each document's topic, or -1.
"""

import numpy as np

from core.compute.arrays import Floats, Ints, padded
from core.compute.groups import cluster_totals
from core.compute.jit import kernel
from core.corpus import Corpus
from core.features.tfidf import weigh_shards
from core.fitting.algorithm import Task
from core.topics import Topics

_PRIOR_TOKENS_PER_WORD = 0.25
"""How many tokens of the corpus at large are mixed into each topic's own, for each word of the vocabulary."""


def count_words(corpus: Corpus, members: Ints, num_topics: int) -> Ints:
    counts = np.zeros((num_topics, corpus.vocabulary_size), np.int32)
    _count_words(corpus.words, corpus.offsets, members, counts)
    return counts


def word_model(counts: Ints, shares: Floats, weights: Floats | None = None) -> Topics:
    overall = counts.sum(axis=0) + 0.5
    phi = counts + overall * (_PRIOR_TOKENS_PER_WORD * len(overall) / max(overall.sum(), 1))
    return Topics(padded((phi / phi.sum(axis=1, keepdims=True)).T), shares, weights)


def distinctive_weights(task: Task, members: Ints, num_topics: int) -> Floats:
    """A word's mean TF-IDF in a topic's documents less its mean in the others, as a share of all such gains."""
    unplaced, untrained = num_topics, num_topics + 1
    groups = np.where(task.training, np.where(members < 0, unplaced, members), untrained)
    _, tfidf = weigh_shards(task.corpus, task.training)
    totals = tfidf.add_up(cluster_totals, groups, count=untrained + 1)[:untrained]
    inside = totals[:num_topics]
    outside = totals.sum(axis=0) - inside
    sizes = np.bincount(members[members >= 0], minlength=num_topics)[:, None]
    gains = np.maximum(inside / np.maximum(sizes, 1) - outside / np.maximum(task.training.sum() - sizes, 1), 0)
    weights: Floats = (gains / np.maximum(gains.sum(axis=1, keepdims=True), 1e-300)).astype(np.float32)
    return weights


@kernel
def _count_words(words: Ints, offsets: Ints, members: Ints, counts: Ints) -> None:
    for document in range(len(members)):
        if members[document] >= 0:
            for token in range(offsets[document], offsets[document + 1]):
                counts[members[document], words[token]] += 1
