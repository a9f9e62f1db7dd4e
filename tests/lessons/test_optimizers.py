"""The claims of the lessons on optimizers."""

import warnings

import matplotlib.pyplot as plt
import numpy as np
import pytest
from numpy.testing import assert_allclose
from pytest import approx
from sklearn.base import clone

from sklearn_linear_edu import Lasso, LinearRegression, LogisticRegression
from sklearn_linear_edu.analysis import compare, trace
from sklearn_linear_edu.exceptions import DivergenceWarning
from sklearn_linear_edu.optimizers import Momentum


def zigzags(path):
    steps = np.diff(path)
    return (steps[1:] * steps[:-1] < 0).all()


def is_fair(runs):
    """Whether the runs of a race share their start, their batches and their budget."""
    histories = [run.history_ for run in runs.values()]
    return len({(h["cost"][0], len(h["cost"]), h["batch_size"][-1]) for h in histories}) == 1


def test_gradient_descent(lesson):
    s = lesson(1)
    assert s.walks[0.1][1] == approx(0.8) and s.walks[0.5][1] == 0
    assert s.walks[1.0] == [1, -1, 1, -1, 1] and (np.diff(np.abs(s.walks[1.1])) > 0).all()
    first, second = s.updates
    assert_allclose([first.gradient, first.weights], [[-7, -3], [0.7, 0.3]])
    assert_allclose(second.weights, [s.w, s.b])
    costs = (
        clone(s.by_hand).set_params(max_iter=1, tol=None).fit([[1], [3]], [2, 4]).history_["cost"]
    )
    assert costs[0] == 5 and s.says(f"the cost has fallen to {costs[1]:.2f}")
    early, late = (line.predict(s.X) - s.y for line in s.lines.values())
    assert (early < 0).mean() > 0.9 and abs(late.mean()) < 1e-3
    assert_allclose([s.lines[200].coef_[0], s.lines[200].intercept_], [2, 3], atol=0.2)
    slow, middle, fast, diverged = s.curves("rates", 1)
    assert fast[-1] < middle[-1] < slow[-1] and (np.diff(slow) < 0).all()
    assert (np.diff(diverged) > 0).all() and np.ptp(np.diff(np.log(middle[10:]))) < 1e-3
    assert zigzags(s.runs["learning_rate=0.5"].coef_path_[:10, 0])
    (warning,) = s.caught
    assert warning.category is DivergenceWarning and "largest stable rate" in str(warning.message)


def test_normal_equations(lesson):
    s = lesson(2)
    assert not s.checks[0] and "N = 100 times too large" in s.checks[0].hint and s.checks[1]
    A = np.array([[0, 1], [1, 1], [2, 1]])
    assert (A.T @ A).tolist() == [[5, 3], [3, 3]] and (A.T @ [1, 3, 4]).tolist() == [11, 8]
    assert_allclose(np.linalg.solve(A.T @ A, [11, 8]), [3 / 2, 7 / 6])
    assert np.ptp(list(s.answers.values()), axis=0).max() < 1e-9
    few, many = s.as_many_steps[10], round(s.as_many_steps[100_000], -3)
    assert s.says(f"{few:.0f} steps", f"about {many:,.0f} steps", f"{8 * 1e10 / 1e9:.0f} GB")
    J = list(s.functions.values())[1][0]
    assert abs(s.ends[0] - s.ends[1]) < 1e-3 and J(s.ends[3]) > J(s.ends[2]) + 0.5
    assert J(s.ends[3]) < min(J(s.ends[3] - 0.01), J(s.ends[3] + 0.01))
    assert_allclose(s.with_copy.coef_[:2], s.answers["NumPy"][0] / 2)


def test_feature_scaling(lesson):
    s = lesson(3)
    assert s.says(f"takes {np.ceil(np.log(0.1) / np.log(0.99)):.0f} steps")
    rule = LinearRegression(optimizer="gd", max_iter=2000, tol=None)
    assert clone(rule).set_params(learning_rate=1.98 / s.steepest).fit(s.X, s.y).n_iter_ == 2000
    with pytest.warns(DivergenceWarning):
        clone(rule).set_params(learning_rate=2.02 / s.steepest).fit(s.X, s.y)
    assert s.steepest > 100 * s.flattest
    assert_allclose(s.curvatures(s.X_scaled), 1)
    (raw,), (scaled,) = s.raw.values(), s.scaled.values()
    assert scaled.learning_rate == 1 and scaled.history_["cost"][1] == approx(
        scaled.history_["cost"][-1]
    )
    assert zigzags(raw.coef_path_[:10, 0]) and raw.intercept_ < s.plain.intercept_ / 2
    assert s.plain.history_["learning_rate"][1] == approx(1 / s.steepest, rel=0.02)
    assert s.plain.gap_ <= 1e-3 and 300 < s.plain.n_iter_ < 1000 and s.pipeline[-1].n_iter_ == 1
    assert s.plain.predict([[6]]) == approx(s.pipeline.predict([[6]]), abs=0.1)


