"""Report on a fitted model: choose the method, gather the numbers, and name what is wrong."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from .._arguments import POSITIVE, count, one_of
from .._typing import Array
from ..estimators.inputs import computed
from ..estimators.row_labels import is_pandas
from ..objective.certificate import MAX_HESSIAN_WORK
from ..objective.hessian import hessian_work
from . import arguments, goodness, notes
from .availability import for_methods
from .averaged_curvature import straight_residual_sizes, with_unit_curvature
from .dispersion import overdispersion, pearson_dispersion
from .draw import Draw
from .errors import Errors
from .findings import (
    Findings,
    Request,
    by_bootstrap,
    by_curvature,
    terms_of,
    unbounded,
    with_collinearity,
)
from .fit import Fit, examine
from .information import Information
from .report import Summary

METHODS = ("auto", "classical", "robust", "bootstrap")
NEAR = 0.1  # standard errors: weights this near the minimum are reported as they are


def summary(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    weight_kind: str | None = None,
    groups: Any = None,
    level: float = 0.95,
    method: str = "auto",
    dispersion: str | float = "auto",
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
        The data that it was fitted on. Rows are paired by position, so pandas objects that hold the
        same row labels in different orders are refused. That goes for ``groups`` too.
    weight_kind : {"frequency", "precision", "sampling"}, optional
        What the sample weights mean. It is required if they are unequal. A frequency weight counts
        repeated rows. A precision weight is an exposure, a number of trials or an inverse variance,
        like R's ``weights=`` and statsmodels' ``var_weights``. A sampling weight, as in a survey,
        says how many members of a population the row stands for. Equal weights are taken as
        precisions by default, so that each row counts as one observation.
    groups : array-like of shape (n_samples,), optional
        The cluster of each row, such as its customer or school. Rows of one cluster may depend on
        each other. "robust" then has statsmodels' small-sample correction, and the bootstrap draws
        whole clusters.
    level : float, default=0.95
        The confidence level of the intervals.
    method : {"auto", "classical", "robust", "bootstrap"}, default="auto"
        "classical" trusts the model's likelihood. "robust" is the sandwich estimate (HC0), which
        also holds if the noise differs from row to row. Both need a fit with no penalty.
        "bootstrap" refits on resampled rows. "auto" is "bootstrap" with a penalty,
        ``positive=True`` or a non-smooth loss. It is "robust" with groups, sampling weights or
        class weights, or where there is no likelihood to trust, and otherwise "classical".
    dispersion : "auto", "pearson" or float, default="auto"
        The factor on the variance of y, for classical errors. "auto" estimates it for least squares
        and for gamma and Tweedie models, and takes it as 1 for counts and classes. "pearson"
        estimates it for those too, which gives quasi-Poisson or quasi-binomial errors. A number is
        taken as known.
    reference : label, optional
        The class that the other, or a softmax's others, are compared with. By default the first.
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
    count(2).check("n_resamples", n_resamples)
    one_of(*METHODS).check("method", method)
    (one_of("auto", "pearson") | POSITIVE).check("dispersion", dispersion)
    (groups,) = computed(groups)
    fit = examine(model, X, y, sample_weight, weight_kind, groups)
    random, draw = arguments.generator(random_state), Draw.of(fit, groups)
    method = _method(fit, method, draw) if dispersion == "auto" else _classical(fit, method, draw)
    reference = _reference(fit, reference)
    request = Request(method, level, reference, n_resamples, random, draw, dispersion)

    lost, information = _lost(fit, request), _information(fit, method)
    moved = fit.distance > NEAR and not lost.all()
    weights = fit.minimum if moved else fit.weights
    coef = terms_of(fit, reference, weights)
    measures = _measures(fit, request, weights, _degrees_of_freedom(fit, information, lost))
    found = _findings(fit, information, request, coef, measures, lost)
    if not lost.all():
        remarks = _remarks(fit, request, lost, measures["df"], sample_weight is not None, moved)
        found = replace(found, remarks=found.remarks + remarks)
    for problem in found.problems:
        warnings.warn(problem, stacklevel=2)
    row_labels = X.index if is_pandas(X) else None
    kept = for_methods(fit, information, request, found, measures, row_labels)
    return _report(fit, request, coef, found, measures, kept)


def _findings(
    fit: Fit,
    information: Information,
    request: Request,
    coef: Array,
    measures: dict[str, Array],
    lost: Array,
) -> Findings:
    """The errors by the requested method, and all the reasons not to trust them."""
    flaws = (fit.flaw,) if fit.flaw else ()
    if lost.all():
        return Findings(Errors.unknown(coef.shape), flaws)
    if request.method == "bootstrap":
        found = by_bootstrap(fit, request, lost)
    else:
        found = by_curvature(fit, information, request, coef, measures, lost)
    found = with_collinearity(fit, replace(found, flat=found.flat & (lost.sum(axis=0) == 0)))
    problems = *flaws, *found.problems
    if (n_groups := request.draw.n_groups) and n_groups < notes.FEWEST_GROUPS:
        problems = *problems, UserWarning(notes.too_few_groups(n_groups))
    assumes_dispersion = request.method == "classical" and request.dispersion == "auto"
    if assumes_dispersion and (warning := overdispersion(fit, measures["df"])):
        problems = *problems, warning
    return replace(found, errors=found.errors.without(lost), problems=problems)


def _information(fit: Fit, method: str) -> Information:
    """The sandwich needs the Hessian itself. As in R, everything else uses its expectation."""
    # Where the loss is straight on some rows, its Hessian can be singular although X is not. The
    # directions, the checks on them and the degrees of freedom then come from X alone.
    if not fit.penalized and not fit.J.is_nonsmooth and straight_residual_sizes(fit).any():
        return Information(with_unit_curvature(fit))
    return Information(fit) if method == "robust" else Information(fit).expected()


def _classical(fit: Fit, method: str, draw: Draw) -> str:
    """The method for a ``dispersion`` that the user has given, which only classical errors use."""
    if method not in ("auto", "classical"):
        raise ValueError(
            f"dispersion is for classical errors. method={method!r} measures the variance from "
            "the data by itself, so leave dispersion out."
        )
    if len(fit.J.null_directions):
        raise ValueError('A softmax has no dispersion. Use method="robust".')
    try:
        return _method(fit, "classical", draw)
    except ValueError as error:
        raise ValueError(f"dispersion is for classical errors, and {error}") from None


def _method(fit: Fit, method: str, draw: Draw) -> str:
    name = type(fit.J.loss).__name__
    if method == "auto":
        if fit.penalized or fit.J.is_nonsmooth:
            return "bootstrap"
        # Classical errors are the same whether an exposure is called a precision or a frequency.
        trusted = goodness.has_likelihood(fit) or goodness.looks_like_exposures(fit)
        return "classical" if trusted and draw.groups is None else "robust"
    if method == "classical" and (draw.groups is not None or fit.weight_kind == "sampling"):
        raise ValueError(
            'method="classical" needs independent rows, with frequency or precision weights. With '
            'groups or weight_kind="sampling", use method="robust" or "bootstrap".'
        )
    if fit.J.is_nonsmooth and method != "bootstrap":
        raise ValueError(
            f"method={method!r} needs the cost's curvature, and the {name} loss has none. "
            'Use method="bootstrap".'
        )
    if method == "classical" and not fit.likelihood:
        raise ValueError(
            f'method="classical" needs a likelihood, and the {name} loss is not known to be one. '
            'Use method="robust" or "bootstrap".'
        )
    if fit.penalized and method != "bootstrap":
        raise ValueError(
            f"method={method!r} needs a fit with no penalty and no positive=True: they bias the "
            'coefficients, so Wald tests do not hold. Use method="bootstrap", or fit with alpha=0.'
        )
    return method


def _labels(fit: Fit) -> list[Any]:
    """The classes that have any weight, or the targets' indices."""
    classes, kept = fit.problem.encoding.classes, fit.problem.encoding.kept
    if classes is None:
        return list(range(fit.J.shape[0]))
    return (classes if kept is None else classes[kept]).tolist()


