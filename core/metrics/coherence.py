"""How often a topic's top words occur together: UMass, NPMI and C_v (Röder, Both and Hinneburg, 2015).

Windows are counted as gensim counts them, so that scores can be compared with published ones. That
includes its habit of forgetting a word when any one of its occurrences slides out of the window.
"""

from dataclasses import dataclass

import numpy as np

from core.compute.arrays import Floats, Ints, offsets_of
from core.compute.jit import inline, kernel
from core.compute.parallel import Threads
from core.corpus import Corpus

NPMI_WINDOW = 10
C_V_WINDOW = 110
_WHOLE_DOCUMENT = 2**40
_EPSILON = 1e-12


@dataclass(frozen=True)
class Coherence:
    """One score for each topic."""

    npmi: Floats
    umass: Floats
    c_v: Floats


def coherence(corpus: Corpus, top_words: Ints, threads: Threads) -> Coherence:
    """`top_words` is topics × 2 to 10 word ids, best first."""
    near, far, anywhere = threads.map(
        lambda window: _joint_probabilities(corpus, top_words, window), [NPMI_WINDOW, C_V_WINDOW, _WHOLE_DOCUMENT]
    )
    umass = np.log((anywhere + _EPSILON) / anywhere.diagonal(axis1=1, axis2=2)[:, None, :])
    contexts = _npmi(far)
    whole = contexts.sum(axis=1, keepdims=True)
    lengths = np.linalg.norm(contexts, axis=2) * np.linalg.norm(whole, axis=2)
    cosines = (contexts * whole).sum(axis=2) / np.maximum(lengths, _EPSILON)
    return Coherence(_pair_means(_npmi(near)), _pair_means(umass), cosines.mean(axis=1))


def npmi(corpus: Corpus, top_words: Ints) -> Floats:
    """That score alone."""
    return _pair_means(_npmi(_joint_probabilities(corpus, top_words, NPMI_WINDOW)))


def _pair_means(scores: Floats) -> Floats:
    later, earlier = np.tril_indices(scores.shape[1], -1)
    means: Floats = scores[:, later, earlier].mean(axis=1)
    return means


def _npmi(joint: Floats) -> Floats:
    single = joint.diagonal(axis1=1, axis2=2)
    scores = np.log((joint + _EPSILON) / (single[:, :, None] * single[:, None, :])) / -np.log(joint + _EPSILON)
    return np.where(joint < 1, scores, 1.0)  # Words that are in every window make 0 / 0.


def _joint_probabilities(corpus: Corpus, top_words: Ints, window: int) -> Floats:
    """Topics × words × words: the share of windows with both. A missing word counts as in one window, alone."""
    num_topics, size = top_words.shape
    starts = offsets_of(np.bincount(top_words.ravel(), minlength=corpus.vocabulary_size))
    topics, ranks = np.divmod(np.argsort(top_words.ravel(), kind="stable"), size)
    windows = np.zeros((num_topics, 1 << size), np.int64)
    total = _count_windows(corpus.words, corpus.offsets, window, starts, topics, 1 << ranks, windows)
    holds = (np.arange(1 << size)[:, None] >> np.arange(size) & 1).astype(np.float64)
    joint = (windows @ (holds[:, :, None] * holds[:, None, :]).reshape(1 << size, -1)).reshape(-1, size, size)
    probabilities: Floats = np.maximum(joint, np.eye(size)) / total
    return probabilities


@inline
def _mark(topic: int, mask: int, now: int, masks: Ints, since: Ints, windows: Ints) -> None:
    windows[topic, masks[topic]] += now - since[topic]
    masks[topic], since[topic] = mask, now


@kernel
def _count_windows(
    words: Ints, offsets: Ints, window: int, starts: Ints, topics: Ints, bits: Ints, windows: Ints
) -> int:
    """`windows[k, m]` counts the windows that hold exactly the subset m of topic k's words.

    A subset is booked only when it changes, so a word that is in no topic's list costs almost nothing.
    """
    masks = np.zeros(len(windows), np.int64)
    since = np.zeros(len(windows), np.int64)
    now = 0
    for document in range(len(offsets) - 1):
        start, stop = offsets[document], offsets[document + 1]
        for token in range(start, stop):
            if token - start >= window:
                now += 1
                for at in range(starts[words[token - window]], starts[words[token - window] + 1]):
                    _mark(topics[at], masks[topics[at]] & ~bits[at], now, masks, since, windows)
            for at in range(starts[words[token]], starts[words[token] + 1]):
                _mark(topics[at], masks[topics[at]] | bits[at], now, masks, since, windows)
        now += 1
        for token in range(max(start, stop - window), stop):
            for at in range(starts[words[token]], starts[words[token] + 1]):
                _mark(topics[at], 0, now, masks, since, windows)
    return now
