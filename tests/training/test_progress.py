"""Long work shows a bar to somebody who watches, and never to a log."""

import os
import subprocess
import sys

import numpy as np
import pytest

from sklearn_linear_edu import Lasso, Ridge
from sklearn_linear_edu.analysis import bias_variance, compare, regularization_path
from sklearn_linear_edu.inference import summary
from sklearn_linear_edu.model_selection import PathSearchCV
from sklearn_linear_edu.training import progress

rng = np.random.default_rng(0)
X = rng.normal(size=(40, 3))
y = X @ [1, -2, 0.5] + rng.normal(size=40)
#: The title of each kind of work's bar, and a call that does such work.
WORK = {
    "Ridge": lambda: Ridge(optimizer="gd").fit(X, y),
    "PathSearchCV": lambda: PathSearchCV(Lasso(), cv=2).fit(X, y),
    "bootstrap": lambda: summary(Ridge().fit(X, y), X, y, method="bootstrap", n_resamples=50),
    "compare": lambda: compare(Ridge(), X, y, alpha=[1, 2]),
    "bias and variance": lambda: bias_variance(Ridge(), X, y, n_rounds=20, random_state=0),
    "regularization_path": lambda: regularization_path(Lasso(), X, y),
}


@pytest.mark.parametrize("title", WORK)
@pytest.mark.parametrize(("delay", "is_watched"), [(0, True), (0, False), (1e9, True)])
def test_a_bar_needs_long_work_and_a_viewer(title, delay, is_watched, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", delay)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: is_watched)
    WORK[title]()
    written = capsys.readouterr().err
    assert f"{title}:" in written if is_watched and not delay else not written


def test_the_fits_within_a_sweep_have_no_bars_of_their_own(monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY", 0)
    monkeypatch.setattr(sys.stderr, "isatty", lambda: True)
    compare(Ridge(optimizer="gd"), X, y, alpha=[1, 2])
    assert "cost" not in capsys.readouterr().err


def test_a_search_within_other_work_adds_nothing_to_its_count():
    with progress.ProgressBar("outer", 2) as bar:
        PathSearchCV(Lasso(), cv=2).fit(X, y)
    assert bar.done == 0


def test_a_verbose_fit_ends_on_a_full_bar_with_its_cost(capsys):
    history = Ridge(optimizer="gd", verbose=1).fit(X, y).history_
    last, count = capsys.readouterr().err.split("\r")[-1], history["iteration"][-1]
    assert "100%" in last and f" {count}/{count} " in last
    assert f"cost {history['cost'][-1]:.6g} converged" in last


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_verbose_search_counts_all_its_fits(n_jobs, capsys):
    PathSearchCV(Lasso(), {"alpha": [1, 0.1, 0.01]}, cv=2, verbose=1, n_jobs=n_jobs).fit(X, y)
    assert " 6/6 " in capsys.readouterr().err.split("\r")[-1]


def test_a_terminal_is_watched_and_a_pipe_is_not():
    code = f"from {progress.__name__} import is_watched; print(is_watched())"
    ends = os.openpty()
    answers = [
        subprocess.check_output([sys.executable, "-c", code], stderr=stream).strip()
        for stream in (ends[1], subprocess.DEVNULL)
    ]
    for end in ends:
        os.close(end)
    assert answers == [b"True", b"False"]


@pytest.mark.slow
@pytest.mark.parametrize("is_live", [True, False])
def test_a_notebook_is_watched_unless_a_tool_runs_it(is_live):
    manager = pytest.importorskip("jupyter_client.manager", reason="the docs extra has it")
    kernel, client = manager.start_new_kernel()
    try:
        code = f"from {progress.__name__} import is_watched; assert is_watched() == {is_live}"
        reply = client.execute(code, allow_stdin=is_live, reply=True, timeout=120)
    finally:
        client.stop_channels()
        kernel.shutdown_kernel(now=True)
    assert reply["content"]["status"] == "ok"
