"""Saved models: round trips, and the files that every later version must load."""

import gzip
import io
import pickle
import subprocess
import sys
import tarfile
from copy import deepcopy
from itertools import product
from pathlib import Path

import joblib
import numpy as np
import pytest
import skops.io
from numpy.testing import assert_allclose, assert_array_equal

from sklearn_linear_edu import Lasso, LogisticRegression, Ridge
from sklearn_linear_edu.estimators.resume import FORMAT
from sklearn_linear_edu.losses import Quantile
from sklearn_linear_edu.optimizers import Adam

X = np.random.default_rng(0).normal(size=(60, 3))
Y = np.arange(60) % 3


def through_joblib(model):
    joblib.dump(model, file := io.BytesIO())
    return joblib.load(io.BytesIO(file.getvalue()))


def through_skops(model):
    data = skops.io.dumps(model)
    untrusted = skops.io.get_untrusted_types(data=data)
    assert {name.rsplit(".", 1)[1] for name in untrusted} <= {type(model).__name__, "Adam"}
    return skops.io.loads(data, trusted=untrusted)


@pytest.mark.parametrize(
    "trip", [lambda m: pickle.loads(pickle.dumps(m)), through_joblib, through_skops]
)
@pytest.mark.parametrize(
    "model", [LogisticRegression(optimizer=Adam(0.8)), Lasso(0.1), Ridge(optimizer="closed_form")]
)
def test_a_loaded_model_carries_on_as_the_original(trip, model):
    loaded = trip(model.fit(X, Y))
    assert_array_equal(loaded.predict(X), model.predict(X))
    for each in (model, loaded):
        each.set_params(random_state=0).partial_fit(X[:50], Y[:50])
    assert_array_equal(loaded.coef_, model.coef_)


def test_fitted_state_is_plain_and_does_not_grow_with_the_data():
    def plain(value):
        if isinstance(value, dict):
            return all(map(plain, value.values()))
        return isinstance(value, np.ndarray | np.number | int | float | str | None)

    for model in (Ridge(optimizer="closed_form"), Ridge(optimizer="adam", max_iter=2, tol=None)):
        assert plain(vars(model.fit(X, Y)))
        size = len(pickle.dumps(model))
        assert len(pickle.dumps(model.fit(np.tile(X, (50, 1)), np.tile(Y, 50)))) < size + 20


RECORDED = [f"format_{number}" for number in range(1, FORMAT + 1)]
RECORDED += [f"{name}_objects" for name in RECORDED[1:]]  # format 1 had no losses or searches


@pytest.mark.parametrize("name", RECORDED)
def test_the_models_of_every_format_load_whole(name):
    path = Path(__file__).parents[1] / "pickles" / f"{name}.pkl.gz"
    for entry in pickle.loads(gzip.decompress(path.read_bytes())):
        model, X = entry["model"], entry["X"]
        method = "predict" if "predict" in entry else "transform"
        assert_allclose(getattr(model, method)(X), entry[method], atol=1e-12)
        assert entry.get("names", set()) | set(model.get_params(deep=False)) <= set(vars(model))
        if "best_params" in entry:
            assert model.best_params_ == entry["best_params"]
            assert model.cv_results_["mean_test_score"].max() == entry["best_score"]
        if "cost" in entry:
            assert model.cost(X, entry["y"]) == pytest.approx(entry["cost"], rel=1e-12)
        if name == "format_2_objects" and getattr(model, "loss", None) == "huber":
            assert (model.alpha_, model.loss_.delta) == (1e-4, 1.0)
        if "warm_started" in entry:
            again = deepcopy(model).fit(X, entry["y"])
            assert_allclose(again.coef_, entry["warm_started"], atol=1e-9)
        if "carried_on" in entry:
            found = [deepcopy(model).partial_fit(X, y).coef_ for y in on_either_side(entry)]
            nearest = entry["carried_on"].clip(np.min(found, axis=0), np.max(found, axis=0))
            assert_allclose(nearest, entry["carried_on"], atol=1e-9)


