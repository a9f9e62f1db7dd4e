"""Say why a fit did not reach the minimum, in the user's own numbers, and what to try."""

from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from .. import optimizers
from ..exceptions import DivergenceWarning, SeparationWarning
from ..objective.cost import Objective
from ..objective.separation import receding_part
from .divergence import largest_stable_rate
from .job import Job, Result
from .train import train

Names = Sequence[str] | None
#: The most columns to list in the text of a warning.
MOST_LISTED = 30
NOT_LEAST_NORM = (
    "The cost is at its minimum, but other weights may fit as well, and X is too ill-conditioned "
    "for the search to find the least of them. Predictions for new rows may depend on that. Add "
    "an L2 penalty, or scale the columns. Unless their scales differ hugely, the slower "
    'optimizer="closed_form" works too.'
)


def diagnose(J: Objective, job: Job, result: Result, names: Names) -> Warning | None:
    """Return the warning that explains how this fit ended, or None if it ended well."""
    if result.reason == "converged":
        return ConvergenceWarning(NOT_LEAST_NORM) if result.may_not_be_least_norm else None
    with np.errstate(all="ignore"):
        if result.reason == "diverged":
            return DivergenceWarning(_divergence(J, job, result, names))
        if result.reason == "separable":
            return _separation(J, job, result, names)
        if result.reason in ("max_iter", "stalled") and job.tol is not None:
            return ConvergenceWarning(_not_converged(J, job, result, names))
    return None


def column_name(names: Names, j: int) -> str:
    """Return column j as a message shows it: its quoted name, or else its index."""
    return str(j) if names is None else repr(str(names[j]))


def spoiled_stream(chunk: Objective, whole: Objective, names: Names) -> Warning:
    """Return the warning for a stream whose summary is dominated by outliers.

    ``partial_fit`` keeps only sums over the rows. In those sums, a huge entry rounds away what the
    other rows contribute, and no later chunk can bring that back.
    """
    sizes = np.sqrt(whole.moments.variance)
    elsewhere = (
        f" Column {column_name(names, int(sizes.argmax()))} and others have a standard "
        f"deviation of about {sizes.max():.0e}, from a few rows that drown the rest. If those "
        'hold a code for "missing", replace it.'
    )
    return ConvergenceWarning(
        "partial_fit cannot show that it reached the minimum, and later chunks will not mend that."
        + (_outlier(chunk, names) or elsewhere)
    )


def _progress(result: Result) -> tuple[str, str, int]:
    """Return the optimizer's name, the word for one of its steps, and the last step's number."""
    rule = isinstance(result.optimizer, optimizers.UpdateRule) or result.optimizer.name == "saga"
    name = (
        "Gradient descent"
        if result.optimizer.name == "gd"
        else f"Optimizer {result.optimizer.name!r}"
    )
    return name, "epoch" if rule else "iteration", result.record.columns["iteration"][-1]


def _divergence(J: Objective, job: Job, result: Result, names: Names) -> str:
    """Write the message for a diverged fit: when the cost began to rise, and why."""
    name, unit, last = _progress(result)
    costs, rate = result.record.columns["cost"], job.steps.learning_rate
    # The divergence began at the first row of the history after the lowest cost.
    onset = min(int(costs.argmin()) + 1, len(costs) - 1)
    first = last - (len(costs) - 1 - onset)
    when = f"the first {unit}" if first == 1 else f"{unit} {first}"
    end = f", and was {costs[-1]:.3g} when the fit ended in {unit} {last}" * bool(last > first)
    stable = largest_stable_rate(J, result.optimizer, job.steps)
    if rate == "auto":
        why = (
            "The steps were too long even at the automatic rate. Check the rule and the "
            "schedule, or set a small learning_rate."
        )
    elif stable is not None and float(rate) > stable:
        why = (
            f"learning_rate={rate:g} is above {stable:.3g}, {_stable_meaning(J, job, result)}. "
            'Lower it, or use learning_rate="auto".'
        )
    else:
        why = (
            f'At learning_rate={rate:g} the steps overshoot. Lower it, or use learning_rate="auto".'
        )
    return (
        f"{name} diverged in {unit} {first}: the cost rose from {when}, "
        f"from {costs[onset - 1]:.3g} to {costs[onset]:.3g}{end}. {why}"
        f"{_scaling_advice(J, names)} The model keeps the best weights seen."
    )


