"""How sure a fitted model's weights are: standard errors, intervals, priors and posteriors."""

from .bayes import Posterior, posterior
from .priors import alpha_from_prior
from .report import Summary
from .summarize import summary

__all__ = ["Posterior", "Summary", "alpha_from_prior", "posterior", "summary"]
