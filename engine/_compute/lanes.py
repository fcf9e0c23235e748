"""A vector of 32 float32 lanes for numba kernels.

LLVM lowers it to whatever the processor has (AVX2, AVX-512, NEON). Unlike a loop over an array,
it stays in registers, and a comparison gives one bit per lane.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model
from numpy.typing import NDArray

from engine._compute.arrays import Singles
from engine._compute.kernels import inner

WIDTH = 32
_VECTOR = ir.VectorType(ir.FloatType(), WIDTH)
_INT32 = ir.IntType(32)

Lanes = Any


class _LanesType(types.Type):
    def __init__(self) -> None:
        super().__init__(name="Lanes")


_lanes = _LanesType()
register_model(_LanesType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _operation(result: Any, emit: Callable[..., Any]) -> Any:
    """A compiled function of two vectors, from the LLVM instructions that `emit` writes."""

    def typed(_: Any, left: Any, right: Any) -> Any:
        return result(_lanes, _lanes), lambda _, builder, __, values: emit(builder, *values)

    return intrinsic(typed)


def _arithmetic(symbol: Any, instruction: str) -> None:
    # "contract" lets a multiplication and an addition fuse.
    apply = _operation(
        _lanes, lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])
    )
    overload(symbol)(lambda a, b: (lambda a, b: apply(a, b)) if a == b == _lanes else None)


def _comparison(symbol: str) -> Any:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(symbol, left, right), _INT32)
        return builder.zext(bits, ir.IntType(64))

    return _operation(types.int64, emit)


def _selection(symbol: str) -> Any:
    return _operation(
        _lanes, lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)
    )


_arithmetic(operator.add, "fadd")
_arithmetic(operator.sub, "fsub")
_arithmetic(operator.mul, "fmul")
_arithmetic(operator.truediv, "fdiv")

# Bit masks. A NaN lane is never set, which is how padding stays out of every answer.
at_most = _comparison("<=")
equal = _comparison("==")

# Each gives its second argument where either is NaN.
maximum = _selection(">")
minimum = _selection("<")


def _address(context: Any, builder: Any, kind: Any, array: Any, index: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(
        builder.gep(data, [builder.mul(index, index.type(WIDTH))]), _VECTOR.as_pointer()
    )


@intrinsic
def load(_: Any, array: Any, index: Any) -> Any:
    """Vector number `index` of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, *values), typ=_VECTOR, align=4)

    return _lanes(array, types.int64), emit


@intrinsic
def store(_: Any, array: Any, index: Any, lanes: Any) -> Any:
    """Write vector number `index` of a contiguous float32 array."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=4)

    return types.void(array, types.int64, _lanes), emit


@intrinsic
def splat(_: Any, value: Any) -> Any:
    """One number in every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        first = builder.insert_element(_VECTOR(None), values[0], _INT32(0))
        return builder.shuffle_vector(first, first, ir.VectorType(_INT32, WIDTH)(None))

    return _lanes(types.float32), emit


def _function(name: str) -> Any:
    """One of LLVM's own functions, on every lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, full_name = ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.{name}.v{WIDTH}f32"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, full_name), values)

    def typed(_: Any, lanes: Any) -> Any:
        return _lanes(_lanes), emit

    return intrinsic(typed)


root = _function("sqrt")
magnitude = _function("fabs")


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (sums,) = values
        for half in (16, 8, 4, 2, 1):
            picks = ir.VectorType(_INT32, half)
            low, high = (picks(list(range(start, start + half))) for start in (0, half))
            sums = builder.fadd(*(builder.shuffle_vector(sums, sums, at) for at in (low, high)))
        return builder.extract_element(sums, _INT32(0))

    return types.float32(_lanes), emit


@intrinsic
def lowest_bit(_: Any, mask: Any) -> Any:
    """The first lane that is set in a mask."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.cttz(values[0], cgutils.true_bit)

    return types.int64(types.int64), emit


@inner
def decay(x: Lanes) -> Lanes:
    """exp(−x) for x ≥ 0, as exp(−x/16)¹⁶. It levels off short of the slow denormal numbers."""
    y = minimum(x, splat(24)) * splat(-1 / 16)
    series = splat(1 / 40320)
    for coefficient in (1 / 5040, 1 / 720, 1 / 120, 1 / 24, 1 / 6, 1 / 2, 1.0, 1.0):
        series = series * y + splat(coefficient)
    for _ in range(4):
        series = series * series
    return series


def padded_rows(rows: NDArray[Any], filler: float = 0) -> Singles:
    """As float32, with rows added up to a whole number of vectors."""
    padded = np.empty((len(rows) + -len(rows) % WIDTH, *rows.shape[1:]), np.float32)
    padded[: len(rows)], padded[len(rows) :] = rows, filler
    return padded
