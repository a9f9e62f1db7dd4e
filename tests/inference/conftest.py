import numpy as np
import pytest


@pytest.fixture
def data():
    """X of unequal scales and means, and a y of each kind: real, two classes, three classes."""
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(300, 3))
    X = Z * [1, 30, 0.05] + [2, -100, 1]
    real = 1 + Z @ [1, -0.5, 0] + rng.normal(size=300) * (0.5 + np.abs(Z[:, 0]))
    scores = Z @ [[0, 1, -0.5], [0, 0.3, 0.8], [0, 0, 0]] + rng.gumbel(size=(300, 3))
    return X, {"real": real, "two": scores[:, :2].argmax(axis=1), "three": scores.argmax(axis=1)}


@pytest.fixture
def repeats():
    return np.random.default_rng(1).integers(0, 4, 300)
