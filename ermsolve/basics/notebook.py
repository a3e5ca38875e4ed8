"""A table for a notebook, in which a user's names stay text."""

from collections.abc import Sequence
from html import escape

_LEFT = 'style="text-align: left; vertical-align: top; caption-side: top"'


def html_table(caption: str, rows: Sequence[tuple[str, Sequence[str]]]) -> str:
    """A heading and some lines in each row. The classes keep MathJax from reading $a$."""
    body = "".join(
        f"<tr><th {_LEFT}>{escape(heading)}</th><td {_LEFT}>{_cell(lines)}</td></tr>"
        for heading, lines in rows
        if lines
    )
    top = f"<caption {_LEFT}>{escape(caption)}</caption>"
    return f'<div class="tex2jax_ignore mathjax_ignore"><table>{top}{body}</table></div>'


def _cell(lines: Sequence[str]) -> str:
    if any("  " in line for line in lines):  # they are aligned
        return '<pre style="margin: 0; background: none">' + escape("\n".join(lines)) + "</pre>"
    return "<br>".join(map(escape, lines))
