"""The job that ``partial_fit`` makes of one chunk. ``past`` is what the model kept, if anything."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.outliers import HARMLESS
from ..data.summary import Summary
from ..objective.hessian import Hessian
from ..objective.summary import objective_of, summarize
from ..outliers.hidden_descent import loses_rank
from ..training.job import Job
from .problem import Problem


def rule_step(job: Job, past: dict[str, Any]) -> Job:
    """One pass of an update rule over the chunk."""
    steps = replace(job.steps, rows_seen=past.get("n_rows", 0))
    return replace(job, steps=steps, max_iter=1, tol=None)


def kept_summary(problem: Problem) -> dict[str, Any]:
    """What lets ``partial_fit`` go on from a closed form, if that went through a summary."""
    known = problem.J.workspace.summary
    return {"summary": {**vars(known[0]), "weight": problem.encoding.total}} if known else {}


def exact_step(problem: Problem, past: dict[str, Any]) -> tuple[Problem, Summary, bool]:
    """The closed form on all rows so far, through their summary, and whether that is spoiled.

    It is if outliers drown the other rows. A summary has no rows left to audit.
    """
    J = problem.J
    if past and "summary" not in past:
        raise ValueError(
            "partial_fit cannot be exact here: the earlier fit kept no summary of its rows, "
            "because "
            'it did not name optimizer="closed_form", or had far more columns than rows. '
            "Start from an unfitted model, and pass those rows to partial_fit too."
        )
    # A penalty on the summed loss fades as rows arrive, so the summary must do without its help.
    unpenalized = replace(J.penalty, l2=0 * J.penalty.l2)
    summary = replace(
        summarize(replace(J, penalty=unpenalized), 0 * J.survey.ridge),
        weight=problem.encoding.total,
    )
    spoiled, apart = bool(J.outliers and loses_rank(J)), False
    if past:
        earlier = Summary(**past["summary"])
        small, large = np.sort([earlier.squares, summary.squares], axis=0)
        apart = int(np.sum((small > 0) & (large > HARMLESS**2 * small.clip(1)))) > 1
        summary = earlier + summary
    whole = objective_of(summary, J.penalty, J.intercept)
    if apart:
        everything = np.ones((1, whole.shape[1]), bool)
        spoiled |= Hessian(
            whole, whole.at(np.zeros(whole.shape)), whole.blocks[0], everything
        ).factor.singular
    return replace(problem, J=whole), summary, spoiled