def _stable_meaning(J: Objective, job: Job, result: Result) -> str:
    """Describe ``largest_stable_rate`` for this fit: an estimate, exact, or a safe bound."""
    rule = result.optimizer
    size = (
        rule.batch_size(J, job.steps) if isinstance(rule, optimizers.UpdateRule) else J.n_weighted
    )
    if size < J.n_weighted:
        return (
            f"a conservative estimate of the stable rate for batches of {size} (from their "
            "expected curvature; a somewhat higher rate may work)"
        )
    if J.is_least_squares and J.penalty.smooth:
        return "the largest stable rate for this data"
    return "the rate up to which steps are sure to be stable on this data (a higher one may work)"


def _separating_columns(J: Objective, result: Result) -> list[int]:
    """Return the columns whose weights grow for ever, the fastest first."""
    S, m, D = J.standardized, J.moments, len(J.moments.mean)
    # A gradient method has not gone far enough to show which rows are separated.
    is_far_enough = result.optimizer.exact or isinstance(result.optimizer, optimizers.Newton)
    theta = S.from_user(result.theta if is_far_enough else train(J, Job()).theta)
    direction = S.to_user(receding_part(S, theta))
    # We compare the columns by how far they move a score. A rare category's standard deviation is
    # small, but its column still takes the value 1.
    size = np.where(m.are_indicators, 1.0, 2 * np.sqrt(m.variance + (not J.intercept) * m.mean**2))
    growth = np.abs(direction[:, :D]).max(axis=0) * size * J.penalty.unpenalized[:D]
    return np.argsort(-growth)[: np.count_nonzero(growth > 0.02 * growth.max())].tolist()


def _separation(J: Objective, job: Job, result: Result, names: Names) -> SeparationWarning:
    """Return the warning for separable data, which names the columns."""
    columns = _separating_columns(J, result)
    warning = SeparationWarning(_separation_message(job, columns, names))
    warning.columns = [j if names is None else str(names[j]) for j in columns]
    return warning


def _separation_message(job: Job, columns: list[int], names: Names) -> str:
    listed = ", ".join(column_name(names, j) for j in columns[:MOST_LISTED])
    if len(columns) > MOST_LISTED:
        listed += f" and {len(columns) - MOST_LISTED:,} more"
    which = f"the weights of columns {listed} grow"
    if len(columns) == 1:
        which = f"the weight of column {listed} grows"
    if not job.classifies:
        return (
            "The unpenalised features separate some rows whose targets no finite score predicts, "
            f"such as counts of 0. The cost keeps falling as {which}, so it has no minimum, and "
            "how far it went means nothing. Add a penalty, such as alpha=1e-4. A rare category "
            "whose counts are all 0 does this: merge it with another."
        )
    return (
        "The classes are separable: a boundary in the unpenalised features has no training row "
        f"on its wrong side, for all classes or for some. The cost keeps falling as {which}, so it "
        "has no minimum, and how far it went means nothing. Add a penalty, such as alpha=1, or "
        "drop the features that give the class away. A rare category whose rows all have one "
        "class does this, even the one that an encoder dropped: merge it with another."
    )


