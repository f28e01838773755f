"""From log weights to shares."""

import numpy as np

from core.compute.arrays import Floats
from core.compute.jit import kernel

_NEGLIGIBLE = -23.0
"""A share under 10⁻¹⁰ of the largest becomes zero. Most are, which spares their `exp` and any later work on them."""


def softmax(log_weights: Floats) -> tuple[Floats, float]:
    """Each row's shares, and the sum of the logs of the rows' totals."""
    shares = np.empty(log_weights.shape)
    return shares, _softmax(np.ascontiguousarray(log_weights, np.float64), shares)


@kernel
def _softmax(log_weights: Floats, shares: Floats) -> float:
    log_totals = 0.0
    for row in range(len(shares)):
        largest, total = log_weights[row, 0], 0.0
        for k in range(shares.shape[1]):
            largest = max(largest, log_weights[row, k])
        for k in range(shares.shape[1]):
            gap = log_weights[row, k] - largest
            shares[row, k] = np.exp(gap) if gap > _NEGLIGIBLE else 0.0
            total += shares[row, k]
        for k in range(shares.shape[1]):
            shares[row, k] /= total
        log_totals += largest + np.log(total)
    return log_totals