def test_minibatches(lesson):
    s = lesson(4)
    assert_allclose([each.gradient for each in s.updates], [[-2, -2], [-9.6, -3.2]])
    assert_allclose([s.w, s.updates[1].weights], [[1.16, 0.52]] * 2)
    small, _, full = s.curves("batches")
    assert full[-1] > 100 * small[-1] and len(small) == len(full) == 6
    gaps = s.curves("noise_floor")
    assert all(np.median(gap[75:]) > 0.4 * np.median(gap[45:70]) for gap in gaps)
    slow, fast, large_slow, large_fast = (np.median(gap[50:]) for gap in gaps)
    assert large_slow < slow < fast and large_slow < large_fast < fast
    assert gaps[0][1] > gaps[1][1] and gaps[2][1] > gaps[0][1]  # each starts more slowly
    assert is_fair(s.tuned) and is_fair(s.starts)
    constant, *falling = s.curves("schedules", 0)
    assert all(gap[-1] < constant[-1] for gap in falling)
    timid, _, bold = s.curves("schedules", 1)
    assert timid[-1] > timid[0] / 4 and bold[-1] < 1e-6
    assert s.says(f"4,000 terms of $1/t$ add up to only about {sum(1 / np.arange(1, 4001)):.0f}")
    first = trace(s.starts["learning_rate=4"], s.X, s.y, n_updates=1)[0].weights
    assert s.model.cost(s.X, s.y, coef=first[:-1], intercept=first[-1]) > 2 * bold[0]
    rates = (
        LinearRegression(optimizer="sgd", random_state=0).fit(s.X, s.y).history_["learning_rate"]
    )
    assert set(rates[2:] / rates[1:-1]) == {1, 0.5}


def test_momentum(lesson):
    s = lesson(5)
    assert_allclose(s.averages["steady"][:3], [0.1, 0.19, 0.271])
    assert_allclose(s.averages["alternating"][:3], [0.1, -0.01, 0.091])
    assert_allclose([each[-1] for each in s.averages.values()], [1, -1 / 19], rtol=1e-3)
    assert_allclose(s.updates[0].state["M"], s.updates[0].gradient / 10)
    (gd, momentum, nesterov), gaps = s.runs.values(), s.curves("momentum", 3)
    assert is_fair(s.runs) and momentum.learning_rate > nesterov.learning_rate
    assert momentum.learning_rate > 10 * gd.learning_rate and gaps[0][-1] > 0.1
    assert gaps[2][-1] < gaps[1][-1] < gaps[0][-1] / 10 and (np.diff(gaps[1]) > 0).any()
    assert (
        momentum.intercept_path_.max() > nesterov.intercept_path_.max() > 1.1 * nesterov.intercept_
    )

    with pytest.warns(DivergenceWarning):
        clone(nesterov).set_params(learning_rate=momentum.learning_rate).fit(s.X, s.y)

    cells = plt.figure("map").axes[0].images[0].get_array()
    A = np.c_[s.X, np.ones(60)]
    L, betas = np.linalg.eigvalsh(A.T @ A / 60)[-1], np.array(s.betas)[:, None]
    assert (cells.mask == (np.array(s.rates) > 2 / L * (1 + betas) / (1 - betas))).all()
    assert cells[:, 3].min() > cells[0, 3] / 1.5
    assert s.says(rf"best run has $\beta = {s.betas[cells.min(axis=1).argmin()]}$")
    assert (
        cells[-2].min() > 0.9**100 * gaps[0][0] / 100
    )  # the gap is a square, so beta and not its root
    optimizers = {"optimizer": ["gd", Momentum(0.9)], "tune": "learning_rate"}
    easy = compare(s.model, (s.X - s.X.mean()) / s.X.std(), s.y, **optimizers).table()
    assert easy["above the minimum"][0] < easy["above the minimum"][1] / 100


