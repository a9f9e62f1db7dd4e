"""Build the cost J for an estimator and a data set."""

from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.model_selection import train_test_split

from .._typing import Array
from ..data import memory
from ..data.moments import BadColumn, Moments
from ..data.narrowing import Basis, narrowed
from ..data.rows import Dataset, Rows
from ..data.sparse import Sparse
from ..losses import Loss
from ..objective.baseline import baseline_of, check
from ..objective.cost import Objective
from ..training.diagnosis import column_name
from .columns import check_column_order, excluded_columns
from .inputs import as_rows, computed, is_dask, read_features
from .offsets import check_training_offset, offset_column, with_offset_split_off
from .parameters import check_parameters, penalty_of, strength_of
from .row_labels import check_rows_match
from .targets import Encoding
from .weights import unpack

#: A class whose score is this much below the best has probability 0, to rounding. Unlike minus
#: infinity, such a score can still be averaged with those of other models.
NEGLIGIBLE_CLASS_MARGIN = 50.0
#: About how many arrays as large as the scores, or as the weights, the leanest fit holds at once.
COPIES = 6.0


@dataclass(slots=True, eq=False)
class Problem:
    """J, with what it takes to give its weights back in the user's terms."""

    J: Objective
    encoding: Encoding
    #: Whether a regressor's y had one dimension.
    flat: bool
    dtype: Any
    #: If J has fewer columns than X, this maps J's weights back to the columns of X.
    basis: Basis | None = None
    #: The columns whose weights are not fitted, because their penalty factor is infinite or they
    #: are the offset. J holds zeros in their place.
    excluded: Array | None = None
    offset_column: int | None = None

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of the model's weights, which cover the classes that J leaves out too."""
        return self.J.shape if self.encoding.kept is None else (len(self._present), self.J.shape[1])

    @property
    def _present(self) -> Array:
        assert self.encoding.present is not None
        return self.encoding.present

    def restrict(self, theta: Array) -> Array:
        """Convert the model's weights to J's. Leading axes may hold several sets of weights."""
        theta = self._without_excluded(theta)
        return theta if self.encoding.kept is None else theta[..., self.encoding.kept, :]

    def _without_excluded(self, theta: Array) -> Array:
        if self.excluded is not None:
            theta = theta.copy()
            theta[..., self.excluded] = 0.0
        return theta

    def extend(self, theta: Array) -> Array:
        """Convert J's weights to the model's. Leading axes may hold several sets of weights.

        A class of weight 0 gets zero coefficients, and an intercept that keeps its score well below
        every row's best score. With several sets of weights, the last set decides that intercept.
        """
        theta = self._without_rounding_intercepts(self._without_excluded(theta))
        return self.widen(self._with_all_classes(self.with_offset_weight(theta)))

    def with_offset_weight(self, theta: Array) -> Array:
        """Return J's weights with a 1 for the offset's column, in which J itself holds zeros."""
        if self.offset_column is not None:
            theta = theta.copy()
            theta[..., self.offset_column] = 1.0
        return theta

    def _without_rounding_intercepts(self, theta: Array) -> Array:
        """Set an intercept to exactly 0 if it is only rounding error and its coefficients are 0.

        With balanced classes all scores then tie, and the rounding error would choose the class.
        """
        if self.encoding.classes is None or not self.J.intercept:
            return theta
        if not np.count_nonzero(is_rounding := np.abs(theta[..., -1:]) < 1e-12):
            return theta
        return np.where(is_rounding & ~theta[..., :-1].any(axis=-1, keepdims=True), 0.0, theta)

    def widen(self, theta: Array) -> Array:
        """Map the last axis from J's columns to those of X. An intercept stays last."""
        return theta if self.basis is None else self.basis.widen(theta)

    def unpack(self, theta: Array, dtype: Any) -> tuple[Array, Array]:
        """The weights and the intercepts, from those that ``extend`` gives."""
        mean = self.J.moments.mean
        return unpack(
            theta, self.J.intercept, dtype, None if dtype == np.float64 else self.widen(mean)
        )

    def _with_all_classes(self, theta: Array) -> Array:
        """Add a row of weights for each class that J leaves out."""
        if self.encoding.kept is None:
            return theta
        last = theta.reshape(-1, *self.J.shape)[-1]
        whole = np.zeros((*theta.shape[:-2], *self.shape))
        whole[..., -1] = (
            self.J.data.reduce(partial(_least_best_score, last), min) - NEGLIGIBLE_CLASS_MARGIN
        )
        whole[..., self.encoding.kept, :] = theta
        return whole

    def with_classes_restored(self, theta: Array) -> Array:
        """Return starting weights in which a class that used to have weight 0 can be learned.

        Such a class was given an extreme intercept, where the gradient steps would take long to
        bring it back. We reset that intercept to the lowest of the other classes'.
        """
        if self.encoding.classes is None or self.encoding.one_class or not self.J.intercept:
            return theta
        unused = np.abs(theta[:, :-1]).max(axis=1) < 1e-9
        was_absent = (
            unused
            & (np.abs(theta[:, -1]) > NEGLIGIBLE_CLASS_MARGIN - 1)
            & self._present[self.encoding.outputs]
        )
        theta = theta.copy()
        theta[was_absent, -1] = min(theta[~was_absent, -1], default=0.0)
        return theta

    def one_class_weights(self) -> Array:
        """The weights that always predict the only class that has any weight."""
        theta = np.zeros(self.shape)
        theta[:, -1] = NEGLIGIBLE_CLASS_MARGIN * np.where(
            self._present[self.encoding.outputs], 1.0, -1.0
        )
        return theta


