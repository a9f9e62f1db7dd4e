"""Compiled kernels are found on disk, and a fit depends on neither the disk nor the compiler."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from benchmarks.other_losses import SIX_SMALL_FITS

NO_NUMBA = "import sys; sys.modules.update(numba=None, llvmlite=None)"
FIT = """
import sklearn_linear_edu as e
print(e.Lasso(0.1).fit([[0, 1], [1, 0], [3, 1]], [0, 1, 4]).converged_)
"""
EVERY_KERNEL = """
import numpy as np, scipy.sparse as sp, sklearn_linear_edu as e
rng = np.random.default_rng(0)
X = rng.normal(size=(45_000, 50))
z = X[:, 0] + rng.logistic(size=45_000)
wide = sp.random_array((60, 900), density=0.02, format="csr", random_state=rng)
steps = dict(max_iter=2, tol=None, random_state=0)
for model, data in [
    (e.Ridge(), X), (e.LogisticRegression(), X), (e.LogisticRegression(), X[:60]),
    (e.Lasso(0.01), wide), (e.LogisticRegression(0.1, l1_ratio=1), wide),
    *((e.LogisticRegression(optimizer=name, **steps), data)
      for name in ("sgd", "adam", "saga") for data in (X[:60], wide)),
]:
    print(*model.fit(data, z[: data.shape[0]] > 0).coef_.ravel())
"""


def run(code, **env):
    env = {**os.environ, **{name: str(value) for name, value in env.items()}}
    return subprocess.check_output([sys.executable, "-W", "error", "-c", code], env=env, text=True)


def test_a_later_process_finds_the_kernel_or_replaces_a_damaged_one(tmp_path):
    def log():
        output = run(FIT, NUMBA_CACHE_DIR=tmp_path, NUMBA_DEBUG_CACHE=1)
        assert output.endswith("True\n")
        return "data saved" in output, "data loaded" in output

    assert log() == (True, False)
    for suffix, kept in [(".nbi", 0), (".nbc", 0.5)]:
        for path in tmp_path.rglob(f"*{suffix}"):
            path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
        assert log() == (True, False)
    assert log() == (False, True)


@pytest.mark.slow
def test_a_full_disk(tmp_path):
    full = "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN);"
    full += "resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100));"
    assert run(full + FIT, NUMBA_CACHE_DIR=tmp_path, PYTHONDONTWRITEBYTECODE=1) == "True\n"


def test_no_folder_to_cache_in():
    nowhere = "from numba.core.caching import CacheImpl; CacheImpl._locator_classes.clear();"
    assert run(nowhere + FIT, NUMBA_DEBUG_CACHE=1) == "True\n"


def test_small_fits_do_not_load_the_compiler():
    code = SIX_SMALL_FITS + "import sys; print('numba' in sys.modules)"
    assert run(code, SKLEARN_LINEAR_EDU_COMPILE="auto").endswith("False\n")


@pytest.mark.slow
def test_the_lessons_run_without_numba(tmp_path):
    lessons = sorted(map(str, (Path(__file__).parents[2] / "examples").glob("lesson_*.py")))
    code = f"""{NO_NUMBA}
import os, runpy, matplotlib.pyplot as plt
os.chdir({str(tmp_path)!r})
plt.show = lambda: plt.close("all")
for lesson in {lessons}:
    runpy.run_path(lesson)
    print("ran a lesson")
"""
    assert run(code, MPLBACKEND="agg").count("ran a lesson") == 12


@pytest.mark.slow
def test_the_same_fits_without_numba():
    plain, compiled = (run(start + EVERY_KERNEL).split() for start in (NO_NUMBA, ""))
    assert_allclose(list(map(float, plain)), list(map(float, compiled)), atol=1e-7)
