"""Run one method for a summary's errors, and say where its numbers do not hold."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from .._typing import Array
from ..data.rows import Rows
from ..objective.cost import Objective
from ..objective.separation import recession_directions
from . import notes
from .averaged_curvature import inverse_hessian, straight_residual_sizes
from .collinearity import can_check_all, collinearity
from .covariance import Block, gradient_root, to_weights, undetermined
from .draw import FREQUENCY_HINT, Draw
from .errors import Errors, percentiles, resample, wald
from .fit import Fit
from .information import Information
from .leverage import largest_variance_fractions, variance_fraction_bound, within_one_group
from .prediction import Predictor

#: A variance inflation factor above this gets a remark.
INFLATED = 1000
#: We warn if a single row contributes more than this fraction of a term's variance.
MOST = 0.8


@dataclass(frozen=True)
class Request:
    """What to compute. ``reference`` is the index of the reference class."""

    method: str
    level: float
    reference: int | None
    n_resamples: int
    random: Any
    draw: Draw
    #: "auto" for what the likelihood implies, "pearson", or a number.
    dispersion: str | float

    def estimates_dispersion(self, fit: Fit) -> bool:
        return self.dispersion == "pearson" or (self.dispersion == "auto" and fit.has_dispersion)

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
    #: The terms along which the cost was seen to have no curvature.
    flat: Array | bool = False
    #: For each independent model, a root R of its terms' covariance R'R.
    roots: tuple[Array, ...] = ()
    #: Whether the dispersion is estimated, so that tests use Student's t and F.
    uses_t: bool = False
    predictor: Predictor | None = None


def terms_of(fit: Fit, reference: int | None, weights: Array) -> Array:
    """Convert weights, with outputs and columns as the last two axes, to the reported terms."""
    if reference is not None and weights.shape[-2] == 1:
        weights = -weights if reference else weights  # log(p_0 / p_1) = -log(p_1 / p_0)
    elif reference is not None:
        # log(p_k / p_ref) = z_k - z_ref, so only such differences are determined.
        weights = np.delete(weights - weights[..., [reference], :], reference, axis=-2)
    return fit.units.convert(weights)


def unbounded(fit: Fit, reference: int | None, J: Objective, weights: Array) -> Array:
    """For each output and term, whether it grows without end on the separable data of J."""
    S = J.standardized
    directions = recession_directions(S, S.from_user(weights))
    if not len(directions):
        return np.ones(terms_of(fit, reference, weights).shape, bool)
    on = replace(fit, J=S)
    change = np.linalg.norm(terms_of(fit, reference, to_weights(on, directions)), axis=0)
    # We compare the change with the most that any step of length 1 could change the term.
    most = fit.units.convert(to_weights(on, np.ones((1, 1, S.shape[1])), True), absolute=True)[0]
    return change > 1e-6 * most


def by_curvature(
    fit: Fit,
    information: Information,
    request: Request,
    coef: Array,
    measures: dict[str, Array],
    lost: Array,
) -> Findings:
    """Return classical or robust (sandwich) errors, from the information at the minimum."""
    df, dispersion, robust = measures["df"], measures["dispersion"], request.method == "robust"
    is_estimated = request.estimates_dispersion(fit)
    if is_estimated and np.isnan(dispersion).any():
        problem = UserWarning(notes.no_rows_left(fit, df[0]))
        return Findings(Errors.unknown(coef.shape), (problem,), uses_t=not robust)
    flat, roots, weight_roots = np.zeros(coef.shape[1], bool), [], []
    from_one_group, from_one_row = flat.copy(), flat.copy()
    residual_sizes = straight_residual_sizes(fit)
    for block in information.blocks:
        if request.draw.groups is not None:
            from_one_group |= _rests_on_one_group(information, block, request.draw.groups)
        root, own = block.root, dispersion[block.outputs[0]]
        if robust:
            from_one_row |= _rests_on_one_row(information, block, request)
            root = _sandwich_root(fit, block, request, residual_sizes)
        # The classical covariance is dispersion * (S H)^-1. The sandwich has the residuals in it.
        weight_roots.append(to_weights(fit, root * (own != 0 if robust else np.sqrt(own))))
        roots.append(terms_of(fit, request.reference, weight_roots[-1]))
        flat |= undetermined(fit, block, fit.problem.J.penalty.unpenalized)
    std_error = np.concatenate([np.linalg.norm(root, axis=0) for root in roots])
    # Under separation df is unknown, and so the tests are by the normal distribution.
    uses_t = is_estimated and not (robust or np.isnan(df).any())
    t_df = fit.n_observations - df if uses_t else None
    remarks = () if dispersion.all() else (notes.EXACT,)
    errors = wald(coef, std_error, request.tail, t_df)
    names, from_one_row = (
        np.array(fit.units.names),
        from_one_row & ~(from_one_group | flat | lost.all(axis=0)),
    )
    problems = tuple(
        UserWarning(note(names[terms].tolist()))
        for note, terms in ((notes.one_group, from_one_group), (notes.one_row, from_one_row))
        if terms.any()
    )
    errors = errors.without(from_one_group)
    found = Findings(errors, problems, remarks, flat=flat, roots=tuple(roots), uses_t=uses_t)
    if lost.any() or from_one_group.any():
        return found
    parts = information.blocks, tuple(weight_roots), dispersion, t_df
    return replace(found, predictor=Predictor.of(fit, *parts, trusts_likelihood=not robust))


def _sandwich_root(fit: Fit, block: Block, request: Request, residual_sizes: Array) -> Array:
    """Return a root of the sandwich covariance H^-1 M H^-1, laid out like ``block.root``."""
    # Over the directions of block.root the Hessian is the identity, unless it was replaced.
    sandwich = gradient_root(fit, block, request.draw)
    if residual_sizes.any():
        terms = terms_of(fit, request.reference, to_weights(fit, block.root))[:, 0]
        size = residual_sizes[block.outputs[0]]
        sandwich = sandwich @ inverse_hessian(fit, block, sandwich, size, terms)
    return np.tensordot(sandwich, block.root, axes=1)


def _rests_on_one_group(information: Information, block: Block, groups: Array) -> Array:
    """For each term, whether it would have no estimate if some one group were left out."""
    fit, leverage = information.fit, information.leverages[block.outputs[0]]
    part, whole = (
        (terms_of(fit, None, to_weights(fit, root)) ** 2).sum(axis=(0, 1))
        for root in (within_one_group(fit, block, groups, leverage), block.root)
    )
    return part > 1e-8 * whole


def _rests_on_one_row(information: Information, block: Block, request: Request) -> Array:
    """For each term, whether a single row contributes most of its variance."""
    fit = information.fit
    if fit.J.data.in_memory:  # the leverages usually settle this without another pass over X
        leverage = information.leverages[block.outputs[0]]
        if variance_fraction_bound(fit, request.draw, leverage) <= MOST:
            return np.zeros(len(fit.units.names), bool)
    term_root = terms_of(fit, request.reference, to_weights(fit, block.root))
    return (largest_variance_fractions(fit, block, request.draw, term_root) > MOST).sum(axis=0) > 0


def by_bootstrap(fit: Fit, request: Request, lost: Array) -> Findings:
    """Return bootstrap errors. ``lost`` marks the terms that separation leaves unestimated."""
    data, n_rows = fit.data, request.draw.n_rows
    if not isinstance(data, Rows):
        raise ValueError("The bootstrap refits many times, so it needs X in memory, not in Dask.")
    if n_rows < 1.5:
        raise ValueError(
            f"The bootstrap needs 2 rows or more, and has {n_rows:.3g}."
            + FREQUENCY_HINT * request.draw.repeats
        )
    terms = partial(terms_of, fit, request.reference)

    def harmless(J: Objective, weights: Array) -> bool:
        return fit.separable and not (unbounded(fit, request.reference, J, weights) & ~lost).any()

    draws, failures = resample(
        fit, data, request.draw, request.n_resamples, request.random, terms, harmless
    )
    found = Findings(percentiles(draws, request.tail))
    if len(draws) > 1:
        deviations = (draws - draws.mean(axis=0)) / np.sqrt(len(draws) - 1)
        found = replace(found, roots=tuple(np.split(deviations, len(fit.models), axis=1)))
    if not fit.J.penalty.smooth and len(draws):
        found = replace(found, selected=(draws != 0).mean(axis=0))
    if not failures:
        return found
    text = notes.failed_resamples(failures, request.n_resamples)
    if failures.total() > request.tail * request.n_resamples:  # enough to fill an interval's tail
        return replace(found, problems=(UserWarning(text),))
    return replace(found, remarks=(text,))


def with_collinearity(fit: Fit, found: Findings) -> Findings:
    """Add warnings and remarks on collinear columns, and drop the errors that it makes void."""
    names, unpenalized = np.array(fit.units.names), fit.problem.J.penalty.unpenalized
    among_unpenalized = collinearity(fit, unpenalized)
    if (collinear := among_unpenalized.exact | found.flat).any():
        problem = UserWarning(notes.collinear(names[collinear].tolist()))
        errors = found.errors.without(collinear)
        return replace(found, errors=errors, problems=(*found.problems, problem))
    remarks = list(found.remarks)
    if (inflated := among_unpenalized.inflation > INFLATED).any():
        features = [fit.units.columns[j].name for j in np.flatnonzero(inflated)]
        remarks.append(notes.nearly_collinear(features, among_unpenalized.inflation.max()))
    look = not unpenalized.all() and can_check_all(fit)
    if look and (shared := collinearity(fit, np.ones_like(unpenalized)).exact).any():
        remarks.append(notes.collinear_but_penalized(names[shared].tolist()))
    return replace(found, remarks=tuple(remarks))
