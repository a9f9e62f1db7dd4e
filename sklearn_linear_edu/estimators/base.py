"""What all the estimators share: their parameters and methods. The work is done elsewhere."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.callback import CallbackSupportMixin, with_callbacks
from sklearn.utils.validation import check_is_fitted

from .._arguments import Rule, is_one_of
from .._typing import Array
from ..data.rows import Dataset
from ..losses import Loss
from ..objective.cost import Objective
from ..optimizers.registry import by_name
from ..penalties import L1, Penalty
from . import fitting, labels, parameters, resume
from .callbacks import check_requested
from .columns import excluded_columns
from .fitted import theta_of
from .inputs import computed, is_dask
from .offsets import read_new_rows
from .problem import problem_of
from .row_labels import check_rows_match
from .targets import Encoding
from .weights import coefficients, linear_scores, unpack


class LinearModel(CallbackSupportMixin, BaseEstimator):
    """A model with the scores z = X W' + b, fitted by minimising the cost J."""

    fit_intercept: bool
    optimizer: Any
    positive: Any = False
    offset: Any = None
    tol: Any
    coef_: Array
    intercept_: Any
    optimizer_: str
    gap_: float
    history_: dict[str, Array]
    _resume: dict[str, Any]
    _rules: ClassVar[dict[str, Rule]] = parameters.RULES
    #: Whether, under "auto", a number for ``tol`` can ask for more than the default, but not less.
    _tol_only_tightens = False
    _ignored_in_fit: tuple[str, ...] = ()
    #: Whether its loss may refuse a y that has passed the general checks, as Poisson's does.
    _restricts_targets = False

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments. scikit-learn needs each signature written out."""
        self.__dict__.update(arguments)
        del self.__dict__["self"]

    # What each estimator decides

    def _loss(self) -> Loss:
        raise NotImplementedError

    def _penalty(self) -> Penalty:
        """Return the penalty whose strength is alpha * l1_ratio. The rest of alpha goes to L2."""
        return L1()

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        raise NotImplementedError

    def _encode(self, data: Dataset, classes: Array | None, class_weight: Any = None) -> Encoding:
        raise NotImplementedError

    def _shaped(self, coef: Array, intercept: Array, flat: bool) -> tuple[Array, Any]:
        """Reshape K x D weights and K intercepts as scikit-learn's estimator of this name does."""
        return coef, intercept

    def _classes_for(self, coef: Any, y: Any) -> Array | None:
        """Return the classes that the given weights are for, in case y lacks some of them."""
        return None

    def _set_constants(
        self, data: Dataset, encoding: Encoding, with_features: bool = True
    ) -> Encoding:
        """Estimate the constants of the cost that depend on the data, if it has any."""
        return encoding

    def _set_stream_constants(
        self, data: Dataset, encoding: Encoding
    ) -> tuple[Encoding, dict[str, Any]]:
        """Estimate the constants from one chunk. Also return what the next chunk needs to know."""
        return encoding, {}

    def _tolerance(self) -> Any:
        return self.tol

    def _keep_more(self, J: Objective) -> None:
        """Keep whatever else the estimator wants of a finished fit."""

    # scikit-learn's protocol

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A model that was saved before a parameter existed gets its default."""
        resume.check_format(state)
        cls: Any = type(self)
        super().__setstate__(parameters.defaults_of(cls) | state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``optimizer__beta1=0.8`` turns a named optimizer into its object, and
        ``loss__delta`` a named loss."""
        return super().set_params(**parameters.with_objects(self, params))

    # Fitting

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        coef_init: Any = None,
        intercept_init: Any = None,
        X_val: Any = None,
        y_val: Any = None,
        **params: Any,
    ) -> Self:
        """Minimise the cost on X and y. If the fit fails, the model stays as it was.

        Parameters
        ----------
        X : array, sparse matrix, DataFrame or Dask collection of shape (n_samples, n_features)
        y : array-like of shape (n_samples,), or (n_samples, n_targets) for a regressor
        sample_weight : array-like of shape (n_samples,), optional
            A weight of 2 counts as a repeated row, and 0 as an absent one.
        coef_init, intercept_init : array-like, optional
            Where to start, in the shapes of ``coef_`` and ``intercept_``.
        X_val, y_val : optional
            Validation data, for ``history_`` and ``early_stopping``.
        **params
            Metadata that a callback has requested.

        Returns
        -------
        self
        """
        params = {k: v for k, v in params.items() if k not in self._ignored_in_fit}
        check_requested(self, "fit", params)
        metadata = {"sample_weight": sample_weight, "X_val": X_val, "y_val": y_val, **params}
        with self._all_or_nothing():
            known = self._target_labels() if getattr(self, "warm_start", False) else None
            targets = labels.target_labels(y, known)
            labels.target_labels(y_val, targets)
            warning = self._fit(X, y, (coef_init, intercept_init), metadata)
            labels.check_outputs(self, targets, coef_init=coef_init, intercept_init=intercept_init)
            self._keep_target_labels(targets)
        if warning:
            warnings.warn(warning, stacklevel=2)
        return self

    @with_callbacks
    def _fit(self, X: Any, y: Any, init: Any, metadata: dict[str, Any]) -> Warning | None:
        return fitting.fit(self, X, y, init, metadata)

    def _can_stream(self) -> bool:
        """Return True if ``partial_fit`` is available, and otherwise raise the reason."""
        given = self.optimizer
        if is_one_of(given, "auto"):
            return True
        cls = by_name().get(given) if isinstance(given, str) else type(given)
        if cls is None or getattr(cls, "streams", False):
            return True
        raise AttributeError(
            f'partial_fit needs an update rule, "closed_form" or "auto", not {given!r}.'
        )

    def _stream(
        self, X: Any, y: Any, classes: Array | None, sample_weight: Any, params: dict[str, Any]
    ) -> Self:
        """Run ``partial_fit`` on one chunk. If it fails, the model stays as it was."""
        check_requested(self, "partial_fit", params)
        with self._all_or_nothing():
            targets = labels.target_labels(y, self._target_labels())
            warning = self._partial_fit(X, y, classes, {"sample_weight": sample_weight, **params})
            self._keep_target_labels(targets)
        if warning:
            warnings.warn(warning, stacklevel=3)
        return self

    @with_callbacks
    def _partial_fit(
        self, X: Any, y: Any, classes: Any, metadata: dict[str, Any]
    ) -> Warning | None:
        from .streaming import partial_fit

        return partial_fit(self, X, y, classes, metadata)

    def _target_labels(self) -> Array | None:
        """The labels of the columns of the y that the model was fitted on, if it had any."""
        return getattr(self, "_resume", {}).get("targets")

    def _keep_target_labels(self, targets: Array | None) -> None:
        if targets is not None and hasattr(self, "_resume"):
            self._resume["targets"] = targets

    @contextmanager
    def _all_or_nothing(self) -> Iterator[None]:
        """Undo the attributes set so far, if the body fails or is interrupted."""
        before = dict(vars(self))
        try:
            yield
        except BaseException:
            self.__dict__.clear()
            self.__dict__.update(before)
            raise

    # The cost and the predictions

    def _evaluate(self, X: Any, y: Any, sample_weight: Any, coef: Any, intercept: Any) -> Any:
        """Return the problem on this data, and J evaluated at the given or the fitted weights."""
        if coef is None:
            check_is_fitted(self, msg="This %(name)s is not fitted yet. Call fit, or pass coef.")
            coef = coefficients(self)
        targets = labels.target_labels(y, self._target_labels())
        labels.check_outputs(self, targets, coef=coef, intercept=intercept)
        labels.check_numbered_columns(X, coef=coef)
        model = self if hasattr(self, "coef_") else copy(self)  # reading X records its columns
        classes, reset = self._classes_for(coef, y), model is not self
        problem = problem_of(model, X, y, sample_weight, reset, classes)
        with np.errstate(over="ignore"):
            point = problem.J.at(theta_of(model, problem, coef, intercept))
        if (excluded := excluded_columns(model, model.n_features_in_)) is not None:
            # Any weight but 0 has an infinite penalty there.
            weights = np.atleast_2d(labels.by_column(model, "coef", coef))
            point = replace(point, cost=np.inf) if weights[:, excluded].any() else point
        return problem, point

    def cost(
        self, X: Any, y: Any, sample_weight: Any = None, *, coef: Any = None, intercept: Any = None
    ) -> float:
        """The cost J, mean loss plus penalty, at the fitted weights or at given ones.

        Examples
        --------
        >>> from sklearn_linear_edu import LinearRegression
        >>> LinearRegression().cost([[1], [2]], [1, 3], coef=[1], intercept=0)
        0.25
        """
        problem, point = self._evaluate(X, y, sample_weight, coef, intercept)
        return float(problem.J.baseline.to_user_cost(point.cost))

    def gradient(
        self, X: Any, y: Any, sample_weight: Any = None, *, coef: Any = None, intercept: Any = None
    ) -> tuple[Array, Any]:
        """The gradient of J, as ``(d_coef, d_intercept)``, at the fitted weights or at given ones.

        Where the penalty or ``positive`` leaves J no derivative, it is the smallest subgradient.

        Examples
        --------
        >>> from sklearn_linear_edu import LinearRegression
        >>> LinearRegression().gradient([[1], [2]], [1, 3], coef=[1], intercept=0)[0]
        array([-1.])
        """
        problem, point = self._evaluate(X, y, sample_weight, coef, intercept)
        return self._shaped(
            *unpack(problem.J.user_gradient(point), problem.J.intercept), problem.flat
        )

    def _apply(self, method: str, X: Any) -> Any:
        """Compute the scores of X, and pass them to the named method. For Dask this is lazy."""
        check_is_fitted(self)
        if is_dask(X):
            from .distributed import map_blocks

            return map_blocks(self, method, X)
        X = read_new_rows(self, X)
        return getattr(self, method)(linear_scores(X, coefficients(self), self.intercept_))

    def _targets_and_predictions(
        self, method: str, X: Any, y: Any, weight: Any
    ) -> tuple[Any, Any, Any]:
        """Return y, the predictions and the sample weights, in memory and with matching rows."""
        labels.target_labels(y, self._target_labels())
        if is_dask(X):
            from .distributed import gather_scored

            return gather_scored(self, method, X, y, weight)
        check_rows_match(X=X, y=y, sample_weight=weight)
        y, weight = computed(y, weight)
        return y, self.predict(X), weight  # type: ignore[attr-defined]
