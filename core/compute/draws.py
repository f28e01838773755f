"""Random numbers and categorical draws, for kernels.

A draw has two levels. Outcome k lies in lane k % 16 of vector k // 16, and the caller has added the vectors of weights
up one by one, storing each running sum. The last of them picks a lane and the earlier ones pick a vector, so that no
sum ever runs across all K outcomes in sequence.
"""

from typing import Any

import numpy as np

from core.compute.arrays import LANES
from core.compute.jit import inline
from core.compute.simd import (
    Pointer,
    Vector,
    choose,
    hashed_lanes,
    if_at_most,
    lane_numbers,
    lane_of,
    lanes_above,
    load_columns,
    look_up,
    lowest_bit,
    prefix_sum,
    splat,
)


@inline
def scramble(state: Any) -> Any:
    """The output function of SplitMix64 (Steele, Lea and Flood, 2014): nearby seeds become unrelated."""
    state = (state ^ (state >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    state = (state ^ (state >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return state ^ (state >> np.uint64(31))


@inline
def next_uniform(state: Any) -> tuple[Any, Any]:
    """A step of Knuth's 64-bit linear congruential generator, and its top 24 bits as a number in [0, 1)."""
    state = state * np.uint64(6364136223846793005) + np.uint64(1442695040888963407)
    return state, np.float32(np.int32(state >> np.uint64(40))) * np.float32(2.0**-24)


@inline
def next_uniforms(state: Any) -> tuple[Any, Vector]:
    state, _ = next_uniform(state)
    return state, hashed_lanes(np.uint32(state >> np.uint64(32)))


@inline
def pick(running: Pointer, lane_totals: Vector, outcomes: int, target: Any) -> int:
    """The outcome on which `target` falls, which is below the sum of the weights."""
    through = prefix_sum(lane_totals)
    outcome = lowest_bit(lanes_above(through, target) | 1 << LANES - 1)
    remainder = target - lane_of(through - lane_totals, outcome)
    span = (outcomes + LANES - 1) // LANES
    while span > 1:
        half = span >> 1
        beyond = outcome + half * LANES
        outcome = choose(running[beyond - LANES] <= remainder, beyond, outcome)
        span -= half
    return int(min(outcome, outcomes - 1))  # Rounding can point at the padding.


@inline
def pick_each(running: Pointer, width: int, outcomes: int, uniforms: Vector) -> Vector:
    """Sixteen draws, one in each lane, from running sums that lie `width` apart."""
    lane_totals = load_columns(running, width - LANES, width)
    total = lane_totals[0]
    for lane in range(1, LANES):
        total += lane_totals[lane]
    target = uniforms * total
    outcome = passed = through = splat(0.0)
    for lane in range(LANES - 1):
        through += lane_totals[lane]
        outcome = if_at_most(through, target, outcome + splat(1.0), outcome)
        passed = if_at_most(through, target, through, passed)

    remainder = target - passed
    before = lane_numbers() * splat(width) - splat(LANES)
    span = width // LANES
    while span > 1:
        half = span >> 1
        beyond = outcome + splat(half * LANES)
        outcome = if_at_most(look_up(running, before + beyond), remainder, beyond, outcome)
        span -= half
    last = splat(outcomes - 1)
    return if_at_most(outcome, last, outcome, last)
