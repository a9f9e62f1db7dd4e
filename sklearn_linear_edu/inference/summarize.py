"""Report on a fitted model: choose the method, gather the numbers, and name what is wrong."""

import warnings
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._typing import Array
from ..estimators.problem import read
from ..matrices.rows import Dataset, Rows
from ..objective.certificate import MAX_HESSIAN_WORK, movable
from ..objective.hessian import hessian_work
from . import arguments, goodness, notes
from .collinearity import collinear_terms, shared_by_penalty
from .covariance import blocks, sandwich_root, to_weights
from .errors import Errors, percentiles, resample, wald
from .fit import Fit, examine
from .report import Summary

METHODS = ("auto", "classical", "robust", "bootstrap")
NEAR = 0.1  # standard errors: weights this near the minimum are reported as they are


@dataclass(frozen=True)
class Request:
    """What to compute. ``reference`` is the index of a softmax's reference class."""

    method: str
    level: float
    reference: int | None
    n_resamples: int
    random: Any

    @property
    def tail(self) -> float:
        return (1 - self.level) / 2


@dataclass(frozen=True)
class Findings:
    """The errors, with remarks on them. A ``problem`` is a remark that is also a warning."""

    errors: Errors
    problems: tuple[Warning, ...] = ()
    remarks: tuple[str, ...] = ()
    selected: Array | None = None


def summary(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    level: float = 0.95,
    method: str = "auto",
    reference: Any = None,
    n_resamples: int = 1000,
    random_state: Any = 0,
) -> Summary:
    """Report a fitted model's coefficients, how sure they are, and how well it fits.

    Collinear columns, separable classes and a fit that did not converge give a warning, a line
    above the table, and NaN for each number that they make meaningless.

    Parameters
    ----------
    model : fitted estimator, Pipeline or search
        It is not changed. scikit-learn's affine scalers before it are undone, so that the
        coefficients are in the units of X.
    X, y, sample_weight
        The data that it was fitted on. A sample weight counts as so many repeated rows.
    level : float, default=0.95
        The confidence level of the intervals.
    method : {"auto", "classical", "robust", "bootstrap"}, default="auto"
        "classical" trusts the model's likelihood. "robust" is the sandwich estimate (HC0), which
        also holds if the noise differs from row to row. Both need a fit with no penalty.
        "bootstrap" refits on resampled rows. "auto" is "bootstrap" with a penalty or
        ``positive=True``, else "robust" with class weights, else "classical".
    reference : label, optional
        The class that a softmax's others are compared with. By default the first.
    n_resamples : int, default=1000
        The number of refits in the bootstrap.
    random_state : int, RandomState, Generator or None, default=0
        Seeds the bootstrap.

    Returns
    -------
    Summary

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> X, y = [[1], [2], [3], [4], [5]], [2, 4, 5, 4, 5]
    >>> report = summary(LinearRegression().fit(X, y), X, y)
    >>> report.names
    ['intercept', 'x0']
    >>> report.coef.round(3), report.std_error.round(3), report.p_value.round(3)
    (array([2.2, 0.6]), array([0.938, 0.283]), array([0.101, 0.124]))
    """
    arguments.tail_of(level)
    arguments.count("n_resamples", n_resamples, least=2)
    if not (isinstance(method, str) and method in METHODS):
        raise ValueError(f"method must be one of {list(METHODS)}, not {method!r}.")
    fit, X = examine(model, X, y, sample_weight)
    random = arguments.generator(random_state)
    request = Request(_method(fit, method), level, _reference(fit, reference), n_resamples, random)
    data = read(fit.model.estimator, X, y, sample_weight, reset=False)
    n_rows = data.reduce_targets(_total_weight)

    moved = fit.distance > NEAR and not fit.flaw
    weights = fit.minimum if moved else fit.weights
    coef, df = _terms(fit, request.reference, weights), _degrees_of_freedom(fit)
    loss = goodness.mean_loss(fit, weights)
    measures = goodness.measures(fit, loss, df)
    if fit.J.loss.quadratic:
        measures["noise_variance"] = goodness.noise_variance(fit.total, loss, df)
    if fit.flaw:
        found = Findings(Errors.unknown(coef.shape), (fit.flaw,))
        measures.update(aic=df * np.nan, bic=df * np.nan)  # they need the maximum likelihood
    else:
        if request.method == "bootstrap":
            found = _bootstrap(fit, request, data, n_rows)
        else:
            found = _wald(fit, request, coef, measures)
        found = _with_collinearity(fit, found)
        remarks = (
            *notes.on_method(fit, request.method, n_resamples, n_rows, df.max()),
            *notes.on_weights(fit, request.method, n_rows, sample_weight is not None),
            *notes.on_distance(fit, moved),
        )
        found = replace(found, remarks=found.remarks + remarks)
    for problem in found.problems:
        warnings.warn(problem, stacklevel=2)
    return _report(fit, request, coef, found, measures, n_rows)


def _total_weight(rows: Rows) -> float:
    return float(rows.weight.sum())


def _method(fit: Fit, method: str) -> str:
    if method == "auto":
        return "bootstrap" if fit.penalized else "robust" if fit.class_weighted else "classical"
    if fit.penalized and method != "bootstrap":
        raise ValueError(
            f"method={method!r} needs a fit with no penalty and no positive=True: they bias the "
            'coefficients, so Wald tests do not hold. Use method="bootstrap", or fit with alpha=0.'
        )
    return method


