"""The kernels' own exp and log1p, against NumPy's."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal, assert_array_max_ulp

from sklearn_linear_edu.compiled.elementary import exp, log1p
from sklearn_linear_edu.compiled.policy import call_compiled


def both(x, found):
    for n in range(len(x)):
        found[0, n], found[1, n] = exp(x[n]), log1p(x[n])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
def test_they_are_right_to_rounding_at_every_size(dtype):
    rng = np.random.default_rng(0)
    sizes = 10 ** rng.uniform(-320, 308, 50_000)
    ends = [0, -1, np.nextafter(-1, 0), np.inf, -np.inf, np.nan, 1.7e308, 709.78, -745.1]
    x = np.concatenate([rng.uniform(-750, 715, 50_000), rng.uniform(-1, 2, 50_000), sizes, -sizes])
    with np.errstate(all="ignore"):
        x = np.append(x, ends).astype(dtype)
        found, expected = (
            np.empty((2, len(x))),
            np.array([np.exp(x.astype(float)), np.log1p(x.astype(float))]),
        )
    call_compiled(both, x, found)
    finite = np.isfinite(expected)
    assert_array_equal(found[~finite], expected[~finite])
    assert_array_max_ulp(found[finite], expected[finite], 4)
