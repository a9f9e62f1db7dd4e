"""Estimate how many seconds each operation on the cost J takes, to choose between algorithms.

Only the ratios matter, and an estimate that is wrong by a factor of two at worst makes a fit twice
as slow. The estimates come from the sizes of the arrays and never from a clock, so every run
chooses the same algorithm.
"""

from ..data import memory
from .cost import Objective

#: The seconds for one call of NumPy, however small its arrays.
CALL = 4e-6
#: The seconds for one elementwise operation on a number, or to read one dense entry of X.
ELEMENT = 7e-10
#: The seconds to read one sparse entry and its index.
STORED = 2e-9
#: The seconds for one multiply-add in a matrix product, a factorisation, and a loop over a row.
MULTIPLY, FACTOR, AXPY = 5e-11, 2e-10, 3e-10
#: The seconds to multiply two sparse entries and add the result to a Gram matrix X'X.
PAIR = 1e-8
#: About how many products with the Hessian conjugate gradients need for least squares. Without a
#: penalty they need more, because they must also bound the error and find the least-norm solution.
PRODUCTS_IF_PENALIZED, PRODUCTS_IF_UNPENALIZED = 40, 500
#: About how many calls of NumPy a step of conjugate gradients makes.
CALLS_PER_PRODUCT = 20
#: A time that nobody minds spending on a more exact answer.
NEGLIGIBLE = 3e-4
#: Above this many multiply-adds, it is faster to avoid forming the whole Hessian.
WHOLE_HESSIAN = 1e9
#: About how many evaluations of J an iterative solver needs for least squares.
EVALUATIONS = 12


class Timings:
    """Estimated times in seconds, for a cost J with N rows, P columns and K outputs."""

    def __init__(self, J: Objective) -> None:
        self.N, (self.K, self.P), self.stored = J.data.n_rows, J.shape, J.data.n_stored
        self.sparse, self.coupled = self.stored < self.N * self.P, J.blocks.shape[1] > 1

    @property
    def reading(self) -> float:
        """The time to multiply X by the weights once."""
        if self.sparse:
            return self.stored * (STORED + AXPY * self.K)
        return self.stored * (ELEMENT + MULTIPLY * self.K)

    @property
    def evaluation(self) -> float:
        """The time to compute J and its gradient."""
        return 40 * CALL + 2 * self.reading + 15 * ELEMENT * self.K * (self.N + self.P)

    @property
    def product(self) -> float:
        """The time for one step of conjugate gradients.

        A step multiplies by X and by X'. We count one reading of X, because the two products either
        run in float32 or share one pass.
        """
        return (
            CALLS_PER_PRODUCT * CALL + self.reading + ELEMENT * self.K * (2 * self.N + 5 * self.P)
        )

    def gram(self, n_columns: int, n_rows: int | None = None) -> float:
        """The time to form X'X for ``n_columns`` columns and ``n_rows`` rows (by default, all)."""
        N, per_row = n_rows or self.N, self.stored / self.N * min(n_columns / self.P, 1.0)
        each = n_columns * (2 * ELEMENT + MULTIPLY * n_columns / 2)
        if self.sparse:
            each = min(each, PAIR * per_row * (1 + per_row))
        return 5 * CALL + N * each + 5 * ELEMENT * n_columns**2

    @staticmethod
    def factor(size: int) -> float:
        """The time for a Cholesky factorisation, or infinity if it does not fit in memory."""
        if not memory.fits(4.0 * size**2):
            return float("inf")
        return 5 * CALL + size**2 * (15 * ELEMENT + FACTOR * size / 6)

    def hessian(self, n_weights: int) -> float:
        """The time to form and factor the Hessian of ``n_weights`` of the weights."""
        if self.coupled:
            # Softmax couples the classes. Its Hessian comes from dense rows of length n_weights,
            # or, if X is sparse and that is faster, from one Gram matrix for each pair of classes.
            forming = self.N * n_weights * (8 * ELEMENT + MULTIPLY * n_weights)
            if self.sparse:
                forming = min(forming, self.K**2 * self.gram(min(n_weights, self.P)))
            return 40 * CALL + forming + self.factor(n_weights)
        each = -(-n_weights // self.K)
        return self.K * (self.gram(each) + self.factor(each))

    @property
    def row_gram(self) -> float:
        """The time to form XX', the dense N x N matrix of the rows' inner products."""
        return self.N * self.P * (4 * ELEMENT + MULTIPLY * self.N / 2)

    def closed_form(self, by_rows: bool) -> float:
        """The time to solve least squares from XX' if ``by_rows``, and otherwise from X'X."""
        size, forming = (self.N, self.row_gram) if by_rows else (self.P, self.gram(self.P))
        return forming + 2 * self.factor(size) + 2 * self.evaluation

    def gram_is_cheap(self, n_evaluations: int = EVALUATIONS) -> bool:
        """Whether X'X fits in memory, and takes no longer than ``n_evaluations`` of J."""
        fits = self.factor(self.P) < float("inf")
        return fits and self.gram(self.P) <= n_evaluations * self.evaluation

    @staticmethod
    def sweep(size: int) -> float:
        """The time for one sweep of coordinate descent on a ``size`` x ``size`` Hessian."""
        return size * (20 * ELEMENT + AXPY * size)

    def column_sweep(self, n_columns: int, n_weights: int) -> float:
        """The time for one sweep of coordinate descent that reads X's columns, not a Hessian.

        Sparse columns with non-zero weights tend to have more entries than the rest. The square
        root allows for that.
        """
        fraction = n_columns / self.P
        entries = max(self.stored * fraction**0.5 / n_columns, 1.0)  # even empty ones take time
        return 2 * n_weights * (entries * STORED if self.sparse else self.N * AXPY)
