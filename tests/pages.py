"""Run the Python blocks of the README and the manual: ``python tests/pages.py``.

This needs only what ``make demo`` installs. A block that needs more says so in its first line, and
is left to the slow tests in ``test_docs.py``.
"""

import os
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib.pyplot as plt

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
NEEDS_MORE = "# First run: pip install"


def blocks(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


def run(page, with_installs=False):
    """Run a page's blocks in order, as a reader would who pastes them into one interpreter."""
    plt.switch_backend("Agg")
    names = {"__name__": "docs"}
    for block in blocks(page):
        if with_installs or not block.startswith(NEEDS_MORE):
            exec(compile(block, page.name, "exec"), names)
    plt.close("all")


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        os.chdir(folder)
        for page in PAGES:
            run(page)
