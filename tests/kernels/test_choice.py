"""Which form of a loop runs, and what a user is told when the kernels are missing."""

import re
import subprocess
import sys
from functools import wraps
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linear_edu import (
    GeneralizedRegressor,
    Lasso,
    LogisticRegression,
    Ridge,
    losses,
    optimizers,
)
from sklearn_linear_edu.kernels import choice
from sklearn_linear_edu.penalties import L1
from tests.support import traced

rng = np.random.default_rng(0)
X = rng.normal(size=(200, 3))
Y = X @ [1.0, -1.0, 0.5] + rng.normal(size=200)
STEPS = {"max_iter": 3, "tol": None, "random_state": 0, "learning_rate": 0.01, "alpha": 0.01}
BUILT_IN = {"loss": losses.Huber(1.0), "penalty": L1(), "optimizer": optimizers.Adam()}


def runs_in_numpy(**parts):
    with traced() as trace:
        GeneralizedRegressor(**STEPS, **BUILT_IN | parts).fit(X, Y)
    return ("optimizers/epoch.py", "minibatch_epoch") in trace.functions


def test_built_in_classes_run_the_kernel_if_there_is_one():
    assert runs_in_numpy() == (choice.compiled is None)


@pytest.mark.parametrize("part", BUILT_IN)
def test_a_subclass_runs_in_numpy_even_under_our_name(part):
    ours = BUILT_IN[part]
    own_methods = (
        {"prox": lambda self, w, step: L1.prox(self, w, step)} if part == "penalty" else {}
    )
    subclass = type(type(ours).__name__, (type(ours),), own_methods)
    assert runs_in_numpy(**{part: subclass(**ours.get_params())})


def test_a_patched_step_is_the_one_that_runs(monkeypatch):
    stays = wraps(optimizers.Adam.step)(lambda self, g, state, t: (0 * g, 1.0, state))
    monkeypatch.setattr(optimizers.Adam, "step", stays)
    assert not Ridge(optimizer="adam", **STEPS).fit(X, Y).coef_.any()


def test_the_kernels_stand_in_for_every_built_in_loss_and_rule():
    rules = {n for n in optimizers.__all__ if getattr(optimizers, n).is_update_rule}
    assert set(choice.RULES) == rules - {"UpdateRule"}
    assert set(choice.LOSSES) == set(losses.__all__) - {"Loss"}


def test_each_kernel_has_a_stub_and_a_test_against_numpy():
    folder = Path(choice.__file__).parent
    source = "\n".join(path.read_text() for path in folder.glob("*.pxi"))
    kernels = set(re.findall(r"^def ([a-z]\w+)", source, re.MULTILINE))
    stubs = set(re.findall(r"^def (\w+)", (folder / "compiled.pyi").read_text(), re.MULTILINE))
    tests = Path(__file__).with_name("test_equal_to_numpy.py").read_text()
    assert kernels == stubs and "sweep" in kernels
    assert not [name for name in kernels if f'"{name}"' not in tests]


def test_a_fit_does_not_depend_on_what_the_process_did_before():
    code = """
import numpy as np
from sklearn_linear_edu import Lasso, LogisticRegression
X = np.random.default_rng(0).normal(size=(60, 200))
for model in Lasso(0.05), LogisticRegression(optimizer="sgd", max_iter=3, tol=None, random_state=0):
    print(len({model.fit(X, X[:, 0] > 0).coef_.tobytes() for _ in range(30)}))
"""
    assert subprocess.check_output([sys.executable, "-c", code], text=True).split() == ["1", "1"]


@pytest.fixture
def tells_at_once(monkeypatch):
    monkeypatch.setattr(choice, "_seconds_without_kernels", 0.0)
    monkeypatch.setattr(choice, "SECONDS_BEFORE_NOTICE", 1e-12)


def test_missing_kernels_are_mentioned_once(in_numpy, tells_at_once, caplog):
    Lasso(0.01).fit(X, Y)
    Ridge(optimizer="sgd", **STEPS).fit(X, Y)
    (record,) = caplog.records
    assert record.levelname == "WARNING" and "install a C compiler" in record.message


def test_they_are_not_mentioned_where_they_would_not_help(in_numpy, tells_at_once, caplog):
    class MyAdam(optimizers.Adam):
        pass

    Ridge().fit(X, Y)
    LogisticRegression().fit(X, Y > 0)
    Ridge(optimizer=MyAdam(), **STEPS).fit(X, Y)
    assert not caplog.records


# A user's methods mean under SGD what they mean in NumPy.


def one_sided(pick):
    """Errors on the side that ``pick`` keeps count 100 times as much as the others."""

    class OneSided(losses.Loss):
        def value(self, z, y):
            return (pick(z - y, 0.0) ** 2 + 0.01 * (z - y) ** 2) / 2

        def derivative(self, z, y):
            return pick(z - y, 0.0) + 0.01 * (z - y)

    return OneSided()


def by_hand(derivative, rate=0.01, epochs=3):
    A, w = np.c_[X, np.ones(len(X))], np.zeros(4)
    for a, y in zip(np.tile(A, (epochs, 1)), np.tile(Y, epochs), strict=True):
        w -= rate * derivative(a @ w, y) * a
    return w


def by_sgd(loss):
    return GeneralizedRegressor(loss=loss, penalty=None, optimizer="sgd", shuffle=False, **STEPS)


def weights(model):
    return np.append(model.coef_, model.intercept_)


def test_losses_that_differ_only_in_what_they_close_over_differ():
    below, above = (weights(by_sgd(one_sided(f)).fit(X, Y)) for f in (np.maximum, np.minimum))
    assert below[-1] < -0.5 and above[-1] > 0.5
    assert_allclose(above, by_hand(one_sided(np.minimum).derivative))


K = 2


class IntegerPower(losses.Loss):
    def value(self, z, y):
        return 2**-K * (z - y) ** 2

    def derivative(self, z, y):
        return 2**-K * 2 * (z - y)


class AddedMasks(losses.Loss):
    """NumPy adds two masks as "or", so this is the squared loss."""

    def value(self, z, y):
        return ((z > y - 1) + (z < y + 1)) * (z - y) ** 2 / 2

    def derivative(self, z, y):
        return ((z > y - 1) + (z < y + 1)) * (z - y)


@pytest.mark.parametrize(("loss", "factor"), [(IntegerPower(), 0.5), (AddedMasks(), 1.0)])
def test_integers_and_masks_keep_numpys_arithmetic(loss, factor):
    assert_allclose(weights(by_sgd(loss).fit(X, Y)), by_hand(lambda z, y: factor * (z - y)))


scale = np.arange(5.0)


class Scaled(losses.Loss):
    def __init__(self, scale=0.5):
        self.scale = scale

    def value(self, z, y):
        return self.scale * (z - y) ** 2

    def derivative(self, z, y):
        return 2 * self.scale * (z - y)


def test_a_global_named_like_an_attribute_does_not_disturb_a_stream():
    own, ours = by_sgd(Scaled()), by_sgd("squared")
    for _ in range(20):
        own.partial_fit(X, Y)
        ours.partial_fit(X, Y)
    assert_allclose(weights(own), weights(ours))
    assert_array_equal(scale, np.arange(5.0))
