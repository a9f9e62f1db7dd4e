"""The kernels refuse arrays that they would read outside of, and Ctrl-C stops them."""

import subprocess
import sys

import numpy as np
import pytest
import scipy.sparse as sp

from sklearn_linear_edu import GeneralizedRegressor, Lasso
from sklearn_linear_edu.estimators.problem import problem_of
from sklearn_linear_edu.kernels.lines import SparseLines
from sklearn_linear_edu.objective.elastic_net import ElasticNet
from sklearn_linear_edu.optimizers import Adam
from sklearn_linear_edu.optimizers.compiled_epoch import kernel_rows
from sklearn_linear_edu.optimizers.dual_cd import Dual
from sklearn_linear_edu.optimizers.epoch import Batches
from sklearn_linear_edu.optimizers.inner.active_factor import ActiveFactor
from sklearn_linear_edu.optimizers.inner.block_sweeps import Blocks
from sklearn_linear_edu.optimizers.inner.column_model import SweepState
from sklearn_linear_edu.optimizers.inner.column_sweeps import ColumnSweeps
from sklearn_linear_edu.optimizers.interior.terms import Terms, Variables
from sklearn_linear_edu.optimizers.piecewise_linear import PiecewiseProblem
from sklearn_linear_edu.optimizers.saga_epochs import Table
from sklearn_linear_edu.penalties import GroupLasso

compiled = pytest.importorskip("sklearn_linear_edu.kernels.compiled", reason="no C compiler")
N, P = 6, 4
X = np.random.default_rng(0).normal(size=(N, P - 1))
J = problem_of(Lasso(0.1), sp.csr_array(X), X[:, 0]).J
ROWS = next(kernel_rows(J, np.arange(N), 1))
BATCHES = Batches(ROWS.order, 2, np.full(3, 0.1), 1)
MODEL = ColumnSweeps(J, J.at(np.zeros((1, P))), np.nonzero(np.ones((1, P)))).model
GROUPED = problem_of(GeneralizedRegressor(penalty=GroupLasso([0, 0, 1])), X, X[:, 0]).J.penalty
BY_GROUPS = Blocks.of(GROUPED.group), MODEL._replace(penalty=GROUPED)
TERMS = Terms(
    PiecewiseProblem(J.rows.X, X[:, 0].copy(), -np.ones(N), np.ones(N), np.zeros(N), J.penalty)
)


def sweep_state():
    return SweepState(*np.zeros((3, P)), np.zeros((1, N)), np.zeros(1), np.zeros(P))


def valid_arguments(name):
    factor, theta, padded = ActiveFactor(), np.zeros((1, P)), np.zeros((3, P, 8), np.float32)
    factor.R, factor.order = np.zeros((P, P)), np.arange(P)
    table, d = Table(np.zeros((P, 1)), np.zeros((N, 1)), np.zeros((P, 1))), np.ones((N, 8), "f")
    state, path = (theta.copy(), theta.copy()), np.zeros((3, 1, P))
    dual = Dual(PiecewiseProblem(None, *np.ones((4, N)), None), None, None, X, np.ones(N), None)
    return {
        "sweep": [J.penalty, np.eye(P), np.ones(P), np.ones(P), 1, 0.0],
        "column_moments": [MODEL.columns, MODEL.column_of, MODEL.output_of, MODEL.d],
        "sweep_columns": [MODEL, sweep_state(), np.zeros(P), 1, 0.0],
        "sweep_blocks": [*BY_GROUPS, sweep_state(), np.zeros(P), 1, 0.0],
        "dual_sweep": [dual, np.arange(N), np.zeros(N), np.zeros((1, P - 1))],
        "predictor_corrector": [TERMS, Variables(*TERMS.start()[:3])],
        "scaled_sparse_rows": [ROWS.X, np.array([0, 2]), np.ones(2), np.ones(1)],
        "follow_path": [factor, np.eye(P), np.ones(P), np.ones(P), J.penalty, np.ones(1), 0.0],
        "minibatch_updates": [Adam(), J.loss, J.penalty, ROWS, BATCHES, theta, state, path],
        "lazy_sgd_updates": [J.loss, J.penalty, ROWS, BATCHES, theta],
        "saga_updates": [J.loss, J.penalty, ROWS, table, 0.1, np.ones(P), True, N],
        "power_sums": [X, np.zeros(P - 1), np.ones(N)],
        "sparse_power_sums": [ROWS.X, np.ones(N)],
        "sparse_gram": [ROWS.X, np.ones(N)],
        "one_output_product": [J.rows.X, J.penalty.l2, np.ones(N), np.ones(P)],
        "many_outputs_product": [J.rows.X, J.penalty.l2, d, d, *padded],
    }[name]


