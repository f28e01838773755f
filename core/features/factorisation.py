"""Non-negative matrix factorisation: X ≈ WH in least squares, by coordinate descent (Cichocki and Phan, 2009).

With H fixed, each row w of W is a small problem of its own: minimise ½ w(HHᵀ)wᵀ − w(Hxᵀ) over w ≥ 0. So is each
column of H with W fixed, and so is a new document. One kernel solves all three.
"""

from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from core.compute.arrays import LANES, Bools, Floats
from core.compute.jit import inline, kernel
from core.compute.parallel import ALONE, Threads
from core.compute.points import Points, Product, blocks_of, unit_rows
from core.compute.simd import Pointer, Vector, keep_alive, lanes_above, larger, load, pointer, splat, store
from core.features.svd import transposed, truncated_svd
from core.progress import StopReason, Tick, part_of, unreported

_MOST_SURPLUS, _ITERATIONS_BEFORE_PRUNING = 64, 8
_MOST_PASSES = 200
_SETTLED = 1e-5


@dataclass(frozen=True)
class Factorisation:
    components: Floats
    """H, with rows of unit length."""
    grams: Floats
    """WᵀW and HHᵀ, before that scaling."""
    trace: list[float]
    """½‖X − WH‖² after each iteration."""
    stop_reason: StopReason


class Weights:
    """The best W for a fixed H."""

    def __init__(self, components: Floats) -> None:
        self._product = Product(components.T)
        self._gram = np.ascontiguousarray(self._product(components))

    def __call__(self, points: Points, threads: Threads = ALONE) -> Floats:
        targets = self._product(points, threads)
        weights = np.zeros(targets.shape, np.float32)
        _improve(weights, self._gram, targets, _MOST_PASSES, threads)
        return weights


