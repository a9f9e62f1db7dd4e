"""What lets a script written for scikit-learn's five estimators run on ours. None of it is math.

Arguments that only choose scikit-learn's algorithm, such as ``solver``, are validated, but
``optimizer`` decides what runs. Attributes such as ``rank_`` are computed when they are read.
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
from . import per_target, spectrum
from .base import LinearModel
from .columns import held_positive
from .parameters import L1_RATIOS, PENALTIES, RULES, SKLEARN_SOLVER_PARAMETERS
from .weights import coefficients

#: The values of ``penalty`` under which ``l1_ratio`` decides. The second is scikit-learn's default.
UNSET = "auto", "deprecated"


class DropIn(LinearModel):
    _rules: ClassVar[dict[str, Rule]] = RULES | {
        "copy_X": FLAG,
        "dual": FLAG | one_of("deprecated"),
        "intercept_scaling": POSITIVE | one_of("deprecated"),
        "n_jobs": NONE | Rule(lambda v: isinstance(v, Integral), "an integer"),
        "precompute": FLAG | Rule(lambda v: np.ndim(v) == 2, "a Gram matrix"),
        "selection": one_of("cyclic", "random"),
    }
    _tol_only_tightens = True

    def __init_subclass__(cls, **options: Any) -> None:
        """A user's subclass may have a ``solver`` or ``penalty`` that means something else."""
        super().__init_subclass__(**options)
        if "__init__" in vars(cls) and not cls.__module__.startswith(__package__):
            cls._rules = {
                k: v
                for k, v in cls._rules.items()
                if k not in (*SKLEARN_SOLVER_PARAMETERS, "penalty")
            }


class LikeLinearRegression(DropIn):
    def _keep_more(self, J: Objective) -> None:
        if kept := spectrum.kept_of(J):
            self._resume["spread"] = kept

    @property
    def singular_(self) -> Array:
        """The singular values of X, centred if there is an intercept.

        Those far below the largest have few right digits.
        """
        return spectrum.of(self)[0]

    @property
    def rank_(self) -> int:
        """The rank of that X, whatever the units of its columns."""
        return spectrum.of(self)[1]


class LikeRidge(DropIn):
    alpha: Any
    solver: str
    _rules = DropIn._rules | {
        "alpha": RULES["alpha"] | per_target.ALPHAS,
        "solver": one_of("auto", "svd", "cholesky", "lsqr", "sparse_cg", "sag", "saga", "lbfgs"),
    }

    @property
    def solver_(self) -> str:
        """``solver``, or for "auto" scikit-learn's closest solver. ``optimizer_`` is what ran."""
        check_is_fitted(self)
        if self.solver != "auto":
            return self.solver
        if np.any(held_positive(self, self.n_features_in_)):
            return "lbfgs"
        return "cholesky" if self.optimizer_ == "closed_form" else "sparse_cg"

    def _tolerance(self) -> Any:
        """A script that names a direct solver counts on the exact minimum."""
        direct = is_one_of(getattr(self, "solver", None), "svd", "cholesky")
        return 1e-12 if direct and self.tol == self.optimizer == "auto" else self.tol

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


class LikeElasticNet(DropIn):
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
        # gap_ bounds (J - J*) / J*, so gap_ / (1 + gap_) bounds (J - J*) / J.
        fraction = 1.0 if self.gap_ == np.inf else self.gap_ / (1 + self.gap_)
        gap = fraction * self.history_["cost"][-1]
        return np.full(len(self.coef_), gap) if self.coef_.ndim == 2 else float(gap)


class LikeLogisticRegression(DropIn):
    alpha: float
    C: Any
    l1_ratio: Any
    _rules = DropIn._rules | {
        "l1_ratio": RULES["l1_ratio"] | NONE,
        "multi_class": RULES["multi_class"] | one_of(*UNSET),
        "penalty": one_of(*PENALTIES, *UNSET),
        "solver": one_of(
            *("auto", "lbfgs", "liblinear", "sag", "saga"),
            *("newton-cd", "newton-cd-gram", "newton-cg", "newton-cholesky"),
        ),
    }

    def _under_penalty(self, alpha: float, l1_ratio: float | None) -> tuple[float, float]:
        """Return alpha and l1_ratio, after ``penalty`` has overridden them if it is set."""
        penalty = vars(self).get("penalty", "auto")
        if penalty == "elasticnet" and l1_ratio is None:
            raise ValueError("l1_ratio must be specified when penalty is elasticnet.")
        return 0.0 if penalty is None else alpha, L1_RATIOS.get(penalty, l1_ratio or 0.0)

    def _fit(self, X: Any, y: Any, init: Any, metadata: dict[str, Any]) -> Warning | None:
        warning = super()._fit(X, y, init, metadata)
        penalty, l1_ratio = vars(self).get("penalty", "auto"), self._alpha_and_l1_ratio()[1]
        if penalty is None and (
            self.alpha not in (0, 1) or self.C not in (None, *UNSET, 1, np.inf)
        ):
            text = "Setting penalty=None will ignore the C and l1_ratio parameters, and alpha."
            warnings.warn(text, stacklevel=3)
        elif is_one_of(penalty, *L1_RATIOS) and self.l1_ratio not in (None, 0, l1_ratio):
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
