"""Two shortcuts for cross-validating least squares, when no transformer comes before the model.

``summarized`` replaces each fold by a few rows with the same mean and covariance, which are all
that the squared loss depends on. ``left_one_out`` gets ridge regression's leave-one-out scores from
a single fit, by the formula in ``training/ridge_path.py``.
"""

from contextlib import suppress
from dataclasses import replace
from time import perf_counter
from typing import Any

import numpy as np
from scipy.fft import idct
from sklearn import get_config
from sklearn.base import is_regressor

from .._typing import Array
from ..data.rows import Rows
from ..data.summary import Summary
from ..estimators.fitting import job_of
from ..estimators.inputs import is_dask
from ..estimators.parameters import strength_of
from ..estimators.tool_inputs import like
from ..training.path import allows_path_algorithms
from ..training.ridge_path import left_out
from .candidates import Bundle
from .folds import Outcome, Study
from .last_step import configured, fits_our_way
from .path import Path
from .splits import Splits
from .stacked_metrics import OF_SQUARES, known_metrics, per_target

#: Summarising the folds saves time if X has at least this many times as many entries as they would.
MIN_COMPRESSION = 6


def summarized(study: Study, bundle: Bundle, splits: Splits) -> tuple[Study, Splits]:
    """Return an equivalent search on few rows, or the given search if there is none.

    There is one if both the cost and the metrics depend only on sums of squares.
    """
    with suppress(Exception):  # the folds will meet any error again, and report it
        (N, D), metrics = np.shape(study.X), known_metrics(study.scorer, study.estimator)
        tall = max(MIN_COMPRESSION * len(splits) * D * (D + 2), 2**17) <= getattr(
            study.X, "nnz", N * D
        )
        if not (tall and metrics and all(each.function in OF_SQUARES for each in metrics.values())):
            return study, splits
        weights = [each.get("sample_weight") for each in (study.fit_params, study.score_params)]
        uses_metadata_routing = None not in metrics and get_config()["enable_metadata_routing"]
        same_weights = (
            weights[0] is weights[1] and not np.isscalar(weights[0]) and not uses_metadata_routing
        )
        path = _path_on_all_rows(study, bundle, splits) if same_weights else None
        if path and path.problem.basis is None and min(map(len, splits.tests)) > 1:
            parts = [_few_rows(path, test) for test in splits.tests]
            X, y, weight = map(np.concatenate, zip(*parts, strict=True))
            tests = np.split(np.arange(len(X)), np.cumsum([len(part[0]) for part in parts[:-1]]))
            given = {"sample_weight": weight}
            # Parameters such as penalty_factor may refer to the columns by their labels.
            X, y = like(study.X, X), like(study.y, y)
            study = replace(study, X=X, y=y, fit_params=given, score_params=given)
            return study, Splits(len(weight), splits.trains, tests)
    return study, splits


def _few_rows(path: Path, test: Array) -> tuple[Array, Array, Array]:
    """Return a small X, y and weights with the total weight, mean and covariance of these rows."""
    problem, rows = path.problem, path.problem.J.rows
    found = Summary.of(Rows(rows.X.take_rows(test), rows.y[test], rows.weight[test]))
    # The summary holds a matrix R for which R'R is the covariance. We put a row of zeros above R
    # and apply the inverse discrete cosine transform. It is orthogonal, so R'R is unchanged, and
    # only the first row contributes to the mean, so the new rows have mean 0.
    root, K = np.vstack([0 * found.mean, found.root]), found.n_outputs
    table = found.mean + np.sqrt(len(root)) * idct(root, axis=0, norm="ortho")
    weight = np.full(len(root), problem.encoding.total * found.weight / len(root))
    return table[:, :-K], table[:, -1] if problem.flat else table[:, -K:], weight


def _path_on_all_rows(study: Study, bundle: Bundle, splits: Splits) -> Path | None:
    """Return the path on all rows, if it is plain least squares and covers every candidate."""
    plain = fits_our_way(study.estimator) and is_regressor(study.estimator) and not is_dask(study.X)
    metadata = {*study.fit_params, *study.score_params} - {"sample_weight"}
    if metadata or not (plain and splits.is_partition):
        return None
    model = configured(study.estimator, bundle.common)
    path = Path.of(bundle, model, study.X, study.y, study.fit_params.get("sample_weight"))
    if path is None or len(path.members) < len(bundle.places):
        return None
    J = path.problem.J
    # The sums of squares would be those of y minus the offset, and R2 needs those of y.
    is_plain = J.is_least_squares and not J.has_offset
    return path if is_plain and allows_path_algorithms(J, job_of(path.last, J)) else None


def left_one_out(study: Study, bundle: Bundle, splits: Splits) -> Outcome | None:
    """Return ridge's leave-one-out scores, or None if the formula does not apply.

    The outcome's ``splits`` are those for which the formula is accurate. The caller fits the rest.
    """
    if len(splits) == splits.n_rows and not study.return_train_score:
        began, metrics = perf_counter(), known_metrics(study.scorer, study.estimator)
        with suppress(Exception), np.errstate(all="ignore"):
            if (
                metrics
                and (path := _path_on_all_rows(study, bundle, splits))
                and _has_formula(study, path)
            ):
                return _by_formula(path, metrics, np.concatenate(splits.tests), began)
    return None


def _summed_strengths(path: Path) -> Array:
    """Return the penalty's strength on the summed loss, for three training sets.

    They are all rows but the one of least weight, all but the one of most weight, and all rows.
    """
    weight = path.problem.J.rows.weight
    totals = path.problem.encoding.total * (1 - np.array([weight.min(), weight.max(), 0.0]))
    return np.array([strength_of(path.last, total) * total for total in totals])


def _has_formula(study: Study, path: Path) -> bool:
    """Whether the penalty is L2, with the same strength whichever row is left out."""
    J, (light, heavy, _) = path.problem.J, _summed_strengths(path)
    weighted = all(np.min(each) > 0 for each in (J.rows.weight, *study.score_params.values()))
    return J.penalty.smooth and weighted and abs(light - heavy) <= 1e-14 * light


def _by_formula(path: Path, metrics: dict[Any, Any], rows: Array, began: float) -> Outcome | None:
    """Score each candidate on each of these rows, from its leave-one-out residual."""
    J, (left, _, whole) = path.problem.J, _summed_strengths(path)
    if (found := left_out(J, path.multiples * left / whole)) is None:
        return None
    (sure,), fitted = np.nonzero(found[1][rows]), perf_counter()
    # Each pair of a multiple and a left-out row counts as one model, which is scored on that row.
    y, residuals = J.rows.y[rows[sure]], found[0][:, :, rows[sure]].transpose(0, 2, 1)
    truth, predicted = np.broadcast_arrays(y, y - residuals)
    truth, predicted = (each.reshape(-1, J.shape[0], 1) for each in (truth, predicted))
    scores = {
        name: sign * per_target(function, truth, predicted, None).reshape(-1, len(sure))
        for name, (function, sign) in metrics.items()
    }
    places = [path.bundle.places[i] for i in path.members]
    times = np.diff([began, fitted, perf_counter()]) / len(truth)
    nonzero = J.shape[0] * np.count_nonzero(path.problem.widen(J.moments.variance))
    return Outcome(places, sure, {"test_scores": scores}, times[0], times[1], nonzero)
