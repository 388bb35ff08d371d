"""Vectors of `LANES` floats for Numba kernels, which LLVM maps on to any processor's own.

Numba makes vector code only of long loops. These suit work that comes as millions of loops of a few dozen values.
Vectors take `+ - * /`, and a number stands for a vector that holds it in every lane. No bounds are checked.
Numba does not notice a change to this file: touch the files that import it.
"""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16

_FLOATS, _INDEX = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)


class _VectorType(types.Type): ...


_VECTOR = _VectorType("Lanes")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def whole_vectors(count: int) -> int:
    """`count`, rounded up to a multiple of `LANES`."""
    return -(-count // LANES) * LANES


@intrinsic
def load(_: Any, table: Any, row: Any, first: Any) -> Any:
    """`table[row, first : first + LANES]`, of a contiguous float32 or int32 table."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        values = builder.load(_address(context, builder, table, *arguments), align=4)
        return values if table.dtype == types.float32 else builder.sitofp(values, _FLOATS)

    return _VECTOR(table, types.intp, types.intp), emit


@intrinsic
def store(_: Any, table: Any, row: Any, first: Any, vector: Any) -> Any:
    """`table[row, first : first + LANES] = vector`, in a contiguous float32 table."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        builder.store(arguments[3], _address(context, builder, table, *arguments[:3]), align=4)

    return types.void(table, types.intp, types.intp, vector), emit


@intrinsic
def spread(_: Any, number: Any) -> Any:
    """A number in every lane."""
    return _VECTOR(number), _on_vectors(lambda builder, vector: vector)


@intrinsic
def where_above(_: Any, left: Any, right: Any, yes: Any, no: Any) -> Any:
    """`np.where(left > right, yes, no)`."""
    emit = _on_vectors(lambda builder, a, b, *choices: builder.select(builder.fcmp_ordered(">", a, b), *choices))
    return _VECTOR(left, right, yes, no), emit


@intrinsic
def count_above(_: Any, left: Any, right: Any) -> Any:
    """`np.count_nonzero(left > right)`."""

    def emit(builder: Any, a: Any, b: Any) -> Any:
        bits = builder.bitcast(builder.fcmp_ordered(">", a, b), ir.IntType(LANES))
        return builder.zext(builder.ctpop(bits), ir.IntType(64))

    return types.int64(left, right), _on_vectors(emit)


@intrinsic
def running_sum(_: Any, vector: Any) -> Any:
    """`np.cumsum(vector)`. In each step, the upper half of every block gains the sum of the lower half."""

    def emit(builder: Any, sums: Any) -> Any:
        for half in (1, 2, 4, 8):
            lower_ends = [lane // half * half - 1 if lane & half else LANES for lane in range(LANES)]
            sums = builder.fadd(sums, _pick(builder, sums, lower_ends))
        return sums

    return _VECTOR(vector), _on_vectors(emit)


def _address(context: Any, builder: Any, kind: Any, table: Any, *index: Any) -> Any:
    if (kind.ndim, kind.layout) != (2, "C") or kind.dtype not in (types.float32, types.int32):
        raise TypeError(f"vectors cannot lie in an {kind}")
    start = cgutils.get_item_pointer(context, builder, kind, context.make_array(kind)(context, builder, table), index)
    return builder.bitcast(start, ir.VectorType(context.get_data_type(kind.dtype), LANES).as_pointer())


def _pick(builder: Any, vector: Any, lanes: Sequence[int]) -> Any:
    """`vector[lanes]`, where lane `LANES` is 0."""
    return builder.shuffle_vector(vector, _FLOATS(None), ir.VectorType(_INDEX, LANES)(lanes))


def _on_vectors(emit: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's code generator for `emit(builder, *vectors)`, with numbers turned into vectors."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        def as_vector(kind: Any, value: Any) -> Any:
            if kind == _VECTOR:
                return value
            first = builder.insert_element(_FLOATS(None), context.cast(builder, value, kind, types.float32), _INDEX(0))
            return _pick(builder, first, [0] * LANES)

        return emit(builder, *map(as_vector, signature.args, arguments))

    return generate


def _define(symbol: Callable[..., Any], instruction: Callable[..., Any]) -> None:
    apply = intrinsic(lambda _, left, right: (_VECTOR(left, right), _on_vectors(instruction)))
    overload(symbol)(lambda left, right: (lambda left, right: apply(left, right)) if _VECTOR in (left, right) else None)


_define(operator.add, ir.IRBuilder.fadd)
_define(operator.sub, ir.IRBuilder.fsub)
_define(operator.mul, ir.IRBuilder.fmul)
_define(operator.truediv, ir.IRBuilder.fdiv)
_define(operator.iadd, ir.IRBuilder.fadd)
