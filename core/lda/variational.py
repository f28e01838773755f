"""Variational EM for LDA (Blei, Ng and Jordan, 2003), with a Dirichlet on φ as well as on θ.

With ψ the digamma function, γ_d = α + n_d and λ_k = β + n_k, the E step repeats for each document

    r_dvk ∝ exp(ψ(γ_dk)) exp(ψ(λ_kv) − ψ(Σ_v λ_kv))        n_dk = Σ_v c_dv r_dvk

and the M step sets n_kv = Σ_d c_dv r_dvk. Then α and β move to maximise the same bound.
"""

import math
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.special import digamma, gammaln, polygamma

from core.compute.arrays import LANES, Floats, Ints, aligned_zeros, padded_width
from core.compute.groups import cluster_totals
from core.compute.jit import inline, kernel
from core.compute.parallel import Threads, even_blocks
from core.compute.points import Product, blocks_of
from core.compute.simd import keep_alive, lane_sum, load, pointer, splat, store
from core.lda.counts import Counts
from core.lda.loans import seed_counts
from core.lda.model import Lda, LdaFit, LdaJob
from core.lda.priors import LARGEST_ALPHA, SMALLEST_ALPHA, Histogram, better_beta
from core.progress import StopReason

_MOST_ITERATIONS = 200
_LEVEL = 1e-3
"""Converged, once an iteration moves the bound by less than this for each token."""
_MOST_PASSES, _SETTLED = 30, 0.002
"""A document is done once a pass moves this share of its tokens, or less."""
_INHERITED_BLUR = 0.2
_NEGLIGIBLE_COUNT, _SMALLEST = 1e-6, 1e-18


def fit_variational(job: LdaJob, clusters: Ints | None, alpha: Floats, beta: float) -> LdaFit:
    """The held-out documents join in the last iteration."""
    corpus = job.whole()
    held_out = job.held_out
    params = job.params
    threads = job.threads
    bags = corpus.bag_of_words()
    trace: list[tuple[int, float]] = []
    documents = _Documents(bags[~held_out], threads)
    shape = (corpus.vocabulary_size, len(alpha))
    word_topic: Floats = np.random.default_rng(job.seed).gamma(100, 0.01, shape)
    if clusters is not None:  # Blurred, since exp ψ would bar for good a word from a topic in which it starts absent.
        word_topic += cluster_totals(documents.bags, clusters[~held_out], len(alpha)).T
    lent: Floats | float = 0.0
    if job.start:
        word_topic = job.start.word_counts.T + _INHERITED_BLUR * word_topic
        lent = seed_counts(job.start, job.corpus, job.counted).T

    def iterate() -> Floats:
        nonlocal word_topic, alpha, beta
        job.progress("fitting", len(trace) / (params.iterations or len(trace) + 10))
        doc_topic, word_topic, bound, mean_logs = documents.expect(word_topic + lent, alpha, beta)
        trace.append((len(trace) + 1, bound))
        if params.optimize_priors:
            alpha = likeliest_dirichlet(alpha, mean_logs) if len(alpha) > 1 else alpha
            counts, totals = (Histogram.of_values(each.round(2)) for each in (word_topic, word_topic.sum(axis=0)))
            beta = better_beta(beta, counts, totals, len(word_topic))
        return doc_topic

    reason = StopReason.ITERATION_LIMIT
    while len(trace) < (params.iterations or _MOST_ITERATIONS) - 1:
        iterate()
        if params.iterations is None and len(trace) > 3 and abs(trace[-1][1] - trace[-2][1]) < _LEVEL:
            reason = StopReason.CONVERGED
            break
    if held_out.any():
        job.score_held_out(Lda(_sparse(word_topic.T), alpha, beta, job.seed))
        documents = _Documents(bags, threads)
    doc_topic = iterate()
    counts = Counts(_sparse(word_topic), _sparse(doc_topic))
    return LdaFit(alpha, beta, counts, counts, len(trace), reason, trace)


def likeliest_dirichlet(alpha: Floats, mean_logs: Floats) -> Floats:
    """Given the mean of E[log θ], by Newton's method. The Hessian is a diagonal plus a constant, so a step is O(K)."""
    for _ in range(20):
        slopes = digamma(alpha.sum()) - digamma(alpha) + mean_logs
        curves = -polygamma(1, alpha)
        shared = (slopes / curves).sum() / (1 / polygamma(1, alpha.sum()) + (1 / curves).sum())
        alpha = np.clip(np.maximum(alpha - (slopes - shared) / curves, alpha / 2), SMALLEST_ALPHA, LARGEST_ALPHA)
    return alpha


