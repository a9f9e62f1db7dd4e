"""Fit a bundle's candidates on one set of rows, along a regularisation path where possible."""

from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np
from sklearn.base import clone

from .._arguments import POSITIVE
from .._typing import Array
from ..estimators import constants, parameters
from ..estimators.fitted import weight_attributes
from ..estimators.fitting import job_of
from ..estimators.problem import Problem, build, build_narrow, read, solvable
from ..training.job import AMPLE_MAX_ITER
from ..training.path import train_path
from .candidates import Bundle

#: The most entries in the weights, or in the scores, of one batch of path points.
MAX_BATCH_ENTRIES = 2**18


@dataclass(frozen=True)
class Points:
    """Some of a path's fits: which of the bundle's candidates they are, and their weights."""

    path: Path
    members: list[int]
    thetas: Array
    warnings: list[Warning | None]

    def model(self, i: int) -> Any:
        """The last step, with the i-th point's alpha and weights."""
        path, model = self.path, copy(self.path.last)
        vars(model).update(path.bundle.own(self.members[i]))
        if hasattr(model, "loss"):
            constants.set_unitless(model)  # a user's scorer may read alpha_ or loss_
        vars(model).update(weight_attributes(model, path.problem, self.thetas[i]))
        return model

    @cached_property
    def weights(self) -> tuple[Array, Array]:
        """The coefficients, of shape (points, K, D), and the intercepts, of shape (points, K)."""
        thetas, D = self.path.problem.extend(self.thetas), self.path.last.n_features_in_
        return thetas[:, :, :D], thetas[:, :, D:].sum(axis=2)


@dataclass(frozen=True)
class Path:
    """A bundle's candidates in order of decreasing penalty, and the problem that they share.

    ``problem`` has the weakest penalty, and ``multiples`` holds each alpha divided by the weakest.
    """

    bundle: Bundle
    last: Any
    problem: Problem
    members: list[int]
    multiples: Array

    @classmethod
    def of(cls, bundle: Bundle, last: Any, X: Any, y: Any, sample_weight: Any) -> Path | None:
        """Build the path, or return None if no two candidates can share their work."""
        alphas = _alphas(bundle, last)
        if len(alphas) < 2 or not _runs_to_minimum(last) or constants.loss_to_estimate(last):
            return None
        members, last = sorted(alphas, key=alphas.__getitem__, reverse=True), copy(last)
        vars(last).update(bundle.own(members[-1]))
        parameters.check_parameters(last)
        data = read(last, X, y, sample_weight, reset=True)
        encoding = solvable(last, last._encode(data, None))
        if encoding.one_class or encoding.kept is not None:
            return None
        narrow = not parameters.optimizer_of(last) and build_narrow(last, data, encoding)
        problem = replace(narrow or build(last, data, encoding), dtype=np.float64)
        multiples = np.array([alphas[i] for i in members]) / alphas[members[-1]]
        return cls(bundle, last, problem, members, multiples)

    def points(self, n_rows: int) -> Iterator[Points]:
        """Yield the fits in batches, so that their scores on ``n_rows`` rows take little memory."""
        J, last = self.problem.J, self.last
        size = max(MAX_BATCH_ENTRIES // (J.shape[0] * max(n_rows, last.n_features_in_)), 4)
        job = replace(job_of(last, J), keep_path=None)
        fits = train_path(J, job, self.multiples, getattr(last, "feature_names_in_", None))
        for start in range(0, len(self.members), size):
            thetas, warnings = zip(*islice(fits, size), strict=True)
            yield Points(self, self.members[start : start + size], np.array(thetas), list(warnings))


def _alphas(bundle: Bundle, last: Any) -> dict[int, float]:
    """Return the alpha of each candidate that has a penalty, by its index in the bundle.

    An unpenalised cost may have many minima, and a warm start could change which one is found.
    """
    overruled = bundle.name == "alpha" and parameters.is_given(vars(last).get("C"))
    if not hasattr(last, bundle.name) or overruled or vars(last).get("penalty", 1) is None:
        return {}
    values = (candidate[bundle.key or ""] for candidate in bundle.candidates)
    return {
        i: float(value) if bundle.name == "alpha" else 1 / float(value)
        for i, value in enumerate(values)
        if POSITIVE.allows(value)
    }


def _runs_to_minimum(last: Any) -> bool:
    """Whether a fit ends at the minimum, whatever its algorithm and its starting point."""
    optimizer, limit = parameters.optimizer_of(last), last.max_iter
    cut_short = (
        last.tol is None or last.early_stopping or (limit is not None and limit < AMPLE_MAX_ITER)
    )
    return not (cut_short or (optimizer and optimizer.has_rate))


def fit_alone(
    bundle: Bundle, i: int, last: Any, X: Any, y: Any, sample_weight: Any
) -> tuple[Any, Warning | None]:
    """Fit the i-th candidate by itself. Return the model, and its warning without issuing it."""
    model = clone(last).set_params(**bundle.own(i))
    metadata = {"sample_weight": sample_weight, "X_val": None, "y_val": None}
    return model, model._fit(X, y, (None, None), metadata)
