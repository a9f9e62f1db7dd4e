"""Products with the Hessian."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from sklearn_linear_edu import LogisticRegression
from sklearn_linear_edu.objective.products import hessian_times, products_at
from tests.support import at_a_point, classes, one_hot


@pytest.mark.parametrize("intercept", [True, False])
@pytest.mark.parametrize(("count", "scheme"), [(2, "ovr"), (3, "ovr"), (5, "multinomial")])
@pytest.mark.parametrize("dense", [False, True])
def test_products_in_float32_equal_plain_ones(dense, count, scheme, intercept, either_way):
    X, z = one_hot(300, [4, 30])
    model = LogisticRegression(multi_class=scheme, fit_intercept=intercept)
    J, point, V = at_a_point(model, X.toarray() if dense else X, classes(z, count))
    H = products_at(J, point, np.float32)
    assert_allclose(H.outward(H.times(H.inward(V))), hessian_times(J, point, V), atol=1e-5)
