"""Ridge at every strength from one eigendecomposition, in the smaller of its two spaces."""

from collections.abc import Iterator

import numpy as np
from scipy.linalg import eigh

from .._typing import Array
from ..linalg.factor import threads_for
from ..objective.cost import Objective
from ..objective.path_batch import PathBatch, most_points
from ..objective.summary import for_path
from ..objective.timings import PENALISED, Timings

#: An eigendecomposition, in Cholesky factorisations.
EIGEN = 10
#: 1 - h is mostly rounding below this. So is a residual, unless the gap is as small as EXACT.
LEAST_SLACK, EXACT = 1e-8, 1e-10


class ByColumns:
    """A basis B in which the loss's Hessian and the penalty's are both diagonal."""

    def __init__(self, S: Objective, strongest: float) -> None:
        self.S, rows, l2 = S, S.rows, S.penalty.l2
        H, penalised = rows.X.gram(rows.weight), ~S.penalty.unpenalized
        # The basis is most accurate near its anchor, so that is where the two are alike in size.
        ratios = H.diagonal()[penalised] / l2[penalised]
        self.anchor = np.clip(np.median(ratios), 1.0, strongest)
        with threads_for(len(H)):
            self.shares, self.B = eigh(np.diag(l2), H + np.diag(self.anchor * l2))
        self.pull = rows.X.transposed_times(rows.weight[:, None] * rows.y) @ self.B

    def _inverse(self, multiples: Array) -> Array:
        return 1 / (1 + (multiples[:, None] - self.anchor) * self.shares)

    def weights(self, multiples: Array) -> Array:
        found = self._inverse(multiples)[:, None] * self.pull
        return (found.reshape(-1, len(self.B)) @ self.B.T).reshape(found.shape)

    def residuals_and_slack(self, multiples: Array) -> tuple[Array, Array]:
        """y - z, as multiples by targets by rows, and 1 - h, as multiples by rows."""
        rows, inverse, thetas = self.S.rows, self._inverse(multiples), self.weights(multiples)
        blocks = rows.X.blocks(min_rows=len(self.B))
        h = np.hstack([inverse @ (A @ self.B).T ** 2 for _, A in blocks]) * rows.weight
        Z = rows.X.times(thetas.reshape(-1, len(self.B))).T
        return rows.y.T - Z.reshape(*thetas.shape[:2], -1), 1 - h


class ByRows:
    """The eigenvectors U of the rows' products, with each column weighted by 1 / its penalty."""

    def __init__(self, S: Objective, strongest: float) -> None:
        self.S, self.root = S, np.sqrt(S.rows.weight)
        self.width = 1 / np.where(S.penalty.unpenalized, np.inf, S.penalty.l2)
        kernel = self.root[:, None] * S.rows.X.row_gram(self.width) * self.root
        # The intercept fits sqrt(s) exactly. Made the last eigenvector, that can be left out.
        kernel += S.intercept * (2 * kernel.trace() or 1.0) * np.outer(self.root, self.root)
        values, U = np.linalg.eigh(kernel)
        self.values, self.U = (each[..., : len(U) - S.intercept] for each in (values.clip(0), U))
        self.y = (S.rows.y.T * self.root) @ self.U

    def _duals(self, multiples: Array) -> Array:
        return (self.y / (self.values + multiples[:, None, None])) @ self.U.T

    def weights(self, multiples: Array) -> Array:
        R = (self._duals(multiples) * self.root).reshape(-1, len(self.root))
        return (self.S.rows.X.transposed_times(R.T) * self.width).reshape(-1, *self.S.shape)

    def residuals_and_slack(self, multiples: Array) -> tuple[Array, Array]:
        """Both times one factor for each multiple, in a form in which nothing cancels."""
        slack = (1 / (self.values + multiples[:, None])) @ self.U.T**2
        scale = 1 / slack.max(axis=1, keepdims=True)
        return self._duals(multiples) / self.root * scale[:, None], slack * scale


def _decomposed(S: Objective, multiples: Array, n_fits: int) -> ByColumns | ByRows | None:
    """None if so many iterative fits would be cheaper, or rounding leaves no basis."""
    timings = Timings(S)
    assert S.original is not None
    wide = S.original.data.n_rows < timings.P
    price = timings.closed_form(by_rows=wide) + EIGEN * timings.factor(min(timings.N, timings.P))
    if price > n_fits * (3 * timings.evaluation + PENALISED / 2 * timings.product):
        return None
    try:
        return (ByRows if wide else ByColumns)(S, multiples.max())
    except np.linalg.LinAlgError:
        return None


def _stacks(form: ByColumns | ByRows, multiples: Array) -> Iterator[PathBatch]:
    size = most_points(form.S)
    for batch in np.split(multiples, range(size, len(multiples), size)):
        yield PathBatch.of(form.S, batch, form.weights(batch))


def follow(weakest: Objective, multiples: Array, tol: float) -> Iterator[Array]:
    """The weights at these falling multiples of the penalty, while they can be proved."""
    S = for_path(weakest, len(multiples))
    form = _decomposed(S, multiples, len(multiples))
    for stack in _stacks(form, multiples) if form else ():
        yield from S.to_user(stack.thetas[: (done := stack.n_converged(tol))])
        if done < len(stack.thetas):
            return


def left_out(weakest: Objective, multiples: Array) -> tuple[Array, Array] | None:
    """Each row's residual under the fit to the others, and a mask of the rows where that is sure.

    It is the row's own residual over 1 - h, where h is the row's entry on the hat matrix's
    diagonal. The residuals come as multiples by targets by rows.
    """
    S = weakest.standardized
    form = _decomposed(S, multiples, len(multiples) * S.data.n_rows)
    if not (
        form
        and all(stack.n_converged(EXACT) == len(stack.thetas) for stack in _stacks(form, multiples))
    ):
        return None
    residuals, slack = form.residuals_and_slack(multiples)
    return residuals / slack[:, None], slack.min(axis=0) > LEAST_SLACK
