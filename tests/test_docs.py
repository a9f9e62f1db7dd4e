"""The code in the README and the docs, and the examples, run as written."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from sklearn_linear_edu.estimators.sklearn_version import VERSION

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
plt.switch_backend("Agg")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    text, names = page.read_text(), {"__name__": "docs"}
    for block in re.findall(r"^```python\n(.*?)^```", text, re.DOTALL | re.MULTILINE):
        if VERSION < (1, 10) or "skl2onnx" not in block:  # which cannot be imported from then on
            exec(compile(block, page.name, "exec"), names)
    links = re.findall(r"\]\((?!http|#)([^)#\s]+\.\w+|[^)#\s]+/)(?:#[^)]*)?\)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_demo(capsys):
    runpy.run_path(str(ROOT / "examples/demo.py"))
    assert re.search(r"accuracy +0\.9[5-9]", capsys.readouterr().out)
    assert Path("output/training_curves.png").stat().st_size > 10_000


@pytest.mark.slow
def test_out_of_core_example():
    output = subprocess.check_output([sys.executable, ROOT / "examples/out_of_core.py"], text=True)
    assert re.search(r"weights on all rows: \[\[-(0\.9|1\.0)\d* +(1\.9|2\.0)", output)
