"""The minimum of a cost, found without the package, and in extended precision where that matters.

Every value that it returns is the cost of some weights, so a fit that costs more has missed.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp
from scipy.optimize import linprog, minimize

LONG = np.longdouble
#: Each gives up on some nearly parallel constraints, so they are tried in turn.
LINEAR_SOLVERS = (
    {},
    {"method": "highs-ipm", "options": {"presolve": False}},
    {"method": "highs-ds", "options": {"simplex_dual_edge_weight_strategy": "dantzig"}},
    {"options": {"primal_feasibility_tolerance": 1e-9}},
)
#: From the scores to a term of the cost and its derivative.
Term = Callable[[np.ndarray], tuple[float, np.ndarray]]


class FarRows(NamedTuple):
    """The outlying rows, in the units of the other rows, for use as constraints on their fit."""

    #: The cost of the other rows, and their fraction of all the rows' weight.
    rest: Any
    fraction: float
    #: The columns' means and standard deviations over the other rows.
    mean: np.ndarray
    sd: np.ndarray
    #: The standardised outlying rows, each divided by its length.
    directions: np.ndarray
    length: np.ndarray

    @property
    def may_contradict(self) -> bool:
        """Whether exact fits of these rows may contradict each other, or the weights' signs."""
        rank = np.linalg.matrix_rank(self.directions, 1e-3)
        return bool(self.rest.positive or rank < len(self.directions))

    def corrected(self, W: np.ndarray, b: np.ndarray, miss: np.ndarray) -> tuple[Any, Any]:
        """Change the weights as little as possible, so that these rows' scores rise by ``miss``."""
        change = (np.linalg.pinv(self.directions) @ (miss / self.length)).T / self.sd
        return W + change, b - change @ self.mean


