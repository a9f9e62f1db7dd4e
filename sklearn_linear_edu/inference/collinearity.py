"""Find the terms that the data do not determine, or barely."""

from dataclasses import dataclass, replace

import numpy as np

from .._typing import Array
from ..losses import Squared
from ..objective.elastic_net import ElasticNet
from ..objective.hessian import hessian_work
from .covariance import blocks, undetermined
from .fit import Fit, constant_columns

#: The most multiply-adds that we spend on looking for collinearity among penalised columns.
AFFORDABLE = 1e10


@dataclass(frozen=True)
class Collinearity:
    #: For each term, whether it is in a combination of columns that is 0 on every row.
    exact: Array
    #: For each feature, the variance inflation factor 1 / (1 - R2 of its fit on the others).
    inflation: Array


def collinearity(fit: Fit, columns: Array) -> Collinearity:
    """Find collinearity among these columns, from the Hessian of least squares on X."""
    D, user = len(fit.units.columns), fit.problem.J
    if not columns.any():
        return Collinearity(np.zeros(len(fit.units.names), bool), np.zeros(D))
    J = user.on(user.data, loss=Squared(), penalty=ElasticNet.none(len(columns)))
    plain = replace(fit, problem=replace(fit.problem, J=J), J=J.standardized)
    block = next(blocks(plain, np.tile(columns, (J.shape[0], 1))))
    # On standardised columns H is their correlation matrix, and the diagonal of its inverse holds
    # the variance inflation factors.
    inflation = fit.total * (block.root**2).sum(axis=(0, 1)) * ~constant_columns(plain.J)
    return Collinearity(undetermined(plain, block, columns), inflation[:D])


def can_check_all(fit: Fit) -> bool:
    """Whether to look among penalised columns too. More columns than rows are always collinear."""
    J = fit.problem.J
    work = hessian_work(replace(J, loss=Squared()), np.ones((1, J.shape[1]), bool))
    return J.shape[1] <= J.n_weighted and work <= AFFORDABLE
