"""Hand a fitted model over to scikit-learn, so that any exporter or server for it will do."""

import gc
from copy import copy, deepcopy
from inspect import getclosurevars
from types import FunctionType, ModuleType
from typing import Any

import numpy as np
from scipy.special import expit, log_expit, softmax
from sklearn import get_config, linear_model
from sklearn.base import BaseEstimator, is_classifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.feature_selection import SelectFromModel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.validation import check_is_fitted

from .basis import GaussianBasis, SigmoidBasis
from .estimators.base import LinearModel
from .estimators.quantile import QuantileRegressor
from .estimators.sklearn_version import VERSION
from .estimators.weights import coefficients

__all__ = ["to_sklearn"]

#: Scores on which to see what a loss makes of them.
_PROBE = np.random.default_rng(0).normal(size=(40, 1)) * np.geomspace(0.01, 20, 40)[:, None]
#: The methods of our estimators and bases that decide what they predict.
_PREDICTING = (
    *("predict", "predict_proba", "predict_log_proba", "decision_function", "transform"),
    *("_apply", "_predictions", "_scores", "_labels", "_probabilities", "_log_probabilities"),
    "_function",
)


def to_sklearn(model: Any) -> Any:
    """A fitted copy that is made of scikit-learn's own classes, and predicts the same.

    The copy is for predicting. It has the penalty's strength, but no ``penalty_factor``, no other
    loss and no mask for ``positive``, and an offset is a column like any other, with the weight 1.
    So fitting it again may give another model.

    Parameters
    ----------
    model : fitted estimator, Pipeline, search or other meta-estimator
        It is not changed. A search gives its best model. Our estimators and bases are replaced
        wherever they stand, and any other class is copied as it is.

    Returns
    -------
    estimator or Pipeline

    Raises
    ------
    ValueError
        If the copy would predict differently, as it would under a ``predict`` of your own in a loss
        or in an estimator. Also if it would still need this package, as it would if a class or a
        function of yours holds one of our models.

    Examples
    --------
    >>> from sklearn_linear_edu import Lasso
    >>> served = to_sklearn(Lasso(0.5).fit([[-1], [1]], [1, 5]))
    >>> served, served.predict([[2]])
    (Lasso(alpha=0.5), array([6.]))
    """
    check_is_fitted(model)
    exported = _converted(model)
    _check_independent(exported)
    return exported


def _converted(part: Any) -> Any:
    if isinstance(part, LinearModel | GaussianBasis | SigmoidBasis):
        _check_not_overridden(part)
    if isinstance(part, LinearModel):
        return _classifier(part) if is_classifier(part) else _regressor(part)
    if isinstance(part, GaussianBasis | SigmoidBasis):
        return _basis(part)
    if hasattr(part, "param_grid") or hasattr(part, "param_distributions"):
        _check_not_overridden(part)
        if hasattr(part, "cv_results_") and not hasattr(part, "best_estimator_"):
            raise ValueError("The search has no best_estimator_. Fit it with refit on.")
        return _converted(getattr(part, "best_estimator_", part.estimator))
    if type(part) in (list, tuple):
        return type(part)(map(_converted, part))
    if isinstance(part, tuple) and hasattr(part, "_make"):  # a named tuple
        return part._make(map(_converted, part))
    if isinstance(part, np.ndarray) and part.dtype == object:
        array = part.copy()
        for place in np.ndindex(part.shape):
            array[place] = _converted(part[place])
        return array
    if isinstance(part, dict):
        new = copy(part)
        new.update({key: _converted(value) for key, value in part.items()})
        return new
    if (
        type(part).__module__.startswith("sklearn.")
        and hasattr(part, "__dict__")
        and not callable(part)
    ):
        new = copy(part)
        vars(new).update(_converted(vars(part)))
        if isinstance(part, SelectFromModel) and hasattr(part, "estimator_"):
            new.threshold = part.threshold_  # the default depends on the estimator's class
        return new
    return deepcopy(part)


def _is_ours(thing: Any) -> bool:
    """Whether this class or function was defined in this package."""
    # A decorator can copy another function's __module__, but not its globals.
    module = (
        thing.__globals__.get("__name__") if isinstance(thing, FunctionType) else thing.__module__
    )
    return str(module).partition(".")[0] == __package__


def _check_not_overridden(part: Any) -> None:
    classes = type(part).__mro__
    yours = [cls for cls in classes if not (_is_ours(cls) or cls.__module__.startswith("sklearn."))]
    for name in _PREDICTING:
        if any(name in vars(each) for each in (part, *yours)):
            raise ValueError(
                f"{type(part).__name__} has its own {name}, which an export would lose."
            )


