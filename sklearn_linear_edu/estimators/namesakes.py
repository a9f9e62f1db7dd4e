"""What lets a script written for scikit-learn's five estimators run on ours. None of it is math.

Its arguments that only choose a route are checked and then left to ``optimizer``, and the
attributes that only it has are worked out when they are read.
"""

import warnings
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from sklearn.utils.validation import check_is_fitted

from .._arguments import FLAG, NONE, POSITIVE, Rule, is_one_of, one_of
from .._typing import Array
from ..objective.cost import Objective
from . import per_target
from .base import LinearModel
from .parameters import L1_SHARES, PENALTIES, RULES
from .weights import coefficients

#: The most columns for which a fit keeps what ``singular_`` is worked out from: 2 MB.
MOST_COLUMNS = 500
#: The values of ``penalty`` that leave the model to ``l1_ratio``. The second is scikit-learn's.
UNSET = "auto", "deprecated"


class Namesake(LinearModel):
    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "copy_X": FLAG,
        "dual": FLAG,
        "intercept_scaling": POSITIVE,
        "n_jobs": NONE | Rule(lambda v: isinstance(v, Integral), "an integer"),
        "precompute": FLAG | Rule(lambda v: np.ndim(v) == 2, "a Gram matrix"),
        "selection": one_of("cyclic", "random"),
    }
    _tol_only_tightens = True


class LikeLinearRegression(Namesake):
    def _keep_more(self, J: Objective) -> None:
        """Hold on to the covariance of X, or a root of it, if the fit has formed one."""
        summary = getattr(J.workspace, "summary", None)
        standardized = J.workspace.standardized
        H = standardized and standardized.workspace.hessian
        D = len(J.moments.mean)
        if D > MOST_COLUMNS:
            return
        if summary:
            root = summary[0].root[:, :D]
            kept = {"root": root if J.intercept else np.vstack([root, J.moments.mean])}
        elif standardized and H and H.mask[0, :D][standardized.coordinates.scale > 0].all():
            n = np.count_nonzero(H.columns < D)  # it may leave out constant columns
            kept = {"root": H.root[:, :n]} if "root" in vars(H) else {"gram": H.matrix[:n, :n]}
            kept["scale"] = standardized.coordinates.scale[H.columns[:n]]
        else:
            return
        self._resume["spread"] = kept

    def _spectrum(self) -> tuple[Array, int]:
        check_is_fitted(self)
        if (kept := self._resume.get("spread")) is None:
            raise AttributeError(
                f"rank_ and singular_ come from a fit that factors X, as the default does, with at "
                f"most {MOST_COLUMNS} columns. Use numpy.linalg.svd(X - X.mean(axis=0))."
            )
        if "gram" in kept:
            values, vectors = np.linalg.eigh(kept["gram"])
            root, noise = np.sqrt(values.clip(min=0))[:, None] * vectors.T, 1e-7
        else:
            root, noise = kept["root"], 1e-13
        if "scale" in kept:  # back to the user's units. A constant column has the scale 0.
            root = np.divide(root, kept["scale"], out=0 * root, where=kept["scale"] > 0)
        lengths = np.linalg.norm(root, axis=0)
        rank = int(np.linalg.matrix_rank(root / np.where(lengths > 0, lengths, 1.0), rtol=noise))
        singular = np.zeros(min(self._resume["n_rows"], self.n_features_in_))
        singular[:rank] = np.linalg.svd(root, compute_uv=False)[:rank]
        return singular * np.sqrt(self._resume["seen"]), rank

    @property
    def singular_(self) -> Array:
        """The singular values of X, centred if there is an intercept."""
        return self._spectrum()[0]

    @property
    def rank_(self) -> int:
        """The rank of that X, whatever the units of its columns."""
        return self._spectrum()[1]


