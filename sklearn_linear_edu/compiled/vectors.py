"""Vector instructions, for loops too short for the compiler to vectorise well.

A dozen classes make such a loop. Their rows are padded to a fixed width, and updated at once.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from .._typing import Array


def aligned_zeros(n_rows: int, width: int) -> Array:
    """Zeros that start on a cache line."""
    buffer = np.zeros(n_rows * width + 8)
    start = -buffer.ctypes.data % 64 // 8
    return buffer[start : start + n_rows * width].reshape(n_rows, width)


def padded(W: Array) -> Array:
    """A copy with zeros for further columns, in few widths, since each compiles anew."""
    K = W.shape[1]
    copy = aligned_zeros(len(W), 1 if K == 1 else 4 if K <= 4 else -(-K // 8) * 8)
    copy[:, :K] = W
    return copy


def splat(builder: Any, value: Any, vector: Any) -> Any:
    """Emit a vector with ``value`` in every lane."""
    first = builder.insert_element(vector(ir.Undefined), value, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), vector.count)(None))


def multiply_add(builder: Any, a: Any, b: Any, c: Any) -> Any:
    """Emit a * b + c."""
    return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])


@intrinsic
def _add_multiple(context: Any, A: Any, i: Any, factor: Any, B: Any, j: Any, lanes: Any) -> Any:
    """A[i] += factor * B[j], for C-ordered float64 arrays as wide as the tuple ``lanes``."""
    vector = ir.VectorType(ir.DoubleType(), len(lanes))

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        def row(at: int) -> Any:
            data = context.make_array(signature.args[at])(context, builder, args[at]).data
            start = builder.mul(args[at + 1], ir.IntType(64)(vector.count))
            return builder.bitcast(builder.gep(data, [start]), vector.as_pointer())

        target, source = (builder.load(row(at), align=8) for at in (0, 3))
        total = multiply_add(builder, splat(builder, args[2], vector), source, target)
        builder.store(total, row(0), align=8)

    return types.void(A, types.int64, types.float64, B, types.int64, lanes), emit


add_multiple: Any = _add_multiple
