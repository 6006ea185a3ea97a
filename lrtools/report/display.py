"""Results as text: tables and trees for people, JSON for programs."""

import unicodedata
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec


def _width(text: str) -> int:
    """In a terminal, a Chinese character takes two columns and a combining mark none."""
    spacing = [char for char in text if unicodedata.category(char) not in ("Mn", "Me", "Cf")]
    return sum(2 if unicodedata.east_asian_width(char) in "WF" else 1 for char in spacing)


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left and the others to the right; the first row is the header."""
    widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        gaps = [" " * (width - _width(text)) for width, text in zip(widths, row, strict=True)]
        others = [gap + text for gap, text in zip(gaps[1:], row[1:], strict=True)]
        lines.append("  ".join([row[0] + gaps[0], *others]).rstrip())
    return "\n".join(lines)


def format_json(value: Any) -> str:
    """One line of strict JSON, in which an undefined figure is null."""
    return msgspec.json.encode(value).decode()


def format_tree(tree: Mapping[Any, Any], indent: str = "") -> str:
    """Nested values as indented `name: value` lines."""
    lines = []
    for name, value in tree.items():
        if isinstance(value, list) and value and isinstance(value[0], dict):
            value = dict(enumerate(value, 1))
        if isinstance(value, dict) and value:
            lines += [f"{indent}{name}:", format_tree(value, indent + "  ")]
        elif isinstance(value, list | tuple):
            lines.append(f"{indent}{name}: {' '.join(map(str, value)) or 'none'}")
        else:
            lines.append(f"{indent}{name}: {'none' if value in (None, {}) else value}")
    return "\n".join(lines)
