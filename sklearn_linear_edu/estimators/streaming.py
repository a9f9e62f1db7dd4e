"""How ``partial_fit`` handles one chunk. ``past`` is what the model kept from earlier chunks."""

from dataclasses import replace
from typing import Any

import numpy as np

from ..data.outliers import SAFE_DISTANCE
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
    """Return the closed form's summary of the rows, if any, so ``partial_fit`` can continue."""
    known = problem.J.workspace.summary
    return {"summary": {**vars(known[0]), "weight": problem.encoding.total}} if known else {}


def exact_step(problem: Problem, past: dict[str, Any]) -> tuple[Problem, Summary, bool]:
    """Merge this chunk into the summary of all rows so far, for an exact least-squares fit.

    Return the problem on the merged summary, that summary, and whether outliers have spoiled it by
    rounding away the other rows. An ordinary fit could repair that from the rows, but a stream no
    longer has them.
    """
    J = problem.J
    if past and "summary" not in past:
        raise ValueError(
            "partial_fit cannot be exact here: the earlier fit kept no summary of its rows, "
            "because "
            'it did not name optimizer="closed_form", or had far more columns than rows. '
            "Start from an unfitted model, and pass those rows to partial_fit too."
        )
    # A penalty on the summed loss gets relatively weaker as rows arrive, so the summary must be
    # accurate enough even without a penalty.
    unpenalized = replace(J.penalty, l2=0 * J.penalty.l2)
    summary = replace(
        summarize(replace(J, penalty=unpenalized), 0 * J.survey.ridge),
        weight=problem.encoding.total,
    )
    spoiled, scales_differ = bool(J.outliers and loses_rank(J)), False
    if past:
        earlier = Summary(**past["summary"])
        # Check whether several columns are hugely larger in one of the two summaries.
        small, large = np.sort([earlier.squares, summary.squares], axis=0)
        scales_differ = int(np.sum((small > 0) & (large > SAFE_DISTANCE**2 * small.clip(1)))) > 1
        summary = earlier + summary
    whole = objective_of(summary, J.penalty, J.intercept)
    if scales_differ:
        everything = np.ones((1, whole.shape[1]), bool)
        spoiled |= Hessian(
            whole, whole.at(np.zeros(whole.shape)), whole.blocks[0], everything
        ).factor.singular
    return replace(problem, J=whole), summary, spoiled
