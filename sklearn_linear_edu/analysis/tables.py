"""Lay out rows of text as a table, for a terminal or a notebook. The first row is the header."""

from collections.abc import Sequence
from html import escape

TextRows = Sequence[Sequence[str]]


def as_text(rows: TextRows) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.rjust, row, widths)) for row in rows)


def as_html(rows: TextRows) -> str:
    head, body = _row("th", rows[0]), "".join(_row("td", row) for row in rows[1:])
    # These classes keep the notebooks' MathJax away from any dollar sign in a label.
    return (
        '<table class="tex2jax_ignore mathjax_ignore">'
        f"<thead>{head}</thead><tbody>{body}</tbody></table>"
    )


def _row(tag: str, cells: Sequence[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"
