"""Fits in several threads."""

from concurrent.futures import ThreadPoolExecutor
from threading import Event, Timer, active_count, current_thread, main_thread

import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone
from threadpoolctl import threadpool_limits

from sklearn_linear_edu import ElasticNet, LogisticRegression
from sklearn_linear_edu.linalg import threads
from sklearn_linear_edu.linalg.threads import _blas, in_threads
from tests.support import large


@pytest.fixture
def share_rows(monkeypatch):
    """A function after whose call the passes over the tests' data are cut into slices."""
    return lambda: monkeypatch.setattr(threads, "ENTRIES_FOR_THREADS", 2**19)


@pytest.mark.parametrize("form", ["c", "fortran", "rare"])
@pytest.mark.parametrize("model", [LogisticRegression(tol=1e-12), ElasticNet(0.01)], ids=str)
def test_sharing_the_rows_among_threads_does_not_change_a_fit(model, form, share_rows):
    X, z = large(form)
    whole = clone(model).fit(X, z > 0).coef_
    share_rows()
    with threadpool_limits(1):
        in_turn = clone(model).fit(X, z > 0).coef_
    with threadpool_limits(2):
        in_threads = clone(model).fit(X, z > 0).coef_
    assert_allclose(in_turn, whole, atol=1e-6)
    assert_allclose(in_threads, whole, atol=1e-6)


@pytest.mark.parametrize(("n_blas_threads", "atol"), [(1, 0), (2, 1e-9)])
def test_fits_in_threads_equal_fits_alone(share_rows, n_blas_threads, atol):
    """A fit may hold the whole process's BLAS to one thread, which changes others' last bits."""
    share_rows()
    X, z = large("c")
    models = [
        LogisticRegression(),
        ElasticNet(0.01),
        LogisticRegression(optimizer="sgd", max_iter=1, tol=None, random_state=0),
    ]
    with threadpool_limits(n_blas_threads), ThreadPoolExecutor(6) as pool:
        alone = [clone(model).fit(X, z > 0).coef_ for model in models]
        together = list(pool.map(lambda model: clone(model).fit(X, z > 0).coef_, models * 2))
    for a, b in zip(alone * 2, together, strict=True):
        assert_allclose(a, b, rtol=0, atol=atol)


def test_ctrl_c_leaves_no_thread_at_work():
    begun, is_interrupted, before = [], Event(), active_count()

    def work(rows):
        begun.append(rows)
        if current_thread() is main_thread():
            Timer(0.1, is_interrupted.set).start()
            raise KeyboardInterrupt
        is_interrupted.wait()

    with threadpool_limits(2), pytest.raises(KeyboardInterrupt):
        in_threads(work, 16, 2**30)
    assert len(begun) <= 2 and active_count() <= before + 1  # the timer may not have ended


def test_threadpoolctl_finds_the_blas_that_sets_the_number_of_threads():
    assert _blas().info()