def on_either_side(entry):
    """Yield y, with the rows that lie on the quantile loss's corner moved to each side of it.

    The last bit of such a row's score decides its subgradient, and differs between processors.
    The recorded step must lie between the steps from these targets.
    """
    model, y = entry["model"], entry["y"]
    if not isinstance(getattr(model, "loss_", None), Quantile):
        yield y
        return
    on_corner = np.abs(model.predict(entry["X"]) - y) < 1e-12
    for sides in product([-1e-11, 1e-11], repeat=on_corner.sum()):
        moved = y.copy()
        moved[on_corner] += sides
        yield moved


SAVE_RESULTS = """
import pickle, sys, numpy as np, sklearn_linear_edu as e
from sklearn_linear_edu import analysis, inference
X = np.random.default_rng(0).normal(size=(60, 3))
saved = {"file": e.__file__, "results": []}
classifiers = [(e.LogisticRegression(0), np.arange(60) % k) for k in (2, 3)]
for model, y in [(e.Ridge(0), X[:, 0] ** 3), *classifiers]:
    report, belief = (f(model.fit(X, y), X, y) for f in (inference.summary, inference.posterior))
    path = analysis.regularization_path(model, X, y, alphas=[1, 9])
    interval = belief.predict_interval(X)
    saved["results"].append((report, str(report), belief, interval, path, path.coefs.tolist()))
sys.stdout.buffer.write(pickle.dumps(saved))
"""


def saved_by_the_first_release(script, folder):
    archive = subprocess.check_output(["git", "archive", "2a98489"], cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=io.BytesIO(archive)) as release:
        release.extractall(folder)
    saved = pickle.loads(subprocess.check_output([sys.executable, "-c", script], cwd=folder))
    assert Path(saved["file"]).is_relative_to(folder)
    return saved


@pytest.mark.slow
def test_results_that_the_first_release_saves_load_whole(tmp_path):
    saved = saved_by_the_first_release(SAVE_RESULTS, tmp_path)
    for report, text, belief, interval, path, coefs in saved["results"]:
        assert str(report) == text
        assert_allclose(belief.predict_interval(X), interval, atol=1e-12)
        assert path.coefs.tolist() == coefs


SAVE_WARM_STARTS = """
import pickle, sys, numpy as np, sklearn_linear_edu as e
from own_schedule import decay
X = np.random.default_rng(0).normal(size=(60, 3))
steps = {"optimizer": "sgd", "warm_start": True, "max_iter": 1, "tol": None, "random_state": 0}
models = [e.Ridge(np.float64(2), **steps), e.Ridge(schedule=decay, **steps)]
saved = {"file": e.__file__, "models": [model.fit(X, np.arange(60) % 3) for model in models]}
sys.stdout.buffer.write(pickle.dumps(saved))
"""


@pytest.mark.slow
def test_warm_starts_that_the_first_release_saves_under_this_python_go_on(tmp_path, monkeypatch):
    (tmp_path / "own_schedule.py").write_text("def decay(t):\n    return t**-0.5\n")
    monkeypatch.syspath_prepend(tmp_path)
    models = saved_by_the_first_release(SAVE_WARM_STARTS, tmp_path)["models"]
    assert [model.fit(X, Y).n_iter_ for model in models] == [2, 2]


def test_a_warm_start_goes_on_though_its_schedule_has_other_bytecode():
    """Another version of Python compiles the same function to other bytecode."""
    settings = {"optimizer": "sgd", "warm_start": True, "random_state": 0, "tol": None}
    model = Ridge(schedule=lambda t: 1 / t, max_iter=1, **settings).fit(X, Y)
    assert model.set_params(schedule=lambda t: 1 / float(t)).fit(X, Y).n_iter_ == 2


def test_a_later_format_is_refused():
    model = Ridge().fit(X, Y)
    model._resume["format"] = FORMAT + 1
    with pytest.raises(ValueError, match="Upgrade"):
        pickle.loads(pickle.dumps(model))


def test_a_warm_start_goes_on_whatever_route_a_script_names():
    settings = {"optimizer": "sgd", "warm_start": True, "random_state": 0, "tol": None}
    model = LogisticRegression(max_iter=1, **settings).fit(X, Y)
    assert model.set_params(solver="saga").fit(X, Y).n_iter_ == 2
