"""Results as text: tables and trees for people, JSON for programs."""

from collections.abc import Mapping, Sequence
from typing import Any

import msgspec


def format_table(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left and the others to the right; the first row is the header."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )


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
