"""What L-BFGS gains from a sample of the rows of large data."""

import pytest

from tests.support import large_problem


def test_samples_of_the_blocks_of_dask_data_give_a_head_start():
    da = pytest.importorskip("dask.array")
    model, X, y = large_problem("c", 2, 0)
    X, y = da.from_array(X, chunks=(30_000, -1)), da.from_array(y, chunks=30_000)
    costs = model.set_params(optimizer="lbfgs").fit(X, y).history_["cost"]
    assert costs[0] < 1.01 * costs[-1]


@pytest.mark.parametrize(
    ("form", "n_classes", "most"), [("c", 2, 6), ("c", 4, 15), ("rare", 4, 18)]
)
def test_a_sampled_hessian_saves_iterations(form, n_classes, most):
    model, X, y = large_problem(form, n_classes, 0)
    assert model.set_params(optimizer="lbfgs").fit(X, y).n_iter_[0] <= most