@dataclass(frozen=True)
class Cost:
    """The mean loss under weights s, plus l1 |w| + l2 w^2 / 2 for each feature."""

    #: An array, or a CSR array.
    X: Any
    #: N x K: targets, 0/1 for a logistic output, or one-hot for softmax.
    Y: np.ndarray
    s: np.ndarray
    loss: str
    l1: np.ndarray
    l2: np.ndarray
    intercept: bool = True
    positive: bool = False
    #: The rows that hold an outlying entry.
    far: tuple[int, ...] = ()

    def loss_at(self, Z: np.ndarray) -> tuple[float, np.ndarray]:
        """The mean loss, and its derivative with respect to the scores."""
        if self.loss == "squared":
            each, p = (Z - self.Y) ** 2 / 2, Z
        elif self.loss == "logistic":
            each, p = np.logaddexp(0, (1 - 2 * self.Y) * Z), np.exp(-np.logaddexp(0, -Z))
        else:
            Z = Z - Z.max(axis=1, keepdims=True)
            log_p = Z - np.logaddexp.reduce(Z, axis=1, keepdims=True)
            each, p = -self.Y * log_p, np.exp(log_p)
        weight = (self.s / self.s.sum())[:, None]
        return (weight * each).sum(), weight * (p - self.Y)

    def at(self, coef: np.ndarray, intercept: np.ndarray) -> float:
        W = np.atleast_2d(coef).astype(LONG)
        return float(self.loss_at(self.X.astype(LONG) @ W.T + intercept)[0] + self.penalty_at(W))

    def penalty_at(self, coef: np.ndarray) -> float:
        W = np.atleast_2d(coef).astype(LONG)
        return float((self.l1 * np.abs(W) + self.l2 * W**2 / 2).sum())

    def null(self) -> float:
        p = np.average(self.Y, axis=0, weights=self.s)
        with np.errstate(divide="ignore"):
            z = p if self.loss == "squared" else np.log(p / (1 - p * (self.loss == "logistic")))
        return float(self.loss_at(np.tile(z.clip(-1e300, 1e300), (len(self.Y), 1)))[0])

    @cached_property
    def ordinary(self) -> np.ndarray:
        """A mask of the rows that count, and are not far out."""
        return (self.s > 0) & ~np.isin(np.arange(len(self.s)), self.far)

    def _design(self, columns: Any = slice(None)) -> np.ndarray:
        X = self.X[:, columns]
        ones = np.ones((X.shape[0], int(self.intercept)))
        return np.hstack([ones, X.toarray() if sp.issparse(X) else X]).astype(LONG)

    def minimum(self, coef: np.ndarray, intercept: np.ndarray) -> float:
        """The lowest cost found. The weights given are one of the starting points."""
        W, b = np.atleast_2d(coef).astype(float), np.zeros(self.Y.shape[1]) + intercept
        with np.errstate(all="ignore"):
            if self.l1.any() or self.positive or self.X.shape[1] > 100:
                found = [self.polished(W, b), self.polished(0 * W, 0 * b)]
            else:
                found = [self._smooth_minimum()]
            if self.far:
                found += [self._constrained_minimum(*start) for start in ((W, b), (0 * W, 0 * b))]
        return float(np.nanmin(found))

    def polished(self, coef: np.ndarray, intercept: np.ndarray) -> float:
        """The lowest cost that descent from these weights finds: the minimum, as J is convex."""
        W, b = np.atleast_2d(coef).astype(float), np.zeros(self.Y.shape[1]) + intercept
        return self.at(*self._descend(W, b))

    def _smooth_minimum(self) -> float:
        # In an orthonormal basis of [sqrt(s) A; sqrt(l2)], no conditioning is left to matter.
        root, N = np.sqrt(self.s / self.s.sum())[:, None], len(self.Y)
        ridge = np.diag(np.sqrt(np.append([0.0] * self.intercept, self.l2)))
        design = self._design()
        lengths = np.linalg.norm(np.vstack([root * design, ridge]), axis=0)
        # Taking a large mean out by projection would leave rounding that passes for a direction.
        # Subtracting one of the column's own values spans the same space, and leaves none.
        if self.intercept:
            design[:, 1:] -= np.sort(design[:, 1:], axis=0)[N // 2]
        Q = orthonormal(np.vstack([root * design, ridge]), lengths=lengths)
        A, B = (Q[:N] / np.where(root > 0, root, 1)).astype(float), Q[N:].astype(float)
        shape = A.shape[1], self.Y.shape[1]

        def cost(u: np.ndarray) -> tuple[float, np.ndarray]:
            U = u.reshape(shape)
            value, R = self.loss_at(A @ U)
            return value + ((B @ U) ** 2).sum() / 2, (A.T @ R + B.T @ B @ U).ravel()

        if self.loss == "squared":
            return cost((Q[:N].T @ (root * self.Y)).astype(float))[0]
        start, options = np.zeros(shape).ravel(), {"maxiter": 500}
        return minimize(cost, start, jac=True, method="BFGS", tol=1e-13, options=options).fun

    def _units(self, s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Each column's centre and width, under the weights s. Constants are infinitely wide."""
        s = s / s.sum()
        if sp.issparse(self.X):
            mean, variance = np.zeros(self.X.shape[1]), self.X.power(2).T @ s
        else:
            # BLAS may round the means of equal columns differently, which would part them.
            mean = (s[:, None] * self.X).sum(axis=0) * self.intercept
            # Over many rows that sum loses digits, which would make a constant column seem to vary.
            mean += (s[:, None] * (self.X - mean)).sum(axis=0) * self.intercept
            variance = s @ (self.X - mean) ** 2
        sd = np.sqrt(variance + self.l2)
        return mean, np.where(sd > 1e-14 * np.abs(mean), sd, np.inf)

    def _descend(
        self, W: np.ndarray, b: np.ndarray, loss_at: Term | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """L-BFGS-B from these weights. w = plus - minus, both at least 0, makes L1 smooth."""
        mean, sd = self._units(self.s)
        A = self.X @ sp.diags_array(1 / sd) if sp.issparse(self.X) else (self.X - mean) / sd
        (K, D), l1, l2 = W.shape, self.l1 / sd, self.l2 / sd**2
        unit = np.sqrt(self.null()) or 1.0 if self.loss == "squared" else 1.0

        def split(u: np.ndarray) -> tuple[np.ndarray, ...]:
            return *(unit * u[:-K].reshape(2, K, D)), unit * u[-K:] * self.intercept

        def cost(u: np.ndarray) -> tuple[float, np.ndarray]:
            plus, minus, b = split(u)
            V = plus - minus
            value, R = (loss_at or self.loss_at)(A @ V.T + b)
            G = (A.T @ R).T + l2 * V
            value += (l1 * (plus + minus) + l2 * V**2 / 2).sum()
            return value / unit**2, np.append([l1 + G, l1 - G], R.sum(0) * self.intercept) / unit

        V = W * np.where(sd < np.inf, sd, 0)
        start = np.append([V.clip(0), (-V).clip(0)], b + W @ mean) / unit
        bounds = [(0, None)] * (K * D) + [(0, 0 if self.positive else None)] * (K * D)
        bounds += [(None, None)] * K
        options = {"maxiter": 300, "ftol": 1e-15, "gtol": 1e-11}
        found = minimize(cost, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
        plus, minus, b = split(found.x)
        W = ((plus - minus) / sd).astype(LONG)
        return W, b - W @ mean

    def _far_rows(self) -> FarRows:
        s = self.s * self.ordinary
        fraction, (mean, sd) = s.sum() / self.s.sum(), self._units(s)
        rest = replace(self, s=s, l1=self.l1 / fraction, l2=self.l2 / fraction, far=())
        rows = (self._design()[list(self.far), int(self.intercept) :].astype(float) - mean) / sd
        length = np.linalg.norm(rows, axis=1, keepdims=True) + 1
        return FarRows(rest, fraction, mean, sd, rows / length, length)

    def _constrained_minimum(self, W: np.ndarray, b: np.ndarray) -> float:
        """The minimum at which the far rows cost nothing, or NaN if it was not found.

        Those rows are then constraints on the others' fit: a residual of 0, or margins of 40 and
        more. The method of multipliers meets them, with each far row scaled to length 1.
        """
        far, outlying = list(self.far), self._far_rows()
        rest, length = outlying.rest, outlying.length
        if self.loss == "squared" and outlying.may_contradict:
            return np.nan
        Y, multipliers, margin = self.Y[far], np.zeros(self.Y[far].shape), 40 + 1e-7 * length

        def next_multipliers(Z: np.ndarray) -> np.ndarray:
            if self.loss == "squared":
                return multipliers + 100 * (Y - Z[far]) / length
            if self.loss == "logistic":
                return (multipliers + 100 * (margin - (2 * Y - 1) * Z[far]) / length).clip(0)
            lead = (Z[far] * Y).sum(axis=1, keepdims=True) - Z[far]
            return (multipliers + 100 * (margin - lead) / length).clip(0) * (1 - Y)

        def lagrangian(Z: np.ndarray) -> tuple[float, np.ndarray]:
            updated = next_multipliers(Z)
            value, R = rest.loss_at(Z * self.ordinary[:, None])
            softmax = updated - Y * updated.sum(axis=1, keepdims=True)
            R[far] = {"squared": -updated, "logistic": (1 - 2 * Y) * updated}.get(
                self.loss, softmax
            )
            R[far] /= length
            return value + (updated**2 - multipliers**2).sum() / 200, R

        unit = np.sqrt(rest.null()) if self.loss == "squared" else 1.0
        for _ in range(8):
            W, b = rest._descend(W.astype(float), b.astype(float), lagrangian)
            before, multipliers = multipliers, next_multipliers((self.X @ W.T + b).astype(float))
            if np.abs(multipliers - before).max() <= 1e-6 * unit:
                break
        if self.loss != "squared":
            return self.at(W, b)
        # No weights of finite precision may give residuals of 0, so the cost is that of the limit.
        W, b = outlying.corrected(W, b, (Y - self.X[far] @ W.T - b).astype(float))
        without_far_rows = replace(rest, X=sp.diags_array(self.ordinary * 1.0) @ self.X)
        return outlying.fraction * without_far_rows.at(W, b)

    @cached_property
    def separable(self) -> bool:
        """Whether a direction in the unpenalised weights raises a margin and lowers none."""
        return self._separable(slack=0.0)

    @cached_property
    def separable_to_rounding(self) -> bool:
        """The same, if a margin may fall by what the last bit of X's entries could explain."""
        free = np.flatnonzero((self.l1 == 0) & (self.l2 == 0))
        A = self._design(free)[self.ordinary].astype(float)
        if self.separable or not A.size:
            return self.separable
        sigma = np.linalg.svd(A / np.linalg.norm(A, axis=0).clip(1e-300), compute_uv=False)
        return self._separable(slack=np.finfo(float).eps / sigma[sigma > 1e-14].min(initial=1))

    def _separable(self, slack: float) -> bool:
        free = np.flatnonzero((self.l1 == 0) & (self.l2 == 0))
        if not (self.contrasts(self.Y) and len(free) + self.intercept):
            return False
        A, present = self._design(free)[self.s > 0], self.s > 0
        # A far row hides the others unless it is scaled down, and then its own ordinary entries are
        # lost. Either way constraints go missing, so a true direction must show in both.
        views = [self.ordinary[present]] + [slice(None)] * bool(self.far)
        if not all(self._has_direction(orthonormal(A, r), self.Y[present], slack) for r in views):
            return False
        if not self.positive:
            return True
        # A weight held positive can grow in only one direction, which needs the columns as given.
        A = A / np.abs(A).max(axis=0).clip(1e-300)
        lowest = np.append([-1.0] * self.intercept, np.zeros(len(free)))
        return self._has_direction(A, self.Y[present], slack, lowest)

    def contrasts(self, Y: np.ndarray) -> list[np.ndarray]:
        """The margins, as weights on each row's scores. None, if the loss always has a minimum."""
        if self.loss not in ("logistic", "softmax"):
            return []
        return [(2 * Y - 1) * e if self.loss == "logistic" else Y - e for e in np.eye(Y.shape[1])]

    def _has_direction(self, A: np.ndarray, Y: np.ndarray, slack: float, lowest: Any = -1) -> bool:
        bounds = [(low, 1) for low in np.broadcast_to(lowest, (Y.shape[1], A.shape[1])).flat]
        A = (A / np.abs(A).max(axis=1, keepdims=True, initial=0.0).clip(1)).astype(float)
        M = np.vstack([(c[:, :, None] * A[:, None]).reshape(len(A), -1) for c in self.contrasts(Y)])
        M, held = M[M.any(axis=1)], np.arange(0, M.any(axis=1).sum(), len(M) // 1500 + 1)
        least = 1e-5 + 1000 * slack
        while M.size:  # on many rows, a constraint is added only once it is broken
            program = -M.sum(0), -M[held], np.full(len(held), slack)
            tries = (linprog(*program, bounds=bounds, **way) for way in LINEAR_SOLVERS)
            best = next(each for each in tries if each.x is not None)
            broken = np.setdiff1d(np.flatnonzero(M @ best.x < -1e-9 - slack), held)
            if -best.fun <= least or not len(broken):
                # The solver lets constraints slip by 1e-7, which only a slack may excuse.
                return bool(-best.fun > least and (slack or (M @ best.x).min() > -1e-11))
            held = np.append(held, broken[:: len(broken) // 500 + 1])
        return False


def cost_of(model: Any, X: Any, y: np.ndarray, weight: Any = None, far: Any = ()) -> Cost:
    """The cost that an estimator's parameters describe. Labels are 0, 1, 2 and so on."""
    params, s = model.get_params(), np.ones(len(y)) if weight is None else weight
    if "multi_class" in params:
        softmax = y.max() > 1 and params["multi_class"] == "multinomial"
        Y, loss = (
            np.eye(y.max() + 1)[y][:, int(y.max() == 1) :],
            "softmax" if softmax else "logistic",
        )
    else:
        Y, loss = y.reshape(len(y), -1), "squared"
    factor = params.get("penalty_factor")
    strength = params.get("alpha", 0.0) * (np.ones(X.shape[1]) if factor is None else factor)
    strength = strength / s.sum() if params.get("alpha_scale") == "sum" else strength
    ratio = params.get("l1_ratio", type(model).__name__ == "Lasso")
    penalty = strength * ratio, strength * (1 - ratio)
    flags = params["fit_intercept"], params.get("positive", False)
    return Cost(X.astype(float), Y, s, loss, *penalty, *flags, tuple(row for row in far if s[row]))


def orthonormal(A: np.ndarray, rows: Any = slice(None), lengths: Any = None) -> np.ndarray:
    """A basis of A's columns, by Gram-Schmidt twice over, without those that are only rounding.

    It is orthonormal on these ``rows``, but for directions that show only on the others.
    Rounding is measured against the columns' ``lengths``, by default their own on those rows.
    """
    Q, elsewhere = np.empty((0, len(A)), A.dtype), []
    lengths = np.linalg.norm(A[rows], axis=0) if lengths is None else lengths
    for column, length in zip(A.T, lengths, strict=True):
        rest = column - (Q[:, rows] @ column[rows]) @ Q
        rest = rest - (Q[:, rows] @ rest[rows]) @ Q
        if (size := np.linalg.norm(rest[rows])) > 1e-14 * length:
            Q = np.vstack([Q, rest / size])
            continue
        rest[rows] = 0
        rest[np.abs(rest) <= 1e-14 * length * np.linalg.norm(Q, axis=0)] = 0
        if rest.any():
            elsewhere.append(rest)
    # Such a direction is as long as the far rows, so that scaling them down leaves it in sight.
    return np.vstack([Q, *(v * np.abs(Q).max(initial=1) / np.abs(v).max() for v in elsewhere)]).T
