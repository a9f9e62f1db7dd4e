"""Report the progress of a fit to scikit-learn's callbacks."""

from collections.abc import Callable
from typing import Any

import sklearn
from sklearn.callback import ScoringMonitor

from .._typing import Array
from ..training.job import Observer
from .sklearn_version import VERSION


class Callbacks:
    """Tells scikit-learn's callbacks of a fit, with one subtask for each iteration."""

    def __init__(self, estimator: Any, task: str, X: Any, y: Any, **metadata: Any) -> None:
        self.root: Any = None
        if getattr(estimator, "_skl_callbacks", None):
            self.root = estimator._init_callback_context(task_name=task, max_subtasks=None)
            self.begin, self.end = (
                {
                    "estimator": estimator,
                    "X": X,
                    "y": y,
                    "metadata": _wanted(estimator, hook, metadata),
                }
                for hook in ("on_fit_task_begin", "on_fit_task_end")
            )
            self.root.call_on_fit_task_begin(**self.begin)

    def observers(self, attributes: Callable[[Array], dict[str, Any]]) -> tuple[Observer, ...]:
        def observe(done: int, total: int, cost: float, before: Any, after: Any) -> bool:
            task = self.root.subcontext(task_name="iteration")
            task.call_on_fit_task_begin(
                **self.begin, reconstruction_attributes=lambda: attributes(before())
            )
            stop = task.call_on_fit_task_end(
                **self.end, reconstruction_attributes=lambda: attributes(after())
            )
            return bool(stop)

        return (observe,) if self.root else ()

    def finish(self) -> None:
        if self.root:
            self.root.call_on_fit_task_end(**self.end, reconstruction_attributes={})


def _wanted(estimator: Any, hook: str, metadata: dict[str, Any]) -> dict[str, Any]:
    """The metadata for a hook. Where callbacks take part in routing, only what it requests."""
    names = [name for name, value in metadata.items() if value is not None]
    if _routes_to_callbacks(estimator):
        names = estimator._skl_callbacks.get_metadata_routing().consumes(hook, names)
    elif any(isinstance(callback, ScoringMonitor) for callback in estimator._skl_callbacks):
        # In scikit-learn 1.9, ``ScoringMonitor`` passes all metadata on to its scorer, which
        # refuses X_val. All callbacks get the same metadata, so then none of them sees it.
        names = [name for name in names if name == "sample_weight"]
    return {name: metadata[name] for name in names}


def _routes_to_callbacks(estimator: Any) -> bool:
    routing = VERSION >= (1, 10) and sklearn.get_config()["enable_metadata_routing"]
    return routing and bool(getattr(estimator, "_skl_callbacks", None))


def check_requested(estimator: Any, method: str, metadata: dict[str, Any]) -> None:
    """Refuse the keyword arguments that neither the method nor one of its callbacks takes."""
    unknown = set(metadata)
    if unknown and _routes_to_callbacks(estimator):
        unknown -= estimator.get_metadata_routing().consumes(method, unknown)
    if unknown & {"offset", "exposure"}:
        raise TypeError(
            f"{type(estimator).__name__}.{method}() takes no offset or exposure. Add the offset, "
            "such as log(exposure), to X as a column, and name that column in the constructor, as "
            'in PoissonRegressor(offset="log_exposure").'
        )
    if unknown:
        raise TypeError(
            f"{type(estimator).__name__}.{method}() got an unexpected keyword argument "
            f"{min(unknown)!r}. A further argument needs a callback that requests it, with "
            "enable_metadata_routing=True, on scikit-learn 1.10 or later."
        )
