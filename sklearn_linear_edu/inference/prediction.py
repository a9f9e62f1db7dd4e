"""A report's intervals for predictions.

The estimated weights are about Gaussian, with the report's covariance C. So the score of a new row
a is too, with the variance a'C a. A ``Posterior`` holds just such a Gaussian, and already turns it
into intervals. This file adds the noise of a new y under a log link.
"""

from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier

from .._typing import Array
from . import arguments
from .bayes import Posterior, gaussian_at_minimum, joined
from .covariance import Block
from .fit import Fit


@dataclass(frozen=True, eq=False)
class Predictor:
    #: It lacks the covariance's root, which for many targets is far larger than its blocks.
    gaussian: Posterior
    #: For each independent model, the root of its weights' covariance, in the estimator's units.
    roots: tuple[Array, ...]
    #: The outputs that were fitted, if some classes have no weight.
    kept: Array | None
    #: Whether the report trusts the likelihood to describe a new y.
    trusts_likelihood: bool

    @classmethod
    def of(
        cls,
        fit: Fit,
        blocks: list[Block],
        roots: tuple[Array, ...],
        dispersion: Array,
        t_df: Array | None,
        trusts_likelihood: bool,
    ) -> Predictor:
        gaussian = gaussian_at_minimum(fit, blocks, np.empty(0), dispersion, t_df)
        return cls(gaussian, roots, deepcopy(fit.problem.encoding.kept), trusts_likelihood)

    def interval(self, X: Any, level: float, noise: bool, sample_weight: Any) -> Array:
        estimator, n_outputs = self.gaussian._model.estimator, len(self.gaussian._mode)
        gaussian = replace(self.gaussian, _root=joined(self.roots, self.kept, n_outputs))
        loss = estimator._loss()
        likelihood = loss.likelihood
        is_probability = is_classifier(estimator) or loss.gives_probabilities()
        if not noise or is_probability or (likelihood and likelihood.has_noise):
            return gaussian.predict_interval(X, level, noise, sample_weight=sample_weight)
        if not self.trusts_likelihood:
            raise ValueError(
                "An interval for a new y needs its distribution, which only classical errors "
                "assume. Pass noise=False for an interval around the prediction itself."
            )
        tail, (z, variance) = arguments.tail_of(level), gaussian._score_moments(X)
        weight = gaussian._precision_weights(X, sample_weight, len(z))
        precision = weight[:, None] / gaussian.noise_variance + 0 * z
        ends = [likelihood.quantile(q, np.exp(z), precision, variance) for q in (tail, 1 - tail)]
        return np.stack(ends, axis=-1).reshape(-1, *gaussian.mean.shape[:-1], 2)
