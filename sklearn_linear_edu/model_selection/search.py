"""``GridSearchCV``, with the work shared along the path and between the folds.

``fit`` cannot hand over to ``GridSearchCV.fit``. That method lets a subclass choose the candidates,
but always clones and fits each of them by itself, and cloning alone takes longer than a path's fit.
So ``fit`` runs the search itself, and inherits the steps before and after it.
"""

import warnings
from time import perf_counter
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import is_classifier, is_regressor
from sklearn.exceptions import FitFailedWarning
from sklearn.model_selection import GridSearchCV, ParameterGrid, check_cv
from sklearn.utils import indexable
from sklearn.utils.parallel import delayed

from ..estimators.inputs import is_dask
from ..estimators.quantile import SCORED_BY_R2, QuantileRegressor
from ..estimators.row_labels import check_rows_match
from ..training.progress import ProgressBar, in_parallel
from . import results
from .between_folds import left_one_out, summarized
from .candidates import N_ALPHAS, bundles, has_strength, strength_key, strengths_from_data
from .folds import Fold, Outcome, Study, evaluate
from .last_step import configured, last_step, nesting
from .machinery import MultimetricScorer, OwnScore, take_metadata
from .splits import Splits


class PathSearchCV(GridSearchCV):
    """A grid search that fits each fold along a path of alphas, and can find those for itself.

    It has the arguments, attributes and results of ``GridSearchCV``. Candidates that differ only
    in the last step's ``alpha`` or ``C`` share one fit of the earlier steps in each fold, and one
    path. A candidate whose result depends on its start, as an update rule's does, is fitted alone.

    Parameters
    ----------
    estimator : estimator or Pipeline
        One of this package's, or a Pipeline that ends in one. Any other is fitted one by one.
    param_grid : dict or list of dicts, optional
        If one names no ``alpha`` or ``C``, each of its combinations gets 100 from the data.
    scoring, n_jobs, refit, cv, verbose, pre_dispatch, error_score, return_train_score
        As for ``GridSearchCV``. ``refit=one_standard_error`` prefers a stronger penalty.

    Attributes
    ----------
    cv_results_, best_estimator_, best_params_, best_score_, best_index_
        As for ``GridSearchCV``, like the rest. A path's time is shared out among its candidates.
    mean_nonzero_ : ndarray of shape (n_candidates,)
        The number of non-zero weights other than an offset's, averaged over the folds. NaN where it
        is not known.

    Examples
    --------
    >>> from sklearn.datasets import load_diabetes
    >>> from sklearn.pipeline import make_pipeline
    >>> from sklearn.preprocessing import StandardScaler
    >>> from sklearn_linear_edu import Lasso
    >>> search = PathSearchCV(make_pipeline(StandardScaler(), Lasso()))
    >>> search = search.fit(*load_diabetes(return_X_y=True))
    >>> len(search.cv_results_["params"]), search.best_score_.round(2).item()
    (100, 0.48)
    """

    param_grid: Any
    _parameter_constraints: ClassVar[dict[str, Any]] = {
        **GridSearchCV._parameter_constraints,
        "param_grid": [dict, list, None],
    }

    def __init__(
        self,
        estimator: Any,
        param_grid: Any = None,
        *,
        scoring: Any = None,
        n_jobs: int | None = None,
        refit: Any = True,
        cv: Any = None,
        verbose: int = 0,
        pre_dispatch: int | str = "2*n_jobs",
        error_score: Any = np.nan,
        return_train_score: bool = False,
    ) -> None:
        super().__init__(**{k: v for k, v in locals().items() if k not in ("self", "__class__")})

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Score every candidate on every split, and refit the best.

        Parameters
        ----------
        X, y
            As for the estimator. Dask data must be arrays with known chunk sizes.
        **params
            Metadata for the estimator, the scorer and the splitter, as for ``GridSearchCV``.

        Returns
        -------
        self
        """
        self._validate_params()
        _check_positions(X, y, *params.values())
        check_rows_match(X=X, y=y, **_of_training_rows(params))
        X, y = indexable(X, y)
        scorer, metric = self._get_scorers()
        models = [self, *nesting(self.estimator)]
        if any(getattr(each, "_skl_callbacks", None) for each in models):
            return self._fit_for_callbacks(X, y, params)
        routed = self._get_routed_params_for_fit(take_metadata(X, params))
        cv = check_cv(self.cv, y, classifier=is_classifier(self.estimator))
        splits = Splits.of(cv, X, y, routed.splitter.split)
        grids, own = self._grids(X, y, routed.estimator.fit)
        candidates = list(ParameterGrid(grids))
        options = self.return_train_score, self.error_score, self.verbose
        study = Study(
            self.estimator, X, y, scorer, routed.estimator.fit, routed.scorer.score, *options
        )

        found = self._search(study, candidates, splits)
        several = isinstance(found["test_scores"], dict)
        if several and callable(self.scoring):
            self._check_refit_for_multimetric(found["test_scores"])
            metric = self.refit
        table = self._format_results(candidates, len(splits), [found])
        fitted = {
            "cv_results_": table,
            "mean_nonzero_": found["nonzero"].mean(axis=1),
            "n_splits_": len(splits),
            "multimetric_": several,
            "scorer_": scorer._scorers if isinstance(scorer, MultimetricScorer) else scorer,
        }
        if self.refit or not several:
            fitted |= self._choose(table, metric, own)
        if self.refit:
            fitted |= _refit(study, fitted["best_params_"])
        for name in [name for name in vars(self) if name.endswith("_") and name[0] != "_"]:
            delattr(self, name)
        for name, value in fitted.items():
            setattr(self, name, value)
        return self

    def _grids(self, X: Any, y: Any, metadata: dict[str, Any]) -> tuple[list[Any], list[int]]:
        """Return the grids with strengths filled in, and the last index of each added path."""
        if self.param_grid is None and not has_strength(self.estimator):
            raise ValueError(
                f"There is no alpha to search in {last_step(self.estimator)!r}. Use a model of "
                "sklearn_linear_edu with a penalty, such as Ridge or Lasso, or pass a param_grid."
            )
        grids, ends = [], []
        for grid in ParameterGrid({} if self.param_grid is None else self.param_grid).param_grid:
            if strength_key(self.estimator, grid):
                grids.append(grid)
                continue
            for params in ParameterGrid(grid):
                strengths = self._strengths(params, X, y, metadata)
                grids.append({name: [value] for name, value in params.items()} | strengths)
                if strengths:
                    ends.append(len(ParameterGrid(grids)) - 1)
        return grids, ends

    def _strengths(self, params: Any, X: Any, y: Any, metadata: dict[str, Any]) -> dict[str, Any]:
        """Return the grid of alpha or C for these parameters, or {} if there is none."""
        model = configured(self.estimator, params)
        try:
            return strengths_from_data(model, X, y, metadata) if has_strength(model) else {}
        except Exception as error:
            if self.error_score == "raise":
                raise
            whose = f" for {params}" if params else ""
            message = f"No alphas could be found{whose}, so only the model's own is tried: {error}"
            warnings.warn(message, FitFailedWarning, stacklevel=4)
            return {}

    def _search(self, study: Study, candidates: list[Any], splits: Splits) -> dict[str, Any]:
        """Evaluate every candidate on every split, and return the tables of scores and times."""
        shape = len(candidates), len(splits)
        if not all(shape):
            raise ValueError("No fits were performed: there are no candidates, or no splits.")
        if self.verbose:
            print(
                f"Fitting {shape[1]} folds for each of {shape[0]} candidates, totalling "
                f"{shape[0] * shape[1]} fits"
            )
        if type(study.scorer) is OwnScore and is_regressor(self) and len(splits.tests[0]) == 1:
            message = 'R2 is not defined on one row. Pass scoring="neg_mean_squared_error".'
            warnings.warn(message, stacklevel=3)
        if type(study.scorer) is OwnScore and isinstance(
            nesting(self.estimator)[-1], QuantileRegressor
        ):
            warnings.warn(SCORED_BY_R2, stacklevel=3)
        groups, outcomes = list(bundles(self.estimator, candidates)), list[Outcome]()

        def tasks() -> Any:
            for bundle in groups:
                done = left_one_out(study, bundle, splits)
                outcomes.extend([done] if done else [])
                short, own = summarized(study, bundle, splits)
                for i in np.setdiff1d(range(len(own)), done.splits if done else []).tolist():
                    yield delayed(evaluate)(short, bundle, Fold(i, len(own), *own[i]))

        with ProgressBar(type(self).__name__, shape[0] * shape[1], self.verbose) as bar:
            n_done = 0
            for each in in_parallel(tasks(), n_jobs=self.n_jobs, pre_dispatch=self.pre_dispatch):
                outcomes.extend(each)
                bar.show(n_done := n_done + sum(len(outcome.places) for outcome in each))
            bar.show(bar.total)
        found = results.as_one_fit(outcomes, shape, self.error_score)
        if warning := results.misses(outcomes, groups, len(splits)):
            warnings.warn(warning, stacklevel=3)
        return found

    def _choose(self, table: dict[str, Any], metric: Any, ends: list[int]) -> dict[str, Any]:
        """Return the ``best_*`` attributes, and warn if a weaker penalty might score better."""
        best = self._select_best_index(self.refit, metric, table)
        chosen = {"best_index_": best, "best_params_": table["params"][best]}
        means = table.get(f"mean_test_{metric}")
        if not callable(self.refit):
            chosen["best_score_"] = table[f"mean_test_{metric}"][best]
        if (
            best in ends
            and means is not None
            and results.still_improving(means[: best + 1][-N_ALPHAS:])
        ):
            warnings.warn(
                f"The best candidate, {chosen['best_params_']}, has the weakest penalty that was "
                "tried, and the score is still rising there. Scale the features, or name weaker "
                "ones in param_grid.",
                stacklevel=3,
            )
        return chosen

    def _fit_for_callbacks(self, X: Any, y: Any, params: dict[str, Any]) -> Self:
        """Run the plain ``GridSearchCV``, because callbacks must see each fit separately."""
        routed, given = self._get_routed_params_for_fit(params), self.param_grid
        self.param_grid = self._grids(X, y, routed.estimator.fit)[0]
        try:
            super().fit(X, y, **params)
        finally:
            self.param_grid = given
        self.mean_nonzero_ = np.full(len(self.cv_results_["params"]), np.nan)
        return self


def _refit(study: Study, params: dict[str, Any]) -> dict[str, Any]:
    best, began = configured(study.estimator, params), perf_counter()
    best.fit(study.X, *[study.y] * (study.y is not None), **study.fit_params)
    fitted = {"best_estimator_": best, "refit_time_": perf_counter() - began}
    if hasattr(best, "feature_names_in_"):
        fitted["feature_names_in_"] = best.feature_names_in_
    return fitted


def _of_training_rows(params: dict[str, Any]) -> dict[str, Any]:
    """The metadata that may have an entry for each row of X, such as weights and groups."""
    others = "X_val", "y_val", "coef_init", "intercept_init"
    return {name: value for name, value in params.items() if name.split("__")[-1] not in others}


def _check_positions(*data: Any) -> None:
    """Refuse Dask data whose rows cannot be selected by position."""
    lazy = filter(is_dask, data)
    if any(not hasattr(each, "chunks") or np.isnan(each.shape[0]) for each in lazy):
        raise TypeError(
            "A fold takes rows by their position, which Dask knows only for an array with known "
            "chunk sizes. Call to_dask_array(lengths=True) on a frame or series, and "
            "compute_chunk_sizes() on an array."
        )