def spoiled(value):
    """Yield copies of an argument in which one array is too short or has the wrong dtype."""
    if isinstance(value, np.ndarray) and value.size > 1:
        yield value.astype(np.float16)
        for axis in np.flatnonzero(np.array(value.shape) > 1):
            yield np.delete(value, 0, axis)
        if value.dtype == np.intp:
            yield from (value + 1000, value - 1000)
    elif hasattr(value, "_fields"):
        for field in set(value._fields) - {"order" if isinstance(value, Batches) else ""}:
            yield from (value._replace(**{field: bad}) for bad in spoiled(getattr(value, field)))
    elif isinstance(value, ElasticNet):
        yield ElasticNet.none(P - 1)


@pytest.mark.parametrize(
    "name",
    [
        *("sweep", "column_moments", "sweep_columns", "follow_path", "minibatch_updates"),
        *("lazy_sgd_updates", "saga_updates", "power_sums", "sparse_power_sums", "sparse_gram"),
        *("one_output_product", "many_outputs_product", "sweep_blocks", "dual_sweep"),
        *("predictor_corrector", "scaled_sparse_rows"),
    ],
)
def test_a_wrong_shape_dtype_or_index_is_refused(name):
    kernel, arguments, n_refused = getattr(compiled, name), valid_arguments(name), 0
    kernel(*arguments)
    for i, argument in enumerate(arguments):
        for bad in spoiled(argument):
            # An epoch may visit fewer rows than there are.
            is_order = name == "dual_sweep" and i == 1
            if len(bad if is_order else bad.order if hasattr(bad, "held") else range(N)) < N:
                continue
            with pytest.raises((ValueError, IndexError, TypeError)):
                kernel(*arguments[:i], bad, *arguments[i + 1 :])
            n_refused += 1
    assert n_refused


@pytest.mark.parametrize(
    ("indices", "starts"),
    [([0, 3], [0, 2]), ([-1, 0], [0, 2]), ([0, 1], [0, 3]), ([0, 1], [1, 2]), ([0, 1], [0, 2, 1])],
)
def test_damaged_sparse_lines_cannot_be_made(indices, starts):
    with pytest.raises(ValueError, match="damaged"):
        SparseLines(np.ones(2), np.array(indices), np.array(starts), length=3)


#: Each of these calls would take minutes or never end, if Ctrl-C did not stop it.
INTERRUPTED_CALLS = """
import runpy, signal, sys, _thread, threading
globals().update(runpy.run_path(sys.argv[1]))
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
wide, visits = ElasticNet.none(10**5 + 1), np.zeros(10**7, np.intp)
rows = ROWS._replace(X=np.ones((N, 10**5)), order=visits)
batches, theta = Batches(visits, 1, np.zeros(len(visits)), 1), np.zeros((1, 10**5 + 1))
table, state = Table(theta.T.copy(), np.zeros((N, 1)), theta.T.copy()), (+theta, +theta)
no_path = np.zeros((0, *theta.shape))
for kernel, *arguments in [
    (compiled.sweep, J.penalty, np.eye(P), np.ones(P), np.ones(P), 2**60, -1.0),
    (compiled.sweep_columns, MODEL, sweep_state(), np.full(P, -1.0), 2**60, -1.0),
    (compiled.sweep_blocks, *BY_GROUPS, sweep_state(), np.full(P, -1.0), 2**60, -1.0),
    (compiled.column_moments, rows.X, visits, visits, rows.X),
    (compiled.minibatch_updates, Adam(), J.loss, wide, rows, batches, theta, state, no_path),
    (compiled.lazy_sgd_updates, J.loss, wide, rows, batches, theta),
    (compiled.saga_updates, J.loss, wide, rows, table, 0.0, theta[0] + 1, True, N),
]:
    try:
        threading.Timer(0.1, _thread.interrupt_main).start()
        kernel(*arguments)
    except KeyboardInterrupt:
        print(kernel.__name__)
"""


def test_ctrl_c_stops_a_kernel_in_the_middle():
    command = [sys.executable, "-c", INTERRUPTED_CALLS, __file__]
    assert len(subprocess.check_output(command, timeout=120).split()) == 7
