"""Split a regressor's expected squared error into bias, variance and noise.

Over training sets, with f the truth and m(x) the mean prediction:

    E (y - prediction)^2 = (f - m)^2 + E (prediction - m)^2 + E (y - f)^2
           error            bias^2          variance             noise
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.base import clone, is_classifier
from sklearn.utils import _safe_indexing, check_array, check_random_state, indexable
from sklearn.utils.parallel import delayed

from .._arguments import count
from .._typing import Array
from ..data import memory
from ..estimators.labels import column_labels
from ..estimators.row_labels import check_rows_match, is_pandas
from ..estimators.tables import holds_dates
from ..estimators.tool_inputs import disposable
from ..training.progress import ProgressBar, in_parallel
from .clones import seeded, unfitted

Sampler = Callable[[np.random.Generator], tuple[Any, Any]]


@dataclass(frozen=True, repr=False)
class BiasVariance:
    """What ``bias_variance`` returns. Each number is a mean over the rows of X, and over targets.

    Attributes
    ----------
    bias2, variance : float
    noise : float
        NaN if the truth was not given. The noise is then inside ``bias2``.
    predictions : ndarray of shape (n_rounds, n_samples) or (n_rounds, n_samples, n_targets)
        Each round's predictions at X. In a bootstrap, NaN for the rows that it trained on.

    Examples
    --------
    >>> BiasVariance(bias2=1.0, variance=0.5, noise=0.25, predictions=np.zeros((2, 1)))
    error 1.75 = bias^2 1 + variance 0.5 + noise 0.25
    """

    bias2: float
    variance: float
    noise: float
    predictions: Array

    @property
    def noise_in_bias(self) -> bool:
        """Whether ``bias2`` holds the noise too."""
        return bool(np.isnan(self.noise))

    @property
    def error(self) -> float:
        """The expected squared error: the sum of the parts."""
        return self.bias2 + self.variance + (0.0 if self.noise_in_bias else self.noise)

    def __repr__(self) -> str:
        text = f"error {self.error:.4g} = bias^2 {self.bias2:.4g} + variance {self.variance:.4g}"
        if self.noise_in_bias:
            return f"{text} (the truth is unknown, so the noise is inside the bias)"
        return f"{text} + noise {self.noise:.4g}"


def bias_variance(
    model: Any,
    X: Any,
    y: Any = None,
    *,
    sampler: Sampler | None = None,
    truth: Callable[[Any], Any] | None = None,
    n_rounds: int = 100,
    n_jobs: int | None = None,
    random_state: Any = None,
) -> BiasVariance:
    """Refit a regressor on many training sets, and split its squared error at X.

    Give ``sampler`` and ``truth`` to simulate, and the three parts come apart. Give only ``y`` to
    bootstrap: each row is scored by the fits that did not see it, and the noise is inside the bias.

    The mean prediction is itself estimated, which moves about ``variance / n`` into ``bias2``. n is
    the number of fits that score a row: ``n_rounds``, or 37% of that in a bootstrap.

    Parameters
    ----------
    model : regressor
        Any scikit-learn regressor or Pipeline. A fitted search stands for its best model. It is not
        changed.
    X : array-like, sparse matrix or DataFrame
        Where to evaluate. In a bootstrap, also the data to resample.
    y : array-like, optional
        The targets at X, if there is no ``truth``.
    sampler : callable, optional
        ``sampler(rng) -> (X, y)`` draws a training set with a ``numpy.random.Generator``.
    truth : callable, optional
        ``truth(X)`` gives the targets without noise. The noise is measured on the sampled rows.
    n_rounds : int, default=100
        The number of training sets.
    n_jobs : int, optional
        The number of processes. It does not change the result.
    random_state : int, RandomState, Generator or None, default=None
        Seeds the training sets, and the model if it has no seed of its own.

    Returns
    -------
    BiasVariance

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> def truth(X):
    ...     return X[:, 0] ** 2
    >>> def sampler(rng):
    ...     X = rng.uniform(-1, 1, (30, 1))
    ...     return X, truth(X) + rng.normal(0, 0.1, 30)
    >>> X = np.linspace(-1, 1, 50)[:, None]
    >>> parts = bias_variance(LinearRegression(), X, sampler=sampler, truth=truth, random_state=0)
    >>> round(parts.bias2, 1), round(parts.noise, 2)
    (0.1, 0.01)
    """
    model = unfitted(model)
    _check_arguments(model, y, sampler, truth, n_rounds)
    name, y = ("y", y) if truth is None else ("truth(X)", truth(disposable(X)))
    check_rows_match(X=X, **{name: y})
    target = _targets(y, name)
    X, target = indexable(X, target)
    if not (is_pandas(y) and y.ndim == 2):  # A DataFrame stays, since a model may use its labels.
        y = target
    memory.require(
        3.0 * n_rounds * target.size,
        f"The predictions of {n_rounds:,} rounds at {len(target):,} rows",
        "Use fewer rounds, or fewer rows.",
    )
    if not isinstance(random_state, np.random.Generator):
        random_state = np.random.default_rng(check_random_state(random_state).randint(2**31 - 1))
    tasks = (delayed(_round)(model, X, y, sampler, truth, r) for r in random_state.spawn(n_rounds))
    with ProgressBar("bias and variance", n_rounds) as bar:
        rounds = list(bar.counting(in_parallel(tasks, n_jobs=n_jobs)))
    predictions, noises = (np.array(part) for part in zip(*rounds, strict=True))
    scored = (~np.isnan(predictions)).sum(axis=0) >= 2  # a variance takes two predictions
    if not scored.any():
        raise ValueError("No row was left out of two training sets. Use more rounds, or more rows.")
    bias2 = (np.nanmean(predictions[:, scored], axis=0) - target[scored]) ** 2
    variance = np.nanvar(predictions[:, scored], axis=0)
    return BiasVariance(
        float(bias2.mean()), float(variance.mean()), float(noises.mean()), predictions
    )


def _round(
    model: Any, X: Any, y: Any, sampler: Sampler | None, truth: Any, rng: np.random.Generator
) -> tuple[Array, float]:
    """One fit's predictions at X, and the mean squared noise in its training set."""
    N, noise, labels = len(y), np.nan, column_labels(y)
    seen = np.zeros(0, int) if sampler else rng.integers(N, size=N)
    if sampler:
        X_train, y_train = _sampled(sampler, rng, labels)
    else:
        X_train, y_train = _safe_indexing(X, seen), _safe_indexing(y, seen)
    if truth is not None:
        noisy, exact = _targets(y_train, "the sampler's y"), truth(disposable(X_train))
        check_rows_match(X=X_train, **{"truth(X)": exact})
        noise = np.mean((noisy - _like(exact, noisy, "truth(X)")) ** 2)
    fitted = seeded(clone(model), int(rng.integers(2**31 - 1))).fit(X_train, y_train)
    predictions = _like(fitted.predict(disposable(X)), np.asarray(y), "the model's predictions")
    predictions[seen] = np.nan
    return predictions, noise


