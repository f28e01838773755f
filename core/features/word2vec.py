"""Word vectors by skip-gram with negative sampling (Mikolov and others, 2013).

The usual trainer lets threads overwrite each other, so no two runs agree. Here words are dealt into parts, and the
blocks that run together share no centre word and no context word. A block draws its negatives from its own part.
"""

from functools import partial
from typing import Any

import numpy as np

from core.compute.arrays import LANES, Floats, Ints, aligned_zeros, padded
from core.compute.draws import next_uniform, scramble
from core.compute.jit import inline, kernel
from core.compute.parallel import Threads
from core.compute.simd import Pointer, keep_alive, lane_sum, load, pointer, prefetch, splat, store
from core.corpus import Corpus
from core.progress import Tick

WINDOW, NEGATIVES = 10, 5
_PARTS = 4
_CONTEXTS = 4
"""Drawn from the window for each token in an epoch."""
_TOKENS_TO_SEE, _FEWEST_EPOCHS, _MOST_EPOCHS = 4_000_000, 2, 100
_RATE = 0.05
_CHUNK_TOKENS, _NOISE_TABLE = 20_000, 1 << 17


def word_vectors(corpus: Corpus, dimensions: int, random: np.random.Generator, threads: Threads, tick: Tick) -> Floats:
    """Vocabulary × dimensions."""
    size = corpus.vocabulary_size
    centres = padded((random.random((size, dimensions), np.float32) - 0.5) / dimensions)
    contexts = aligned_zeros(centres.shape, np.float32)
    parts = min(_PARTS, size)
    popularity = corpus.word_counts() ** 0.75 + 1e-9
    noise = [_noise_words(popularity[part::parts]) * parts + part for part in range(parts)]
    edges = np.unique([0, *corpus.offsets.searchsorted(range(0, len(corpus.words), _CHUNK_TOKENS)), len(corpus)])
    epochs = int(np.clip(_TOKENS_TO_SEE // len(corpus.words), _FEWEST_EPOCHS, _MOST_EPOCHS))
    chunks = np.concatenate([random.permutation(len(edges) - 1) for _ in range(epochs)])

    def train_block(pairs: Ints, starts: Ints, rate: float, seed: int, shift: int, part: int) -> None:
        other = (part + shift) % parts
        block = part * parts + other
        _train(pairs[starts[block] : starts[block + 1]], centres, contexts, noise[other], rate, seed + block)

    for done, chunk in enumerate(chunks):
        tick(done / len(chunks))
        offsets = corpus.offsets[edges[chunk] : edges[chunk + 1] + 1]
        seed = int(random.integers(2**62))
        pairs = np.empty((_CONTEXTS * (offsets[-1] - offsets[0]), 2), np.int32)
        starts = _draw_pairs(corpus.words, offsets, parts, seed, pairs)
        rate = _RATE * (1 - done / len(chunks))
        for shift in range(parts):
            threads.map(partial(train_block, pairs, starts, rate, seed, shift), range(parts))
    return (centres + contexts)[:, :dimensions]


def _noise_words(weights: Floats) -> Ints:
    """A table in which each word takes a share of the places that is near its share of the weights."""
    marks = (np.arange(_NOISE_TABLE) + 0.5) / _NOISE_TABLE * weights.sum()
    return np.asarray(np.cumsum(weights).searchsorted(marks), np.int32)


@kernel
def _draw_pairs(words: Ints, offsets: Ints, parts: int, seed: int, pairs: Ints) -> Ints:
    """Fills `pairs` with centre and context words, block after block, and returns where each block starts."""
    cursors = np.zeros(parts * parts + 2, np.int64)
    for placing in range(2):  # The first round only counts.
        state: Any = scramble(np.uint64(seed))
        for document in range(len(offsets) - 1):
            start, stop = offsets[document], offsets[document + 1]
            for token in range(start, stop if stop - start > 1 else start):
                first = max(start, token - WINDOW)
                last = min(stop - 1, token + WINDOW)
                for _ in range(_CONTEXTS):
                    state, uniform = next_uniform(state)
                    near = first + int(np.float64(uniform) * (last - first))
                    centre, context = words[token], words[near + (near >= token)]
                    cursor = centre % parts * parts + context % parts + 2 - placing
                    if placing:
                        pairs[cursors[cursor], 0], pairs[cursors[cursor], 1] = centre, context
                    cursors[cursor] += 1
        for block in range(0 if placing else len(cursors) - 1):
            cursors[block + 1] += cursors[block]
    return cursors


@inline
def _dot(one: Pointer, at: int, other: Pointer, there: int, width: int) -> Any:
    total = splat(0.0)
    for k in range(0, width, LANES):
        total += load(one, at + k) * load(other, there + k)
    return lane_sum(total)


@kernel
def _train(pairs: Ints, centres: Floats, contexts: Floats, noise: Ints, rate: float, seed: int) -> None:
    """A step up the slope of log σ(u·v) + Σ log σ(−u·v′), for each centre u, its context v and random words v′."""
    width = centres.shape[1]
    u = pointer(centres)
    v = pointer(contexts)
    rows, steps = np.empty(2 * (NEGATIVES + 1), np.int64), np.empty(NEGATIVES + 1, np.float32)
    state: Any = scramble(np.uint64(seed))
    for pair in range(-1, len(pairs)):
        # The next pair's rows are drawn now, so that they arrive while this one is at work.
        now, then = pair % 2 * (NEGATIVES + 1), (pair + 1) % 2 * (NEGATIVES + 1)
        for target in range(NEGATIVES + 1 if pair + 1 < len(pairs) else 0):
            state, uniform = next_uniform(state)
            rows[then + target] = (noise[int(uniform * _NOISE_TABLE)] if target else pairs[pair + 1, 1]) * width
            for k in range(0, width, LANES):
                prefetch(v, rows[then + target] + k)
        if pair < 0:
            continue
        centre = pairs[pair, 0] * width
        for target in range(NEGATIVES + 1):
            steps[target] = _dot(u, centre, v, rows[now + target], width)
        for target in range(NEGATIVES + 1):
            steps[target] = rate * ((target == 0) - 1 / (1 + np.exp(-steps[target])))
        for k in range(0, width, LANES):
            old = new = load(u, centre + k)
            for target in range(NEGATIVES + 1):
                row = rows[now + target] + k
                step = splat(steps[target])
                new += step * load(v, row)
                store(v, row, load(v, row) + step * old)
            store(u, centre + k, new)
    keep_alive((centres, contexts))
