"""Fill in the alphas that a grid leaves out, and bundle the candidates that differ only in them."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from numbers import Number
from typing import Any

from ..analysis.grid import alpha_grid
from ..estimators.constants import loss_to_estimate
from ..estimators.parameters import is_given
from ..estimators.problem import problem_of
from ..estimators.tool_inputs import disposable
from .last_step import arguments, fits_our_way, last_step, prefix

N_ALPHAS = 100


@dataclass(frozen=True)
class Bundle:
    """Candidates that differ only in the parameter ``key``, and so can share a path.

    ``places`` holds their indices in the list of all the search's candidates.
    """

    places: list[int]
    candidates: list[dict[str, Any]]
    key: str | None

    @property
    def name(self) -> str:
        """The key without its Pipeline prefix: "alpha" or "C"."""
        return (self.key or "").rpartition("__")[2]

    @property
    def common(self) -> dict[str, Any]:
        """The parameters that all the candidates have in common."""
        return {name: value for name, value in self.candidates[0].items() if name != self.key}

    def own(self, i: int) -> dict[str, Any]:
        """The parameters of the last step that set this candidate apart."""
        return {self.name: self.candidates[i][self.key]} if self.key else {}


def strength_key(estimator: Any, names: Any) -> str | None:
    """Which of these names is the last step's alpha or C."""
    start = prefix(estimator)
    return next((key for key in (f"{start}alpha", f"{start}C") if key in names), None)


def bundles(estimator: Any, candidates: list[dict[str, Any]]) -> Iterator[Bundle]:
    """Group the candidates that are equal in everything but the penalty's strength."""
    groups = defaultdict(list)
    for place, candidate in enumerate(candidates):
        key = strength_key(estimator, candidate)
        rest = tuple((name, _identity(value)) for name, value in candidate.items() if name != key)
        groups[key, rest].append(place)
    for (key, _), places in groups.items():
        yield Bundle(places, [candidates[place] for place in places], key)


def _identity(value: Any) -> Any:
    """Return a key for grouping: numbers and strings by their value, all else by identity.

    Identity would not do for those two, since an array returns a new object each time it is read.
    """
    return (type(value), value) if isinstance(value, Number | str) else id(value)


def has_strength(model: Any) -> bool:
    """Whether the last step is one of our estimators, with a penalty whose alpha can vary."""
    last = last_step(model)
    return (
        fits_our_way(last) and hasattr(last, "alpha") and vars(last).get("penalty", 1) is not None
    )


def strengths_from_data(model: Any, X: Any, y: Any, metadata: dict[str, Any]) -> dict[str, Any]:
    """Return a grid of C if the unfitted model sets C, or else of alpha, strongest first."""
    last = last_step(model)
    name = "C" if is_given(getattr(last, "C", None)) else "alpha"
    X = X if model is last else disposable(X)  # The folds need X as it is now.
    given = arguments(last, "fit", lambda: model.fit(X, y, **metadata))
    assert given is not None
    setattr(last, name, 1.0)
    data = given["X"], given["y"], given["sample_weight"]
    J = problem_of(last, *data, to_minimize=True, for_path=True).J
    # Where columns are nearly collinear, the best L2 penalty is far weaker than any column needs.
    alphas = alpha_grid(J, N_ALPHAS, further=J.n_weighted, to_estimate=loss_to_estimate(last))
    return {prefix(model) + name: (alphas if name == "alpha" else 1 / alphas).tolist()}
