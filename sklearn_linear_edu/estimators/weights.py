"""Convert between ``coef_`` and ``intercept_``, and theta, the one matrix that holds both."""

from typing import Any

import numpy as np
import scipy.sparse as sp

from .._typing import Array
from ..data.dense import Dense
from ..objective.cost import Objective


def coefficients(model: Any) -> Array:
    """``coef_`` as an array, even after ``sparsify``."""
    return model.coef_.toarray() if sp.issparse(model.coef_) else model.coef_


def pack(
    shape: tuple[int, int], has_intercept: bool, coef: Any, intercept: Any, suffix: str = ""
) -> Array:
    """Join ``coef`` and ``intercept`` into a theta of this shape, with zeros for a None.

    ``suffix``, such as "_init", completes the arguments' names in error messages.
    """
    theta, K, D = np.zeros(shape), shape[0], shape[1] - has_intercept
    if coef is not None:
        theta[:, :D] = _checked(coef, "coef" + suffix, [(K, D), *[(D,)] * (K == 1)])
    if intercept is not None:
        values = _checked(intercept, "intercept" + suffix, [(K,), ()])
        if has_intercept:
            theta[:, D] = values
        elif values.any():
            raise ValueError(f"intercept{suffix} is given, but fit_intercept=False.")
    return theta


def _checked(given: Any, name: str, shapes: list[tuple[int, ...]]) -> Array:
    array = np.asarray(given, dtype=np.float64)
    if array.shape not in shapes:
        raise ValueError(f"{name} has shape {array.shape}, but this data needs {shapes[0]}.")
    if not np.isfinite(array).all():
        raise ValueError(f"{name} contains NaN or infinity.")
    return array


def unpack(
    theta: Array, has_intercept: bool, dtype: Any = np.float64, mean: Array | None = None
) -> tuple[Array, Array]:
    """Split theta into new arrays of coefficients and intercepts, keeping any leading axes.

    Rounding the coefficients to ``dtype`` shifts the mean score. If the columns' ``mean`` is given,
    we correct the intercept for that shift.
    """
    D, limit = theta.shape[-1] - has_intercept, np.finfo(dtype).max
    theta = np.maximum(np.minimum(theta, limit), -limit)
    coef = np.array(theta[..., :D], dtype=dtype, order="C")
    if not has_intercept:
        return coef, np.zeros(theta.shape[:-1], dtype)
    if mean is None:
        return coef, theta[..., D].astype(dtype)
    return coef, (theta[..., D] + (theta[..., :D] - coef) @ mean).clip(-limit, limit).astype(dtype)


def survives_float32(J: Objective, theta: Array) -> bool:
    """Whether rounding to float32 changes the cost by under a millionth of ``J.null_cost``."""
    coef, intercept = unpack(theta, J.intercept, np.float32, J.moments.mean)
    m, error = J.moments, coef - theta[:, : coef.shape[1]]
    shift = error @ m.mean + intercept - theta[:, -1] * J.intercept
    with np.errstate(over="ignore"):
        shift = np.abs(shift) + 2.0**-24 * np.abs(m.y_mean) * J.loss.is_of_residual
        worst = ((np.abs(error) @ np.sqrt(m.variance)) ** 2 + shift**2).sum()
    # Beside a corner, the cost changes in proportion to the error in the scores, not to its square.
    # The slopes of the hinge and quantile losses are at most 1, but a user's loss may be steeper.
    slope = max(1.0, J.baseline.slope)
    change = slope * worst**0.5 if J.is_nonsmooth else J.max_curvature * worst / 2
    allowed = 1e-6 * J.null_cost
    if change <= allowed and J.loss.curvature_bounds[1] == np.inf:
        # This loss's curvature is only an estimate, which can be too low. So we evaluate the cost.
        rounded = pack(J.shape, J.intercept, coef, intercept)
        change = J.at(rounded).cost - J.at(theta).cost
    return bool(change <= allowed)


def linear_scores(X: Any, coef: Array, intercept: Any) -> Array:
    """X W' + b, summed in float64 and returned in the dtype of X and W."""
    # A product adds up duplicate entries by itself, so a sparse X needs no search for them.
    W = np.atleast_2d(coef).astype(np.float64)
    Z = (X @ W.T if sp.issparse(X) else Dense(X).times(W)) + intercept
    dtype = np.result_type(X.dtype, coef.dtype, np.float32)
    Z = np.asarray(Z.clip(np.finfo(dtype).min, np.finfo(dtype).max, out=Z), dtype=dtype, order="C")
    return Z[:, 0] if coef.ndim == 1 else Z
