"""Lay a report out as plain text or as HTML. Every string is text, never markup."""

import textwrap
from dataclasses import dataclass
from html import escape

import numpy as np

from .. import _tables

WIDTH = 88


@dataclass(frozen=True)
class Table:
    """A coefficient table under its ``caption``, and the measures of fit that go below it."""

    caption: str
    header: list[str]
    rows: list[list[str]]
    footer: str


@dataclass(frozen=True)
class Page:
    title: str
    problems: list[str]
    tables: list[Table]
    notes: list[str]


def number(value: float, digits: int = 4) -> str:
    """To so many significant digits, or whole if it is larger. A missing value is a dash."""
    if np.isnan(value):
        return "-"
    if 10 ** (digits - 1) - 0.5 <= abs(value) < 1e8:
        return f"{value:.0f}"
    return f"{value:#.{digits}g}" if value else "0"


def p_value(value: float) -> str:
    if np.isnan(value):
        return "-"
    return f"{value:.3f}" if value >= 1e-3 else f"{value:.0e}" if value > 1e-300 else "<1e-300"


def fraction(value: float) -> str:
    """As a percentage, which is 0% only for never and 100% only for always."""
    return f"{min(max(value, 0.01), 0.99) if 0 < value < 1 else value:.0%}"


def as_text(page: Page) -> str:
    parts = [page.title, *(textwrap.fill(f"WARNING: {text}", WIDTH) for text in page.problems)]
    for table in page.tables:
        header, *rows = _tables.as_text([table.header, *table.rows], "left").splitlines()
        rule = "-" * len(header)
        parts.append(
            "\n".join(filter(None, [table.caption, header, rule, *rows, rule, table.footer]))
        )
    notes = (textwrap.fill(f"- {text}", WIDTH, subsequent_indent="  ") for text in page.notes)
    return "\n\n".join([*parts, "\n".join(notes)])


def as_html(page: Page) -> str:
    """Styles are inline and set no text colour, so that they suit light and dark notebooks."""
    alert = "border-left:4px solid #d55e00;padding-left:0.6em;max-width:55em"
    problems = (f'<p style="{alert}"><b>Warning:</b> {escape(text)}</p>' for text in page.problems)
    notes = "".join(f"<li>{escape(text)}</li>" for text in page.notes)
    return (
        f'<div class="{_tables.NOT_MATH}"><p><b>{escape(page.title)}</b></p>'
        f"{''.join(problems)}{''.join(map(_html_table, page.tables))}"
        f'<ul style="font-size:90%;max-width:60em">{notes}</ul></div>'
    )


def _html_table(table: Table) -> str:
    caption, footer = (
        "".join(f"<p>{escape(line)}</p>" for line in text.splitlines())
        for text in (table.caption, table.footer)
    )
    return f"{caption}{_tables.as_html([table.header, *table.rows])}{footer}"
