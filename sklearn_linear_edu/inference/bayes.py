"""The posterior over the weights, for the Gaussian prior that an L2 penalty stands for.

    -log p(theta | data) = S J(theta) / sigma^2 + constant

So the mode is the minimum of J, and the curvature there is S H / sigma^2. For the squared loss
J is a quadratic, and the posterior is exactly N(mode, sigma^2 (S H)^-1). For the logistic and
Poisson losses sigma^2 is 1, and that Gaussian is the Laplace approximation.
"""

import warnings
from collections.abc import Iterator
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc
from sklearn.base import is_classifier
from sklearn.utils import gen_batches

from .._arguments import POSITIVE, count
from .._typing import Array
from ..estimators.inputs import read_features
from ..estimators.wrapped import Unwrapped
from ..linalg.factor import right_svd
from ..matrices import memory
from ..matrices.design import Design
from ..matrices.rows import as_storage
from . import arguments, goodness
from .covariance import Block, blocks, to_weights, undetermined
from .fit import Fit, examine
from .units import Units, listed

N_POINTS = 2**12  # at which a classifier's probabilities are evaluated, for each row


@dataclass(frozen=True, eq=False)
class Posterior:
    """A Gaussian over the weights: what ``posterior`` returns.

    Attributes
    ----------
    names : list of str
        The terms, intercept first.
    mean : ndarray of shape (n_terms,) or (n_outputs, n_terms)
        With a row for each target, or for each class if there are three or more.
    covariance : ndarray
        The covariance of ``mean.ravel()``.
    std : ndarray
        The standard deviations, in the shape of ``mean``.
    noise_variance : float, ndarray or None
        A regressor's sigma^2, for each target.
    units : str
        Says which units the weights are in.

    Examples
    --------
    >>> from sklearn_linear_edu import Ridge
    >>> X, y = [[-1], [0], [1]], [1, 3, 5]
    >>> posterior(Ridge(alpha=2).fit(X, y), X, y).names
    ['intercept', 'x0']
    """

    names: list[str]
    mean: Array
    noise_variance: Any
    units: str
    _model: Unwrapped = field(repr=False)
    _units: Units = field(repr=False)
    #: The mode and the covariance's root, in the estimator's own units.
    _mode: Array = field(repr=False)
    _root: Array = field(repr=False)

    @property
    def covariance(self) -> Array:
        root = self._units.convert(self._root).reshape(len(self._root), -1)
        return root.T @ root

    @property
    def std(self) -> Array:
        return np.linalg.norm(self._units.convert(self._root), axis=0).reshape(self.mean.shape)

    def sample(self, n: int = 1, random_state: Any = None) -> Array:
        """Draw n sets of weights, each in the shape of ``mean``.

        Examples
        --------
        >>> from sklearn_linear_edu import Ridge
        >>> X, y = [[-1], [0], [1]], [1, 3, 5]
        >>> posterior(Ridge().fit(X, y), X, y).sample(5, random_state=0).shape
        (5, 2)
        """
        shape = count().check("n", n), len(self._root)
        memory.require(3.0 * shape[0] * self._mode.size, f"{n:,} draws", "Draw fewer at a time.")
        normal = arguments.generator(random_state).standard_normal(shape)
        draws = self._mode + np.tensordot(normal, self._root, axes=1)
        return self._units.convert(draws).reshape(n, *self.mean.shape)

    def predict_interval(self, X: Any, level: float = 0.95, noise: bool = True) -> Array:
        """Central intervals for a regressor's y, or for a classifier's probabilities.

        Parameters
        ----------
        X : as for the model's ``predict``
        level : float, default=0.95
        noise : bool, default=True
            Whether the interval is for a new y, or only for its mean. Only least squares has the
            choice: the other intervals are for a probability or a rate.

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, n_outputs, 2)
            The lower and upper ends. For two classes they bound the second one's probability.

        Examples
        --------
        >>> from sklearn_linear_edu import Ridge
        >>> X, y = [[-1], [0], [1]], [1, 3, 5]
        >>> belief = posterior(Ridge(alpha=2).fit(X, y), X, y, noise_variance=3)
        >>> belief.predict_interval([[0]], noise=False).round(2)
        array([[1.04, 4.96]])
        """
        tail, estimator = arguments.tail_of(level), self._model.estimator
        noisy = self.noise_variance is not None
        if is_classifier(estimator) and not noisy and self.mean.ndim == 2:
            ends = [np.quantile(p, [tail, 1 - tail], axis=0).T for p in self._probabilities(X)]
            return np.array(ends)
        parts = []
        for z, spread in self._scores(X):
            # var y = a' C a + sigma^2
            variance = (spread**2).sum(axis=1) + (self.noise_variance if noise and noisy else 0)
            parts.append(z[..., None] + np.sqrt(variance)[..., None] * ndtri([tail, 1 - tail]))
        # A prediction rises with its score, so it takes quantiles to quantiles.
        interval = estimator._loss().predict(np.concatenate(parts))
        return interval.reshape(-1, *self.mean.shape[:-1], 2)

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, averaged over the posterior, in the order of ``classes_``.

        The average is taken over a fixed set of 4,096 points, so it is the same on every call.

        Examples
        --------
        >>> from sklearn_linear_edu import LogisticRegression
        >>> X, y = [[0], [1], [2], [3]], [0, 0, 1, 1]
        >>> model = LogisticRegression().fit(X, y)
        >>> model.predict_proba([[6]]).round(2)
        array([[0.01, 0.99]])
        >>> posterior(model, X, y).predict_proba([[6]]).round(2)
        array([[0.14, 0.86]])
        """
        if not hasattr(self._model.estimator, "predict_proba"):
            kind = "This loss" if is_classifier(self._model.estimator) else "A regressor"
            raise TypeError(f"{kind} has no class probabilities. Use predict_interval.")
        return np.array([p.mean(axis=0) for p in self._probabilities(X)])

    def _scores(self, X: Any) -> Iterator[tuple[Array, Array]]:
        """For blocks of rows: the mean scores (N x K) and their covariance's root (N x R x K)."""
        X = self._model.transform(X)
        X = read_features(self._model.estimator, X, reset=False, ensure_all_finite=True)
        A, (R, K, P) = Design(as_storage(X), self._units.fit_intercept), self._root.shape
        size = max(2**20 // (R * K), 1)
        for part in gen_batches(A.shape[0], size):
            rows = A.take_rows(part)
            yield rows.times(self._mode), rows.times(self._root.reshape(-1, P)).reshape(-1, R, K)

    def _probabilities(self, X: Any) -> Iterator[Array]:
        """For each row, the class probabilities at points spread over its scores' Gaussian."""
        # Sobol's points (1967), each moved to the middle of its cell, beat random draws many times.
        cells = qmc.Sobol(len(self._mode), seed=0).random(N_POINTS)
        normal = ndtri((np.floor(cells * N_POINTS) + 0.5) / N_POINTS)
        for z, spread in self._scores(X):
            idle = self._model.estimator._fitted_loss().idle(z.shape[1])
            spread = spread - spread @ idle.T @ idle
            for mean, (sigma, Vt) in zip(z, map(right_svd, spread), strict=True):
                root = sigma[:, None] * Vt
                yield self._model.estimator._probabilities(mean + normal[:, : len(root)] @ root)


def posterior(
    model: Any, X: Any, y: Any, *, sample_weight: Any = None, noise_variance: Any = None
) -> Posterior:
    """The posterior over the weights of a model with an L2 penalty, or with none.

    It is exact for ridge regression, and the Laplace approximation for logistic and Poisson
    regression. The intercept and unpenalised features have a flat prior. Sample and class weights
    count as repeated rows.

    Parameters
    ----------
    model : fitted estimator, Pipeline or search
        It is not changed. Scalers before it are undone, as in ``summary``.
    X, y, sample_weight
        The data that it was fitted on.
    noise_variance : float or array-like of shape (n_targets,), optional
        A regressor's sigma^2. By default it is estimated as RSS / (N - effective number of
        weights), and then taken as known.

    Returns
    -------
    Posterior

    Examples
    --------
    >>> from sklearn_linear_edu import Ridge
    >>> X, y = [[-1], [0], [1]], [1, 3, 5]
    >>> belief = posterior(Ridge(alpha=2).fit(X, y), X, y, noise_variance=3)
    >>> belief.mean.round(2), belief.covariance.diagonal().round(2)
    (array([3., 1.]), array([1.  , 0.75]))
    """
    fit, _ = examine(model, X, y, sample_weight)
    if not fit.likelihood:
        raise ValueError(
            f"posterior needs a likelihood, and the {type(fit.J.loss).__name__} loss is not known "
            "to be one. Use summary."
        )
    if not fit.problem.J.penalty.smooth:
        raise ValueError(
            "posterior needs an L2 penalty or none. With L1, another penalty or positive=True the "
            "posterior is far from Gaussian: use summary, which gives bootstrap intervals."
        )
    if fit.separable:
        raise ValueError(f"There is no posterior. {fit.flaw}")
    K, P = fit.J.shape
    memory.require(
        3.0 * (K * P) ** 2, f"The covariance of {K * P:,} weights", "Use fewer features."
    )
    parts = list(blocks(fit, np.ones((K, P), bool)))
    _check_determined(fit, parts)
    sigma2 = _noise_variance(fit, parts, noise_variance)
    root = _root(fit, parts) * (1.0 if sigma2 is None else np.sqrt(sigma2)[:, None])
    if fit.flaw:
        text = f"{fit.flaw} The posterior is centred on that minimum, not on the model's weights."
        warnings.warn(type(fit.flaw)(text), stacklevel=2)
    mode = fit.problem.extend(fit.minimum)
    if (kept := fit.problem.encoding.kept) is not None:  # a class of weight 0 is in no doubt
        root = np.eye(len(mode))[:, kept] @ root
    mean = fit.units.convert(mode)
    return Posterior(
        names=fit.units.names,
        mean=mean[0] if K == 1 else mean,
        noise_variance=float(sigma2[0]) if K == 1 and sigma2 is not None else sigma2,
        units=fit.units.describe(),
        _model=deepcopy(fit.model),  # the user may fit theirs again
        _units=fit.units,
        _mode=mode,
        _root=root,
    )


def _check_determined(fit: Fit, parts: list[Block]) -> None:
    loose = np.any([undetermined(fit, b, fit.problem.J.penalty.free) for b in parts], axis=0)
    if loose.any():
        names = listed(np.array(fit.units.names)[loose].tolist())
        raise ValueError(
            f"There is no posterior: the terms {names} are collinear or constant, and no prior "
            "holds them. Drop the redundant columns, or give them a larger L2 penalty."
        )


def _noise_variance(fit: Fit, parts: list[Block], given: Any) -> Array | None:
    if not fit.has_noise:
        if given is not None:
            raise ValueError("noise_variance is for regressors under the squared loss.")
        return None
    if given is not None:
        if np.shape(given) not in ((), (len(parts),)):
            raise ValueError(f"noise_variance must be one number, or {len(parts)}: one a target.")
        values = np.broadcast_to(given, len(parts)).tolist()
        return np.array([POSITIVE.check("noise_variance", value) for value in values], float)
    df = np.array([block.df for block in parts])
    sigma2 = goodness.noise_variance(fit.total, goodness.mean_loss(fit, fit.minimum), df)
    if np.isnan(sigma2).any():
        raise ValueError(
            f"The noise cannot be estimated: {df.max():.4g} effective weights use up all "
            f"{fit.total:.6g} rows (a sample weight counts as so many rows). Pass noise_variance."
        )
    return sigma2


def _root(fit: Fit, parts: list[Block]) -> Array:
    """The root of (S H)^-1 over all outputs, in the estimator's units."""
    (K, P), pieces = fit.J.shape, []
    for block in parts:
        pieces.append(np.zeros((len(block.root), K, P)))
        pieces[-1][:, block.outputs] = to_weights(fit, block.root)
    root = np.concatenate(pieces)
    if not len(fit.J.idle):
        return root
    # The data say nothing of a shift in a column's weights that all classes share. There the
    # posterior is the prior, of variance 1 / (S l2). With no prior, the weights sum to zero.
    l2 = fit.problem.J.penalty.l2
    shared = np.eye(P)[l2 > 0] / np.sqrt(K * fit.total * l2[l2 > 0])[:, None]
    return np.concatenate(
        [root - root.mean(axis=1, keepdims=True), np.repeat(shared[:, None], K, 1)]
    )