def _least_best_score(theta: Array, rows: Rows) -> float:
    """Return the minimum over the rows of each row's highest score, or 0 if that is lower."""
    return float(rows.X.times(theta).max(axis=1).min(initial=0.0, where=rows.weight > 0))


def read(model: Any, X: Any, y: Any, sample_weight: Any, reset: bool) -> Dataset:
    """The checked data, with labels and weights as given."""
    read_y = model._read_y
    check_column_order(model, X)
    if is_dask(X):
        from .distributed import read_blocks

        data: Dataset = read_blocks(model, X, y, sample_weight, reset, read_y)
    else:
        check_rows_match(X=X, y=y, sample_weight=sample_weight)
        y, sample_weight = computed(y, sample_weight)
        data = as_rows(read_features(model, X, reset), read_y(y), sample_weight)
    check_training_offset(model, X, data)
    return data


def build(model: Any, data: Dataset, encoding: Encoding, seen: float = 0.0) -> Problem:
    """Build J for the data. ``seen``, the weight of earlier chunks, adds to the total weight."""
    if encoding.total == 0:
        raise ValueError(
            "All sample weights (or class weights) are zero, so there is nothing to fit."
        )
    _check_size(model, data, encoding)
    encoded, excluded, offset = _encoded(model, data, encoding)
    try:
        moments = encoded.reduce(partial(Moments.of, with_bulk=not data.in_memory))
    except BadColumn as error:
        name, column, cause, remedy = error.args
        names = getattr(model, "feature_names_in_", None) if name == "X" else None
        where = f" in column {column_name(names, column)}" if name == "X" else ""
        raise ValueError(f"Input {name} contains {cause}{where}. {remedy}") from None
    if 0 < moments.y_largest < 1e-140:
        raise ValueError(
            "Input y contains only values too small to square in float64. Rescale them."
        )
    shape, loss = (len(moments.y_mean), len(moments.mean)), encoding.loss
    loss.refuse_patches(Loss)
    penalty = penalty_of(model, shape, seen + encoding.total)
    if penalty.bounded and len(loss.null_directions(shape[0])):
        raise ValueError(
            "positive means nothing in a softmax, where only differences between the classes' "
            'weights count. Use multi_class="ovr", or two classes.'
        )
    why_not_convex = model._restricts_targets and encoded.reduce_targets(partial(check, loss), max)
    baseline = baseline_of(loss, encoded, moments)
    baseline = replace(baseline, why_not_convex=why_not_convex) if why_not_convex else baseline
    J = Objective(encoded, loss, penalty, bool(model.fit_intercept), moments, baseline)
    dtype = np.float32 if moments.single else np.float64
    return Problem(J, encoding, data.y_ndim == 1, dtype, None, excluded, offset)


