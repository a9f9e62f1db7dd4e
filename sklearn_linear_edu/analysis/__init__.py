"""Experiments on a model. Each function also sees through a Pipeline and a fitted search."""

from .comparison import Comparison
from .decomposition import BiasVariance, bias_variance
from .gradient_check import GradientCheck, check_gradient
from .path import RegularizationPath, regularization_path
from .selection import one_standard_error
from .sweep import compare
from .tracing import trace
from .updates import Trace, Update

__all__ = [
    "BiasVariance",
    "Comparison",
    "GradientCheck",
    "RegularizationPath",
    "Trace",
    "Update",
    "bias_variance",
    "check_gradient",
    "compare",
    "one_standard_error",
    "regularization_path",
    "trace",
]
