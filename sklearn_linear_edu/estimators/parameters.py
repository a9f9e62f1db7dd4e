"""Check the hyperparameters, and turn them into the objects that training takes."""

import re
from collections.abc import Callable
from math import inf
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from .. import losses
from ..losses import Loss
from ..objective.cost import Objective
from ..objective.elastic_net import ElasticNet
from ..objective.regularizer import Regularizer
from ..objective.tied import Tied
from ..optimizers import SAGA, Adagrad, ClosedForm, GradientDescent, UpdateRule
from ..optimizers.base import Optimizer, Steps
from ..optimizers.registry import BY_NAME, resolve
from ..optimizers.schedules import SCHEDULES
from ..penalties import L1, Penalty
from ..penalties.checks import check_penalty

#: Each loss by its name: "squared_hinge" for ``SquaredHinge``.
LOSSES: dict[str, type[Loss]] = {
    re.sub("(?<=.)(?=[A-Z])", "_", name).lower(): getattr(losses, name)
    for name in losses.__all__
    if name != "Loss"
}
L1_SHARES = {None: 0.0, "l2": 0.0, "l1": 1.0}
PENALTIES = [*L1_SHARES, "elasticnet"]
Rule = tuple[Callable[[Any], bool], str]


def _number(v: Any) -> bool:
    return isinstance(v, float | Real) and not isinstance(v, bool)


def _count(v: Any, least: int = 1) -> bool:
    return isinstance(v, Integral) and not isinstance(v, bool) and int(v) >= least


def _is(v: Any, *options: str | None) -> bool:
    return (v is None or isinstance(v, str)) and v in options


_FLAG: Rule = (lambda v: isinstance(v, bool | np.bool_), "True or False")
_RULES: dict[str, Rule] = {
    "alpha": (lambda v: _number(v) and 0 <= v < inf, "one finite number of 0 or more"),
    "alpha_scale": (lambda v: _is(v, "mean", "sum"), '"mean" or "sum"'),
    "l1_ratio": (lambda v: _number(v) and 0 <= v <= 1, "a number from 0 to 1"),
    "loss": (
        lambda v: isinstance(v, Loss) or _is(v, *LOSSES),
        f"a Loss object, such as Huber(), or one of {list(LOSSES)}",
    ),
    "penalty": (
        lambda v: isinstance(v, Penalty) or _is(v, *PENALTIES),
        'a Penalty object, such as L1(), or None, "l2", "l1" or "elasticnet"',
    ),
    "C": (lambda v: v is None or (_number(v) and v > 0), "None or a number above 0"),
    "multi_class": (lambda v: _is(v, "multinomial", "ovr"), '"multinomial" or "ovr"'),
    "class_weight": (
        lambda v: _is(v, None, "balanced") or isinstance(v, dict),
        'None, "balanced" or a dict',
    ),
    "learning_rate": (
        lambda v: _is(v, "auto") or (_number(v) and 0 < v < inf),
        '"auto" or a finite number above 0',
    ),
    "schedule": (
        lambda v: callable(v) or _is(v, *SCHEDULES),
        f"a callable or one of {list(SCHEDULES)}",
    ),
    "batch_size": (
        lambda v: _is(v, "auto", None) or _count(v),
        '"auto", None or an integer of 1 or more',
    ),
    "max_iter": (lambda v: v is None or _count(v, least=0), "None or an integer of 0 or more"),
    "tol": (
        lambda v: _is(v, "auto", None) or (_number(v) and 0 <= v < inf),
        '"auto", None or a finite number of 0 or more',
    ),
    "validation_fraction": (lambda v: _number(v) and 0 < v < 1, "a number between 0 and 1"),
    "n_iter_no_change": (_count, "an integer of 1 or more"),
    "keep_path": (lambda v: _is(v, None, "epoch", "update"), 'None, "epoch" or "update"'),
    "verbose": (lambda v: isinstance(v, Integral) and int(v) >= 0, "an integer of 0 or more"),
    "random_state": (
        lambda v: (
            v is None
            or isinstance(v, np.random.RandomState)
            or (isinstance(v, Integral) and 0 <= int(v) < 2**32)
        ),
        "None, a RandomState or an integer from 0 to 2**32 - 1",
    ),
    **dict.fromkeys(
        ["fit_intercept", "positive", "shuffle", "early_stopping", "warm_start"], _FLAG
    ),
}


