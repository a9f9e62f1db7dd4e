"""The one model of costs: about how many seconds each way of working on J takes.

Only the ratios matter, and a price that is wrong by a factor of two makes a fit that much slower
at worst. Prices come from sizes and never from a clock, so every run takes the same route.
"""

from ..data import memory
from .cost import Objective

#: One call of NumPy, however small its arrays.
CALL = 4e-6
#: One elementwise operation on one number, or one reading of a dense entry of X.
ELEMENT = 7e-10
#: One reading of a sparse entry, with its index.
STORED = 2e-9
#: One multiply-add in a product of matrices, in a factorisation, and in a loop over a row.
MULTIPLY, FACTOR, AXPY = 5e-11, 2e-10, 3e-10
#: One product of two sparse entries, added to a Gram matrix.
PAIR = 1e-8
#: About how many products with H conjugate gradients take on least squares: to minimise J, and to
#: do that, prove it and find the least norm where there is no penalty to help.
PRODUCTS_IF_PENALIZED, PRODUCTS_IF_UNPENALIZED = 40, 500
#: A time that nobody minds spending on a more exact answer.
NEGLIGIBLE = 3e-4
#: The multiply-adds of a Hessian from which it pays to do without all of it.
WHOLE_HESSIAN = 1e9
#: About how many evaluations of J an iterative solver needs for least squares.
EVALUATIONS = 12


class Timings:
    """For J's N rows, P columns and K outputs."""

    def __init__(self, J: Objective) -> None:
        self.N, (self.K, self.P), self.stored = J.data.n_rows, J.shape, J.data.n_stored
        self.sparse, self.coupled = self.stored < self.N * self.P, J.blocks.shape[1] > 1

    @property
    def reading(self) -> float:
        """One product of X with the weights."""
        if self.sparse:
            return self.stored * (STORED + AXPY * self.K)
        return self.stored * (ELEMENT + MULTIPLY * self.K)

    @property
    def evaluation(self) -> float:
        """J and its gradient."""
        return 40 * CALL + 2 * self.reading + 15 * ELEMENT * self.K * (self.N + self.P)

    @property
    def product(self) -> float:
        """One step of conjugate gradients, whose two readings are in float32 or fused."""
        return 20 * CALL + self.reading + ELEMENT * self.K * (2 * self.N + 5 * self.P)

    def gram(self, n_columns: int, n_rows: int | None = None) -> float:
        """The Gram matrix of so many of the columns, over so many of the rows or else all."""
        N, per_row = n_rows or self.N, self.stored / self.N * min(n_columns / self.P, 1.0)
        each = n_columns * (2 * ELEMENT + MULTIPLY * n_columns / 2)
        if self.sparse:
            each = min(each, PAIR * per_row * (1 + per_row))
        return 5 * CALL + N * each + 5 * ELEMENT * n_columns**2

    @staticmethod
    def factor(size: int) -> float:
        """A Cholesky factorisation, or infinity if there is no room for it."""
        if not memory.fits(4.0 * size**2):
            return float("inf")
        return 5 * CALL + size**2 * (15 * ELEMENT + FACTOR * size / 6)

    def hessian(self, n_weights: int) -> float:
        """Forming and factoring the Hessian of so many of the weights."""
        if self.coupled:  # from dense rows of that length, or for each pair of classes
            forming = self.N * n_weights * (8 * ELEMENT + MULTIPLY * n_weights)
            if self.sparse:
                forming = min(forming, self.K**2 * self.gram(min(n_weights, self.P)))
            return 40 * CALL + forming + self.factor(n_weights)
        each = -(-n_weights // self.K)
        return self.K * (self.gram(each) + self.factor(each))

    @property
    def row_gram(self) -> float:
        """The N x N products of the rows, made dense."""
        return self.N * self.P * (4 * ELEMENT + MULTIPLY * self.N / 2)

    def closed_form(self, by_rows: bool) -> float:
        """Least squares, in the space of the rows or of the columns."""
        size, forming = (self.N, self.row_gram) if by_rows else (self.P, self.gram(self.P))
        return forming + 2 * self.factor(size) + 2 * self.evaluation

    def gram_is_cheap(self, n_evaluations: int = EVALUATIONS) -> bool:
        """Whether the Gram matrix of all columns takes less time than so many evaluations."""
        fits = self.factor(self.P) < float("inf")
        return fits and self.gram(self.P) <= n_evaluations * self.evaluation

    @staticmethod
    def sweep(size: int) -> float:
        """One sweep of coordinate descent over a Hessian."""
        return size * (20 * ELEMENT + AXPY * size)

    def column_sweep(self, n_columns: int, n_weights: int) -> float:
        """One sweep over the columns themselves. Columns in use tend to be the fuller ones."""
        share = n_columns / self.P
        per_column = self.stored * share**0.5 / n_columns * STORED if self.sparse else self.N * AXPY
        return 2 * n_weights * per_column