class _Documents:
    def __init__(self, bags: csr_array, threads: Threads) -> None:
        self.bags, self._threads = bags, threads
        # Where each entry goes in the transpose, which is then never rebuilt.
        self._flipped = csr_array(csr_array((np.arange(bags.nnz), bags.indices, bags.indptr), bags.shape).T)

    def expect(self, word_topic: Floats, alpha: Floats, beta: float) -> tuple[Floats, Floats, float, Floats]:
        """n_dk, n_vk, the bound for each token, and the mean of E[log θ] over documents."""
        bags, threads, (size, count) = self.bags, self._threads, word_topic.shape
        totals = word_topic.sum(axis=0) + size * beta
        phi = aligned_zeros((size, padded_width(count)), np.float32)

        def weigh_words(rows: slice) -> float:
            return _weigh_words(word_topic[rows], beta, digamma(totals), phi[rows])

        bound = sum(threads.map(weigh_words, even_blocks(size, 8 * count)))
        bound += count * gammaln(size * beta) - gammaln(totals).sum()
        theta, doc_topic = (aligned_zeros((bags.shape[0], phi.shape[1]), np.float32) for _ in range(2))
        ratios = np.empty(bags.nnz, np.float32)

        def infer(rows: slice) -> tuple[float, Floats]:
            starts = bags.indptr[rows.start : rows.stop + 1]
            logs = np.zeros(count)
            return _infer(starts, bags.indices, bags.data, phi, alpha, theta[rows], doc_topic[rows], ratios, logs), logs

        bounds, logs = zip(*threads.map(infer, blocks_of(bags, 20_000)), strict=True)
        by_word = self._flipped
        flipped = csr_array((ratios[by_word.data], by_word.indices, by_word.indptr), by_word.shape)
        expected = (Product(theta)(flipped, threads) * phi)[:, :count].astype(np.float64)
        per_token = (bound + sum(bounds)) / bags.data.sum(dtype=np.float64)
        mean_logs = np.sum(logs, axis=0) / np.count_nonzero(np.diff(bags.indptr))
        return doc_topic[:, :count], expected, float(per_token), mean_logs


def _sparse(counts: Floats) -> csr_array:
    return csr_array(np.where(counts > _NEGLIGIBLE_COUNT, counts, 0).astype(np.float32))


@inline
def _digamma(x: Any) -> Any:
    """Four steps of ψ(x) = ψ(x + 1) − 1/x, and then the asymptotic series."""
    far = x + 4
    square = 1 / (far * far)
    near = (2 * x + 3) * (1 / (x * (x + 3)) + 1 / ((x + 1) * (x + 2)))
    return np.log(far) - 0.5 / far - square * (1 / 12 - square * (1 / 120 - square / 252)) - near


@kernel
def _weigh_words(word_topic: Floats, beta: float, digamma_totals: Floats, phi: Floats) -> float:
    """Fills `phi` with exp E[log φ], and returns these words' part of the bound."""
    bound = 0.0
    of_absent = _digamma(beta)
    log_gamma_beta = math.lgamma(beta)
    for word in range(len(word_topic)):
        for k in range(word_topic.shape[1]):
            count = word_topic[word, k]
            expected = of_absent - digamma_totals[k]
            if count > _NEGLIGIBLE_COUNT * beta:
                expected = _digamma(count + beta) - digamma_totals[k]
                bound += math.lgamma(count + beta) - log_gamma_beta - count * expected
            phi[word, k] = np.exp(expected) if expected > -41 else _SMALLEST
    return bound


@kernel
def _infer(
    starts: Ints,
    words: Ints,
    counts: Floats,
    phis: Floats,
    alpha: Floats,
    thetas: Floats,
    doc_topic: Floats,
    ratios: Floats,
    logs: Floats,
) -> float:
    """The E step. It leaves exp E[log θ] in `thetas`, and each count over its normaliser in `ratios`."""
    width, bound = phis.shape[1], 0.0
    sums, gamma = np.empty(width, np.float32), np.empty(len(alpha))
    phi, theta, pulled = pointer(phis), pointer(thetas), pointer(sums)
    alpha_sum = log_normaliser = 0.0
    for k in range(len(alpha)):
        alpha_sum, log_normaliser = alpha_sum + alpha[k], log_normaliser - math.lgamma(alpha[k])
    for document in range(len(starts) - 1):
        start = starts[document]
        stop = starts[document + 1]
        row = document * width
        length = 0.0
        for at in range(start, stop):
            length += counts[at]
        if not length:
            continue
        for k in range(len(alpha)):
            gamma[k] = alpha[k] + length / len(alpha)
        shift = _digamma(alpha_sum + length)
        for _ in range(_MOST_PASSES):
            for k in range(len(alpha)):
                theta[row + k] = max(np.exp(_digamma(gamma[k]) - shift), _SMALLEST)
            for at in range(start, stop):
                total = splat(0.0)
                for k in range(0, width, LANES):
                    total += load(theta, row + k) * load(phi, words[at] * width + k)
                ratios[at] = counts[at] / lane_sum(total)
            for k in range(0, width, LANES):
                total = splat(0.0)
                for at in range(start, stop):
                    total += splat(ratios[at]) * load(phi, words[at] * width + k)
                store(pulled, k, total)
            moved = 0.0
            for k in range(len(alpha)):
                doc_topic[document, k] = theta[row + k] * pulled[k]
                moved += abs(alpha[k] + doc_topic[document, k] - gamma[k])
                gamma[k] = alpha[k] + doc_topic[document, k]
            if moved <= 2 * _SETTLED * length:
                break
        bound += log_normaliser + math.lgamma(alpha_sum) - math.lgamma(alpha_sum + length)
        for k in range(len(alpha)):
            bound += math.lgamma(gamma[k]) - doc_topic[document, k] * np.log(theta[row + k])
            logs[k] += _digamma(gamma[k]) - shift
        for at in range(start, stop):
            bound += counts[at] * np.log(counts[at] / ratios[at])
    keep_alive(sums)
    return bound
