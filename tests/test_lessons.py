"""Run each lesson, and check what it says about its figures."""

import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import get_scorer

from sklearn_linear_edu.exceptions import DivergenceWarning, SeparationWarning
from sklearn_linear_edu.metrics import confusion_rates

SCORERS = "precision", "recall", "accuracy", "f1"
ROOT = Path(__file__).resolve().parents[1]


@pytest.fixture
def lesson(monkeypatch, tmp_path):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: None)
    monkeypatch.chdir(tmp_path)

    def run(number):
        (script,) = (ROOT / "examples").glob(f"lesson_{number}_*.py")
        names = runpy.run_path(str(script))
        for label in filter(None, plt.get_figlabels()):
            assert f"images/{label}.png" in (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
            for ax in plt.figure(label).axes:
                twins = ax.get_shared_x_axes().get_siblings(ax)
                assert ax.tables or (any(a.get_xlabel() for a in twins) and ax.get_ylabel())
        return SimpleNamespace(**names)

    yield run
    plt.close("all")


def curves(figure, panel):
    """The heights of a panel's lines, by label."""
    return {line.get_label(): line.get_ydata() for line in plt.figure(figure).axes[panel].lines}


def test_every_lesson_is_tested_and_every_picture_exists():
    assert len(list((ROOT / "examples").glob("lesson_*.py"))) == 12
    gallery = (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    pictures = {p.name for p in (ROOT / "docs/images").glob("*") if p.suffix in (".png", ".gif")}
    assert set(re.findall(r"\(images/([\w.]+(?:png|gif))\)", gallery)) <= pictures


def test_1_gradient_descent(lesson):
    s = lesson(1)
    assert_allclose(s.descent.predict([[0], [1]]), s.exact.predict([[0], [1]]), atol=5e-4)
    assert 0.5 < s.limit < 0.65
    assert [w.category for w in s.caught] == [DivergenceWarning]
    slow, middle, fast, diverged = curves("rates", 1).values()
    assert fast[-1] < middle[-1] < slow[-1] < slow[0]
    assert (np.diff(diverged) > 0).all()
    assert np.ptp(np.diff(np.log(middle[10:]))) < 1e-3
    steps = np.diff(s.runs["learning_rate=0.5"].coef_path_[:10, 0])
    assert (steps[1:] * steps[:-1] < 0).all()
    creep, cross = (np.diff(run.coef_path_[:, 0]) for run in s.one_weight.values())
    assert (creep > 0).all() and (cross[1:] * cross[:-1] < 0).all()


def test_2_batches_and_schedules(lesson):
    lesson(2)
    one, twenty, full = curves("batches", 0).values()
    assert one[1] < twenty[1] < full[1]
    assert full[-1] < twenty[100:].min() < twenty[100:].max() < one[100:].min()
    for noisy in (one, twenty):
        assert np.median(noisy[150:]) > 0.7 * np.median(noisy[20:70])
    constant, robbins_monro, inverse_time = curves("batches", 1).values()
    assert 1000 * robbins_monro[-1] < constant[100:].min() < constant[100:].max() < inverse_time[-1]
    one, twenty = curves("updates", 0).values()
    assert np.mean(np.diff(one) > 0) > 0.3 and twenty[-1] < one[len(twenty)]
    low, _, _, _, high, larger = (np.median(gap[30:]) for gap in curves("updates", 1).values())
    assert max(low, larger) < high / 20


def test_3_momentum_to_adam(lesson):
    s, gaps = lesson(3), curves("ravine", 1)
    assert gaps["gradient descent"][-1] > 1000 * gaps["momentum"][-1]
    with pytest.warns(DivergenceWarning):
        s.descend("gd", 1.1 * s.runs["gradient descent"].learning_rate)
    assert s.runs["momentum"].learning_rate > 1.1 * s.runs["gradient descent"].learning_rate
    swing = {name: np.ptp(run.coef_path_[5:15]) for name, run in s.runs.items()}
    assert swing["Nesterov"] < swing["momentum"] / 5
    adam = s.runs["Adam"]
    assert np.diff(adam.coef_path_[:2, 0]) == pytest.approx(np.diff(adam.intercept_path_[:2]))
    hops = np.diff(s.runs["RMSprop"].coef_path_[-8:, 0])
    assert (hops[1:] * hops[:-1] < 0).all()
    assert gaps["RMSprop"][-1] > 100 * gaps["RMSprop"].min()
    assert (np.diff(np.abs(np.diff(s.runs["Adagrad"].intercept_path_))[3:]) < 0).all()


def test_4_bias_and_variance(lesson):
    results = lesson(4).results
    assert results[2].bias2 > 10 * results[2].variance
    assert results[22].variance > 10 * results[22].bias2
    parts = curves("bias", 3)
    assert 0 < parts["total"].argmin() < len(results) - 1
    assert parts["total"].min() > 0.09
    assert_allclose(parts["noise"], 0.09, rtol=0.1)


def test_5_ridge_and_lasso(lesson):
    s = lesson(5)
    assert (s.ridge.coef_ > 0.3).all()
    assert s.lasso.coef_[1] == 0 < s.lasso.coef_[0]
    assert all(weights.all() for weights in curves("paths", 0).values())
    lasso = curves("paths", 1)
    assert min(lasso, key=lambda name: np.flatnonzero(lasso[name])[0]) == "bmi"
    curve, point, grid = np.diff(s.mean_curve)[:, 0], np.diff(s.new_point)[:, 0], s.grid[:, 0]
    assert (point > curve).all()
    assert curve[np.searchsorted(grid, 0.55)] > 3 * curve[np.searchsorted(grid, s.x[:, 0])].max()


def test_6_logistic_regression(lesson):
    s = lesson(6)
    log, squared = curves("saturation", 1).values()
    assert_allclose(log, 1 - s.p)
    assert log.argmax() == 0 and squared[0] < 1e-3
    assert -s.free.intercept_[0] / s.free.coef_[0, 0] == pytest.approx(2, abs=0.05)
    free, penalised = curves("separable", 1).values()
    assert (np.diff(free[10:]) > 0).all() and free[-1] > 1.2 * free[5000]
    assert penalised[-1] == pytest.approx(penalised[5000], rel=1e-3)
    assert [w.category for w in s.caught] == [SeparationWarning]


def test_7_many_classes(lesson):
    s = lesson(7)
    claims = s.one_vs_rest.decision_function([[0, 1.5], [-6, 4], [6, 4], [0, -3]]) > 0
    assert claims.sum(axis=1).tolist() == [0, 2, 2, 2]
    logistic, bayes = curves("generative", 0).values()
    assert s.sizes[:2] == [60, 120]
    assert (bayes[:2] < logistic[:2]).all() and (logistic[-2:] < bayes[-2:]).all()


def test_8_evaluation(lesson):
    s = lesson(8)
    results = s.search.cv_results_
    mean, alphas = results["mean_test_score"], results["param_model__alpha"]
    near = mean >= mean.max() - results["std_test_score"][mean.argmax()] / 2  # of five folds
    assert near.sum() >= 5 and alphas[mean.argmax()] < alphas[s.search.best_index_]
    assert alphas[s.search.best_index_] == alphas[near].max()
    truth = s.y_test, s.search.predict(s.X_test)
    known = confusion_rates(*truth)
    known |= {k: get_scorer(k)(s.search, s.X_test, s.y_test) for k in SCORERS}
    table = {name.split(" (")[0].lower().replace(" ", "_"): v for name, (_, v) in s.rates.items()}
    assert table == pytest.approx(known) and s.FP != s.FN
    assert (s.search.best_estimator_[-1].coef_ == 0).sum() >= 3
    precision, recall = curves("roc", 0).values()
    assert (np.diff(recall) <= 0).all() and precision[-1] > precision[0]
    points = {line.get_label(): line.get_xydata() for line in plt.figure("roc").axes[1].lines}
    assert (points["threshold 0.1"] > points["threshold 0.5"]).all()


def test_9_your_own_optimizer(lesson):
    first, second = lesson(9).checks
    assert not first.passed and "not the sum" in first.hint and second.passed
    gd, _, sign, adaptive = curves("own_rule", 1).values()
    assert sign[15] < gd[15] / 10
    assert sign[-1] > 0.5 * sign[100] and sign[-1] > 100 * adaptive[-1]


def test_10_from_scratch(lesson):
    s = lesson(10)
    assert len(s.descent) == 31 and len(s.minibatch) == 61
    assert_allclose(s.losses, s.softmax.history_["cost"][:-1])
    with pytest.raises(AssertionError):
        s.same("A slip", s.W, 1.001 * s.W)


def test_11_proximal_and_newton(lesson):
    s = lesson(11)
    ista, fista, cd = (run.coef_path_ for run in s.runs.values())
    arrivals = [np.flatnonzero(path[:, 1])[-1] + 1 for path in (fista, ista)]
    assert arrivals[0] < arrivals[1] < len(ista)
    assert (np.count_nonzero(np.diff(cd[:15], axis=0), axis=1) == 1).all()
    lasso, net = (path.coefs[np.abs(path.alphas - 0.3).argmin()] for path in s.paths.values())
    assert np.count_nonzero(lasso) == 1
    assert np.ptp(net[:3]) < 0.1 * net[0] and not net[3:].any()
    gd, lbfgs, newton = curves("newton", 0).values()
    assert newton[-1] < lbfgs[-1] < gd[-1]
    assert np.log(newton[8]) < 1.7 * np.log(newton[7]) < 1.7**2 * np.log(newton[6]) * 0.9


def test_12_your_own_loss(lesson):
    s = lesson(12)
    squared, own = (abs(fit.coef_[0] - 2) for fit in s.fits.values())
    assert own < 0.15 and squared > 0.5
    assert s.message.startswith("Slipped.derivative gives")
    assert s.model.converged_ and s.model.coef_[1] == 0 and s.model.coef_[0] > 1