def _reference(fit: Fit, label: Any) -> int | None:
    softmax = len(fit.J.null_directions)
    if label is None and not softmax:
        return None
    of_two = fit.problem.encoding.classes is not None and fit.J.shape[0] == 1
    if not (softmax or (of_two and fit.J.loss.boundary() == 0)):
        raise ValueError(
            "reference is for softmax regression, or for two classes whose boundary is the score 0."
        )
    classes = _labels(fit)
    if label is not None and label not in classes:
        raise ValueError(f"reference must be one of the classes {classes}, not {label!r}.")
    return 0 if label is None else classes.index(label)


def _lost(fit: Fit, request: Request) -> Array:
    """The terms with no estimate: those that separation makes infinite, or all of a flawed fit."""
    if fit.separable:
        return unbounded(fit, request.reference, fit.problem.J, fit.minimum)
    return np.full(terms_of(fit, request.reference, fit.weights).shape, bool(fit.flaw))


def _degrees_of_freedom(fit: Fit, information: Information, lost: Array) -> Array:
    """For each independent model, the effective number of weights. Those held at 0 do not count."""
    mask, df = fit.J.penalty.movable(fit.theta), np.zeros(len(fit.models))
    flawed = lost.reshape(len(df), -1).any(axis=1)
    no_formula = fit.J.is_nonsmooth or fit.J.penalty.l1 is None
    if (
        no_formula
        or flawed.all()
        or (fit.penalized and hessian_work(fit.J, mask) > MAX_HESSIAN_WORK)
    ):
        return df * np.nan
    for block in information.blocks:
        df[block.outputs[0]] = block.df
    return np.where(flawed, np.nan, df)


