"""Short vectors of floats for kernels, where a loop is too short for the compiler to vectorise.

Lanes add, subtract and multiply, with lanes or with a number. LLVM fits them to whatever vector
units the processor has. Positions count floats from the start of an array, and are not checked.
"""

# mypy: disable-error-code="import-untyped, misc, untyped-decorator"

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

from .arrays import Floats, kernel

FLAGS = ("reassoc", "contract")  # As for the rest of a kernel.
LINE = 8  # Floats in a line of the processor's cache.


@kernel
def room(size: int) -> Floats:
    """An empty array that starts on a line of the cache, so that no eight lanes span two."""
    spacious = np.empty(size + LINE)
    start = LINE - np.intp(spacious.ctypes.data) // 8 % LINE
    return spacious[start : start + size]


def aligned(array: Floats) -> Floats:
    """A copy in such a place."""
    copy = room(array.size).reshape(array.shape)
    copy[...] = array
    return copy


class Lanes(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Lanes({width})")
        self.width = width


@register_model(Lanes)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, ir.VectorType(ir.DoubleType(), lanes.width))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, at: Any, width: Any) -> Any:
    """So many floats from a position on. The width must be a constant."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, lanes, *values[:2]), align=8)

    lanes = Lanes(width.literal_value)
    return (lanes(array, types.intp, width), emit) if _is_flat(array) else None


@intrinsic(prefer_literal=True)
def zeros(_: Any, width: Any) -> Any:
    lanes = Lanes(width.literal_value)
    return lanes(width), lambda context, *_: context.get_constant_null(lanes)


@intrinsic
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, lanes, *values[:2]), align=8)

    return (types.void(array, types.intp, lanes), emit) if _is_flat(array) else None


@intrinsic
def total(_: Any, lanes: Any) -> Any:
    """The sum of the lanes, whose number must be a power of two."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector,), half = values, lanes.width
        while half := half // 2:
            low, high = (_chosen(builder, vector, range(at, at + half)) for at in (0, half))
            vector = builder.fadd(low, high, flags=FLAGS)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float64(lanes), emit


@intrinsic
def pairs(_: Any, lanes: Any) -> Any:
    """Half as many lanes, each the sum of two neighbours."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        even, odd = (_chosen(builder, values[0], range(at, lanes.width, 2)) for at in (0, 1))
        return builder.fadd(even, odd, flags=FLAGS)

    return Lanes(lanes.width // 2)(lanes), emit


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    @intrinsic
    def apply(_: Any, lanes: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            left, right = values
            if other != lanes:
                first = builder.insert_element(left, right, ir.IntType(32)(0))
                right = _chosen(builder, first, [0] * lanes.width)
            return getattr(builder, instruction)(left, right, flags=FLAGS)

        return lanes(lanes, other), emit

    def typed(lanes: Any, other: Any) -> Any:
        def implementation(lanes: Any, other: Any) -> Any:
            return apply(lanes, other)

        suits = isinstance(lanes, Lanes) and other in (lanes, types.float64)
        return implementation if suits else None

    for each in operators:
        overload(each)(typed)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)


def _is_flat(array: Any) -> bool:
    return bool(array.dtype == types.float64 and array.layout == "C")


def _address(context: Any, builder: Any, array: Any, lanes: Lanes, value: Any, at: Any) -> Any:
    first = builder.gep(context.make_array(array)(context, builder, value).data, [at])
    return builder.bitcast(first, context.get_value_type(lanes).as_pointer())


def _chosen(builder: Any, vector: Any, lanes: Any) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, mask)
