"""The oracle for the other losses and the group lasso: an interior-point method, through CVXPY."""

import warnings
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from scipy.optimize import minimize_scalar
from scipy.special import entr, expit, logit

from .smooth import LONG, Cost, orthonormal

NON_SMOOTH = ("quantile", "hinge")
LOG_LINK = ("poisson", "gamma", "tweedie", "negative_binomial")


@dataclass(frozen=True)
class GeneralCost(Cost):
    """Each row's least loss is taken off, so that the cost is never below 0."""

    #: Huber's delta, the quantile, Tweedie's power or the negative binomial's theta.
    constant: float = 1.0
    #: If set, the L1 term is sum_g sqrt(n_g) |l1_g * W_g| instead.
    groups: np.ndarray | None = None
    #: An N x 1 array that is added to the scores, or 0.
    offset: Any = 0.0

    @np.errstate(over="ignore", invalid="ignore")  # an exponential may overflow at a poor point
    def loss_at(self, Z: np.ndarray) -> tuple[float, np.ndarray]:
        Z = Z + self.offset
        Y, c, R, sign = self.Y, self.constant, Z - self.Y, 2 * self.Y - 1
        match self.loss:
            case "huber":
                each = np.where(abs(R) <= c, R**2 / 2, c * abs(R) - c**2 / 2)
                slope = R.clip(-c, c)
            case "quantile":
                slope = np.where(R > 0, 1 - c, -c)
                each = slope * R
            case "hinge":
                each, slope = (1 - sign * Z).clip(0), -sign * (sign * Z < 1)
            case "squared_hinge":
                each, slope = (1 - sign * Z).clip(0) ** 2, -2 * sign * (1 - sign * Z).clip(0)
            case "poisson":
                r = Z - np.log(Y.astype(LONG) + (Y == 0))  # this keeps the digits of a perfect fit
                each = np.where(Y > 0, Y * (np.expm1(r) - r), np.exp(Z))
                slope = np.exp(Z) - Y
            case "gamma":
                r = Z - np.log(Y.astype(LONG))
                each, slope = np.expm1(-r) + r, 1 - Y * np.exp(-Z)
            case "tweedie":
                up, down = np.exp((2 - c) * Z), Y * np.exp((1 - c) * Z * (Y > 0))
                each = up / (2 - c) + down / (c - 1) - Y.astype(LONG) ** (2 - c) / (2 - c) / (c - 1)
                slope = up - down
            case "negative_binomial":
                Y, log_sum = Y.astype(LONG), np.logaddexp(Z, np.log(LONG(c)))
                each = (Y + c) * (log_sum - np.log(Y + c)) - Y * (Z - np.log(Y + (Y == 0)))
                # Near a perfect fit those terms cancel, so there we use the second-order term.
                r = Z - np.log(Y + (Y == 0))
                each = np.where((abs(r) < 1e-6) & (Y > 0), c * Y / (Y + c) * r**2 / 2, each)
                slope = ((Y + c) * np.exp(Z - log_sum) - Y).astype(float)
            case "proportion":
                each = Y * np.logaddexp(0, -Z) + (1 - Y) * np.logaddexp(0, Z)
                each, slope = each - entr(Y) - entr(1 - Y), expit(Z.astype(float)) - Y
            case _:
                return super().loss_at(Z)
        weight = (self.s / self.s.sum())[:, None]
        return (weight * each).sum(where=weight > 0), np.where(weight > 0, weight * slope, 0)

    @cached_property
    def members(self) -> list[np.ndarray]:
        return [np.flatnonzero(self.groups == label) for label in np.unique(self.groups)]

    def penalty_at(self, coef: np.ndarray) -> float:
        if self.groups is None:
            return super().penalty_at(coef)
        V = self.l1 * np.atleast_2d(coef).astype(LONG)
        norms = sum(np.sqrt(len(g) * (V[:, g] ** 2).sum()) for g in self.members)
        return replace(self, l1=0 * self.l1, groups=None).penalty_at(coef) + float(norms)

    def null(self) -> float:
        return self._null

    @cached_property
    def _null(self) -> float:
        if self.loss in ("squared", "logistic", "softmax"):
            return super().null()
        total = 0.0
        for y in np.hsplit(self.Y, self.Y.shape[1]):
            one = replace(self, Y=y)
            low, high = (y.min(), y.max()) if self.loss in ("huber", "quantile") else (-40, 40)
            total += minimize_scalar(
                lambda t, y=y, one=one, a=low, b=high: one.loss_at(0 * y + a + t * (b - a))[0],
                bounds=(0, 1),
                options={"xatol": 1e-9},
            ).fun
        return float(total)

    @property
    def unit(self) -> float:
        """The size of a residual."""
        if self.loss not in ("squared", "huber", "quantile"):
            return 1.0
        mean = np.average(self.Y, axis=0, weights=self.s)
        return float(np.average((self.Y - mean) ** 2, axis=0, weights=self.s).mean() ** 0.5) or 1.0

    def minimum(self, coef: np.ndarray, intercept: np.ndarray) -> float:
        W, b = np.atleast_2d(coef).astype(float), np.zeros(self.Y.shape[1]) + intercept
        found = [self.at(W, b)]
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            if self.groups is None and self.loss not in NON_SMOOTH:
                found.append(self.polished(W, b))
            if affordable := np.prod(self.X.shape) <= 1e5:
                found.append(self.conic_minimum())
            if affordable and self.far:  # they can blind the solver, and often cost nothing
                found.append(self.at(*replace(self, s=self.s * self.ordinary, far=())._conic()))
                found.append(self._minimum_with_far_rows_as_constraints())
        return float(np.nanmin(found))

    def _minimum_with_far_rows_as_constraints(self) -> float:
        """The least cost at which the outlying rows cost nothing, or NaN if it was not found.

        A row whose loss has a best score must be fitted exactly, which no float64 weights may be
        able to do. The result is then the cost of the real-valued weights that do.
        """
        far, outlying = list(self.far), self._far_rows()
        rest, length, sd = outlying.rest, outlying.length, outlying.sd
        Y, offset = self.Y[far], (self.offset + 0 * self.Y)[far]
        side, best = self._flat_sides_and_best_scores(Y)
        if not side.all() and outlying.may_contradict:
            return np.nan

        def constraints(W: Any, b: Any) -> list[Any]:
            # Each row is scaled to length 1. W is D x K, and b is the score at the mean.
            Z = (
                (outlying.directions * np.where(sd < np.inf, sd, 0)) @ W
                + 1 / length @ b
                + offset / length
            )
            margin = 40 / length + 1e-8
            if self.loss == "softmax":
                own = cp.sum(cp.multiply(Y, Z), axis=1, keepdims=True)
                return [own @ np.ones((1, Y.shape[1])) - Z >= margin * (1 - Y)]
            beyond, miss = cp.multiply(side, Z) - margin, (Z - best / length) / rest.unit
            return [
                beyond[n, k] >= 0 if side[n, k] else miss[n, k] == 0 for n, k in np.ndindex(Y.shape)
            ]

        W, b = rest._conic(constraints)
        if not np.isfinite(W).all():
            return np.nan
        # The solver has met the equations to its tolerance. This small change meets them exactly.
        miss = (best - offset - self.X[far] @ W.T - b).astype(float) * (side == 0)
        W, b = outlying.corrected(W, b, miss)
        Z = self.X.astype(LONG) @ W.T + b
        Z[far] = np.where(side == 0, best - offset, Z[far])
        return float(self.loss_at(Z)[0]) + self.penalty_at(W)

    def _flat_sides_and_best_scores(self, Y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The side on which each loss falls to 0, or else a side of 0 and the score where it is."""
        if self.loss in ("squared", "huber", "quantile"):
            return 0 * Y, Y
        if self.loss in LOG_LINK:
            return -1.0 * (Y == 0), np.log(Y + (Y == 0))
        side = 1.0 * (Y == 1) - (Y == 0)
        return side, logit(np.where(side == 0, Y, 0.5))

    def conic_minimum(self) -> float:
        return self.at(*self._conic())

    def _conic(self, constraints: Any = lambda W, b: []) -> tuple[np.ndarray, np.ndarray]:
        """The weights that Clarabel finds on well-scaled columns, or NaN if it fails."""
        mean, sd = self._units(self.s)
        X = self.X.toarray() if sp.issparse(self.X) else self.X
        rows, (D, K) = self.s > 0, (X.shape[1], self.Y.shape[1])
        A, back, unit = ((X - mean) / sd)[rows], np.diag(1 / sd), self.unit
        if not (self.l1.any() or self.positive) and A.any():
            ridge = np.diag(np.sqrt(self.l2) / sd)
            stacked = np.vstack([np.sqrt(self.s[rows, None] / self.s.sum()) * A, ridge])
            turn = np.linalg.lstsq(stacked, orthonormal(stacked.astype(LONG)).astype(float))[0]
            A, back = A @ turn, back @ turn
        shift = np.average(self.Y, axis=0, weights=self.s) * self.intercept * (unit != 1)
        U, c = cp.Variable((A.shape[1], K), nonneg=bool(self.positive)), cp.Variable((1, K))
        Z = A @ U + np.ones((len(A), 1)) @ c * float(self.intercept)
        Z = Z + (self.offset + 0 * self.Y)[rows] / unit
        each = self._conic_loss(Z, (self.Y[rows] - shift) / unit)
        cost = cp.sum(self.s[rows] / self.s.sum() @ each)
        cost += cp.sum_squares(unit * np.sqrt(self.l2)[:, None] * back @ U) / 2
        V = unit * self.l1[:, None] * back @ U
        if self.groups is None:
            cost += cp.sum(cp.abs(V))
        else:
            cost += sum(np.sqrt(len(g)) * cp.norm(V[g], "fro") for g in self.members)
        tolerances = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-11)
        try:
            cp.Problem(
                cp.Minimize(cost / (self.null() or 1.0)),
                constraints(unit * back @ U, (unit * c + shift[None]) * float(self.intercept)),
            ).solve(cp.CLARABEL, **tolerances)
        except cp.SolverError:
            return np.full((K, D), np.nan), np.zeros(K)
        if U.value is None:
            return np.full((K, D), np.nan), np.zeros(K)
        W = (unit * back.astype(LONG) @ U.value).T
        return W, (unit * c.value[0] + shift - W @ mean) * self.intercept

    def _conic_loss(self, Z: Any, Y: np.ndarray) -> Any:
        """Each row's loss, up to a constant, where Z and Y are in units of a residual."""
        unit, c = self.unit, self.constant
        match self.loss:
            case "squared":
                return unit**2 / 2 * cp.square(Z - Y)
            case "huber":
                return unit**2 / 2 * cp.huber(Z - Y, c / unit)
            case "quantile":
                return unit * cp.maximum(-c * (Z - Y), (1 - c) * (Z - Y))
            case "hinge":
                return cp.pos(1 - cp.multiply(2 * Y - 1, Z))
            case "squared_hinge":
                return cp.square(cp.pos(1 - cp.multiply(2 * Y - 1, Z)))
            case "poisson":
                return cp.exp(Z) - cp.multiply(Y, Z)
            case "gamma":
                return Z + cp.exp(np.log(Y) - Z)
            case "tweedie":
                down = cp.multiply(Y, cp.exp(cp.multiply((1 - c) * (Y > 0), Z)))
                return cp.exp((2 - c) * Z) / (2 - c) + down / (c - 1)
            case "negative_binomial":
                return cp.multiply(Y + c, cp.logistic(Z - np.log(c))) - cp.multiply(Y, Z)
            case "softmax":
                return cp.log_sum_exp(Z, axis=1) - cp.sum(cp.multiply(Y, Z), axis=1)
        return cp.logistic(Z) - cp.multiply(Y, Z)

    def contrasts(self, Y: np.ndarray) -> list[np.ndarray]:
        if self.loss not in (*LOG_LINK, "proportion"):
            return super().contrasts(Y)
        # A score that has a best value may move neither way.
        up, down = (Y == 1) & (self.loss == "proportion"), Y == 0
        return [side * e for e in np.eye(Y.shape[1]) for side in (1.0 * ~down, -1.0 * ~up)]
