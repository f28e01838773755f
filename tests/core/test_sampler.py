from collections import Counter
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit
from scipy.optimize import minimize
from scipy.special import gammaln

from core.arrays import LANES, padded
from core.corpus import Corpus
from core.lda import sampler as sampler_module
from core.lda.fold_in import fold_in
from core.lda.priors import Evidence, Histogram
from core.lda.sampler import Sampler, Tokens
from core.lda.uncollapsed import UncollapsedSampler
from core.parallel import Threads
from core.simd import load, pick_lane, pick_outcome, pointer
from tests.samples import planted


def started(corpus, alpha, beta, seed=0, threads=1, kind=Sampler):
    sampler = kind(corpus, np.zeros(len(corpus), bool), np.array(alpha, float), beta, seed, Threads(threads))
    sampler.assign(Tokens.ALL)
    return sampler


def counted(rows, topics, shape):
    counts = np.zeros(shape, int)
    np.add.at(counts, (rows, topics), 1)
    return counts


def log_joint(doc_topic, word_topic, alpha, beta):
    def polya(counts, prior):
        each = gammaln(counts + prior).sum() - len(counts) * gammaln(prior).sum()
        return each - (gammaln(counts.sum(axis=1) + prior.sum()) - gammaln(prior.sum())).sum()

    return polya(doc_topic, np.asarray(alpha)) + polya(word_topic.T, np.full(len(word_topic), beta))


@pytest.mark.parametrize("kind", [Sampler, UncollapsedSampler])
def test_the_sampler_visits_states_as_the_exact_posterior_says(kind):
    corpus, alpha, beta, sweeps = Corpus.from_lists([[0, 0, 1], [1, 2]], 3), [0.3, 0.7, 1.2], 0.4, 60_000
    sampler = started(corpus, alpha, beta, kind=kind)
    layout, states = sampler.layout, list(product(range(3), repeat=5))
    exact = np.exp(
        [log_joint(counted(layout.documents, z, (2, 3)), counted(layout.rows, z, (3, 3)), alpha, beta) for z in states]
    )
    visits = Counter()
    for _ in range(sweeps):
        for _ in range(1 if kind is Sampler else 4):  # Its sweeps move less, so that neighbours are more alike.
            sampler.sweep(Tokens.ALL)
        visits[tuple(sampler.topics.tolist())] += 1
    seen = np.array([visits[state] for state in states]) / sweeps
    assert np.abs(seen - exact / exact.sum()).sum() / 2 < 0.03  # Noise alone gives about 0.02.


def test_drawing_in_batches_settles_where_drawing_one_by_one_does(monkeypatch):
    corpus, _ = planted(num_documents=150, length=40, num_topics=4, vocabulary_size=100)

    def settled(exact_below):
        monkeypatch.setattr(sampler_module, "EXACT_BELOW", exact_below)
        sampler, values = started(corpus, [0.2] * 4, 0.05), []
        for _ in range(1_500):
            sampler.sweep(Tokens.ALL)
            values.append(log_joint(sampler.doc_topic[:, :4], sampler.word_topic[:, :4], [0.2] * 4, 0.05))
        return np.mean(values[300:]) / len(corpus.words)

    assert settled(0) == pytest.approx(settled(10**9), abs=0.004)


@pytest.mark.parametrize(("num_topics", "length"), [(3, 5), (18, 3)])
def test_fold_in_gives_the_exact_posterior_mean(num_topics, length):
    random = np.random.default_rng(1)
    phi, alpha = random.dirichlet(np.ones(4), num_topics), random.uniform(0.05, 0.6, num_topics)
    words = random.integers(4, size=length)
    states = np.array(list(product(range(num_topics), repeat=length)))
    counts = (states[:, :, None] == np.arange(num_topics)).sum(axis=1)
    weights = phi[states, words].prod(axis=1) * np.exp(gammaln(counts + alpha).sum(axis=1))
    exact = (weights @ counts / weights.sum() + alpha) / (length + alpha.sum())
    theta = fold_in(Corpus.from_lists([words], 4), padded(phi.T), alpha, 0, 100_000, Threads())
    np.testing.assert_allclose(theta[0], exact, atol=0.003)