def test_adaptive_rates(lesson):
    s = lesson(6)
    assert_allclose(
        [s.updates[0].state["M"], s.updates[0].state["S"]], [[-0.7, -0.3], [0.049, 0.009]]
    )
    assert_allclose([s.first_step, s.updates[0].step], 0.1)
    assert max(np.abs(each.step).max() for each in s.updates) < 0.101
    assert (s.M_hat > 0).argmax() > (s.gradient > 0).argmax()
    assert s.S_hat[-1] ** 0.5 > 5 * np.abs(s.gradient[-5:]).max() > 100 * abs(s.updates[-1].step[0])
    assert is_fair(s.runs) and is_fair(s.tilted)
    for rule, most in ("adagrad", 1), ("rmsprop", 10**0.5):
        run = s.runs[f"optimizer={rule}"]
        assert np.abs(np.diff(run.coef_path_[:, 0])).max() == approx(most * run.learning_rate)
    gd, _, adam, adagrad, rmsprop = s.curves("ravine", 1)
    assert max(adam[-1], rmsprop[-1]) < gd[-1] and adagrad[-1] < 1e-14
    assert rmsprop[85:].max() > 10 * rmsprop[80:95].min() and rmsprop[85:].max() > rmsprop[85]
    gd, nesterov, adam, adagrad, rmsprop, sign = s.curves("tilted", 1)
    assert adagrad[-1] > gd[-1] and max(nesterov[-1], adam[-1]) < min(rmsprop[-1], sign[-1], gd[-1])
    assert np.mean(sign[-20:]) > 10 * sign[-1]
    own = s.tilted["optimizer=SignMomentum()"]
    assert_allclose(np.abs(np.diff(own.coef_path_, axis=0)), own.learning_rate)


def test_solving_the_lasso(lesson):
    s = lesson(14)
    assert 0 not in s.by_sign and min(s.by_sign) < 0 < max(s.by_sign[-2:])
    assert_allclose(s.proximal, [1, 0.55, 0.235, 0.0145, 0, 0, 0, 0, 0])
    ista, fista, cd = (run.coef_path_ for run in s.runs.values())
    assert ista[-1, 1] == fista[-1, 1] == cd[-1, 1] == 0
    assert np.flatnonzero(fista[:, 1])[-1] < np.flatnonzero(ista[:, 1])[-1]
    assert (np.count_nonzero(np.diff(cd[:15], axis=0), axis=1) == 1).all()
    L = np.linalg.eigvalsh(s.X.T @ s.X / 100)[-1]
    v = ista[0] - s.X.T @ (s.X @ ista[0] - s.y) / 100 / L
    assert_allclose([ista[1], fista[1]], [np.sign(v) * (np.abs(v) - 0.2 / L)] * 2, rtol=0.02)
    arrivals = [np.append(gap < 1e-12, True).argmax() for gap in s.curves("proximal", 3)]
    assert np.argmin(arrivals) == 2 and Lasso(0.2).fit(s.X, s.y).optimizer_ == "cd"
    X, y = s.diabetes.data, s.diabetes.target
    middle = Lasso(s.path.alphas[2:4].mean()).fit(X, y).coef_
    assert_allclose(middle, s.path.coefs[2:4].mean(axis=0), atol=1e-3)
    assert s.order[0] == "bmi" and s.path.alphas[0] == approx(np.abs(X.T @ y).max() / len(y))


def test_newton(lesson):
    s = lesson(15)
    assert s.says(f"{np.log(2):.4f}", f"= {s.errors[1] + np.log(2):.4f}$")
    assert s.errors[3] > 1e-12 > s.errors[4] and s.errors[3] == approx(
        s.errors[2] ** 2 / 2, rel=0.01
    )
    gd, lbfgs, newton = s.curves("newton")
    assert newton[10] < 1e-14 < lbfgs[-1] < gd[-1] and len(gd) == len(newton) == 41
    gap = s.costs - s.lowest
    assert (gap[5:] > 50 * -np.diff(s.costs)[4:]).all() and (s.bound > gap).all()
    assert s.fitted.optimizer_ == "newton" and s.fitted.converged_ and s.fitted.gap_ <= 1e-6
    with warnings.catch_warnings(record=True, action="always") as caught:
        LogisticRegression(optimizer="gd", max_iter=2).fit(s.X, s.y > 0)
    assert len(caught) == 1
