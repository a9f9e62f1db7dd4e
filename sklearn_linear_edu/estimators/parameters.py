"""Check the hyperparameters, and turn them into the objects that training takes."""

from collections.abc import Collection
from functools import cache
from inspect import signature
from math import inf
from numbers import Integral
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .. import optimizers
from .._arguments import (
    FLAG,
    FRACTION,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    Rule,
    count,
    is_one_of,
    number,
    one_of,
)
from ..objective.cost import Objective
from ..objective.elastic_net import ElasticNet
from ..objective.regularizer import Regularizer
from ..optimizers.base import Optimizer, Steps
from ..optimizers.registry import by_name, resolve
from ..optimizers.schedules import SCHEDULES
from ..penalties import L1, Penalty
from ..penalties.checks import check_penalty
from .columns import held_positive, penalty_by_column, penalty_factors
from .offsets import OFFSET, offset_column

#: What ``alpha="auto"`` is for a y without units. It is the default of scikit-learn's SGD models.
UNIT_ALPHA = 1e-4
#: The default ``alpha`` of ``LogisticRegression``. It equals 1, but is an object of its own, so the
#: operator ``is`` can tell it from a 1 that the user has given.
DEFAULT_ALPHA = float("1")
L1_RATIOS = {None: 0.0, "l2": 0.0, "l1": 1.0}
PENALTIES = [*L1_RATIOS, "elasticnet"]
RULES: dict[str, Rule] = {
    "alpha": NOT_NEGATIVE,
    "alpha_scale": one_of("mean", "sum"),
    "l1_ratio": number(lambda v: 0 <= v <= 1, "a number from 0 to 1"),
    "penalty": Rule(lambda v: isinstance(v, Penalty), "a Penalty object, such as L1(),")
    | one_of(*PENALTIES),
    "positive": FLAG
    | Rule(
        lambda v: isinstance(v, Collection) and not isinstance(v, str),
        "a list of column names, or a mask",
    ),
    "C": Rule(lambda v: not is_given(v), "None") | number(lambda v: v > 0, "a number above 0"),
    "offset": OFFSET,
    "multi_class": one_of("multinomial", "ovr"),
    "class_weight": one_of(None, "balanced") | Rule(lambda v: isinstance(v, dict), "a dict"),
    "learning_rate": one_of("auto") | POSITIVE,
    "schedule": Rule(callable, "a callable") | one_of(*SCHEDULES),
    "batch_size": one_of("auto", None) | count(1),
    "max_iter": NONE | count(0),
    "tol": one_of("auto", None) | NOT_NEGATIVE,
    "validation_fraction": FRACTION,
    "n_iter_no_change": count(1),
    "keep_path": one_of(None, "epoch", "update"),
    "verbose": count(0) | FLAG,
    "random_state": NONE
    | Rule(lambda v: isinstance(v, np.random.RandomState), "a RandomState")
    | Rule(
        lambda v: isinstance(v, Integral) and 0 <= int(v) < 2**32, "an integer from 0 to 2**32 - 1"
    ),
    **dict.fromkeys(["fit_intercept", "shuffle", "early_stopping", "warm_start"], FLAG),
}
#: scikit-learn's parameters that choose or tune its solvers. None of them changes the cost.
SKLEARN_SOLVER_PARAMETERS = (
    "solver",
    "n_jobs",
    "copy_X",
    "precompute",
    "selection",
    "dual",
    "intercept_scaling",
)


@cache
def defaults_of(cls: Any) -> dict[str, Any]:
    """Return the default parameters of this class, or of our class that it inherits from."""
    own = next(each for each in cls.__mro__ if each.__module__.startswith(__package__))
    return {name: each.default for name, each in signature(own).parameters.items()}


def is_given(C: Any) -> bool:
    """Whether ``C`` has a value. "deprecated" is its default in scikit-learn from 1.10."""
    return C is not None and not is_one_of(C, "deprecated")


def check_parameters(model: Any) -> None:
    rules, defaults = model._rules, defaults_of(model.__class__)
    for name, value in vars(model).items():
        if value is not defaults.get(name, ...) and name in rules and not rules[name].allows(value):
            rules[name].check(f"The {name!r} parameter of {type(model).__name__}", value)
    if is_given(getattr(model, "C", None)) and model.alpha is not DEFAULT_ALPHA:
        raise ValueError(
            f"C={model.C!r} and alpha={model.alpha!r} are both set. Set one: C means alpha=1/C."
        )
    if not is_one_of(model.optimizer, "auto"):
        resolve(model.optimizer)


def with_objects(model: Any, params: dict[str, Any]) -> dict[str, Any]:
    """Prepare ``set_params``: turn a name into its object if a nested parameter needs that.

    For example, ``optimizer__beta1=0.8`` turns ``optimizer="adam"`` into ``Adam()``.
    """
    reaches_in = any(key.startswith("penalty__") for key in params)
    if reaches_in and is_one_of(params.get("penalty", getattr(model, "penalty", 0)), *PENALTIES):
        raise ValueError("penalty__ parameters need a Penalty object, such as GroupLasso(groups).")
    if nested := _nested_under_name(model, params, "optimizer"):
        if (name := params.get("optimizer", model.optimizer)) == "auto":
            raise ValueError(f'{nested} needs a named optimizer, but optimizer="auto".')
        params = {**params, "optimizer": resolve(name)}
    if hasattr(model, "loss") and _nested_under_name(model, params, "loss"):
        params = {**params, "loss": model._loss_named(params.get("loss", model.loss))}
    return params


