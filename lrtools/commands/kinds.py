"""The kinds of value that arguments and options take."""

import os
from typing import Any

import click


class _OutputPath(click.Path):
    """Refuses a place that cannot be written before the work, not after it."""

    def convert(self, value: Any, param: Any, ctx: Any) -> Any:
        path = existing = os.path.abspath(value)
        while not os.path.exists(existing):
            existing = os.path.dirname(existing)
        is_writable = os.path.isdir(existing) and os.access(existing, os.W_OK)
        if existing != path and not is_writable:
            self.fail(f"{existing} is not a folder that you can write in.", param, ctx)
        return super().convert(value, param, ctx)


class OutputFile(_OutputPath):
    """A file to write, which may replace only a file of the same kind."""

    def __init__(self, kind: str | None) -> None:
        super().__init__(dir_okay=False, allow_dash=True, readable=False)
        self.kind = kind

    def files(self, value: str) -> list[str]:
        return [value]


class OutputTable(click.Path):
    """A Kaldi specifier to write, which may replace only a table of the same kind."""

    def __init__(self, kind: str) -> None:
        super().__init__(allow_dash=True, readable=False)
        self.kind = kind

    def files(self, specifier: str) -> list[str]:
        from lrtools.formats.table_writer import output_files

        return [name for name in output_files(specifier) if name and not name.startswith("|")]


class _NameList(click.ParamType):
    name = "a,b,..."

    def convert(self, value: Any, param: Any, ctx: Any) -> tuple[str, ...]:
        if not isinstance(value, str):
            return tuple(value)
        return tuple(dict.fromkeys(name.strip() for name in value.split(",") if name.strip()))


# A missing input is bad data (status 1), so the readers report it, not click.
InputPath = click.Path(allow_dash=True, readable=False)
OutputDir = _OutputPath(file_okay=False, readable=False)
TableName = InputPath  # A Kaldi specifier, completed by the shell as a path
NameList = _NameList()
