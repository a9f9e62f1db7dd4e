"""The kernels of ``express.py``. Each names the plain code that it stands for.

``terms`` are the L1 and L2 strengths and ``positive``, and ``columns`` the mean, scale and spread.
"""

from typing import Any

import numpy as np

from .._typing import Array
from ..compiled.numpy_lines import add_to, factorize, inner, solve_transposed, solve_upper
from ..linalg.factor import EPS
from .active_factor import minimize_model
from .kernel_measures import duality_gap, gradient_square


def standardize(means: Array, variances: Array, terms: Any, layout: Any) -> tuple[Any, Any]:
    """``Coordinates.of``, and ``ElasticNet.rescaled`` for each output."""
    (intercept, curvature, K), D, P = layout, len(means), len(terms[0])
    mean, scale, spread = np.zeros(D), np.zeros(D), np.zeros(D)
    l1, l2, positive = np.zeros(K * P), np.zeros(K * P), np.zeros(K * P, np.bool_)
    for j in range(D):
        square = variances[j] + means[j] ** 2
        variance, mean[j] = (variances[j], means[j]) if intercept else (square, 0.0)
        varies = variance > max(4 * EPS**2 * square, 1e-290)
        if varies:
            scale[j] = 1 / np.sqrt(variance + terms[1][j] / curvature)
            spread[j] = np.sqrt(variance) * scale[j]
        for i in range(j, K * P, P):
            l1[i], positive[i] = terms[0][j] * scale[j], terms[2][j] and varies
            l2[i] = terms[1][j] * scale[j] * scale[j] if varies else 1.0
    return (mean, scale, spread), (l1, l2, positive)


def solve_on_gram(model: Any, terms: Any, facts: Any) -> tuple[Array, Array, Array, float]:
    """``ClosedForm`` or ``QuickSets``: the weights, J and its gradient, at 0 and at the minimum.

    Last comes a lower bound on the least eigenvalue of a smooth J's Hessian.
    """
    (gram, cross, scale), (l1, l2, _), (square, noise, smooth) = model, terms, facts
    D, weakest = len(scale), 0.0
    H, R = np.empty((D, D)), np.empty((D, D))
    W, costs, G = np.zeros((2, len(l1))), np.empty(2), np.zeros((2, len(l1)))
    w, g, scratch = W[1, :D], G[1, :D], (np.zeros((5, D)), np.zeros(D, np.bool_))
    for i in range(D):
        for j in range(D):
            H[i, j] = gram[i, j] * scale[i] * scale[j]
        H[i, i] += l2[i] * smooth
        G[0, i] = g[i] = -cross[i] * scale[i]
    if not smooth:
        minimize_model(H, g, w, terms, (R, np.empty(D, np.int64)), 0, noise, scratch)
    elif factorize(H, R):
        add_to(w, -1.0, g)
        solve_transposed(R, D, w)
        solve_upper(R, D, w)
        weakest = 1 / _trace_of_inverse(R, scratch[0][0])
    costs[0] = costs[1] = square / 2
    for i in range(D):
        g[i] = G[0, i] + inner(H[i], w) + (not smooth) * l2[i] * w[i]
        costs[1] += (G[0, i] + g[i]) * w[i] / 2 + l1[i] * abs(w[i])
    return W, costs, G, weakest


def _trace_of_inverse(R: Array, z: Array) -> float:
    """That of (R'R)^-1, which is the sum of the squares in R^-1."""
    total = 0.0
    for j in range(len(R)):
        z[:], z[j] = 0.0, 1.0
        solve_upper(R, j + 1, z)
        total += inner(z, z)
    return total


def conclude(
    path: Any, columns: Any, terms: Any, given: Any, errors: Any
) -> tuple[Array, Array, float]:
    """``to_user`` of the last weights, the length of each ``user_gradient``, and the gap."""
    (W, costs, G), (mean, scale, spread) = path, columns
    D, P = len(mean), len(given[0])
    theta, norms = np.zeros((W.shape[1] // P, P)), np.zeros(len(W))
    for k in range(len(theta)):
        w = W[-1, k * P :]
        for j in range(D):
            theta[k, j] = w[j] * scale[j]
        if P > D:
            theta[k, D] = w[D] - inner(mean, theta[k])
        for t in range(len(W)):
            norms[t] += gradient_square(W[t, k * P :], G[t, k * P :], columns, given)
    return theta, np.sqrt(norms), duality_gap(W[-1], costs[-1], G[-1], terms, (spread, P), errors)
