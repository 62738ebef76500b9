"""A vector of 32 floats for Numba kernels.

A recursive filter cannot be vectorised along time, but a bank of them can be across bands. Numba
does not do that reliably for so short a loop, so kernels say it outright: `load` gives 32
neighbouring values, arithmetic acts on all of them, and LLVM picks the processor's instructions.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

from unmask.stages import Array

LANES = 32
_VECTOR = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(ir.IntType(32), LANES)


def padded(count: int) -> int:
    """The next whole number of vectors, in floats."""
    return -(-count // LANES) * LANES


def pad_lanes(values: Array) -> Array:
    """A float32 copy whose last axis is filled with zeros to a whole number of vectors."""
    result = np.zeros((*values.shape[:-1], padded(values.shape[-1])), np.float32)
    result[..., : values.shape[-1]] = values
    return result


class _LanesType(types.Type):
    pass


_lanes = _LanesType("Lanes")


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: Any) -> None:
        super().__init__(manager, numba_type, _VECTOR)


def _operation(result: Any, emit: Callable[..., Any]) -> Any:
    """Make a kernel function of two operands, each a vector or a number to repeat."""

    @intrinsic
    def operation(typing: Any, left: Any, right: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = []
            for value, kind in zip(values, signature.args, strict=True):
                if kind != _lanes:
                    number = context.cast(builder, value, kind, types.float32)
                    value = builder.insert_element(_VECTOR(None), number, ir.IntType(32)(0))
                    value = builder.shuffle_vector(value, value, _INTEGERS(None))
                operands.append(value)
            return emit(builder, *operands)

        return result(left, right), generate

    return operation


def _overload(symbol: Any, instruction: str) -> None:
    operation = _operation(
        _lanes, lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])
    )

    @overload(symbol)
    def implement(left, right):  # type: ignore[no-untyped-def]  # Numba matches the signatures.
        return (lambda left, right: operation(left, right)) if _lanes in (left, right) else None


for _name, _instruction in {"add": "fadd", "sub": "fsub", "mul": "fmul", "truediv": "fdiv"}.items():
    _overload(getattr(operator, _name), _instruction)
    _overload(getattr(operator, f"i{_name}"), _instruction)


def _sum(builder: Any, a: Any) -> Any:
    width = LANES
    while width := width // 2:
        upper = _INTEGERS([(lane + width) % LANES for lane in range(LANES)])
        a = builder.fadd(a, builder.shuffle_vector(a, a, upper))
    return builder.extract_element(a, ir.IntType(32)(0))


def _scale_by_power_of_two(builder: Any, a: Any, exponent: Any) -> Any:
    shifted = builder.shl(builder.fptosi(exponent, _INTEGERS), _INTEGERS([23] * LANES))
    return builder.bitcast(builder.add(builder.bitcast(a, _INTEGERS), shifted), _VECTOR)


def _round_down(builder: Any, a: Any, step: Any) -> Any:
    floor = cgutils.get_or_insert_function(
        builder.module, ir.FunctionType(_VECTOR, [_VECTOR]), f"llvm.floor.v{LANES}f32"
    )
    return builder.fmul(builder.call(floor, [builder.fdiv(a, step)]), step)


maximum = _operation(
    _lanes, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b)
)
minimum = _operation(
    _lanes, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b)
)
dot = _operation(types.float32, lambda builder, a, b: _sum(builder, builder.fmul(a, b)))
ldexp = _operation(_lanes, _scale_by_power_of_two)
round_down = _operation(_lanes, _round_down)
# Bit i of the result tells whether a <= b in lane i.
at_most = _operation(
    types.uint32,
    lambda builder, a, b: builder.bitcast(builder.fcmp_ordered("<=", a, b), ir.IntType(LANES)),
)
# Lanes of a that exceed b keep their value; the others become infinite.
above = _operation(
    _lanes,
    lambda builder, a, b: builder.select(
        builder.fcmp_ordered(">", a, b), a, _VECTOR([float("inf")] * LANES)
    ),
)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    array_type, *index_types = signature.args[:3]
    array = context.make_array(array_type)(context, builder, values[0])
    indices = [
        context.cast(builder, index, kind, types.intp)
        for index, kind in zip(values[1:3], index_types, strict=True)
    ]
    pointer = cgutils.get_item_pointer(context, builder, array_type, array, indices)
    return builder.bitcast(pointer, _VECTOR.as_pointer())


def _is_table(array: Any) -> bool:
    return array.ndim == 2 and array.layout == "C" and array.dtype == types.float32


@intrinsic
def load(typing: Any, array: Any, row: Any, column: Any) -> Any:
    """array[row, column : column + LANES], unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (_lanes(array, row, column), generate) if _is_table(array) else None


@intrinsic
def store(typing: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """array[row, column : column + LANES] = vector, unchecked."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[3], _address(context, builder, signature, values), align=4)
        return context.get_dummy_value()

    return (types.void(array, row, column, vector), generate) if _is_table(array) else None


def aligned_empty(rows: int, columns: int) -> Array:
    """A float32 table that starts on a cache line, so that no vector straddles two."""
    memory = np.empty(rows * columns + 16, np.float32)
    skip = -memory.__array_interface__["data"][0] % 64 // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)
