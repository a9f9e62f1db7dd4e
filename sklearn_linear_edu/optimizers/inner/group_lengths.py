"""Newton's step on the lengths of a group lasso's groups, with their directions held fixed.

A norm curves around the origin, but is linear along any ray from it. So the penalty adds curvature
to every move of a group except one, which is a change in its length. Sweeps therefore find the
groups' directions long before their lengths. With the directions fixed, the model is a smooth
quadratic with one unknown for each group in use, and conjugate gradients minimise it quickly.

That also tightens the duality gap. The gap grows with the largest amount by which the norm of a
group's gradient exceeds its radius. An error in the lengths changes that norm in proportion to the
error, but an error in the directions changes it only in proportion to the error's square.
"""

from typing import cast

import numpy as np

from ..._typing import Array
from ...data.dense import Dense
from ...linalg.conjugate_gradients import conjugate_gradients
from ...linalg.factor import DAMPING
from ...objective.cost import inner
from ...objective.group_norms import GroupNorms
from ...objective.products import products_at
from .base import QuadraticModel

#: The relative residual that conjugate gradients aim at, and the largest that counts as success.
#: Both are empirical.
AIM, LARGEST_ERROR = 3e-3, 1e-2


def with_best_lengths(
    model: QuadraticModel, working: Array, step: Array, most_products: int
) -> tuple[Array, bool]:
    """Improve a step of the weights in the mask ``working``, by rescaling each group.

    The unpenalised weights move too. Also return whether conjugate gradients found the lengths
    within ``most_products`` products with the Hessian.
    """
    (J, point), columns = model, np.flatnonzero(working.any(axis=0))
    A, penalty = J.rows.X.take_columns(columns), cast(GroupNorms, J.penalty.take(columns))
    if not J.is_sparse:  # else each product would gather the columns anew
        A = Dense(A.to_array())
    H = products_at(J.on(J.rows.replace(X=A), penalty=penalty), point, np.float64)
    w = (point.theta + step)[:, columns]
    # This is the gradient of the model's quadratic part at w. ``slope`` includes the penalty's.
    gradient = point.gradient[:, columns] + H.times(step[:, columns])
    slope = gradient + penalty.with_known_slope(w, gradient)[1]
    # Conjugate gradients build their directions from residuals that the preconditioner has been
    # applied to. So passing the projection as the preconditioner keeps every direction on the rays.
    # Unpenalised dummies make H singular, and without damping their weights would run away.
    found = conjugate_gradients(
        lambda p: H.times(p) + DAMPING * p, -slope, penalty.onto_rays(w), AIM, most_products
    )
    # A group stops at 0, and the others' moves may then be too long. So we backtrack.
    for length in 0.3 ** np.arange(3):
        new = penalty.stopped_at_zero(w, length * found.x)
        move = new - w
        if inner(gradient + H.times(move) / 2, move) + penalty.nonsmooth_change(w, move) < 0:
            step = step.copy("K")
            step[:, columns] = new - point.theta[:, columns]
            break
    return step, found.error < LARGEST_ERROR
