"""TF-IDF, SVD, NMF, word vectors, logistic regression and variational LDA against their oracles."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from scipy.sparse import csr_array
from scipy.sparse.linalg import svds
from scipy.special import digamma
from sklearn.decomposition import NMF, PCA, LatentDirichletAllocation, TruncatedSVD
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import accuracy_score, precision_recall_fscore_support

from core.classifier.logistic import regress
from core.compute.parallel import ALONE, Threads
from core.compute.points import column_means, unit_rows
from core.features.factorisation import Weights
from core.features.svd import truncated_svd
from core.features.tfidf import inverse_document_frequency, tfidf
from core.features.word2vec import word_vectors
from core.lda.variational import _Documents, likeliest_dirichlet
from core.metrics.classification import label_scores
from core.progress import unreported
from tests.samples import LABELS, TEXTS, blobs, corpus_of, planted, sections, trained


def weights_of(result):
    corpus = result.model.pipeline.encode(TEXTS, ALONE).corpus
    return tfidf(corpus.bag_of_words(), result.arrays["feature_idf.npy"])


@given(st.lists(st.lists(st.sampled_from([0, 1, 63, 64, 4095, 4096, 8999]), max_size=9), max_size=5))
def test_a_bag_of_words_counts_and_sorts(documents):
    bags = corpus_of(documents, 9_000).bag_of_words()
    assert bags.has_canonical_format
    assert bags.toarray().tolist() == [np.bincount(own, minlength=9_000).tolist() for own in documents]


def test_tfidf_matches_scikit_learn_given_the_same_idf():
    counts = planted()[0].bag_of_words()
    oracle = TfidfTransformer(sublinear_tf=True).fit(counts)
    idf = inverse_document_frequency(counts)
    np.testing.assert_allclose(idf, oracle.idf_ - 1 + np.log(402 / 401), atol=1e-6)
    oracle.idf_ = idf
    np.testing.assert_allclose(tfidf(counts, idf).toarray(), oracle.transform(counts).toarray(), atol=1e-6)


def test_lsa_matches_scipy_and_has_two_poles():
    result = trained(TEXTS, algorithm="lsa", num_topics=12)
    matrix = weights_of(result).astype(float)
    np.testing.assert_allclose(result.metrics.singular_values, svds(matrix, 12, rng=0)[1][::-1], rtol=2e-5)
    oracle = TruncatedSVD(12, algorithm="arpack", random_state=0).fit(matrix)
    np.testing.assert_allclose(result.metrics.explained_variance, oracle.explained_variance_ratio_, rtol=1e-3)
    scores = result.model.infer(TEXTS, ALONE).prediction.scores
    np.testing.assert_allclose(scores[:, :6], oracle.transform(matrix)[:, :6], atol=1e-3)
    for pole in (1, -1):
        expected = np.argsort(-pole * oracle.components_[1])[:3]
        assert result.model.topics.top_words(1, 3, pole=pole).tolist() == expected.tolist()


@pytest.mark.parametrize("layout", [np.asarray, csr_array])
def test_pca_matches_scikit_learn(layout):
    points = blobs(5, dimensions=60)[0] + 3
    found = truncated_svd(layout(points), 4, np.random.default_rng(0), Threads(2), column_means(points))
    np.testing.assert_allclose(found.vectors.T, PCA(4).fit(points).components_, atol=1e-3)


def test_svd_stops_at_the_rank():
    matrix = csr_array(np.random.default_rng(0).random((2, 40), np.float32).repeat(9, 0))
    assert truncated_svd(matrix, 4, np.random.default_rng(0), ALONE).vectors.shape == (40, 2)


@pytest.mark.parametrize("num_topics", [3, 6, 12])
def test_nmf_reports_its_true_loss_which_is_no_worse_than_scikit_learns(num_topics):
    result = trained(TEXTS, algorithm="nmf", num_topics=num_topics)
    matrix, components = weights_of(result).toarray(), unit_rows(result.arrays["topic_word.npy"])
    loss = np.square(matrix - result.model.infer(TEXTS, ALONE).prediction.scores @ components).sum() / 2
    assert result.metrics.loss == pytest.approx(loss, 1e-5)
    oracle = NMF(num_topics, random_state=0, max_iter=2_000).fit(matrix)
    assert loss <= oracle.reconstruction_err_**2 / 2 * (1 + 1e-5)


def test_nmf_weights_match_scipy():
    random = np.random.default_rng(0)
    components, points = (random.random((rows, 50), np.float32) ** 8 for rows in (19, 21))
    np.testing.assert_allclose(Weights(components)(points), [nnls(components.T, row)[0] for row in points], atol=1e-3)


def test_word_vectors_bring_words_of_one_section_together():
    words = [[int(word[1]) * 30 + int(word[3:]) for word in own if word[0] == "s"] for own in sections(4)[0]]
    vectors = word_vectors(corpus_of(words, 120), 20, np.random.default_rng(0), Threads(2), unreported)
    nearest = np.argsort(-unit_rows(vectors) @ unit_rows(vectors).T, axis=1)[:, :30]
    assert (nearest // 30 == np.arange(120)[:, None] // 30).all()


@pytest.mark.parametrize("layout", [np.asarray, csr_array])
def test_logistic_regression_matches_scikit_learn(layout):
    points, classes = blobs(4, spread=0.7)
    found = regress(layout(points), classes, np.zeros((9, 4)), 2.0, 100, 1e-5, Threads(2))
    oracle = LogisticRegression(alpha=2.0, tol=1e-9, max_iter=1_000).fit(points.astype(float), classes)
    np.testing.assert_allclose(found.coefficients, np.vstack([oracle.coef_.T, oracle.intercept_]), atol=2e-3)


def test_a_classifier_is_scored_on_documents_that_it_has_not_seen():
    random = np.random.default_rng(0)
    noise = [str(label) for label in random.integers(2, size=len(TEXTS))]
    result = trained(TEXTS * 2, noise * 2, algorithm="classifier", num_topics="auto", text={"deduplicate": False})
    assert [result.model.labels[k] for k in result.model.infer(TEXTS, ALONE).prediction.strongest] == noise
    assert result.metrics.accuracy < 0.7
    assert result.metrics.external.v_measure < 0.2
    assert trained(TEXTS, LABELS, algorithm="classifier", num_topics="auto").metrics.accuracy > 0.9


def test_a_label_on_a_copy_or_on_one_document_is_learned():
    labels = [None, *LABELS[1:-1], "rare", "copied"]
    model = trained([*TEXTS, TEXTS[0]], labels, algorithm="classifier", num_topics="auto").model
    assert [model.labels[k] for k in model.infer([TEXTS[-1], TEXTS[0]], ALONE).prediction.strongest] == labels[-2:]


@given(st.lists(st.tuples(st.sampled_from("abcd"), st.integers(-1, 2)), min_size=1, max_size=30))
def test_label_scores_match_scikit_learn(pairs):
    truth, guesses = zip(*pairs, strict=True)
    accuracy, scores = label_scores("abc", truth, guesses)
    named = ["abc?"[guess] for guess in guesses]
    expected = precision_recall_fscore_support(
        truth, named, labels=[each.label for each in scores], average=None, zero_division=np.nan
    )
    assert accuracy == pytest.approx(accuracy_score(truth, named))
    np.testing.assert_allclose(np.array([list(each.model_dump().values())[1:] for each in scores], float).T, expected)


def test_the_variational_step_and_bound_match_scikit_learn():
    bags = planted(num_documents=100)[0].bag_of_words()
    oracle = LatentDirichletAllocation(
        5, doc_topic_prior=0.5, topic_word_prior=0.1, max_iter=30, mean_change_tol=1e-6, random_state=0
    ).fit(bags.astype(float))
    doc_topic, word_topic, bound, _ = _Documents(bags, Threads(2)).expect(
        oracle.components_.T - 0.1, np.full(5, 0.5), 0.1
    )
    np.testing.assert_allclose((doc_topic + 0.5) / 82.5, oracle.transform(bags), atol=0.01)
    assert np.abs(word_topic - (oracle.components_.T - 0.1)).sum() < 0.01 * 8_000
    assert bound == pytest.approx(oracle.score(bags) / 8_000, abs=1e-3)


def test_newtons_method_finds_the_dirichlet():
    alpha = np.array([0.02, 0.3, 1.0, 7.0])
    np.testing.assert_allclose(likeliest_dirichlet(np.full(4, 0.1), digamma(alpha) - digamma(alpha.sum())), alpha, 1e-6)
