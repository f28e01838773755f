"""A mixture of Gaussians, and its fitting by EM (Dempster, Laird and Rubin, 1977).

E: r_ik ∝ π_k N(x_i | μ_k, Σ_k).    M: n_k = Σ_i r_ik, π_k = n_k / n, μ_k = Σ_i r_ik x_i / n_k, and
Σ_k = Σ_i r_ik x_i x_iᵀ / n_k − μ_k μ_kᵀ + `regularization` × I, or its diagonal, or the mean of that.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from operator import add
from typing import Literal

import numpy as np
from scipy.sparse import csr_array

from core.compute.arrays import Floats
from core.compute.jit import kernel
from core.compute.parallel import Threads
from core.compute.points import Distances, Points, Product, dense, num_rows, squared
from core.compute.shards import Additive
from core.compute.softmax import softmax
from core.progress import StopReason, Tick, unreported

Covariance = Literal["full", "diag", "spherical"]
COVARIANCE_KINDS: tuple[Covariance, ...] = ("spherical", "diag", "full")
"""By the number of axes that they need."""

SMALLEST_VARIANCE = 1e-12


class Mixture:
    def __init__(self, weights: Floats, means: Floats, covariances: Floats) -> None:
        """`covariances` holds for each component a matrix, a diagonal or one number."""
        self.weights = weights
        self.means = means
        self.covariances = covariances
        if covariances.ndim == 3:
            # Rounding can leave a flat component's matrix just short of positive, where Cholesky would fail.
            variances, axes = np.linalg.eigh(covariances)
            variances = np.maximum(variances, np.maximum(SMALLEST_VARIANCE, 1e-14 * variances[:, -1:]))
            self._whiteners = [Product(matrix) for matrix in axes / np.sqrt(variances)[:, None]]
        else:
            variances = np.broadcast_to(covariances.reshape(len(means), -1), means.shape)
            variances = np.maximum(variances, SMALLEST_VARIANCE)
            self._distances = Distances(means, 1 / variances)
        self._log_scales = np.log(weights) - np.log(2 * np.pi * variances).sum(axis=1) / 2

    @property
    def num_parameters(self) -> int:
        count, size = self.means.shape
        spreads = count * size * (size + 1) // 2 if self.covariances.ndim == 3 else self.covariances.size
        return int(count - 1 + count * size + spreads)

    def log_joint(self, points: Points) -> Floats:
        """log π_k N(x | μ_k, Σ_k), points × components."""
        if self.covariances.ndim == 3:
            pairs = zip(self._whiteners, self.means.astype(np.float32), strict=True)
            distances = np.stack([_squared_lengths(whiten(dense(points) - mean)) for whiten, mean in pairs], axis=1)
        else:
            distances = self._distances(points)
        joint: Floats = self._log_scales - np.minimum(distances, np.finfo(np.float32).max) / 2
        return joint


@dataclass(frozen=True)
class Moments(Additive):
    """Sums over points, each weighted by its responsibilities."""

    sizes: Floats
    first: Floats
    second: Floats
    log_likelihood: float = 0.0

    @classmethod
    def of(cls, points: Points, shares: Floats, covariance: Covariance, log_likelihood: float = 0.0) -> Moments:
        if isinstance(points, csr_array):
            first, second = (points.T @ shares).T, (squared(points).T @ shares).T
            return cls(shares.sum(axis=0), first, second, log_likelihood)
        first, second = np.zeros((2, shares.shape[1], points.shape[1]))
        _add_moments(points, shares, first, second)
        if covariance == "full":
            second = np.stack([_scatter(points, column) for column in shares.T])
        return cls(shares.sum(axis=0), first, second, log_likelihood)

    def maximise(
        self, covariance: Covariance, regularization: float, pinned: Mapping[int, Floats] | None = None
    ) -> Mixture:
        """The components in `pinned` keep those means."""
        sizes = self.sizes + 1e-14  # A component that has lost every point keeps a finite mean.
        centroids = self.first / sizes[:, None]
        means = np.array([(pinned or {}).get(k, centroid) for k, centroid in enumerate(centroids)])
        if covariance == "full":
            outer = _outer_products(centroids - means) - _outer_products(centroids)
            spreads = self.second / sizes[:, None, None] + outer + regularization * np.eye(means.shape[1])
            return Mixture(sizes / sizes.sum(), means, spreads)
        spreads = np.maximum(self.second / sizes[:, None] - np.square(centroids), 0) + np.square(centroids - means)
        spreads += regularization
        return Mixture(sizes / sizes.sum(), means, spreads if covariance == "diag" else spreads.mean(axis=1))


@dataclass(frozen=True)
class MixtureFit:
    mixture: Mixture
    trace: list[float]
    """The mean log-likelihood of a point at the start of each iteration."""
    log_likelihood: float
    """The same, at the end."""
    stop_reason: StopReason

    def bic(self, num_points: int) -> float:
        return self.mixture.num_parameters * math.log(num_points) - 2 * num_points * self.log_likelihood


def expectation_maximisation(
    parts: Sequence[Points],
    mixture: Mixture,
    regularization: float,
    iterations: int,
    tolerance: float,
    threads: Threads,
    tick: Tick = unreported,
    pinned: Mapping[int, Floats] | None = None,
) -> MixtureFit:
    """Converged, once an iteration changes the mean log-likelihood by less than `tolerance`."""
    covariance = COVARIANCE_KINDS[mixture.covariances.ndim - 1]
    num_points = sum(map(num_rows, parts))
    trace: list[float] = []
    reason = None

    def expect(mixture: Mixture, points: Points) -> Moments:
        shares, log_likelihood = softmax(mixture.log_joint(points))
        return Moments.of(points, shares, covariance, log_likelihood)

    while True:
        moments = reduce(add, threads.map(partial(expect, mixture), parts))
        if reason:
            return MixtureFit(mixture, trace, moments.log_likelihood / num_points, reason)
        trace.append(moments.log_likelihood / num_points)
        tick(len(trace) / iterations)
        mixture = moments.maximise(covariance, regularization, pinned)
        if len(trace) > 1 and abs(trace[-1] - trace[-2]) < tolerance:
            reason = StopReason.CONVERGED
        elif len(trace) == iterations:
            reason = StopReason.ITERATION_LIMIT


def _outer_products(rows: Floats) -> Floats:
    return rows[:, :, None] * rows[:, None, :]


def _squared_lengths(rows: Floats) -> Floats:
    lengths: Floats = np.einsum("ij,ij->i", rows, rows)
    return lengths


def _scatter(points: Floats, shares: Floats) -> Floats:
    rows = np.flatnonzero(shares)
    weighted = points[rows] * np.sqrt(shares[rows, None])
    scatter: Floats = weighted.T @ weighted
    return scatter


@kernel
def _add_moments(points: Floats, shares: Floats, first: Floats, second: Floats) -> None:
    for point in range(len(points)):
        for k in range(shares.shape[1]):
            share = shares[point, k]
            if share:  # Most are zero.
                for column in range(points.shape[1]):
                    first[k, column] += share * points[point, column]
                    second[k, column] += share * points[point, column] * points[point, column]
