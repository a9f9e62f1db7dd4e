"""What ``fit`` does: read the data, build J and a job, train, keep the result."""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.metrics import r2_score

from ..data import memory
from ..data.rows import Dataset
from ..objective.certificate import certify
from ..objective.cost import Objective
from ..training.diagnosis import diagnose
from ..training.job import UNLIMITED, Job, Record, Result
from ..training.progress import FitProgress
from ..training.train import train
from . import parameters
from .callbacks import Callbacks
from .fingerprint import Fingerprint, fingerprint_of, sampled_schedule
from .fitted import check_same_classes, keep, theta_of, weight_attributes
from .labels import check_numbered_columns
from .problem import COPIES, Problem, build, build_narrow, hold_out, read, solvable, validation_cost
from .targets import Encoding
from .weights import coefficients


def fit(
    model: Any, X: Any, y: Any, init: tuple[Any, Any], metadata: dict[str, Any]
) -> Warning | None:
    """Fit the model in place, and return the warning that the caller should issue, if any."""
    parameters.check_parameters(model)
    val = metadata["X_val"], metadata["y_val"]
    if (val[0] is None) != (val[1] is None):
        raise ValueError("X_val and y_val must be given together.")
    warm = model.warm_start and hasattr(model, "coef_")
    data, held = read(model, X, y, metadata["sample_weight"], reset=not warm), None
    past, kept = getattr(model, "_resume", {}) if warm else {}, {}
    if model.early_stopping and val[0] is None:
        kept["split_seed"] = past.get("split_seed") or 1 + parameters.draw_seed(model)
        data, held = hold_out(model, data, kept["split_seed"])
    check_numbered_columns(X, coef_init=init[0])

    encoding = _encoding(model, data, warm)
    # A warm start continues the previous run only if the data and the settings are unchanged.
    fingerprint = fingerprint_of(model, data, encoding)
    continues = fingerprint is not None and fingerprint.matches(past)
    # A continued run keeps its constants, so that it goes on minimising the same cost.
    if not continues:
        encoding = model._set_constants(data, encoding)
    # Columns may be dropped or merged only if no given weights, data or optimizer depend on them.
    given = any(each is not None for each in (*init, *val))
    may_narrow = not (given or model.warm_start or parameters.optimizer_of(model))
    problem = (may_narrow and build_narrow(model, data, encoding)) or build(model, data, encoding)

    job = replace(job_of(model, problem.J), validation=validation_cost(model, problem, held, *val))
    job = _with_start(model, problem, job, init, warm, continues)
    callbacks = Callbacks(model, "fit", X, y, **metadata)
    return fit_problem(model, problem, job, callbacks, fingerprint, **kept)


def fit_problem(
    model: Any,
    problem: Problem,
    job: Job,
    callbacks: Callbacks,
    fingerprint: Fingerprint | None = None,
    **kept: Any,
) -> Warning | None:
    """Minimise J, store the result in the model, and return the warning to issue, if any.

    ``fingerprint`` and ``kept`` are stored too, for a later warm start.
    """
    result = train_and_keep(model, problem, job, callbacks)
    _keep_for_later_fits(model, problem, job, fingerprint, kept)
    return diagnose(problem.J, job, result, getattr(model, "feature_names_in_", None))


def _encoding(model: Any, data: Dataset, warm: bool) -> Encoding:
    """Return how y becomes J's targets, without the classes of weight 0."""
    encoding, known = model._encode(data, None), getattr(model, "classes_", None)
    # A model saved in format 1 does not list the classes of weight 0, so we reuse its classes.
    if warm and known is not None and np.array_equal(encoding.weighted_classes, known):
        encoding = model._encode(data, known)
    return solvable(model, encoding)


def _with_start(
    model: Any, problem: Problem, job: Job, init: tuple[Any, Any], warm: bool, continues: bool
) -> Job:
    """Return the job, set to start from the weights that were given, or else the fitted ones."""
    if init[0] is not None or init[1] is not None:
        return replace(job, start=theta_of(model, problem, *init, fitted=warm, suffix="_init"))
    if not warm:
        return job
    check_same_classes(model, problem.encoding.classes)
    job = replace(job, start=problem.with_classes_restored(theta_of(model, problem)))
    return continued(model, problem, job) if continues else job


def _keep_for_later_fits(
    model: Any, problem: Problem, job: Job, fingerprint: Fingerprint | None, kept: dict[str, Any]
) -> None:
    """Store what a warm start or ``partial_fit`` needs to go on from this fit."""
    counts = {"seen": problem.encoding.total, "n_rows": problem.J.n_weighted}
    model._resume.update(counts, fingerprint=fingerprint.digest() if fingerprint else "", **kept)
    if fingerprint is not None:
        model._resume.update(sampled_schedule(model))
    if job.optimizer and job.optimizer.direct and job.optimizer.streams:  # the closed form
        from .streaming import kept_summary

        model._resume.update(kept_summary(problem))
    model._keep_more(problem.J)


def job_of(model: Any, J: Objective, streaming: bool = False) -> Job:
    """Translate the model's parameters into a ``Job``, and check that its optimizer suits J."""
    optimizer = parameters.optimizer_of(model, streaming)
    steps = parameters.steps_of(model, optimizer, streaming)
    if not (optimizer and optimizer.is_update_rule):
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
        implied_by=parameters.implying_gradient_descent(model),
        max_iter=None if model.max_iter is None else min(int(model.max_iter), UNLIMITED),
        tol=tol if tol is None or isinstance(tol, str) else float(tol),
        patience=model.n_iter_no_change if model.early_stopping else None,
        tol_only_tightens=model._tol_only_tightens and optimizer is None,
        keep_path=model.keep_path,
        classifies=isinstance(model, ClassifierMixin),
        metric=r2_score if isinstance(model, ClassifierMixin) else model._metric(),
    )


def continued(model: Any, problem: Problem, job: Job) -> Job:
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


def train_and_keep(model: Any, problem: Problem, job: Job, callbacks: Callbacks) -> Result:
    """Run the job with its callbacks and progress bar, and store the result in the model."""
    observers = callbacks.observers(lambda theta: weight_attributes(model, problem, theta))
    if problem.encoding.one_class and problem.J.intercept and not job.steps.streaming:
        result = train(
            problem.J, replace(job, start=problem.one_class_weights(), max_iter=0, tol=None)
        )
        # These weights predict the only class with probability 1, to rounding, so the gap is 0.
        certificate = certify(result.cost, 0.0, problem.J.null_cost, tol=0.0)
        result = replace(result, reason=certificate.reason(), gap=certificate.gap)
    else:
        with FitProgress(type(model).__name__, 0, model.verbose) as bar:
            result = train(problem.J, replace(job, observers=(*observers, bar)))
            bar.end(result.reason)
    keep(model, problem, result)
    callbacks.finish()
    return result
