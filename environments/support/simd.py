"""Short vectors of floats for kernels, where a loop is too short for the compiler to vectorise.

Vectors add, subtract, multiply and divide, with a vector or a number. LLVM fits them to whatever
vector units the processor has. Positions count floats from the start of an array, and are
not checked.
"""

# mypy: disable-error-code="import-untyped, misc, untyped-decorator"

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

FLAGS = ("reassoc", "contract")  # As for the rest of a kernel.


class Vector(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Vector({width})")
        self.width = width


@register_model(Vector)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, vector_type: Vector) -> None:
        super().__init__(manager, vector_type, ir.VectorType(ir.DoubleType(), vector_type.width))


@intrinsic(prefer_literal=True)
def load(_: Any, array: Any, at: Any, width: Any) -> Any:
    """So many floats from a position on. The width must be a constant."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, array, vector_type, *values[:2]), align=8)

    vector_type = Vector(width.literal_value)
    return (vector_type(array, types.intp, width), emit) if _is_flat(array) else None


@intrinsic(prefer_literal=True)
def zeros(_: Any, width: Any) -> Any:
    vector_type = Vector(width.literal_value)
    return vector_type(width), lambda context, *_: context.get_constant_null(vector_type)


@intrinsic
def store(_: Any, array: Any, at: Any, vector_type: Any) -> Any:
    """Write a vector into an array, from a position on."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        builder.store(
            values[2], _address(context, builder, array, vector_type, *values[:2]), align=8
        )

    return (types.void(array, types.intp, vector_type), emit) if _is_flat(array) else None


@intrinsic
def total(_: Any, vector_type: Any) -> Any:
    """The sum of the lanes, whose number must be a power of two."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        (vector,) = values
        half = vector_type.width
        while half > 1:
            half //= 2
            low = _chosen(builder, vector, range(half))
            high = _chosen(builder, vector, range(half, 2 * half))
            vector = builder.fadd(low, high, flags=FLAGS)
        return builder.extract_element(vector, ir.IntType(32)(0))

    return types.float64(vector_type), emit


@intrinsic
def pairs(_: Any, vector_type: Any) -> Any:
    """Half as many lanes, each the sum of two neighbours."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        even = _chosen(builder, values[0], range(0, vector_type.width, 2))
        odd = _chosen(builder, values[0], range(1, vector_type.width, 2))
        return builder.fadd(even, odd, flags=FLAGS)

    return Vector(vector_type.width // 2)(vector_type), emit


@intrinsic
def greater(_: Any, vector_type: Any, other: Any) -> Any:
    """The greater of two vectors in each lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.select(builder.fcmp_ordered(">", *values), *values)

    return vector_type(vector_type, vector_type), emit


@intrinsic
def floored(_: Any, vector_type: Any, floor: Any) -> Any:
    """Lanes above zero are raised to at least the floor."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = values[0]
        least = _repeated(builder, vector, values[1], vector_type)
        raised = builder.select(builder.fcmp_ordered(">", vector, least), vector, least)
        zero = context.get_constant_null(vector_type)
        return builder.select(builder.fcmp_ordered(">", vector, zero), raised, zero)

    return vector_type(vector_type, types.float64), emit


def _define(instruction: str, *operators: Callable[..., Any]) -> None:
    """Make some of Python's operators apply one LLVM instruction to vectors."""

    @intrinsic
    def apply(_: Any, vector_type: Any, other: Any) -> Any:
        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            left, right = values
            if other != vector_type:
                right = _repeated(builder, left, right, vector_type)
            return getattr(builder, instruction)(left, right, flags=FLAGS)

        return vector_type(vector_type, other), emit

    def typed(vector_type: Any, other: Any) -> Any:
        def implementation(vector_type: Any, other: Any) -> Any:
            return apply(vector_type, other)

        suits = isinstance(vector_type, Vector) and other in (vector_type, types.float64)
        return implementation if suits else None

    for python_operator in operators:
        overload(python_operator)(typed)


_define("fadd", operator.add, operator.iadd)
_define("fsub", operator.sub)
_define("fmul", operator.mul)
_define("fdiv", operator.truediv)


def _is_flat(array: Any) -> bool:
    return bool(array.dtype == types.float64 and array.layout == "C")


def _address(
    context: Any, builder: Any, array: Any, vector_type: Vector, value: Any, at: Any
) -> Any:
    first = builder.gep(context.make_array(array)(context, builder, value).data, [at])
    return builder.bitcast(first, context.get_value_type(vector_type).as_pointer())


def _repeated(builder: Any, vector: Any, number: Any, vector_type: Vector) -> Any:
    """A vector with one number in every lane."""
    first = builder.insert_element(vector, number, ir.IntType(32)(0))
    return _chosen(builder, first, [0] * vector_type.width)


def _chosen(builder: Any, vector: Any, lanes: Any) -> Any:
    """A vector made of some lanes of another."""
    mask = ir.Constant(ir.VectorType(ir.IntType(32), len(lanes)), list(lanes))
    return builder.shuffle_vector(vector, vector, mask)
