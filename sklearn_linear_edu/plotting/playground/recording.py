"""What the page draws, worked out in advance. Its script only looks things up.

The recording is JSON, in which an array is an index into ``arrays``. The time slider has a stop for
each of the ``moments``, and one more for the fitted model. A run has a frame for each stop at which
its weights may differ, and ``frame[stop]`` is the row to read in its arrays. Its last frame holds
the weights that the model kept, which need not be those of its last epoch.
"""

from collections.abc import Callable
from dataclasses import dataclass
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import is_classifier

from ..._typing import Array
from ...analysis.comparison import Comparison
from ...analysis.minimum import by_cost, known_minima
from ...analysis.sweep import Choices
from ...estimators.parameters import optimizer_of
from ..history import gap
from ..landscape import Landscape, window
from ..runs import Run, epochs_of, moments_of, place_at, read_runs, step_name, thinned
from ..style import COLORS
from ..surface import require_paths
from ..views import Curve, Predictions, Regions, View, view_of
from .store import LARGEST, Store
from .weights import Weights, listed_names

#: How many numbers all the runs' frames may hold, and all the costs' contours. Each takes 5 bytes.
FOR_FRAMES, FOR_CONTOURS = 300_000, 100_000
#: How many losses of single rows all the contours may evaluate: a few seconds' worth.
FOR_LOSSES = 1e8
#: The most frames, predictions, points of a curve or a path, and rows of data to draw.
FRAMES, PREDICTIONS, POINTS, ROWS = 80, 120, 300, 1500
#: Below this fraction of the intercept-only model's cost, a cost or a gap is rounding error. It is
#: a few thousand times the precision of float64.
COST_ROUNDING = 1e-12


@dataclass(frozen=True)
class Track:
    """A run in the coordinates of the cost's figure."""

    path: Array
    #: The weights that the model kept.
    fitted: Array


@dataclass(frozen=True)
class Course:
    """One run, with what it takes to draw it."""

    run: Run
    #: Which of the distinct costs it minimises, and that cost's landscape.
    cost_index: int
    land: Landscape
    #: Which it is among the runs that share that cost.
    index_in_cost: int
    weights: Weights
    #: The epoch of each point of its path.
    epochs: Array
    #: The least cost, or NaN if that is not known.
    minimum: float


class FitPanel(NamedTuple):
    """The fit panel's fixed part, and the function from weights to a frame of it."""

    fixed: dict[str, Any]
    frame_of: Callable[[Array], Array]


