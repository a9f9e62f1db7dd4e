"""What the page draws, worked out in advance. Its script only looks things up.

The recording is JSON. An array stands in it as a place in ``arrays``, which holds each distinct one
once, as float32 in base64. A run has a frame for each of the time slider's moments at which its
weights differ: ``frame[moment]`` is the row to read in its arrays.
"""

from base64 import b64encode
from numbers import Real
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from ..._typing import Array
from ...analysis.comparison import Comparison
from ...analysis.minimum import by_cost, known_minima
from ...analysis.sweep import Choices
from ..history import gap
from ..landscape import Landscape, window
from ..runs import Run, epochs_of, moments_of, place_at, read_runs, step_name, thinned
from ..style import COLORS
from ..surface import require_paths
from ..views import Curve, Predictions, Regions, View, view_of

#: How many numbers all the runs' frames may hold, and all the costs' contours. Each takes 5 bytes.
FOR_FRAMES, FOR_CONTOURS = 300_000, 100_000
#: How many losses of single rows all the contours may evaluate: a few seconds' worth.
FOR_LOSSES = 1e8
#: The most frames, bars, predictions, points of a curve or a path, and rows of data to draw.
FRAMES, BARS, PREDICTIONS, POINTS, ROWS = 80, 24, 120, 300, 1500


class Store:
    """The arrays of a recording."""

    def __init__(self) -> None:
        self.places: dict[str, int] = {}

    def __call__(self, values: Any) -> int:
        finite = np.nan_to_num(np.asarray(values, dtype=np.float64)).clip(-1e30, 1e30)
        text = b64encode(finite.astype("<f4").tobytes()).decode()
        return self.places.setdefault(text, len(self.places))


