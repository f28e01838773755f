"""Collapsed Gibbs sampling for LDA (Griffiths and Steyvers, 2004).

With a token's own count removed, its topic is drawn with probability proportional to

    (n_dk + α_k) (n_kv + β) / (n_k + Vβ)

where n_dk is `doc_topic`, n_kv is `word_topic` and n_k is `topic_totals`.

On a small corpus that is followed to the letter. A large one departs from it in two ways, each of which
moves counts that are in the thousands by a few: sixteen tokens of different documents are removed and
redrawn together, and the blocks of one diagonal each work on their own copy of n_k.
"""

from collections.abc import Callable, Iterator
from enum import Enum
from functools import partial
from typing import Any

import numpy as np

from core.arrays import LANES, Bools, Floats, Ints, aligned_zeros, padded, padded_width
from core.corpus import Corpus
from core.jit import kernel
from core.lda.layout import STREAMS, arrange, choose_parts
from core.parallel import Threads
from core.simd import load, next_uniform, pick_lane, pick_outcome, pointer, prefetch, scramble, splat, store

EXACT_BELOW = 5_000
"""Corpora with fewer tokens are sampled strictly one token after another."""


class Tokens(Enum):
    """A part of every block, as columns of `Layout.bounds`."""

    TRAINING = (0, 1)
    HELD_OUT = (1, 2)
    ALL = (0, 2)


class Sampler:
    """One Markov chain. A token is in no count until `assign` or `admit` gives it a topic."""

    def __init__(
        self, corpus: Corpus, held_out: Bools, alpha: Floats, beta: float, seed: int, threads: Threads
    ) -> None:
        self.num_topics, self.alpha, self.beta = len(alpha), alpha, beta
        self.layout = arrange(corpus, held_out, choose_parts(len(corpus.words)))
        self.batch = 1 if len(corpus.words) < EXACT_BELOW else STREAMS
        width = padded_width(self.num_topics)
        self.topics = np.zeros(len(corpus.words), np.uint16)
        self.doc_topic = aligned_zeros((len(corpus), width), np.int32)
        self.word_topic = aligned_zeros((corpus.vocabulary_size, width), np.int32)
        self.topic_totals = np.zeros(width, np.int32)
        self._random, self._threads = np.random.default_rng(seed), threads
        # Each part has its own copy of the totals, a page away from its neighbour's, and room for sums.
        self._part_totals = aligned_zeros((self.layout.parts, width + 1024), np.int32)[:, :width]
        self._scratch = aligned_zeros((self.layout.parts, (STREAMS + 2) * width + 1024), np.float32)

    def assign(self, tokens: Tokens, document_topics: Ints | None = None) -> None:
        """Start tokens in their document's topic or, with none given, in uniformly random ones."""
        for span in self.spans(tokens):
            documents, topics = self.layout.documents[span], self.topics[span]
            if document_topics is None:
                topics[:] = self._random.integers(self.num_topics, size=len(topics))
            else:
                topics[:] = document_topics[documents]
            _add_counts(documents, self.layout.rows[span], topics, self.doc_topic, self.word_topic, self.topic_totals)

    def admit(self, tokens: Tokens) -> None:
        """Start tokens in topics drawn given all the tokens that are already counted."""
        self._run(tokens, counted=False)

    def sweep(self, tokens: Tokens) -> None:
        """Redraw each token's topic once."""
        self._run(tokens, counted=True)

    def spans(self, tokens: Tokens) -> Iterator[slice]:
        return (slice(*block) for block in self.layout.bounds[..., tokens.value].reshape(-1, 2).tolist())

    def _run(self, tokens: Tokens, counted: bool) -> None:
        state = (self.layout.documents, self.layout.rows, self.topics, self.doc_topic, self.word_topic)
        sample = partial(_sample, *state, padded(self.alpha), self.beta, self.num_topics, self.batch, counted)
        self._over_blocks(tokens, sample)

    def _over_blocks(self, tokens: Tokens, sample: Callable[[int, int, int, Ints, Floats], None]) -> None:
        """`sample` gets a block's start and stop, a seed, its own topic totals and room for sums."""
        parts, bounds = self.layout.parts, self.layout.bounds[..., tokens.value].tolist()
        seeds = self._random.integers(2**63, size=(parts, parts)).tolist()

        def sample_block(shift: int, word_part: int) -> None:
            start, stop = bounds[(word_part + shift) % parts][word_part]
            sample(start, stop, seeds[shift][word_part], self._part_totals[word_part], self._scratch[word_part])

        for shift in range(parts):
            self._part_totals[:] = self.topic_totals
            self._threads.map(partial(sample_block, shift), range(parts))
            self.topic_totals += (self._part_totals - self.topic_totals).sum(axis=0, dtype=np.int32)


@kernel
def _add_counts(documents: Ints, rows: Ints, topics: Ints, doc_topic: Ints, word_topic: Ints, totals: Ints) -> None:
    for token in range(len(topics)):
        doc_topic[documents[token], topics[token]] += 1
        word_topic[rows[token], topics[token]] += 1
        totals[topics[token]] += 1


@kernel
def _sample(
    documents: Ints,
    rows: Ints,
    topics: Ints,
    doc_topic: Ints,
    word_topic: Ints,
    alphas: Floats,
    beta: float,
    num_topics: int,
    batch: int,
    counted: bool,
    start: int,
    stop: int,
    seed: int,
    topic_totals: Ints,
    scratch: Floats,
) -> None:
    """Redraw tokens `start` to `stop`. A batch goes through each step together, which hides the steps' latency."""
    document, row, topic = pointer(documents), pointer(rows), pointer(topics)
    n_dk, n_vk, n_k, alpha = pointer(doc_topic), pointer(word_topic), pointer(topic_totals), pointer(alphas)
    width = len(alphas)
    inverse, remainder, running = pointer(scratch), pointer(scratch[width:]), pointer(scratch[2 * width :])
    betas, beta_sum = splat(beta), splat(beta * len(word_topic))
    state: Any = scramble(np.uint64(seed))

    for first in range(start, stop, batch):
        size = min(batch, stop - first)
        if counted:
            for token in range(first, first + size):
                old = topic[token]
                n_dk[document[token] * width + old] -= 1
                n_vk[row[token] * width + old] -= 1
                n_k[old] -= 1
        for k in range(0, width, LANES):
            store(inverse, k, splat(1.0) / (load(n_k, k) + beta_sum))

        for slot in range(size):
            token = first + slot
            d, v, ahead = document[token] * width, row[token] * width, row[min(token + batch, stop - 1)] * width
            total = splat(0.0)
            for k in range(0, width, LANES):
                prefetch(n_vk, ahead + k)
                total += (load(n_dk, d + k) + load(alpha, k)) * load(inverse, k) * (load(n_vk, v + k) + betas)
                store(running, slot * width + k, total)

        for slot in range(size):
            state, uniform = next_uniform(state)
            topic[first + slot], remainder[slot] = pick_lane(load(running, (slot + 1) * width - LANES), uniform)
        for slot in range(size):
            topic[first + slot] = pick_outcome(running, slot * width, num_topics, topic[first + slot], remainder[slot])

        for token in range(first, first + size):
            new = topic[token]
            n_dk[document[token] * width + new] += 1
            n_vk[row[token] * width + new] += 1
            n_k[new] += 1
