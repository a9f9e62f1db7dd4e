"""Vector instructions, for loops too short for the compiler to vectorise well.

A dozen classes make such a loop. Their rows are padded to a fixed width, and updated at once.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic


def splat(builder: Any, value: Any, vector: Any) -> Any:
    """Emit a vector with ``value`` in every lane."""
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Emit a * b + c."""
    return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])


@intrinsic
def _add_multiple(context: Any, A: Any, i: Any, factor: Any, B: Any, j: Any, lanes: Any) -> Any:
    """A[i] += factor * B[j], for C-ordered arrays of one dtype, as wide as the tuple ``lanes``."""
    size = A.dtype.bitwidth // 8
    vector = ir.VectorType(ir.DoubleType() if size == 8 else ir.FloatType(), len(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row(at: int) -> Any:
            data = context.make_array(signature.args[at])(context, builder, args[at]).data
            start = builder.mul(args[at + 1], ir.IntType(64)(vector.count))
            return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())

        target, source = (builder.load(row(at), align=size) for at in (0, 3))
        total = multiply_add(builder, splat(builder, args[2], vector), source, target)
        builder.store(total, row(0), align=size)

    return types.void(A, types.int64, A.dtype, B, types.int64, lanes), emit


add_multiple: Any = _add_multiple
