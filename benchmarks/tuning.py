"""Time ``PathSearchCV`` against the faster of scikit-learn's ``*CV`` class and R's ``cv.glmnet``.

All get the same five folds and the same alphas, and end with a fit to all the rows. The peers keep
their default tolerances, which are looser than ours. The code was tuned on ``TUNED`` alone.
"""

import argparse
import re
import shutil
import subprocess
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from time import perf_counter
from typing import Any

import numpy as np
import sklearn.linear_model as lm
from sklearn.model_selection import KFold, LeaveOneOut, StratifiedKFold

import sklearn_linear_edu as edu
from sklearn_linear_edu.model_selection import PathSearchCV

from .cases import suite as s
from .cases.tables import table, toy
from .everyday import mean_speed_up

#: The seconds after which ``cv.glmnet`` is stopped.
PATIENCE = 40
L1_RATIOS = {"lasso": 1.0, "L1 logistic": 1.0, "elastic net": 0.5, "elastic-net logistic": 0.5}


@dataclass(frozen=True)
class Row:
    title: str
    load: Callable[[], Any]
    #: "lasso", "elastic net", "ridge", "ridge, one out", "logistic", "L1 logistic" or
    #: "elastic-net logistic".
    kind: str
    n_alphas: int


def _some(name: str, target: str, every: int, drop: str = "") -> Any:
    return tuple(each[::every].copy() for each in table(name, target, "scaled", drop))


_ames, T = partial(s.logged, table, *s.AMES), s.T
TUNED = [
    Row("Hitters", T("ISLR/Hitters", "Salary"), "lasso", 100),
    Row("diamonds", T(*s.DIAMONDS), "lasso", 100),
    Row("Ames", _ames, "lasso", 100),
    Row("Ames", _ames, "elastic net", 100),
    Row("NCI60", T("ISLR/NCI60", "data.1", "scaled", "labs"), "lasso", 100),
    Row("Ames", _ames, "ridge", 50),
    Row("Ames", _ames, "ridge, one out", 50),
    Row("Caravan", T(*s.CARAVAN), "logistic", 20),
    Row("digits", partial(toy, "digits"), "logistic", 10),
    Row("cells", T(*s.CELLS, "scaled", "case"), "L1 logistic", 50),
    Row("attrition", T("modeldata/attrition", "Attrition"), "L1 logistic", 50),
]
HELD_OUT = [
    Row("cars", T("ISLR/Auto", "mpg"), "lasso", 100),
    Row("hotels", T(*s.HOTELS), "lasso", 100),
    Row("baseball", T("openintro/mlb_teams", "wins"), "lasso", 100),
    Row("Chicago trains", T(*s.CHICAGO), "elastic net", 100),
    Row("molecules", T(*s.MOLECULES), "lasso", 100),
    Row("hotels", partial(_some, *s.HOTELS, 4), "ridge", 50),
    Row("hotels", partial(_some, *s.HOTELS, 4), "ridge, one out", 50),
    Row("loans", T(*s.LOANS), "logistic", 20),
    Row("leaves", T("modeldata/leaf_id_flavia", "species"), "logistic", 10),
    Row("churn", T(*s.CHURN), "L1 logistic", 50),
    Row("Alzheimer's", T("modeldata/ad_data", "Class"), "L1 logistic", 50),
]


