"""The proximal Newton step on a working set, by the sweeps of ``column_sweeps.py``.

Coordinate descent is slow along any direction of low curvature that involves several weights. Two
such directions are so common that we deal with them separately. A column that is not centred
resembles the intercept's, so the intercept moves along with each weight (``centering.py``). And the
softmax loss ignores a shift of all of a column's weights, so we find the best shift by a formula.
"""

from dataclasses import replace
from typing import Any

import numpy as np

from ..._typing import Array
from ...objective.cost import Objective
from ...objective.hessian import Part
from .base import EARLY, Accuracy, QuadraticModel
from .column_sweeps import MOST_SWEEPS, ColumnSweeps, Swept
from .softmax_shift import best_shifted

#: In an early step, a row's curvature is at least this fraction of its derivative's size. A row far
#: on the wrong side has almost none, and would send the weights of its rare columns to infinity.
CURVATURE_FLOOR = 0.1
#: Centring halves the sweeps on text, but under softmax it takes a pass for each class.
MOST_CENTERED_CLASSES = 16
#: The sweeps aim at this fraction of the gap that the whole fit aims at.
FRACTION_OF_GAP = 0.01


def step_by_sweeps(
    model: QuadraticModel, working: Array, accuracy: Accuracy, most: int = MOST_SWEEPS
) -> Swept:
    """Minimise the model over the weights in the mask ``working``, in at most ``most`` sweeps."""
    J, point = floored_if_early(model, accuracy)
    centered = J.intercept and J.has_column_of_ones
    if is_softmax := len(J.null_directions) > 0:
        # Centring takes a pass for each class, and dense columns are nearly centred already.
        centered = centered and J.is_sparse and J.shape[0] <= MOST_CENTERED_CLASSES
    part = in_sweep_order(J, working & (np.arange(J.shape[1]) < J.shape[1] - centered))
    swept = ColumnSweeps(J, point, part, centered).run(point, most, FRACTION_OF_GAP * accuracy.gap)
    if is_softmax and not J.penalty.has_groups:
        shifted = best_shifted(J.penalty, point.theta + swept.step, working)
        return swept._replace(step=shifted - point.theta)
    return swept


def ran_out_late(swept: Swept, accuracy: Accuracy) -> bool:
    """Whether the sweeps ran out so near the minimum that the next model will be just as hard."""
    return not swept.arrived and accuracy.last_decrease < EARLY


def sweeps_so_far(n_before: float, swept: Swept, accuracy: Accuracy) -> float:
    """Count this step's sweeps, and add those before it if it ran out late.

    If several steps in a row run out, their sweeps add up until forming a Hessian looks faster.
    """
    return swept.work + (n_before if ran_out_late(swept, accuracy) else 0.0)


def in_sweep_order(J: Objective, mask: Array) -> Part:
    """Return the outputs and the columns of the weights in the mask, sorted by group or column."""
    penalty: Any = J.penalty
    outputs, columns = np.nonzero(mask)
    order = np.argsort(penalty.group[columns] if penalty.has_groups else columns, kind="stable")
    return outputs[order], columns[order]


def has_curvature_floor(J: Objective, accuracy: Accuracy) -> bool:
    """Whether the last step gained so much that the rows' curvatures may still change greatly."""
    return not J.is_least_squares and EARLY < accuracy.last_decrease < np.inf


def floored_if_early(model: QuadraticModel, accuracy: Accuracy) -> QuadraticModel:
    """Return the model with ``CURVATURE_FLOOR`` in an early step, and otherwise as it is."""
    J, point = model
    if not has_curvature_floor(J, accuracy):
        return model
    assert point.loss is not None
    floored = J.row_hessians(point).with_floor(J.row_derivatives(point), CURVATURE_FLOOR)
    return QuadraticModel(J, replace(point, loss=replace(point.loss, curvatures=floored)))
