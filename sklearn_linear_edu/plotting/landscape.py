"""The cost on a plane through weight space, with the runs' paths. Nothing here draws."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import gen_batches

from .._typing import Array
from ..estimators.fitted import theta_of
from ..estimators.problem import Problem, problem_of
from ..linalg.svd import right_svd
from ..objective.cost import Objective
from ..training.job import Job
from ..training.train import train
from .runs import Run, feature_names

#: How many scores to evaluate at once. This many fit in the processor's cache.
PIECE = 2**15


@dataclass(frozen=True)
class Plane:
    """The weights origin + u directions[0] + v directions[1]. The directions are orthonormal."""

    origin: Array
    directions: Array
    names: tuple[str, ...]

    def project(self, thetas: Array) -> Array:
        """Return the coordinates (u, v) on the plane of each set of weights."""
        return np.einsum("nkp,dkp->nd", thetas - self.origin, self.directions)

    def weights(self, u: Array, v: Array) -> Array:
        """Return the weights at each point of a grid, row by row, with v down the rows."""
        places = np.stack(np.meshgrid(u, v), axis=-1).reshape(-1, 2)
        return self.origin + np.einsum("nd,dkp->nkp", places, self.directions)


@dataclass(frozen=True)
class Landscape:
    """The cost that the runs have in common, and the path of each run through the weights."""

    problem: Problem
    runs: list[Run]
    #: For each run, an array of weights: its path, or only its end if it kept none.
    paths: list[Array]
    #: The weights that each run kept.
    ends: list[Array]
    #: The weights at J's minimum, or None if it has none, as on separable data, or is not convex.
    minimum: Array | None

    @classmethod
    def of(cls, runs: list[Run], X: Any, y: Any, sample_weight: Any) -> Landscape:
        seeds = {run.estimator._resume.get("split_seed") for run in runs}
        seed = seeds.pop() if len(seeds) == 1 else None
        problem = partial(problem_of, to_minimize=True, split_seed=seed)
        problems = [
            problem(r.estimator, r.inner.transform_beside(X, y, sample_weight), y, sample_weight)
            for r in runs
        ]
        J = problems[0].J
        if not J.data.in_memory:
            raise ValueError("A cost surface needs the data in memory. Pass a sample of the rows.")
        for run, other in zip(runs[1:], problems[1:], strict=True):
            if not _same_cost(J, other.J):
                raise ValueError(
                    f"{runs[0].name!r} and {run.name!r} minimise different costs, so they have no "
                    "surface in common. Draw each on its own Axes."
                )
        best = None if J.baseline.why_not_convex else train(J, Job())
        paths = [path_of(run.estimator, problems[0]) for run in runs]
        ends = [theta_of(run.estimator, problems[0]) for run in runs]
        minimum = best.theta if best and best.reason == "converged" else None
        return cls(problems[0], runs, paths, ends, minimum)

    @property
    def J(self) -> Objective:
        return self.problem.J

    @property
    def n_weights(self) -> int:
        return self.J.shape[0] * self.J.shape[1]

    def track(self, plane: Plane, thetas: Array) -> Array:
        """Return the figure's coordinates of these weights: (u, v), or (w, J) for one weight."""
        if self.n_weights == 1:
            return np.column_stack([thetas.ravel(), costs_at(self.J, thetas)])
        return plane.project(thetas)

    def in_view(self) -> Array:
        """The weights that a figure must show. A diverged run counts only while it is near."""
        goal = self.paths[0][0] if self.minimum is None else self.minimum
        shown = [goal[None]]
        for run, path in zip(self.runs, self.paths, strict=True):
            distance = np.abs(path - goal).max(axis=(1, 2))
            shown.append(path[distance <= 1.5 * distance[0]] if run.diverged else path)
        return np.concatenate(shown)

    def drawn_paths(self) -> list[Array]:
        """Return the paths, each cut off where it leaves the view, so as not to hide the rest."""
        view, paths = self.in_view(), []
        reach = 1.5 * np.abs(view - view[0]).max()
        for path in self.paths:
            outside = np.flatnonzero(np.abs(path - view[0]).max(axis=(1, 2)) > reach)
            paths.append(path[: outside[0] + 1] if len(outside) else path)
        return paths

    def column_names(self, form: str = "{}") -> list[str]:
        names = [form.format(name) for name in feature_names(self.runs[0].inner)]
        return names + ["intercept"] * self.J.intercept

    def first_two_weights(self) -> Plane:
        shape = self.J.shape
        directions = np.eye(2, shape[0] * shape[1]).reshape(2, *shape)
        names = self.column_names("weight of {}")
        if shape[0] > 1:
            names = [f"{names[0]}, target {k}" for k in range(2)]
        return Plane(np.zeros(shape), directions, (*names, "cost J")[:2])

    def plane(self) -> Plane:
        """Return the plane to draw. With more than two weights, it is the one closest to the paths.

        It passes through the minimum, along the first two principal directions of the paths.
        """
        if (size := self.n_weights) <= 2:
            return self.first_two_weights()
        points = self.in_view()
        origin = self.paths[0][-1] if self.minimum is None else self.minimum
        offsets = np.vstack([(points - origin).reshape(len(points), -1), np.zeros(size)])
        singular_values, directions = right_svd(offsets)
        explained = singular_values**2 / (singular_values @ singular_values or 1.0)
        names = [f"principal direction {d + 1} ({explained[d]:.1%} of the paths)" for d in range(2)]
        return Plane(origin, directions[:2].reshape(2, *origin.shape), tuple(names))

    def costs(self, plane: Plane, u: Array, v: Array, loss_only: bool = False) -> Array:
        """J on a grid, with v down the rows. ``loss_only`` takes the best intercept everywhere."""
        if self.J.is_least_squares and len(u) > 3:  # three values along each axis fix a quadratic
            u3, v3 = (np.linspace(t[0], t[-1], 3) for t in (u, v))
            values = _parabola(v) @ self._losses(plane, u3, v3, level=loss_only) @ _parabola(u).T
        else:
            values = self._losses(plane, u, v, level=loss_only)
        if loss_only or self.J.penalty.unpenalized.all():
            return values
        rows = (plane.weights(u, np.array([height])) for height in v)
        return values + [[self.J.penalty.value(theta) for theta in row] for row in rows]

    def _losses(self, plane: Plane, u: Array, v: Array, level: bool) -> Array:
        # The scores are linear in the weights, so three products with X serve the whole grid.
        Z, Z0, Z1 = (self.J.rows.X.times(theta) for theta in (plane.origin, *plane.directions))
        Z = self.J.rows.plus_offset(Z)
        us, vs = (each.reshape(-1, 1, 1) for each in np.meshgrid(u, v))
        values = []
        for piece in gen_batches(len(us), max(PIECE // Z.size, 1)):
            scores = Z + us[piece] * Z0 + vs[piece] * Z1
            scores = np.array([self._with_best_intercept(z) for z in scores]) if level else scores
            values.append(_mean_losses(self.J, scores))
        return np.concatenate(values).reshape(len(v), len(u))

    def _with_best_intercept(self, z: Array) -> Array:
        """Add to the scores the intercept that minimises the loss.

        We find it by Newton's method, and bisect whenever a step leaves the bracket around it.
        """
        J, s = self.J, self.J.rows.weight
        if not J.intercept:
            return z
        best = J.loss.best_scores(J.rows.y) - z
        low, high, b = best.min(), best.max(), J.intercept_only()[0, -1] - s @ z[:, 0]
        for _ in range(0 if J.is_least_squares else 60):
            slope = s @ J.loss.derivative(z + b, J.rows.y)[:, 0]
            if abs(slope) < 1e-7 * (J.baseline.slope or 1.0):
                break
            low, high = (low, b) if slope > 0 else (b, high)
            b -= slope / max(s @ J.loss.curvature(z + b, J.rows.y)[:, 0], 1e-300)
            b = b if low < b < high else (low + high) / 2
        return z + b


def costs_at(J: Objective, thetas: Array) -> Array:
    """Return J at each set of weights along the first axis."""
    with np.errstate(all="ignore"):  # a diverged run's weights overflow
        if not J.data.in_memory:
            costs = np.array([J.baseline.to_user_cost(J.at(theta).cost) for theta in thetas])
        else:
            (K, P), N, losses = J.shape, len(J.rows.y), []
            for piece in gen_batches(len(thetas), max(PIECE // (N * K), 16)):
                scores = J.rows.scores(thetas[piece].reshape(-1, P)).reshape(N, -1, K)
                losses.append(_mean_losses(J, scores.transpose(1, 0, 2)))
            costs = np.concatenate(losses) + [J.penalty.value(theta) for theta in thetas]
    return np.nan_to_num(costs, nan=np.inf).clip(-1e100, 1e100)


def _mean_losses(J: Objective, scores: Array) -> Array:
    """Return the mean loss for each N x K matrix of scores along the first axis."""
    count, N, K = scores.shape
    values = J.loss.value(scores.reshape(-1, K), np.tile(J.rows.y, (count, 1)))
    return values.reshape(count, N, -1).sum(axis=2) @ J.rows.weight


def window(points: Array, count: int, equal: bool = True) -> tuple[Array, Array]:
    """Grid lines around the points. A thin cloud is widened, to show the contours beside it."""
    middle, half = (points.max(axis=0) + points.min(axis=0)) / 2, np.ptp(points, axis=0) / 2
    if half.max() <= 1e-4 * np.abs(middle).max():  # one point
        half = np.where(middle == 0, 1.0, np.abs(middle))
    least = np.array([1.15 * half[1], 0.7 * half[0]]) if equal else 0.3 * half.max()
    half = 1.2 * np.maximum(half, least)
    u, v = np.linspace(middle - half, middle + half, count).T
    return u, v


def contour_levels(costs: Array, count: int) -> tuple[Array, int]:
    """Round levels that grow as squares, and the digits that tell them apart.

    Such levels are evenly spaced around a quadratic's minimum.
    """
    low, high = costs.min(), costs.max()
    if not high - low > 1e-12 * abs(high):
        return np.array([low]), 3
    rises = (high - low) * np.linspace(0, 1, count + 1)[1:-1] ** 2
    units = 10 ** np.floor(np.log10(np.diff(rises, prepend=0.0) / 2))
    levels = np.unique(np.round((low + rises) / units) * units)
    return levels, max(int(np.log10(np.abs(levels[0]) / units[0] + 1)) + 1, 3)


def _parabola(t: Array) -> Array:
    """The matrix from a parabola's values at t's start, middle and end to its values at all t."""
    x = 2 * (t - t[0]) / (t[-1] - t[0]) - 1
    return np.column_stack([x * (x - 1) / 2, 1 - x**2, x * (x + 1) / 2])


def _same_cost(J: Objective, other: Objective) -> bool:
    """Whether two costs have the same penalty, and agree at a random set of weights."""
    if J.shape != other.shape or not np.array_equal(J.penalty.positive, other.penalty.positive):
        return False
    probe = np.random.default_rng(0).normal(size=J.shape)
    probe /= np.append(np.sqrt(J.moments.variance + J.moments.mean**2), [1.0] * J.intercept).clip(1)
    a, b = (
        np.r_[c.penalty.strength, c.penalty.l2, c.penalty.value(probe), c.loss_at(probe).value]
        for c in (J, other)
    )
    return np.allclose(a, b, rtol=1e-9, atol=0)


def path_of(estimator: Any, problem: Problem) -> Array:
    """Return the weights along a fit's path, or only its final weights if it kept no path."""
    if not hasattr(estimator, "coef_path_"):
        return theta_of(estimator, problem)[None]
    J, count, K = problem.J, len(estimator.coef_path_), problem.shape[0]
    parts = [estimator.coef_path_.reshape(count, K, -1)]
    if J.intercept:
        parts.append(estimator.intercept_path_.reshape(count, K, 1))
    path = problem.restrict(np.concatenate(parts, axis=2)).clip(-1e100, 1e100)
    if len(J.null_directions) and J.intercept:  # a shift of all softmax intercepts changes nothing
        path[:, :, -1] -= path[:, :, -1].mean(axis=1, keepdims=True)
    return path
