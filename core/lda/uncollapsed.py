"""Gibbs sampling for LDA with θ and φ kept as variables. A sweep draws, in turn,

    z_i  with probability proportional to θ_dk φ_kv
    θ_d  from Dirichlet(n_d + α)
    φ_k  from Dirichlet(n_k + β)

Given θ and φ the tokens are independent, so unlike the collapsed sampler this one is exact on any number of threads.
It needs more sweeps, because each moves less.
"""

from typing import Any

import numpy as np

from core.compute.arrays import LANES, Floats, Ints, aligned_zeros
from core.compute.draws import next_uniform, pick, scramble
from core.compute.jit import kernel
from core.compute.parallel import Threads, even_blocks
from core.compute.simd import lane_sum, load, pointer, prefetch, splat, store
from core.lda.dense import DenseSampler
from core.lda.layout import Layout
from core.lda.sampler import Tokens

_SMALLEST = 1e-18
"""A draw is raised to this, so that a product of two is never zero or subnormal in float32."""


class UncollapsedSampler(DenseSampler):
    def __init__(self, layout: Layout, alpha: Floats, beta: float, seed: int, threads: Threads) -> None:
        super().__init__(layout, alpha, beta, seed, threads)
        self._theta, self._phi = (aligned_zeros(counts.shape, np.float32) for counts in self._matrices)

    def sweep(self, tokens: Tokens) -> None:
        """θ and φ are drawn first, from the counts that the last sweep left, which is the same cycle."""
        with self._borrowing():
            self._draw_gammas(self.doc_topic, self.alpha, self._theta)  # A row's scale cancels out of a token's draw.
            totals = self._draw_gammas(self.word_topic, self.beta, self._phi).astype(np.float32)
        self._phi[:, : self.num_topics] = np.maximum(self._phi[:, : self.num_topics] / totals, _SMALLEST)
        state = (self.layout.documents, self.layout.rows, self.topics, *self._matrices, self._theta, self._phi)

        def sample(document_part: int, word_part: int, seed: int, totals: Ints) -> None:
            start, stop = self._bounds[tokens][document_part][word_part]
            _sample(*state, self.num_topics, start, stop, seed, totals, self._scratch[word_part])

        self._over_blocks(sample)

    def _draw_gammas(self, counts: Ints, prior: Floats | float, draws: Floats) -> Floats:
        """Returns the columns' sums."""
        blocks = even_blocks(len(counts), 8 * self.num_topics)
        used = slice(self.num_topics)

        def draw(job: tuple[slice, np.random.Generator]) -> Floats:
            rows, random = job
            gammas = draws[rows, used] = np.maximum(random.standard_gamma(counts[rows, used] + prior), _SMALLEST)
            sums: Floats = gammas.sum(axis=0)
            return sums

        jobs = list(zip(blocks, self._random.spawn(len(blocks)), strict=True))
        totals: Floats = np.sum(self._threads.map(draw, jobs), axis=0)
        return totals


@kernel
def _sample(
    documents: Ints,
    rows: Ints,
    topics: Ints,
    doc_topic: Ints,
    word_topic: Ints,
    thetas: Floats,
    phis: Floats,
    num_topics: int,
    start: int,
    stop: int,
    seed: int,
    topic_totals: Ints,
    scratch: Floats,
) -> None:
    n_dk, n_vk, n_k = pointer(doc_topic), pointer(word_topic), pointer(topic_totals)
    theta = pointer(thetas)
    phi = pointer(phis)
    running = pointer(scratch)
    width = thetas.shape[1]
    state: Any = scramble(np.uint64(seed))
    for token in range(start, stop):
        d = documents[token] * width
        v = rows[token] * width
        ahead = rows[min(token + 8, stop - 1)] * width
        total = splat(0.0)
        for k in range(0, width, LANES):
            prefetch(phi, ahead + k)
            total += load(theta, d + k) * load(phi, v + k)
            store(running, k, total)
        state, uniform = next_uniform(state)
        old = topics[token]
        new = pick(running, total, num_topics, uniform * lane_sum(total))
        if new != old:
            topics[token] = new
            n_dk[d + old], n_vk[v + old], n_k[old] = n_dk[d + old] - 1, n_vk[v + old] - 1, n_k[old] - 1
            n_dk[d + new], n_vk[v + new], n_k[new] = n_dk[d + new] + 1, n_vk[v + new] + 1, n_k[new] + 1
