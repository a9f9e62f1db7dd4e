import pytest
import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be limited.
from threadpoolctl import threadpool_limits


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """The test workers fill the cores already. The tests of threaded passes raise the limit."""
    with threadpool_limits(1):
        yield
