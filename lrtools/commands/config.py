"""Kaldi's spelling of options: `--config` files (or presets), and `--flag=false`."""

import difflib
import re
from typing import Any

import click

from lrtools.errors import LrtoolsError

CONFIG_FILES = "lrtools.config_files"  # Where the context remembers them


class SettingOption(click.Option):
    """An option that is a field of a `group` of settings, and so can come from a preset."""

    def __init__(self, *args: Any, group: type, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.group = group


def options_by_flag(params: list[click.Parameter]) -> dict[str, click.Option]:
    options = (param for param in params if isinstance(param, click.Option))
    return {name: option for option in options for name in option.opts + option.secondary_opts}


def _flag_value(option: click.Option, name: str, text: str) -> bool:
    return click.BOOL.convert(text, option, None) != (name in option.secondary_opts)


def take_booleans(command: click.Command, arguments: list[str]) -> tuple[list[str], set[str]]:
    """Rewrite `--vad=false` as `--no-vad`.

    A flag with no negative spelling is left out, and its name is returned, so that the caller can
    switch it off whatever a config file says.
    """
    options = options_by_flag(command.params)
    rewritten, switched_off = [], set()
    for argument in arguments:
        flag, equals, text = argument.partition("=")
        option = options.get(flag)
        if not option or not option.is_flag or not option.name:
            rewritten.append(argument)
            continue
        switched_off.discard(option.name)  # The last one counts.
        if _flag_value(option, flag, text if equals else "true"):
            rewritten.append(option.opts[0])
        elif option.secondary_opts:
            rewritten.append(option.secondary_opts[0])
        else:
            switched_off.add(option.name)
    return rewritten, switched_off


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


def _values_of_file(context: click.Context, path: str) -> dict[str, object]:
    from lrtools.formats.lists import numbered_lines, read_text

    values = {}
    for number, line in numbered_lines(re.sub(r"(?m)(^|[ \t])#.*", "", read_text(path))):
        try:
            name, value = _parse_line(context, line)
        except click.BadParameter as error:
            raise LrtoolsError(f"{path}, line {number}: {error.message}") from error
        values[name] = value
    return values


def _values_of_preset(context: click.Context, path: str, name: str | None) -> dict[str, object]:
    """What a preset's subsystem sets for this command."""
    from lrtools.formats.shipped import read_preset
    from lrtools.settings.classifier import SvmSettings, TransformSettings

    subsystems = {one.name: one for one in read_preset(path).subsystem}
    if name not in subsystems and (name or len(subsystems) > 1):
        raise LrtoolsError(f"name a subsystem, as in {path}:{next(iter(subsystems))}")
    subsystem = subsystems[name] if name else next(iter(subsystems.values()))
    parts = {type(part): part for part in subsystem.tables().values()}
    if isinstance(svm := parts.get(SvmSettings), SvmSettings) and subsystem.supervector:
        relevance = subsystem.supervector.relevance  # The transform starts from this system.
        parts[TransformSettings] = TransformSettings(cost=svm.cost, relevance=relevance)
    options = [param for param in context.command.params if isinstance(param, SettingOption)]
    if not any(option.group in parts for option in options):
        raise LrtoolsError(f"{path} has no settings for this command; give another preset")
    values = {}
    for option in options:
        if option.name and option.group in parts:
            values[option.name] = getattr(parts[option.group], option.name)
    return {name: value for name, value in values.items() if value is not None}


def load_config(context: click.Context, _: click.Parameter | None, paths: tuple[str, ...]) -> None:
    """Make the files' values the command's defaults."""
    context.meta[CONFIG_FILES] = paths
    for path in paths:
        try:
            if preset := re.fullmatch(r"(?s)(.*\.toml)(?::([\w-]+))?", path):
                values = _values_of_preset(context, preset[1], preset[2])
            else:
                values = _values_of_file(context, path)
        except LrtoolsError as error:
            raise click.UsageError(str(error)) from error
        context.default_map = {**(context.default_map or {}), **values}
