"""A ridge with an alpha for each target: one fit for each distinct alpha, joined into one model."""

from collections.abc import Iterator
from copy import copy
from typing import Any

import numpy as np

from .._arguments import NOT_NEGATIVE, Rule
from .._typing import Array
from . import resume
from .inputs import is_dask, read_targets
from .labels import check_outputs, target_labels
from .parameters import check_parameters
from .ridge_targets import fit_together

ALPHAS = Rule(
    lambda v: np.ndim(v) == 1 and len(v) and all(map(NOT_NEGATIVE.allows, v)), "one for each target"
)


def is_asked(model: Any) -> bool:
    """Whether ``alpha`` holds a separate value for each of several targets."""
    return not isinstance(model.alpha, float) and np.ndim(model.alpha) == 1 and len(model.alpha) > 1


def only_alpha(alpha: Any) -> float:
    """The alpha of a model whose targets all have the same one."""
    if isinstance(alpha, float):
        return alpha
    if len(distinct := np.unique(alpha)) > 1:
        raise ValueError(
            "A Ridge with an alpha for each target is several models, and this needs one cost. "
            "Fit a Ridge to each target."
        )
    return float(distinct[0])


def fit(model: Any, X: Any, y: Any, init: Any, metadata: dict[str, Any]) -> Warning | None:
    is_plain = init[0] is None and init[1] is None and metadata["X_val"] is None
    parts, warnings = list(_parts(model, y)), []
    if is_plain and fit_together(model, parts, X, y, metadata):
        _join(model, parts)
        return None
    for targets, part in parts:
        own = metadata | {"y_val": _of_targets(metadata["y_val"], targets)}
        start = [_rows(model, each, targets) for each in init]
        warnings.append(part._fit(X, _of_targets(y, targets), start, own))
    _join(model, parts)
    return next(filter(None, warnings), None)


def partial_fit(model: Any, X: Any, y: Any, metadata: dict[str, Any]) -> Warning | None:
    parts = list(_parts(model, y))
    if hasattr(model, "coef_") and not all(part._resume for _, part in parts):
        raise ValueError("partial_fit cannot go on once other targets share an alpha than before.")
    from . import streaming

    warnings = [streaming.partial_fit(p, X, _of_targets(y, t), None, metadata) for t, p in parts]
    if hasattr(parts[0][1], "coef_"):
        _join(model, parts)
    return next(filter(None, warnings), None)


def _rows(model: Any, weights: Any, targets: Array) -> Any:
    """Select the rows of the given coefficients or intercepts that belong to these targets."""
    if np.ndim(weights) and len(weights) != len(model.alpha):
        raise ValueError(
            f"The weights given are for {len(weights)} targets, not {len(model.alpha)}."
        )
    if hasattr(weights, "iloc"):  # a frame keeps its column names
        return weights.iloc[targets]
    return np.asarray(weights)[targets] if np.ndim(weights) else weights


def _of_targets(y: Any, targets: Array) -> Any:
    """Select these columns of y."""
    if y is None:
        return None
    if is_dask(y) or hasattr(y, "iloc"):  # a frame keeps its row labels, which are checked later
        return getattr(y, "iloc", y)[:, targets.tolist()]
    return read_targets(y)[:, targets]


def _parts(model: Any, y: Any) -> Iterator[tuple[Array, Any]]:
    """Yield the targets of each distinct alpha, with a model of those targets alone.

    If the model is already fitted, each part carries its own targets' weights and state.
    """
    check_parameters(model)
    check_outputs(model, target_labels(y, None), alpha=model.alpha)
    alphas, shape = np.asarray(model.alpha, float), (y if is_dask(y) else read_targets(y)).shape
    if shape[1:] != alphas.shape:
        raise ValueError(
            "Number of targets and number of penalties do not correspond: y has "
            f"{shape[1] if len(shape) > 1 else 1} and 'alpha' has {len(alphas)}."
        )
    past = getattr(model, "_resume", {}).get("parts", {})
    for alpha in np.unique(alphas).tolist():
        targets, part = np.flatnonzero(alphas == alpha), copy(model)
        if len(np.atleast_2d(getattr(model, "coef_", 0))) == len(alphas):
            vars(part).update(past.get(str(targets.tolist()), {"_resume": {}}))
            part.coef_ = model.coef_[targets]
            part.intercept_ = np.broadcast_to(model.intercept_, len(alphas))[targets]
        part.alpha = alpha
        yield targets, part


def _join(model: Any, parts: list[tuple[Array, Any]]) -> None:
    """Combine the fitted parts into the one model.

    Their costs add up, and a part that stopped early repeats its last row of the history. The model
    reports the convergence status of the part that is furthest from its minimum.
    """
    order = np.argsort(np.concatenate([targets for targets, _ in parts]))
    models, sizes = [part for _, part in parts], [len(targets) for targets, _ in parts]
    worst = max(models, key=lambda part: (not part.converged_, part.gap_))
    longest = max(models, key=lambda part: part.n_iter_)

    def padded(arrays: list[Array]) -> list[Array]:
        length = max(map(len, arrays))
        return [each[np.minimum(np.arange(length), len(each) - 1)] for each in arrays]

    history = dict(longest.history_)
    for name in history.keys() - {"iteration", "learning_rate", "batch_size"}:
        columns = np.array(padded([part.history_[name] for part in models]))
        if name.endswith("score"):
            history[name] = np.average(columns, axis=0, weights=sizes)
        else:
            history[name] = np.linalg.norm(columns, axis=0) if "norm" in name else columns.sum(0)

    for name in ("coef_path_", "intercept_path_", "feature_names_in_"):
        vars(model).pop(name, None)
    vars(model).update(_fitted(worst), history_=history, n_iter_=longest.n_iter_)
    model.coef_ = np.vstack([part.coef_ for part in models])[order]
    if model.fit_intercept:
        model.intercept_ = np.concatenate([part.intercept_ for part in models])[order]
    if model.keep_path:
        for name, rest in ("coef_path_", [model.n_features_in_]), ("intercept_path_", []):
            paths = padded([getattr(part, name) for part in models])
            joined = np.concatenate([each.reshape(len(each), -1, *rest) for each in paths], axis=1)
            setattr(model, name, joined[:, order])
    kept = {str(targets.tolist()): _fitted(part) for targets, part in parts}
    model._resume = {"format": resume.FORMAT, "level": None, "parts": kept}
    model._resume.update({name: worst._resume[name] for name in ("seen", "n_rows")})


def _fitted(model: Any) -> dict[str, Any]:
    return {k: v for k, v in vars(model).items() if k.endswith("_") or k == "_resume"}


def evaluated(model: Any, method: str, X: Any, y: Any, weight: Any, **at: Any) -> Any:
    """``cost``, which is the sum over the parts, or ``gradient``, which has a row from each."""
    check_outputs(model, target_labels(y, model._target_labels()), **at)
    parts, found = list(_parts(model, y)), []
    for targets, part in parts:
        own = {name: _rows(model, value, targets) for name, value in at.items()}
        found.append(getattr(part, method)(X, _of_targets(y, targets), weight, **own))
    if method == "cost":
        return sum(found)
    d_coef, d_intercept = zip(*found, strict=True)
    order = np.argsort(np.concatenate([targets for targets, _ in parts]))
    return np.vstack(d_coef)[order], np.hstack(d_intercept)[order] if model.fit_intercept else 0.0
