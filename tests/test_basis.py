import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks

from sklearn_linear_edu.basis import GaussianBasis, SigmoidBasis

both = pytest.mark.parametrize("Basis", [GaussianBasis, SigmoidBasis])
X = np.array([[0.0, 10], [1, 50], [4, 20], [2, 0]])


@both
def test_scikit_learn_checks(Basis):
    estimator_checks.check_estimator(Basis(), on_skip=None)
    estimator_checks.check_transformer_get_feature_names_out_pandas(Basis.__name__, Basis())
    estimator_checks.check_dataframe_column_names_consistency(Basis.__name__, Basis())


@pytest.mark.parametrize(
    ("Basis", "formula"),
    [
        (GaussianBasis, lambda x, mu, s: np.exp(-((x - mu) ** 2) / s**2)),
        (SigmoidBasis, lambda x, mu, s: 1 / (1 + np.exp(-(x - mu) / s))),
    ],
)
def test_formula_for_each_column(Basis, formula):
    centers, width = np.array([[0, 5], [1, 25], [3, 30]]), [2, 7]
    expected = [formula(X[:, j], mu, width[j]) for j in range(2) for mu in centers[:, j]]
    assert_allclose(Basis(centers=centers, width=width).fit_transform(X).T, expected)


@both
def test_automatic_centres_and_widths_follow_the_units(Basis):
    assert_allclose(Basis(3).fit(X).centers_, [[0, 0], [2, 25], [4, 50]])
    assert_allclose(Basis(3).fit_transform(X * [1e-6, 1e6] + 1), Basis(3).fit_transform(X), 1e-6)


@both
@pytest.mark.parametrize("form", [np.ndarray.tolist, sparse.coo_array, pd.DataFrame, np.int64])
def test_any_container(Basis, form):
    assert_allclose(Basis().fit_transform(form(X)), Basis().fit_transform(X))


@both
@pytest.mark.parametrize("n_bases", [1, 4])
def test_constant_columns_and_far_points_stay_finite(Basis, n_bases):
    basis = Basis(n_bases).fit([[3, 0], [3, 1e-9]])
    values = basis.transform([[3, 0], [1e300, -1e300]])
    assert ((values >= 0) & (values <= 1)).all()


def test_feature_names_and_set_output():
    frame = pd.DataFrame(X, columns=["age", "pay"], index=list("abcd"))
    out = GaussianBasis(2).set_output(transform="pandas").fit_transform(frame)
    assert list(out) == ["age_gaussian_0", "age_gaussian_1", "pay_gaussian_0", "pay_gaussian_1"]
    assert list(out.index) == list("abcd")


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_bases", v) for v in (0, 2.5, True)]
    + [("width", v) for v in (0, -1, "wide", None, [1, 2, 3], np.inf)]
    + [("centers", v) for v in ([], 3, "abc", [np.nan], [[1, 2, 3]])],
)
def test_bad_parameters(name, value):
    basis = GaussianBasis(**{name: value})
    with pytest.raises(ValueError, match=f"{name} must be"):
        basis.fit(X)
    with pytest.raises(NotFittedError):
        basis.transform(X)
