"""Fit and score one bundle of candidates on one cross-validation split."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from time import perf_counter
from typing import Any

import numpy as np
from sklearn.base import clone

from .._typing import Array
from ..training.progress import advance
from .candidates import Bundle
from .last_step import arguments, configured, fits_our_way, last_step, prefix, with_last_step
from .machinery import fit_and_score, take_metadata, take_rows
from .path import Path, fit_alone
from .scoring import Scores, Scoring, named


@dataclass(frozen=True)
class Study:
    """What is the same for every candidate and split."""

    estimator: Any
    X: Any
    y: Any
    scorer: Any
    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    return_train_score: bool
    error_score: Any
    verbose: int


@dataclass(frozen=True)
class Outcome:
    """The scores and times of the candidates at ``places``, on one split or on several.

    A field that holds a single value applies to all of those candidates and splits.
    """

    places: list[int]
    splits: Any
    #: "test_scores", and "train_scores" if wanted.
    scores: dict[str, Scores]
    fit_time: float
    score_time: float
    nonzero: Any = np.nan
    warnings: list[Warning | None] = field(default_factory=list)
    error: str | None = None


@dataclass(frozen=True)
class Fold:
    index: int
    n_splits: int
    train: Array
    test: Array


def evaluate(study: Study, bundle: Bundle, fold: Fold) -> list[Outcome]:
    """Evaluate the bundle with shared work, or else one candidate at a time.

    If the shared fit fails, scikit-learn repeats it, and so reports the error in its usual way.
    """
    began = perf_counter()
    try:
        outcomes = list(_Shared(study, bundle, fold).outcomes())
    except Exception:
        outcomes = []
    if outcomes and study.verbose > 1:
        what = [f"{name}={value}" for name, value in bundle.common.items()]
        what += [f"{len(bundle.places)} values of {bundle.key}"] * bool(bundle.key)
        print(
            f"[CV {fold.index + 1}/{fold.n_splits}] END {', '.join(what)}; "
            f"total time={perf_counter() - began:.1f}s"
        )
    return outcomes or list(_one_by_one(study, bundle, fold))


def _one_by_one(study: Study, bundle: Bundle, fold: Fold) -> Iterator[Outcome]:
    """Fit and score each candidate separately, as ``GridSearchCV`` does."""
    options = {name: value for name, value in vars(study).items() if name != "estimator"}
    options |= {"train": fold.train, "test": fold.test, "return_times": True}
    progress = fold.index, fold.n_splits
    for place, candidate in zip(bundle.places, bundle.candidates, strict=True):
        found = fit_and_score(
            clone(study.estimator), parameters=candidate, split_progress=progress, **options
        )
        scores = {key: named(value) for key, value in found.items() if key.endswith("_scores")}
        times = found["fit_time"], found["score_time"]
        yield Outcome([place], fold.index, scores, *times, error=found["fit_error"])


def _n_offset_weights(model: Any) -> int:
    """The entries of ``coef_`` that are an offset's fixed 1, and so were not selected."""
    return 0 if getattr(model, "offset", None) is None else len(np.atleast_2d(model.coef_))


class _Shared:
    """Fits a Pipeline's transformers once, and its last step along a path where possible."""

    def __init__(self, study: Study, bundle: Bundle, fold: Fold) -> None:
        self.study, self.bundle, self.fold, self.clock = study, bundle, fold, perf_counter()
        self.model = configured(study.estimator, bundle.common)
        self.scorings: dict[str, Scoring] = {}

    def outcomes(self) -> Iterator[Outcome]:
        bundle, fold, last = self.bundle, self.fold, last_step(self.model)
        if not fits_our_way(last) or bundle.key not in (None, prefix(self.model) + bundle.name):
            return
        data = self._training_data()
        path = Path.of(bundle, last, *data)
        n_rows = max(len(fold.test), len(fold.train) * self.study.return_train_score)
        for points in path.points(n_rows) if path else ():
            fit_time = self._lap()
            scores = {
                key: each.of_points(points) for key, each in self._scorings_for(points.model(0))
            }
            nonzero = np.count_nonzero(points.weights[0], axis=(1, 2))
            nonzero -= _n_offset_weights(points.model(0))
            yield self._outcome(points.members, scores, fit_time, nonzero, points.warnings)
        for i in sorted(set(range(len(bundle.places))) - set(path.members if path else ())):
            fitted, warning = fit_alone(bundle, i, last, *data)
            fit_time = self._lap()
            scores = {key: each.of_model(fitted) for key, each in self._scorings_for(fitted)}
            nonzero = np.count_nonzero(fitted.coef_) - _n_offset_weights(fitted)
            yield self._outcome([i], scores, fit_time, nonzero, [warning])

    def _training_data(self) -> tuple[Any, Any, Any]:
        """Fit the transformers, and return the X, y and weights that reach the last step."""
        study, model, train = self.study, self.model, self.fold.train
        X, y = take_rows(model, study.X, study.y, train)
        metadata = take_metadata(study.X, study.fit_params, train)
        given = arguments(last_step(model), "fit", lambda: model.fit(X, y, **metadata))
        assert given is not None
        # Any further argument makes this line raise, and ``evaluate`` then leaves it to
        # scikit-learn.
        X, y, weight = given.values()
        return X, y, weight

    def _scorings_for(self, fitted: Any) -> Any:
        """Return the pairs of a key in the results and the ``Scoring`` for those rows.

        They are built on first use, because a Pipeline predicts only once its last step is fitted.
        """
        study, fold = self.study, self.fold
        sets = {"test_scores": fold.test, "train_scores": fold.train}
        for key in list(sets)[len(self.scorings) : 1 + study.return_train_score]:
            model = with_last_step(self.model, fitted)
            X, y = take_rows(model, study.X, study.y, sets[key], fold.train)
            metadata = take_metadata(study.X, study.score_params, sets[key])
            self.scorings[key] = Scoring(study.scorer, model, X, y, metadata)
        return self.scorings.items()

    def _lap(self) -> float:
        """Return the seconds since the previous call."""
        before, self.clock = self.clock, perf_counter()
        return self.clock - before

    def _outcome(self, members: list[int], scores: Any, fit_time: float, *rest: Any) -> Outcome:
        places, n = [self.bundle.places[i] for i in members], len(members)
        advance(n)
        return Outcome(places, self.fold.index, scores, fit_time / n, self._lap() / n, *rest)
