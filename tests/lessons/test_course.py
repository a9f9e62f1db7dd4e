"""The lessons as a whole."""

import re
from pathlib import Path

import pytest

from sklearn_linear_edu.exercises.cases import EXERCISES

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
LESSONS = {int(p.stem.split("_")[1]): p for p in (ROOT / "examples").glob("lesson_*.py")}


def test_every_lesson_is_tested_and_listed_in_the_course():
    tests = "".join(path.read_text() for path in HERE.glob("test_*.py"))
    assert sorted(map(int, re.findall(r"= lesson\((\d+)\)", tests))) == sorted(LESSONS)
    course = (ROOT / "docs/course.md").read_text()
    assert [path.name for path in LESSONS.values() if path.name not in course] == []


def test_each_exercise_is_asked_once():
    sources = "".join(path.read_text() for path in LESSONS.values())
    assert sorted(re.findall(r"^check\((\w+)\)$", sources, re.MULTILINE)) == sorted(EXERCISES)


@pytest.mark.parametrize("number", sorted(LESSONS))
def test_a_lesson_has_its_number_a_formula_and_a_request_for_a_prediction(number):
    source = LESSONS[number].read_text()
    assert source.startswith(f"# %% [markdown]\n# # {number}. ")
    assert "\n# $$" in source and "**Predict.**" in source


def test_every_picture_in_the_gallery_exists():
    gallery = (ROOT / "docs/gallery.md").read_text(encoding="utf-8")
    pictures = {path.name for path in (ROOT / "docs/images").iterdir()}
    assert set(re.findall(r"\(images/([\w.]+)\)", gallery)) <= pictures
