"""What a document's topic shares say about each of its words."""

from dataclasses import dataclass

import numpy as np

from core.compute.arrays import LANES, Floats, Ints
from core.compute.jit import kernel
from core.compute.simd import lane_of, lane_sum, lanes_above, load, lowest_bit, pointer, splat
from core.corpus import Corpus
from core.topics import Topics

SUPPORTING_WORDS = 5


@dataclass(frozen=True)
class Attribution:
    topics: Ints
    """For each token, the position of the topic k with the largest θ_k φ_kv."""
    log_likelihoods: Floats
    """For each document, Σ log Σ_k θ_k φ_kv over its tokens."""
    fits: Floats
    """For each document, how much better that is than plain word frequencies do, per token."""


def attribute(corpus: Corpus, theta: Floats, topics: Topics) -> Attribution:
    result = Attribution(np.empty(len(corpus.words), np.int32), np.zeros(len(corpus)), np.zeros(len(corpus)))
    model = (topics.word_topic, topics.word_shares, np.zeros(topics.word_topic.shape[1], np.float32))
    _attribute(corpus.words, corpus.offsets, theta, *model, result.topics, result.log_likelihoods, result.fits)
    return result


def supporting_words(corpus: Corpus, attribution: Attribution, tags: Ints, topics: Topics, owners: Ints) -> Ints:
    """Documents × tags × `SUPPORTING_WORDS`: a document's own words for each topic in `tags`, and then -1.

    A word of topic k supports the tag `owners[k]`.
    """
    support = np.full((*tags.shape, SUPPORTING_WORDS), -1, np.int32)
    _support(
        corpus.words, corpus.offsets, attribution.topics, owners, tags, topics.word_topic, topics.word_shares, support
    )
    return support


@kernel
def _attribute(
    words: Ints,
    offsets: Ints,
    theta: Floats,
    word_topic: Floats,
    word_shares: Floats,
    shares: Floats,
    topics: Ints,
    log_likelihoods: Floats,
    fits: Floats,
) -> None:
    phi = pointer(word_topic)
    share = pointer(shares)
    width = len(shares)
    for document in range(len(offsets) - 1):
        start, stop = offsets[document], offsets[document + 1]
        for k in range(theta.shape[1]):
            share[k] = theta[document, k]
        for token in range(start, stop):
            total = splat(0.0)
            best = 0
            largest = np.float32(0.0)
            for k in range(0, width, LANES):
                weights = load(share, k) * load(phi, words[token] * width + k)
                total += weights
                above = lanes_above(weights, largest)
                while above:
                    best = k + lowest_bit(above)
                    largest = lane_of(weights, best - k)
                    above = lanes_above(weights, largest)
            topics[token], log_probability = best, np.log(np.float64(lane_sum(total)))
            log_likelihoods[document] += log_probability
            fits[document] += (log_probability - np.log(word_shares[words[token]])) / (stop - start)


@kernel
def _support(
    words: Ints,
    offsets: Ints,
    topics: Ints,
    owners: Ints,
    tags: Ints,
    word_topic: Floats,
    word_shares: Floats,
    support: Ints,
) -> None:
    """A word's evidence grows with its count, its probability in the topic and its rarity elsewhere."""
    counts, evidence = np.empty(len(word_shares), np.int32), np.empty(SUPPORTING_WORDS, np.float64)
    for document in range(len(offsets) - 1):
        start, stop = offsets[document], offsets[document + 1]
        for token in range(start, stop):
            counts[words[token]] = 0
        for token in range(start, stop):
            counts[words[token]] += 1
        for tag in range(tags.shape[1]):
            topic, best = tags[document, tag], support[document, tag]
            for token in range(start, stop):
                word = words[token]
                if owners[topics[token]] != topic or not counts[word]:
                    continue
                score, counts[word] = counts[word] * word_topic[word, topics[token]] / np.sqrt(word_shares[word]), 0
                for rank in range(SUPPORTING_WORDS):
                    if word >= 0 and (best[rank] < 0 or score > evidence[rank]):
                        best[rank], word, evidence[rank], score = word, best[rank], score, evidence[rank]
