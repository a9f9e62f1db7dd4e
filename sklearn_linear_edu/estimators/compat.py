"""What differs between the supported versions of scikit-learn."""

from collections.abc import Callable
from typing import Any

import sklearn

from .._typing import Array
from ..training.loop import Observer

VERSION = tuple(int(part) for part in sklearn.__version__.split(".")[:2])

if VERSION >= (1, 9):
    from sklearn.callback import CallbackSupportMixin, with_callbacks
else:

    class CallbackSupportMixin:  # type: ignore[no-redef]
        """scikit-learn has no callbacks before 1.9."""

    def with_callbacks(method: Any) -> Any:
        return method


class L1SelectionMixin:
    """Before 1.8, ``SelectFromModel`` knows an L1 classifier only by ``penalty == "l1"``."""

    l1_ratio: float

    if VERSION < (1, 8):

        @property
        def penalty(self) -> str:
            return "l1" if self.l1_ratio == 1 else "elasticnet" if self.l1_ratio else "l2"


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
        def observe(done: int, total: int, cost: float, weights: Callable[[], Array]) -> bool:
            task = self.root.subcontext(task_name="iteration")
            task.call_on_fit_task_begin(**self.begin)
            state = {"reconstruction_attributes": lambda: attributes(weights())}
            return bool(task.call_on_fit_task_end(**self.end, **state))

        return (observe,) if self.root else ()

    def finish(self) -> None:
        if self.root:
            self.root.call_on_fit_task_end(**self.end, reconstruction_attributes={})


def _wanted(estimator: Any, hook: str, metadata: dict[str, Any]) -> dict[str, Any]:
    """The weights and validation data for a hook. With routing on, only those that it requests."""
    names = [name for name, value in metadata.items() if value is not None]
    if sklearn.get_config()["enable_metadata_routing"]:
        names = estimator._skl_callbacks.get_metadata_routing().consumes(hook, names)
    return {name: metadata[name] for name in names}
