"""The code in the README and the docs, and the examples, run as written."""

import re
import runpy
import subprocess
import sys
from pathlib import Path

import matplotlib.pyplot as plt
import pytest

from sklearn_linear_edu.estimators.sklearn_version import VERSION
from tests.pages import NEEDS_MORE, PAGES, ROOT, run

plt.switch_backend("Agg")


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    yield
    plt.close("all")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page):
    run(page)
    text = page.read_text()
    links = re.findall(r"\]\((?!http|#)([^)#\s]+\.\w+|[^)#\s]+/)(?:#[^)]*)?\)", text)
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "page", [page for page in PAGES if NEEDS_MORE in page.read_text()], ids=lambda page: page.name
)
def test_blocks_that_need_another_install(page):
    if VERSION >= (1, 10) and "skl2onnx" in page.read_text():
        pytest.skip("skl2onnx cannot be imported with this scikit-learn")
    run(page, with_installs=True)


def test_demo(capsys):
    runpy.run_path(str(ROOT / "examples/demo.py"))
    assert re.search(r"accuracy +0\.9[5-9]", capsys.readouterr().out)
    assert Path("output/training_curves.png").stat().st_size > 10_000


@pytest.mark.slow
def test_out_of_core_example():
    output = subprocess.check_output([sys.executable, ROOT / "examples/out_of_core.py"], text=True)
    assert re.search(r"weights on all rows: \[\[-(0\.9|1\.0)\d* +(1\.9|2\.0)", output)
