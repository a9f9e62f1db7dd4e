"""Find the learning rate at which an optimizer gets furthest within its budget of epochs."""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from sklearn.base import clone

from ..estimators.parameters import optimizer_of
from .minimum import final_cost
from .resolved import settings_used

#: The first search tries this many rates to each side of the automatic one, a factor apart.
N_COARSE, COARSE_FACTOR = 6, 10**0.5
#: If the best of them is at an end, the search goes on that way for at most this many more.
MOST_FURTHER = 40
#: Two finer searches follow. Gradient descent does best just below the rate at which it diverges,
#: so the last one tries rates that are only 7% apart.
N_FINE, FINE_FACTORS = 3, (10 ** (1 / 8), 10 ** (1 / 32))
#: Costs that differ by less than this fraction of the cost are equal, but for rounding.
ROUNDING = 1e-13


@dataclass(frozen=True)
class RateTuner:
    #: The rates to choose from, or None to search among all.
    rates: list[Any] | None

    def __post_init__(self) -> None:
        if self.rates is not None and len(self.rates) < 2:
            raise ValueError(
                'tune="learning_rate" has nothing to choose if learning_rate is one number. Leave '
                "it out, or give a list."
            )

    def set_best_rate(self, estimator: Any, fit: Callable[[Any], Any]) -> None:
        if self.rates:  # a given rate makes optimizer="auto" run gradient descent
            estimator.set_params(learning_rate=self.rates[0])
        if not has_rate(estimator):
            return
        if estimator.max_iter is None:
            raise ValueError(
                'tune="learning_rate" finds the best rate for a given number of epochs, so it '
                "needs max_iter. For example, pass max_iter=100 and tol=None."
            )
        estimator.set_params(learning_rate=_best_rate(estimator, fit, self.rates))


def has_rate(estimator: Any) -> bool:
    optimizer = optimizer_of(estimator)
    return optimizer is not None and optimizer.has_rate


def _best_rate(estimator: Any, fit: Callable[[Any], Any], rates: Iterable[Any] | None) -> Any:
    """Return the rate whose run ends at the lowest cost. ``fit`` fits a copy of the estimator.

    If several runs end at the minimum, the one that arrived first wins. The rate is one of
    ``rates`` if they are given, and otherwise comes from a search over all sizes.
    """

    @cache
    def run(rate: Any) -> Any:
        copy = clone(estimator).set_params(learning_rate=rate, keep_path=None, verbose=0)
        with warnings.catch_warnings(action="ignore"):  # many of the rates are meant to diverge
            return fit(copy)

    def best_of(candidates: list[Any]) -> Any:
        """Rates at which the run diverges come last, and among them the lowest comes first."""
        sound = [rate for rate in candidates if run(rate).stop_reason_ != "diverged"]
        if not sound:
            return min(candidates, key=lambda rate: np.inf if isinstance(rate, str) else rate)
        lowest = min(final_cost(run(rate)) for rate in sound)
        return min(sound, key=lambda rate: arrival(run(rate), lowest))

    if rates is not None:
        return best_of(list(rates))
    automatic = settings_used(run("auto")).get("learning_rate")
    tried = _around(automatic if isinstance(automatic, float) else 1.0, COARSE_FACTOR, N_COARSE)
    for _ in range(MOST_FURTHER):
        if (best := best_of(tried)) not in (min(tried), max(tried)):
            break
        tried = sorted({*tried, *_around(best, COARSE_FACTOR, 1)})
    for factor in FINE_FACTORS:
        tried = sorted({*tried, *_around(best_of(tried), factor, N_FINE)})
    return best_of(tried)


def _around(rate: float, factor: float, n: int) -> list[float]:
    """Rates to each side, rounded to two digits so that a label can state them exactly."""
    return [float(f"{rate * factor**k:.2g}") for k in range(-n, n + 1)]


def arrival(run: Any, lowest: float) -> tuple[float, float]:
    """Return a key that sorts the better of two runs first.

    It is the first epoch at which the run reached the ``lowest`` cost of all runs, or infinity if
    it did not end there, and then its final cost.
    """
    costs, last = run.history_["cost"], final_cost(run)
    level = lowest + ROUNDING * abs(lowest) + ROUNDING**2 * abs(costs[0])
    if run.converged_ and not isinstance(run.tol, str):  # its tolerance ended the run
        return len(costs) - 1, last
    return (int(np.argmax(costs <= level)) if last <= level else np.inf), last
