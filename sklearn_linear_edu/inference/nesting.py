"""Tell whether one model is a special case of another, from their reports alone.

Model A is nested in model B if A's columns lie in the span of B's. Their names do not settle that,
because a number may have become a category, or a line a spline. Reports do not keep X, so each
keeps two random vectors with an entry for each row: u in the span of its columns, and v orthogonal
to that span. If A is nested in B, then u_A'v_B = 0. Otherwise that happens with probability 0.
"""

from dataclasses import dataclass

import joblib
import numpy as np

from .._typing import Array
from ..estimators.constants import loss_to_estimate
from .information import Information

#: A vector is in a span if the part outside it is about this fraction of the whole, or less. That
#: allows for columns that were computed in float32.
IN_SPAN = 1e-5


@dataclass(frozen=True, eq=False)
class ModelSpace:
    """What a likelihood-ratio test must know of a model, besides its likelihood."""

    #: The loss, with any constants that were not estimated.
    loss: str
    #: A hash of y and the weights.
    rows: str
    offset: Array | float
    inside: Array
    outside: Array
    #: The number that the user gave as the dispersion, or else None.
    given_dispersion: float | None
    #: Whether the fit estimated a constant of the loss, such as the negative binomial's theta.
    has_estimated_constant: bool

    @classmethod
    def of(cls, information: Information, dispersion: float | str) -> ModelSpace:
        fit, random = information.fit, np.random.default_rng(0)
        J, given, to_estimate = fit.J, fit.problem.J.rows, loss_to_estimate(fit.model.estimator)
        inside = J.rows.score_changes(random.normal(size=J.shape))
        noise = random.normal(size=inside.shape) * (given.weight[:, None] > 0)
        noise -= noise @ J.null_directions.T @ J.null_directions
        offset = given.with_offset_restored().offset
        y = fit.data.y if fit.problem.encoding.classes is None else given.y  # type: ignore[attr-defined]
        return cls(
            loss=repr(to_estimate or fit.problem.J.loss),
            rows=joblib.hash([np.ravel(y), fit.total * given.weight, fit.weight_kind]),
            offset=0.0 if offset is None else offset,
            inside=inside,
            # The second round removes the rounding error of the first.
            outside=_orthogonal(information, _orthogonal(information, noise)),
            given_dispersion=None if isinstance(dispersion, str) else float(dispersion),
            has_estimated_constant=to_estimate is not None,
        )

    def contains(self, smaller: ModelSpace) -> bool:
        """Whether this model can give all the scores that the smaller one can."""
        size = max(np.sqrt(np.mean(self.outside**2)), 1.0)
        # If the offsets differ, this model's columns must be able to make up the difference.
        vectors = smaller.inside, smaller.offset - self.offset + smaller.inside
        return all(
            abs(np.vdot(self.outside, v)) <= IN_SPAN * size * np.linalg.norm(v) for v in vectors
        )


def _orthogonal(information: Information, G: Array) -> Array:
    """Return G - W A (A'W A)^-1 A'G, for which A'G is 0. W holds the rows' weighted curvatures."""
    fit, rows = information.fit, information.fit.J.rows
    gradient, step = rows.X.transposed_times(G), np.zeros(fit.J.shape)
    for block in information.blocks:
        along = np.tensordot(block.root, gradient[block.outputs], 2)
        step[block.outputs] = np.tensordot(along, block.root, 1)
    curvatures = fit.J.loss.hessian(rows.scores(fit.theta), rows.y)
    return G - fit.total * rows.weight[:, None] * curvatures.times(rows.score_changes(step))
