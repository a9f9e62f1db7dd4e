"""The proximal Newton step for the group lasso, by block coordinate descent on a working set.

The working set is chosen as in ``working_sets.py``, but holds whole groups. The sweeps of
``block_sweeps.py`` read its columns. On tall data it is faster to form the set's Hessian H = L L'
first, and sweep over the short columns of L', which give the same quadratic model.

Sweeps are slowest at finding the groups' lengths. So if many sweeps are needed, they stop early,
and ``group_lengths.py`` rescales the groups.

Under a weak penalty the model can be so ill conditioned that the sweeps run out. They still show
which groups are in use, and on those the model is smooth. So once such sweeps have taken as long as
Newton's method on those groups would, we let it finish the step.

With few rows, ``reweighted_ridge.py`` takes a time that hardly depends on the penalty's strength.
We cannot tell in advance how many sweeps a model needs. So the sweeps get as much time as that
method would take, and if they have not finished by then, it takes over. Once it has worked, the
later steps go straight to it.
"""

import numpy as np
from scipy.linalg import block_diag

from ..._typing import Array
from ...data.dense import Dense
from ...data.rows import Rows
from ...linalg import factor
from ...losses import Squared
from ...objective.cost import Objective
from ...objective.loss_hessian import loss_hessian
from ...objective.point import Point
from ...objective.timings import CALL, CALLS_PER_PRODUCT, Timings
from . import preconditioners
from .base import (
    EVALUATIONS_PER_WORKING_SET,
    FLOAT32_ERROR,
    Accuracy,
    InnerSolver,
    QuadraticModel,
    Step,
)
from .column_sweeps import MOST_SWEEPS, ColumnSweeps, Swept
from .exact import ACTIVE_SET_STEPS, exact_step, improved_step
from .group_lengths import with_best_lengths
from .reweighted_ridge import reweighting_seconds, step_by_reweighting
from .swept_step import (
    FRACTION_OF_GAP,
    floored_if_early,
    has_curvature_floor,
    in_sweep_order,
    ran_out_late,
    step_by_sweeps,
    sweeps_so_far,
)
from .working_sets import FIRST_DENSE, FIRST_SPARSE, SWEEP_ERROR, hessian_is_faster, working_set

#: A sweep over groups takes about this many times as long as one over single weights.
READINGS_PER_SWEEP = 2
#: The least error that a step from sweeps reports. An error of 0 would claim that it is exact.
LEAST_ERROR = 1e-10
#: Rescaling the groups takes about as long as this many products with the Hessian.
USUAL_PRODUCTS = 25
#: We rescale only once a step predicts a smaller relative decrease than this. Before that, the
#: groups in use and their directions still change too much.
SETTLED = 0.1
#: If the groups are then rescaled, the sweeps may aim at a gap this many times as large.
LOOSER_GAP = 1000
#: Rescaling is allowed half as many products as there were sweeps, or this many if that is more.
LEAST_PRODUCT_LIMIT = 30


