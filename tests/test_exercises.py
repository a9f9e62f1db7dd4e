"""The solutions pass, and wrong answers fail with a hint that names their mistake."""

import ast
import runpy
from copy import deepcopy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from sklearn_linear_edu import GeneralizedRegressor, Ridge
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.exercises.cases import EXERCISES
from sklearn_linear_edu.exercises.checking import find_fault, starts

PATH = Path(__file__).parents[1] / "examples/solutions.py"
SOLUTIONS = runpy.run_path(str(PATH))
DEFINITIONS = {getattr(node, "name", ""): node for node in ast.parse(PATH.read_text()).body}
#: An exercise, a piece of its solution, a student's mistake there, and a part of the hint.
MISTAKES = [
    ("line_cost", " / 2", "", "twice too large"),
    ("line_step", "w - rate", "w + rate", "w is wrong. The step has the wrong sign"),
    ("fastest_rate", "rates[np.argmin(costs)]", "min(costs)", "Return the rate"),
    ("mse_gradient", " / len(y)", "", "N = 5 times too large"),
    ("mse_gradient", "A.T @", "A @", r"(?s)transposed.*A = \[\[.*of shape \(5, 3\)"),
    ("normal_equations", "solve(A.T @ A, A.T @ y)", "inv(A.T @ A) @ A.T * y", r"shape \(3,\)"),
    ("numerical_gradient", "f(w - move)) / (2 * h)", "f(w)) / h", "only one way"),
    ("standardize", "X_train.std(axis=0)", "X_train.var(axis=0)", "not by the variance"),
    ("best_rate", "curvatures.min() + ", "", "never shrinks"),
    ("sgd_epoch", "len(y), b", "len(y) - batch_size + 1, b", "left over"),
    ("robbins_monro", "0.5 < ", "0.5 <= ", "At 0.5"),
    ("momentum_step", "(1 - beta) * ", "", "PyTorch"),
    ("adam_step", "(M / (1 - 0.9 ** t), S / (1 - 0.999 ** t))", "M, S", "start at 0"),
    ("adam_step", " + 1e-08", "", "eps is missing"),
    ("adam_step", "S_hat) + 1e-08", "S_hat + 1e-08)", "outside the square root"),
    ("LargestSoFar", "(U,)", "state", "forgets"),
    ("gaussian_features", "width ** 2", "(2 * width**2)", "no 2"),
    ("best_degree", "predict(X_val) - y_val", "predict(X) - y", "training rows"),
    ("bias2_and_variance", "(mean_fit - truth)", "(fits - truth)", "whole error"),
    ("bias2_and_variance", "np.mean(", "np.square(", "bias2 is wrong. It should be one number"),
    ("ridge_weights", " * np.eye(X.shape[1])", "", "diagonal"),
    ("ridge_step", "residuals.mean()", "(residuals.mean() + strength * b)", "no penalty"),
    ("momentum_after", ", batch_size=None", "", "batches of 32"),
    ("LargestSoFar", "(U,)", "U", "state in a tuple"),
    ("surviving_features", "StandardScaler().fit_transform(X)", "X", "Standardise X first"),
    ("log_loss", "np.logaddexp(0, z)", "np.log(1 + np.exp(z))", "overflows"),
    ("boundary", "np.log(p / (1 - p))", "0", "whatever p is"),
    ("odds_ratio", "alpha=0", "", "has a penalty"),
    ("softmax", "Z.max(axis=1, keepdims=True)", "Z.max()", "each row's largest"),
    ("softmax_gradient", " / len(A)", " / -len(A)", "wrong sign"),
    ("ovr_probabilities", "1 / (1 + np.exp(-Z))", "np.exp(Z)", "That is softmax"),
    ("precision_and_recall", ">=", ">", "equal to the threshold"),
    ("auc", " + np.mean(lead == 0) / 2", "", "counts as half"),
    ("soft_threshold", "np.maximum(np.abs(w) - t, 0)", "(np.abs(w) - t)", "stops at 0"),
    ("coordinate_sweep", " + column * w[j]", "", "without feature j"),
    ("least_alpha_for_zero", "(y - y.mean())", "y", "intercept is unpenalised"),
    ("newton_step", "A.T * (p * (1 - p))", "A.T", "weight p"),
    ("Expectile", "z < y", "z > y", "too low"),
    ("Expectile", "z - y", "z - 1", "its own y"),
    ("Lopsided", "3 * step", "step", "L1's step"),
    ("rate_ratio", "np.log(exposure)", "exposure", "logarithm"),
    ("tuned_ridge", "np.sqrt(", "(", "square root"),
]


def defined(source, name):
    exec(source, names := dict(SOLUTIONS))
    return names[name]


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_passes(name):
    assert check(SOLUTIONS[name]) is True


@pytest.mark.parametrize(("name", "right", "wrong", "hint"), MISTAKES)
def test_a_mistake_gets_its_hint_with_the_input(name, right, wrong, hint):
    source = ast.unparse(DEFINITIONS[name])
    assert right in source
    with pytest.raises(AssertionError, match=hint) as caught:
        check(defined(source.replace(right, wrong), name))
    assert "\nInput:\n    " in str(caught.value)


def plain_cases(name):
    """The cases, taking a result in the form in which it is compared."""
    return [replace(case, read=lambda result: result) for case in EXERCISES[name].cases()]


