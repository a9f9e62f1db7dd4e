"""The proximal Newton step under L1, by coordinate descent on the Hessian.

For least squares the Hessian is the Gram matrix X'X, and these are glmnet's "covariance updates"
(Friedman, Hastie and Tibshirani, 2010). A sweep then reads no data.
"""

import numpy as np

from ..._typing import Array
from ...data.growing_gram import GrowingGram
from ...objective.cost import Objective
from ...objective.loss_hessian import loss_hessian
from ...objective.regularizer import Regularizer
from ...objective.rounding import gradient_noise
from ...objective.timings import EVALUATIONS, NEGLIGIBLE, Timings
from ..cd import sweeps
from .active_factor import ActiveFactor, factor_of
from .base import (
    EVALUATIONS_PER_WORKING_SET,
    FLOAT32_ERROR,
    Accuracy,
    InnerSolver,
    QuadraticModel,
    Step,
)
from .cholesky import float32_suffices
from .exact import exact_step
from .kept_hessian import KeptHessian
from .preconditioners import DAMPING, float32_rows

#: The sweeps that come before the active-set method, on a model so small that it needs no more.
FEW_SWEEPS = 2
#: Sweeps go first if the zeros that are about to move outnumber this fraction of the other weights.
MANY_JOINING = 1 / 8


class GramDescent(InnerSolver):
    """For a penalty that is not smooth, and few enough weights to form all of the Hessian."""

    forms_hessian = True

    def __init__(self) -> None:
        self.hessian = KeptHessian()
        #: For each block of the Hessian, the factor over the weights that are not 0.
        self.factors: list[ActiveFactor] = []

    @staticmethod
    def estimated_seconds(J: Objective, t: Timings) -> float:
        if J.penalty.smooth or J.penalty.has_groups:
            return np.inf
        if J.is_least_squares:
            # One step here is a whole fit. Its time is scaled so that this solver wins over
            # ``WorkingSets`` if X'X takes less time than EVALUATIONS evaluations of J.
            seconds = t.gram(t.P) * EVALUATIONS_PER_WORKING_SET / EVALUATIONS
            return seconds if t.gram_is_cheap() else np.inf
        return t.hessian(t.K * t.P) if float32_suffices(J, t) else np.inf

    def minimize(self, model: QuadraticModel, accuracy: Accuracy) -> Step:
        J, point = model
        if accuracy.is_exact:
            return Step(exact_step(J, point))
        if J.is_least_squares:  # the model is J itself, so this one step goes all the way
            if not J.gram.in_order:
                J.gram.include_all()
            return Step(step_on_gram(model, J.gram, error=0.0))
        error = self.hessian.update(model, accuracy)
        penalty, n_coupled = J.penalty, J.blocks.shape[1]
        if n_coupled > 1:  # the Hessian has each column once for each output
            penalty = penalty.take(np.tile(np.arange(J.shape[1]), n_coupled))
        if self.hessian.is_fresh or np.count_nonzero(penalty.l2):  # a factor includes the L2 term
            self.factors = [ActiveFactor() for _ in self.hessian.blocks]
        G, W = (each.reshape(len(J.blocks), 1, -1).copy() for each in (point.gradient, point.theta))
        for H, g, w, factor in zip(self.hessian.blocks, G, W, self.factors, strict=True):
            _minimize_despite_rounding(model, H, g, w, penalty, factor, accuracy.error)
        return Step(W.reshape(J.shape) - point.theta, error, curvatures=self.hessian.curvatures)


def step_on_gram(model: QuadraticModel, gram: GrowingGram, error: float) -> Array:
    """The step of least squares, over the columns whose products ``gram`` holds."""
    (J, point), columns = model, gram.held
    G, W = (each.take(columns, axis=1) for each in (point.gradient, point.theta))
    penalty = J.penalty if gram.in_order else J.penalty.take(columns)
    # A kept factor would be useless for another target's weights, or another alpha's L2 term.
    factor = None if len(W) > 1 or penalty.has_l2_on_nonsmooth else factor_of(gram)
    _minimize(model, gram.gram, G, W, penalty, factor, error)
    step = np.zeros_like(point.theta)
    step[:, columns] = W - point.theta[:, columns]
    return step


