"""Turn targets or labels into the N x K matrix y, and scale the row weights to add up to 1."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils.class_weight import compute_class_weight

from .._typing import Array
from ..data.design import Design
from ..data.rows import Dataset, Rows, add_each
from ..losses import Loss


@dataclass(slots=True, eq=False)
class Encoding:
    """How the user's rows become the rows of the cost. For a regressor ``classes`` is None."""

    loss: Loss
    #: S, the sum of sample weight times class weight.
    total: float
    classes: Array | None = None
    class_weight: Array | None = None
    #: A mask of the classes whose rows have any weight.
    present: Array | None = None
    #: The indices of the classes that are J's outputs, if some are left out.
    kept: Array | None = None
    #: The least and the greatest of each of a regressor's targets, over the rows that have weight.
    y_range: Array | None = None

    def apply(self, intercept: bool, rows: Rows) -> Rows:
        """Return the rows with the design matrix, an N x K matrix y, and normalised weights."""
        A, weight = Design(rows.X, intercept), rows.weight / self.total
        if self.classes is None or self.class_weight is None:
            y = rows.y[:, None] if rows.y.ndim == 1 else rows.y
            if self.y_range is not None and not weight.all():
                # A row of weight 0 is absent, so its y must not matter even if the loss refuses it.
                absent = (weight == 0)[:, None] & np.isfinite(y)
                y = np.where(absent, y.clip(*self.y_range), y)
            return rows.replace(X=A, y=y, weight=weight)
        labels, places = rows.labels
        factor = self.class_weight
        if labels.tolist() != self.classes.tolist():  # these rows lack a class, or have another
            code = np.minimum(np.searchsorted(self.classes, labels), len(self.classes) - 1)
            weight *= (self.classes[code] == labels)[places]
            places = code[places]
        if set(factor.tolist()) != {1.0}:
            weight *= factor[places]
        y = (self.outputs[:, None] == places).T.astype(np.float64)
        return rows.replace(X=A, y=y, weight=weight)

    @property
    def outputs(self) -> Array:
        """The class index of each column of y. Two classes usually need only the second's."""
        assert self.classes is not None
        if self.kept is not None:
            return self.kept
        return np.arange(
            len(self.classes) - self.loss.n_outputs(len(self.classes)), len(self.classes)
        )

    @property
    def weighted_classes(self) -> Any:
        return () if self.classes is None else self.classes[self.present]

    @property
    def one_class(self) -> bool:
        return self.present is not None and np.count_nonzero(self.present) == 1

    def without_absent(self) -> Encoding:
        """Leave out the classes of weight 0, whose best intercept is minus infinity."""
        if self.present is None or np.count_nonzero(self.present) in (1, len(self.present)):
            return self
        weight = self.class_weight * self.present
        return replace(self, class_weight=weight, kept=np.flatnonzero(self.present))


def _weight_and_range(loss: Loss, rows: Rows) -> tuple[float, list[Array]]:
    """The total weight, and a list with the range of y, unless it is unknown or not needed."""
    with np.errstate(over="ignore"):
        total = float(rows.weight.sum())
    if loss.is_least_squares or total == 0:  # the squared loss takes any y
        return total, []
    y = rows.y.reshape(rows.n_rows, -1)[rows.weight > 0]
    return total, [np.array([y.min(axis=0), y.max(axis=0)])]


def _class_totals(rows: Rows) -> dict[Any, float]:
    labels, places = rows.labels
    return dict(zip(labels, np.bincount(places, rows.weight).tolist(), strict=True))


def _add_totals(a: dict[Any, float], b: dict[Any, float]) -> dict[Any, float]:
    both = Counter(a)
    both.update(b)
    return dict(both)


def _checked(total: float) -> float:
    if not total < np.inf:
        raise ValueError("The sample weights add up to infinity. Scale them down.")
    return total


def encode_targets(data: Dataset, loss: Loss) -> Encoding:
    total, ranges = data.reduce_targets(partial(_weight_and_range, loss), add_each)
    y_range = np.array([np.min(ranges, (0, 1)), np.max(ranges, (0, 1))]) if ranges else None
    return Encoding(loss, _checked(total), y_range=y_range)


def encode_labels(
    data: Dataset, classes: Array | None, class_weight: Any, loss: Loss, multi_class: str
) -> Encoding:
    """Without given ``classes``, they are all the labels in y, whatever their weight."""
    totals = data.reduce_targets(_class_totals, _add_totals)
    labels = sorted(totals)
    if classes is None:
        classes = np.array(labels, dtype=object if type(labels[0]) is str else None)
    else:
        known, given = set(classes), class_weight if isinstance(class_weight, dict) else {}
        if unknown := [c for c in labels if c not in known and totals[c] and given.get(c) != 0]:
            raise ValueError(
                f"y has the labels {np.array(unknown[:20]).tolist()}, which are not among the "
                f"classes {classes[:20].tolist()}."
            )
    if len(classes) == 1:
        raise ValueError(
            f"The data contains only one class, {classes.tolist()[0]!r}. A classifier needs at "
            "least 2 classes."
        )
    own = np.array([totals.get(label, 0.0) for label in classes])
    weight = _class_weights(class_weight, classes, own, labels)
    loss = loss.for_classes(len(classes), multi_class)
    return Encoding(loss, _checked(float(own @ weight)), classes, weight, own * weight > 0)


def _class_weights(class_weight: Any, classes: Array, totals: Array, seen: list[Any]) -> Array:
    if class_weight is None:
        return np.ones(len(classes))
    if class_weight == "balanced":  # every class gets the same total weight
        total_per_class = totals.sum() / max(np.count_nonzero(totals), 1)
        return np.divide(total_per_class, totals, out=np.ones(len(classes)), where=totals > 0)
    if not all(
        isinstance(w, int | float | np.number) and 0 <= w < np.inf for w in class_weight.values()
    ):
        raise ValueError(
            f"class_weight must hold finite numbers of 0 or more, not {class_weight!r}."
        )
    # scikit-learn refuses a key that is not a class, as a likely misspelling. We drop such a key
    # first if it occurs in y or has weight 0, since it is then deliberate.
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