class Search:
    """A row with its data, its folds, and its alphas on the mean loss."""

    def __init__(self, row: Row) -> None:
        (self.X, y), self.kind = row.load(), row.kind
        self.classifies, N = "logistic" in row.kind, len(y)
        self.y = np.unique(y, return_inverse=True)[1] if self.classifies else y.astype(float)
        self.l1_ratio = L1_RATIOS.get(row.kind, 0.0)
        self.cv = (StratifiedKFold if self.classifies else KFold)(5, shuffle=True, random_state=0)
        self.alphas = np.geomspace(1e4, 1e-2, row.n_alphas) / N
        if self.l1_ratio:  # glmnet's range
            top = np.abs(self.X.T @ (self.y - self.y.mean())).max() / N / self.l1_ratio
            self.alphas = top * np.geomspace(1, 1e-3 if self.X.shape[1] < N else 1e-2, row.n_alphas)

    def ours(self) -> Any:
        summed, options = self.alphas * len(self.y), {"cv": self.cv}
        if self.classifies:
            model, grid = edu.LogisticRegression(l1_ratio=self.l1_ratio), {"C": 1 / summed}
        elif self.l1_ratio:
            model, grid = edu.ElasticNet(l1_ratio=self.l1_ratio), {"alpha": self.alphas}
        else:
            model, grid = edu.Ridge(), {"alpha": summed}
        if self.kind == "ridge, one out":
            options = {"cv": LeaveOneOut(), "scoring": "neg_mean_squared_error"}
        return PathSearchCV(model, grid, **options).fit(self.X, self.y)

    def scikit_learn(self) -> dict[str, Any]:
        """For ridge it leaves one out in either case, which is its fast way."""
        summed = self.alphas * len(self.y)
        if self.classifies:
            solvers = ["liblinear"] if self.l1_ratio else ["lbfgs", "newton-cholesky"]
            shared = {
                "Cs": 1 / summed,
                "cv": self.cv,
                "l1_ratios": [self.l1_ratio],
                "max_iter": 1000,
            }
            return {
                f"LogisticRegressionCV, {solver}": lm.LogisticRegressionCV(solver=solver, **shared)
                for solver in solvers[: 1 if self.y.max() > 10 else 2]
            }
        if self.l1_ratio:
            peer = lm.ElasticNetCV(l1_ratio=self.l1_ratio, alphas=self.alphas, cv=self.cv)
            return {"LassoCV" if self.l1_ratio == 1 else "ElasticNetCV": peer}
        return {"RidgeCV": lm.RidgeCV(summed)}

    def glmnet_seconds(self, least: float) -> float:
        folds = np.zeros(len(self.y))
        for k, (_, test) in enumerate(self.cv.split(self.X, self.y)):
            folds[test] = k + 1
        family = "multinomial" if self.y.max() > 1 else "binomial"
        script = Path(__file__).parent / "peers/cv_glmnet.R"
        with TemporaryDirectory() as folder, suppress(subprocess.TimeoutExpired):
            arrays = {"X": self.X.T, "y": self.y, "lambda": self.alphas, "folds": folds}
            for name, array in arrays.items():
                array.astype(float).tofile(Path(folder, name))
            given = folder, family if self.classifies else "gaussian", self.l1_ratio, least
            command = ["Rscript", script, *map(str, given)]
            return float(subprocess.run(command, **_QUIETLY, check=True).stdout)
        return np.inf


_QUIETLY: dict[str, Any] = {"capture_output": True, "timeout": PATIENCE}


def seconds(work: Callable[[], Any], least: float) -> float:
    """The median time. The first run only warms up, unless it is long."""
    times: list[float] = []
    while sum(times) < least or (len(times) < 3 and sum(times) < 3):
        began = perf_counter()
        work()
        times.append(perf_counter() - began)
    return float(np.median(times[1:] or times))


def main(argv: list[str] | None = None) -> dict[str, float]:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="held-out", choices=["held-out", "tuned"])
    parser.add_argument("--only", default="", help="a regular expression for the rows' titles")
    parser.add_argument("--seconds", type=float, default=1.0, help="the least time for each side")
    parser.add_argument("--no-glmnet", action="store_true")
    args = parser.parse_args(argv)
    if not (args.no_glmnet or shutil.which("Rscript")):
        parser.error("install Debian's r-cran-glmnet, or pass --no-glmnet")
    print("| search | X | alphas | ours, s | faster peer | its s | speed-up |\n" + "|---" * 7 + "|")
    ratios = {}
    for row in HELD_OUT if args.part == "held-out" else TUNED:
        if not re.search(args.only, title := f"{row.title}, {row.kind}"):
            continue
        search = Search(row)
        search.ours()
        ours = seconds(search.ours, args.seconds)
        with warnings.catch_warnings(action="ignore"):
            peers = {
                name: seconds(partial(peer.fit, search.X, search.y), args.seconds)
                for name, peer in search.scikit_learn().items()
            }
        if not (args.no_glmnet or row.kind == "ridge, one out"):
            peers["cv.glmnet"] = search.glmnet_seconds(args.seconds)
        name, (N, D) = min(peers, key=peers.__getitem__), search.X.shape
        ratios[title] = peers[name] / ours
        print(
            f"| {title} | {N} x {D} | {row.n_alphas} | {ours:.2g} | {name} | {peers[name]:.2g} "
            f"| {ratios[title]:.1f} |",
            flush=True,
        )
    print(f"\nGeometric mean {mean_speed_up(list(ratios.values())):.2f}.")
    return ratios


if __name__ == "__main__":
    main()