def test_fold_in_stays_finite_for_one_rare_word_repeated_under_tiny_priors():
    phi = np.array([[1 - 1e-20, 1e-20], [1 - 1e-21, 1e-21]])
    theta = fold_in(Corpus.from_lists([[1] * 100_000], 2), padded(phi.T), np.full(2, 1e-12), 0, 24, Threads())
    assert theta.sum() == pytest.approx(1)
    assert theta.min() > 0


def assert_counts_follow_from_tokens(sampler, corpus):
    layout, topics = sampler.layout, sampler.topics
    assert topics.max(initial=0) < sampler.num_topics
    np.testing.assert_array_equal(sampler.doc_topic, counted(layout.documents, topics, sampler.doc_topic.shape))
    np.testing.assert_array_equal(sampler.word_topic, counted(layout.rows, topics, sampler.word_topic.shape))
    np.testing.assert_array_equal(sampler.topic_totals, sampler.word_topic.sum(axis=0))
    np.testing.assert_array_equal(sampler.doc_topic.sum(axis=1), corpus.lengths)
    np.testing.assert_array_equal(sampler.word_topic.sum(axis=1)[layout.row_of_word], corpus.word_counts())


@given(
    st.lists(st.lists(st.integers(0, 7), max_size=30), min_size=1, max_size=8),
    st.sampled_from([1, 2, 15, 16, 17, 49]),
    st.sampled_from([1e-12, 0.1, 1e6]),
)
def test_counts_follow_from_tokens_after_every_sweep(documents, num_topics, prior):
    corpus = Corpus.from_lists(documents, 8)
    sampler = started(corpus, [prior] * num_topics, prior)
    for _ in range(3):
        sampler.sweep(Tokens.ALL)
        assert_counts_follow_from_tokens(sampler, corpus)


def test_blocks_conserve_counts_and_give_one_chain_at_any_thread_count():
    corpus, _ = planted(num_documents=2_000, length=400)
    samplers = [started(corpus, [0.1] * 20, 0.01, threads=threads) for threads in (1, 2, 4)]
    assert samplers[0].layout.parts == 4
    for _ in range(2):
        for sampler in samplers:
            sampler.sweep(Tokens.ALL)
            assert_counts_follow_from_tokens(sampler, corpus)
            np.testing.assert_array_equal(sampler.topics, samplers[0].topics)


@njit
def draw(running, outcomes, uniform):
    lane, remainder = pick_lane(load(pointer(running), len(running) - LANES), uniform)
    return pick_outcome(pointer(running), 0, outcomes, lane, remainder)


@given(st.lists(st.floats(2.0**-100, 2.0**30, width=32), min_size=1, max_size=70))
def test_the_most_extreme_random_numbers_draw_a_valid_topic(weights):
    running = padded(np.array(weights)).reshape(-1, LANES).cumsum(axis=0).ravel()
    assert draw(running, len(weights), np.float32(0)) == 0
    assert 0 <= draw(running, len(weights), np.float32(1 - 2**-24)) < len(weights)


def test_the_likelihood_and_the_learned_priors_match_the_plain_formula_and_its_maximum():
    corpus, _ = planted(num_topics=3, length=150)
    alpha, beta = np.full(3, 0.1), 0.01
    sampler = started(corpus, alpha, beta)
    for _ in range(60):
        sampler.sweep(Tokens.ALL)
    evidence = Evidence.of(sampler, Histogram.of_values(corpus.lengths), Threads())
    counts = (sampler.doc_topic[:, :3], sampler.word_topic[:, :3])
    assert evidence.log_likelihood(alpha, beta) == pytest.approx(log_joint(*counts, alpha, beta), rel=1e-12)

    for _ in range(20):
        alpha, beta = evidence.better_alpha(alpha), evidence.better_beta(beta)
    best = minimize(
        lambda logs: -log_joint(*counts, np.exp(logs[:3]), np.exp(logs[3])), np.full(4, -2.0), method="Nelder-Mead"
    )
    np.testing.assert_allclose([*alpha, beta], np.exp(best.x), rtol=0.01)
