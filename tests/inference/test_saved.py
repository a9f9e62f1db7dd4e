"""Reports and posteriors that a release has saved still print and predict the same."""

import io
import pickle
import subprocess
import sys
import tarfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

SAVE = """
import pickle, sys, numpy as np, sklearn_linear_edu as e
from sklearn_linear_edu.inference import posterior, summary
X, weight = np.random.default_rng(0).normal(size=(60, 3)), 1 + np.arange(60) % 4
cases = [(e.Ridge(0), X[:, 0] ** 3), (e.Ridge(2), X[:, :2] ** 3)]
cases += [(e.LogisticRegression(0), np.arange(60) % k) for k in (2, 3)]
if hasattr(e, "GeneralizedRegressor"):
    cases.append((e.GeneralizedRegressor(0, loss="poisson"), 4 + np.arange(60) % 3))
results = []
for model, y in cases:
    report = summary(model.fit(X, y, weight), X, y, sample_weight=weight, n_resamples=5)
    belief = posterior(model, X, y, sample_weight=weight)
    numbers = belief.predict_interval(X), belief.covariance, belief.sample(2, 0)
    results.append((report, str(report), belief, numbers))
sys.stdout.buffer.write(pickle.dumps((e.__file__, X, results)))
"""


@pytest.mark.slow
@pytest.mark.parametrize("commit", ["2a98489", "7707492"], ids=["0.1.0", "0.2.0"])
def test_results_of_each_release(commit, tmp_path):
    archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[2])
    with tarfile.open(fileobj=io.BytesIO(archive)) as release:
        release.extractall(tmp_path, filter="data")
    saved = subprocess.check_output([sys.executable, "-c", SAVE], cwd=tmp_path)
    source, X, results = pickle.loads(saved)
    assert Path(source).is_relative_to(tmp_path)
    for report, text, belief, numbers in results:
        assert str(report) == text
        found = belief.predict_interval(X), belief.covariance, belief.sample(2, 0)
        for new, old in zip(found, numbers, strict=True):
            assert_allclose(new, old, atol=1e-12)
        assert np.isfinite(belief.std).all()