def _reference(fit: Fit, label: Any) -> int | None:
    if not fit.J.loss.coupled:
        if label is not None:
            raise ValueError("reference is for softmax regression, with three classes or more.")
        return None
    classes = fit.model.estimator.classes_.tolist()
    if label is not None and label not in classes:
        raise ValueError(f"reference must be one of the classes {classes}, not {label!r}.")
    return 0 if label is None else classes.index(label)


def _terms(fit: Fit, reference: int | None, weights: Array) -> Array:
    """What is reported for these weights, whose last two axes are the outputs and the columns."""
    if reference is not None:
        # log(p_k / p_ref) = z_k - z_ref, so only such differences are determined.
        weights = np.delete(weights - weights[..., [reference], :], reference, axis=-2)
    return fit.units.convert(weights)


def _degrees_of_freedom(fit: Fit) -> Array:
    """For each independent model, the effective number of weights. Those held at 0 do not count."""
    mask = movable(fit.J, fit.theta)
    df = np.zeros(1 if fit.J.loss.coupled else len(mask))
    if fit.flaw or (fit.penalized and hessian_work(fit.J, mask) > MAX_HESSIAN_WORK):
        return df * np.nan
    for block in blocks(fit, mask):
        df[block.outputs[0]] = block.df
    return df


def _wald(fit: Fit, request: Request, coef: Array, measures: dict[str, Array]) -> Findings:
    df, sigma2 = measures["df"], measures.get("noise_variance")
    if sigma2 is not None and np.isnan(sigma2).any():
        return Findings(Errors.unknown(coef.shape), (UserWarning(notes.no_rows_left(fit, df[0])),))
    robust, std_errors = request.method == "robust", []
    for block in blocks(fit, np.ones(fit.J.shape, bool)):
        root = sandwich_root(fit, block) if robust else block.root
        std_errors.append(
            np.linalg.norm(_terms(fit, request.reference, to_weights(fit, root)), axis=0)
        )
    std_error = np.concatenate(std_errors)
    if sigma2 is None:
        return Findings(wald(coef, std_error, request.tail, None))
    # The classical covariance is sigma^2 (S H)^-1. The sandwich has the residuals in it already.
    std_error *= (sigma2 > 0 if robust else np.sqrt(sigma2))[:, None]
    errors = wald(coef, std_error, request.tail, None if robust else fit.total - df)
    return Findings(errors, remarks=() if sigma2.all() else (notes.EXACT,))


def _bootstrap(fit: Fit, request: Request, data: Dataset, n_rows: float) -> Findings:
    if not isinstance(data, Rows):
        raise ValueError("The bootstrap refits many times, so it needs X in memory, not in Dask.")
    if n_rows < 1.5:
        raise ValueError(
            f"The bootstrap needs 2 rows or more, and has {n_rows:.3g}: a sample weight counts as "
            "so many repeated rows. Fit with weights on that scale."
        )
    terms = partial(_terms, fit, request.reference)
    draws, failures = resample(fit, data, request.n_resamples, request.random, terms)
    found = Findings(percentiles(draws, request.tail))
    if not fit.J.penalty.smooth and len(draws):
        found = replace(found, selected=(draws != 0).mean(axis=0))
    if not failures:
        return found
    text = notes.failed_resamples(failures, request.n_resamples)
    if failures.total() > request.tail * request.n_resamples:  # enough to fill an interval's tail
        return replace(found, problems=(UserWarning(text),))
    return replace(found, remarks=(text,))


def _with_collinearity(fit: Fit, found: Findings) -> Findings:
    names, free = np.array(fit.units.names), fit.problem.J.penalty.free
    if (loose := collinear_terms(fit, free)).any():
        problem = UserWarning(notes.collinear(names[loose].tolist()))
        return replace(
            found, errors=found.errors.without(loose), problems=(*found.problems, problem)
        )
    if not free.all() and (shared := shared_by_penalty(fit)) is not None and shared.any():
        remark = notes.collinear_but_penalized(names[shared].tolist())
        return replace(found, remarks=(*found.remarks, remark))
    return found


def _report(
    fit: Fit,
    request: Request,
    coef: Array,
    found: Findings,
    measures: dict[str, Array],
    n_rows: float,
) -> Summary:
    """The numbers in the user's shapes: one output has no axis of its own."""
    classes, single = fit.problem.encoding.classes, len(coef) == 1
    labels = list(range(len(coef))) if classes is None else classes.tolist()
    reference = None if request.reference is None else labels.pop(request.reference)
    tables = {"coef": coef, **vars(found.errors), "selection_frequency": found.selected}
    fields: dict[str, Any] = {k: a[0] if single and a is not None else a for k, a in tables.items()}
    fields.update({k: float(a[0]) if len(a) == 1 else a for k, a in measures.items()})
    return Summary(
        model=type(fit.model.estimator).__name__,
        method=request.method,
        level=request.level,
        names=fit.units.names,
        outputs=None if single else labels,
        positive_class=labels[1] if single and classes is not None else None,
        reference_class=reference,
        n_samples=n_rows,
        centred=goodness.is_centred(fit),
        units=fit.units.describe(),
        problems=[str(problem) for problem in found.problems],
        remarks=list(found.remarks),
        **fields,
    )
