"""What Newton's method asks of an inner solver, and what it gets back."""

from typing import NamedTuple

import numpy as np

from ..._typing import Array
from ...losses.facts import RowHessians
from ...objective.cost import Objective
from ...objective.point import Point
from ...objective.timings import Timings

#: About the relative error of a step that is computed from a Hessian in float32.
FLOAT32_ERROR = 1e-3
#: A step that predicts a larger relative decrease than this is an early one, whose model is poor.
EARLY = 0.01
#: A step on a working set takes about as long as this many evaluations of J. It is empirical.
EVALUATIONS_PER_WORKING_SET = 3


class QuadraticModel(NamedTuple):
    """m(d) = g'd + d'H d / 2 + penalty(w + d), the second-order model of J at the point w.

    g and H are the gradient and the Hessian of J's smooth part, which is the loss and the L2 term.
    H is not formed here, because each inner solver has its own way of working with it.
    """

    J: Objective
    point: Point


class Accuracy(NamedTuple):
    """How accurately to minimise a model. The default asks for all that float64 can give."""

    #: The relative error to aim at. Far from the minimum, an iterative solver may stop sooner,
    #: because its time is better spent on the next step's model.
    error: float = 0.0
    #: The relative gap that the whole fit aims at.
    gap: float = 0.0
    #: The decrease that the previous step predicted, as a fraction of J. Near the minimum it is
    #: small, and the Hessian has hardly changed since that step.
    last_decrease: float = np.inf

    @property
    def is_exact(self) -> bool:
        return self.error == 0


class Step(NamedTuple):
    """The d that minimises the model."""

    direction: Array
    #: An estimate of its relative error. A step that was asked to be exact reports 0, even if its
    #: conjugate gradients or sweeps ran out of iterations. So 0 does not prove that it is exact,
    #: and only the duality gap can show that a fit has converged.
    error: float = 0.0
    #: A d', the change in the scores, if the solver has found it on the way.
    scores: Array | None = None
    #: The rows' Hessians in the model. Set only if d minimises it, over the weights that d may
    #: move, to the accuracy of float32.
    curvatures: RowHessians | None = None


class InnerSolver:
    """Minimises the quadratic models of one cost J. It may keep a Hessian from step to step."""

    #: Whether its exact steps lead to the minimum to rounding, however ill conditioned H is.
    solves_to_rounding = True
    #: Whether it forms the Hessian of all the weights.
    forms_hessian = False
    #: The most Newton steps to take with it, when they are exact.
    max_steps = 200

    @staticmethod
    def estimated_seconds(J: Objective, t: Timings) -> float:
        """About how long an inexact step takes, or infinity if the solver does not suit J."""
        raise NotImplementedError

    def minimize(self, model: QuadraticModel, accuracy: Accuracy) -> Step:
        raise NotImplementedError
