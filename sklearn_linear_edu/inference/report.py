"""The result of ``summary``: its numbers, and which of them a table shows."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from .._typing import Array
from ..data import memory
from . import tables
from .hypotheses import HypothesisTest, wald_test
from .influence import Influence
from .nesting import ModelSpace
from .prediction import Predictor
from .tables import Page, Table, number

#: A printed table leaves out the coefficients of 0 if it has more of them than this.
MOST_ZEROS_SHOWN = 10
SAVED_EARLIER = "needs more than an earlier release saved in this report. Make the report again."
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
        The terms, intercept first. An offset is not among them.
    coef, std_error, statistic, p_value : ndarray of shape (n_terms,)
        The statistic is t for classical errors with an estimated dispersion, as in least squares,
        and otherwise z. The bootstrap has no statistic or p-value, so they are NaN.
    conf_int : ndarray of shape (n_terms, 2)
    covariance : ndarray of shape (n_terms, n_terms)
        A softmax has one matrix, over ``coef.ravel()``. NaN where ``std_error`` is.
    selection_frequency : ndarray or None
        With L1 or ``positive``, the fraction of resamples in which each coefficient is not 0.
    odds_ratio, odds_ratio_conf_int : ndarray or None
        Under the logistic loss, the exponentials of ``coef`` and ``conf_int``.
    rate_ratio, rate_ratio_conf_int : ndarray or None
        The same under a log link: the factor by which a unit of the term multiplies the mean.
    reference_levels : dict
        The level that a ``OneHotEncoder`` dropped from each category, by the name of its column.
    outputs : list or None
        The targets' indices, the one-vs-rest classes, or a softmax's classes but the reference.
    positive_class, reference_class : label or None
        The class whose log-odds a two-class model gives, and the one that ``reference`` chose or a
        softmax's are against.
    log_likelihood, aic, bic, r2, df : float or ndarray
        Arrays for several targets and one-vs-rest, and NaN where there is no likelihood. Beyond
        least squares ``r2`` is the fraction of deviance explained (for classes, McFadden's), and
        is also ``pseudo_r2``. ``df`` is the effective number of coefficients in AIC and BIC.
    deviance, null_deviance, df_residual : float or ndarray
        Twice the summed loss beyond that of a perfect fit, which for least squares is RSS. The null
        model has only an intercept and any offset. ``df_residual`` is the rows less ``df``.
    dispersion : float or ndarray
        The factor on the variance of y that classical errors use: Pearson's estimate, or 1 if the
        likelihood fixes it. See ``summary``.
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
    # A report that was saved without the fields below takes their defaults from the class.
    deviance: Any = np.nan
    null_deviance: Any = np.nan
    dispersion: Any = np.nan
    df_residual: Any = np.nan
    reference_levels: dict[str, Any] = field(default_factory=dict)
    _uses_t: bool = False
    _penalized: bool = False
    _terms_of_columns: dict[str, list[int]] = field(default_factory=dict)
    #: Each of these is what one method needs, or else the reason why that method is not available.
    _influence: Influence | str = SAVED_EARLIER
    _space: ModelSpace | str = SAVED_EARLIER
    _predictor: Predictor | str = SAVED_EARLIER

    def __setstate__(self, state: dict[str, Any]) -> None:
        logistic = state["noise_variance"] is None  # 0.1.0 had only that and least squares
        implied = {
            "classifies": logistic,
            "exponential": "odds" if logistic else None,
            "df_residual": state["n_samples"] - state["df"],
            "reference_levels": {},
            "_terms_of_columns": {},
            "_uses_t": state["method"] == "classical" and not logistic,
            "_penalized": state["method"] == "bootstrap",
        }
        vars(self).update(implied | state)

    @property
    def notes(self) -> list[str]:
        return [*self.problems, self.units, *self.remarks]

    def _covariance_roots(self) -> tuple[Array, ...]:
        if "_roots" not in vars(self):
            raise AttributeError("A summary that 0.1.0 saved has no covariance. Make it again.")
        return self._roots

    @property
    def covariance(self) -> Array:
        joint = self.outputs is None or self.reference_class is not None
        known = np.isfinite(self.std_error).reshape(1 if joint else len(self.coef), -1)
        memory.require(float(known.size) * known.shape[1], "The covariance", "Use fewer columns.")
        matrices = np.full((*known.shape, known.shape[1]), np.nan)
        for k, root in enumerate(self._covariance_roots()):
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

    def test(self, terms: str | Iterable[str]) -> HypothesisTest:
        """Test that the coefficients of these terms are all 0, by the report's own covariance.

        It is an F test where the table has t, and otherwise Wald's chi-squared test. A softmax
        tests the terms in all classes together.

        Parameters
        ----------
        terms : str or list of str
            Names from ``names``. The name of a column of X stands for all the terms that were made
            from it alone, such as a category's indicators or a spline's basis. That holds even if
            one of those terms has the column's own name, as the first power in a polynomial does.

        Examples
        --------
        >>> from sklearn_linear_edu import LinearRegression
        >>> from sklearn_linear_edu.inference import summary
        >>> X, y = [[1, 0], [2, 1], [3, 0], [4, 1], [5, 0]], [2, 4, 5, 4, 5]
        >>> summary(LinearRegression().fit(X, y), X, y).test(["x0", "x1"])
        F test of 'x0', 'x1': F(2, 2) = 1.500, p-value 0.400
        """
        return wald_test(self, terms)

    def predict_interval(
        self, X: Any, level: float = 0.95, noise: bool = True, *, sample_weight: Any = None
    ) -> Array:
        """Central intervals for a new y, for its mean, or for a classifier's probabilities.

        Parameters
        ----------
        X : as for the model's ``predict``
        level : float, default=0.95
        noise : bool, default=True
            True gives a prediction interval, for a new y. False gives a confidence interval for the
            mean of y, which is narrower. An interval for a probability is always the second kind.
        sample_weight : float or array-like of shape (n_samples,), optional
            The precision weights of the new rows, such as their exposures if y is a rate. The
            default is 1, or the training rows' precision weight if they all had the same one.

        Returns
        -------
        ndarray of shape (n_samples, 2) or (n_samples, n_outputs, 2)
            The lower and upper ends. For two classes they bound the second one's probability.

        Examples
        --------
        >>> from sklearn_linear_edu import LinearRegression
        >>> from sklearn_linear_edu.inference import summary
        >>> X, y = [[1], [2], [3], [4], [5]], [2, 4, 5, 4, 5]
        >>> summary(LinearRegression().fit(X, y), X, y).predict_interval([[3]]).round(2)
        array([[0.88, 7.12]])
        """
        predictor = self._available("predict_interval", self._predictor)
        return predictor.interval(X, level, noise, sample_weight)

    def influence(self) -> Influence:
        """Each row's leverage, studentised residual and Cook's distance.

        Examples
        --------
        >>> from sklearn_linear_edu import LinearRegression
        >>> from sklearn_linear_edu.inference import summary
        >>> X, y = [[1], [2], [3], [4], [5]], [2, 4, 5, 4, 5]
        >>> summary(LinearRegression().fit(X, y), X, y).influence().leverage.round(2)
        array([0.6, 0.3, 0.2, 0.3, 0.6])
        """
        return self._available("influence", self._influence)

    @staticmethod
    def _available[T](method: str, kept: T | str) -> T:
        if isinstance(kept, str):
            raise ValueError(f"{method} {kept}")
        return kept

    def to_frame(self) -> Any:
        """The coefficient table as a pandas DataFrame, indexed by term or by output and term.

        It has every term, and the interval of any odds or rate ratio.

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
        columns = {}
        for key, values in self._columns().items():
            columns[key] = values.flatten()
            if key.endswith("_ratio"):
                lower, upper = getattr(self, f"{key}_conf_int").reshape(-1, 2).T
                columns |= {f"{key}_ci_lower": lower, f"{key}_ci_upper": upper}
        return pd.DataFrame(columns, index=index)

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
        styles: dict[str, tuple[str, Any]] = {
            "coef": ("coef", number),
            "std_error": ("std error", number),
            "statistic": ("t" if self._uses_t else "z", lambda value: number(value, 3)),
            "p_value": ("p-value", tables.p_value),
            "ci_lower": (f"{tail:g}%", number),
            "ci_upper": (f"{100 - tail:g}%", number),
            "odds_ratio": ("odds ratio", _ratio),
            "rate_ratio": ("rate ratio", _ratio),
            "selection_frequency": ("selected", tables.fraction),
        }
        columns = self._columns()
        shown = self._shown(k)
        cells = [map(styles[key][1], np.atleast_2d(a)[k, shown]) for key, a in columns.items()]
        rows = [list(row) for row in zip([self.names[j] for j in shown], *cells, strict=True)]
        footer = self._footer(k)
        if n_hidden := len(self.names) - len(shown):
            footer = (
                f"{n_hidden:,} terms whose coefficient is 0 are shown only by to_frame().\n{footer}"
            )
        header = ["", *(styles[key][0] for key in columns)]
        return Table(self._caption(k), header, rows, footer.strip())

    def _shown(self, k: int) -> Array:
        """The terms to print. A lasso's zeros are left out, unless most resamples select them."""
        is_zero = np.atleast_2d(self.coef)[k] == 0
        if self.selection_frequency is not None:
            is_zero &= np.atleast_2d(self.selection_frequency)[k] < 0.5
        return np.flatnonzero(~is_zero | (is_zero.sum() <= MOST_ZEROS_SHOWN))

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
        is_assumed = bool(np.all(self.dispersion == 1))  # no estimate is exactly 1
        deviances = [
            ("deviance", self.deviance, number),
            ("null deviance", self.null_deviance, number),
            ("residual df", self.df_residual, "{:.6g}".format),
            (f"{'assumed ' * is_assumed}dispersion", self.dispersion, number),
        ]
        # The first line already says all this of least squares, and of a classifier.
        says_more = self.noise_variance is None and (self._uses_t or not self.classifies)
        has_deviances = self.exponential and not np.isnan(self.deviance).all()
        lines = [measures, deviances] if says_more and has_deviances else [measures]
        return "\n".join(filter(None, (_line(each, k) for each in lines)))


def _line(measures: list[Any], k: int) -> str:
    """List the measures that output k has. Each is a name, its values, and their format."""
    known = [(name, a[k] if np.ndim(a) else a, show) for name, a, show in measures if a is not None]
    return ", ".join(f"{name} {show(v)}" for name, v, show in known if not np.isnan(v))


def _ratio(value: float) -> str:
    """A ratio, with the digits that it takes to tell it from 1."""
    gap = abs(value - 1)
    return number(value, min(3 - int(np.log10(gap)) + 1, 9) if 0 < gap < 0.1 else 4)