class _Scores:
    """Stands in for the scores z, to record which NumPy functions a ``predict`` applies to them.

    Trying numbers cannot show that two functions are equal: a cap may lie beyond all that we try.
    This object allows only calls such as ``np.exp(z)``, and raises an error on anything else.
    """

    def __init__(self, *applied: Any) -> None:
        self.applied = applied

    def __array_ufunc__(self, function: Any, method: str, *inputs: Any, **options: Any) -> Any:
        plain = method == "__call__" and len(inputs) == 1 and not options
        return _Scores(*self.applied, function) if plain else NotImplemented


def _check_predictions(loss: Any) -> None:
    """Refuse a user's ``predict`` unless it is exactly z, ``np.exp(z)`` or ``expit(z)``."""
    predict, log_probabilities = (
        getattr(method, "__func__", method) for method in (loss.predict, loss.log_probabilities)
    )
    if not _is_ours(log_probabilities):
        raise _no_counterpart(loss)
    if _is_ours(predict):
        return
    try:
        applied = loss.predict(_Scores()).applied
    except Exception:  # It does something else with the scores.
        applied = None
    if applied not in [(), (np.exp,), (expit,)]:
        raise _no_counterpart(loss)


def _check_independent(exported: Any) -> None:
    """Follow every reference that the copy holds, and refuse it if one leads to this package."""
    waiting, seen = [exported], {}
    while waiting:
        thing = waiting.pop()
        if id(thing) in seen:
            continue
        seen[id(thing)] = thing  # Keeping it alive prevents another object from taking its id.
        cls = thing if isinstance(thing, type) else type(thing)
        if any(map(_is_ours, [thing] if isinstance(thing, FunctionType) else cls.__mro__)):
            raise ValueError(
                f"The export would still need {getattr(thing, '__qualname__', cls.__name__)}, and "
                "so sklearn_linear_edu. It is held by a class, a function or a scorer that cannot "
                "be rewritten. Export the model inside by itself, and put the result in its place."
            )
        waiting += _held_by(thing)


def _held_by(thing: Any) -> list[Any]:
    if isinstance(thing, type | ModuleType):  # These are saved by name, without their contents.
        return []
    if isinstance(thing, FunctionType):
        used = getclosurevars(thing)
        values = [*used.nonlocals.values(), *used.globals.values(), *(thing.__defaults__ or ())]
        return [each for each in values if isinstance(each, BaseEstimator)]
    if isinstance(thing, np.ndarray):
        return list(thing.flat) if thing.dtype == object else []
    return gc.get_referents(thing)


def _summed_alpha(model: Any) -> tuple[Any, float, float]:
    """Return alpha on the summed loss, its L1 ratio, and the total weight of the rows."""
    total = getattr(model, "_resume", {}).get("seen") or 1.0
    several = np.ndim(getattr(model, "alpha", 0))
    alpha, l1_ratio = (np.array(model.alpha), 0.0) if several else model._alpha_and_l1_ratio()
    return alpha * (total if getattr(model, "alpha_scale", "") == "mean" else 1), l1_ratio, total


def _regressor(model: Any) -> Any:
    _check_predictions(model._loss())
    (alpha, l1_ratio, total), predict = _summed_alpha(model), model._loss().predict
    on_mean = getattr(model, "alpha_scale", "") == "mean" and not np.ndim(alpha)
    mean = model._alpha_and_l1_ratio()[0] if on_mean else alpha / total
    if np.allclose(predict(_PROBE), _PROBE, rtol=1e-9, atol=0):
        if isinstance(model, QuantileRegressor):
            theirs = linear_model.QuantileRegressor(quantile=model.quantile, alpha=mean)
            return _with_weights(theirs, model)
        if not np.any(alpha):
            theirs = linear_model.LinearRegression()
        elif l1_ratio == 1:
            theirs = linear_model.Lasso(mean)
        elif l1_ratio:
            theirs = linear_model.ElasticNet(mean, l1_ratio=l1_ratio)
        else:
            theirs = linear_model.Ridge(alpha)
        return _with_weights(theirs.set_params(positive=model.positive is True), model)
    for link in np.exp, expit:
        if np.allclose(predict(_PROBE), link(_PROBE), rtol=1e-9, atol=1e-15):
            return _with_link(model, link, mean)
    raise _no_counterpart(model._loss())


