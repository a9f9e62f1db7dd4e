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

    def __init__(self, estimator: Any, task: str, X: Any, y: Any, sample_weight: Any) -> None:
        self.estimator, self.root = estimator, None
        if getattr(estimator, "_skl_callbacks", None):
            self.root = estimator._init_callback_context(task_name=task, max_subtasks=None)
            self.data = {"estimator": estimator, "X": X, "y": y}
            if sample_weight is not None and estimator_routes_weights(estimator):
                self.data["metadata"] = {"sample_weight": sample_weight}
            self.root.call_on_fit_task_begin(**self.data)

    def observers(self, attributes: Callable[[Array], dict[str, Any]]) -> tuple[Observer, ...]:
        def observe(done: int, total: int, cost: float, weights: Callable[[], Array]) -> bool:
            assert self.root is not None
            task = self.root.subcontext(task_name="iteration")
            task.call_on_fit_task_begin(**self.data)
            state = {"reconstruction_attributes": lambda: attributes(weights())}
            return bool(task.call_on_fit_task_end(**self.data, **state))

        return (observe,) if self.root else ()

    def finish(self) -> None:
        if self.root:
            self.root.call_on_fit_task_end(**self.data, reconstruction_attributes={})


def estimator_routes_weights(estimator: Any) -> bool:
    """Whether callbacks may be handed the weights: with routing on, only if one asks for them."""
    if not sklearn.get_config()["enable_metadata_routing"]:
        return True
    routing = estimator._skl_callbacks.get_metadata_routing()
    hooks = "on_fit_task_begin", "on_fit_task_end"
    return all(routing.consumes(hook, ["sample_weight"]) for hook in hooks)
