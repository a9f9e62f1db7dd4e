"""Check that a fitted model's weights are the minimum of its cost on the given data.

Every formula for uncertainty holds only at the minimum. So we solve for the minimum again, which
also lets us tell a fit that stopped early from one that was made on other data.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.validation import check_is_fitted

from .._typing import Array
from ..data.rows import Dataset
from ..estimators.constants import loss_to_estimate
from ..estimators.fitted import theta_of
from ..estimators.inputs import computed, is_dask
from ..estimators.problem import Problem, problem_of, read
from ..estimators.row_labels import check_row_order
from ..estimators.wrapped import Unwrapped, unwrap
from ..exceptions import SeparationWarning
from ..linalg.factor import EPS
from ..losses.facts import Likelihood
from ..objective.certificate import gap_scale
from ..objective.cost import Objective
from ..objective.outputs import each_output, has_separate_outputs
from ..objective.rounding import cost_noise, score_noise
from ..training.diagnosis import diagnose
from ..training.job import Job
from ..training.train import train
from .units import Units
from .weight_kinds import read_weight_kind

#: Weights within this many standard errors of the minimum count as being at the minimum.
NEGLIGIBLE = 0.01


@dataclass(frozen=True)
class Fit:
    """A model and its cost. Weights are in the estimator's units, with the intercepts last."""

    model: Unwrapped
    units: Units
    problem: Problem
    #: The cost on centred and scaled columns, where its curvature can be trusted.
    J: Objective
    weights: Array
    minimum: Array
    #: About how far the weights are from the minimum, in standard errors.
    distance: float
    #: Why the weights are no estimate: the classes are separable, or the fit stopped short.
    flaw: Warning | None
    #: The rows as the estimator sees them, with y and the sample weights as the user gave them.
    data: Dataset
    #: What the sample weights mean: "frequency", "precision" or "sampling".
    weight_kind: str

    @property
    def total(self) -> float:
        """S, the total weight. Sampling weights have no natural scale, so they are given mean 1."""
        return self.J.n_weighted if self.weight_kind == "sampling" else self.problem.encoding.total

    @property
    def weights_repeat_rows(self) -> bool:
        return self.weight_kind == "frequency"

    @property
    def n_observations(self) -> float:
        """N, which sets the degrees of freedom. Only a frequency weight adds observations."""
        return self.total if self.weights_repeat_rows else self.J.n_weighted

    @property
    def mean_weight(self) -> float:
        """The mean weight of an observation."""
        return self.total / self.n_observations

    @property
    def theta(self) -> Array:
        """The minimum, in the coordinates of ``J``."""
        return self.J.from_user(self.minimum)

    @property
    def likelihood(self) -> Likelihood | None:
        return self.problem.J.loss.likelihood

    @property
    def has_noise(self) -> bool:
        """Whether the likelihood is Gaussian, with a variance to estimate."""
        return self.likelihood is not None and self.likelihood.has_noise

    @property
    def has_dispersion(self) -> bool:
        """Whether the likelihood leaves a factor on y's variance to be estimated."""
        return self.likelihood is not None and self.likelihood.has_dispersion

    @property
    def n_estimated_constants(self) -> int:
        """The parameters of each model's likelihood that are inside the loss, such as theta."""
        return int(bool(self.likelihood and loss_to_estimate(self.model.estimator)))

    @property
    def models(self) -> Array:
        """The outputs of each independent model: a target, a class against the rest, a softmax."""
        return self.J.loss.blocks(self.J.shape[0])

    @property
    def separable(self) -> bool:
        return isinstance(self.flaw, SeparationWarning)

    @property
    def penalized(self) -> bool:
        penalty = self.problem.J.penalty
        return not (penalty.unpenalized.all() and penalty.smooth)

    @property
    def class_weighted(self) -> bool:
        encoding = self.problem.encoding
        weight = encoding.class_weight
        return weight is not None and bool((weight[encoding.present] != 1).any())


def examine(
    model: Any, X: Any, y: Any, sample_weight: Any, weight_kind: Any, groups: Any = None
) -> Fit:
    """Check the model against its data, and find the minimum.

    ``groups`` is passed only so that the order of its rows is checked too.
    """
    inner = unwrap(model)
    estimator = inner.estimator
    check_is_fitted(estimator)
    # The steps of a Pipeline may drop the index of X, so the labels are compared before they run.
    check_row_order(X=X, y=y, sample_weight=sample_weight, groups=groups)
    X = inner.transform_beside(X, y, sample_weight)
    if not is_dask(X):
        y, sample_weight = computed(y, sample_weight)
    data = read(estimator, X, y, sample_weight, reset=False)
    weight_kind = read_weight_kind(weight_kind, data)
    problem = problem_of(estimator, X, y, sample_weight, to_minimize=True)
    units = Units.of(inner, problem.offset_column)
    J, weights = problem.J.standardized, theta_of(estimator, problem)
    job = Job(classifies=problem.encoding.classes is not None)
    exact = train(problem.J, job)
    own_cost, least_cost, noise = _costs(problem.J, weights, exact.theta)
    gap, distance = _gap_and_distance(problem, weight_kind, weights, exact.theta)
    floor = J.baseline.floor

    if _cost_differs(estimator, problem.J, weights):
        then = f"cost {estimator.history_['cost'][-1]:.8g} when the fit ended"
        raise ValueError(_other_data(own_cost + floor, then, bool(inner.steps)))
    flaw: Warning | None = None
    names = [column.name for column in units.columns]
    if exact.reason == "separable":
        flaw = SeparationWarning(f"Separation. {diagnose(problem.J, job, exact, names)}")
    elif exact.reason != "converged" and not getattr(estimator, "converged_", False):
        flaw = ConvergenceWarning(f"No minimum was found. {diagnose(problem.J, job, exact, names)}")
    elif estimator.early_stopping and distance > NEGLIGIBLE:
        cause = "early_stopping=True holds rows out and stops short"
        flaw = ConvergenceWarning(_stopped_short(cause, own_cost + floor, least_cost + floor))
    elif getattr(estimator, "stop_reason_", "converged") in ("converged", "separable"):
        # The fit found a minimum. If its weights are not at one here, this must be other data.
        if not (distance <= NEGLIGIBLE or gap <= 2 * getattr(estimator, "gap_", 0.0)):
            raise ValueError(
                _other_data(
                    own_cost + floor, f"the minimum is {least_cost + floor:.8g}", bool(inner.steps)
                )
            )
    elif not (distance <= NEGLIGIBLE and exact.reason == "converged"):
        # The fit stopped for another reason, and we cannot show that it was near the minimum.
        cause = f"stop_reason_ is {estimator.stop_reason_!r}"
        flaw = ConvergenceWarning(_stopped_short(cause, own_cost + floor, least_cost + floor))
    minimum = weights if own_cost < least_cost - noise else exact.theta
    return Fit(inner, units, problem, J, weights, minimum, distance, flaw, data, weight_kind)


