"""Vectors of floats for Numba kernels.

A recursive filter cannot be vectorised along time, but a bank of them can be across bands. Numba
does not do that reliably for so short a loop, so kernels say it outright: `load` gives 32
neighbouring values, arithmetic acts on all of them, and LLVM picks the processor's instructions.
`load_narrow` is for a kernel with much state: it gives 8, unless the registers hold more.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe import numbers
from numba.extending import intrinsic, models, overload, register_model

from unmask.core.types import Array

LANES = 32
NARROW = LANES if binding.get_host_cpu_features().get("avx512f") else 8


def pad_lanes(values: Array) -> Array:
    """A float32 copy whose last axis is filled with zeros to a whole number of vectors."""
    count = values.shape[-1]
    result = np.zeros((*values.shape[:-1], count + -count % LANES), np.float32)
    result[..., :count] = values
    return result


def aligned_empty(rows: int, columns: int) -> Array:
    """A float32 table that starts on a cache line, so that no vector straddles two."""
    memory = np.empty(rows * columns + 16, np.float32)
    skip = -memory.__array_interface__["data"][0] % 64 // 4
    return memory[skip : skip + rows * columns].reshape(rows, columns)


class _Vector(types.Type):
    def __init__(self, width: int) -> None:
        super().__init__(f"Vector{width}")
        self.width = width


@register_model(_Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: _Vector) -> None:
        super().__init__(manager, vector, _floats(vector.width))


def _floats(width: int) -> Any:
    return ir.VectorType(ir.FloatType(), width)


def _integers(values: list[int]) -> Any:
    return ir.VectorType(ir.IntType(32), len(values))(values)


def _operation(emit: Callable[[Any, Any, Any], Any], result: Any = None) -> Any:
    """Make a kernel function of a vector and either another vector or a number to repeat."""

    @intrinsic
    def operation(typing: Any, left: Any, right: Any) -> Any:
        vector = left if isinstance(left, _Vector) else right

        def generate(context: Any, code: Any, signature: Any, values: Any) -> Any:
            operands = []
            for value, kind in zip(values, signature.args, strict=True):
                if kind != vector:
                    number = context.cast(code, value, kind, types.float32)
                    value = _floats(vector.width)(None)
                    value = code.insert_element(value, number, ir.IntType(32)(0))
                    value = code.shuffle_vector(value, value, _integers([0] * vector.width))
                operands.append(value)
            return emit(code, *operands)

        return (result or vector)(left, right), generate

    return operation


def _overload(name: str, instruction: str) -> None:
    operation = _operation(lambda code, a, b: getattr(code, instruction)(a, b, flags=["contract"]))

    def implement(left, right):  # type: ignore[no-untyped-def]  # Numba compares the signatures.
        applies = isinstance(left, _Vector) or isinstance(right, _Vector)
        return (lambda left, right: operation(left, right)) if applies else None

    overload(getattr(operator, name))(implement)
    overload(getattr(operator, f"i{name}"))(implement)


for _names in (("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv")):
    _overload(*_names)


def _dot(code: Any, a: Any, b: Any) -> Any:
    total, width = code.fmul(a, b), a.type.count
    while width := width // 2:
        upper = _integers([(lane + width) % a.type.count for lane in range(a.type.count)])
        total = code.fadd(total, code.shuffle_vector(total, total, upper))
    return code.extract_element(total, ir.IntType(32)(0))


def _ldexp(code: Any, a: Any, exponent: Any) -> Any:
    mantissa_bits = _integers([23] * a.type.count)
    shifted = code.shl(code.fptosi(exponent, mantissa_bits.type), mantissa_bits)
    return code.bitcast(code.add(code.bitcast(a, shifted.type), shifted), a.type)


def _round_down(code: Any, a: Any, step: Any) -> Any:
    name, signature = f"llvm.floor.v{a.type.count}f32", ir.FunctionType(a.type, [a.type])
    floor = cgutils.get_or_insert_function(code.module, signature, name)
    return code.fmul(code.call(floor, [code.fdiv(a, step)]), step)


maximum = _operation(lambda code, a, b: code.select(code.fcmp_ordered(">", a, b), a, b))
dot = _operation(_dot, types.float32)
ldexp = _operation(_ldexp)
round_down = _operation(_round_down)
is_below = _operation(lambda code, a, b: code.uitofp(code.fcmp_ordered("<", a, b), a.type))
trailing_zeros: Any = numbers.trailing_zeros
# Bit i of the result tells whether a <= b in lane i.
bits_at_most = _operation(
    lambda code, a, b: code.bitcast(code.fcmp_ordered("<=", a, b), ir.IntType(LANES)), types.uint32
)


def _address(context: Any, code: Any, signature: Any, values: Any, width: int) -> Any:
    array_type, *index_types = signature.args[:3]
    array = context.make_array(array_type)(context, code, values[0])
    indices = [
        context.cast(code, index, kind, types.intp)
        for index, kind in zip(values[1:3], index_types, strict=True)
    ]
    pointer = cgutils.get_item_pointer(context, code, array_type, array, indices)
    return code.bitcast(pointer, _floats(width).as_pointer())


def _is_table(array: Any) -> bool:
    return array.ndim == 2 and array.layout == "C" and array.dtype == types.float32


def _loader(width: int) -> Any:
    @intrinsic
    def load(typing: Any, array: Any, row: Any, column: Any) -> Any:
        """array[row, column : column + width], unchecked."""

        def generate(context: Any, code: Any, signature: Any, values: Any) -> Any:
            return code.load(_address(context, code, signature, values, width), align=4)

        return (_Vector(width)(array, row, column), generate) if _is_table(array) else None

    return load


load, load_narrow = _loader(LANES), _loader(NARROW)


def _store(typing: Any, array: Any, row: Any, column: Any, vector: Any) -> Any:
    """array[row, column : column + width] = vector, unchecked."""

    def generate(context: Any, code: Any, signature: Any, values: Any) -> Any:
        code.store(values[3], _address(context, code, signature, values, vector.width), align=4)
        return context.get_dummy_value()

    return (types.void(array, row, column, vector), generate) if _is_table(array) else None


store: Any = intrinsic(_store)
