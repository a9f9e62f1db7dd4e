"""Lay out rows of text as a table, for a terminal or a notebook. The first row is the header."""

from collections.abc import Sequence

from tabulate import tabulate

TextRows = Sequence[Sequence[str]]
#: An element with these classes keeps a notebook's MathJax away from any dollar sign in a label.
NOT_MATH = "tex2jax_ignore mathjax_ignore"


def as_text(rows: TextRows, first_column: str = "right") -> str:
    """All columns are aligned on the right, unless ``first_column`` is "left"."""
    on_one_line = [[" ".join(cell.splitlines()) for cell in row] for row in rows]
    return tabulate(
        on_one_line,
        tablefmt="plain",
        disable_numparse=True,
        stralign="right",
        colalign=[first_column],
    )


def as_html(rows: TextRows) -> str:
    """Each cell is escaped, so that it stays text. The notebook's own style aligns the columns."""
    return tabulate(rows, "firstrow", tablefmt="html", disable_numparse=True, stralign=None)


def as_html_output(rows: TextRows) -> str:
    """The table as all of a notebook cell's output."""
    return f'<div class="{NOT_MATH}">{as_html(rows)}</div>'
