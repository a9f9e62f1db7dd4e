"""A penalty is a prior on the weights, and the penalised fit is the most probable one."""

from math import sqrt

from .._arguments import POSITIVE


def alpha_from_prior(
    prior: str,
    *,
    scale: float | None = None,
    variance: float | None = None,
    noise_variance: float = 1.0,
    n_samples: float | None = None,
) -> float:
    """The ``alpha`` at which the fit is the MAP estimate under a zero-mean prior on each weight.

    A Gaussian prior of variance tau^2 is an L2 penalty with ``alpha = sigma^2 / tau^2``, and a
    Laplace prior of scale b is an L1 penalty with ``alpha = sigma^2 / b``.

    That alpha is for ``alpha_scale="sum"``, the default of ``Ridge`` and ``LogisticRegression``.
    ``Lasso`` defaults to ``"mean"``: give it ``alpha_scale="sum"``, or pass ``n_samples`` here.

    Parameters
    ----------
    prior : {"gaussian", "laplace"}
    scale, variance : float
        The prior's width. Give one of them. The scale is tau or b, and the variance tau^2 or 2 b^2.
    noise_variance : float, default=1.0
        sigma^2, the variance of y about the true line. Leave it at 1 for a classifier.
    n_samples : float, optional
        The number of rows, or their total weight. If given, alpha is for ``alpha_scale="mean"``.

    Returns
    -------
    float

    Examples
    --------
    >>> alpha_from_prior("gaussian", variance=4, noise_variance=2)
    0.5
    >>> alpha_from_prior("laplace", scale=0.5, n_samples=100)
    0.02
    """
    if not (isinstance(prior, str) and prior in ("gaussian", "laplace")):
        raise ValueError(f'prior must be "gaussian" or "laplace", not {prior!r}.')
    if (scale is None) == (variance is None):
        raise ValueError("Give the prior's width as either scale or variance, and not both.")
    sigma2 = _positive("noise_variance", noise_variance)
    S = 1.0 if n_samples is None else _positive("n_samples", n_samples)
    width = _positive("variance", variance) if scale is None else _positive("scale", scale)
    # -sigma^2 log posterior = sum of losses + sigma^2 (w^2 / (2 tau^2)  or  |w| / b) + constant
    if prior == "gaussian":
        return sigma2 / (width if scale is None else width * width) / S
    return sigma2 / (sqrt(width / 2) if scale is None else width) / S


def _positive(name: str, value: float | None) -> float:
    return float(POSITIVE.check(name, value))
