"""Explicit vectors of sixteen float32 for Numba kernels.

LLVM lowers `<16 x float>` to one AVX-512 register, two AVX2 ones or four of SSE or NEON. The order of
every sum is written out here, so a result never depends on what an optimiser chose to reorder.

Kernels reach arrays through `pointer`, which spares them reference counts and negative-index checks.
Nothing is bounds-checked: whoever calls a kernel vouches for its indices.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic as numba_intrinsic
from numba.extending import lower_builtin, models, register_model, type_callable

from core.compute.arrays import LANES
from core.compute.jit import inline

type Pointer = Any
type Vector = Any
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
    first = builder.insert_element(ir.VectorType(scalar.type, LANES)(ir.Undefined), scalar, _I32(0))
    return builder.shuffle_vector(first, first, _INTS([0] * LANES))


@_intrinsic
def pointer(_: Any, array: Any) -> Any:
    """The first element of a C-contiguous array, which the caller keeps alive."""

    def emit(context: Any, builder: Any, _: Any, args: Any) -> Any:
        return context.make_array(array)(context, builder, args[0]).data

    return (types.CPointer(array.dtype)(array), emit) if array.layout == "C" else None


@_intrinsic
def advanced(_: Any, source: Any, index: Any) -> Any:
    """A pointer to `source[index]`."""
    return source(source, types.intp), lambda _, builder, __, args: builder.gep(args[0], [args[1]])


@_intrinsic
def keep_alive(_: Any, arrays: Any) -> Any:
    """Numba frees an array after its last use, and a pointer into it is not a use. This is one."""
    return types.void(arrays), lambda *_: None


@_intrinsic
def load(_: Any, source: Any, index: Any) -> Any:
    """Sixteen float32, int32 or uint16 values from `source[index]` on, as floats."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        if source.dtype == types.float32:
            return builder.load(_address(builder, args, _FLOATS), align=4)
        whole = ir.VectorType(ir.IntType(source.dtype.bitwidth), LANES)
        convert = builder.sitofp if source.dtype.signed else builder.uitofp
        return convert(builder.load(_address(builder, args, whole), align=2), _FLOATS)

    return (_vector(source, types.intp), emit) if source.dtype in (types.float32, types.int32, types.uint16) else None


def _gathered(builder: Any, source: Any, indices: list[Any]) -> Any:
    """One load for each lane, which any processor can do."""
    vector = _FLOATS(ir.Undefined)
    for lane, index in enumerate(indices):
        vector = builder.insert_element(vector, builder.load(builder.gep(source, [index])), _I32(lane))
    return vector


@_intrinsic
def gather(_: Any, source: Any, indices: Any, start: Any) -> Any:
    """`source[indices[start + lane]]`, for unsigned indices in memory."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        first = builder.gep(args[1], [args[2]])
        loaded = (builder.load(builder.gep(first, [_I32(lane)])) for lane in range(LANES))
        return _gathered(builder, args[0], [builder.zext(index, args[2].type) for index in loaded])

    return _vector(types.CPointer(types.float32), indices, types.intp), emit


@_intrinsic
def look_up(_: Any, source: Any, indices: Any) -> Any:
    """`source[indices[lane]]`, for whole numbers in a vector."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        whole = builder.fptosi(args[1], _INTS)
        return _gathered(builder, args[0], [builder.extract_element(whole, _I32(lane)) for lane in range(LANES)])

    return _vector(types.CPointer(types.float32), _vector), emit


@_intrinsic
def load_columns(_: Any, source: Any, index: Any, stride: Any) -> Any:
    """The sixteen columns of the rows that begin at `source[index]`, `source[index + stride]` and so on."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        starts = (builder.add(args[1], builder.mul(args[2], args[2].type(row))) for row in range(LANES))
        rows = [builder.load(_address(builder, [args[0], start], _FLOATS), align=4) for start in starts]
        halves = [_INTS([half + lane // 2 + lane % 2 * LANES for lane in range(LANES)]) for half in (0, LANES // 2)]
        for _ in range(4):  # Each round of interleaving moves one bit of a row's number into that of the lane.
            rows = [builder.shuffle_vector(rows[at], rows[at + 8], half) for at in range(8) for half in halves]
        return context.make_tuple(builder, signature.return_type, rows)

    return types.UniTuple(_vector, LANES)(types.CPointer(types.float32), types.intp, types.intp), emit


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
def lane_numbers(_: Any) -> Any:
    return _vector(), lambda *_: _FLOATS([float(lane) for lane in range(LANES)])


@_intrinsic
def hashed_lanes(_: Any, key: Any) -> Any:
    """Sixteen numbers in [0, 1) from 32 bits, by the finaliser of MurmurHash3."""

    def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
        bits = builder.add(_broadcast(builder, args[0]), _INTS([lane * 0x9E3779B9 % 2**32 for lane in range(LANES)]))
        for shift, factor in ((16, 0x85EBCA6B), (13, 0xC2B2AE35)):
            bits = builder.mul(builder.xor(bits, builder.lshr(bits, _INTS([shift] * LANES))), _INTS([factor] * LANES))
        top = builder.sitofp(builder.lshr(bits, _INTS([8] * LANES)), _FLOATS)
        return builder.fmul(top, _FLOATS([2.0**-24] * LANES))

    return _vector(types.uint32), emit


def _selection(comparison: str) -> Callable[..., Any]:
    """Lane by lane, `then` if the comparison of `one` with `other` holds, or else `otherwise`."""

    def select(_: Any, one: Any, other: Any, then: Any, otherwise: Any) -> Any:
        def emit(_: Any, builder: Any, __: Any, args: Any) -> Any:
            return builder.select(builder.fcmp_ordered(comparison, *args[:2]), *args[2:])

        return _vector(_vector, _vector, _vector, _vector), emit

    return _intrinsic(select)


if_equal, if_at_most = _selection("=="), _selection("<=")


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
def larger(one: Vector, other: Vector) -> Vector:
    return if_at_most(one, other, other, one)


@inline
def lane_sum(vector: Vector) -> Any:
    return lane_of(prefix_sum(vector), LANES - 1)
