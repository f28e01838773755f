"""What a document's topic shares say about each of its words."""

from dataclasses import dataclass

import numpy as np

from core.arrays import LANES, Floats, Ints
from core.corpus import Corpus
from core.jit import kernel
from core.simd import lane_of, lane_sum, lanes_above, load, lowest_bit, pointer, splat


@dataclass(frozen=True)
class Attribution:
    topics: Ints
    """For each token, the position of the topic k with the largest θ_k φ_kv."""
    log_likelihoods: Floats
    """For each document, Σ log Σ_k θ_k φ_kv over its tokens."""


def attribute(corpus: Corpus, theta: Floats, word_topic: Floats) -> Attribution:
    """`word_topic` is φ transposed, as `padded` gives it."""
    result = Attribution(np.empty(len(corpus.words), np.int32), np.zeros(len(corpus)))
    shares = np.zeros(word_topic.shape[1], np.float32)
    _attribute(corpus.words, corpus.offsets, theta, word_topic, shares, result.topics, result.log_likelihoods)
    return result


@kernel
def _attribute(
    words: Ints, offsets: Ints, theta: Floats, word_topic: Floats, shares: Floats, topics: Ints, log_likelihoods: Floats
) -> None:
    phi, share, width = pointer(word_topic), pointer(shares), len(shares)
    for document in range(len(offsets) - 1):
        for k in range(theta.shape[1]):
            share[k] = theta[document, k]
        for token in range(offsets[document], offsets[document + 1]):
            total, best, largest = splat(0.0), 0, np.float32(0.0)
            for k in range(0, width, LANES):
                weights = load(share, k) * load(phi, words[token] * width + k)
                total += weights
                above = lanes_above(weights, largest)
                while above:
                    best = k + lowest_bit(above)
                    largest = lane_of(weights, best - k)
                    above = lanes_above(weights, largest)
            topics[token] = best
            log_likelihoods[document] += np.log(np.float64(lane_sum(total)))
