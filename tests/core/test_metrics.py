import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy
from sklearn import metrics as sklearn_metrics

from benchmarks.gensim_coherence import gensim_coherence
from core.attribution import attribute, supporting_words
from core.compute.arrays import padded
from core.compute.parallel import Threads
from core.metrics import report
from core.metrics.coherence import coherence
from core.metrics.external import external_scores
from core.topics import Topics
from tests.samples import as_tokens, corpus_of, planted


def test_coherence_matches_gensim():
    whole, phi = planted(num_documents=60, length=250)
    lengths = [0, 1, 9, 10, 11, 109, 110, 111, 250, 40] * 6
    corpus = corpus_of([whole[row][:length] for row, length in enumerate(lengths)], whole.vocabulary_size)
    top_words = np.argsort(-phi)[:, :10]
    oracle = gensim_coherence(as_tokens(corpus), [[f"w{word}" for word in words] for words in top_words], 1)
    scores = coherence(corpus, top_words, Threads())
    for measure in ("npmi", "umass", "c_v"):
        np.testing.assert_allclose(getattr(scores, measure), oracle.per_topic[measure], atol=1e-7, err_msg=measure)


def test_coherence_is_finite_for_a_missing_word_and_for_words_that_are_everywhere():
    scores = coherence(corpus_of([[0, 1], [1, 0]], 4), np.array([[0, 1], [2, 3], [2, 0]]), Threads())
    assert np.isfinite([scores.npmi, scores.umass, scores.c_v]).all()
    assert scores.npmi[0] == 1
    assert scores.npmi[1] < -0.9


@given(st.lists(st.tuples(st.sampled_from(["a", "b", "c", None]), st.integers(-1, 3)), max_size=40))
def test_external_scores_match_scikit_learn(pairs):
    scores = external_scores([label for label, _ in pairs], np.array([topic for _, topic in pairs]))
    scored = [(label, topic) for label, topic in pairs if label and topic >= 0]
    if not scored:
        assert scores is None
        return
    labels, topics = zip(*scored, strict=True)
    purity = sklearn_metrics.cluster.contingency_matrix(labels, topics).max(axis=0).sum() / len(scored)
    expected = [purity, *sklearn_metrics.homogeneity_completeness_v_measure(labels, topics)]
    expected += [sklearn_metrics.adjusted_rand_score(labels, topics), len(scored)]
    assert list(scores.model_dump().values()) == pytest.approx(expected, abs=1e-9)


def test_relevance_runs_from_probability_to_lift():
    topics = Topics(padded(np.array([[0.6, 0.3, 0.1], [0.9, 0.099, 0.001]]).T), np.array([0.5, 0.5]))
    assert topics.top_words(0, 3).tolist() == [0, 1, 2]
    assert topics.top_words(0, 2, relevance=0).tolist() == [2, 1]
    assert topics.top_words(0, 9, relevance=0.3).tolist() == [1, 2, 0]


def test_attribution_matches_its_formulas():
    corpus, phi = planted(num_documents=20, num_topics=37)
    phi, random = 0.99 * phi + 0.01 / 300, np.random.default_rng(0)
    theta, topics = random.dirichlet(np.ones(37), 20), Topics(padded(phi.T), np.full(37, 1 / 37))
    attribution, tags = attribute(corpus, theta, topics), np.argsort(-theta)[:, :2].copy()
    support = supporting_words(corpus, attribution, tags, topics, np.arange(37))
    for row in range(20):
        words = corpus[row]
        weights = theta[row, :, None] * phi[:, words]
        assert attribution.topics[80 * row : 80 * (row + 1)].tolist() == weights.argmax(axis=0).tolist()
        assert attribution.fits[row] == pytest.approx(np.log(weights.sum(0) / phi.mean(0)[words]).mean(), abs=1e-5)
        own, counts = np.unique(words[weights.argmax(axis=0) == tags[row, 0]], return_counts=True)
        best = own[np.argsort(-counts * phi[tags[row, 0], own] / np.sqrt(phi.mean(0)[own]))][:5].tolist()
        assert support[row, 0].tolist() == best + [-1] * (5 - len(best))


def test_a_topics_diagnostics_match_their_formulas():
    corpus, phi = planted(num_topics=3, vocabulary_size=25)
    phi, shares = 0.9 * phi + 0.1 / 25 * np.linspace(0.5, 1.5, 25), np.array([0.5, 0.3, 0.2])
    topics, leading = Topics(padded(phi.T), shares), np.argsort(-phi)[:, :10]
    found = report.diagnose(topics, [7, 8, 9], corpus, np.array([1, 1, -1, 0]), Threads())[1]
    assert (found.id, found.num_documents, report.diversity(topics)) == (8, 2, len(set(leading.ravel())) / 30)
    expected = [(phi[1] / phi.sum(axis=0))[leading[1]].mean(), 1 / (phi[1] @ phi[1]), entropy(phi[1], shares @ phi)]
    assert [found.exclusivity, found.effective_words, found.corpus_distance] == pytest.approx(expected, rel=1e-4)