@np.errstate(all="ignore")  # a diverged run's predictions overflow
def record(
    comparison: Comparison, choices: Choices, X: Any, y: Any, sample_weight: Any
) -> dict[str, Any]:
    require_paths(runs := read_runs(comparison))
    groups, store = by_cost([run.estimator for run in runs]), Store()
    lands = [Landscape.of([runs[i] for i in group], X, y, sample_weight) for group in groups]
    clocks = [
        [epochs_of(run, len(path), land.J.n_weighted) for run, path in _paths(land)]
        for land in lands
    ]
    count = np.clip(FOR_FRAMES // (len(runs) * (PREDICTIONS + 2 * BARS)), 8, FRAMES)
    moments = moments_of([clock for own in clocks for clock in own], int(count))
    minima, side = known_minima([run.estimator for run in runs]), _region_side(lands)
    surfaces, tracks = _surfaces(lands, store)
    entries: list[Any] = [None] * len(runs)
    views = []
    for g, (group, land) in enumerate(zip(groups, lands, strict=True)):
        view = view_of(land, X, y, side)
        described, of_weights = _view(view, store)
        views.append(described)
        for k, i in enumerate(group):
            run, clock, path = runs[i], clocks[g][k], land.paths[k]
            kept, frame = np.unique(place_at(clock, moments), return_inverse=True)
            entries[i] = {
                **_outcome(run, comparison.warnings[run.name]),
                "cost": g,
                "frame": frame.tolist(),
                "epochs": clock[kept].round(3).tolist(),
                "fit": store([of_weights(theta) for theta in path[kept]]),
                "weights": _weights(land, path[kept], store),
                "route": _path(tracks[g][k], kept, store) if surfaces[g] else None,
                "curves": _curves(run, minima[i], store),
            }
    return {
        "controls": [_control(name, each) for name, each in choices.items() if len(each) > 1],
        "colors": COLORS,
        "step": step_name(runs),
        "score": "accuracy" if is_classifier(runs[0].estimator) else "R\N{SUPERSCRIPT TWO}",
        "moments": moments.round(3).tolist(),
        "runs": entries,
        "views": views,
        "surfaces": surfaces,
        "arrays": list(store.places),
    }


def _paths(land: Landscape) -> Any:
    return zip(land.runs, land.paths, strict=True)


def _control(name: str, choice: dict[str | None, Any]) -> dict[str, Any]:
    numbers = [
        isinstance(v, Real) and not isinstance(v, bool) for v in choice.values() if v is not None
    ]
    return {"name": name, "texts": list(choice), "slider": len(numbers) > 1 and all(numbers)}


def _outcome(run: Run, warnings: list[Warning]) -> dict[str, Any]:
    history = run.estimator.history_
    return {
        "label": run.name,
        "outcome": run.estimator.stop_reason_,
        "length": int(history["iteration"][-1]),
        "step": step_name([run]),
        "note": " ".join(dict.fromkeys(map(str, warnings))),
    }


def _curves(run: Run, minimum: float, store: Store) -> dict[str, int]:
    history = dict(run.estimator.history_)
    if not np.isnan(minimum):
        history["gap"] = gap(history["cost"], minimum)
    names = "iteration", "cost", "gap", "train_loss", "val_loss", "train_score", "val_score"
    shown = thinned(len(history["cost"]), POINTS)
    return {name: store(history[name][shown]) for name in names if name in history}


def _weights(land: Landscape, thetas: Array, store: Store) -> dict[str, Any]:
    """The largest weights at the end, in their own order."""
    (K, P), estimator = land.J.shape, land.runs[0].estimator
    values, names = thetas.reshape(len(thetas), -1), land.column_names()
    outputs = (
        estimator.classes_[land.problem.encoding.outputs] if is_classifier(estimator) else range(K)
    )
    shown = np.sort(np.argsort(-np.abs(values[-1]), kind="stable")[:BARS])
    return {
        "names": [names[j % P] + f" ({outputs[j // P]})" * (K > 1) for j in shown],
        "values": store(values[:, shown]),
        "of": K * P,
    }


def _surfaces(lands: list[Landscape], store: Store) -> tuple[list[Any], list[list[Array]]]:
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
        costs = land.costs(plane, u, v).clip(max=1e30)
        surface |= {"u": store(u), "v": store(v), "lowest": costs.min()}
        surfaces.append(surface | {"costs": store(costs - costs.min())})
    pairs = zip(lands, planes, strict=True)
    return surfaces, [[land.track(p, path) for path in land.drawn_paths()] for land, p in pairs]


def _path(track: Array, frames: Array, store: Store) -> dict[str, Any]:
    """The path's points, among them every frame's, and the point that each frame has reached."""
    frames = frames.clip(max=len(track) - 1)  # a diverged path stops once it is out of view
    shown = np.union1d(thinned(len(track), POINTS), frames)
    u, v = track[shown].T
    return {"u": store(u), "v": store(v), "reached": np.searchsorted(shown, frames).tolist()}


def _region_side(lands: list[Landscape]) -> int:
    """The grid's side for class regions, at which all the distinct designs fit in the page."""
    columns = sum({land.J.shape[1] for land in lands})
    return int(np.clip((FOR_FRAMES / columns) ** 0.5, 20, 70))


def _view(view: Curve | Regions | Predictions, store: Store) -> tuple[dict[str, Any], Any]:
    """The fit panel's fixed part, and the function from weights to a frame of it."""
    rows = _sample(view)
    fixed = {"kind": type(view).__name__, "names": view.names, "limits": view.corners.T.tolist()}
    fixed |= {"points": [store(column) for column in view.points[rows].T]}
    if isinstance(view, Curve):
        return fixed | {"x": store(view.x)}, view.heights
    if isinstance(view, Predictions):
        picks = np.linspace(0, len(view.x) - 1, min(len(view.x), PREDICTIONS)).round().astype(int)
        shown = np.argsort(view.x, kind="stable")[picks]
        fixed |= {"x": store(view.x[shown]), "diagonal": view.what == "prediction"}
        return fixed, lambda theta: view.heights(theta)[shown]
    # The scores on the grid are Q (R theta). Q is orthonormal, so float32 loses nothing in the sum.
    Q, R = np.linalg.qr(view.design)
    fixed |= {"u": store(view.u), "v": store(view.v), "basis": store(Q), "rank": len(R)}
    fixed |= {"classes": view.classes, "codes": store(view.codes[rows])}
    return fixed | {"boundary": float(view.J.loss.boundary())}, lambda theta: theta @ R.T


def _sample(view: View) -> Array:
    """Which rows of the data to draw: the same for every run."""
    return np.sort(np.random.default_rng(0).permutation(len(view.points))[:ROWS])
