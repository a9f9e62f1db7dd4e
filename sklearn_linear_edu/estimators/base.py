"""What the five estimators share: fitting, carrying on, and evaluating the cost."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from .._typing import Array
from ..matrices import memory
from ..matrices.rows import Dataset
from ..objective.cost import Objective
from ..objective.summary import Summary
from ..optimizers import ClosedForm, UpdateRule
from ..optimizers.registry import BY_NAME, resolve
from ..training.diagnosis import diagnose, spoiled_stream
from ..training.history import Record
from ..training.job import UNLIMITED, Job, Result
from ..training.loop import train
from ..training.progress import ProgressBar
from . import parameters, resume
from .compat import Callbacks, CallbackSupportMixin, check_requested, with_callbacks
from .inputs import computed, is_dask, read_features
from .problem import COPIES, Problem, build, hold_out, read, validation_cost
from .streaming import exact_step, rule_step
from .targets import Encoding
from .weights import linear_scores, pack, survives_float32, unpack


class LinearModel(CallbackSupportMixin, BaseEstimator):
    """A model with the scores z = X W' + b, fitted by minimising the cost J."""

    fit_intercept: bool
    optimizer: Any
    max_iter: int | None
    tol: float | str | None
    early_stopping: bool
    n_iter_no_change: int
    warm_start: bool
    keep_path: str | None
    verbose: int
    coef_: Array
    intercept_: Any
    history_: dict[str, Array]
    _resume: dict[str, Any]

    def _store(self, arguments: dict[str, Any]) -> None:
        """Keep a constructor's arguments. scikit-learn needs each signature written out."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _alpha_and_l1_ratio(self) -> tuple[float, float]:
        raise NotImplementedError

    def _encode(self, data: Dataset, classes: Array | None, class_weight: Any = None) -> Encoding:
        raise NotImplementedError

    def _shaped(self, coef: Array, intercept: Array, flat: bool) -> tuple[Array, Any]:
        """K x D weights and K intercepts, in the shapes of the scikit-learn namesake."""
        return coef, intercept

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags

    def set_params(self, **params: Any) -> Self:
        """Set parameters. ``optimizer__beta1=0.8`` turns a named optimizer into its object."""
        optimizer = params.get("optimizer", self.optimizer)
        if isinstance(optimizer, str) and (
            nested := [k for k in params if k.startswith("optimizer__")]
        ):
            if optimizer == "auto":
                raise ValueError(f'{nested[0]} needs a named optimizer, but optimizer="auto".')
            params["optimizer"] = resolve(optimizer)
        return super().set_params(**params)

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
        check_requested(self, "fit", params)
        metadata = {"sample_weight": sample_weight, "X_val": X_val, "y_val": y_val, **params}
        with self._all_or_nothing():
            warning = self._fit(X, y, (coef_init, intercept_init), metadata)
        if warning:
            warnings.warn(warning, stacklevel=2)
        return self

    @with_callbacks
    def _fit(
        self, X: Any, y: Any, init: tuple[Any, Any], metadata: dict[str, Any]
    ) -> Warning | None:
        parameters.check_parameters(self)
        sample_weight, val = metadata["sample_weight"], (metadata["X_val"], metadata["y_val"])
        if (val[0] is None) != (val[1] is None):
            raise ValueError("X_val and y_val must be given together.")
        warm = self.warm_start and hasattr(self, "coef_")
        data, held = read(self, X, y, sample_weight, reset=not warm), None
        past, kept = getattr(self, "_resume", {}) if warm else {}, {}
        if self.early_stopping and val[0] is None:
            kept["split_seed"] = past.get("split_seed") or 1 + parameters.draw_seed(self)
            data, held = hold_out(self, data, kept["split_seed"])
        encoding, known = self._encode(data, None), getattr(self, "classes_", None)
        if warm and known is not None and np.array_equal(encoding.weighted_classes, known):
            encoding = self._encode(data, known)  # a model of format 1 lists no class of weight 0
        problem = build(self, data, self._solvable(encoding))
        job = replace(self._job(problem.J), validation=validation_cost(self, problem, held, *val))
        mark = resume.fingerprint(self, problem.J)
        if init[0] is not None or init[1] is not None:
            job = replace(job, start=self._theta(problem, *init, fitted=warm, suffix="_init"))
        elif warm:
            self._check_same_classes(problem.encoding.classes)
            job = replace(job, start=problem.revived(self._theta(problem)))
            if mark is not None and mark == past.get("fingerprint"):
                job = self._continued(problem, job)
        result = self._train(problem, job, Callbacks(self, "fit", X, y, **metadata))
        self._resume.update(
            seen=problem.encoding.total, n_rows=problem.J.n_weighted, fingerprint=mark or "", **kept
        )
        if isinstance(job.optimizer, ClosedForm) and "summary" in problem.J.derived:
            summary: Summary = problem.J.derived["summary"]
            self._resume["summary"] = {**vars(summary), "weight": problem.encoding.total}
        return diagnose(problem.J, job, result, getattr(self, "feature_names_in_", None))

    def _job(self, J: Objective, streaming: bool = False) -> Job:
        optimizer = parameters.optimizer_of(self, streaming)
        steps = replace(parameters.steps_of(self, optimizer), streaming=streaming)
        if not isinstance(optimizer, UpdateRule):
            memory.require(
                2 * COPIES * J.shape[0] * J.shape[1],
                f"A solver's working copies of {J.shape[0] * J.shape[1]:,} weights",
                'Use fewer columns or outputs, or optimizer="sgd", which needs half as much.',
            )
        parameters.check_pair(optimizer, J, steps, self.early_stopping)
        return Job(
            optimizer=optimizer,
            steps=steps,
            max_iter=None if self.max_iter is None else min(int(self.max_iter), UNLIMITED),
            tol=self.tol if self.tol is None or isinstance(self.tol, str) else float(self.tol),
            patience=self.n_iter_no_change if self.early_stopping else None,
            keep_path=self.keep_path,
        )

    def _continued(self, problem: Problem, job: Job) -> Job:
        """The job, going on with the history and the rule's state of the last fit."""
        same_rule = job.optimizer is not None and job.optimizer.name == self.optimizer_
        steps = replace(job.steps, resume=self._resume.get("rule") if same_rule else None)
        path = None
        if hasattr(self, "coef_path_"):
            K, D = np.atleast_2d(self.coef_).shape
            parts = self.coef_path_.reshape(-1, K, D), self.intercept_path_.reshape(-1, K, 1)
            path = problem.restrict(np.concatenate(parts[: 1 + int(self.fit_intercept)], axis=2))
        return replace(
            job, steps=steps, earlier=Record(self.history_, path), level=self._resume["level"]
        )

    def _train(self, problem: Problem, job: Job, callbacks: Callbacks) -> Result:
        observers = callbacks.observers(lambda theta: self._weight_attributes(problem, theta))
        bar = ProgressBar(type(self).__name__) if self.verbose else None
        if problem.encoding.one_class and problem.J.intercept and not job.steps.streaming:
            result = train(
                problem.J, replace(job, start=problem.one_class_weights(), max_iter=0, tol=None)
            )
            result = replace(result, reason="converged", gap=0.0)
        else:
            result = train(
                problem.J, replace(job, observers=(*observers, bar) if bar else observers)
            )
        if bar:
            bar.close(result.reason)
        self._keep(problem, result)
        callbacks.finish()
        return result

    def _weight_attributes(self, problem: Problem, theta: Array) -> dict[str, Any]:
        coef, intercept = unpack(problem.J, problem.extend(theta), problem.dtype)
        coef, intercept = self._shaped(coef, intercept, problem.flat)
        classes = {} if problem.encoding.classes is None else {"classes_": problem.encoding.classes}
        return {"coef_": coef, "intercept_": intercept, **classes}

    def _keep(self, problem: Problem, result: Result) -> None:
        if problem.dtype == np.float32 and not survives_float32(problem.J, result.theta):
            problem = replace(problem, dtype=np.float64)
        self.__dict__.update(self._weight_attributes(problem, result.theta))
        self.optimizer_, self.stop_reason_ = result.optimizer.name, result.reason
        self.converged_, self.gap_ = result.reason == "converged", float(result.gap)
        self.history_ = result.record.columns
        count = int(self.history_["iteration"][-1])
        self.n_iter_ = np.array([count], np.int32) if hasattr(self, "classes_") else count
        for name in ("coef_path_", "intercept_path_"):
            self.__dict__.pop(name, None)
        if (path := result.record.path) is not None:
            coefs, intercepts = unpack(problem.J, problem.extend(path), np.float64)
            self.coef_path_ = coefs.reshape(-1, *self.coef_.shape)
            self.intercept_path_ = (
                intercepts[:, 0] if problem.flat and self.coef_.ndim == 1 else intercepts
            )
        self._resume = {
            "format": resume.FORMAT,
            "theta": problem.extend(result.theta).copy(),
            "level": result.level,
        }
        if result.state is not None:
            self._resume["rule"] = result.state

    def _can_stream(self) -> bool:
        given = self.optimizer
        cls = BY_NAME.get(given) if isinstance(given, str) else type(given)
        if cls is None or issubclass(cls, UpdateRule | ClosedForm):
            return True
        raise AttributeError(
            f'partial_fit needs an update rule, "closed_form" or "auto", not {given!r}.'
        )

    def _stream(
        self, X: Any, y: Any, classes: Array | None, sample_weight: Any, params: dict[str, Any]
    ) -> Self:
        check_requested(self, "partial_fit", params)
        with self._all_or_nothing():
            warning = self._partial_fit(X, y, classes, {"sample_weight": sample_weight, **params})
        if warning:
            warnings.warn(warning, stacklevel=3)
        return self

    @with_callbacks
    def _partial_fit(
        self, X: Any, y: Any, classes: Array | None, metadata: dict[str, Any]
    ) -> Warning | None:
        parameters.check_parameters(self)
        if self.early_stopping:
            raise ValueError("partial_fit makes one pass, so it cannot use early_stopping=True.")
        fitted, past = hasattr(self, "coef_"), getattr(self, "_resume", {})
        data = read(self, X, y, metadata["sample_weight"], reset=not fitted)
        encoding = self._encode(data, classes)
        if encoding.total == 0:  # the rows are as good as absent
            self.__dict__.update({} if classes is None else {"classes_": classes})
            return None
        problem = build(self, data, encoding, past.get("seen", 0.0))
        job = replace(
            self._job(problem.J, streaming=True),
            start=problem.revived(self._theta(problem)) if fitted else None,
        )
        counts = {
            "seen": past.get("seen", 0.0) + encoding.total,
            "n_rows": past.get("n_rows", 0) + problem.J.n_weighted,
        }
        chunk, spoiled = problem.J, False
        if isinstance(job.optimizer, ClosedForm):
            problem, summary, spoiled = exact_step(problem, past)
            counts["summary"] = dict(vars(summary))
        else:
            job = rule_step(self._continued(problem, job) if past else job, past)
        result = self._train(problem, job, Callbacks(self, "partial_fit", X, y, **metadata))
        self._resume.update(counts)
        names = getattr(self, "feature_names_in_", None)
        if not spoiled:
            return diagnose(chunk, job, result, names)
        self.stop_reason_, self.converged_, self.gap_ = "stalled", False, np.nan
        return spoiled_stream(chunk, problem.J, names)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "coef_")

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

    def _check_same_classes(self, classes: Array | None) -> None:
        known = getattr(self, "classes_", None)
        if classes is not None and known is not None and not np.array_equal(classes, known):
            raise ValueError(
                f"The classes {classes.tolist()} differ from {known.tolist()}, which the model was "
                "fitted on. To start afresh, call fit with warm_start=False."
            )

    def _theta(
        self,
        problem: Problem,
        coef: Any = None,
        intercept: Any = None,
        fitted: bool = True,
        suffix: str = "",
    ) -> Array:
        """The given weights as J's theta. Those not given are the fitted ones, or else zero."""
        J, shape = problem.J, problem.shape
        if fitted and hasattr(self, "coef_"):
            if coef is None and (K := len(np.atleast_2d(self.coef_))) != shape[0]:
                raise ValueError(f"y has {shape[0]} targets, but the model was fitted on {K}.")
            if coef is None and intercept is None and self._kept_exactly(problem):
                return problem.restrict(self._resume["theta"]).copy()
            coef = self.coef_ if coef is None else coef
            intercept = self.intercept_ if intercept is None and J.intercept else intercept
        return problem.restrict(pack(shape, J.intercept, coef, intercept, suffix))

    def _kept_exactly(self, problem: Problem) -> bool:
        """Whether rounding to float32 can be undone: not if the user has since set the weights."""
        J, exact = problem.J, getattr(self, "_resume", {}).get("theta")
        if exact is None or exact.shape != problem.shape:
            return False
        near = not J.intercept or np.allclose(self.intercept_, exact[:, -1], rtol=1e-4, atol=0)
        rounded = unpack(J, exact, self.coef_.dtype)[0]
        return near and np.array_equal(rounded, np.atleast_2d(self.coef_))

    def _problem(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        reset: bool = False,
        classes: Any = None,
        to_minimize: bool = False,
    ) -> Problem:
        """J on the data, under the fitted columns and classes if any. ``reset`` records columns.

        A J ``to_minimize`` leaves out the classes of weight 0, as ``fit`` does.
        """
        parameters.check_parameters(self)
        data = read(self, X, y, sample_weight, reset if reset or hasattr(self, "coef_") else None)
        encoding = self._encode(data, getattr(self, "classes_", classes))
        if to_minimize and self.fit_intercept and encoding.one_class:
            raise ValueError("Only one class has any weight, so the model uses no feature.")
        return build(self, data, self._solvable(encoding) if to_minimize else encoding)

    def _solvable(self, encoding: Encoding) -> Encoding:
        return encoding.without_absent() if self.fit_intercept else encoding

    def _classes_for(self, coef: Any, y: Any) -> Array | None:
        """The classes that given weights stand for, where y alone may not show them all."""
        return None

    def _evaluate(self, X: Any, y: Any, sample_weight: Any, coef: Any, intercept: Any) -> Any:
        if coef is None:
            check_is_fitted(self, msg="This %(name)s is not fitted yet. Call fit, or pass coef.")
            coef = self.coef_
        problem = self._problem(X, y, sample_weight, classes=self._classes_for(coef, y))
        with np.errstate(over="ignore"):
            return problem, problem.J.at(self._theta(problem, coef, intercept))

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
        return float(self._evaluate(X, y, sample_weight, coef, intercept)[1].cost)

    def gradient(
        self, X: Any, y: Any, sample_weight: Any = None, *, coef: Any = None, intercept: Any = None
    ) -> tuple[Array, Any]:
        """The gradient of J, as ``(d_coef, d_intercept)``, at the fitted weights or at given ones.

        Where L1 or ``positive`` leaves J no derivative, it is the smallest subgradient.

        Examples
        --------
        >>> from sklearn_linear_edu import LinearRegression
        >>> LinearRegression().gradient([[1], [2]], [1, 3], coef=[1], intercept=0)[0]
        array([-1.])
        """
        problem, point = self._evaluate(X, y, sample_weight, coef, intercept)
        return self._shaped(
            *unpack(problem.J, problem.J.user_gradient(point), np.float64), problem.flat
        )

    def _apply(self, method: str, X: Any) -> Any:
        """A prediction method, given by the name of its in-memory form, on X. Lazy for Dask."""
        check_is_fitted(self)
        if is_dask(X):
            from .distributed import map_blocks

            return map_blocks(self, method, X)
        X = read_features(self, X, reset=False, ensure_all_finite=True)
        return getattr(self, method)(linear_scores(X, self.coef_, self.intercept_))

    def _beside_truth(self, method: str, X: Any, y: Any, weight: Any) -> tuple[Any, Any, Any]:
        """y, the predictions and the weights, in memory and row for row."""
        if is_dask(X):
            from .distributed import gather_scored

            return gather_scored(self, method, X, y, weight)
        y, weight = computed(y, weight)
        return y, self.predict(X), weight  # type: ignore[attr-defined]