@pytest.mark.parametrize("name", EXERCISES)
def test_each_of_an_exercises_own_mistakes_is_told_from_the_others(name):
    named, listed = set(), set()
    for case in plain_cases(name):
        for hint, mistake in case.mistakes.items():
            listed.add(hint)
            named |= {hint} & {find_fault(mistake, case, EXERCISES[name].returns)}
    assert named == listed


@pytest.mark.parametrize("name", EXERCISES)
def test_a_sign_a_factor_and_a_transpose_are_named_in_every_exercise(name):
    case, returns = plain_cases(name)[0], EXERCISES[name].returns
    parts = list(case.expected) if returns else [case.expected]
    factors = {-1: "wrong sign", 2: "twice too large", 0.5: "half of"}
    if np.ndim(case.arguments[0]) and (N := len(case.arguments[0])) > 2:
        factors |= {N: f"N = {N} times too large", 1 / N: f"N = {N} times too small"}
    for i, (part, start) in enumerate(zip(parts, starts(case), strict=True)):
        origin = 0 if start is None else start
        wrong = [(origin + f * (part - origin), text) for f, text in factors.items()]
        wrong += [(part.T, "transposed")] if np.ndim(part) == 2 else []
        for result, text in wrong:
            whole = (*parts[:i], result, *parts[i + 1 :]) if returns else result
            fault = find_fault(whole, case, returns)
            assert text in fault or fault in case.mistakes


SWAPS = {
    **{ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.Pow: ast.Mult},
    **{ast.Lt: ast.Gt, ast.Gt: ast.GtE, ast.GtE: ast.Gt, ast.LtE: ast.Lt, ast.Eq: ast.NotEq},
}
OTHER_CALLS = {"mean": "sum", "sum": "mean", "max": "min", "min": "max", "argmin": "argmax"}
OTHER_CALLS |= {"maximum": "minimum", "minimum": "maximum", "std": "var", "abs": "array"}


def small_changes(node):
    """The nodes that one small mistake could make of this one."""
    if isinstance(node, ast.BinOp):
        yield from (node.left, node.right)
        if type(node.op) in SWAPS:
            yield ast.BinOp(node.left, SWAPS[type(node.op)](), node.right)
    elif isinstance(node, ast.Compare):
        for i, op in enumerate(node.ops):
            ops = [*node.ops[:i], SWAPS[type(op)](), *node.ops[i + 1 :]]
            yield ast.Compare(node.left, ops, node.comparators)
    elif isinstance(node, ast.UnaryOp):
        yield node.operand
    elif isinstance(node, ast.Attribute) and node.attr in (*OTHER_CALLS, "T"):
        yield node.value if node.attr == "T" else ast.Attribute(node.value, OTHER_CALLS[node.attr])
    elif isinstance(node, ast.Constant) and type(node.value) in (int, float):
        yield ast.Constant(node.value + 1 if type(node.value) is int else 1.1 * node.value)


def mutants(definition):
    """The solution's source, with one small change at a time."""
    for place, node in enumerate(ast.walk(definition)):
        for changed in small_changes(node):
            copy = deepcopy(definition)
            target = list(ast.walk(copy))[place]
            target.__class__, target.__dict__ = type(changed), vars(deepcopy(changed))
            yield ast.unparse(copy)


#: Changes that leave a solution right.
HARMLESS = {
    "ovr_probabilities": ["P = 2 / (1 + np.exp(-Z))"],  # the 2 cancels when the rows are scaled
    "best_degree": ["errors.append(np.sum((model.predict(X_val) - y_val) ** 2))"],
}


@pytest.mark.parametrize("name", EXERCISES)
def test_no_small_change_of_a_solution_passes(name):
    passing, lines = [], set(ast.unparse(DEFINITIONS[name]).splitlines())
    for source in mutants(DEFINITIONS[name]):
        try:
            check(defined(source, name))
        except AssertionError:
            continue
        passing += [line.strip() for line in source.splitlines() if line not in lines]
    assert passing == HARMLESS.get(name, [])


def test_the_solved_classes_fit():
    X, y = np.random.default_rng(0).normal(size=(50, 2)), np.arange(50.0)
    parts = {"loss": SOLUTIONS["Expectile"](), "penalty": SOLUTIONS["Lopsided"]()}
    assert GeneralizedRegressor(**parts).fit(X, y).predict(X).mean() > y.mean()
    rule = Ridge(optimizer=SOLUTIONS["LargestSoFar"](), learning_rate=1.0, tol=1e-4)
    assert rule.fit(X, y).converged_


@pytest.mark.parametrize("result", ["text", 1j, {}, np.nan, (1, 2, 3), [None]])
def test_a_result_of_the_wrong_form_fails(result):
    def momentum_step(*_):
        return result

    with pytest.raises(AssertionError, match=r"should return the 2 things \(w, M\)"):
        check(momentum_step)


def test_an_answer_may_name_undefined_types_in_its_annotations():
    def momentum_step(w: Vector, *_):  # noqa: F821
        return w

    with pytest.raises(AssertionError, match=r"Input:\n    w = "):
        check(momentum_step)


def test_an_unknown_name():
    with pytest.raises(ValueError, match="no exercise called '<lambda>'"):
        check(lambda: 0)
