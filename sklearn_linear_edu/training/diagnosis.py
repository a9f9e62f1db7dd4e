"""Say why a fit did not reach the minimum, in the user's own numbers, and what to try."""

from collections.abc import Sequence

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from ..exceptions import DivergenceWarning, SeparationWarning
from ..objective.cost import Objective
from ..optimizers.update_rule import UpdateRule
from .divergence import largest_stable_rate
from .loop import Job, Result

Names = Sequence[str] | None


def diagnose(J: Objective, job: Job, result: Result, names: Names) -> Warning | None:
    """The warning that the result calls for, if any."""
    with np.errstate(all="ignore"):
        if result.reason == "diverged":
            return DivergenceWarning(_divergence(J, job, result, names))
        if result.reason == "separable":
            return SeparationWarning(_separation(J, result, names))
        if result.reason in ("max_iter", "stalled") and job.tol is not None:
            return ConvergenceWarning(_miss(J, job, result, names))
    return None


def column_name(names: Names, j: int) -> str:
    return str(j) if names is None else repr(str(names[j]))


def _progress(result: Result) -> tuple[str, str, int]:
    rule = isinstance(result.optimizer, UpdateRule) or result.optimizer.name == "saga"
    name = (
        "Gradient descent"
        if result.optimizer.name == "gd"
        else f"Optimizer {result.optimizer.name!r}"
    )
    return name, "epoch" if rule else "iteration", result.record.columns["iteration"][-1]


def _divergence(J: Objective, job: Job, result: Result, names: Names) -> str:
    name, unit, count = _progress(result)
    rate, stable = job.steps.learning_rate, largest_stable_rate(J, result.optimizer, job.steps)
    if rate == "auto":
        why = (
            "the steps were too long even at the automatic rate. Check the rule and the "
            "schedule, or set a small learning_rate."
        )
    elif stable is not None and float(rate) > stable:
        why = (
            f"learning_rate={rate:g} is above {stable:.3g}, the largest stable rate for this "
            'data. Lower it, or use learning_rate="auto".'
        )
    else:
        why = (
            f"at learning_rate={rate:g} the steps overshoot, and the cost grew. Lower it, or use "
            'learning_rate="auto".'
        )
    scales = _scales(J, names)
    return (
        f"{name} diverged in {unit} {count}: {why}{scales} The model keeps the best weights seen."
    )


def _separation(J: Objective, result: Result, names: Names) -> str:
    D = len(J.moments.mean)
    pull = (
        np.abs(result.theta[:, :D]).max(axis=0) * np.sqrt(J.moments.variance) * J.penalty.free[:D]
    )
    return (
        "The classes are separable: a boundary in the unpenalised features has no training row "
        "on its wrong side, for all classes or for some. The cost keeps falling as the weights "
        f"grow (most of all that of column {column_name(names, int(pull.argmax()))}), so it has no "
        "minimum, and the size of these weights means nothing. Add a penalty, such as alpha=1, "
        "or drop the features that give the class away."
    )


def _miss(J: Objective, job: Job, result: Result, names: Names) -> str:
    name, unit, count = _progress(result)
    how = "stalled" if result.reason == "stalled" else "did not converge"
    if result.lowest > 0 or result.gap < 1e9:
        gap = f"a relative cost gap of {result.gap:.2g}"
    else:
        gap = f"a cost gap of up to {result.cost:.2g}, the whole cost"
    text = (
        f"{name} {how}: after {count} {unit}{'s' * int(count != 1)} it has {gap}, above "
        f"tol={result.tol:g}."
    )
    other = "" if job.optimizer is None else ', or use optimizer="auto"'
    as_given = isinstance(result.optimizer, UpdateRule) or result.optimizer.name == "saga"
    scales = _scales(J, names) if as_given or result.optimizer.takes_rate(job.steps) else ""
    if _levelled_off(job, result):
        return text + _floor(J, job, result) + scales
    if result.reason == "stalled":
        return text + (
            " Rounding leaves it no way down: columns are nearly collinear, or tol is finer than "
            f"float64 can show. Drop redundant columns, add an L2 penalty, raise tol{other}."
        )
    if scales:
        return f"{text}{scales} Or raise max_iter{other}."
    if job.steps.schedule == "inverse_time" and isinstance(result.optimizer, UpdateRule):
        return (
            f'{text} Under schedule="inverse_time" the steps shrink fast. Raise learning_rate or '
            'max_iter, or use schedule="adaptive".'
        )
    stable = result.optimizer.takes_rate(job.steps) and largest_stable_rate(
        J, result.optimizer, job.steps
    )
    if stable and float(job.steps.learning_rate) < stable / 20:
        return (
            f"{text} It had too few iterations for so low a rate: learning_rate can go up to "
            f"{stable:.3g}."
        )
    return f"{text} It had too few iterations: raise max_iter{other}."


def _levelled_off(job: Job, result: Result) -> bool:
    """Whether an update rule's cost goes up and down, at a constant rate, and no longer falls."""
    columns = result.record.columns
    if "learning_rate" not in columns or len(columns["cost"]) < 12:
        return False
    if isinstance(result.optimizer, UpdateRule) and result.optimizer.adapts(job.steps, False):
        return False
    third, last = np.array_split(columns["cost"], 4)[2:]
    rates = columns["learning_rate"][-len(last) :]
    fall, excess = np.median(third) - np.median(last), np.median(last) - result.lowest
    still = np.ptp(last) <= 1e-9 * excess and job.steps.learning_rate != "auto"
    return bool(np.ptp(rates) == 0 and fall < 0.1 * excess and (still or (np.diff(last) > 0).any()))


def _floor(J: Objective, job: Job, result: Result) -> str:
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


def _scales(J: Objective, names: Names) -> str:
    """The worst way in which the columns' units slow gradient steps, as a sentence, or ""."""
    sd, mean = np.sqrt(J.moments.variance), J.moments.mean
    varying = np.flatnonzero(sd > 0)
    if not len(varying):
        return ""
    wide, narrow = varying[sd[varying].argmax()], varying[sd[varying].argmin()]
    far = varying[(np.abs(mean[varying]) / sd[varying]).argmax()]
    name = {j: column_name(names, j) for j in (wide, narrow, far)}
    ratio, offset = sd[wide] / sd[narrow], abs(mean[far]) / sd[far]
    size = max(sd[wide], 1 / sd[wide]) * J.intercept
    if ratio > 10:
        cause = f"Column {name[wide]} is {ratio:.2g} times wider than column {name[narrow]}"
    elif offset > 5:
        cause = f"Column {name[far]} has mean {mean[far]:.4g}, {offset:.2g} times its spread"
    elif size > 10:
        cause = f"Column {name[wide]} has spread {sd[wide]:.2g}, against 1 for the intercept"
    else:
        return ""
    return (
        f" {cause}, so no one step size suits all weights: scale the features with StandardScaler."
    )
