"""What ``fit`` and ``partial_fit`` do: read the data, build J and a job, train, keep the result."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin

from .._typing import Array
from ..data import memory
from ..objective.certificate import certify
from ..objective.cost import Objective
from ..optimizers import ClosedForm, UpdateRule
from ..training.diagnosis import diagnose, spoiled_stream
from ..training.job import UNLIMITED, Job, Record, Result
from ..training.progress import ProgressBar
from ..training.train import train
from . import parameters, resume
from .compat import Callbacks
from .fitted import check_same_classes, keep, theta_of, weight_attributes
from .labels import check_numbered_columns
from .problem import COPIES, Problem, build, build_narrow, hold_out, read, solvable, validation_cost
from .streaming import exact_step, kept_summary, rule_step
from .weights import coefficients


def fit(
    model: Any, X: Any, y: Any, init: tuple[Any, Any], metadata: dict[str, Any]
) -> Warning | None:
    """Fit the model in place, and return the warning that the caller should issue, if any."""
    parameters.check_parameters(model)
    sample_weight, val = metadata["sample_weight"], (metadata["X_val"], metadata["y_val"])
    if (val[0] is None) != (val[1] is None):
        raise ValueError("X_val and y_val must be given together.")
    warm = model.warm_start and hasattr(model, "coef_")
    data, held = read(model, X, y, sample_weight, reset=not warm), None
    past, kept = getattr(model, "_resume", {}) if warm else {}, {}
    if model.early_stopping and val[0] is None:
        kept["split_seed"] = past.get("split_seed") or 1 + parameters.draw_seed(model)
        data, held = hold_out(model, data, kept["split_seed"])
    encoding, known = model._encode(data, None), getattr(model, "classes_", None)
    # A model saved in format 1 does not list the classes of weight 0, so we reuse its classes.
    if warm and known is not None and np.array_equal(encoding.weighted_classes, known):
        encoding = model._encode(data, known)
    encoding = solvable(model, encoding)
    given = any(each is not None for each in (*init, *val))
    # Columns may be dropped or merged only if no given weights, data or optimizer depend on them.
    may_narrow = not (given or model.warm_start or parameters.optimizer_of(model))
    check_numbered_columns(X, coef_init=init[0])
    # A warm start continues the previous run only if the data and the settings are unchanged.
    fingerprint = resume.fingerprint(model, data, encoding)
    continues = fingerprint is not None and fingerprint == past.get("fingerprint")
    continues = continues and resume.same_schedule(model, past)
    # A continued run keeps its constants, so that it goes on minimising the same cost.
    if not continues:
        encoding = model._set_constants(data, encoding)
    problem = (may_narrow and build_narrow(model, data, encoding)) or build(model, data, encoding)
    job = job_of(model, problem.J)
    if validation := validation_cost(model, problem, held, *val):
        job = replace(job, validation=validation)
    if init[0] is not None or init[1] is not None:
        job = replace(job, start=theta_of(model, problem, *init, fitted=warm, suffix="_init"))
    elif warm:
        check_same_classes(model, problem.encoding.classes)
        job = replace(job, start=problem.with_classes_restored(theta_of(model, problem)))
        if continues:
            job = _continued(model, problem, job)
    result = _train(model, problem, job, Callbacks(model, "fit", X, y, **metadata))
    model._resume.update(
        seen=problem.encoding.total,
        n_rows=problem.J.n_weighted,
        fingerprint=fingerprint or "",
        **kept,
    )
    if fingerprint is not None:
        model._resume.update(resume.schedule_marks(model))
    if isinstance(job.optimizer, ClosedForm):
        model._resume.update(kept_summary(problem))
    model._keep_more(problem.J)
    return diagnose(problem.J, job, result, getattr(model, "feature_names_in_", None))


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
        job = rule_step(_continued(model, problem, job) if past else job, past)
    result = _train(model, problem, job, Callbacks(model, "partial_fit", X, y, **metadata))
    model._resume.update(counts, **kept)
    names = getattr(model, "feature_names_in_", None)
    if not spoiled:
        return diagnose(chunk, job, result, names)
    model.stop_reason_, model.converged_, model.gap_ = "stalled", False, np.nan
    return spoiled_stream(chunk, problem.J, names)


def job_of(model: Any, J: Objective, streaming: bool = False) -> Job:
    """Translate the model's parameters into a ``Job``, and check that its optimizer suits J."""
    optimizer = parameters.optimizer_of(model, streaming)
    steps = parameters.steps_of(model, optimizer, streaming)
    if not isinstance(optimizer, UpdateRule):
        memory.require(
            2 * COPIES * J.shape[0] * J.shape[1],
            f"A solver's working copies of {J.shape[0] * J.shape[1]:,} weights",
            'Use fewer columns or outputs, or optimizer="sgd", which needs half as much.',
        )
    parameters.check_pair(optimizer, J, steps, model.early_stopping)
    tol = model._tolerance()
    return Job(
        optimizer=optimizer,
        steps=steps,
        max_iter=None if model.max_iter is None else min(int(model.max_iter), UNLIMITED),
        tol=tol if tol is None or isinstance(tol, str) else float(tol),
        patience=model.n_iter_no_change if model.early_stopping else None,
        tol_only_tightens=model._tol_only_tightens and optimizer is None,
        keep_path=model.keep_path,
        classifies=isinstance(model, ClassifierMixin),
    )


def _continued(model: Any, problem: Problem, job: Job) -> Job:
    """Return the job, set to continue the last fit's history and its update rule's state."""
    same_rule = job.optimizer is not None and job.optimizer.name == model.optimizer_
    steps = replace(job.steps, resume=model._resume.get("rule") if same_rule else None)
    path = None
    if hasattr(model, "coef_path_"):
        K, D = np.atleast_2d(coefficients(model)).shape
        parts = model.coef_path_.reshape(-1, K, D), model.intercept_path_.reshape(-1, K, 1)
        path = problem.restrict(np.concatenate(parts[: 1 + int(model.fit_intercept)], axis=2))
    return replace(
        job, steps=steps, earlier=Record(model.history_, path), level=model._resume["level"]
    )


def _train(model: Any, problem: Problem, job: Job, callbacks: Callbacks) -> Result:
    """Run the job with its callbacks and progress bar, and store the result in the model."""
    observers = callbacks.observers(lambda theta: weight_attributes(model, problem, theta))
    bar = ProgressBar(type(model).__name__) if model.verbose else None
    if problem.encoding.one_class and problem.J.intercept and not job.steps.streaming:
        result = train(
            problem.J, replace(job, start=problem.one_class_weights(), max_iter=0, tol=None)
        )
        # These weights predict the only class with probability 1, to rounding, so the gap is 0.
        certificate = certify(result.cost, 0.0, problem.J.null_cost, tol=0.0)
        result = replace(result, reason=certificate.reason(), gap=certificate.gap)
    else:
        observers = (*observers, bar) if bar else observers
        result = train(problem.J, replace(job, observers=observers) if observers else job)
    if bar:
        bar.close(result.reason)
    keep(model, problem, result)
    callbacks.finish()
    return result
