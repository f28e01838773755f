"""Topic shares for new documents, by Gibbs sampling against a frozen φ.

A token's topic is drawn with probability proportional to (n_dk + α_k) φ_kv. Sixteen chains run side by side, one in
each lane of a vector, which covers far more of the posterior than one long chain. What is averaged is each draw's
probabilities and not its outcome (Rao-Blackwellisation), which has the same mean and less noise.
"""

from typing import Any

import numpy as np

from core.compute.arrays import LANES, Floats, Ints
from core.compute.draws import next_uniforms, scramble
from core.compute.jit import inline, kernel
from core.compute.parallel import Threads, row_blocks
from core.compute.simd import (
    Pointer,
    Vector,
    advanced,
    if_at_most,
    if_equal,
    keep_alive,
    lane_sum,
    load,
    pointer,
    prefetch,
    splat,
    store,
)
from core.corpus import Corpus

FEWEST_ITERATIONS, MOST_ITERATIONS, _USUAL_DRAWS = 8, 24, 600
"""By default a short document gets more sweeps: its shares are noisier, and its sweeps cost little."""
PLACING_ALPHA = 0.1
"""The least α while a document is first placed. With a tiny one, its first word would decide its topic for good."""
_NO_TOPIC = -1.0


def fold_in(
    corpus: Corpus, word_topic: Floats, alpha: Floats, seed: int, iterations: int | None, threads: Threads
) -> Floats:
    """θ, documents × topics. A row depends on its own words and the seed, and on nothing else.

    `word_topic` is φ transposed, as `padded` gives it.
    """
    theta = np.empty((len(corpus), len(alpha)))
    fewest, most = iterations or FEWEST_ITERATIONS, iterations or MOST_ITERATIONS

    def fold(rows: slice) -> None:
        offsets = corpus.offsets[rows.start : rows.stop + 1]
        _fold_in(corpus.words, offsets, word_topic, alpha, seed, fewest, most, theta[rows])

    threads.map(fold, row_blocks(corpus.offsets, 1_000))
    return theta


@inline
def _weight(k: int, drawn: Vector, old: Vector, n_dk: Pointer, alpha: Pointer, phi: Pointer) -> Vector:
    """On the way, count the last token in and this one out."""
    count = load(n_dk, k * LANES)
    count = if_equal(drawn, splat(alpha[2 * k + 1]), count + splat(1.0), count)
    count = if_equal(old, splat(alpha[2 * k + 1]), count - splat(1.0), count)
    store(n_dk, k * LANES, count)
    return (count + splat(alpha[2 * k])) * splat(phi[k])


@kernel
def _fold_in(
    words: Ints,
    offsets: Ints,
    word_topic: Floats,
    alphas: Floats,
    seed: int,
    fewest: int,
    most: int,
    theta: Floats,
) -> None:
    """Topics go in pairs, which halves the chains of sums that wait for each other. The padding weighs nothing."""
    num_topics = len(alphas)
    width = word_topic.shape[1]
    longest = 0
    for document in range(len(offsets) - 1):
        longest = max(longest, offsets[document + 1] - offsets[document])
    memory = np.empty((4 * width + longest + 1) * LANES, np.float32)
    n_dk = advanced(pointer(memory), -memory.ctypes.data % 64 // 4)
    running = advanced(n_dk, width * LANES)
    expected = advanced(n_dk, 2 * width * LANES)
    alpha = advanced(n_dk, 3 * width * LANES)  # For each topic α_k, and then k as a float, which spares a conversion.
    topic = advanced(n_dk, 4 * width * LANES)
    zero = splat(0.0)
    one = splat(1.0)

    for document in range(len(offsets) - 1):
        start = offsets[document]
        length = offsets[document + 1] - offsets[document]
        iterations = max(fewest, min(most, _USUAL_DRAWS // max(1, length)))
        word = advanced(pointer(words), start)
        burn_in = iterations * 5 // 8
        drawn = splat(_NO_TOPIC)
        state: Any = scramble(np.uint64(seed))
        for token in range(length):
            state = scramble(state + np.uint64(word[token] + 1))
            store(topic, token * LANES, drawn)
            for k in range(0, width, LANES):
                prefetch(pointer(word_topic), word[token] * width + k)
        for k in range(width):
            store(n_dk, k * LANES, zero)
            store(expected, k * LANES, zero)
            alpha[2 * k], alpha[2 * k + 1] = 0, k
        theta[document] = 0

        for sweep in range(iterations + 1):  # The first places each token, given those before it.
            for k in range(num_topics if sweep < 2 else 0):
                alpha[2 * k] = alphas[k] if sweep else max(alphas[k], PLACING_ALPHA)
            for token in range(length):
                phi = advanced(pointer(word_topic), word[token] * width)
                old = load(topic, token * LANES)
                total = zero
                for k in range(0, num_topics, 2):
                    first = _weight(k, drawn, old, n_dk, alpha, phi)
                    second = _weight(k + 1, drawn, old, n_dk, alpha, phi)
                    store(running, k * LANES, total + first)
                    total += first + second
                    store(running, (k + 1) * LANES, total)
                state, uniforms = next_uniforms(state)
                target, drawn = uniforms * total, zero
                for k in range(0, num_topics, 2):
                    second = if_at_most(load(running, (k + 1) * LANES), target, one, zero)
                    drawn += if_at_most(load(running, k * LANES), target, second + one, second)
                drawn = if_at_most(drawn, splat(num_topics - 1), drawn, splat(num_topics - 1))
                store(topic, token * LANES, drawn)
                if sweep > burn_in:
                    scale = one / total
                    for k in range(0, num_topics * LANES, LANES):
                        store(expected, k, load(expected, k) + load(running, k) * scale)
                    if token % 256 == 255 or token == length - 1:  # Before float32 loses digits.
                        below = zero
                        for k in range(num_topics):
                            theta[document, k] += max(0.0, lane_sum(load(expected, k * LANES) - below))
                            below = load(expected, k * LANES)
                            store(expected, k * LANES, zero)

        total_mass = 0.0
        for k in range(num_topics):
            theta[document, k] = theta[document, k] / (LANES * (iterations - burn_in)) + alphas[k]
            total_mass += theta[document, k]
        for k in range(num_topics):
            theta[document, k] /= total_mass
    keep_alive(memory)
