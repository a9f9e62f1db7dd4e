"""One set of properties for every built-in loss, and the minima that other libraries find."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from benchmarks import other_losses
from sklearn_linear_edu import GeneralizedClassifier, GeneralizedRegressor, losses
from sklearn_linear_edu.exceptions import SeparationWarning
from sklearn_linear_edu.losses.derived import Derived

rng = np.random.default_rng(0)
Z, X = 2 * rng.normal(size=(200, 1)), rng.normal(size=(200, 3))
NUMBERS, COUNTS, LABELS = rng.normal(size=Z.shape), rng.poisson(2.0, Z.shape), X[:, :1] < Z
CASES = [
    (losses.Squared(), NUMBERS),
    (losses.Huber(0.7), NUMBERS),
    (losses.Quantile(0.3), NUMBERS),
    (losses.Poisson(), 1.0 * COUNTS),
    (losses.Gamma(), np.exp(NUMBERS)),
    (losses.Tweedie(1.3), COUNTS * np.exp(NUMBERS)),
    (losses.Tweedie(1), 1.0 * COUNTS),
    (losses.Tweedie(2), np.exp(NUMBERS)),
    (losses.NegativeBinomial(1.7), 1.0 * COUNTS),
    (losses.Logistic(), COUNTS.clip(0, 4) / 4),
    (losses.Hinge(), 1.0 * rng.permutation(LABELS)),
    (losses.SquaredHinge(), 1.0 * rng.permutation(LABELS)),
]
NON_SMOOTH = [case for case in CASES if isinstance(case[0], losses.Quantile | losses.Hinge)]
every_loss = pytest.mark.parametrize(("loss", "y"), CASES, ids=lambda v: type(v).__name__)


def slope(f, y):
    return (f(Z + 1e-6, y) - f(Z - 1e-6, y)) / 2e-6


@every_loss
def test_derivatives_match_differences(loss, y):
    assert_allclose(loss.derivative(Z, y), slope(loss.value, y), atol=1e-6)
    assert_allclose(loss.curvature(Z, y), slope(loss.derivative, y), atol=1e-6)


@every_loss
def test_shortcuts_equal_what_is_derived_without_them(loss, y):
    assert_allclose(loss.least(y), loss.value(Derived.best_scores(loss, y), y), atol=1e-12)
    assert_array_equal(loss.recession_direction(y), Derived.recession_direction(loss, y))
    low, high = loss.curvature_bounds
    assert low <= loss.curvature(Z, y).min() and loss.curvature(Z, y).max() <= high
    assert loss.has_corner(y) == isinstance(loss, losses.Quantile | losses.Hinge)


def test_a_target_near_1_needs_no_search_for_its_logarithm(monkeypatch):
    monkeypatch.delattr("sklearn_linear_edu.losses.derived._descend_from_zero")
    y = 1 + np.linspace(1e-7, 1e-3, 200)[:, None]
    assert_allclose(Derived.best_scores(losses.Gamma(), y), np.log(y), rtol=1e-12)


def test_best_scores_are_found_whether_or_not_they_are_logarithms():
    y = np.array([[0.0, 0.5], [1.0, 3.0], [3.0, 1e4]])
    best = Derived.best_scores(losses.Poisson(), y)
    assert_allclose(np.exp(best), y, rtol=1e-12, atol=1e-12)
    assert_allclose(Derived.best_scores(losses.Squared(), y), y, rtol=1e-12)


@pytest.mark.parametrize(("loss", "y"), [case for case in CASES if case[0].all_terms])
def test_the_terms_computed_together_are_those_computed_alone(loss, y):
    alone = loss.value(Z, y), loss.derivative(Z, y), loss.curvature(Z, y)
    assert_allclose(loss.all_terms(Z, y), alone, rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize(("loss", "y"), [case for case in CASES if case[0].has_log_link])
@pytest.mark.parametrize("u", [-0.5, -0.1, 0.1, 0.5])
def test_the_tangent_of_a_nearby_slope_is_as_near_as_the_duality_gap_claims(loss, y, u):
    change = loss.curvature(Z, y) * u
    wanted, touch = loss.derivative(Z, y) + change, Z.copy()
    for _ in range(50):
        touch -= (loss.derivative(touch, y) - wanted) / loss.curvature(touch, y)
    distance = loss.value(Z, y) - loss.value(touch, y) - wanted * (Z - touch)
    assert (distance <= loss.tangent_gap(Z, y, u + 0 * Z, change) * u * change).all()
    assert loss.tangent_gap(Z, y, u + 0 * Z, change) == 1


@pytest.mark.parametrize(("loss", "y"), NON_SMOOTH)
def test_a_smoothed_kink_is_the_envelope_and_lies_below(loss, y):
    formula, found = loss.smoothed(0.8), Derived.smoothed(loss, 0.8)
    assert 10 < np.count_nonzero(formula.curvature(Z, y)) < 190
    for method in ("value", "derivative", "curvature"):
        assert_allclose(getattr(formula, method)(Z, y), getattr(found, method)(Z, y), atol=1e-5)
    assert (formula.value(Z, y) <= loss.value(Z, y)).all()


@pytest.mark.filterwarnings("ignore::Warning:(skglm|numba)")
@pytest.mark.parametrize(
    "name",
    [
        *("poisson", "quantile", "hinge", "squared_hinge"),
        *(pytest.param(name, marks=pytest.mark.slow) for name in ("huber", "group_lasso")),
    ],
)
def test_the_minimum_is_the_peers(name):
    ours, X, y = other_losses.problem(name, 300, 20, seed=1)
    theirs = other_losses.peer(name, 300, 20, tol=1e-9).fit(X, y)
    assert abs(other_losses.excess(ours.fit(X, y), theirs, X, y)) <= 1e-6
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)


@pytest.mark.parametrize(
    ("loss", "y", "message"),
    [
        ("poisson", NUMBERS, "Poisson loss needs targets of 0 or more"),
        ("logistic", COUNTS, "from 0 to 1"),
        ("hinge", NUMBERS, "of 0 or 1"),
        ("softmax", COUNTS, "Use it in GeneralizedClassifier"),
        (losses.Huber(0), NUMBERS, "delta must be above 0"),
        (losses.Quantile(1), NUMBERS, "between 0 and 1"),
        ("hubert", NUMBERS, "one of"),
    ],
)
def test_what_makes_no_sense_is_refused(loss, y, message):
    with pytest.raises(ValueError, match=message):
        GeneralizedRegressor(loss=loss).fit(X, y[:, 0])


def test_a_category_with_no_counts_has_no_minimum():
    rare = np.arange(200) < 9
    with pytest.warns(SeparationWarning, match="counts of 0.*column 3 grows"):
        GeneralizedRegressor(0, loss="poisson").fit(np.c_[X, rare], COUNTS[:, 0] * ~rare)


def test_probabilities_exist_only_where_the_loss_gives_them():
    names = ["logistic", "softmax", "hinge", "squared_hinge", "squared"]
    has = [hasattr(GeneralizedClassifier(loss=name), "predict_proba") for name in names]
    assert has == [True, True, False, False, False]


@pytest.mark.parametrize("code", [-1e4, 1e8, 1e20])
@pytest.mark.parametrize(
    ("loss", "optimizer"),
    [(losses.Quantile(0.8), "auto"), *(("huber", name) for name in ("auto", "fista", "gd"))],
)
def test_how_far_out_a_target_is_makes_no_difference(loss, optimizer, code):
    y, far = X[:, 0] + NUMBERS[:, 0], np.arange(200) % 20 == 0
    model = GeneralizedRegressor(0.01, loss=loss, penalty="l1")
    expected = model.fit(X, np.where(far, 20 * np.sign(code), y)).predict(X)
    model.set_params(optimizer=optimizer).fit(X, np.where(far, code, y))
    assert_allclose(model.predict(X), expected, atol=0.2 if optimizer == "gd" else 0.01)
    assert model.history_["cost"][-1] == pytest.approx(model.cost(X, np.where(far, code, y)))


def test_far_targets_that_a_feature_explains_are_fitted():
    rare = np.arange(200) < 9
    model = GeneralizedRegressor(0, loss="huber").fit(np.c_[X, rare], NUMBERS[:, 0] + 1e6 * rare)
    assert model.coef_[3] == pytest.approx(1e6, abs=2)


def test_l1_gives_exact_zeros_under_a_kink():
    for alpha in np.linspace(0.3, 0.6, 7):
        model = GeneralizedClassifier(alpha, loss="hinge", penalty="l1").fit(X, LABELS[:, 0])
        assert not ((model.coef_ != 0) & (np.abs(model.coef_) < 1e-9)).any()
