"""How sure a fitted model's weights are: standard errors, intervals, tests and posteriors."""

from .bayes import Posterior, posterior
from .hypotheses import HypothesisTest
from .influence import Influence
from .model_comparison import likelihood_ratio
from .priors import alpha_from_prior
from .report import Summary
from .summarize import summary

__all__ = [
    "HypothesisTest",
    "Influence",
    "Posterior",
    "Summary",
    "alpha_from_prior",
    "likelihood_ratio",
    "posterior",
    "summary",
]