def _encoded(
    model: Any, data: Dataset, encoding: Encoding
) -> tuple[Dataset, Array | None, int | None]:
    """Return J's rows, the columns that hold zeros in them, and the position of any offset."""
    excluded, offset = excluded_columns(model, data.n_columns), offset_column(model, data.n_columns)
    if offset is not None:
        if encoding.classes is not None and encoding.loss.n_outputs(len(encoding.classes)) > 1:
            raise ValueError(
                "offset needs a classifier with one score: two classes, and a loss other than "
                f'"softmax". Here there are {len(encoding.classes)} scores, one for each class, '
                "and nothing says which of them the offset belongs to."
            )
        data = with_offset_split_off(model, data, encoding.loss, offset)
    if excluded is not None:
        data = data.map(partial(_with_empty_columns, excluded))
    encoded = data.map(partial(encoding.apply, bool(model.fit_intercept)))
    if offset is None:
        return encoded, excluded, None
    if encoding.loss.is_of_residual:
        encoded = encoded.map(Rows.with_offset_subtracted)
    return encoded, np.append(offset, [] if excluded is None else excluded).astype(int), offset


def _with_empty_columns(columns: Array, rows: Rows) -> Rows:
    if not rows.n_columns:  # a pass over y alone has left X out
        return rows
    return rows.replace(X=rows.X.with_zeros_in(columns))


def build_narrow(model: Any, data: Dataset, encoding: Encoding) -> Problem | None:
    """Build an equivalent J on fewer columns, or return None if that is not possible.

    This is for sparse data under a penalty that treats all columns alike. ``data/narrowing.py``
    explains which columns can go.
    """
    alpha, l1_ratio = model._alpha_and_l1_ratio()
    alike = getattr(model, "penalty_factor", None) is None and model._penalty().piecewise_linear
    if not (isinstance(data, Rows) and isinstance(data.X, Sparse) and alike and alpha > 0):
        return None
    if model.positive is not False or model.offset is not None:
        return None
    if encoding.total == 0 or encoding.one_class:
        return None
    _check_size(model, data, encoding)
    largest_row_slopes = encoding.loss.largest_slope * encoding.apply(True, data).weight.clip(
        1e-300
    )
    found = narrowed(data.X, largest_row_slopes, l1_ratio * strength_of(model, encoding.total))
    if found is None:
        return None
    problem = replace(build(model, Rows(found[0], data.y, data.weight), encoding), basis=found[1])
    return None if problem.J.outliers else problem  # a warning must name the user's own column


def _check_size(model: Any, data: Dataset, encoding: Encoding) -> None:
    """Refuse a fit whose scores or weights, with their working copies, outgrow the limit."""
    N, D = data.n_rows, data.n_columns
    if encoding.classes is None:
        K, outputs, fewer = data.n_targets, "targets", "fit fewer targets at a time"
    else:
        K, outputs, fewer = len(encoding.outputs), "classes", "merge classes"
        advice = "Merge rare classes, or pass chunks to partial_fit."
        if N / 4 < K:
            advice = "y has a label for nearly every row: is it an ID, or a quantity to regress on?"
        memory.require(
            COPIES * K * data.longest_block if K > 1 else 0,
            f"The scores of {K:,} classes on {data.longest_block:,} rows",
            advice,
            data_size=data.n_stored * data.in_memory,
        )
    memory.require(
        COPIES * K * D,
        f"The weights of {K:,} {outputs if K > 1 else 'output'} on {D:,} columns, "
        "with working copies,",
        "Drop or hash down the columns" + f", or {fewer}" * (K > 1) + ".",
    )


