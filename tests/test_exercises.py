"""The solutions pass, wrong answers fail with their hint, and the lessons ask what is checked."""

import ast
import runpy
from pathlib import Path

import numpy as np
import pytest

from sklearn_linear_edu import GeneralizedRegressor, Ridge
from sklearn_linear_edu.exercises import check
from sklearn_linear_edu.exercises.checking import EXERCISES, _fault

EXAMPLES = Path(__file__).parents[1] / "examples"
SOURCE = (EXAMPLES / "solutions.py").read_text()
SOLUTIONS = runpy.run_path(str(EXAMPLES / "solutions.py"))
#: For each exercise: a piece of its solution, a student's slip there, and a part of the hint.
SLIPS = {
    "mse_gradient": (" / len(y)", "", "sum over the rows"),
    "normal_equations": ("solve(A.T @ A, A.T @ y)", "inv(A.T @ A) @ A.T * y", "shape should be"),
    "best_rate": ("curvatures.min() + ", "", "never shrinks"),
    "sgd_epoch": ("len(y), b", "len(y) - batch_size + 1, b", "left over"),
    "robbins_monro": ("0.5 < ", "0.5 <= ", "At 0.5"),
    "momentum_step": ("(1 - beta) * ", "", "PyTorch"),
    "adam_step": ("M / (1 - 0.9**t), S / (1 - 0.999**t)", "M, S", "start at 0"),
    "gaussian_features": ("width**2", "(2 * width**2)", "no 2"),
    "bias2_and_variance": ("(mean_fit - truth)", "(fits - truth)", "whole error"),
    "ridge_weights": (" * np.eye(X.shape[1])", "", "diagonal"),
    "least_alpha_for_zero": ("(y - y.mean())", "y", "intercept is unpenalised"),
    "log_loss": ("np.logaddexp(0, z)", "np.log(1 + np.exp(z))", "overflows"),
    "boundary": ("np.log(p / (1 - p))", "0", "Undo the sigmoid"),
    "softmax": ("Z.max(axis=1, keepdims=True)", "Z.max()", "each row's largest"),
    "ovr_probabilities": ("expit", "np.exp", "That is softmax"),
    "precision_and_recall": (">=", ">", "equal to the threshold"),
    "auc": (" + np.mean(lead == 0) / 2", "", "counts as half"),
    "numerical_gradient": ("f(w - nudge)) / (2 * h)", "f(w)) / h", "one way only"),
    "LargestSoFar": ("(U,)", "state", "forgets"),
    "ridge_step": ("error.mean()", "(error.mean() + alpha * b)", "no penalty"),
    "softmax_gradient": ("softmax(A @ W.T) - Y", "Y - softmax(A @ W.T)", "downhill"),
    "soft_threshold": ("np.maximum(np.abs(w) - t, 0)", "(np.abs(w) - t)", "stops at 0"),
    "coordinate_sweep": (" + column * w[j]", "", "without feature j"),
    "newton_step": ("A.T * (p * (1 - p))", "A.T", "weight p"),
    "Expectile": ("z < y", "z > y", "too low"),
    "Lopsided": ("3 * step", "step", "L1's step"),
}


def definition(source, name):
    (node,) = (node for node in ast.parse(source).body if getattr(node, "name", "") == name)
    return node


def run(source, name):
    exec(source, names := dict(SOLUTIONS))
    return names[name]


@pytest.mark.parametrize("name", EXERCISES)
def test_the_solution_passes_and_a_slip_gets_its_hint(name):
    assert check(SOLUTIONS[name]) is True
    right, wrong, hint = SLIPS[name]
    source = ast.get_source_segment(SOURCE, definition(SOURCE, name))
    with pytest.raises(AssertionError, match=hint):
        check(run(source.replace(right, wrong), name))


@pytest.mark.parametrize("name", EXERCISES)
def test_no_two_slips_look_alike(name):
    for case in EXERCISES[name](np.random.default_rng(0)):
        case = type(case)(case.arguments, case.expected, case.hint, case.mistakes)
        for hint, mistake in case.mistakes.items():
            assert _fault(mistake, case).startswith(hint)


def test_the_lessons_ask_each_exercise_once_and_leave_it_blank():
    asked = []
    for lesson in EXAMPLES.glob("lesson_*.py"):
        source = lesson.read_text()
        names = [line[6:-1] for line in source.splitlines() if line.startswith("check(")]
        assert len(names) in (2, 3)
        for name in names:
            blank, solved = definition(source, name), definition(SOURCE, name)
            assert ast.unparse(blank).splitlines()[0] == ast.unparse(solved).splitlines()[0]
            assert check(run(ast.unparse(blank), name)) is False
        asked += names
    assert sorted(asked) == sorted(EXERCISES)


def test_the_solved_classes_fit():
    X, y = np.random.default_rng(0).normal(size=(50, 2)), np.arange(50.0)
    parts = {"loss": SOLUTIONS["Expectile"](), "penalty": SOLUTIONS["Lopsided"]()}
    assert GeneralizedRegressor(**parts).fit(X, y).predict(X).mean() > y.mean()
    rule = Ridge(optimizer=SOLUTIONS["LargestSoFar"](), learning_rate=1.0, tol=1e-4)
    assert rule.fit(X, y).converged_


@pytest.mark.parametrize("result", ["text", 1j, {}, np.nan, (1, 2), [None]])
def test_a_result_of_the_wrong_form_fails(result):
    def momentum_step(*_):
        return result

    with pytest.raises(AssertionError, match=r"Return \(w, M\)"):
        check(momentum_step)


def test_an_unknown_name():
    with pytest.raises(ValueError, match="no exercise called '<lambda>'"):
        check(lambda: 0)