def _not_converged(J: Objective, job: Job, result: Result, names: Names) -> str:
    """Write the message for a fit that stalled or ran out of iterations."""
    name, unit, count = _progress(result)
    if result.reason == "stalled" and (outlier := _outlier(J, names)):
        is_known = bool(result.lowest > 0 and result.gap < np.inf)
        within = f" It is within a relative cost gap of {result.gap:.2g}." * is_known
        return f"{name} cannot show that it reached the minimum.{within}{outlier}"
    if result.gap <= result.tol:
        return (
            f"{name} cannot show that the cost has a minimum. It is as low as it can be, but it "
            "may go on falling as the weights grow for ever. Add a penalty."
        )
    how = "stalled" if result.reason == "stalled" else "did not converge"
    if result.lowest > 0 or result.gap < 1e9:
        gap = f"a relative cost gap of {result.gap:.2g}"
    else:
        gap = f"a cost gap of up to {result.cost:.2g}, the whole cost"
    return (
        f"{name} {how}: after {count} {unit}{'s' * int(count != 1)} it has {gap}, above "
        f"tol={result.tol:g}.{_cause_and_remedy(J, job, result, names)}"
    )


def _cause_and_remedy(J: Objective, job: Job, result: Result, names: Names) -> str:
    """Return sentences that give the first cause of non-convergence that applies, and a remedy."""
    other = _advice_to_use_a_solver(job)
    # These optimizers work on the columns as given. Most others standardise the columns first.
    as_given = (
        isinstance(result.optimizer, optimizers.UpdateRule) or result.optimizer.name == "saga"
    )
    scales = (
        _scaling_advice(J, names)
        if as_given or result.optimizer.takes_rate(job.steps) or J.outliers
        else ""
    )
    if _levelled_off(J, job, result):
        return _plateau_advice(J, job, result) + scales
    if J.is_nonsmooth and result.optimizer.has_rate and not scales:
        return f" The loss is non-smooth, so gradient steps converge slowly: raise tol{other}."
    if result.reason == "stalled" and not (J.strictly_convex and J.penalty.l1 is not None):
        return (
            " That is only a bound, and the fit may be closer. A non-smooth cost, columns of "
            "very different sizes under one penalty, and nearly collinear columns all loosen it. "
            f"Scale the features with StandardScaler, strengthen the penalty, or raise tol{other}."
        )
    if result.reason == "stalled":
        return (
            " Rounding leaves it no way down: columns are nearly collinear, or tol is finer than "
            f"float64 can show. Drop redundant columns, add an L2 penalty, raise tol{other}."
        )
    if scales:
        return f"{scales} Or raise max_iter{other}."
    if job.steps.schedule == "inverse_time" and isinstance(result.optimizer, optimizers.UpdateRule):
        return (
            ' Under schedule="inverse_time" the steps shrink fast. Raise learning_rate or '
            'max_iter, or use schedule="adaptive".'
        )
    stable = result.optimizer.takes_rate(job.steps) and largest_stable_rate(
        J, result.optimizer, job.steps
    )
    if stable and float(job.steps.learning_rate) < stable / 20:
        return (
            f" It had too few iterations for so low a rate: learning_rate can safely go up "
            f"to {stable:.3g}."
        )
    return f" It had too few iterations: raise max_iter{other}."


def _advice_to_use_a_solver(job: Job) -> str:
    """Return the end of a sentence, which says how to let ``optimizer="auto"`` choose a solver."""
    if job.implied_by:
        given = " and ".join(job.implied_by)
        return f', or leave out {given}, so that optimizer="auto" can choose a faster method'
    if job.optimizer is None:
        return ""
    steps = job.steps
    if job.patience:
        return ""  # with early stopping, "auto" would take gradient steps too
    if steps.learning_rate == steps.batch_size == steps.schedule == "auto":
        return ', or use optimizer="auto"'
    return ', or use optimizer="auto" with no learning_rate, batch_size or schedule'


