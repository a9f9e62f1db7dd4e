"""Fits of wide, sparse data that leave out or merge columns."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier

from sklearn_linear_edu import ElasticNet, Lasso, LogisticRegression, Ridge
from sklearn_linear_edu.estimators import fitting
from tests.support import classes, text

NARROWED = [
    Ridge(0.5),
    Lasso(0.02),
    ElasticNet(0.02, fit_intercept=False),
    LogisticRegression(keep_path="epoch"),
    LogisticRegression(2, l1_ratio=1, class_weight="balanced"),
    LogisticRegression(l1_ratio=0.5, multi_class="ovr"),
]


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("model", NARROWED, ids=repr)
def test_fewer_columns_give_the_same_fit(model, dtype, monkeypatch):
    X, z = text()
    X, y = X.astype(dtype), classes(z, 3) if is_classifier(model) else z
    weight, widths, build = np.arange(len(y)) % 4, [], fitting.build_narrow

    def spy(*arguments):
        widths.append((problem := build(*arguments)).J.shape[1])
        return problem

    monkeypatch.setattr(fitting, "build_narrow", spy)
    narrow = clone(model).set_params(tol=1e-10).fit(X, y, weight)
    monkeypatch.setattr(fitting, "build_narrow", lambda *arguments: None)
    whole = clone(model).set_params(tol=1e-10).fit(X, y, weight)
    assert widths[0] < X.shape[1] / 2
    assert narrow.coef_.dtype == whole.coef_.dtype == dtype
    assert narrow.cost(X, y, weight) == pytest.approx(whole.cost(X, y, weight), rel=1e-8)
    assert narrow.history_["cost"][-1] == pytest.approx(narrow.cost(X, y, weight), rel=1e-8)
    if model.keep_path:
        assert_allclose(narrow.coef_path_[-1], whole.coef_, atol=1e-4)


def test_a_bad_entry_of_wide_sparse_data_is_named_by_its_own_column():
    X, y = text()
    X = X.tolil()
    X[5, 1990] = np.nan
    with pytest.raises(ValueError, match="column 1990"):
        Ridge().fit(X.tocsr(), y)
