"""What ``partial_fit`` does with a chunk. ``past`` is what the model kept from earlier chunks."""

from dataclasses import replace
from typing import Any

import numpy as np

from .._typing import Array
from ..data.outliers import SAFE_DISTANCE
from ..data.summary import Summary
from ..objective.hessian import Hessian
from ..objective.summary import objective_of, summarize
from ..optimizers import ClosedForm
from ..outliers.hidden_descent import loses_rank
from ..training.diagnosis import diagnose, spoiled_stream
from ..training.job import Job
from . import parameters
from .callbacks import Callbacks
from .fitted import theta_of
from .fitting import continued, job_of, train_and_keep
from .problem import Problem, build, read


def partial_fit(
    model: Any, X: Any, y: Any, classes: Array | None, metadata: dict[str, Any]
) -> Warning | None:
    """Update the model in place with one chunk, and return the warning to issue, if any."""
    parameters.check_parameters(model)
    if model.early_stopping:
        raise ValueError("partial_fit makes one pass, so it cannot use early_stopping=True.")
    fitted, past = hasattr(model, "coef_"), getattr(model, "_resume", {})
    data = read(model, X, y, metadata["sample_weight"], reset=not fitted)
    encoding = model._encode(data, classes)
    if encoding.total == 0:  # the rows are as good as absent
        model.__dict__.update({} if classes is None else {"classes_": classes})
        return None
    encoding, kept = model._set_stream_constants(data, encoding)
    problem = build(model, data, encoding, past.get("seen", 0.0))
    job = replace(
        job_of(model, problem.J, streaming=True),
        start=problem.with_classes_restored(theta_of(model, problem)) if fitted else None,
    )
    counts = {
        "seen": past.get("seen", 0.0) + encoding.total,
        "n_rows": past.get("n_rows", 0) + problem.J.n_weighted,
    }
    chunk, spoiled = problem.J, False
    if isinstance(job.optimizer, ClosedForm):
        problem, summary, spoiled = exact_step(problem, past)
        counts["summary"] = dict(vars(summary))
    else:
        job = rule_step(continued(model, problem, job) if past else job, past)
    result = train_and_keep(model, problem, job, Callbacks(model, "partial_fit", X, y, **metadata))
    model._resume.update(counts, **kept)
    names = getattr(model, "feature_names_in_", None)
    if not spoiled:
        return diagnose(chunk, job, result, names)
    model.stop_reason_, model.converged_, model.gap_ = "stalled", False, np.nan
    return spoiled_stream(chunk, problem.J, names)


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