@np.errstate(all="ignore")  # a diverged run's predictions overflow
def record(
    comparison: Comparison, choices: Choices, X: Any, y: Any, sample_weight: Any
) -> dict[str, Any]:
    """Return everything that the page needs to know about these runs."""
    require_paths(runs := read_runs(comparison))
    groups, store = by_cost([run.estimator for run in runs]), Store()
    lands = [Landscape.of([runs[i] for i in group], X, y, sample_weight) for group in groups]
    courses = _courses(runs, groups, lands)
    names = listed_names([course.weights for course in courses])
    n_frames = np.clip(FOR_FRAMES // (len(runs) * (PREDICTIONS + len(names))), 8, FRAMES)
    moments = moments_of([course.epochs for course in courses], int(n_frames))
    surfaces, tracks = _surfaces(lands, store)
    side = _region_side(lands)
    views = [_view(view_of(land, X, y, side), store) for land in lands]
    entries = []
    for course in courses:
        track = (
            tracks[course.cost_index][course.index_in_cost] if surfaces[course.cost_index] else None
        )
        frames = _frames(course, moments, names, views[course.cost_index].frame_of, track, store)
        entries.append(_outcome(course.run, comparison) | frames)
    return {
        "controls": [_control(name, each) for name, each in choices.items() if len(each) > 1],
        "colors": COLORS,
        "step": step_name(runs),
        "score": "accuracy" if is_classifier(runs[0].estimator) else "R\N{SUPERSCRIPT TWO}",
        "moments": moments.round(3).tolist(),
        "weightNames": names,
        "overflow": LARGEST,
        "runs": entries,
        "views": [view.fixed for view in views],
        "surfaces": surfaces,
        "arrays": list(store.places),
    }


def _courses(runs: list[Run], groups: list[list[int]], lands: list[Landscape]) -> list[Course]:
    """Return a course for each run. ``groups`` holds the numbers of the runs of each cost."""
    minima, courses = known_minima([run.estimator for run in runs]), {}
    for cost, (group, land) in enumerate(zip(groups, lands, strict=True)):
        for place, i in enumerate(group):
            weights = Weights.of(runs[i], land.J.intercept)
            epochs = epochs_of(runs[i], len(weights.path), land.J.n_weighted)
            courses[i] = Course(runs[i], cost, land, place, weights, epochs, minima[i])
    return [courses[i] for i in range(len(runs))]


def _frames(
    course: Course,
    moments: Array,
    names: list[str],
    fit_frame: Callable[[Array], Array],
    track: Track | None,
    store: Store,
) -> dict[str, Any]:
    """Return what each panel shows of this run, at the slider's stops and as fitted."""
    points, frame = np.unique(place_at(course.epochs, moments), return_inverse=True)
    kept = course.weights.kept_point(course.run.estimator.stop_reason_)
    epochs, land = course.epochs[[*points, kept]], course.land
    thetas = [*land.paths[course.index_in_cost][points], land.ends[course.index_in_cost]]
    return {
        "cost": course.cost_index,
        "rounding": float(COST_ROUNDING * land.J.null_cost),
        "frame": [*frame.tolist(), len(points)],
        "epochs": epochs.round(3).tolist(),
        "keepsEarlier": kept < len(course.epochs) - 1,
        "fit": store([fit_frame(theta) for theta in thetas]),
        "weights": _weights(course.weights, names, points, store),
        "path": _path(track, points, store) if track else None,
        "curves": _curves(course.run, course.minimum, epochs, store),
    }


def _readable(parameter: str) -> str:
    """Write a nested parameter, such as "optimizer__beta", as "beta (optimizer)"."""
    *owners, name = parameter.split("__")
    return f"{name} ({' '.join(owners)})" if owners else name


def _control(name: str, choice: dict[str | None, Any]) -> dict[str, Any]:
    numbers = [
        isinstance(v, Real) and not isinstance(v, bool) for v in choice.values() if v is not None
    ]
    is_slider = len(numbers) > 1 and all(numbers)
    return {"name": _readable(name), "texts": list(choice), "slider": is_slider}


def _outcome(run: Run, comparison: Comparison) -> dict[str, Any]:
    model = run.estimator
    settings = comparison.settings[run.name] | comparison.resolved[run.name]
    length = int(model.history_["iteration"][-1])
    return {
        "settings": ", ".join(f"{_readable(name)} = {text}" for name, text in settings.items()),
        "outcome": model.stop_reason_,
        # A solved run went to the minimum by a method that the user did not ask to watch.
        "solved": bool(model.converged_ and (length <= 1 or optimizer_of(model) is None)),
        "length": length,
        "step": step_name([run]),
        "note": " ".join(dict.fromkeys(map(str, comparison.warnings[run.name]))),
    }


def _curves(run: Run, minimum: float, epochs: Array, store: Store) -> dict[str, int]:
    """Return the learning curves, thinned, but with a point at each of the frames' epochs."""
    history = dict(run.estimator.history_)
    if not np.isnan(minimum):
        history["gap"] = gap(history["cost"], minimum)
    names = "iteration", "cost", "gap", "train_loss", "val_loss", "train_score", "val_score"
    at_frames = place_at(history["iteration"], epochs)
    shown = np.union1d(thinned(len(history["cost"]), POINTS), at_frames)
    return {name: store(history[name][shown]) for name in names if name in history}


def _weights(weights: Weights, names: list[str], points: Array, store: Store) -> dict[str, Any]:
    """Return those of the listed weights that the run has, at these points and as fitted."""
    index = {name: j for j, name in enumerate(weights.names)}
    rows = [row for row, name in enumerate(names) if name in index]
    listed = [index[names[row]] for row in rows]
    return {
        "rows": rows,
        "path": store(weights.path[points][:, listed]),
        "fitted": weights.fitted[listed].tolist(),
        "of": len(index),
    }


def _surfaces(lands: list[Landscape], store: Store) -> tuple[list[Any], list[list[Track]]]:
    """Each cost's contours, and its runs' paths. Costs of the same two weights share a window."""
    planes = [land.plane() for land in lands]
    keys = [
        p.names if land.n_weights <= 2 else g
        for g, (land, p) in enumerate(zip(lands, planes, strict=True))
    ]
    in_view = [plane.project(land.in_view()) for land, plane in zip(lands, planes, strict=True)]
    losses = sum(land.J.rows.y.size for land in lands if not land.J.is_least_squares)
    side = int(np.clip(min(FOR_CONTOURS / len(lands), FOR_LOSSES / (losses or 1)) ** 0.5, 15, 61))
    surfaces: list[Any] = []
    for land, plane, key in zip(lands, planes, keys, strict=True):
        if land.n_weights > 2 and max(map(len, land.paths)) <= 2:  # one step spans no plane
            surfaces.append(None)
            continue
        u, v = window(np.vstack([p for p, k in zip(in_view, keys, strict=True) if k == key]), side)
        least = None if land.minimum is None else land.track(plane, land.minimum[None])[0].tolist()
        surface = {"plane": keys.index(key), "names": plane.names, "minimum": least}
        if land.n_weights == 1:
            u, costs = land.track(plane, np.linspace(u[0], u[-1], POINTS).reshape(-1, 1, 1)).T
            surfaces.append(surface | {"u": store(u), "costs": store(costs)})
            continue
        costs = land.costs(plane, u, v).clip(max=LARGEST)
        surface |= {"u": store(u), "v": store(v), "lowest": costs.min()}
        surfaces.append(surface | {"costs": store(costs - costs.min())})
    tracks = [
        [
            Track(land.track(plane, path), land.track(plane, end[None])[0])
            for path, end in zip(land.drawn_paths(), land.ends, strict=True)
        ]
        for land, plane in zip(lands, planes, strict=True)
    ]
    return surfaces, tracks


def _path(track: Track, points: Array, store: Store) -> dict[str, Any]:
    """Return the path, thinned but with the frames' points, and how far each frame has come."""
    points = points.clip(max=len(track.path) - 1)  # a diverged path stops once it is out of view
    shown = np.union1d(thinned(len(track.path), POINTS), points)
    u, v = track.path[shown].T
    reached = [*np.searchsorted(shown, points).tolist(), len(shown) - 1]
    return {"u": store(u), "v": store(v), "reached": reached, "fitted": store(track.fitted)}


def _region_side(lands: list[Landscape]) -> int:
    """The grid's side for class regions, at which all the distinct designs fit in the page."""
    columns = sum({land.J.shape[1] for land in lands})
    return int(np.clip((FOR_FRAMES / columns) ** 0.5, 20, 70))


def _view(view: Curve | Regions | Predictions, store: Store) -> FitPanel:
    rows = _sample(view)
    fixed = {"kind": type(view).__name__, "names": view.names, "limits": view.corners.T.tolist()}
    fixed |= {"points": [store(column) for column in view.points[rows].T]}
    if isinstance(view, Curve):
        return FitPanel(fixed | {"x": store(view.x)}, view.heights)
    if isinstance(view, Predictions):
        picks = np.linspace(0, len(view.x) - 1, min(len(view.x), PREDICTIONS)).round().astype(int)
        shown = np.argsort(view.x, kind="stable")[picks]
        fixed |= {"x": store(view.x[shown]), "diagonal": view.what == "prediction"}
        return FitPanel(fixed, lambda theta: view.heights(theta)[shown])
    # The scores on the grid are Q (R theta). Q is orthonormal, so float32 loses nothing in the sum.
    Q, R = np.linalg.qr(view.design)
    fixed |= {"u": store(view.u), "v": store(view.v), "basis": store(Q), "rank": len(R)}
    fixed |= {"classes": view.classes, "codes": store(view.codes[rows])}
    fixed |= {"boundary": float(view.J.loss.boundary())}
    return FitPanel(fixed, lambda theta: theta @ R.T)


def _sample(view: View) -> Array:
    """Which rows of the data to draw: the same for every run."""
    return np.sort(np.random.default_rng(0).permutation(len(view.points))[:ROWS])
