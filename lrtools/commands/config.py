"""Kaldi's spelling of options: `--config` files, and `--flag=false`."""

import difflib
import re

import click

from lrtools.errors import LrtoolsError


def options_by_flag(params: list[click.Parameter]) -> dict[str, click.Option]:
    options = (param for param in params if isinstance(param, click.Option))
    return {name: option for option in options for name in option.opts + option.secondary_opts}


def _flag_value(option: click.Option, name: str, text: str) -> bool:
    return click.BOOL.convert(text, option, None) != (name in option.secondary_opts)


def expand_booleans(command: click.Command, arguments: list[str]) -> list[str]:
    """Rewrite `--vad=false` as `--no-vad`."""
    options = options_by_flag(command.params)
    expanded = []
    for argument in arguments:
        name, equals, text = argument.partition("=")
        if equals and (option := options.get(name)) and option.is_flag:
            spellings = option.opts if _flag_value(option, name, text) else option.secondary_opts
            expanded += spellings[:1]  # A flag with no negative form is left out.
        else:
            expanded.append(argument)
    return expanded


def _parse_line(context: click.Context, line: str) -> tuple[str, object]:
    name, *values = re.split(r"\s*=\s*|\s+", line, maxsplit=1)
    name = name.replace("_", "-")
    options = options_by_flag(context.command.params)
    options.pop("--config")
    if name not in options:
        guess = "".join(difflib.get_close_matches(name, options, n=1))
        remedy = f"did you mean {guess}?" if guess else "write --option=value, as --help lists them"
        raise click.BadParameter(f"there is no option '{name}'; {remedy}")
    option = options[name]
    text = values[0].strip("'\"") if values else None
    if option.is_flag:
        return option.name or "", _flag_value(option, name, text or "true")
    if text is None:
        raise click.BadParameter(f"{name} needs a value; write {name}=VALUE")
    option.type.convert(text, option, context)
    return option.name or "", [text] if option.multiple else text


def load_config(context: click.Context, _: click.Parameter | None, paths: tuple[str, ...]) -> None:
    """Make the files' values the command's defaults."""
    for path in paths:
        from lrtools.formats.lists import numbered_lines, read_text

        try:
            text = read_text(path)
        except LrtoolsError as error:
            raise click.UsageError(str(error)) from error
        for number, line in numbered_lines(re.sub(r"(?m)(^|[ \t])#.*", "", text)):
            try:
                name, value = _parse_line(context, line)
            except click.BadParameter as error:
                raise click.UsageError(f"{path}, line {number}: {error.message}") from error
            context.default_map = {**(context.default_map or {}), name: value}