def _nested_under_name(model: Any, params: dict[str, Any], parameter: str) -> str | None:
    """Return a key such as "loss__delta", if that parameter is now, or is to be, only a name."""
    value = params.get(parameter, getattr(model, parameter, None))
    keys = (key for key in params if key.startswith(f"{parameter}__"))
    return next(keys, None) if isinstance(value, str) else None


def strength_of(model: Any, total_weight: float) -> float:
    """Return lambda, the penalty's strength against the mean loss.

    That is alpha, or under ``alpha_scale="sum"`` alpha divided by the rows' total weight.
    """
    alpha = model._alpha_and_l1_ratio()[0]
    strength = alpha / total_weight if getattr(model, "alpha_scale", None) == "sum" else alpha
    if not strength < inf:
        raise ValueError(
            f"The penalty overflows: alpha is {alpha:g}, and the weights add up to "
            f"{total_weight:g}."
        )
    return strength


def penalty_of(model: Any, shape: tuple[int, int], total_weight: float) -> Regularizer:
    """Build the penalty term of J, for coefficients of this shape (outputs, features)."""
    l1_ratio, strength = model._alpha_and_l1_ratio()[1], strength_of(model, total_weight)
    n_features, penalty = shape[1], penalty_by_column(model, model._penalty())
    unit = np.ones(n_features + bool(model.fit_intercept))
    plain = getattr(model, "penalty_factor", None) is None
    factor = unit[:n_features] if plain else penalty_factors(model, n_features)
    # A column with an infinite factor has been emptied, so any factor holds its weight at 0.
    factor = np.where(factor < inf, factor, 1.0)
    each, positive = np.zeros(len(unit)), np.zeros(len(unit), bool)
    each[:n_features], positive[:n_features] = strength * factor, held_positive(model, n_features)
    check_penalty(penalty, shape)
    parts = penalty, l1_ratio * each, (1 - l1_ratio) * each, positive, unit
    if penalty.piecewise_linear or not each.any():
        return ElasticNet(L1(), *parts[1:])
    if (offset := offset_column(model, n_features)) is not None:
        # Any other penalty must not see the offset's empty column. L2 holds its weight at 0.
        parts[1][offset], parts[2][offset], factor = 0.0, strength, factor.copy()
        factor[offset] = 0.0
    if penalty.elementwise:
        return Regularizer(*parts)
    if (labels := penalty.column_groups(n_features)) is not None:
        if offset is not None:  # it must not count towards the size of a group
            labels = np.where(np.arange(n_features) == offset, labels.max() + 1, labels)
        from ..objective.group_norms import GroupNorms

        return GroupNorms.of(Regularizer(*parts), factor, strength, labels)
    from ..objective.non_separable import NonSeparable

    return NonSeparable.of(Regularizer(*parts), factor, strength)


def optimizer_of(model: Any, streaming: bool = False) -> Optimizer | None:
    """Return the optimizer that the parameters ask for, or None to let training choose."""
    if not is_one_of(model.optimizer, "auto"):
        return resolve(model.optimizer)
    if streaming:
        return optimizers.Adagrad()
    return optimizers.GradientDescent() if implying_gradient_descent(model) else None


def implying_gradient_descent(model: Any) -> tuple[str, ...]:
    """Return the parameters that make ``optimizer="auto"`` take gradient steps, if any are set."""
    if not is_one_of(model.optimizer, "auto"):
        return ()
    names = "learning_rate", "batch_size", "schedule"
    given = tuple(name for name in names if not is_one_of(getattr(model, name), "auto"))
    return (*given, "early_stopping") if model.early_stopping else given


def draw_seed(model: Any) -> int:
    return int(check_random_state(model.random_state).randint(2**31 - 1))


def steps_of(model: Any, optimizer: Optimizer | None, streaming: bool = False) -> Steps:
    """Return the step settings. Only an optimizer that shuffles draws from ``random_state``."""
    if optimizer is None:
        return Steps()
    random = model.shuffle and isinstance(optimizer, optimizers.UpdateRule | optimizers.SAGA)
    return Steps(
        learning_rate=model.learning_rate,
        schedule=model.schedule,
        batch_size=model.batch_size,
        shuffle=model.shuffle,
        seed=draw_seed(model) if random else 0,
        keep_updates=model.keep_path == "update",
        textbook=model.tol is None,
        streaming=streaming,
    )


def check_pair(
    optimizer: Optimizer | None, J: Objective, steps: Steps, early_stopping: bool
) -> None:
    """Refuse an optimizer that cannot do the job, and list those that can."""

    def obstacle(candidate: Optimizer) -> str | None:
        if early_stopping and candidate.direct:
            return "has no descent for early_stopping to cut short"
        if not J.data.in_memory and candidate.visits_rows(J, steps):
            return (
                "visits rows a few at a time, which cannot be distributed (an update rule can, "
                "with batch_size=None)"
            )
        return candidate.obstacle(J)

    if optimizer is not None and (why := obstacle(optimizer)):
        able = ["auto", *(name for name, cls in sorted(by_name().items()) if not obstacle(cls()))]
        if steps.streaming:
            able = [name for name in able[1:] if by_name()[name].streams]
        raise ValueError(
            f"optimizer={optimizer.name!r} {why}. These would work: {', '.join(able)}."
        )
