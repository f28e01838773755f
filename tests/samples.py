"""Corpora whose right answers are known."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from app.demo.tour import load_briefs
from core.analysis.succession import first_ids
from core.compute.arrays import offsets_of
from core.compute.parallel import Threads
from core.corpus import Corpus
from core.model.config import Config
from core.model.manifest import Provenance
from core.progress import Stopwatch, unreported
from core.text.clean import join_title
from core.text.survey import survey_in_memory
from core.training.preparation import prepare
from core.training.run import train

BRIEFS = load_briefs()
TEXTS = [join_title(brief["title"], brief["text"]) for brief in BRIEFS]
LABELS = [brief["label"] for brief in BRIEFS]


def corpus_of(documents, vocabulary_size):
    """From lists of word ids."""
    words = np.array([word for document in documents for word in document], np.int32)
    assert np.isin(words, range(vocabulary_size)).all(), "Kernels check no bounds."
    return Corpus(words, offsets_of(np.array([len(document) for document in documents], np.int64)), vocabulary_size)


def planted(num_documents=400, length=80, num_topics=5, vocabulary_size=300, alpha=0.2, seed=0):
    """A corpus drawn from LDA itself, and its φ."""
    random = np.random.default_rng(seed)
    phi = random.dirichlet(np.full(vocabulary_size, 0.05), num_topics)
    mixtures = random.dirichlet(np.full(num_topics, alpha), num_documents) @ phi
    return corpus_of([random.choice(vocabulary_size, length, p=row) for row in mixtures], vocabulary_size), phi


def as_tokens(corpus):
    return [[f"w{word}" for word in corpus[row]] for row in range(len(corpus))]


def worst_match(found, truth):
    """The largest total variation distance between a true topic and the one paired with it."""
    distances = np.abs(truth[:, None] - found[None]).sum(axis=2) / 2
    return distances[linear_sum_assignment(distances)].max()


def prepared(documents, labels=None, vectors=None, threads=1, **config):
    config, labels = Config(**{"num_topics": 1} | config), labels or [None] * len(documents)
    return prepare(survey_in_memory(documents, config.text, Threads(threads)), labels, vectors, config, None, 2**33)


def trained(documents, labels=None, vectors=None, threads=1, **config):
    return train(
        prepared(documents, labels, vectors, threads, **config),
        Provenance(),
        first_ids,
        Threads(threads),
        unreported,
        Stopwatch(),
    )


def sections(count, size=30, length=40, seed=0):
    """Documents of one section each, with a fifth of their words in common, and their sections."""
    random, labels = np.random.default_rng(seed), [f"s{row % count}" for row in range(count * size)]
    owners = (np.where(random.random(length) < 0.2, "common", label) for label in labels)
    return [[f"{owner}-{random.integers(30)}" for owner in own] for own in owners], labels


def blobs(count, size=50, dimensions=8, spread=4.0, seed=0):
    """Points around random centres, and their centres' numbers."""
    random, labels = np.random.default_rng(seed), np.arange(count * size) % count
    centres = random.normal(0, spread, (count, dimensions))
    return (centres[labels] + random.normal(size=(len(labels), dimensions))).astype(np.float32), labels
