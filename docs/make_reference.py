"""Write docs/reference.md from the commands' own help: python docs/make_reference.py"""

from collections.abc import Iterator
from pathlib import Path

import click

from lrtools.commands import SECTIONS, main

PAGE = Path(__file__).with_name("reference.md")
SHARED_OPTIONS = {"--config", "--num-threads", "--quiet", "--help"}
OPENING = """# Command reference

`python docs/make_reference.py` makes this page from the commands' `--help`. It leaves out the
[options that all commands share](commands.md#what-all-commands-share).
"""


def help_of(name: str, command: click.Command) -> str:
    context = click.Context(command, info_name=f"lrtools {name}", show_default=True)
    formatter = click.HelpFormatter(width=100)
    command.format_usage(context, formatter)
    command.format_help_text(context, formatter)
    options = [param for param in command.params if isinstance(param, click.Option)]
    options = [option for option in options if not SHARED_OPTIONS & set(option.opts)]
    if rows := [row for option in options if (row := option.get_help_record(context))]:
        with formatter.section("Options"):
            formatter.write_dl(rows)
    return formatter.getvalue()


def parts() -> Iterator[str]:
    yield OPENING
    for title, summaries in SECTIONS.items():
        rows = [f"| [`{name}`](#{name}) | {text} |" for name, text in summaries.items()]
        yield "\n".join([f"| {title} | |", "| --- | --- |", *rows, ""])
    for summaries in SECTIONS.values():
        for name in summaries:
            command = main.get_command(click.Context(main), name)
            yield f"## {name}\n"
            for below, leaf in getattr(command, "commands", {"": command}).items():
                yield f"```text\n{help_of(f'{name} {below}'.strip(), leaf)}```\n"


def page() -> str:
    return "\n".join(parts())


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
