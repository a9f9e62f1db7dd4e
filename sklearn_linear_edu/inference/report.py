"""The result of ``summary``: its numbers, and which of them a table shows."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from .._typing import Array
from ..data import memory
from . import tables
from .tables import Page, Table, number

_METHODS = {
    "classical": "classical standard errors",
    "robust": "robust (HC0 sandwich) standard errors",
    "bootstrap": "bootstrap intervals",
}


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Summary:
    """What ``summary`` returns. It prints as a table, and shows as HTML in a notebook.

    With several outputs, each array has a first axis with a row for each of ``outputs``.

    Attributes
    ----------
    names : list of str
        The terms, intercept first.
    coef, std_error, statistic, p_value : ndarray of shape (n_terms,)
        The statistic is t for classical least squares, and otherwise z. The bootstrap has no
        statistic or p-value, so they are NaN.
    conf_int : ndarray of shape (n_terms, 2)
    covariance : ndarray of shape (n_terms, n_terms)
        A softmax has one matrix, over ``coef.ravel()``. NaN where ``std_error`` is.
    selection_frequency : ndarray or None
        With L1 or ``positive``, the fraction of resamples in which each coefficient is not 0.
    odds_ratio, odds_ratio_conf_int : ndarray or None
        Under the logistic loss, the exponentials of ``coef`` and ``conf_int``.
    rate_ratio, rate_ratio_conf_int : ndarray or None
        The same under the Poisson loss.
    outputs : list or None
        The targets' indices, the one-vs-rest classes, or a softmax's classes but the reference.
    positive_class, reference_class : label or None
        The class whose log-odds a two-class model gives, and the one that ``reference`` chose or a
        softmax's are against.
    log_likelihood, aic, bic, r2, df : float or ndarray
        Arrays for several targets and one-vs-rest, and NaN where there is no likelihood. Beyond
        least squares ``r2`` is the fraction of deviance explained (for classes, McFadden's), and
        is also ``pseudo_r2``. ``df`` is the effective number of coefficients in AIC and BIC.
    centred : bool
        False for a regression through the origin, whose ``r2`` is measured against predicting 0.
    noise_variance : float, ndarray or None
        Under the squared loss, RSS / (n_samples - df). With precision weights it is the variance
        of a row of weight 1.
    n_samples : float
        The number of rows, or the sum of their frequency weights.
    n_groups : int or None
    model, method, level
        The estimator's class name, the method that was used, and the confidence level.
    units : str
        Says which units the coefficients are in.
    problems, remarks, notes : list of str
        What was warned of, what else to know, and all of these with ``units``.

    Examples
    --------
    >>> from sklearn_linear_edu import LinearRegression
    >>> from sklearn_linear_edu.inference import summary
    >>> X, y = [[1], [2], [3], [4], [5]], [2, 4, 5, 4, 5]
    >>> summary(LinearRegression().fit(X, y), X, y)
    LinearRegression on 5 rows, with classical standard errors
    <BLANKLINE>
                 coef  std error     t  p-value     2.5%  97.5%
    -----------------------------------------------------------
    intercept   2.200     0.9381  2.35    0.101  -0.7854  5.185
    x0         0.6000     0.2828  2.12    0.124  -0.3001  1.500
    -----------------------------------------------------------
    R2 0.6000, noise variance 0.8000, log-likelihood -5.26, AIC 14.52, BIC 13.74
    <BLANKLINE>
    - Coefficients are in the original units of X.
    """

    model: str
    method: str
    level: float
    names: list[str]
    outputs: list[Any] | None
    positive_class: Any
    reference_class: Any
    coef: Array
    std_error: Array
    statistic: Array
    p_value: Array
    conf_int: Array
    selection_frequency: Array | None
    n_samples: float
    df: Any
    log_likelihood: Any
    aic: Any
    bic: Any
    r2: Any
    centred: bool
    noise_variance: Any = None
    units: str
    problems: list[str]
    remarks: list[str]
    classifies: bool = False
    #: What e^coef is a ratio of: "odds", "rate" or None.
    exponential: str | None = None
    n_groups: int | None = None
    #: For each independent model, R as directions x outputs x terms, with the covariance R'R.
    _roots: tuple[Array, ...] = ()

    def __setstate__(self, state: dict[str, Any]) -> None:
        logistic = state["noise_variance"] is None  # 0.1.0 had only that and least squares
        vars(self).update(
            {"classifies": logistic, "exponential": "odds" if logistic else None} | state
        )

    @property
    def notes(self) -> list[str]:
        return [*self.problems, self.units, *self.remarks]

    @property
    def covariance(self) -> Array:
        if "_roots" not in vars(self):
            raise AttributeError("A summary that 0.1.0 saved has no covariance. Make it again.")
        joint = self.outputs is None or self.reference_class is not None
        known = np.isfinite(self.std_error).reshape(1 if joint else len(self.coef), -1)
        memory.require(float(known.size) * known.shape[1], "The covariance", "Use fewer columns.")
        matrices = np.full((*known.shape, known.shape[1]), np.nan)
        for k, root in enumerate(self._roots):
            R = np.where(known[k], root.reshape(-1, known.shape[1]), np.nan)
            matrices[k] = R.T @ R
        return matrices[0] if joint else matrices

    @property
    def pseudo_r2(self) -> Any:
        return self.r2 if self.exponential else None

    @property
    def odds_ratio(self) -> Array | None:
        return self._ratios("odds", self.coef)

    @property
    def odds_ratio_conf_int(self) -> Array | None:
        return self._ratios("odds", self.conf_int)

    @property
    def rate_ratio(self) -> Array | None:
        return self._ratios("rate", self.coef)

    @property
    def rate_ratio_conf_int(self) -> Array | None:
        return self._ratios("rate", self.conf_int)

    def _ratios(self, of: str, values: Array) -> Array | None:
        with np.errstate(over="ignore"):
            return np.exp(values) if self.exponential == of else None

    def to_frame(self) -> Any:
        """The coefficient table as a pandas DataFrame, indexed by term or by output and term.

        Examples
        --------
        >>> from sklearn_linear_edu import LinearRegression
        >>> from sklearn_linear_edu.inference import summary
        >>> X, y = [[1], [2], [3], [4], [5]], [2, 4, 5, 4, 5]
        >>> summary(LinearRegression().fit(X, y), X, y).to_frame().round(2)  # doctest: +ELLIPSIS
                   coef  std_error  statistic  p_value  ci_lower  ci_upper
        term...
        intercept   2.2       0.94       2.35     0.10     -0.79      5.19
        x0          0.6       0.28       2.12     0.12     -0.30      1.50
        """
        try:
            import pandas as pd
        except ImportError as error:
            raise ImportError("to_frame needs pandas: pip install pandas") from error
        index = pd.Index(self.names, name="term")
        if self.outputs is not None:
            kind = "class" if self.classifies else "target"
            index = pd.MultiIndex.from_product([self.outputs, self.names], names=[kind, "term"])
        return pd.DataFrame({key: a.flatten() for key, a in self._columns().items()}, index=index)

    def __repr__(self) -> str:
        return tables.as_text(self._page())

    def _repr_html_(self) -> str:
        return tables.as_html(self._page())

    def _columns(self) -> dict[str, Array]:
        """The columns that this kind of model and method has."""
        tested = self.method != "bootstrap"
        columns = {
            "coef": self.coef,
            "std_error": self.std_error,
            "statistic": self.statistic if tested else None,
            "p_value": self.p_value if tested else None,
            "ci_lower": self.conf_int[..., 0],
            "ci_upper": self.conf_int[..., 1],
            "odds_ratio": self.odds_ratio,
            "rate_ratio": self.rate_ratio,
            "selection_frequency": self.selection_frequency,
        }
        return {key: values for key, values in columns.items() if values is not None}

    def _page(self) -> Page:
        rows, method = f"{self.n_samples:,.10g} rows", _METHODS[self.method]
        if self.n_groups:
            rows += f" in {self.n_groups:,} groups"
            method = "cluster-robust standard errors" if self.method == "robust" else method
        title = f"{self.model} on {rows}, with {method}"
        parts = [self._table(k) for k in range(len(np.atleast_2d(self.coef)))]
        return Page(title, self.problems, parts, [self.units, *self.remarks])

    def _table(self, k: int) -> Table:
        tail = 50 * (1 - self.level)
        student = self.method == "classical" and self.noise_variance is not None
        styles: dict[str, tuple[str, Any]] = {
            "coef": ("coef", number),
            "std_error": ("std error", number),
            "statistic": ("t" if student else "z", lambda value: number(value, 3)),
            "p_value": ("p-value", tables.p_value),
            "ci_lower": (f"{tail:g}%", number),
            "ci_upper": (f"{100 - tail:g}%", number),
            "odds_ratio": ("odds ratio", _ratio),
            "rate_ratio": ("rate ratio", _ratio),
            "selection_frequency": ("selected", tables.fraction),
        }
        columns = self._columns()
        cells = [map(styles[key][1], np.atleast_2d(a)[k]) for key, a in columns.items()]
        rows = [list(row) for row in zip(self.names, *cells, strict=True)]
        return Table(
            self._caption(k), ["", *(styles[key][0] for key in columns)], rows, self._footer(k)
        )

    def _caption(self, k: int) -> str:
        if not self.classifies:
            return "" if self.outputs is None else f"Target {k}"
        score = "Log-odds" if self.exponential == "odds" else "Score"
        if self.outputs is None:
            return f"{score} of class {self.positive_class!r}"
        rival = "the rest" if self.reference_class is None else f"class {self.reference_class!r}"
        return f"{score} of class {self.outputs[k]!r} against {rival}"

    def _footer(self, k: int) -> str:
        """The measures of fit. A softmax is one model, so it has them under its last table only."""
        if self.reference_class is not None and self.outputs is not None:
            if k < len(self.coef) - 1:
                return ""
            k = 0
        r2 = "R2" if self.centred else "uncentred R2"
        if self.exponential:
            r2 = "McFadden's pseudo-R2" if self.classifies else "deviance explained"
        measures = [
            (r2, self.r2, "{:.4f}".format),
            ("noise variance", self.noise_variance, number),
            ("log-likelihood", self.log_likelihood, "{:.2f}".format),
            ("AIC", self.aic, "{:.2f}".format),
            ("BIC", self.bic, "{:.2f}".format),
        ]
        known = [(name, np.ravel(a)[k], show) for name, a, show in measures if a is not None]
        return ", ".join(f"{name} {show(v)}" for name, v, show in known if not np.isnan(v))


def _ratio(value: float) -> str:
    """A ratio, with the digits that it takes to tell it from 1."""
    gap = abs(value - 1)
    return number(value, min(3 - int(np.log10(gap)) + 1, 9) if 0 < gap < 0.1 else 4)