def _levelled_off(J: Objective, job: Job, result: Result) -> bool:
    """Whether an update rule at a constant learning rate has stopped making progress.

    We compare the last two quarters of the run. The cost has levelled off if it fell by less than a
    tenth of its distance from the minimum, and it either oscillates or does not move at all.
    """
    columns = result.record.columns
    if "learning_rate" not in columns or len(columns["cost"]) < 12:
        return False
    if isinstance(result.optimizer, optimizers.UpdateRule) and result.optimizer.adapts(
        job.steps, False
    ):
        return False
    third, last = np.array_split(columns["cost"] - J.baseline.floor, 4)[2:]
    rates = columns["learning_rate"][-len(last) :]
    fall, excess = np.median(third) - np.median(last), np.median(last) - result.lowest
    is_constant = np.ptp(last) <= 1e-9 * excess and job.steps.learning_rate != "auto"
    return bool(
        np.ptp(rates) == 0 and fall < 0.1 * excess and (is_constant or (np.diff(last) > 0).any())
    )


def _plateau_advice(J: Objective, job: Job, result: Result) -> str:
    """Explain a cost that has levelled off: full batches overshoot, and minibatches are noisy."""
    rate, size = (result.record.columns[key][-1] for key in ("learning_rate", "batch_size"))
    if size == J.n_weighted:
        return (
            f" At the constant rate {rate:.3g} its steps keep overshooting the minimum. Lower "
            'learning_rate, or use schedule="adaptive".'
        )
    return (
        f" The cost has reached a noise floor: at the constant rate {rate:.3g}, batches of {size} "
        'keep the weights jittering about the minimum. Use schedule="adaptive" or "robbins_monro", '
        "a lower learning_rate or a larger batch_size."
    )


def _outlier(J: Objective, names: Names) -> str:
    """Return sentences that point to the most extreme entry of X.

    Return "" if no entry is extreme enough to be more than the end of a long-tailed distribution.
    """
    entry = J.data.reduce(J.outliers.most_outlying) if J.outliers else None
    if entry is None or entry.distance < 1e6 or abs(entry.value) <= 1:
        return ""
    alike = f", and entries as far out in {entry.others} more" * bool(entry.others)
    return (
        f" Row {entry.row} holds {entry.value:.12g} in column {column_name(names, entry.column)}"
        f"{alike}. That is about {entry.distance:.0e} times the spread of the column's usual "
        'values, and drowns them. If it is a code for "missing", replace it or drop the row. '
        "If it is real, clip the column or take its logarithm."
    )


def _scaling_advice(J: Objective, names: Names) -> str:
    """Return a sentence on how the columns' units slow gradient steps, or "" if they do not.

    Three things make the Hessian ill-conditioned: columns with very different standard deviations,
    a column whose mean is large for its standard deviation, and columns on another scale than the
    intercept's column of ones.
    """
    if outlier := _outlier(J, names):
        return outlier
    sd, mean = np.sqrt(J.moments.variance), J.moments.mean
    varying = np.flatnonzero(sd > 0)
    if not len(varying):
        return ""
    wide, narrow = varying[sd[varying].argmax()], varying[sd[varying].argmin()]
    off_center = varying[(np.abs(mean[varying]) / sd[varying]).argmax()]
    name = {j: column_name(names, int(j)) for j in (wide, narrow, off_center)}
    ratio, offset = sd[wide] / sd[narrow], abs(mean[off_center]) / sd[off_center]
    size = max(sd[wide], 1 / sd[wide]) * J.intercept
    if ratio > 10:
        cause = f"Column {name[wide]} is {ratio:.2g} times wider than column {name[narrow]}"
    elif offset > 5:
        cause = (
            f"Column {name[off_center]} has mean {mean[off_center]:.4g}, "
            f"{offset:.2g} times its standard deviation"
        )
    elif size > 10:
        cause = (
            f"Column {name[wide]} has standard deviation {sd[wide]:.2g}, "
            "against 1 for the intercept"
        )
    else:
        return ""
    return (
        f" {cause}, so no one step size suits all weights: scale the features with StandardScaler."
    )
