"""Explicit vectors of sixteen float32 for Numba kernels, and the categorical draw built on them.

LLVM lowers `<16 x float>` to one AVX-512 register, two AVX2 ones or four of SSE or NEON. The order of
every sum is written out here, so a result never depends on what an optimiser chose to reorder.

Kernels reach arrays through `pointer`, which spares them reference counts and negative-index checks.
Nothing is bounds-checked: whoever calls a kernel vouches for its indices.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import lower_builtin, models, register_model, type_callable

from core.arrays import LANES
from core.jit import inline

Pointer = Any
Vector = Any
"""Values that exist only inside kernels."""

_I32 = ir.IntType(32)
_FLOATS, _INTS = ir.VectorType(ir.FloatType(), LANES), ir.VectorType(_I32, LANES)
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = numba_intrinsic


class VectorType(types.Type):  # type: ignore[misc]
    """What Numba calls a vector."""


_vector = VectorType("float32x16")
register_model(VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def _define_operator(symbol: Callable[..., Any], instruction: str) -> None:
    type_callable(symbol)(lambda _: lambda left, right: _vector if left == right == _vector else None)
    # "contract" lets a product and a sum fuse into one instruction.
    lower_builtin(symbol, VectorType, VectorType)(
        lambda _, builder, __, args: getattr(builder, instruction)(*args, flags=("contract",))
    )


for _symbol, _instruction in {"add": "fadd", "iadd": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _define_operator(getattr(operator, _symbol), _instruction)


def _address(builder: Any, args: Any, pointee: Any) -> Any:
    return builder.bitcast(builder.gep(args[0], [args[1]]), pointee.as_pointer())


def _broadcast(builder: Any, scalar: Any) -> Any:
    first = builder.insert_element(_FLOATS(ir.Undefined), scalar, _I32(0))
    return builder.shuffle_vector(first, _FLOATS(ir.Undefined), _INTS([0] * LANES))


@_intrinsic
def pointer(_: Any, array: Any) -> Any:
    """The first element of a C-contiguous array, which the caller keeps alive."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return (types.CPointer(array.dtype)(array), emit) if array.layout == "C" else None


@_intrinsic
def keep_alive(_: Any, arrays: Any) -> Any:
    """Numba frees an array after its last use, and a pointer into it is not a use. This is one."""
    return types.void(arrays), lambda *_: None


@_intrinsic
def load(_: Any, source: Any, index: Any) -> Any:
    """Sixteen float32 or int32 values from `source[index]` on, as floats."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        if source.dtype == types.float32:
            return builder.load(_address(builder, args, _FLOATS), align=4)
        return builder.sitofp(builder.load(_address(builder, args, _INTS), align=4), _FLOATS)

    return (_vector(source, types.intp), emit) if source.dtype in (types.float32, types.int32) else None


@_intrinsic
def store(_: Any, target: Any, index: Any, value: Any) -> Any:
    def emit(_: Any, builder: Any, __: Any, args: Any) -> None:
        builder.store(args[2], _address(builder, args, _FLOATS), align=4)

    return types.void(types.CPointer(types.float32), types.intp, _vector), emit


@_intrinsic
def prefetch(_: Any, source: Any, index: Any) -> Any:
    """Start to bring the cache line of `source[index]` in. Any address is harmless."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> None:
        address = _address(builder, args, ir.IntType(8))
        kind = ir.FunctionType(ir.VoidType(), [address.type, _I32, _I32, _I32])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, _I32(0), _I32(3), _I32(1)])

    return types.void(source, types.intp), emit


@_intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""
    return _vector(types.float32), lambda _, builder, __, args: _broadcast(builder, args[0])


@_intrinsic
def lane_of(_: Any, vector: Any, lane: Any) -> Any:
    return types.float32(_vector, types.intp), lambda _, builder, __, args: builder.extract_element(*args)


@_intrinsic
def larger(_: Any, one: Any, other: Any) -> Any:
    """Lane by lane."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *args), *args)

    return _vector(_vector, _vector), emit


@_intrinsic
def prefix_sum(_: Any, vector: Any) -> Any:
    """Each lane added to all the lanes before it."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        total = args[0]
        for shift in (1, 2, 4, 8):
            moved = _INTS([LANES - shift + lane for lane in range(LANES)])
            total = builder.fadd(total, builder.shuffle_vector(_FLOATS([0.0] * LANES), total, moved))
        return total

    return _vector(_vector), emit


@_intrinsic
def lanes_above(_: Any, vector: Any, bound: Any) -> Any:
    """A bit for each lane that exceeds `bound`."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        above = builder.fcmp_ordered(">", args[0], _broadcast(builder, args[1]))
        return builder.zext(builder.bitcast(above, ir.IntType(LANES)), ir.IntType(64))

    return types.int64(_vector, types.float32), emit


@_intrinsic
def lowest_bit(_: Any, bits: Any) -> Any:
    """The position of the lowest set bit, of which there must be one."""
    return types.int64(types.int64), lambda _, builder, __, args: builder.cttz(args[0], ir.IntType(1)(1))


@_intrinsic
def choose(_: Any, condition: Any, if_true: Any, if_false: Any) -> Any:
    """A conditional that LLVM must not turn into a branch, for conditions that cannot be predicted."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        chosen = builder.select(*args)
        chosen.set_metadata("unpredictable", builder.module.add_metadata([]))
        return chosen

    return types.int64(types.boolean, types.int64, types.int64), emit


@inline
def lane_sum(vector: Vector) -> Any:
    return lane_of(prefix_sum(vector), LANES - 1)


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


# A categorical draw in two levels. Outcome k lies in lane k % 16 of vector k // 16, and the caller has
# added the vectors of weights up one by one, storing each running sum. The last of them picks a lane
# and the earlier ones pick a vector, so that no sum ever runs across all K outcomes in sequence.


@inline
def pick_lane(lane_totals: Vector, uniform: Any) -> tuple[int, Any]:
    """The lane on which `uniform` falls, and how far into that lane's weight."""
    through = prefix_sum(lane_totals)
    target = uniform * lane_of(through, LANES - 1)
    lane = lowest_bit(lanes_above(through, target) | 1 << LANES - 1)
    return lane, target - lane_of(through - lane_totals, lane)


@inline
def pick_outcome(running: Pointer, start: int, outcomes: int, lane: int, remainder: Any) -> int:
    """Bisect one lane of the running sums that begin at `running[start]`."""
    outcome, span = lane, (outcomes + LANES - 1) // LANES
    while span > 1:
        half = span >> 1
        beyond = outcome + half * LANES
        outcome = choose(running[start + beyond - LANES] <= remainder, beyond, outcome)
        span -= half
    return min(outcome, outcomes - 1)  # Rounding can point at the padding.
