import os

import pytest
import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be limited.
from threadpoolctl import threadpool_limits

from sklearn_linear_edu.compiled.policy import VARIABLE

# Left to itself, a loop is compiled once earlier tests have spent enough time in it.
os.environ.setdefault(VARIABLE, "always")


@pytest.fixture(params=["always", "never"], ids=["compiled", "numpy"])
def either_way(request, monkeypatch):
    """Run a test with the kernels, and again without."""
    monkeypatch.setenv(VARIABLE, request.param)


@pytest.fixture
def in_numpy(monkeypatch):
    """For tests of many losses and penalties, each of which would wait for its own kernels."""
    monkeypatch.setenv(VARIABLE, "never")


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """The test workers fill the cores already. The tests of threaded passes raise the limit."""
    with threadpool_limits(1):
        yield