def pruned_start(matrix: csr_array, count: int, random: np.random.Generator, threads: Threads, tick: Tick) -> Floats:
    """An H that leads to a good minimum: fit half as many components again, and drop those that are missed least."""
    surplus = min(count // 2 + 2, _MOST_SURPLUS)
    components = _svd_start(matrix, count + surplus, random, threads)
    for stage, kept in enumerate((count + surplus // 2, count)):
        fit = factorise(matrix, components, _ITERATIONS_BEFORE_PRUNING, 0, threads, part_of(tick, stage, 2))
        components = fit.components[_most_needed(fit.grams, kept)]
    return components


def _svd_start(matrix: csr_array, count: int, random: np.random.Generator, threads: Threads) -> Floats:
    """The heavier sign of each singular pair (Boutsidis and Gallopoulos, 2008), and past the rank, documents."""
    right = truncated_svd(matrix, count, random, threads).vectors
    left = Product(right)(matrix, threads)
    up, down = (
        np.linalg.norm(np.maximum(sign * left, 0), axis=0) * np.linalg.norm(np.maximum(sign * right, 0), axis=0)
        for sign in (1, -1)
    )
    spare = matrix[random.integers(matrix.shape[0], size=count - right.shape[1])].toarray()
    return np.concatenate([np.maximum(np.where(up >= down, right, -right), 0).T, spare])


def _most_needed(grams: Floats, count: int) -> Bools:
    """A component is missed as far as the others cannot stand in for its words, or else for its documents."""
    kept = np.ones(grams.shape[1], np.bool_)
    sizes = grams.diagonal(axis1=1, axis2=2)
    inverses = np.linalg.inv(grams + 1e-6 * sizes.max(axis=1)[:, None, None] * np.eye(len(kept)))
    while np.count_nonzero(kept) > count:
        rows = np.flatnonzero(kept)
        dropped = rows[(sizes[::-1, rows] / inverses[:, rows, rows]).min(axis=0).argmin()]
        column = inverses[:, dropped]
        inverses = inverses - column[:, :, None] * column[:, None, :] / column[:, dropped, None, None]
        kept[dropped] = False
    return kept


def factorise(
    matrix: csr_array,
    start: Floats,
    iterations: int,
    tolerance: float,
    threads: Threads,
    tick: Tick = unreported,
    floors: Floats | None = None,
) -> Factorisation:
    """From the H in `start`. Converged, once an iteration adds under `tolerance` of what is already explained.

    H is kept at or above `floors`, in proportion to the length of its rows.
    """
    flipped = transposed(matrix)
    whole = float(np.square(matrix.data, dtype=np.float64).sum()) / 2
    by_word = np.ascontiguousarray(start.T, np.float32)
    by_document = np.zeros((matrix.shape[0], len(start)), np.float32)
    trace: list[float] = []
    reason = StopReason.ITERATION_LIMIT
    word_gram = _gram(by_word, threads)
    while len(trace) < iterations:
        tick(len(trace) / iterations)
        _improve(by_document, word_gram, Product(by_word)(matrix, threads), 1, threads)
        document_gram = _gram(by_document, threads)
        targets = Product(by_document)(flipped, threads)
        overlap = _improve(by_word, document_gram, targets, 1, threads)
        if floors is not None:
            np.maximum(by_word, floors.T * np.linalg.norm(by_word, axis=0), out=by_word)
            overlap = float((by_word * targets).sum(dtype=np.float64))
        word_gram = _gram(by_word, threads)
        trace.append(max(0.0, whole - overlap + float((word_gram * document_gram).sum(dtype=np.float64)) / 2))
        if len(trace) > 1 and abs(trace[-2] - trace[-1]) < tolerance * (whole - trace[-1]):
            reason = StopReason.CONVERGED
            break
    return Factorisation(unit_rows(by_word.T), np.array([document_gram, word_gram], np.float64), trace, reason)


def _gram(factor: Floats, threads: Threads) -> Floats:
    gram: Floats = np.sum(threads.map(lambda rows: factor[rows].T @ factor[rows], blocks_of(factor)), axis=0)
    return gram


def _improve(factor: Floats, gram: Floats, targets: Floats, passes: int, threads: Threads) -> float:
    """Returns Σ factor ∘ targets."""
    return sum(threads.map(lambda rows: _descend(factor[rows], gram, targets[rows], passes), blocks_of(factor)))


@inline
def _spend(step: Vector, overlaps: Pointer, count: int, pull: Pointer) -> None:
    if lanes_above(step * step, 0):
        for k in range(count):
            store(pull, k * LANES, load(pull, k * LANES) - step * splat(overlaps[k]))


@kernel
def _descend(factor: Floats, gram: Floats, targets: Floats, passes: int) -> float:
    """Each lane of a vector holds one row, and stands still once that row has settled."""
    count, overlap, zero = len(gram), 0.0, splat(0.0)
    values, pulls = np.empty(count * LANES, np.float32), np.empty(count * LANES, np.float32)
    moving = np.empty(LANES, np.float32)
    value, pull = pointer(values), pointer(pulls)  # A pull is minus the gradient.
    for first in range(0, len(factor), LANES):
        rows = min(LANES, len(factor) - first)
        values[:], pulls[:], moving[:] = 0, 0, 1
        for lane in range(rows):
            for k in range(count):
                value[k * LANES + lane], pull[k * LANES + lane] = factor[first + lane, k], targets[first + lane, k]
        for k in range(count):
            _spend(load(value, k * LANES), pointer(gram[k]), count, pull)
        for _ in range(passes):
            excess = zero
            for k in range(count):
                old = load(value, k * LANES)
                inverse = splat(1 / gram[k, k] if gram[k, k] > 0 else 0.0)
                step = larger(load(pull, k * LANES) * inverse, zero - old) * load(pointer(moving), 0)
                store(value, k * LANES, old + step)
                _spend(step, pointer(gram[k]), count, pull)
                excess += larger(step, zero - step) - splat(_SETTLED) * old
            unsettled = lanes_above(excess, 0)
            if not unsettled:
                break
            for lane in range(LANES):
                moving[lane] = unsettled >> lane & 1
        for lane in range(rows):
            for k in range(count):
                factor[first + lane, k] = value[k * LANES + lane]
                overlap += value[k * LANES + lane] * targets[first + lane, k]
    keep_alive((values, pulls, moving))
    return overlap
