"""The Gram matrix of a tall, narrow matrix.

BLAS leaves so narrow a product to one thread, and would need a centred, weighted copy. Here a few
rows at a time are prepared in the cache, and multiplied in tiles that stay in registers.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from .._typing import Array
from .lanes import aligned_zeros
from .lines import prefetch
from .policy import call_compiled
from .vectors import multiply_add, splat

TILE, ROWS = 8, 32


@intrinsic
def _add_tile(context: Any, G: Any, B: Any, i: Any, j: Any) -> Any:
    """G[i:i + TILE, j:j + TILE] += B[:, i:i + TILE]' B[:, j:j + TILE], for B of ROWS rows."""
    vector, index = ir.VectorType(ir.DoubleType(), TILE), ir.IntType(64)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        G, B = (context.make_array(signature.args[a])(context, builder, args[a]) for a in (0, 1))
        i, j, width = args[2], args[3], builder.extract_value(B.shape, 1)

        def at(array: Any, row: Any, column: Any, kind: Any = vector) -> Any:
            address = builder.gep(array.data, [builder.add(builder.mul(row, width), column)])
            return builder.bitcast(address, kind.as_pointer())

        def add_rows(rows: list[Any]) -> None:
            sums = [
                cgutils.alloca_once_value(builder, builder.load(at(G, r, j), align=8)) for r in rows
            ]
            with cgutils.for_range(builder, index(ROWS)) as loop:
                right = builder.load(at(B, loop.index, j), align=8)
                for r, total in zip(rows, sums, strict=True):
                    left = splat(
                        builder, builder.load(at(B, loop.index, r, vector.element)), vector
                    )
                    builder.store(multiply_add(builder, left, right, builder.load(total)), total)
            for r, total in zip(rows, sums, strict=True):
                builder.store(builder.load(total), at(G, r, j), align=8)

        # Only AVX-512 has registers for a whole tile. Elsewhere its sums would spill to memory.
        at_once = TILE if "+avx512f" in context.codegen().magic_tuple()[2] else TILE // 2
        for first in range(0, TILE, at_once):
            add_rows([builder.add(i, index(first + r)) for r in range(at_once)])

    return types.void(G, B, types.int64, types.int64), emit


add_tile: Any = _add_tile


def _accumulate(X: Array, shift: Array, Y: Array, d: Array, B: Array, G: Array) -> None:
    N, D = X.shape
    roots, by_row = np.empty(ROWS), X.strides[1] <= X.strides[0]
    for start in range(0, N, ROWS):
        count = min(ROWS, N - start)
        B[count:] = 0.0
        for r in range(count):
            roots[r] = math.sqrt(d[start + r])
            for k in range(Y.shape[1]):
                B[r, D + k] = roots[r] * Y[start + r, k]
        if by_row:
            for r in range(count):
                for j in range(D):
                    B[r, j] = roots[r] * (X[start + r, j] - shift[j])
        else:
            for j in range(D):
                column = X[start : start + count, j]
                if start + 3 * ROWS <= N:  # too many streams for the processor to foresee
                    for r in range(2 * ROWS, 3 * ROWS, 8):
                        prefetch(column, r)
                for r in range(count):
                    B[r, j] = roots[r] * (column[r] - shift[j])
        ahead = (start + ROWS) * D
        for i in range(0, len(G), TILE):
            for j in range(i, len(G), TILE):
                add_tile(G, B, i, j)
                if X.flags.c_contiguous:  # the next rows load while these are multiplied
                    for _ in range(min(8, (min(start + 2 * ROWS, N) * D - ahead) // 8)):
                        prefetch(X, ahead)
                        ahead += 8
    for i in range(len(G)):
        for j in range(i):
            G[i, j] = G[j, i]


def bordered_gram(X: Array, shift: Array, Y: Array, d: Array) -> Array:
    """[X - shift, Y]' diag(d) [X - shift, Y]"""
    size = X.shape[1] + Y.shape[1]
    width = -(-size // TILE) * TILE
    G = aligned_zeros(width, width)
    call_compiled(_accumulate, X, shift, Y, d, aligned_zeros(ROWS, width), G)
    return G[:size, :size]
