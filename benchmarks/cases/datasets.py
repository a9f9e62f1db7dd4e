"""The benchmark data. ``size`` is 1 for the real thing, and small to check the code."""

import gzip
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.datasets import load_breast_cancer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import scale

Data = tuple[Any, np.ndarray]
FASHION = Path("/usr/share/datasets/fashion-mnist")
WORDNET = Path("/usr/share/wordnet")


def _installed(folder: Path, package: str) -> Path:
    if not folder.is_dir():
        raise SystemExit(f"This benchmark needs Debian's data package: apt-get install {package}")
    return folder


def correlated(n: int, d: int, r: float, seed: int = 0) -> np.ndarray:
    """Standard normal columns, each r times the one before plus fresh noise."""
    X = np.random.default_rng(seed).standard_normal((d, n))
    for j in range(1, d):
        X[j] = r * X[j - 1] + np.sqrt(1 - r * r) * X[j]
    return np.ascontiguousarray(X.T)


def tall(size: float, classes: bool, seed: int = 0) -> Data:
    X, rng = correlated(int(400_000 * size), 100, 0.8, seed), np.random.default_rng([1, seed])
    z = X @ np.random.default_rng(2).normal(scale=0.3, size=100)
    return X, (z + rng.logistic(size=len(z)) > 0) * 1 if classes else z + rng.normal(size=len(z))


def wide(size: float) -> Data:
    n, d = max(int(1000 * size), 40), max(int(10_000 * size), 200)
    X, rng = correlated(n, d, 0.6), np.random.default_rng(1)
    w = np.zeros(d)
    w[rng.choice(d, n // 10, replace=False)] = rng.normal(size=n // 10)
    return X, X @ w + rng.normal(size=n)


def fashion(size: float) -> Data:
    def read(kind: str, header: int) -> np.ndarray:
        path = _installed(FASHION, "dataset-fashion-mnist") / f"train-{kind}-ubyte.gz"
        return np.frombuffer(gzip.decompress(path.read_bytes()), np.uint8, offset=header)

    y = read("labels-idx1", 8)
    n = int(len(y) * size)
    return read("images-idx3", 16).reshape(-1, 784)[:n] / 255, y[:n].astype(int)


def wordnet_text(parts: tuple[str, ...] = ("noun", "verb", "adj", "adv")) -> tuple[list[str], Any]:
    """Each definition, and its category number."""
    files = [_installed(WORDNET, "wordnet-base") / f"data.{part}" for part in parts]
    lines = [line for file in files for line in file.read_text().splitlines() if line[0] != " "]
    return [line.split("|", 1)[1] for line in lines], np.array([int(x.split()[1]) for x in lines])


@cache
def wordnet(size: float, *parts: str) -> Data:
    texts, y = wordnet_text(parts) if parts else wordnet_text()
    every = round(1 / size)
    return TfidfVectorizer().fit_transform(texts[::every]), y[::every]


def breast_cancer(size: float) -> Data:
    X, y = load_breast_cancer(return_X_y=True)
    return scale(X), y


def against_the_rest(data: Data, label: int) -> Data:
    return data[0], (data[1] == label) * 1
