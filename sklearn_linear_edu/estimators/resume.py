"""What a fitted model keeps so that a warm start or ``partial_fit`` can carry on.

It is a dict of arrays, numbers, strings and dicts, in the attribute ``_resume``:

format        3. Format 1 lacks some of the parameters, which get their defaults on loading, and
              formats 1 and 2 lack ``alpha_``, ``l1_ratio_`` and ``loss_``, which follow from them
theta         the weights in float64, intercepts last
seen          the total weight of the rows so far
n_rows        their number
floor         the mean of each row's least loss, if it is not 0
cost          the cost at theta. If a rule moved away from the minimum again, theta is its best
              point, and this differs from the last cost in the history
level         the cost that divergence is measured against
data          a few numbers that tell one data set from another
minimum       the least cost, if ``compare`` has looked for it
fingerprint   a hash of the data and the parameters, if ``warm_start`` was on
schedule      the values of a schedule function at some updates, beside a fingerprint
targets       the labels of y's columns, if it had any
running_sizes for a stream of small chunks, the sums behind ``alpha_`` and ``loss_``
split_seed    the seed of the validation split, which a warm start must keep
rule          an update rule's state arrays, step count, seed and pace
summary       for ``closed_form``, the mean and the covariance root of [X, y]
spread        for ``LinearRegression``, the covariance of X or a root of it, for ``singular_``
parts         for a ``Ridge`` with several alphas, the fitted attributes under each
"""

import hashlib
from contextlib import suppress
from copy import copy
from dataclasses import replace
from typing import Any

import joblib
import numpy as np

from .._arguments import is_one_of
from .._typing import Array
from ..data.rows import Dataset, Rows
from ..losses import Loss
from ..objective.cost import Objective, inner
from ..optimizers.base import Optimizer
from ..penalties import Penalty
from .parameters import penalty_of
from .targets import Encoding

FORMAT = 3
SKLEARN_SOLVER_PARAMETERS = (
    "solver",
    "n_jobs",
    "copy_X",
    "precompute",
    "selection",
    "dual",
    "intercept_scaling",
)


def check_format(state: dict[str, Any]) -> None:
    """Raise ``ValueError`` if a newer release saved the model in a format that we cannot read."""
    if (number := state.get("_resume", {}).get("format", FORMAT)) > FORMAT:
        raise ValueError(
            f"This model was saved in format {number}, and this release of sklearn_linear_edu "
            f"reads up to {FORMAT}. Upgrade it."
        )


def marks_of(J: Objective) -> Array:
    """Return a few checksums that tell one data set from another.

    Nearly any change of the data, or of which y goes with which row, changes them. They are cheap,
    because they need only the columns' means and variances and a few rows of X.
    """
    m, D = J.moments, len(J.moments.mean)
    mix, rows = np.sqrt(np.arange(1.0, D + 1)), J.rows
    marks = [D, J.null_cost, inner((m.mean * m.mean + m.variance)[None], mix[None])]
    if not (J.data.in_memory and J.coordinates is None):  # Dask's blocks, or a stream's summary
        return np.array([*marks, 0.0, 0.0])
    place, scores = np.arange(1.0, rows.n_rows + 1), rows.X.X.some_scores(rows.n_rows // 8 + 1, mix)
    by_place = np.einsum("n,nk", place * rows.weight, rows.y) @ np.sqrt(np.arange(J.shape[0]) + 1)
    return np.array([*marks, sum(n * abs(z) for n, z in enumerate(scores.tolist(), 1)), by_place])


def fingerprint(model: Any, data: Dataset, encoding: Encoding) -> str | None:
    """Hash the data and the parameters, so that a warm start can tell if either has changed.

    Returns None without ``warm_start``, or if the data is not in memory. ``same_schedule`` compares
    schedule functions in more detail.
    """
    if not (model.warm_start and isinstance(data, Rows) and encoding.total):
        return None
    rows, digest = replace(encoding, y_range=None).apply(True, data), hashlib.sha256()
    # The penalty is taken as the parameters give it, before any constant is estimated.
    unfitted = copy(model)
    vars(unfitted).pop("alpha_", None)
    penalty = penalty_of(unfitted, (rows.n_targets, data.n_columns), encoding.total)
    for array in (*data.X.contents(), rows.y, rows.weight, penalty.strength, penalty.l2):
        digest.update(np.ascontiguousarray(array).data)
    ignored = "max_iter", "tol", "verbose"
    settings = {
        name: _comparable(value)
        for name, value in model.get_params().items()
        if name not in ignored and not _is_new_default(model, name, value)
    }
    return joblib.hash((digest.hexdigest(), settings))


def schedule_marks(model: Any) -> dict[str, Array]:
    """The values of a schedule function at some updates, both past and still to come."""
    if not (callable(model.schedule) and "rule" in model._resume):
        return {}
    done = max(model._resume["rule"]["t"], 1)
    updates = np.unique([*np.geomspace(1, 10 * done, 40).astype(int), done, done + 1])
    return {"schedule": np.array([updates, _factors(model.schedule, updates)])}


def same_schedule(model: Any, past: dict[str, Any]) -> bool:
    """Whether the schedule gives the values that ``schedule_marks`` saved.

    Python cannot tell whether two functions are equal, so we compare some of their values.
    """
    if "schedule" not in past:
        return True
    updates, factors = past["schedule"]
    # On another machine, the same function may round its last digit differently.
    now = _factors(model.schedule, updates)
    return np.allclose(now, factors, rtol=1e-14, atol=0, equal_nan=True)


def _factors(schedule: Any, updates: Array) -> Array:
    """Return the schedule's value at each of the updates, or NaN where it raises an error."""
    factors = np.full(len(updates), np.nan)
    for i, t in enumerate(updates):
        with suppress(Exception):  # it may make no sense after the fit's last update
            factors[i] = schedule(int(t))
    return factors


def _is_new_default(model: Any, name: str, value: Any) -> bool:
    """Whether to leave out of the fingerprint a parameter that was added after format 1.

    Hashing it would stop the fingerprints that were saved in that format from matching.
    """
    if name == "positive":
        return hasattr(model, "class_weight") and value is False
    if name == "offset":
        return value is None
    return name in SKLEARN_SOLVER_PARAMETERS or (name == "penalty" and is_one_of(value, "auto"))


def _comparable(value: Any) -> Any:
    """Return a form of a parameter's value whose hash stays the same from one fit to the next."""
    if isinstance(value, Optimizer):
        return value.name  # its parameters are listed beside it
    if isinstance(value, Loss | Penalty):
        return type(value).__qualname__
    if isinstance(value, np.random.RandomState):
        return "RandomState"  # its state changes with every fit
    if not callable(value):
        return value
    code = getattr(getattr(value, "__code__", None), "co_code", b"")
    # NumPy's functions have a __qualname__ only from version 2.2 on, where it equals their name.
    name = value.__name__ if isinstance(value, np.ufunc) else getattr(value, "__qualname__", "")
    return name, value(1), code
