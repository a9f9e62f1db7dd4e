"""Poisson, gamma and Tweedie fits of real tables, beside the faster of glum and scikit-learn."""

import argparse
import re
import warnings
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property, partial
from importlib import import_module
from typing import Any

import numpy as np
from sklearn import linear_model

import sklearn_linear_edu as edu
from sklearn_linear_edu.analysis import regularization_path

from .cases import tables
from .cases.workloads import Weights
from .everyday import mean_speed_up
from .peers.sweep import GAP, tightened, timed

POWERS = {"poisson": 1.0, "gamma": 2.0, "tweedie": 1.5}
#: Each table's loss, name and target, and the columns that give the target away.
TUNED = [
    ("poisson", "AER/NMES1988", "visits", ""),
    ("poisson", "COUNT/rwm5yr", "docvis", "id"),
    ("gamma", "ggplot2/diamonds", "price", ""),
    ("gamma", "AER/CPS1988", "wage", ""),
    ("tweedie", "AER/PSID1976", "hours", "participation wage repwage"),
    ("tweedie", "wooldridge/labsup", "labinc", "worked faminc nonmomi"),
]
HELD_OUT = [
    ("poisson", "Ecdat/DoctorContacts", "mdu", ""),
    ("poisson", "Ecdat/VietNamI", "pharvis", ""),
    ("poisson", "AER/DoctorVisits", "visits", ""),
    ("poisson", "AER/CreditCard", "reports", ""),
    ("gamma", "modeldata/ames", "Sale_Price", ""),
    ("gamma", "AER/CPSSW8", "earnings", ""),
    ("gamma", "modeldata/hotel_rates", "avg_price_per_room", ""),
    ("gamma", "nycflights13/flights", "air_time", "arr_time arr_delay"),
    ("tweedie", "Ecdat/HI", "whrswk", ""),
    ("tweedie", "causaldata/cps_mixtape", "re78", ""),
    ("tweedie", "Ecdat/MedExp", "med", ""),
    ("tweedie", "AER/Fertility", "work", ""),
]
#: L1 gets this fraction of the strength at which all weights are 0. L2 gets a fixed strength.
FRACTION_OF_TOP, L2_ALPHA = 0.01, 1e-3


@dataclass(frozen=True)
class Race:
    loss: str
    table: str
    target: str
    dropped: str
    l1_ratio: float

    @cached_property
    def data(self) -> tuple[Any, Any]:
        X, y = tables.table(self.table, self.target, drop=self.dropped)
        return X, y.astype(float)

    @cached_property
    def settings(self) -> dict[str, float]:
        settings = {"power": POWERS[self.loss], "l1_ratio": self.l1_ratio}
        path = regularization_path(edu.TweedieRegressor(**settings), *self.data, alphas=1)
        return settings | {"alpha": FRACTION_OF_TOP * path.alphas[0] if self.l1_ratio else L2_ALPHA}

    def ours(self) -> Any:
        return self._fit(edu, l1_ratio=self.l1_ratio)

    def _fit(self, library: Any, **options: Any) -> Any:
        power = {"power": POWERS[self.loss]} if self.loss == "tweedie" else {}
        cls = getattr(library, f"{self.loss.title()}Regressor")
        return cls(alpha=self.settings["alpha"], **power, **options).fit(*self.data)

    def scikit_learn(self, solver: str, tol: float) -> Weights:
        model = self._fit(linear_model, solver=solver, tol=tol, max_iter=10_000)
        return model.coef_, model.intercept_

    def glum(self, tol: float) -> Weights:
        import glum

        alpha, family = self.settings["alpha"], glum.TweedieDistribution(POWERS[self.loss])
        options = {"l1_ratio": self.l1_ratio, "gradient_tol": tol, "max_iter": 1000}
        model = glum.GeneralizedLinearRegressor(alpha=alpha, family=family, link="log", **options)
        return model.fit(*self.data).coef_, model.intercept_

    def peers(self) -> dict[str, Any]:
        solvers = () if self.l1_ratio else ("newton-cholesky", "lbfgs")  # it has no L1
        named = {f"scikit-learn {name}": partial(self.scikit_learn, name) for name in solvers}
        return named | {"glum": self.glum}


def run(race: Race, patience: float) -> tuple[float, str, float]:
    """Return our best time, and the name and best time of the fastest peer that reaches the gap."""
    times, (X, y) = [], race.data
    while len(times) < 3 or sum(times) < 0.5:
        seconds, model = timed(lambda _: race.ours())(0.0)
        times.append(seconds)
    minimum = model.cost(X, y) / (1 + model.gap_ / 2)  # it is known only within the gap

    def gap_of(weights: Weights) -> float:
        return model.cost(X, y, coef=weights[0], intercept=weights[1]) / minimum - 1

    best = np.inf, "none reaches the gap"
    for name, peer in race.peers().items():
        found = tightened(timed(peer), gap_of, min(best[0], patience), patience)
        best = min(best, (found.seconds, name)) if found.gap <= GAP else best
    return min(times), best[1], best[0]


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", default="held-out", choices=["held-out", "tuned"])
    parser.add_argument("--only", default="", help="a regular expression for the tables' names")
    parser.add_argument("--patience", type=float, default=20.0, help="the seconds that a peer gets")
    args = parser.parse_args(argv)
    import_module("glum")  # here, so that no forked process has to
    print("| loss | table | X | L2: ours, ms | peer | speed-up | L1: ours, ms | peer | speed-up |")
    print("|---" * 9 + "|")
    ratios = defaultdict(list)
    for row in HELD_OUT if args.part == "held-out" else TUNED:
        if not re.search(args.only, row[1]):
            continue
        cells = []
        for penalty, l1_ratio in ("L2", 0.0), ("L1", 1.0):
            with warnings.catch_warnings(action="ignore"):
                ours, peer, theirs = run(race := Race(*row, l1_ratio), args.patience)
            ratios[f"{row[0]}, {penalty}"].append(theirs / ours)
            cells += [f"{1e3 * ours:.3g}", peer, f"{theirs / ours:.1f}"]
        N, D = race.data[0].shape
        print(f"| {row[0]} | {row[1]} | {N:,} x {D} | {' | '.join(cells)} |", flush=True)
    for name, own in [*ratios.items(), ("all", np.concatenate(list(ratios.values())))]:
        print(f"{name}: geometric mean {mean_speed_up(own):.2f}")


if __name__ == "__main__":
    main()
