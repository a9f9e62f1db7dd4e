import pickle
import runpy
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from sklearn_linear_edu import LinearRegression, LogisticRegression
from sklearn_linear_edu.inference import summary

NAMES = ["<b>age</b>", "a & b < c", 'price "$" in $']


def test_names_and_labels_stay_text_in_html(data):
    X = pd.DataFrame(data[0], columns=NAMES).assign(**{"<i>one": 1.0})
    y = np.array(["<no>", "<yes>"])[data[1]["two"]]
    with pytest.warns(UserWarning, match="collinear"):
        page = ElementTree.fromstring(summary(LogisticRegression(0).fit(X, y), X, y)._repr_html_())
    assert [row[0].text for row in page.find("table/tbody")] == ["intercept", *X.columns]
    assert "class '<yes>'" in "".join(page.itertext())


def test_softmax_text_and_frame(data):
    X, y = pd.DataFrame(data[0], columns=NAMES), np.array(["a", "b", "c"])[data[1]["three"]]
    report = summary(LogisticRegression(0).fit(X, y), X, y, level=0.99)
    text, frame = str(report), report.to_frame()
    assert "class 'c' against class 'a'" in text and "99.5%" in text and text.count("AIC") == 1
    assert list(frame.loc["c"].index) == report.names
    assert_array_equal(frame.loc["c", "std_error"], report.std_error[1])
    assert_array_equal(frame.loc["b", ["ci_lower", "ci_upper"]], report.conf_int[0])
    assert str(pickle.loads(pickle.dumps(report))) == text


@pytest.mark.parametrize("unit", [1e-9, 1, 1e5, 1e12])
def test_printed_numbers_keep_their_digits(data, unit):
    X, y = data[0], unit * data[1]["real"]
    report = summary(LinearRegression().fit(X, y), X, y)
    cells = next(line for line in str(report).splitlines() if line.startswith("x1")).split()
    printed = [float(cells[j]) for j in (1, 2, 5, 6)]
    assert printed == pytest.approx(
        [report.coef[2], report.std_error[2], *report.conf_int[2]], rel=1e-3, abs=0
    )


@pytest.mark.slow
def test_the_example_of_a_rate_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    script = Path(__file__).parents[2] / "examples/claims_rate_model.py"
    printed = subprocess.check_output([sys.executable, script], text=True)
    assert "reference level: area = 'city'" in printed
    assert len(list(Path("output").glob("claims_*.png"))) == 3
    table = pd.read_csv("output/claims_coefficients.csv", index_col="term")
    for term, truth in {"driver_age": 0.98, "area_rural": 0.5, "car_age": 1.0}.items():
        assert table.rate_ratio_ci_lower[term] < truth < table.rate_ratio_ci_upper[term]


def test_the_example(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(
        str(Path(__file__).parents[2] / "examples/report_a_model.py"), run_name="__main__"
    )
    assert "Log-odds of class 'yes'" in capsys.readouterr().out
    assert [path.name for path in tmp_path.iterdir()] == ["output"]
    table = pd.read_csv("output/churn_coefficients.csv", index_col="term")
    for term, truth in {"months": -0.03, "monthly_fee": 0.02, "support_calls": 0.4}.items():
        assert table.ci_lower[term] < truth < table.ci_upper[term]
