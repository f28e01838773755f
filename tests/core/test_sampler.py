from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.optimize import minimize
from scipy.sparse import csr_array
from scipy.special import gammaln
from scipy.stats import chisquare

from core.compute.arrays import LANES, padded
from core.compute.draws import next_uniforms, pick, pick_each, scramble
from core.compute.parallel import Threads
from core.compute.shards import Shards
from core.compute.simd import lane_sum, load, pointer, splat, store
from core.lda import dense
from core.lda.dense import DenseSampler
from core.lda.fold_in import fold_in
from core.lda.layout import choose_parts
from core.lda.loans import Loan
from core.lda.priors import Evidence, Histogram
from core.lda.sampler import Tokens
from core.lda.sparse import SparseSampler
from core.lda.spread import SpreadSampler
from core.lda.uncollapsed import UncollapsedSampler
from tests.samples import corpus_of, planted

collapsed = pytest.mark.parametrize("kind", [DenseSampler, SparseSampler])


def started(corpus, alpha, beta, seed=0, threads=1, kind=DenseSampler):
    layout = kind.arrange(corpus, np.zeros(len(corpus), bool))
    sampler = kind(layout, np.array(alpha, float), beta, seed, Threads(threads))
    sampler.assign(Tokens.ALL)
    return sampler


def tokens_of(sampler):
    """Each token's document and word."""
    layout, words = sampler.layout, np.argsort(sampler.layout.row_of_word)
    if isinstance(sampler, SparseSampler):
        return np.repeat(np.arange(len(layout.rows)), layout.rows.lengths), words[layout.rows.words]
    return layout.documents, words[layout.rows]


def counted(rows, topics, shape):
    counts = np.zeros(shape, int)
    np.add.at(counts, (rows, topics), 1)
    return counts


def log_joint(doc_topic, word_topic, alpha, beta):
    def polya(counts, prior):
        each = gammaln(counts + prior).sum() - len(counts) * gammaln(prior).sum()
        return each - (gammaln(counts.sum(axis=1) + prior.sum()) - gammaln(prior.sum())).sum()

    return polya(doc_topic, np.asarray(alpha)) + polya(word_topic.T, np.full(len(word_topic), beta))


@pytest.mark.parametrize(
    "kind", [DenseSampler, SparseSampler, pytest.param(UncollapsedSampler, marks=pytest.mark.slow)]
)
def test_the_sampler_visits_states_as_the_exact_posterior_says(kind):
    corpus, alpha, beta, sweeps = corpus_of([[0, 0, 1], [1, 2]], 3), [0.3, 0.7, 1.2], 0.4, 60_000
    sampler = started(corpus, alpha, beta, kind=kind)
    (documents, words), states = tokens_of(sampler), list(product(range(3), repeat=5))
    exact = np.exp([log_joint(counted(documents, z, (2, 3)), counted(words, z, (3, 3)), alpha, beta) for z in states])
    visits = Counter()
    thinning = 4 if kind is UncollapsedSampler else 1  # Its sweeps move less, so that neighbours are more alike.
    for _ in range(sweeps):
        for _ in range(thinning):
            sampler.sweep(Tokens.ALL)
        visits[tuple(sampler.topics.tolist())] += 1
    seen = np.array([visits[state] for state in states]) / sweeps
    assert np.abs(seen - exact / exact.sum()).sum() / 2 < 0.03  # Noise alone gives about 0.02.


@pytest.mark.parametrize(("num_topics", "beta", "margin"), [(4, 0.05, 0.004), (40, 0.5, 0.01)])
def test_every_sampler_settles_where_drawing_one_by_one_does(monkeypatch, num_topics, beta, margin):
    corpus, alpha = (
        planted(num_documents=150, length=40, num_topics=4, vocabulary_size=100)[0],
        np.full(num_topics, 0.2),
    )

    def settled(sampler):
        values = []
        for sweep in range(1_500):
            sampler.sweep(Tokens.ALL)
            if sweep >= 300 and sweep % 4 == 0:
                values.append(log_joint(*(n.toarray() for n in reversed(vars(sampler.counts()).values())), alpha, beta))
        return np.mean(values) / len(corpus.words)

    faster = [settled(started(corpus, alpha, beta, kind=kind)) for kind in (DenseSampler, SparseSampler)]
    monkeypatch.setattr(dense, "EXACT_BELOW", 10**9)
    assert faster == pytest.approx([settled(started(corpus, alpha, beta))] * 2, abs=margin)


