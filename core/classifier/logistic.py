"""Multinomial logistic regression, by SciPy's trust-region Newton method.

It minimises Σ_i −log softmax(x_i W + b)[y_i] + ½ `regularization` ‖W‖². The intercepts b are not penalised.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy  # It loads a part when that is first used, which spares every start.

from core.compute.arrays import Floats, Ints
from core.compute.parallel import Threads
from core.compute.points import Points, Product, squared
from core.compute.softmax import softmax
from core.features.svd import transposed
from core.progress import StopReason, Tick, unreported


@dataclass(frozen=True)
class Regression:
    coefficients: Floats
    """W, dimensions × classes, with b as one more row."""
    trace: list[float]
    """The objective for each point, after each step."""
    stop_reason: StopReason


def regress(
    points: Points,
    classes: Ints,
    start: Floats,
    regularization: float,
    iterations: int,
    tolerance: float,
    threads: Threads,
    tick: Tick = unreported,
) -> Regression:
    """Converged, once the gradient's length is under `tolerance` × √points."""
    flipped = transposed(points)
    rows = np.arange(len(classes))
    # Newton's inner steps converge sooner when every coefficient has about the same curvature.
    curvatures = np.append(squared(flipped).sum(axis=1), len(classes)) * 0.1 / start.shape[1] + regularization
    scales = (1 / np.sqrt(curvatures)).astype(np.float32)[:, None]
    penalties = np.append(np.full(len(scales) - 1, regularization, np.float32), np.float32(0))[:, None]
    trace: list[float] = []

    def unpacked(vector: Floats) -> Floats:
        coefficients: Floats = vector.reshape(start.shape).astype(np.float32, copy=False) * scales
        return coefficients

    def logits(coefficients: Floats) -> Floats:
        scores: Floats = Product(coefficients[:-1])(points, threads) + coefficients[-1]
        return scores

    def pulled_back(errors: Floats, coefficients: Floats) -> Floats:
        slope = penalties * coefficients
        slope[:-1] += Product(errors)(flipped, threads)
        slope[-1] += errors.sum(axis=0)
        slope *= scales
        return slope.ravel()

    last: dict[str, Floats] = {}

    def objective(vector: Floats) -> tuple[float, Floats]:
        coefficients = unpacked(vector)
        scores = logits(coefficients)
        errors, log_normalisers = softmax(scores)
        errors[rows, classes] -= 1
        penalty = regularization * np.square(coefficients[:-1]).sum(dtype=np.float64) / 2
        cross_entropy = log_normalisers - scores[rows, classes].sum(dtype=np.float64)
        return cross_entropy + penalty, pulled_back(errors, coefficients)

    def curvature(vector: Floats, direction: Floats) -> Floats:
        if not np.array_equal(last.get("vector", ()), vector):
            last.update(vector=vector.copy(), shares=softmax(logits(unpacked(vector)))[0].astype(np.float32))
        coefficients = unpacked(direction)
        moves = logits(coefficients) * last["shares"]
        return pulled_back(moves - last["shares"] * moves.sum(axis=1, keepdims=True), coefficients)

    def report(intermediate_result: Any) -> None:  # SciPy goes by this name.
        trace.append(intermediate_result.fun / len(classes))
        tick(len(trace) / (len(trace) + 4))

    reach = len(classes) ** 0.5
    options: Any = {"maxiter": iterations, "gtol": tolerance * reach, "initial_trust_radius": reach}
    options["max_trust_radius"] = 1_000 * reach
    first = (start / scales).astype(np.float32).ravel()
    result = scipy.optimize.minimize(
        objective, first, method="trust-ncg", jac=True, hessp=curvature, callback=report, options=options
    )
    reason = StopReason.ITERATION_LIMIT if result.nit >= iterations else StopReason.CONVERGED
    return Regression(unpacked(result.x), trace, reason)
