"""The rows of docs/conversions.md, each against scikit-learn itself."""

import subprocess

import numpy as np
import pytest
import sklearn.linear_model as theirs
from numpy.testing import assert_allclose
from sklearn.multioutput import MultiOutputRegressor
from sklearn.preprocessing import scale

from sklearn_linear_edu import (
    ElasticNet,
    GeneralizedRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    Ridge,
)
from sklearn_linear_edu.analysis import regularization_path

rng = np.random.default_rng(0)
X = rng.normal(size=(60, 4)) + 1
Y = X @ [1, -2, 0, 0.5] + rng.normal(size=60)
STEPS = {"max_iter": 3, "tol": None, "shuffle": False}
THEIR_STEPS = {"learning_rate": "constant", "eta0": 0.01, **STEPS}
OUR_STEPS = {"optimizer": "sgd", "alpha_scale": "mean", "learning_rate": 0.01, **STEPS}


def test_sgd_regressor():
    expected = theirs.SGDRegressor(alpha=0.1, **THEIR_STEPS).fit(X, Y)
    assert_allclose(ElasticNet(0.1, l1_ratio=0, **OUR_STEPS).fit(X, Y).coef_, expected.coef_)


def test_sgd_classifier():
    y = np.digitize(Y, [-1, 1])
    expected = theirs.SGDClassifier("log_loss", alpha=0.1, **THEIR_STEPS).fit(X, y)
    model = LogisticRegression(0.1, multi_class="ovr", **OUR_STEPS).fit(X, y)
    assert_allclose(model.predict_proba(X), expected.predict_proba(X))


def test_their_sample_weights_are_not_normalised():
    weight = rng.uniform(1, 3, 60)
    expected = theirs.SGDRegressor(alpha=0.1, **THEIR_STEPS).fit(X, Y, sample_weight=weight)
    steps = {**OUR_STEPS, "learning_rate": 0.01 * weight.mean()}
    model = ElasticNet(0.1 / weight.mean(), l1_ratio=0, **steps).fit(X, Y, weight)
    assert_allclose(model.coef_, expected.coef_)


def test_their_default_schedules_as_functions():
    expected = theirs.SGDRegressor(alpha=0.1, **STEPS).fit(X, Y)
    model = ElasticNet(0.1, l1_ratio=0, schedule=lambda t: t**-0.25, **OUR_STEPS).fit(X, Y)
    assert_allclose(model.coef_, expected.coef_)
    alpha, rate = 0.1, 0.1**-0.25
    expected = theirs.SGDClassifier("log_loss", alpha=alpha, **STEPS).fit(X, Y > 0)
    steps = {
        **OUR_STEPS,
        "learning_rate": rate,
        "schedule": lambda t: 1 / (1 + alpha * rate * (t - 1)),
    }
    assert_allclose(LogisticRegression(alpha, **steps).fit(X, Y > 0).coef_, expected.coef_)


@pytest.mark.parametrize("solver", ["lsqr", "sparse_cg", "lbfgs"])
def test_iterative_ridge_solvers_are_auto(solver):
    params = {"alpha": 3.0, "positive": solver == "lbfgs"}
    expected = theirs.Ridge(solver=solver, tol=1e-12, **params).fit(X, Y)
    assert_allclose(Ridge(**params).fit(X, Y).coef_, expected.coef_, atol=1e-4)


def test_lasso_path():
    alphas, coefs, _ = theirs.lasso_path(X, Y, alphas=[1, 0.1, 0.01], tol=1e-12, max_iter=10**4)
    path = regularization_path(Lasso(fit_intercept=False), X, Y, alphas=alphas)
    assert_allclose(path.coefs.T, coefs, atol=1e-8)


def test_ransac_needs_min_samples():
    with pytest.raises(ValueError, match="min_samples"):
        theirs.RANSACRegressor(LinearRegression()).fit(X, Y)
    ours = theirs.RANSACRegressor(LinearRegression(), min_samples=5, random_state=0).fit(X, Y)
    assert_allclose(ours.predict(X), theirs.RANSACRegressor(random_state=0).fit(X, Y).predict(X))


def test_several_targets_share_one_count_of_iterations():
    two = np.column_stack([Y, X[:, 0]])
    assert (np.shape(Lasso().fit(X, two).n_iter_), len(theirs.Lasso().fit(X, two).n_iter_)) == (
        (),
        2,
    )
    apart = MultiOutputRegressor(Lasso(0.1)).fit(X, two)
    assert_allclose(apart.predict(X), Lasso(0.1).fit(X, two).predict(X))


def test_a_warm_start_refuses_new_labels():
    with pytest.raises(ValueError, match="warm_start=False"):
        LogisticRegression(warm_start=True).fit(X, Y > 0).fit(X, 5 + (Y > 0))


FACTOR = np.array([0.0, 1, 2, 5])
SHARE = 0.3 + 0.7 / Y.std()
IN_R = """
rows <- as.matrix(read.table(file("stdin")))
fit <- glmnet::glmnet(rows[, 1:4], rows[, 5], lambda = 0.05, thresh = 1e-14, %s)
cat(sprintf("%%.12g", unlist(lapply(c(fit$beta), as.matrix))))
"""


@pytest.mark.slow
@pytest.mark.parametrize(
    "arguments, y, model",
    [
        ("alpha = 1", Y, Lasso(0.05)),
        ("alpha = 0.3", Y, ElasticNet(0.05 * SHARE, l1_ratio=0.3 / SHARE)),
        ("penalty.factor = c(0, 1, 2, 5)", Y, Lasso(0.05, penalty_factor=FACTOR / FACTOR.mean())),
        ("lower.limits = 0", Y, Lasso(0.05, positive=True)),
        *(
            (
                f"'{family}', alpha = 0.3",
                y,
                LogisticRegression(0.05, l1_ratio=0.3, alpha_scale="mean"),
            )
            for family, y in [("binomial", Y > 0), ("multinomial", np.digitize(Y, [-1, 1]))]
        ),
        (
            "'poisson', alpha = 0.3",
            np.rint(np.exp(Y / 3)),
            GeneralizedRegressor(0.05, loss="poisson", penalty="elasticnet", l1_ratio=0.3),
        ),
    ],
)
def test_glmnets_lambda(arguments, y, model):
    """Needs R with glmnet: apt-get install r-cran-glmnet."""
    table = "\n".join(" ".join(map(str, row)) for row in np.c_[X, y])
    printed = subprocess.check_output(["Rscript", "-e", IN_R % arguments], input=table, text=True)
    coef = model.fit(scale(X), y).coef_ / X.std(axis=0)
    assert_allclose(coef.ravel(), np.array(printed.split(), float), atol=1e-5)
