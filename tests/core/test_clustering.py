"""k-means and Gaussian mixtures against scikit-learn, from the same start."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster.hierarchy import fcluster, linkage
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.metrics import adjusted_rand_score, silhouette_score
from sklearn.mixture import GaussianMixture

from core.compute.parallel import ALONE, Threads
from core.compute.points import Distances, Product
from core.compute.shards import Shards
from core.compute.softmax import softmax
from core.gmm.mixture import Mixture, expectation_maximisation
from core.kmeans.hierarchy import Hierarchy
from core.kmeans.lloyd import lloyd
from core.metrics import silhouette
from tests.samples import blobs, trained

POINTS, TRUTH = blobs(6, size=100, spread=1.2)
either_layout = pytest.mark.parametrize("layout", [np.asarray, csr_array], ids=["dense", "sparse"])


def in_blocks(layout):
    return [layout(part) for part in np.array_split(POINTS, 4)]


def sharded(layout):
    return Shards.of(in_blocks(layout), Threads(2), [150] * 4)


def on_vectors(vectors, **request):
    return trained([""] * len(vectors), vectors=vectors, features={"kind": "given"}, **request)


@either_layout
@given(rows=st.integers(0, 9), size=st.integers(1, 20), count=st.integers(1, 35))
def test_products_and_distances_match_numpy(layout, rows, size, count):
    random = np.random.default_rng(0)
    points = (random.normal(size=(rows, size)) * (random.random((rows, size)) < 0.6)).astype(np.float32)
    centres, weights = random.normal(size=(count, size)), random.random((count, size))
    np.testing.assert_allclose(Product(centres.T)(layout(points)), points @ centres.T, atol=1e-4)
    np.testing.assert_allclose(Distances(centres)(layout(points)), cdist(points, centres) ** 2, atol=1e-4)
    expected = (weights * (points[:, None] - centres) ** 2).sum(axis=2)
    np.testing.assert_allclose(Distances(centres, weights)(layout(points)), expected, atol=1e-4)


@either_layout
@pytest.mark.parametrize(
    ("iterations", "tolerance", "reason"),
    [(300, 0, "assignments_stopped_changing"), (300, 0.05, "centres_stopped_moving"), (2, 0, "iteration_limit")],
)
def test_kmeans_matches_scikit_learn_and_says_why_it_stopped(layout, iterations, tolerance, reason):
    start = POINTS[::6][:6]
    oracle = KMeans(6, init=start, n_init=1, max_iter=iterations, tol=tolerance).fit(POINTS)
    found = lloyd(sharded(layout), start, iterations, tolerance * POINTS.var(axis=0).mean())
    np.testing.assert_allclose(found.centres, oracle.cluster_centers_, atol=1e-5)
    assert found.labels.tolist() == oracle.labels_.tolist()
    assert (found.wcss, len(found.trace), found.stop_reason) == (
        pytest.approx(oracle.inertia_, 1e-5),
        oracle.n_iter_,
        reason,
    )
    assert found.trace == sorted(found.trace, reverse=True)


@either_layout
@pytest.mark.parametrize("iterations", [1, 50])
def test_empty_clusters_are_refilled(layout, iterations):
    found = lloyd(sharded(layout), np.repeat(POINTS[:1], 6, axis=0), iterations, 0)
    assert np.bincount(found.labels, minlength=6).min() > 0


def test_restarts_and_spread_starts_lower_wcss():
    points, _ = blobs(20, spread=8)

    def wcss(**params):
        return on_vectors(points, algorithm="kmeans", num_topics=20, params=params).metrics.wcss

    assert wcss() < wcss(init="random", restarts=30) < wcss(init="random", restarts=1)


def test_tight_clusters_far_from_the_origin_keep_their_digits():
    points, labels = blobs(3, spread=3_000)
    expected = sum(points[labels == k].astype(float).var(axis=0).sum() * 50 for k in range(3))
    assert on_vectors(points, algorithm="kmeans", num_topics=3).metrics.wcss == pytest.approx(expected, 1e-3)


def test_merging_follows_wards_rule():
    points = POINTS[:40]
    hierarchy, tree = Hierarchy(points, 20, np.random.default_rng(0), ALONE), linkage(points, "ward")
    for count in (2, 5, 17):
        assert adjusted_rand_score(hierarchy.labels(count), fcluster(tree, count, "maxclust")) == 1


@pytest.mark.parametrize(
    ("covariance", "layout"),
    [("full", np.asarray), *[(kind, layout) for kind in ("diag", "spherical") for layout in (np.asarray, csr_array)]],
)
def test_em_matches_scikit_learn(covariance, layout):
    weights, means, points = np.full(6, 1 / 6), POINTS[::7][:6].astype(float), POINTS.astype(float)
    unit = {"full": np.array([np.eye(8)] * 6), "diag": np.ones((6, 8)), "spherical": np.ones(6)}[covariance]
    oracle = GaussianMixture(
        6, covariance_type=covariance, reg_covar=0.01, weights_init=weights, means_init=means, precisions_init=unit
    ).fit(points)
    fit = expectation_maximisation(in_blocks(layout), Mixture(weights, means, unit), 0.01, 100, 1e-3, Threads(2))
    assert (len(fit.trace), fit.stop_reason) == (oracle.n_iter_, "converged")
    for name in ("weights", "means", "covariances"):
        np.testing.assert_allclose(getattr(fit.mixture, name), getattr(oracle, f"{name}_"), atol=1e-4)
    assert fit.bic(600) == pytest.approx(oracle.bic(points), 1e-6)
    np.testing.assert_allclose(softmax(fit.mixture.log_joint(POINTS))[0], oracle.predict_proba(points), atol=1e-4)


def test_kmeans_is_the_limit_of_small_variance():
    start, gaps = POINTS[::7][:6].astype(float), []
    for variance in (1, 0.1, 1e-5):
        means = start
        for _ in range(5):
            mixture = Mixture(np.full(6, 1 / 6), means, np.full(6, variance))
            means = expectation_maximisation([POINTS], mixture, 1e-6, 1, 0, ALONE).mixture.means
        gaps.append(np.abs(means - lloyd(Shards.of([POINTS]), start, 5, 0).centres).max())
    assert gaps[0] > gaps[1] > 1e-3 > 1e-9 > gaps[2]


@pytest.mark.parametrize("covariance", ["full", "diag", "spherical"])
@pytest.mark.parametrize("init", ["kmeans", "k-means++"])
def test_a_component_of_one_point_does_not_collapse(covariance, init):
    points = np.vstack([POINTS, np.full((1, 8), 500, np.float32)])
    params = {"covariance": covariance, "init": init, "regularization": 1e-6, "restarts": 3}
    result = on_vectors(points, algorithm="gmm", num_topics=4, params=params)
    alone = result.arrays["component_weights.npy"].argmin()
    assert result.arrays["component_weights.npy"][alone] == pytest.approx(1 / 601)
    assert result.arrays["covariances.npy"][alone].max() == pytest.approx(1e-6, 0.01)
    assert np.isfinite(result.metrics.bic)


@pytest.mark.parametrize("init", ["kmeans", "k-means++", "random"])
def test_every_start_finds_a_plain_mixture(init):
    points, labels = blobs(3)
    result = on_vectors(points, algorithm="gmm", num_topics=3, params={"init": init, "restarts": 10})
    assert adjusted_rand_score(labels, result.fit.predict_rows(slice(0, 150)).strongest) == 1


@either_layout
def test_silhouette_matches_scikit_learn(layout):
    labels = np.where(np.arange(600) == 0, 9, TRUTH)  # One cluster has a single point.
    assert silhouette.silhouette(layout(POINTS), labels, Threads(2)) == pytest.approx(
        silhouette_score(POINTS, labels), 1e-5
    )
    assert silhouette.silhouette(layout(POINTS), TRUTH * 0, ALONE) is None


def test_reported_scores_match_scikit_learn_and_a_sample_is_declared(monkeypatch):
    result = on_vectors(POINTS, algorithm="kmeans", num_topics=6)
    found = result.fit.predict_rows(slice(0, 600))
    assert result.metrics.silhouette == pytest.approx(silhouette_score(POINTS, found.strongest), 1e-5)
    assert result.metrics.wcss == pytest.approx((found.scores.min(axis=1) ** 2).sum(), 1e-5)
    assert "sample" not in " ".join(result.metrics.notes)
    monkeypatch.setattr(silhouette, "MOST_POINTS", 300)
    sampled = on_vectors(POINTS, algorithm="kmeans", num_topics=6).metrics
    assert "sample of 300 of the 600" in sampled.notes[0]
    assert sampled.silhouette == pytest.approx(result.metrics.silhouette, abs=0.03)
