"""The ridge regression path: the weights at every penalty strength from one eigendecomposition.

With the design A, the row weights s and m times the L2 strengths l2, the weights w solve

    (H + m diag(l2)) w = A' diag(s) y,    where H = A' diag(s) A.

In a basis that makes both matrices diagonal, each further m needs only a division. ``ByColumns``
does this for tall data. ``ByRows`` solves the dual problem, which is smaller for wide data. The
same decomposition gives the leave-one-out residuals without any refitting.

See Rifkin and Lippert (2007), "Notes on Regularized Least Squares". Throughout, S is the cost on
standardised columns under the weakest penalty, and ``multiples`` holds the values of m. For
``weights`` it may have a second axis, which gives each target its own m.
"""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh

from .._typing import Array
from ..linalg.factor import threads_for
from ..objective.cost import Objective
from ..objective.path_batch import PathBatch, most_points
from ..objective.summary import for_gram, for_path
from ..objective.timings import PRODUCTS_IF_PENALIZED, Timings

#: An eigendecomposition takes about as long as this many Cholesky factorisations.
EIGH_IN_FACTORISATIONS = 10
#: For a row of leverage h, a value of 1 - h below this is mostly rounding error.
LEAST_SLACK = 1e-8
#: The relative duality gap that a fit must reach before we divide its residuals by 1 - h.
EXACT = 1e-10


class ByColumns:
    """The primal form, which diagonalises the Hessians of the loss and the penalty together.

    For a reference multiple a, the ``anchor``, the generalised eigenvectors B and eigenvalues e
    satisfy B' (H + a diag(l2)) B = I and B' diag(l2) B = diag(e). Therefore

        (H + m diag(l2))^-1 = B diag(1 / (1 + (m - a) e)) B'.
    """

    def __init__(self, S: Objective, strongest: float) -> None:
        self.S, rows, l2 = S, S.rows, S.penalty.l2
        H, penalised = rows.X.gram(rows.weight), ~S.penalty.unpenalized
        # The basis is most accurate for m near a, so we choose the a at which the two Hessians are
        # similar in size.
        ratios = H.diagonal()[penalised] / l2[penalised]
        self.anchor = np.clip(np.median(ratios), 1.0, strongest)
        with threads_for(len(H)):
            self.eigenvalues, self.B = eigh(np.diag(l2), H + np.diag(self.anchor * l2))
        self.right_side = rows.X.transposed_times(rows.weight[:, None] * rows.y) @ self.B

    def _inverse(self, multiples: Array) -> Array:
        """Return the diagonal 1 / (1 + (m - a) e), with one row for each multiple m."""
        return 1 / (1 + (multiples[..., None] - self.anchor) * self.eigenvalues)

    def weights(self, multiples: Array) -> Array:
        found = self._inverse(multiples.reshape(len(multiples), -1)) * self.right_side
        return (found.reshape(-1, len(self.B)) @ self.B.T).reshape(found.shape)

    def residuals_and_slack(self, multiples: Array) -> tuple[Array, Array]:
        """Return the residuals y - z, and 1 - h, where h is each row's leverage.

        Their shapes are (multiples, targets, rows) and (multiples, rows).
        """
        rows, inverse, thetas = self.S.rows, self._inverse(multiples), self.weights(multiples)
        blocks = rows.X.blocks(min_rows=len(self.B))
        h = np.hstack([inverse @ (A @ self.B).T ** 2 for _, A in blocks]) * rows.weight
        Z = rows.X.times(thetas.reshape(-1, len(self.B))).T
        return rows.y.T - Z.reshape(*thetas.shape[:2], -1), 1 - h


