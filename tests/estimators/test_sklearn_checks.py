"""scikit-learn's own checks, for every estimator with every optimizer that it takes."""

import pytest
from sklearn.utils.estimator_checks import check_estimator

from sklearn_linear_edu import (
    ElasticNet,
    GammaRegressor,
    GeneralizedClassifier,
    GeneralizedRegressor,
    Lasso,
    LinearRegression,
    LogisticRegression,
    PoissonRegressor,
    QuantileRegressor,
    Ridge,
    TweedieRegressor,
)
from tests.support import FOR_SMOOTH_LOSSES

MINIBATCH = {"sgd", "momentum", "nesterov", "adagrad", "rmsprop", "adam", "saga"}
REFUSED = {
    Lasso: {"closed_form", "lbfgs"},
    ElasticNet: {"closed_form", "lbfgs"},
    LogisticRegression: {"closed_form", "lars"},
}
ESTIMATORS = [LinearRegression, Ridge, Lasso, ElasticNet, LogisticRegression]
#: Checked by default, beside "auto". The other pairs are marked slow.
QUICK = {(Lasso, "adam"), (Lasso, "gd"), (Lasso, "saga"), (Lasso, "fista"), (Lasso, "lars")}
QUICK |= {(LogisticRegression, name) for name in ("newton", "lbfgs", "cd")}


def pairs():
    for name in ["auto", *FOR_SMOOTH_LOSSES]:
        for cls in (cls for cls in ESTIMATORS if name not in REFUSED.get(cls, ())):
            marks = () if name == "auto" or (cls, name) in QUICK else pytest.mark.slow
            yield pytest.param(cls, name, marks=marks, id=f"{cls.__name__}-{name}")


# The checks' data is unscaled, so gradient methods rightly warn on some of it.
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(("cls", "name"), list(pairs()))
def test_check_estimator(cls, name):
    expected = {
        f"check_sample_weight_equivalence_on_{kind}_data": "repeated rows make other batches"
        for kind in ("dense", "sparse")
        if name in MINIBATCH
    }
    check_estimator(cls(optimizer=name), expected_failed_checks=expected)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "model",
    [
        GeneralizedRegressor(),
        GeneralizedClassifier(),
        *(
            pytest.param(model, marks=pytest.mark.slow)
            for model in (
                GeneralizedRegressor(loss="huber", penalty="elasticnet"),
                GeneralizedRegressor(loss="poisson"),
                GeneralizedClassifier(loss="squared_hinge"),
                GeneralizedClassifier(loss="softmax"),
            )
        ),
    ],
    ids=str,
)
def test_the_generalized_estimators(model):
    negative = {"check_regressor_multioutput": "it passes a negative y, whatever the tags say"}
    check_estimator(model, expected_failed_checks=negative if model.loss == "poisson" else {})


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "model",
    [
        *(PoissonRegressor(), GammaRegressor(), TweedieRegressor(), QuantileRegressor()),
        pytest.param(TweedieRegressor(0.1, power=1.5, l1_ratio=0.5), marks=pytest.mark.slow),
    ],
    ids=str,
)
def test_the_estimators_of_other_losses(model):
    check_estimator(model)