def _with_link(model: Any, link: Any, alpha: float) -> Any:
    """These keep private state, which a fit to one dummy row sets up."""
    shape = np.shape(getattr(model, "coef_", [0]))[:-1]
    if link is np.exp and not shape:
        # All three predict e^z. The power decides only what their ``score`` measures.
        power = model._loss().variance_power
        named: dict[float, Any] = {
            1: linear_model.PoissonRegressor(),
            2: linear_model.GammaRegressor(),
        }
        theirs = named.get(power, linear_model.TweedieRegressor(power=power))
        theirs.set_params(alpha=alpha, fit_intercept=False)
        return _with_weights(theirs.fit([[0.0]], [1.0]), model)
    theirs = TransformedTargetRegressor(
        transformer=FunctionTransformer(inverse_func=link, check_inverse=False), check_inverse=False
    )
    theirs.fit([[0.0]], np.ones((1, *shape)))
    _with_weights(theirs.regressor_, model)
    if hasattr(model, "coef_"):  # SelectFromModel reads the weights from the outer object.
        theirs.coef_ = theirs.regressor_.coef_
    return theirs


def _classifier(model: Any) -> Any:
    _check_predictions(model._loss())
    alpha, l1_ratio, total = _summed_alpha(model)
    strength = {"alpha": alpha} if VERSION >= (1, 10) else {"C": 1 / alpha if alpha else np.inf}
    options = {**strength, "l1_ratio": l1_ratio, "solver": "saga" if l1_ratio else "lbfgs"}
    theirs = linear_model.LogisticRegression(class_weight=copy(model.class_weight), **options)
    if not hasattr(model, "predict_proba"):
        theirs = LinearSVC()
    if not hasattr(model, "coef_"):
        # This is the template inside a meta-estimator, which asks it what methods its fits have.
        return _with_weights(theirs, model)

    _check_predictions(model._fitted_loss())
    coef, boundary = coefficients(model), model._fitted_loss().boundary()
    z = np.resize(_PROBE.ravel(), (len(_PROBE) + 1, len(coef)))
    scores = model._scores(z).reshape(len(z), -1)
    scores = np.hstack([0 * scores, scores]) if len(model.classes_) == 2 else scores
    if hasattr(model, "predict_proba") and not np.allclose(
        model._probabilities(z), softmax(scores, axis=1), rtol=0, atol=1e-9
    ):
        one_vs_rest = softmax(log_expit(scores), axis=1)
        if len(coef) < 3 or not np.allclose(
            model._probabilities(z), one_vs_rest, rtol=0, atol=1e-9
        ):
            raise _no_counterpart(model._loss())
        theirs = linear_model.SGDClassifier("log_loss", alpha=alpha / total)
    _with_weights(theirs, model).classes_ = model.classes_.copy()
    if len(model.classes_) == 2 == len(coef):  # a softmax of two
        theirs.coef_, theirs.intercept_ = np.diff(coef, axis=0), np.diff(model.intercept_)
    else:
        theirs.intercept_ = (model.intercept_ - boundary).astype(coef.dtype)
    return theirs


def _with_weights(theirs: Any, model: Any) -> Any:
    theirs.fit_intercept = model.fit_intercept
    for name in "intercept_", "n_iter_", "n_features_in_", "feature_names_in_":
        if hasattr(model, name):
            setattr(theirs, name, copy(getattr(model, name)))
    if hasattr(model, "coef_"):
        theirs.coef_ = coefficients(model).copy()
    return theirs


def _no_counterpart(loss: Any) -> ValueError:
    return ValueError(
        f"No model of scikit-learn predicts as the {type(loss).__name__} loss does. "
        "Serve its predict on the scores X @ coef_.T + intercept_."
    )


def _basis(basis: Any) -> Any:
    """f((x - center) / width), as a Pipeline of NumPy's functions."""
    if not hasattr(basis, "centers_"):
        return FunctionTransformer()  # the template inside a ColumnTransformer, which has a copy
    output = getattr(basis, "_sklearn_output_config", {}).get("transform")
    if (output or get_config()["transform_output"]) != "default":
        raise ValueError(
            f"An exported {type(basis).__name__} gives arrays. Fit the model without set_output."
        )
    repeats = {"repeats": len(basis.centers_), "axis": 1}
    repeat = FunctionTransformer(np.repeat, validate=True, kw_args=repeats)
    vars(repeat).update({name: value for name, value in vars(basis).items() if "_in_" in name})
    scaler = StandardScaler().fit(np.zeros((1, basis.centers_.size)))
    scaler.mean_, scaler.scale_ = (
        basis.centers_.T.flatten(),
        basis.width_.repeat(len(basis.centers_)),
    )
    functions = [np.square, np.negative, np.exp] if isinstance(basis, GaussianBasis) else [expit]
    return make_pipeline(repeat, scaler, *map(FunctionTransformer, functions))