def check_parameters(model: Any) -> None:
    for name, value in vars(model).items():
        if name in _RULES and not _RULES[name][0](value):
            wanted = _RULES[name][1]
            raise ValueError(
                f"The {name!r} parameter of {type(model).__name__} must be {wanted}, not {value!r}."
            )
    if getattr(model, "C", None) is not None and model.alpha != 1.0:
        raise ValueError(
            f"C={model.C!r} and alpha={model.alpha!r} are both set. Set one: C means alpha=1/C."
        )
    if not _is(model.optimizer, "auto"):
        resolve(model.optimizer)


def loss_named(loss: Any) -> Loss:
    if not _RULES["loss"][0](loss):
        raise ValueError(f"loss must be {_RULES['loss'][1]}, not {loss!r}.")
    return LOSSES[loss]() if isinstance(loss, str) else loss


def with_objects(model: Any, params: dict[str, Any]) -> dict[str, Any]:
    """The parameters to set, with a name turned into its object where they reach inside it."""
    reaches_in = any(key.startswith("penalty__") for key in params)
    if reaches_in and _is(params.get("penalty", getattr(model, "penalty", 0)), *PENALTIES):
        raise ValueError("penalty__ parameters need a Penalty object, such as GroupLasso(groups).")
    for name, as_object in (("optimizer", resolve), ("loss", loss_named)):
        value = params.get(name, getattr(model, name, None))
        nested = [key for key in params if key.startswith(f"{name}__")]
        if nested and isinstance(value, str):
            if value == "auto":
                raise ValueError(f'{nested[0]} needs a named optimizer, but optimizer="auto".')
            params = {**params, name: as_object(value)}
    return params


def strength_of(model: Any, total_weight: float) -> float:
    """lambda, which is alpha on the mean loss, and alpha / S on the summed loss."""
    alpha = model._alpha_and_l1_ratio()[0]
    strength = alpha / total_weight if getattr(model, "alpha_scale", None) == "sum" else alpha
    if not strength < inf:
        raise ValueError(
            f"The penalty overflows: alpha is {alpha:g}, and the weights add up to "
            f"{total_weight:g}."
        )
    return strength


def penalty_of(model: Any, shape: tuple[int, int], total_weight: float) -> Regularizer:
    """For K x D weights."""
    l1_ratio, strength = model._alpha_and_l1_ratio()[1], strength_of(model, total_weight)
    n_features, penalty = shape[1], model._penalty()
    unit = np.ones(n_features + bool(model.fit_intercept))
    factor = unit[:n_features]
    if getattr(model, "penalty_factor", None) is not None:
        wanted = (
            "penalty_factor must hold one finite number of 0 or more for each of the "
            f"{n_features} features"
        )
        try:
            factor = np.asarray(model.penalty_factor, dtype=np.float64)
        except (TypeError, ValueError) as error:
            raise ValueError(f"{wanted}, not {model.penalty_factor!r}.") from error
        if factor.shape != (n_features,) or not (np.isfinite(factor) & (factor >= 0)).all():
            raise ValueError(f"{wanted}, not {factor!r}.")
    each, positive = np.zeros(len(unit)), np.zeros(len(unit), bool)
    each[:n_features], positive[:n_features] = strength * factor, getattr(model, "positive", False)
    check_penalty(penalty, shape)
    penalty = penalty.prepared(n_features)
    parts = penalty, l1_ratio * each, (1 - l1_ratio) * each, positive, unit
    if penalty.piecewise_linear or not each.any():
        return ElasticNet(L1(), *parts[1:])
    return (
        Regularizer(*parts)
        if penalty.elementwise
        else Tied.of(Regularizer(*parts), factor, strength)
    )


def optimizer_of(model: Any, streaming: bool = False) -> Optimizer | None:
    """The optimizer asked for, or None where "auto" is free to take the fastest route."""
    if not _is(model.optimizer, "auto"):
        return resolve(model.optimizer)
    if streaming:
        return Adagrad()
    settings = model.learning_rate, model.batch_size, model.schedule
    wants_steps = model.early_stopping or not all(_is(value, "auto") for value in settings)
    return GradientDescent() if wants_steps else None


def draw_seed(model: Any) -> int:
    return int(check_random_state(model.random_state).randint(2**31 - 1))


def steps_of(model: Any, optimizer: Optimizer | None, streaming: bool = False) -> Steps:
    """How to step. Only an optimizer that the user chose draws on ``random_state``."""
    if optimizer is None:
        return Steps()
    random = model.shuffle and isinstance(optimizer, UpdateRule | SAGA)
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
        able = ["auto", *(name for name, cls in sorted(BY_NAME.items()) if not obstacle(cls()))]
        if steps.streaming:
            able = [name for name in able[1:] if issubclass(BY_NAME[name], UpdateRule | ClosedForm)]
        raise ValueError(
            f"optimizer={optimizer.name!r} {why}. These would work: {', '.join(able)}."
        )