@np.errstate(all="ignore")
def _costs(J: Objective, weights: Array, minimum: Array) -> tuple[float, float, float]:
    """Return J at the model's weights, J at its minimum, and the rounding error in those."""
    S = J.standardized
    own, best = (S.at(S.from_user(theta)) for theta in (weights, minimum))
    # S's coordinates leave constant columns out, and so the penalty on their weights.
    own_cost = own.cost + J.penalty.value(weights) - S.penalty.value(own.theta)
    return own_cost, best.cost, 10 * cost_noise(S, best)


def _gap_and_distance(
    problem: Problem, weight_kind: Any, weights: Array, minimum: Array
) -> tuple[float, float]:
    """Return the weights' relative gap, and their distance from the minimum in standard errors.

    Of several targets we take the worst, because a sum would hide a target of small scale.
    """
    J, gaps, distances = problem.J, [], []
    fixed_scale = J.loss.likelihood is not None and not J.loss.likelihood.has_dispersion
    # The scale of precision weights cancels against an estimated noise variance, if there is one.
    scale_matters = weight_kind == "frequency" or (weight_kind == "precision" and fixed_scale)
    sample_size = max(problem.encoding.total if scale_matters else 0, J.n_weighted)
    parts = [(J, weights, minimum)]
    if has_separate_outputs(J):
        parts = [(own, weights[[k]], minimum[[k]]) for k, own in enumerate(each_output(J))]
    for part in parts:
        own_cost, least_cost, noise = _costs(*part)
        gaps.append(
            max(own_cost - least_cost - noise, 0) / gap_scale(least_cost, part[0].null_cost)
        )
        # At a distance of d standard errors, J - J* = d^2 sigma^2 / (2 sample_size). The noise
        # variance sigma^2 is about 2 J*, or is 1 if the likelihood fixes it.
        distances.append(np.sqrt(sample_size * gaps[-1] * (2 * least_cost if fixed_scale else 1)))
    return float(np.max(gaps)), float(np.max(distances))


def _cost_differs(estimator: Any, J: Objective, weights: Array) -> bool:
    """Whether the cost of the weights on this data differs from the one that the fit recorded.

    This detects the wrong data even if the fit never reached a minimum that we could compare with.
    """
    # A stream, which keeps no fingerprint, records only its last chunk's cost.
    by_fit = "fingerprint" in getattr(estimator, "_resume", {})
    last_kept = by_fit and not estimator.early_stopping and estimator.stop_reason_ != "diverged"
    if not last_kept or (estimator.converged_ and not J.may_be_separable) or J.outliers:
        return False
    # An update rule that reached the minimum and left it again keeps an earlier epoch's weights.
    S, costs = J.standardized, estimator.history_["cost"]
    with np.errstate(all="ignore"):
        cost = J.at(weights).cost
        recorded = (costs if estimator.converged_ else costs[-1]) - J.baseline.floor
        noise = (
            EPS * (np.abs(weights) @ np.append(np.abs(J.moments.mean), [1.0] * J.intercept)).sum()
        )
        noise += score_noise(S, S.at(S.from_user(weights)))
    slack = 100 * (noise * np.sqrt(cost) + J.loss.rounding(noise) + EPS * J.baseline.floor_size)
    return not np.any(abs(cost - recorded) <= 1e-6 * cost + slack)


def constant_columns(J: Objective) -> Array:
    assert J.coordinates is not None
    return J.coordinates.rms == 0


def _other_data(cost: float, expected: str, has_steps: bool) -> str:
    steps = (
        " A step whose fit_transform differs from its transform, as TargetEncoder's does, has the "
        "same effect: pass the last step and the matrix that it was fitted on."
    )
    return (
        f"The model was not fitted on this data: the data differ. Its weights cost {cost:.8g} "
        f"here, and {expected}. Pass the same X, y and sample_weight as to fit, "
        f"and fit again if you have changed a parameter since.{steps * has_steps}"
    )


def _stopped_short(cause: str, cost: float, lowest: float) -> str:
    return (
        f"The fit did not converge ({cause}): its weights cost {cost:.6g} on "
        f'this data, and the minimum is {lowest:.6g}. Fit again with optimizer="auto", the default '
        "max_iter and tol, and no early stopping."
    )
