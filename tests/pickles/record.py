"""Pickle every estimator with every optimizer: ``python tests/pickles/record.py``.

Run it when the format number rises. The files of earlier formats stay, and must keep loading.
"""

import gzip
import pickle
from pathlib import Path

import numpy as np

import sklearn_linear_edu as edu
from sklearn_linear_edu.basis import GaussianBasis, SigmoidBasis
from sklearn_linear_edu.estimators.resume import FORMAT
from sklearn_linear_edu.optimizers.registry import BY_NAME


def entries():
    X = np.random.default_rng(0).normal(size=(40, 2))
    y = np.digitize(X[:, 0] - X[:, 1], [-0.5, 0.5])
    for basis in (GaussianBasis(3), SigmoidBasis(3)):
        yield {"model": basis.fit(X), "X": X, "transform": basis.transform(X)}
    for name in edu.__all__:
        for optimizer in ["auto", "adam", *(cls() for cls in BY_NAME.values())]:
            settings = {"max_iter": 2, "tol": None, "keep_path": "epoch", "random_state": 0}
            model = getattr(edu, name)(optimizer=optimizer, **settings)
            try:
                model.fit(X, y)
            except ValueError:  # an impossible pair
                continue
            entry = {
                "model": model,
                "X": X,
                "y": y,
                "predict": model.predict(X),
                "names": set(vars(model)),
            }
            if hasattr(model, "partial_fit"):
                entry["carried_on"] = pickle.loads(pickle.dumps(model)).partial_fit(X, y).coef_
            yield entry
    for model, target in [
        (edu.Ridge([1, 9], optimizer="closed_form"), np.c_[y, -y]),
        (edu.LogisticRegression(penalty="l1", solver="saga", positive=[True, False]), y > 0),
    ]:
        model.fit(X, target)
        yield {"model": model, "X": X, "predict": model.predict(X), "names": set(vars(model))}


if __name__ == "__main__":
    with open(Path(__file__).with_name(f"format_{FORMAT}.pkl.gz"), "xb") as file:
        file.write(gzip.compress(pickle.dumps(list(entries()), protocol=5), mtime=0))
