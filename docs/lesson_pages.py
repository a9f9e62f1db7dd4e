"""Each lesson's script as a notebook to hand out, and as a page with its output."""

import re
from copy import deepcopy
from pathlib import Path
from tempfile import TemporaryDirectory

import jupytext
import nbformat
from nbclient import NotebookClient
from nbconvert import MarkdownExporter
from traitlets.config import Config

KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def lesson_files(script: Path) -> dict[str, str | bytes]:
    """The page, the notebook and the figures, by their file names. The notebook is run."""
    notebook = jupytext.read(script, fmt="py:percent")
    notebook.metadata = {"kernelspec": KERNEL}
    notebook.cells = [cell for cell in notebook.cells if cell.source != "plt.show()"]
    for cell in notebook.cells:
        cell.source = cell.source.split("  # noqa: B018")[0]  # a cell's value, last in its cell
    with TemporaryDirectory() as folder:  # for the kernel's sockets, which then need no port
        local = Config({"KernelManager": {"transport": "ipc", "ip": f"{folder}/kernel"}})
        run = NotebookClient(deepcopy(notebook), timeout=600, config=local).execute()
    for cell in run.cells:
        if cell.cell_type == "code":
            cell.outputs = [] if is_exercise(cell) else list(filter(is_shown, cell.outputs))
    page, resources = MarkdownExporter().from_notebook_node(run, {"unique_key": script.stem})
    descriptions = iter(figure_descriptions(script))
    page = re.sub(r"!\[png\]", lambda _: f"![{next(descriptions)}]", page)
    title, body = page.split("\n", 1)
    name = f"{script.stem}.ipynb"
    button = f'[Download the notebook]({name}){{ .md-button download="{name}" }}'
    page = f"{title}\n\n{button}\n{body}"
    return {f"{script.stem}.md": page, name: nbformat.writes(notebook), **resources["outputs"]}


def figure_descriptions(script: Path) -> list[str]:
    """The gallery's text for each of the lesson's figures, in order, for screen readers."""
    gallery = Path(__file__).with_name("gallery.md").read_text(encoding="utf-8")
    by_name = {name: text for text, name in re.findall(r"!\[(.*)\]\(images/(\w+)\.png\)", gallery)}
    return [by_name[name] for name in re.findall(r'num="(\w+)"', script.read_text())]


def is_exercise(cell: nbformat.NotebookNode) -> bool:
    return cell.source.splitlines()[-1].startswith("check(")


def is_shown(output: nbformat.NotebookNode) -> bool:
    """All but the text of a Matplotlib object that happens to end a cell."""
    return output.output_type != "execute_result" or "text/html" in output.data
