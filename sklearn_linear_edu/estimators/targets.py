"""Turn targets or labels into the N x K matrix y, and weights into shares of their total."""

from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from .._typing import Array
from ..matrices.design import Design
from ..matrices.rows import Dataset, Rows
from ..objective.losses import Logistic, Loss, Softmax, Squared


@dataclass(frozen=True)
class Encoding:
    """How rows as given become rows of the cost. A regressor's has no ``classes``."""

    loss: Loss
    #: S, the sum of sample weight times class weight.
    total: float
    classes: Array | None = None
    class_weight: Array | None = None

    def apply(self, intercept: bool, rows: Rows) -> Rows:
        A, weight = Design(rows.X, intercept), rows.weight / self.total
        if self.classes is None or self.class_weight is None:
            return Rows(A, rows.y[:, None] if rows.y.ndim == 1 else rows.y, weight)
        code = np.searchsorted(self.classes, rows.y).clip(max=len(self.classes) - 1)
        weight *= self.class_weight[code] * (self.classes[code] == rows.y)
        outputs = np.arange(1 if len(self.classes) == 2 else 0, len(self.classes))
        return Rows(A, (outputs[:, None] == code).T.astype(np.float64), weight)


def _total_weight(rows: Rows) -> float:
    with np.errstate(over="ignore"):
        return float(rows.weight.sum())


def _class_totals(rows: Rows) -> dict[Any, float]:
    labels = np.unique(rows.y)
    return dict(zip(labels, np.bincount(np.searchsorted(labels, rows.y), rows.weight), strict=True))


def _add_totals(a: dict[Any, float], b: dict[Any, float]) -> dict[Any, float]:
    both = Counter(a)
    both.update(b)
    return dict(both)


def _checked(total: float) -> float:
    if not total < np.inf:
        raise ValueError("The sample weights add up to infinity. Scale them down.")
    return total


def encode_targets(data: Dataset) -> Encoding:
    return Encoding(Squared(), _checked(data.reduce_targets(_total_weight)))


def encode_labels(
    data: Dataset, classes: Array | None, class_weight: Any, multi_class: str
) -> Encoding:
    """Without given ``classes``, they are the labels whose rows have any weight."""
    totals = data.reduce_targets(_class_totals, _add_totals)
    present = [label for label in sorted(totals) if totals[label] > 0]
    if isinstance(class_weight, dict) and classes is not None:
        present = [label for label in present if class_weight.get(label) != 0]
    given = classes is not None
    if classes is None:
        classes = np.array(present, dtype=object if present and type(present[0]) is str else None)
    elif unknown := [label for label in present if label not in set(classes)]:
        raise ValueError(
            f"y has the labels {np.array(unknown).tolist()}, which are not among the classes "
            f"{classes.tolist()}."
        )
    own = np.array([totals.get(label, 0.0) for label in classes])
    weight = _class_weights(class_weight, classes, own, [*totals])
    if not given:
        classes, own, weight = classes[weight > 0], own[weight > 0], weight[weight > 0]
    if len(classes) == 1:
        raise ValueError(
            f"The data contains only one class, {classes.tolist()[0]!r} (rows of weight 0 do not "
            "count). A classifier needs at least 2 classes."
        )
    loss = Softmax() if len(classes) > 2 and multi_class == "multinomial" else Logistic()
    return Encoding(loss, _checked(float(own @ weight)), classes, weight)


def _class_weights(class_weight: Any, classes: Array, totals: Array, seen: list[Any]) -> Array:
    if class_weight is None or not len(classes):
        return np.ones(len(classes))
    if class_weight == "balanced":  # every class gets the same total weight
        share = totals.sum() / max(np.count_nonzero(totals), 1)
        return np.divide(share, totals, out=np.ones(len(classes)), where=totals > 0)
    if not all(
        isinstance(w, int | float | np.number) and 0 <= w < np.inf for w in class_weight.values()
    ):
        raise ValueError(
            f"class_weight must hold finite numbers of 0 or more, not {class_weight!r}."
        )
    # A label whose rows all have weight 0 is no class, but is no misspelling either.
    known = set(classes)
    wanted = {
        label: w for label, w in class_weight.items() if label in known or (w and label not in seen)
    }
    try:
        return compute_class_weight(wanted, classes=classes, y=classes)
    except ValueError as error:
        raise ValueError(
            f"class_weight has the keys {list(wanted)}, but the classes are {classes.tolist()}."
        ) from error
