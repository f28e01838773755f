"""Topic shares for new documents, by Gibbs sampling against a frozen φ.

A token's topic is drawn with probability proportional to (n_dk + α_k) φ_kv. Several chains run side
by side, which hides the latency of a draw and covers more of the posterior. What is averaged is each
draw's probabilities and not its outcome (Rao-Blackwellisation), which has the same mean and less noise.
"""

from typing import Any

import numpy as np

from core.arrays import LANES, Floats, Ints
from core.corpus import Corpus
from core.draws import next_uniform, pick, scramble
from core.jit import kernel
from core.parallel import Threads, row_blocks
from core.simd import advanced, keep_alive, lane_sum, load, pointer, prefetch, splat, store

FEWEST_ITERATIONS, MOST_ITERATIONS, _USUAL_DRAWS = 12, 40, 1_500
"""By default a short document gets more sweeps: its shares are noisier, and its sweeps cost little."""
CHAINS = 4
PLACING_ALPHA = 0.1
"""The least α while a document is first placed. With a tiny one, its first word would decide its topic for good."""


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
    num_topics, width, longest = len(alphas), word_topic.shape[1], 0
    for document in range(len(offsets) - 1):
        longest = max(longest, offsets[document + 1] - offsets[document])
    counts, topics = np.empty(CHAINS * width, np.int32), np.empty(CHAINS * longest, np.uint16)
    sums, recent = np.empty(CHAINS * width, np.float32), np.zeros(width, np.float32)
    padded_alphas = np.zeros(width, np.float32)
    phi, alpha, n_dk, running = pointer(word_topic), pointer(padded_alphas), pointer(counts), pointer(sums)
    topic, expected = pointer(topics), pointer(recent)

    for document in range(len(offsets) - 1):
        start, length = offsets[document], offsets[document + 1] - offsets[document]
        iterations = max(fewest, min(most, _USUAL_DRAWS // max(1, length)))
        word, burn_in = pointer(words[start:]), iterations // 2
        state: Any = scramble(np.uint64(seed))
        for token in range(length):
            state = scramble(state + np.uint64(word[token] + 1))
        counts[:], theta[document] = 0, 0

        for sweep in range(iterations + 1):  # The first places each token, given those before it.
            for k in range(num_topics if sweep < 2 else 0):
                alpha[k] = alphas[k] if sweep else max(alphas[k], PLACING_ALPHA)
            for token in range(length):
                row, ahead = word[token] * width, word[min(token + 4, length - 1)] * width
                if sweep:
                    for chain in range(CHAINS):
                        n_dk[chain * width + topic[token * CHAINS + chain]] -= 1
                else:
                    for k in range(0, width, LANES):
                        prefetch(phi, ahead + k)
                for chain in range(CHAINS):
                    at, total = chain * width, splat(0.0)
                    for k in range(0, width, LANES):
                        total += (load(n_dk, at + k) + load(alpha, k)) * load(phi, row + k)
                        store(running, at + k, total)
                    if sweep > burn_in:
                        scale = splat(np.float32(1.0) / lane_sum(total))
                        for k in range(0, width, LANES):
                            weight = (load(n_dk, at + k) + load(alpha, k)) * load(phi, row + k)
                            store(expected, k, load(expected, k) + weight * scale)
                for chain in range(CHAINS):
                    state, uniform = next_uniform(state)
                    total = load(running, (chain + 1) * width - LANES)
                    new = pick(advanced(running, chain * width), total, num_topics, uniform * lane_sum(total))
                    topic[token * CHAINS + chain] = new
                    n_dk[chain * width + new] += 1
                if sweep > burn_in and (token % 256 == 255 or token == length - 1):  # Before float32 loses digits.
                    for k in range(num_topics):
                        theta[document, k] += expected[k]
                        expected[k] = 0

        total_mass = 0.0
        for k in range(num_topics):
            theta[document, k] = theta[document, k] / (CHAINS * (iterations - burn_in)) + alphas[k]
            total_mass += theta[document, k]
        for k in range(num_topics):
            theta[document, k] /= total_mass
    keep_alive((counts, topics, sums, recent, padded_alphas))
