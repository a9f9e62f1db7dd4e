"""The group lasso."""

from typing import Any

import numpy as np

from .._typing import Array
from .base import Penalty


class GroupLasso(Penalty):
    """penalty = sum_g sqrt(n_g) |W_g|, which keeps or drops whole groups of columns.

    Group g has n_g columns, and the Euclidean norm runs over them and over all outputs (Yuan and
    Lin, 2006). With one column in each group it is the multi-task lasso.

    Parameters
    ----------
    groups : array-like of shape (n_features,) or dict
        A label for each column, such as the name of the variable that it encodes. A dict or a
        Series goes by column name.

    Examples
    --------
    >>> GroupLasso(["a", "a", "b"]).prox(np.array([[0.3, 0.4, 3.0]]), 1.0)
    array([[0., 0., 2.]])
    """

    elementwise = False
    by_column_name = ("groups",)

    def __init__(self, groups: Any) -> None:
        self.groups = groups

    def value(self, w: Array) -> Array:
        _, sizes, norms = self._measure(w)
        return np.sqrt(sizes) * norms

    def prox(self, w: Array, step: Any) -> Array:
        # Block soft thresholding: W_g <- W_g max(|W_g| - step sqrt(n_g), 0) / |W_g|. This shortens
        # each group by step sqrt(n_g), and stops at 0.
        group, sizes, norms = self._measure(w)
        left = np.maximum(norms[group] - step * np.sqrt(sizes)[group], 0)
        return w * (left / np.where(left > 0, norms[group], 1.0)) + 0.0

    def _measure(self, w: Array) -> tuple[Array, Array, Array]:
        """Each column's group, and each group's number of columns and norm."""
        group, squares = self._numbers(w.shape[-1]), (np.atleast_2d(w) ** 2).sum(axis=0)
        return group, np.bincount(group), np.sqrt(np.bincount(group, squares))

    def column_groups(self, n_columns: int) -> Array:
        return self._numbers(n_columns)

    def _numbers(self, n_columns: int) -> Array:
        """Return each column's group as an integer, whatever labels the user gave."""
        labels = np.asarray(
            self.groups, dtype=None if isinstance(self.groups, np.ndarray) else object
        )
        if labels.shape != (n_columns,):
            raise ValueError(
                f"GroupLasso's groups must give one label for each of the {n_columns} columns, "
                "such as [0, 0, 1] for two columns together and one alone, but has shape "
                f"{labels.shape}."
            )
        numbered = labels.dtype == np.intp and 0 <= labels.min() <= labels.max() < n_columns
        return labels if numbered else np.unique(labels.astype(str), return_inverse=True)[1]
