"""Basis functions, which let a linear model fit a curve.

Each input column gets its own functions, so a model on them is a sum of one curve for each column.
Polynomials, splines and one-hot encoding are in ``sklearn.preprocessing``.
"""

from typing import Any, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import gen_batches
from sklearn.utils.validation import check_is_fitted, validate_data

from . import _arguments
from ._typing import Array
from .data import memory
from .data.matrix import BLOCK
from .estimators.labels import column_labels, in_column_order
from .estimators.tables import as_numbers

__all__ = ["GaussianBasis", "SigmoidBasis"]


class _Basis(TransformerMixin, BaseEstimator):
    """Shifted copies of one function: phi_k(x) = f((x - center_k) / width)."""

    _name: str
    #: The automatic width, as a fraction of the distance between centres.
    _width_fraction: float

    def __init__(self, n_bases: int = 10, *, centers: Any = None, width: Any = "auto") -> None:
        self.n_bases = n_bases
        self.centers = centers
        self.width = width

    def _function(self, u: Array) -> Array:
        raise NotImplementedError

    def fit(self, X: Any, y: Any = None) -> Self:
        """Place the centres and choose the widths. ``y`` is ignored."""
        labels, X = column_labels(X), self._read(X, reset=True)
        low, high = (
            _dense(end).ravel().astype(np.float64) for end in (X.min(axis=0), X.max(axis=0))
        )
        centers = self._centers(low, high, labels)
        self.centers_, self.width_ = centers, self._width(centers, high - low, labels)
        return self

    def transform(self, X: Any) -> Array:
        """The value of each function: first all of column 0's, then column 1's, and so on."""
        check_is_fitted(self, "centers_")
        X = self._read(X, reset=False)
        (N, D), count = X.shape, len(self.centers_)
        values = np.empty((N, D * count), X.dtype)
        with np.errstate(over="ignore", under="ignore"):  # far away, each function has its limit
            for rows in gen_batches(N, max(BLOCK // (D * count), 1)):
                u = (_dense(X[rows])[:, :, None] - self.centers_.T) / self.width_[:, None]
                values[rows] = self._function(u).reshape(len(u), -1)
        return values

    def get_feature_names_out(self, input_features: Any = None) -> Array:
        """A name for each output column, such as ``age_gaussian_0``."""
        check_is_fitted(self, "centers_")
        columns = OneToOneFeatureMixin.get_feature_names_out(self, input_features)
        count = len(self.centers_)
        return np.array([f"{c}_{self._name}_{k}" for c in columns for k in range(count)], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags

    def _read(self, X: Any, reset: bool) -> Any:
        X = validate_data(
            self, as_numbers(X), reset=reset, accept_sparse="csr", dtype=[np.float64, np.float32]
        )
        count = self._count() if reset else len(self.centers_)
        (N, D), fewer = X.shape, "Use fewer bases, or transform fewer rows at a time."
        # Fitting alone keeps only the centres.
        size = float(count) * D * (4 if reset else N)
        what = f"{count:,} bases for each of {D:,} columns" + f" on {N:,} rows" * (not reset)
        memory.require(size, what, fewer)
        return X

    def _count(self) -> int:
        if self.centers is not None:
            return len(np.atleast_1d(_numbers(self.centers)))
        return int(_arguments.count().check("n_bases", self.n_bases))

    def _centers(self, low: Array, high: Array, labels: list[Any] | None) -> Array:
        if self.centers is None:
            count = self._count()
            return np.linspace(low, high, count) if count > 1 else ((low + high) / 2)[None]
        centers = _numbers(self.centers)
        if centers.ndim == 1:
            centers = np.tile(centers[:, None], len(low))
        elif centers.ndim == 2:
            centers = _numbers(in_column_order("centers", self.centers, labels))
        if centers.shape[1:] != low.shape or not centers.size or not np.isfinite(centers).all():
            raise ValueError(
                f"centers must be finite numbers, of shape (n_bases,) or (n_bases, {len(low)}), "
                f"not {self.centers!r}."
            )
        return centers

    def _width(self, centers: Array, span: Array, labels: list[Any] | None) -> Array:
        if isinstance(self.width, str) and self.width == "auto":
            distinct = np.array([len(np.unique(column)) for column in centers.T])
            spacing = np.ptp(centers, axis=0) / np.maximum(distinct - 1, 1)
            # One centre has no neighbour, and a constant column has no span either.
            return self._width_fraction * np.select(
                [spacing > 0, span > 0], [spacing, span / 2], 1.0
            )
        width = _numbers(in_column_order("width", self.width, labels))
        if width.shape not in ((), span.shape) or not (np.isfinite(width) & (width > 0)).all():
            raise ValueError(
                f'width must be "auto", a number above 0, or one for each of the {len(span)} '
                f"columns, not {self.width!r}."
            )
        return width * np.ones_like(span)


def _dense(X: Any) -> Array:
    return X if isinstance(X, np.ndarray) else X.toarray()


def _numbers(given: Any) -> Array:
    """A copy as floats, or NaN if it holds anything else."""
    try:
        return np.array(given, dtype=np.float64)
    except TypeError, ValueError:
        return np.array(np.nan)


class GaussianBasis(_Basis):
    """Replace each column x by the bumps ``exp(-(x - center)^2 / width^2)``.

    Parameters
    ----------
    n_bases : int, default=10
        How many centres to space evenly from each column's least training value to its greatest.
    centers : array-like of shape (n_bases,) or (n_bases, n_features), optional
        The centres, for all columns or for each. With them, ``n_bases`` is not used. The columns
        of a DataFrame are matched to those of X by label.
    width : float, array-like of shape (n_features,) or "auto", default="auto"
        "auto" is the mean distance between neighbouring centres. A Series is matched to the
        columns of X by label.

    Attributes
    ----------
    centers_ : ndarray of shape (n_bases, n_features)
    width_ : ndarray of shape (n_features,)
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if it had any.

    Examples
    --------
    >>> GaussianBasis(3).fit_transform([[0], [1], [2]]).round(2)
    array([[1.  , 0.37, 0.02],
           [0.37, 1.  , 0.37],
           [0.02, 0.37, 1.  ]])
    """

    _name, _width_fraction = "gaussian", 1.0

    def _function(self, u: Array) -> Array:
        return np.exp(-(u**2))


class SigmoidBasis(_Basis):
    """Replace each column x by the soft steps ``1 / (1 + exp(-(x - center) / width))``.

    Parameters
    ----------
    n_bases : int, default=10
        How many centres to space evenly from each column's least training value to its greatest.
    centers : array-like of shape (n_bases,) or (n_bases, n_features), optional
        The centres, for all columns or for each. With them, ``n_bases`` is not used. The columns
        of a DataFrame are matched to those of X by label.
    width : float, array-like of shape (n_features,) or "auto", default="auto"
        "auto" is half the mean distance between neighbouring centres. A Series is matched to the
        columns of X by label.

    Attributes
    ----------
    centers_ : ndarray of shape (n_bases, n_features)
    width_ : ndarray of shape (n_features,)
    n_features_in_, feature_names_in_
        The number of columns of X, and their names if it had any.

    Examples
    --------
    >>> SigmoidBasis(centers=[0, 2], width=1).fit_transform([[0], [2]]).round(2)
    array([[0.5 , 0.12],
           [0.88, 0.5 ]])
    """

    _name, _width_fraction = "sigmoid", 0.5

    def _function(self, u: Array) -> Array:
        return expit(u)
