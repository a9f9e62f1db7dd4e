"""The one-standard-error rule, for choosing among the candidates of a search."""

from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np

from .._typing import Array

_HOW = "{0}={1!r}. For a search, that is refit=functools.partial(one_standard_error, {0}={1!r})"


def one_standard_error(
    cv_results: Mapping[str, Any], *, parameter: str | None = None, metric: str | None = None
) -> int:
    """Choose the most regularised candidate that scores within one standard error of the best.

    Pass it as ``refit=`` to ``GridSearchCV`` or ``RandomizedSearchCV``. The standard error is that
    of the best candidate's mean over the k folds: their sample standard deviation over sqrt(k).
    Most regularised means the largest ``alpha`` or the smallest ``C``, whatever else is searched.
    Of equals it takes the best score, and it never takes a candidate whose score is NaN.

    Parameters
    ----------
    cv_results : dict or DataFrame
        A search's ``cv_results_``.
    parameter : str, optional
        Which ``alpha`` or ``C`` to go by, such as ``"lasso__alpha"``, if several steps have one.
    metric : str, optional
        Which score to go by, if the search has several. Set either with ``functools.partial``.

    Returns
    -------
    int
        The candidate's index.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.model_selection import GridSearchCV
    >>> from sklearn_linear_edu import Ridge
    >>> search = GridSearchCV(Ridge(), {"alpha": [0.001, 0.1, 10]}, refit=one_standard_error)
    >>> search.fit(*load_diabetes(return_X_y=True)).best_params_
    {'alpha': 0.1}
    """
    if not hasattr(cv_results, "keys") or "params" not in cv_results:
        raise TypeError(
            "one_standard_error takes a search's cv_results_. Pass the function itself as refit=."
        )
    scores, strength = fold_scores(cv_results, metric), _strengths(cv_results["params"], parameter)
    usable = np.isfinite(scores).all(axis=1)
    if "iter" in cv_results:  # in successive halving, only the last round has the most data
        usable &= np.asarray(cv_results["iter"]) == max(cv_results["iter"])
    if not usable.any():
        raise ValueError("No candidate has a finite score on every fold, so none can be chosen.")
    indices, scores, strength = np.flatnonzero(usable), scores[usable], strength[usable]
    mean = scores.mean(axis=1)
    standard_error = scores[mean.argmax()].std(ddof=1) / np.sqrt(scores.shape[1])
    near = np.flatnonzero(mean >= mean.max() - standard_error)
    return int(indices[max(near, key=lambda i: (strength[i], mean[i]))])


def fold_scores(results: Mapping[str, Any], metric: str | None) -> Array:
    """The test scores, as candidates by folds."""
    metrics = [key.removeprefix("mean_test_") for key in results if key.startswith("mean_test_")]
    if metric is None and len(metrics) > 1:
        how = _HOW.format("metric", metrics[0])
        raise ValueError(f"The search has the scores {metrics}. Say which to go by, as in {how}.")
    if metric is not None and metric not in metrics:
        raise ValueError(f"The search has no score {metric!r}. It has {metrics}.")
    folds: list[Any] = []
    while metrics and (key := f"split{len(folds)}_test_{metric or metrics[0]}") in results:
        folds.append(results[key])
    if len(folds) < 2:
        raise ValueError(
            f"A standard error needs 2 folds or more, but the search has {len(folds)}."
        )
    return np.array(folds, dtype=np.float64).T


def _strengths(candidates: Any, parameter: str | None) -> Array:
    """Each candidate's alpha, or 1 / C."""
    candidates = list(candidates)
    step = penalised_step(candidates, parameter)
    parts = step.split("__")
    owners = ["__".join(parts[:n]) for n in range(1, len(parts))]
    kinds = {tuple(type(c.get(owner)) for owner in owners) for c in candidates}
    if len(kinds) > 1 or len({c.get(f"{step}alpha_scale") for c in candidates}) > 1:
        raise ValueError(
            "The candidates differ in their kind of model or in alpha_scale, so their alphas do "
            "not say which is the most regularised. Search each kind by itself."
        )
    strengths = []
    for candidate in candidates:
        alpha, C = candidate.get(f"{step}alpha"), candidate.get(f"{step}C")
        if candidate.get(f"{step}penalty", "") is None:
            alpha, C = 0.0, None
        value = alpha if C is None else C
        if not isinstance(value, Real):
            raise ValueError(
                f"The candidate {candidate} has no number for {step}alpha or {step}C, so it cannot "
                "be ranked. Give one in every grid."
            )
        strengths.append(value if C is None else 1 / C if C else np.inf)
    return np.array(strengths, dtype=np.float64)


def penalised_step(candidates: list[dict[str, Any]], parameter: str | None) -> str:
    """The prefix, such as "lasso__" or "", of the one step whose penalty is searched."""
    searched = sorted({name for candidate in candidates for name in candidate})
    names = [name for name in searched if name.split("__")[-1] in ("alpha", "C")]
    if parameter is not None and parameter not in names:
        raise ValueError(f"parameter={parameter!r} is not among the searched penalties, {names}.")
    if not names:
        raise ValueError(f"This needs a search over alpha or C, not {searched}.")
    varying = [name for name in names if len({repr(c.get(name)) for c in candidates}) > 1]
    names = [parameter] if parameter else varying or names
    steps = {name.removesuffix(name.split("__")[-1]) for name in names}
    if len(steps) > 1:
        raise ValueError(
            f"The search varies {names}, so the most regularised candidate is ambiguous. Say which "
            f"to go by, as in {_HOW.format('parameter', names[-1])}."
        )
    return steps.pop()
