"""Run a lesson, and give a test its variables, its figures and its text."""

import ast
import re
import runpy
from pathlib import Path
from types import SimpleNamespace

import matplotlib.pyplot as plt
import pytest

from sklearn_linear_edu.exercises import check

ROOT = Path(__file__).resolve().parents[2]
SOLUTIONS = ast.parse((ROOT / "examples/solutions.py").read_text()).body


class Lesson(SimpleNamespace):
    def says(self, *phrases):
        """Whether the prose has these words, which a test builds from the numbers that it found."""
        return all(phrase in self.prose for phrase in phrases)

    @staticmethod
    def curves(figure, panel=0):
        """The heights of a panel's lines, in order."""
        return [line.get_ydata() for line in plt.figure(figure).axes[panel].lines]


@pytest.fixture
def lesson(monkeypatch, tmp_path):
    plt.switch_backend("agg")
    monkeypatch.setattr(plt, "show", lambda: None)
    monkeypatch.chdir(tmp_path)

    def run(number):
        (script,) = (ROOT / "examples").glob(f"lesson_{number}_*.py")
        names, source = runpy.run_path(str(script)), script.read_text()
        _check_figures()
        _check_exercises(source, names)
        return Lesson(**names, prose=" ".join(re.findall(r"^# +(.*)", source, re.MULTILINE)))

    yield run
    plt.close("all")


def _check_figures():
    gallery = (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    for label in filter(None, plt.get_figlabels()):
        assert f"images/{label}.png" in gallery
        for ax in plt.figure(label).axes:
            twins = ax.get_shared_x_axes().get_siblings(ax)
            is_labelled = any(each.get_xlabel() for each in twins) and ax.get_ylabel()
            assert is_labelled or ax.tables or ax.get_label() == "<colorbar>"


def _check_exercises(source, names):
    """Each exercise is blank, and its solution passes when it is pasted into this lesson alone."""
    blanks = {getattr(node, "name", ""): node for node in ast.parse(source).body}
    for name in re.findall(r"^check\((\w+)\)$", source, re.MULTILINE):
        assert check(names[name]) is False
        (solution,) = (ast.unparse(node) for node in SOLUTIONS if getattr(node, "name", "") == name)
        assert solution.splitlines()[0] == ast.unparse(blanks[name]).splitlines()[0]
        exec(solution, notebook := dict(names))
        assert check(notebook[name]) is True
