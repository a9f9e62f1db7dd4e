"""The posterior over the weights, for the Gaussian prior that an L2 penalty stands for.

    -log p(theta | data) = S J(theta) / sigma^2 + constant

So the mode is the minimum of J, and the curvature there is S H / sigma^2. For the squared loss
J is a quadratic, and the posterior is exactly N(mode, sigma^2 (S H)^-1). For the other losses
that Gaussian is the Laplace approximation. There sigma^2 is the dispersion, which is 1 for classes
and counts.

If sigma^2 is estimated, intervals for predictions use Student's t, to allow for its error.
"""

import warnings
from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc, t
from sklearn.base import is_classifier
from sklearn.utils import gen_batches

from .._arguments import POSITIVE, count
from .._typing import Array
from ..data import memory
from ..data.design import Design
from ..data.rows import as_storage
from ..estimators.inputs import computed, read_weights
from ..estimators.offsets import read_new_rows
from ..estimators.row_labels import check_row_order
from ..estimators.wrapped import Unwrapped
from ..linalg.svd import right_svd
from . import arguments
from .covariance import Block, blocks, to_weights
from .dispersion import overdispersion, pearson_dispersion
from .draw import FREQUENCY_HINT
from .estimability import NullSpace
from .fit import Fit, examine
from .units import Units, listed
from .weight_kinds import common_weight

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
        The standard deviations, in the shape of ``mean``. Like ``covariance``, it is NaN for
        collinear terms that have no prior.
    noise_variance : float, ndarray or None
        sigma^2 for each target, under the squared loss. For a gamma or Tweedie model it is the
        dispersion. With precision weights, it is for a row of weight 1.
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
    # A posterior that was saved without the fields below takes their defaults from the class.
    _null_space: NullSpace | None = field(default=None, repr=False)
    #: The degrees of freedom of each target's estimated noise variance, or None if it is known.
    _noise_df: Array | None = field(default=None, repr=False)
    #: The precision weight that a new row has by default.
    _new_row_weight: float = field(default=1.0, repr=False)

    @property
    def covariance(self) -> Array:
        root = self._root_in_terms()
        return root.T @ root

    @property
    def std(self) -> Array:
        return np.linalg.norm(self._root_in_terms(), axis=0).reshape(self.mean.shape)

    def _root_in_terms(self) -> Array:
        """The root of the covariance of ``mean.ravel()``, with NaN for undetermined terms."""
        root = self._units.convert(self._root)
        if self._null_space is not None:
            self._warn_of_null_space("so their variances are NaN", stacklevel=4)
            root = np.where(self._null_space.terms, np.nan, root)
        return root.reshape(len(root), -1)

    def _warn_of_null_space(self, consequence: str, stacklevel: int) -> None:
        if self._null_space is not None:
            warnings.warn(
                f"The terms {listed(self._null_space.names)} are collinear or constant and have no "
                f"prior, {consequence}. Predictions are not affected. To read the weights, drop "
                "the redundant columns or give them an L2 penalty.",
                stacklevel=stacklevel,
            )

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
        self._warn_of_null_space("so their draws mean nothing one by one", stacklevel=3)
        normal = arguments.generator(random_state).standard_normal(shape)
        draws = self._mode + np.tensordot(normal, self._root, axes=1)
        return self._units.convert(draws).reshape(n, *self.mean.shape)

    def predict_interval(
        self, X: Any, level: float = 0.95, noise: bool = True, *, sample_weight: Any = None
    ) -> Array:
        """Central intervals for a regressor's y, or for a classifier's probabilities.

        Parameters
        ----------
        X : as for the model's ``predict``
        level : float, default=0.95
        noise : bool, default=True
            Whether the interval is for a new y, or only for its mean. Only least squares has the
            choice: the other intervals are for a probability or a rate.
        sample_weight : float or array-like of shape (n_samples,), optional
            The precision weights of the new rows: a new y has the variance sigma^2 / weight. The
            default is 1, or the training rows' precision weight if they all had the same one.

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
        likelihood = estimator._loss().likelihood
        has_noise = likelihood is not None and likelihood.has_noise
        if hasattr(estimator, "predict_proba") and self.mean.ndim == 2:
            ends = [np.quantile(p, [tail, 1 - tail], axis=0).T for p in self._probabilities(X)]
            return np.array(ends)
        z, variance = self._score_moments(X)
        if noise and has_noise:
            # var y = a' C a + sigma^2 / weight
            weight = self._precision_weights(X, sample_weight, len(z))
            variance = variance + self.noise_variance / weight[:, None]
        levels, df = [tail, 1 - tail], self._noise_df
        quantiles = ndtri(levels) if df is None else t.ppf(levels, df[:, None])
        # A prediction rises with its score, so it takes quantiles to quantiles.
        interval = estimator._loss().predict(
            z[..., None] + np.sqrt(variance)[..., None] * quantiles
        )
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

    def _precision_weights(self, X: Any, sample_weight: Any, n_rows: int) -> Array:
        (sample_weight,) = computed(sample_weight)
        check_row_order(X=X, sample_weight=sample_weight)
        given = self._new_row_weight if sample_weight is None else sample_weight
        if not (weight := read_weights(given, n_rows)).all():
            raise ValueError("sample_weight must be above 0: a weight of 0 is infinite noise.")
        return weight

    def _score_moments(self, X: Any) -> tuple[Array, Array]:
        """The mean and the variance of each row's scores."""
        parts = [(z, (score_root**2).sum(axis=1)) for z, score_root in self._scores(X)]
        z, variance = map(np.concatenate, zip(*parts, strict=True))
        return z, variance

    def _scores(self, X: Any) -> Iterator[tuple[Array, Array]]:
        """For blocks of rows: the mean scores (N x K) and their covariance's root (N x R x K)."""
        X = self._model.transform(X)
        X = read_new_rows(self._model.estimator, X)
        A, (R, K, P) = Design(as_storage(X), self._units.fit_intercept), self._root.shape
        size = max(2**20 // max(R * K, P), 1)
        eps = float(np.finfo(np.float32 if X.dtype == np.float32 else np.float64).eps)
        for part in gen_batches(A.shape[0], size):
            rows = A.take_rows(part)
            if self._null_space is not None:
                self._null_space.check_estimable(rows.to_array(), part.start, eps)
            yield rows.times(self._mode), rows.times(self._root.reshape(-1, P)).reshape(-1, R, K)

    def _probabilities(self, X: Any) -> Iterator[Array]:
        """For each row, the class probabilities at quasi-random draws of its Gaussian scores."""
        # Quasi-Monte Carlo: Sobol's points (1967), each moved to the middle of its cell, give a
        # much smaller error than as many random draws.
        cells = qmc.Sobol(len(self._mode), seed=0).random(N_POINTS)
        normal = ndtri((np.floor(cells * N_POINTS) + 0.5) / N_POINTS)
        for z, score_root in self._scores(X):
            null_directions = self._model.estimator._fitted_loss().null_directions(z.shape[1])
            score_root = score_root - score_root @ null_directions.T @ null_directions
            for mean, (sigma, Vt) in zip(z, map(right_svd, score_root), strict=True):
                root = sigma[:, None] * Vt
                yield self._model.estimator._probabilities(mean + normal[:, : len(root)] @ root)


def posterior(
    model: Any,
    X: Any,
    y: Any,
    *,
    sample_weight: Any = None,
    weight_kind: str | None = None,
    noise_variance: Any = None,
) -> Posterior:
    """The posterior over the weights of a model with an L2 penalty, or with none.

    It is exact for ridge regression, and the Laplace approximation for the other generalized linear
    models. The intercept and unpenalised features have a flat prior. If such features are
    collinear, predictions still have a posterior although those weights do not.

    Parameters
    ----------
    model : fitted estimator, Pipeline or search
        It is not changed. Scalers before it are undone, as in ``summary``.
    X, y, sample_weight
        The data that it was fitted on, with its rows in one order.
    weight_kind : {"frequency", "precision"}, optional
        What the sample weights mean, as in ``summary``. It is required if they are unequal.
        Sampling weights give no likelihood, and so no posterior.
    noise_variance : float, array-like of shape (n_targets,) or dict, optional
        A regressor's sigma^2. A dict or a Series is matched to the columns of y by name. By default
        it is estimated as RSS / (N - effective number of weights). For a gamma or Tweedie model
        this is the dispersion, and the default is Pearson's estimate.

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
    fit = examine(model, X, y, sample_weight, weight_kind)
    if fit.weight_kind == "sampling":
        raise ValueError(
            "posterior needs a likelihood, and a loss with sampling weights is not one: they do "
            'not say how much information a row holds. Use summary with weight_kind="sampling".'
        )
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
    df = np.array([block.df for block in parts])
    sigma2 = _noise_variance(fit, df, noise_variance, y)
    root = _root(fit, parts) * (1.0 if sigma2 is None else np.sqrt(sigma2)[:, None])
    for problem in _problems(fit, df):
        warnings.warn(problem, stacklevel=2)
    is_estimated = fit.has_dispersion and noise_variance is None
    root = joined([root], fit.problem.encoding.kept, fit.problem.shape[0])
    t_df = fit.n_observations - df if is_estimated else None
    return gaussian_at_minimum(fit, parts, root, sigma2, t_df)


def gaussian_at_minimum(
    fit: Fit, parts: list[Block], root: Array, sigma2: Array | None, t_df: Array | None
) -> Posterior:
    """The Gaussian around the fit's minimum whose covariance has this root."""
    mode = fit.problem.extend(fit.minimum)
    mean, is_single = fit.units.convert(mode), fit.J.shape[0] == 1
    return Posterior(
        names=fit.units.names,
        mean=mean[0] if is_single else mean,
        noise_variance=float(sigma2[0]) if is_single and sigma2 is not None else sigma2,
        units=fit.units.describe(),
        _model=deepcopy(fit.model),  # the user may fit theirs again
        _units=fit.units,
        _mode=mode,
        _root=root,
        _null_space=NullSpace.of(fit, parts),
        _noise_df=t_df,
        _new_row_weight=1.0 if fit.weights_repeat_rows else common_weight(fit.data) or 1.0,
    )


def joined(roots: Sequence[Array], kept: Array | None, n_outputs: int) -> Array:
    """Join the roots of independent models, each directions x its outputs x weights, into one.

    They are for the outputs ``kept``, if some classes have no weight. Such a class is not fitted,
    so its weights get the variance 0.
    """
    n_directions, P = sum(map(len, roots)), roots[0].shape[2]
    size = float(n_directions) * n_outputs * P
    memory.require(size, f"The covariance of {n_outputs * P:,} weights", "Use fewer features.")
    whole, outputs = np.zeros((n_directions, n_outputs, P)), np.arange(n_outputs)
    first = np.cumsum([0, *map(len, roots)])
    for i, own in enumerate(np.split(outputs if kept is None else kept, len(roots))):
        whole[first[i] : first[i + 1], own] = roots[i]
    return whole


def _problems(fit: Fit, df: Array) -> Iterator[Warning]:
    """The reasons not to trust this posterior."""
    if fit.flaw:
        text = f"{fit.flaw} The posterior is centred on that minimum, not on the model's weights."
        yield type(fit.flaw)(text)
    if warning := overdispersion(fit, df):
        yield warning
    if fit.class_weighted:
        yield UserWarning(
            "The posterior counts class weights as repeated rows, although they add no data, so "
            "its intervals may be far too narrow. Use summary, whose errors allow for class "
            "weights, or fit without class_weight."
        )


def _noise_variance(fit: Fit, df: Array, given: Any, y: Any) -> Array | None:
    if not fit.has_dispersion:
        if given is not None:
            raise ValueError("noise_variance is for the squared, gamma and Tweedie losses.")
        return None
    if given is not None:
        given = arguments.in_target_order("noise_variance", given, y, len(df))
        if np.shape(given) not in ((), (len(df),)):
            raise ValueError(f"noise_variance must be one number, or {len(df)}: one a target.")
        values = np.broadcast_to(given, len(df)).tolist()
        return np.array([POSITIVE.check("noise_variance", value) for value in values], float)
    sigma2 = pearson_dispersion(fit, df, fit.minimum)
    if np.isnan(sigma2).any():
        raise ValueError(
            f"The noise cannot be estimated: {df.max():.4g} effective weights use up all "
            f"{fit.n_observations:.6g} rows. Pass noise_variance."
            + FREQUENCY_HINT
            * (fit.n_observations < fit.J.n_weighted)
        )
    return sigma2


def _root(fit: Fit, parts: list[Block]) -> Array:
    """The root of (S H)^-1 over all outputs, in the estimator's units."""
    K, P = fit.J.shape
    root = joined([to_weights(fit, block.root) for block in parts], None, K)
    if not len(fit.J.null_directions):
        return root
    # The data say nothing of a shift in a column's weights that all classes share. There the
    # posterior is the prior, of variance 1 / (S l2). With no prior, the weights sum to zero.
    l2 = fit.problem.J.penalty.l2.copy()
    if fit.problem.excluded is not None:  # an infinite penalty leaves these weights no variance
        l2[fit.problem.excluded] = 0.0
    shared = np.eye(P)[l2 > 0] / np.sqrt(K * fit.total * l2[l2 > 0])[:, None]
    return np.concatenate(
        [root - root.mean(axis=1, keepdims=True), np.repeat(shared[:, None], K, 1)]
    )