@collapsed
@pytest.mark.parametrize("is_spread", [False, True])
def test_a_loan_acts_as_a_prior_and_is_in_no_count(kind, is_spread):
    corpus, none, alpha = corpus_of([[0], []], 2), np.zeros(2, bool), np.array([0.5, 0.5, 0.5])
    if is_spread:
        sampler = SpreadSampler(
            kind, Shards.of([corpus.span(slice(0, 1)), corpus.span(slice(1, 2))]), none, alpha, 1.0, 0
        )
    else:
        sampler = kind(kind.arrange(corpus, none), alpha, 1.0, 0, Threads())
    lent = csr_array(np.array([[3, 0, 0], [1, 6, 0]], np.int32))
    sampler.loan = Loan(lent, np.array([2, 0], np.int32), np.array([1, 0], np.int32))
    sampler.admit(Tokens.ALL)
    for _ in range(1_000):
        sampler.sweep(Tokens.ALL)
        sampler.add_to_sums()
    weights, sums = np.array([0.5 * 4 / 6, 0.5 * 1 / 8, 1.5 * 1 / 2]), sampler.take_sums()
    for counts in (sums.doc_topic, sums.word_topic):
        np.testing.assert_allclose(counts.toarray() / 1_000, [weights / weights.sum(), [0, 0, 0]], atol=0.04)


@pytest.mark.parametrize(("num_topics", "length"), [(3, 5), (18, 3)])
def test_fold_in_gives_the_exact_posterior_mean(num_topics, length):
    random = np.random.default_rng(1)
    phi, alpha = random.dirichlet(np.ones(4), num_topics), random.uniform(0.05, 0.6, num_topics)
    words = random.integers(4, size=length)
    states = np.array(list(product(range(num_topics), repeat=length)))
    counts = (states[:, :, None] == np.arange(num_topics)).sum(axis=1)
    weights = phi[states, words].prod(axis=1) * np.exp(gammaln(counts + alpha).sum(axis=1))
    exact = (weights @ counts / weights.sum() + alpha) / (length + alpha.sum())
    theta = fold_in(corpus_of([words], 4), padded(phi.T), alpha, 0, 100_000, Threads())
    np.testing.assert_allclose(theta[0], exact, atol=0.003)


def test_fold_in_stays_finite_for_one_rare_word_repeated_under_tiny_priors():
    phi = np.array([[1 - 1e-20, 1e-20], [1 - 1e-21, 1e-21]])
    theta = fold_in(corpus_of([[1] * 100_000], 2), padded(phi.T), np.full(2, 1e-12), 0, 24, Threads())
    assert theta.sum() == pytest.approx(1)
    assert theta.min() > 0


def assert_counts_follow_from_tokens(sampler, corpus):
    (documents, words), topics, counts = tokens_of(sampler), sampler.topics, sampler.counts()
    assert topics.max(initial=0) < sampler.num_topics
    np.testing.assert_array_equal(counts.doc_topic.toarray(), counted(documents, topics, counts.doc_topic.shape))
    np.testing.assert_array_equal(counts.word_topic.toarray(), counted(words, topics, counts.word_topic.shape))
    np.testing.assert_array_equal(sampler.topic_totals[: sampler.num_topics], counts.word_topic.sum(axis=0))
    np.testing.assert_array_equal(counts.doc_topic.sum(axis=1), corpus.lengths)
    np.testing.assert_array_equal(counts.word_topic.sum(axis=1), corpus.word_counts())