class GroupDescent(InnerSolver):
    """For a penalty that is a sum of the norms of groups of weights."""

    max_steps = 1000

    def __init__(self) -> None:
        #: The sweeps that the latest step took, as ``sweeps_so_far`` counts them. It starts as a
        #: guess.
        self.n_sweeps = 20.0
        #: Whether rescaling has always found the best lengths. If it fails once, the model is too
        #: ill conditioned for it, and the sweeps must do all the work.
        self.rescaling_works = True
        #: Whether ``reweighted_ridge.py`` has solved the latest model that it was given. It is None
        #: until that is first tried. The later models of a fit or a path are usually no easier.
        self.reweighting_works: bool | None = None

    @staticmethod
    def estimated_seconds(J: Objective, t: Timings) -> float:
        return EVALUATIONS_PER_WORKING_SET * t.evaluation if J.penalty.has_groups else np.inf

    def minimize(self, model: QuadraticModel, accuracy: Accuracy) -> Step:
        (J, point), t = model, Timings(model.J)
        working = working_set(J, point, t.K * (FIRST_SPARSE if t.sparse else FIRST_DENSE))
        if not working.any():
            return Step(np.zeros(J.shape))
        if accuracy.is_exact and hessian_is_faster(J, working):
            return Step(_exact_step(model, working))
        swept = self._by_sweeps_or_reweighting(model, working, accuracy)
        if accuracy.is_exact:
            return Step(swept.step)
        # Groups outside the working set may have to move next, which the sweeps cannot tell.
        is_partial = J.has_unpenalized_features and not working.all()
        # A model with a curvature floor is not J's own, so its minimum gives no dual point.
        if swept.error > FLOAT32_ERROR or is_partial or has_curvature_floor(J, accuracy):
            return Step(swept.step, SWEEP_ERROR)
        error = max(swept.error, LEAST_ERROR) if J.is_least_squares else FLOAT32_ERROR
        return Step(swept.step, error, curvatures=J.row_hessians(point))

    def _by_sweeps_or_reweighting(
        self, model: QuadraticModel, working: Array, accuracy: Accuracy
    ) -> Swept:
        """Sweep for at most as long as reweighting would take, and then let that finish."""
        J, first_step = model.J, np.zeros(model.J.shape)
        sweep_seconds = READINGS_PER_SWEEP * _reading_seconds(J, working)
        break_even_sweeps = reweighting_seconds(J, working) / sweep_seconds
        if self.reweighting_works is False or break_even_sweeps > MOST_SWEEPS:
            return self._by_sweeps_and_newton(model, working, accuracy)
        if self.reweighting_works is None:
            swept = self._by_sweeps(model, working, accuracy, int(break_even_sweeps))
            if swept.arrived:
                return swept
            first_step = swept.step
        # Reweighting converges quadratically, so asking it for the squared error costs little.
        error = accuracy.error**2
        step = step_by_reweighting(floored_if_early(model, accuracy), working, first_step, error)
        self.reweighting_works = step is not None
        if step is None:
            return self._by_sweeps_and_newton(model, working, accuracy)
        return Swept(step, break_even_sweeps, arrived=True, error=error)

    def _by_sweeps_and_newton(
        self, model: QuadraticModel, working: Array, accuracy: Accuracy
    ) -> Swept:
        """Sweep, and let Newton's method on the groups in use finish if the sweeps run out."""
        swept = self._by_sweeps(model, working, accuracy, MOST_SWEEPS)
        seconds = self.n_sweeps * READINGS_PER_SWEEP * _reading_seconds(model.J, working)
        newton_seconds = ACTIVE_SET_STEPS * Timings(model.J).hessian(int(working.sum()))
        if seconds > newton_seconds and ran_out_late(swept, accuracy):
            self.n_sweeps = swept.work
            return swept._replace(step=improved_step(*model, working, swept.step))
        return swept

    def _by_sweeps(
        self, model: QuadraticModel, working: Array, accuracy: Accuracy, max_sweeps: int
    ) -> Swept:
        """Sweep over the Hessian or over the columns, whichever is faster."""
        t, size = Timings(model.J), int(working.sum())
        reading, swept = _reading_seconds(model.J, working), None
        saved_per_sweep = READINGS_PER_SWEEP * (reading * (1 + t.coupled) - t.sweep(size))
        if t.hessian(size) < self.n_sweeps * saved_per_sweep:
            swept = _on_hessian(model, working, accuracy, max_sweeps)
        swept = swept or self._on_columns(model, working, accuracy, max_sweeps)
        self.n_sweeps = sweeps_so_far(self.n_sweeps, swept, accuracy)
        return swept

    def _on_columns(
        self, model: QuadraticModel, working: Array, accuracy: Accuracy, max_sweeps: int
    ) -> Swept:
        """Sweep over the columns up to ``max_sweeps`` times, and perhaps rescale the groups."""
        reading = _reading_seconds(model.J, working)
        rescaling_seconds = USUAL_PRODUCTS * (CALLS_PER_PRODUCT * CALL + reading)
        is_faster = rescaling_seconds < self.n_sweeps * READINGS_PER_SWEEP * reading
        is_settled = accuracy.last_decrease < SETTLED and not has_curvature_floor(model.J, accuracy)
        if not (is_faster and is_settled and self.rescaling_works):
            return step_by_sweeps(model, working, accuracy, max_sweeps)
        looser = accuracy._replace(gap=LOOSER_GAP * accuracy.gap)
        swept = step_by_sweeps(model, working, looser, max_sweeps)
        most_products = max(int(swept.work / 2), LEAST_PRODUCT_LIMIT)
        step, self.rescaling_works = with_best_lengths(model, working, swept.step, most_products)
        return swept._replace(step=step)


def _exact_step(model: QuadraticModel, working: Array) -> Array:
    """Minimise the model to rounding, with the Hessian of the working set.

    With far fewer rows than weights, reweighting is the fastest way to find the groups in use.
    """
    J, point = model
    if reweighting_seconds(J, working) < Timings(J).hessian(int(working.sum())):
        step = step_by_reweighting(model, working, np.zeros(J.shape), tol=0.0)
        if step is not None:
            return improved_step(J, point, working, step)
    return exact_step(J, point, working)


def _reading_seconds(J: Objective, working: Array) -> float:
    """Estimate the seconds to read the working set's columns, once for each of its weights."""
    return Timings(J).column_sweep(int(working.any(axis=0).sum()), int(working.sum()))


def _on_hessian(
    model: QuadraticModel, working: Array, accuracy: Accuracy, max_sweeps: int
) -> Swept | None:
    """Sweep over the columns of L', or return None if rounding leaves H without such a factor."""
    (J, point), tol = model, FRACTION_OF_GAP * accuracy.gap
    rows = J.rows if accuracy.is_exact or J.is_least_squares else preconditioners.float32_rows(J)
    blocks = [k for k in J.loss.blocks(J.shape[0]) if working[k].any()]
    parts = [loss_hessian(J.loss, k, working[k], rows, point.scores) for k in blocks]
    H = parts[0] if len(parts) == 1 else block_diag(*parts)
    damping = factor.DAMPING if rows is J.rows else preconditioners.DAMPING
    H.flat[:: len(H) + 1] += damping * H.diagonal() + 1e-290
    if (lower := factor.cholesky(H)) is None:
        return None
    # Least squares on the rows of L' has the Hessian L L'. We give it J's own gradient.
    root = Rows(Dense(lower.T), np.zeros((len(H), 1)), np.ones(len(H)))
    flat = J.on(root, loss=Squared(), penalty=J.penalty.take(np.nonzero(working)[1]))
    start = Point(point.theta[working][None], point.cost, point.gradient[working][None])
    part = in_sweep_order(flat, np.ones(start.theta.shape, bool))
    swept, step = ColumnSweeps(flat, start, part).run(start, max_sweeps, tol), np.zeros(J.shape)
    step[working] = swept.step[0]
    return swept._replace(step=step)
