"""How sure a fitted model's weights are: standard errors, intervals, priors and posteriors."""

from .bayes import Posterior, posterior
from .priors import alpha_from_prior

__all__ = ["Posterior", "alpha_from_prior", "posterior"]
