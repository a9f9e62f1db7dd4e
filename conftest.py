import pytest
import scipy.linalg  # noqa: F401  It brings a BLAS of its own, which must be loaded to be limited.
from threadpoolctl import threadpool_limits

from sklearn_linear_edu.kernels import choice

#: The forms that this install can run. Tests that ask for neither run the first, as users do.
FORMS = ["compiled", "numpy"] if choice.compiled else ["numpy"]


def pytest_report_header():
    return f"kernels: {'built' if choice.compiled else 'not built, so every fit runs in NumPy'}"


@pytest.fixture(params=FORMS)
def either_way(request):
    """Run a test with the kernels, and again without."""
    if request.param == "numpy":
        request.getfixturevalue("in_numpy")


@pytest.fixture
def in_numpy(monkeypatch):
    """Run a test as if the package had been installed without a compiler."""
    monkeypatch.setattr(choice, "compiled", None)


@pytest.fixture(scope="session", autouse=True)
def one_blas_thread():
    """The test workers fill the cores already. The tests of threaded passes raise the limit."""
    with threadpool_limits(1):
        yield