class ByRows:
    """The dual form, which diagonalises the N x N kernel matrix of the rows.

    With R = diag(sqrt(s)), the kernel is K = R A diag(1 / l2) A' R = U diag(values) U'. The dual
    coefficients are c = (K + m I)^-1 R y, and the weights are w = diag(1 / l2) A' R c.
    """

    def __init__(self, S: Objective, strongest: float) -> None:
        self.S, self.root = S, np.sqrt(S.rows.weight)
        self.inverse_l2 = 1 / np.where(S.penalty.unpenalized, np.inf, S.penalty.l2)
        kernel = self.root[:, None] * S.rows.X.row_gram(self.inverse_l2) * self.root
        # The unpenalised intercept fits the direction sqrt(s) exactly. We give that direction the
        # largest eigenvalue, so that it becomes the last eigenvector, and then drop it.
        kernel += S.intercept * (2 * kernel.trace() or 1.0) * np.outer(self.root, self.root)
        values, U = np.linalg.eigh(kernel)
        self.values, self.U = (each[..., : len(U) - S.intercept] for each in (values.clip(0), U))
        self.y = (S.rows.y.T * self.root) @ self.U

    def _duals(self, multiples: Array) -> Array:
        return (self.y / (self.values + multiples.reshape(len(multiples), -1, 1))) @ self.U.T

    def weights(self, multiples: Array) -> Array:
        R = (self._duals(multiples) * self.root).reshape(-1, len(self.root))
        return (self.S.rows.X.transposed_times(R.T) * self.inverse_l2).reshape(-1, *self.S.shape)

    def residuals_and_slack(self, multiples: Array) -> tuple[Array, Array]:
        """Return the residuals and 1 - h, both times the same factor for each multiple.

        Only their ratio is needed. They are proportional to c / sqrt(s) and to the diagonal of (K +
        m I)^-1, and computing those avoids subtracting nearly equal numbers.
        """
        slack = (1 / (self.values + multiples[:, None])) @ self.U.T**2
        scale = 1 / slack.max(axis=1, keepdims=True)
        return self._duals(multiples) / self.root * scale[:, None], slack * scale


def _decomposed(S: Objective, multiples: Array, n_fits: int) -> ByColumns | ByRows | None:
    """Decompose the smaller form. Return None if that fails, or ``n_fits`` fits are faster."""
    timings = Timings(S)
    assert S.original is not None
    wide = S.original.data.n_rows < timings.P
    estimated_time = timings.closed_form(by_rows=wide) + EIGH_IN_FACTORISATIONS * timings.factor(
        min(timings.N, timings.P)
    )
    if estimated_time > n_fits * (
        3 * timings.evaluation + PRODUCTS_IF_PENALIZED / 2 * timings.product
    ):
        return None
    try:
        return (ByRows if wide else ByColumns)(S, multiples.max())
    except np.linalg.LinAlgError:
        return None


def _batches(form: ByColumns | ByRows, multiples: Array) -> Iterator[PathBatch]:
    """Yield the points of the path in batches that are small enough to evaluate together."""
    size = most_points(form.S)
    for some in np.split(multiples, range(size, len(multiples), size)):
        yield PathBatch.of(form.S, some, form.weights(some))


def follow(weakest: Objective, multiples: Array, tol: float) -> Iterator[Array]:
    """Yield the weights at these decreasing multiples of the penalty.

    We stop at the first point whose duality gap exceeds ``tol``, and the caller fits the rest.
    """
    S = for_path(weakest, len(multiples))
    form = _decomposed(S, multiples, len(multiples))
    for batch in _batches(form, multiples) if form else ():
        done = batch.n_converged(tol)
        yield from S.to_user(batch.thetas[:done])
        if done < len(batch.thetas):
            return


def with_own_multiples(weakest: Objective, multiples: Array) -> PathBatch | None:
    """Fit each target at its own multiple, and return the targets as the points of a batch.

    Return None if separate fits would be faster.
    """
    S = for_gram(weakest)
    if not (form := _decomposed(S, multiples, len(np.unique(multiples)))):
        return None
    point = S.at(form.weights(multiples[None])[0])
    assert point.loss is not None
    losses = S.rows.weight @ S.loss.value(point.scores, S.rows.y)
    return PathBatch(S, multiples, point.theta[:, None], losses, -point.loss.gradient[:, None])


def left_out(weakest: Objective, multiples: Array) -> tuple[Array, Array] | None:
    """Return the leave-one-out residuals, and a mask of the rows for which they are accurate.

    A row's residual under the fit to all other rows is (y - z) / (1 - h). Here z is its prediction
    under the fit to all rows, and h is its leverage, the diagonal entry of the hat matrix. The
    residuals have the shape (multiples, targets, rows). We return None if the decomposition is too
    slow or too inaccurate.
    """
    S = weakest.standardized
    form = _decomposed(S, multiples, len(multiples) * S.data.n_rows)
    if not (
        form
        and all(
            batch.n_converged(EXACT) == len(batch.thetas) for batch in _batches(form, multiples)
        )
    ):
        return None
    residuals, slack = form.residuals_and_slack(multiples)
    return residuals / slack[:, None], slack.min(axis=0) > LEAST_SLACK
