"""A table for a spreadsheet or a paper. Whatever the cells hold stays text."""

import re
from collections.abc import Sequence

from lrtools.formats.scores import escape_formula

Table = Sequence[Sequence[str]]  # The first row is the header.

_NUMBER = re.compile(r"[-+]?\d+(\.\d+)?")
_MARKDOWN_SPECIAL = re.compile(r"[\\`*_\[\]<>|$~&]")
_LATEX_ESCAPES = str.maketrans(
    {char: "\\" + char for char in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",  # After the end of a row, [ and * would be read as its options.
        "*": "{*}",
    }
)


def format_tsv(rows: Table) -> str:
    def as_cell(text: str) -> str:
        return text if _NUMBER.fullmatch(text) else escape_formula(" ".join(text.split()))

    return "\n".join("\t".join(map(as_cell, row)) for row in rows)


def format_markdown(rows: Table) -> str:
    header, *body = ([_MARKDOWN_SPECIAL.sub(r"\\\g<0>", text) for text in row] for row in rows)
    alignments = ["---"] + ["---:"] * (len(header) - 1)
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, alignments, *body])


def _latex_row(row: Sequence[str]) -> str:
    cells = [text.translate(_LATEX_ESCAPES) for text in row]
    for index in range(1, len(cells)):  # The first is a name, whose hyphens are hyphens.
        with_dash = re.sub(r"(?<=\d)-(?=\d)", "--", cells[index])
        cells[index] = re.sub(r"(?<![\w-])-(?=\d)", "$-$", with_dash)
    return " & ".join(cells) + r" \\"


def format_latex(rows: Table) -> str:
    """A `tabular` that needs no package."""
    header, *body = map(_latex_row, rows)
    columns = "l" + "r" * (len(rows[0]) - 1)
    lines = [rf"\begin{{tabular}}{{{columns}}}", r"\hline", header, r"\hline", *body, r"\hline"]
    return "\n".join([*lines, r"\end{tabular}"])
