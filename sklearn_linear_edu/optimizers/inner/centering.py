"""How the intercepts move along with each weight in the sweeps of ``column_model.py``.

Let B be the intercepts' Hessian, and c the Hessian's entries between them and one other weight. If
that weight rises by 1, the intercepts' slopes rise by c. Moving the intercepts by -B^-1 c undoes
that. For one output, B^-1 c is the column's mean, with the rows weighted by their curvatures.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..._typing import Array
from ...linalg.factor import Factor


class Centering(NamedTuple):
    #: c and B^-1 c, with a row for each weight.
    cross: Array
    mean: Array
    #: The intercepts' own Newton step.
    intercept_step: Array


def of_each_output(output_of: Array, sums: Array, h: Array, intercept_slope: Array) -> Centering:
    """For independent outputs, where B is diagonal. ``sums`` has x @ h for each weight."""
    B = h.sum(axis=1) + 1e-300
    return Centering(sums[:, None], (sums / B[output_of])[:, None], -intercept_slope / B)


def of_softmax(
    moments: Callable[[Array], Array],
    output_of: Array,
    sums: Array,
    h: Array,
    d: Array,
    q: Array,
    intercept_slope: Array,
) -> Centering:
    """For coupled outputs. ``moments`` is ``column_moments``, for any curvatures of the rows."""
    # A row's Hessian has h_k on its diagonal, and -d_k q_l between the outputs k and l.
    cross = np.column_stack([moments(-d * q_l)[0] for q_l in q])
    cross[np.arange(len(sums)), output_of] = sums
    B, diagonal = -d @ q.T, h.sum(axis=1) + 1e-300
    np.fill_diagonal(B, diagonal)
    # Softmax ignores a shift of all intercepts, so B is singular. Curvature that we add along that
    # shift changes a step only by such a shift.
    factor = Factor(B + np.outer(diagonal, diagonal / diagonal.sum()), None, np.zeros(len(B)))
    mean = np.ascontiguousarray(factor.solve(cross))
    return Centering(cross, mean, -factor.solve(intercept_slope))