class LikeRidge(Namesake):
    alpha: Any
    positive: Any
    solver: str
    _rules = Namesake._rules | {
        "alpha": RULES["alpha"] | per_target.ALPHAS,
        "solver": one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
    }

    @property
    def solver_(self) -> str:
        """``solver``, with "auto" in scikit-learn's nearest word. ``optimizer_`` says what ran."""
        check_is_fitted(self)
        nearest = "cholesky" if self.optimizer_ == "closed_form" else "sparse_cg"
        return (
            self.solver
            if self.solver != "auto"
            else "lbfgs"
            if self.positive is not False
            else nearest
        )

    def _fit(self, X: Any, y: Any, init: Any, metadata: dict[str, Any]) -> Warning | None:
        if per_target.is_asked(self):
            return per_target.fit(self, X, y, init, metadata)
        return super()._fit(X, y, init, metadata)

    def _partial_fit(self, X: Any, y: Any, classes: Any, metadata: dict[str, Any]) -> Any:
        if per_target.is_asked(self):
            return per_target.partial_fit(self, X, y, metadata)
        return super()._partial_fit(X, y, classes, metadata)

    def cost(
        self, X: Any, y: Any, sample_weight: Any = None, *, coef: Any = None, intercept: Any = None
    ) -> float:
        if per_target.is_asked(self):
            return per_target.evaluated(
                self, "cost", X, y, sample_weight, coef=coef, intercept=intercept
            )
        return super().cost(X, y, sample_weight, coef=coef, intercept=intercept)

    def gradient(
        self, X: Any, y: Any, sample_weight: Any = None, *, coef: Any = None, intercept: Any = None
    ) -> tuple[Array, Any]:
        if per_target.is_asked(self):
            return per_target.evaluated(
                self, "gradient", X, y, sample_weight, coef=coef, intercept=intercept
            )
        return super().gradient(X, y, sample_weight, coef=coef, intercept=intercept)


class LikeElasticNet(Namesake):
    #: Keyword arguments of ``fit`` that change nothing: the input is always checked.
    _ignored_in_fit = ("check_input",)

    @property
    def sparse_coef_(self) -> Any:
        """``coef_`` as a sparse matrix."""
        check_is_fitted(self)
        return sp.csr_matrix(self.coef_)

    @property
    def dual_gap_(self) -> Any:
        """A bound on J - J*. With several targets, each is given the bound on their sum."""
        check_is_fitted(self)
        share = 1.0 if self.gap_ == np.inf else self.gap_ / (1 + self.gap_)
        gap = share * self.history_["cost"][-1]
        return np.full(len(self.coef_), gap) if self.coef_.ndim == 2 else float(gap)


class LikeLogisticRegression(Namesake):
    alpha: float
    C: float | None
    l1_ratio: Any
    _rules = Namesake._rules | {
        "l1_ratio": RULES["l1_ratio"] | NONE,
        "multi_class": RULES["multi_class"] | one_of(*UNSET),
        "penalty": one_of(*PENALTIES, *UNSET),
        "solver": one_of(
            "auto", "lbfgs", "liblinear", "newton-cg", "newton-cholesky", "sag", "saga"
        ),
    }

    def _under_penalty(self, alpha: float, l1_ratio: float | None) -> tuple[float, float]:
        """What ``penalty`` makes of the two."""
        penalty = vars(self)["penalty"]
        if penalty == "elasticnet" and l1_ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is elasticnet.")
        return 0.0 if penalty is None else alpha, L1_SHARES.get(penalty, l1_ratio or 0.0)

    def _fit(self, X: Any, y: Any, init: Any, metadata: dict[str, Any]) -> Warning | None:
        warning = super()._fit(X, y, init, metadata)
        penalty, share = vars(self)["penalty"], self._alpha_and_l1_ratio()[1]
        if penalty is None and (self.alpha not in (0, 1) or self.C not in (None, 1, np.inf)):
            text = "Setting penalty=None will ignore the C and l1_ratio parameters, and alpha."
            warnings.warn(text, stacklevel=3)
        elif is_one_of(penalty, *L1_SHARES) and self.l1_ratio not in (None, 0, share):
            text = f"l1_ratio parameter is only used when penalty is 'elasticnet', not {penalty!r}."
            warnings.warn(text, stacklevel=3)
        return warning

    def sparsify(self) -> Self:
        """Hold ``coef_`` as a sparse matrix, which saves room if most weights are 0."""
        check_is_fitted(self)
        self.coef_ = sp.csr_matrix(self.coef_)
        getattr(self, "_resume", {}).pop("theta", None)  # the weights again, densely
        return self

    def densify(self) -> Self:
        """Hold ``coef_`` as an array again."""
        check_is_fitted(self)
        self.coef_ = coefficients(self)
        return self
