"""Fixtures that take a way out from the solvers, so that it cannot hide a fault."""

import pytest

from sklearn_linear_edu.linalg.factor import Factor
from sklearn_linear_edu.optimizers import inexact
from sklearn_linear_edu.training import auto


@pytest.fixture
def no_fallback(monkeypatch):
    """Leave "auto" only its first attempt, and Newton's method only its first kind of steps."""
    plan = auto.plan

    def first(*arguments):
        attempt = next(plan(*arguments))
        if controls := getattr(attempt.optimizer, "controls", ()):
            attempt = attempt._replace(optimizer=attempt.optimizer.with_controls(controls[0]))
        yield attempt

    monkeypatch.setattr(auto, "plan", first)


@pytest.fixture
def no_closed_form_first(monkeypatch):
    """Make "auto" begin least squares with an iterative solver, as it does on large data."""
    monkeypatch.setattr(auto, "_closed_form_is_fastest", lambda *_: False)


@pytest.fixture
def cut_inexact_steps(monkeypatch):
    """A function after whose call the inexact Newton steps of a fit give up after two."""
    return lambda: monkeypatch.setattr(inexact, "MOST_STEPS", 2)


@pytest.fixture
def no_svd(monkeypatch):
    monkeypatch.setattr(Factor, "_svd", property(lambda self: pytest.fail("it took an SVD")))