def step_on_hessian(model: QuadraticModel, mask: Array, error: float) -> Step:
    """The step over the weights in ``mask``, from a Hessian that is formed for them."""
    J, point = model
    step, rows = np.zeros_like(point.theta), J.rows if J.is_least_squares else float32_rows(J)
    for outputs in J.blocks:
        k, columns = np.nonzero(mask[outputs])
        if len(k):
            part, penalty = (outputs[k], columns), J.penalty.take(columns)
            H = loss_hessian(J.loss, outputs, mask[outputs], rows, point.scores)
            H.flat[:: len(H) + 1] *= 1 + DAMPING * (rows is not J.rows)
            g, w = point.gradient[part], point.theta[part]
            _minimize_despite_rounding(model, H, g[None], w[None], penalty, ActiveFactor(), error)
            step[part] = w - point.theta[part]
    return Step(step, FLOAT32_ERROR, curvatures=J.row_hessians(point))


def _minimize_despite_rounding(
    model: QuadraticModel,
    H: Array,
    G: Array,
    W: Array,
    penalty: Regularizer,
    factor: ActiveFactor,
    error: float,
) -> None:
    """Run ``_minimize`` for one row of weights, on a Hessian that may have been summed in float32.

    If many rows have equal terms, their rounding errors add up instead of cancelling. That can give
    a singular H some negative curvature, along which the weights run away. We then add ten times
    the usual damping to H, and start again. To add so much always would slow down collinear data.
    """
    start = W.copy()
    _minimize(model, H, G.copy(), W, penalty, factor, error)
    move = (W - start)[0]
    if not 0 <= move @ H @ move < np.inf:
        H.flat[:: len(H) + 1] *= 1 + 10 * DAMPING
        W[:], factor.size = start, 0
        _minimize(model, H, G, W, penalty, factor, error)


def _minimize(
    model: QuadraticModel,
    H: Array,
    G: Array,
    W: Array,
    penalty: Regularizer,
    factor: ActiveFactor | None,
    error: float,
) -> None:
    """Move each row of W to the minimum of the model whose gradient is that row of G.

    The top left corner of H is the loss's Hessian. Sweeps of coordinate descent come first if many
    weights are about to leave 0. They get about as many sweeps as would cost one factorisation, on
    as many weights as can be non-zero. If they have not converged by then, or if the model is
    small, the active-set method finishes exactly.
    """
    J, n, with_l2, noise = model.J, W.shape[1], None, gradient_noise(*model)
    # Without an L2 term, a minimum needs no more non-zero weights than there are scores to fit.
    most_active = n if penalty.has_l2_on_nonsmooth else min(n, J.data.n_rows * J.blocks.shape[1])
    is_small = Timings.factor(n) <= NEGLIGIBLE / 3
    sweeps_per_factor = Timings.factor(most_active) / Timings.sweep(most_active)
    n_sweeps = FEW_SWEEPS if is_small else int(sweeps_per_factor)
    for g, w in zip(G, W, strict=True):
        n_leaving_zero = np.count_nonzero((np.abs(g) > penalty.strength) & (w == 0))
        if n_leaving_zero > MANY_JOINING * np.count_nonzero(w):
            if with_l2 is None:
                with_l2 = _with_l2(H[:n, :n], penalty.l2)
            slopes = penalty.smallest_subgradient(w, g)
            # The sweeps aim at slopes of a tenth of the allowed error, or at their rounding.
            enough = n * noise**2 + error**2 / 100 * float(slopes @ slopes)
            if sweeps(penalty, with_l2, g, w, n_sweeps, enough) and not is_small:
                continue
        (factor or ActiveFactor()).minimize(H, g, w, penalty, noise)


def _with_l2(H: Array, l2: Array) -> Array:
    """Return H + diag(l2), or H itself if only constant columns, which never move, have an l2."""
    if np.count_nonzero(l2 * H.diagonal()):
        H = H.copy()
        H.flat[:: len(H) + 1] += l2
    return H
