"""Find the terms that the data do not determine."""

from dataclasses import replace

import numpy as np

from .._typing import Array
from ..objective.hessian import hessian_work
from ..objective.losses import Squared
from ..objective.penalty import Penalty
from .covariance import blocks, undetermined
from .fit import Fit

AFFORDABLE = 1e10  # multiply-adds


def collinear_terms(fit: Fit, columns: Array) -> Array:
    """For each term, whether it is in a combination of these columns that is 0 on every row.

    That depends on X alone, so it is read off the Hessian of least squares with no penalty.
    """
    if not columns.any():
        return np.zeros(len(fit.units.names), bool)
    none = np.zeros(len(columns))
    J = replace(fit.problem.J, loss=Squared(), penalty=Penalty(none, none, none > 0), derived={})
    plain = replace(fit, problem=replace(fit.problem, J=J), J=J.standardized)
    return undetermined(plain, next(blocks(plain, np.tile(columns, (J.shape[0], 1)))), columns)


def shared_by_penalty(fit: Fit) -> Array | None:
    """The terms that only the penalty determines. None if there are too many columns to look."""
    J = fit.problem.J
    everything = np.ones(J.shape[1], bool)
    if (
        J.shape[1] > J.n_weighted
        or hessian_work(replace(J, loss=Squared()), everything[None]) > AFFORDABLE
    ):
        return None
    return collinear_terms(fit, everything)