@collapsed
@given(
    st.lists(st.lists(st.integers(0, 7), max_size=30), min_size=1, max_size=8),
    st.sampled_from([1, 2, 15, 16, 17, 49]),
    st.sampled_from([1e-12, 0.1, 1e6]),
)
def test_counts_follow_from_tokens_after_every_sweep(kind, documents, num_topics, prior):
    corpus = corpus_of(documents, 8)
    sampler = started(corpus, [prior] * num_topics, prior, kind=kind)
    for _ in range(3):
        sampler.sweep(Tokens.ALL)
        assert_counts_follow_from_tokens(sampler, corpus)


@collapsed
def test_blocks_conserve_counts_and_give_one_chain_at_any_thread_count(kind):
    corpus, _ = planted(num_documents=2_000, length=400)
    samplers = [started(corpus, [0.1] * 20, 0.01, threads=threads, kind=kind) for threads in (1, 2, 4)]
    assert choose_parts(len(corpus.words)) == 4
    for _ in range(2):
        for sampler in samplers:
            sampler.sweep(Tokens.ALL)
            assert_counts_follow_from_tokens(sampler, corpus)
            np.testing.assert_array_equal(sampler.topics, samplers[0].topics)


@njit
def draw_both_ways(running, outcomes, uniform):
    width, totals = len(running) // LANES, load(pointer(running), len(running) - LANES)
    chosen = np.empty(LANES, np.float32)
    store(pointer(chosen), 0, pick_each(pointer(running), width, outcomes, splat(uniform)))
    return pick(pointer(running), totals, outcomes, uniform * lane_sum(totals)), chosen


@njit
def draw_many(running, outcomes, count):
    state, chosen = scramble(np.uint64(0)), np.empty(count * LANES, np.float32)
    for at in range(count):
        state, uniforms = next_uniforms(state)
        store(pointer(chosen), at * LANES, pick_each(pointer(running), len(running) // LANES, outcomes, uniforms))
    return chosen.astype(np.int64)


def running_sums(weights):
    return np.tile(padded(np.array(weights)).reshape(-1, LANES).cumsum(axis=0).ravel(), LANES)


@given(st.lists(st.floats(2.0**-100, 2.0**30, width=32), min_size=1, max_size=70))
def test_the_most_extreme_random_numbers_draw_a_valid_topic(weights):
    for uniform, allowed in ((0, [0]), (1 - 2**-24, range(len(weights)))):
        one, each = draw_both_ways(running_sums(weights), len(weights), np.float32(uniform))
        assert {one, *each.tolist()} <= set(allowed)


@pytest.mark.parametrize("outcomes", [3, 20, 75])
def test_draws_follow_their_weights_and_neighbouring_lanes_are_independent(outcomes):
    weights = np.random.default_rng(0).dirichlet(np.full(outcomes, 3))
    pairs = draw_many(running_sums(weights), outcomes, 100_000).reshape(-1, 2)
    seen = np.bincount(pairs @ [outcomes, 1], minlength=outcomes**2)
    assert chisquare(seen, np.outer(weights, weights).ravel() * len(pairs)).pvalue > 0.001


@collapsed
def test_the_likelihood_and_the_learned_priors_match_the_plain_formula_and_its_maximum(kind):
    corpus, _ = planted(num_topics=3, length=150)
    alpha, beta = np.full(3, 0.1), 0.01
    sampler = started(corpus, alpha, beta, kind=kind)
    for _ in range(60):
        sampler.sweep(Tokens.ALL)
    evidence = Evidence.of(sampler.histograms(), Histogram.of_values(corpus.lengths), corpus.vocabulary_size)
    counts = (sampler.counts().doc_topic.toarray(), sampler.counts().word_topic.toarray())
    assert evidence.log_likelihood(alpha, beta) == pytest.approx(log_joint(*counts, alpha, beta), rel=1e-12)

    for _ in range(20):
        alpha, beta = evidence.better_alpha(alpha), evidence.better_beta(beta)
    best = minimize(
        lambda logs: -log_joint(*counts, np.exp(logs[:3]), np.exp(logs[3])), np.full(4, -2.0), method="Nelder-Mead"
    )
    np.testing.assert_allclose([*alpha, beta], np.exp(best.x), rtol=0.01)