def _sampled(sampler: Sampler, rng: np.random.Generator, labels: Any) -> tuple[Any, Any]:
    """A training set, with its targets in the order of these column labels if it has any."""
    drawn = sampler(rng)
    if not (isinstance(drawn, tuple | list) and len(drawn) == 2):
        raise ValueError("sampler must return the pair (X, y).")
    # A sampler may return the same X in every round, and draw only the noise afresh.
    X, y = map(disposable, drawn)
    check_rows_match(X=X, y=y)
    own = column_labels(y)
    if own and labels and own != labels and set(own) == set(labels):
        y = y[labels]
    return X, y


def _targets(values: Any, name: str) -> Array:
    if holds_dates(np.asarray(values)):
        raise ValueError(f"{name} must hold numbers, not dates or durations.")
    return check_array(values, ensure_2d=False, dtype=np.float64, copy=True, input_name=name)


def _like(values: Any, target: Array, name: str) -> Array:
    """The values in the target's shape, so that a column and a flat array never broadcast."""
    array = _targets(values, name)
    if len(array) != len(target) or array.size != target.size:
        raise ValueError(f"The shape of {name} is {array.shape}, but that of y is {target.shape}.")
    return array.reshape(target.shape)


def _check_arguments(model: Any, y: Any, sampler: Any, truth: Any, n_rounds: Any) -> None:
    if is_classifier(model):
        raise TypeError("bias_variance splits a squared error, so it needs a regressor.")
    count(2).check("n_rounds", n_rounds)
    if not all(function is None or callable(function) for function in (sampler, truth)):
        raise TypeError("sampler and truth must be functions: sampler(rng) and truth(X).")
    if (y is None) == (truth is None) or (truth is not None and sampler is None):
        raise ValueError("Give either y, or both sampler and truth.")