def _measures(fit: Fit, request: Request, weights: Array, df: Array) -> dict[str, Array]:
    """How well these weights fit. AIC and BIC need a maximum of the likelihood, as df does."""
    if request.estimates_dispersion(fit):
        # Separation leaves df unknown, but the other terms' errors still need a dispersion.
        n_weights = fit.J.shape[1] - (fit.problem.offset_column is not None)
        counted = np.where(np.isnan(df) & fit.separable, n_weights, df)
        dispersion = pearson_dispersion(fit, counted, weights)
    else:
        given = 1.0 if request.dispersion == "auto" else request.dispersion
        dispersion = np.full(len(df), given if fit.likelihood else np.nan, float)
    measures = goodness.measures(fit, weights, df, dispersion, request.dispersion)
    return measures | ({"noise_variance": dispersion} if fit.has_noise else {})


def _remarks(
    fit: Fit, request: Request, lost: Array, df: Array, weighted: bool, moved: bool
) -> tuple[str, ...]:
    return (
        *notes.on_columns(fit),
        *notes.on_constant(fit),
        *notes.on_separation(fit, lost),
        *notes.on_method(fit, request.method, request.n_resamples, request.draw, df.max()),
        *notes.on_positive(fit, _labels(fit)),
        *notes.on_weights(fit, request.method, request.draw.n_rows, weighted),
        *notes.on_groups(request.draw.n_groups),
        *notes.on_distance(fit, moved),
    )


def _report(
    fit: Fit,
    request: Request,
    coef: Array,
    found: Findings,
    measures: dict[str, Array],
    kept: dict[str, Any],
) -> Summary:
    """The numbers in the user's shapes: one output has no axis of its own."""
    classes, labels = fit.problem.encoding.classes, _labels(fit)
    single = fit.J.shape[0] == 1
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
        positive_class=labels[-1] if single and classes is not None else None,
        reference_class=reference,
        classifies=classes is not None,
        exponential=fit.likelihood.exponential if fit.likelihood else None,
        n_samples=request.draw.n_rows,
        n_groups=request.draw.n_groups,
        _roots=found.roots,
        centred=goodness.is_centred(fit),
        units=fit.units.describe(),
        problems=[str(problem) for problem in found.problems],
        remarks=list(found.remarks),
        reference_levels=fit.units.reference_levels,
        df_residual=fit.n_observations - fields["df"],
        _uses_t=found.uses_t,
        **fields,
        **kept,
    )
