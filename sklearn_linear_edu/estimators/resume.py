"""What a fitted model keeps so that a warm start or ``partial_fit`` can carry on.

It is a dict of arrays, numbers, strings and dicts, in the attribute ``_resume``:

format        2. Format 1 lacks some of the parameters, which get their defaults on loading
theta         the weights in float64, intercepts last
seen          the total weight of the rows so far
n_rows        their number
floor         the mean of each row's least loss, if it is not 0
level         the cost that divergence is measured against
data          a few numbers that tell one data set from another
minimum       the least cost, if ``compare`` has looked for it
fingerprint   a hash of the data and the parameters, if ``warm_start`` was on
split_seed    the seed of the validation split, which a warm start must keep
rule          an update rule's state arrays, step count, seed and pace
summary       for ``closed_form``, the mean and the covariance root of [X, y]
spread        for ``LinearRegression``, the covariance of X or a root of it, for ``singular_``
parts         for a ``Ridge`` with several alphas, the fitted attributes under each
"""

import hashlib
from typing import Any

import joblib
import numpy as np

from .._arguments import is_one_of
from .._typing import Array
from ..losses import Loss
from ..objective.cost import Objective, inner
from ..optimizers.base import Optimizer
from ..penalties import Penalty

FORMAT = 2
ROUTES = "solver", "n_jobs", "copy_X", "precompute", "selection", "dual", "intercept_scaling"


def check_format(state: dict[str, Any]) -> None:
    if (number := state.get("_resume", {}).get("format", FORMAT)) > FORMAT:
        raise ValueError(
            f"This model was saved in format {number}, and this release of sklearn_linear_edu "
            f"reads up to {FORMAT}. Upgrade it."
        )


def marks_of(J: Objective) -> Array:
    """Sums that change with nearly any change of the data, or of which y goes with which row.

    They take no pass over X, only its columns' moments and a few of its rows.
    """
    m, D = J.moments, len(J.moments.mean)
    mix, rows = np.sqrt(np.arange(1.0, D + 1)), J.rows
    marks = [D, J.null_cost, inner((m.mean * m.mean + m.variance)[None], mix[None])]
    if not (J.data.in_memory and J.coordinates is None):  # Dask's blocks, or a stream's summary
        return np.array([*marks, 0.0, 0.0])
    place, scores = np.arange(1.0, rows.n_rows + 1), rows.X.X.some_scores(rows.n_rows // 8 + 1, mix)
    by_place = inner(rows.y[:, -1:].T, (place * rows.weight)[None])
    return np.array([*marks, sum(n * abs(z) for n, z in enumerate(scores.tolist(), 1)), by_place])


def fingerprint(model: Any, J: Objective) -> str | None:
    """Equal for two fits exactly if the second may go on where the first stopped."""
    if not (model.warm_start and J.data.in_memory):
        return None
    digest = hashlib.sha256()
    for array in (
        *J.rows.X.X.contents(),
        J.rows.y,
        J.rows.weight,
        J.penalty.strength,
        J.penalty.l2,
    ):
        digest.update(np.ascontiguousarray(array).data)
    ignored = "max_iter", "tol", "verbose"
    settings = {
        name: _comparable(value)
        for name, value in model.get_params().items()
        if name not in ignored and not _is_new_default(model, name, value)
    }
    return joblib.hash((digest.hexdigest(), settings))


def _is_new_default(model: Any, name: str, value: Any) -> bool:
    """Whether format 1 lacked the parameter. Left out, it spares that format's fingerprints."""
    if name == "positive":
        return hasattr(model, "class_weight") and value is False
    return name in ROUTES or (name == "penalty" and is_one_of(value, "auto"))


def _comparable(value: Any) -> Any:
    if isinstance(value, Optimizer):
        return value.name  # its parameters are listed beside it
    if isinstance(value, Loss | Penalty):
        return type(value).__qualname__
    if isinstance(value, np.random.RandomState):
        return "RandomState"  # it moves on with every fit
    if not callable(value):
        return value
    code = getattr(getattr(value, "__code__", None), "co_code", b"")
    return getattr(value, "__qualname__", ""), value(1), code