def hold_out(model: Any, data: Dataset, seed: int) -> tuple[Dataset, Dataset]:
    """Split the data into training and validation rows, for early stopping.

    To avoid copying X, the training set keeps all rows, and gives the validation rows weight 0.
    """
    if not isinstance(data, Rows):
        raise ValueError("early_stopping on Dask data needs X_val and y_val.")
    present = np.flatnonzero(data.weight)
    split = {"test_size": model.validation_fraction, "random_state": seed}
    try:
        held = train_test_split(
            present,
            stratify=data.y[present] if isinstance(model, ClassifierMixin) else None,
            **split,
        )[1]
    except ValueError as error:
        raise ValueError(
            f"early_stopping cannot hold out validation_fraction={model.validation_fraction} of "
            f"{len(present)} rows: {error} Change it, or pass X_val and y_val."
        ) from error
    weight = data.weight.copy()
    weight[held] = 0.0
    return data.replace(weight=weight), data.take(held)


def validation_cost(
    model: Any, training: Problem, held: Dataset | None, X_val: Any, y_val: Any
) -> Objective | None:
    """J on the rows held out or given, if any, under the training classes and class weights."""
    if held is None and X_val is None:
        return None
    try:
        return _cost_like(model, held or read(model, X_val, y_val, None, reset=False), training)
    except ValueError as error:
        raise ValueError(f"In the validation data: {error}") from error


def _cost_like(model: Any, data: Dataset, training: Problem) -> Objective:
    """Build J on validation data, with the classes and class weights of the training problem."""
    encoding = training.encoding
    if encoding.classes is not None and encoding.class_weight is not None:
        own = model.class_weight if isinstance(model.class_weight, dict) else {}
        weights = {**own, **dict(zip(encoding.classes, encoding.class_weight, strict=True))}
        total = model._encode(data, encoding.classes, weights).total
    else:
        encoding = model._encode(data, None)  # the range of y is that of these rows
        total = encoding.total
    J = build(model, data, replace(encoding, total=total)).J
    if J.shape != training.J.shape:
        raise ValueError(f"y_val has {J.shape[0]} targets, but y has {training.J.shape[0]}.")
    return J


def problem_of(
    model: Any,
    X: Any,
    y: Any,
    sample_weight: Any = None,
    reset: bool = False,
    classes: Any = None,
    to_minimize: bool = False,
    split_seed: int | None = None,
    for_path: bool = False,
) -> Problem:
    """J on the data, under the fitted columns and classes if any. ``reset`` records columns.

    A J ``to_minimize`` leaves out the classes of weight 0, as ``fit`` does. A ``split_seed``
    leaves out the rows that early stopping held out with it. An unfitted model's "auto" constants
    are estimated as in a fit. ``for_path`` leaves out the fit that sets a loss's constant, since a
    path sets that anew at each alpha.
    """
    check_parameters(model)
    if not (reset or hasattr(model, "coef_")):  # parameters may name columns, so a copy reads them
        model, reset = copy(model), True
    data = read(model, X, y, sample_weight, reset)
    if split_seed:
        data = hold_out(model, data, split_seed)[0]
    encoding = model._encode(data, getattr(model, "classes_", classes))
    if not hasattr(model, "coef_"):
        encoding = model._set_constants(data, encoding, with_features=not for_path)
    if to_minimize and model.fit_intercept and encoding.one_class:
        raise ValueError("Only one class has any weight, so the model uses no feature.")
    return build(model, data, solvable(model, encoding) if to_minimize else encoding)


def solvable(model: Any, encoding: Encoding) -> Encoding:
    """Leave out the classes of weight 0, whose intercepts would have no finite minimum."""
    return encoding.without_absent() if model.fit_intercept else encoding
