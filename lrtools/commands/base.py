"""What every command shares: `--config`, `--num-threads`, logging, and clean failure."""

import logging
import os
import signal
import sys
from contextlib import AbstractContextManager
from typing import Any

import click

from lrtools.commands.config import CONFIG_FILES, load_config, take_booleans
from lrtools.commands.kinds import InputPath, OutputFile, OutputTable
from lrtools.errors import LrtoolsError
from lrtools.formats.files import claim_outputs
from lrtools.runtime.memory import collect_garbage_rarely, keep_freed_memory
from lrtools.runtime.processes import allow_forking
from lrtools.runtime.threads import set_num_threads, usable_cores

_CONTEXT = {"show_default": True, "help_option_names": ["-h", "--help"], "max_content_width": 100}
_STOP_SIGNALS = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM)


class _LogFormat(logging.Formatter):
    def __init__(self, command_name: str) -> None:
        super().__init__()
        self.command_name = command_name

    def format(self, record: logging.LogRecord) -> str:
        level = "warning: " if record.levelno >= logging.WARNING else ""
        clear_bar = "\r\033[K" if sys.stderr.isatty() else ""
        return f"{clear_bar}{self.command_name}: {level}{record.getMessage()}"


def _exit_on_signal(number: int, _: object) -> None:
    """Unwinding removes half-written files and cancels jobs; a repeat must not break it off."""
    for stop in _STOP_SIGNALS:
        signal.signal(stop, lambda *_: None)
    sys.exit(128 + number)


def _start_logging(command_name: str, quiet: bool) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_LogFormat(command_name))
    logger = logging.getLogger("lrtools")
    logger.handlers = [handler]
    logger.setLevel(logging.WARNING if quiet else logging.INFO)


def _claim_outputs(ctx: click.Context) -> AbstractContextManager[None]:
    """Every path among the arguments is an input or an output; its type says which."""
    outputs: list[tuple[str, str | None]] = []
    inputs = list(ctx.meta.get(CONFIG_FILES, ()))
    for param in ctx.command.params:
        value = ctx.params.get(param.name or "")
        if value and isinstance(param.type, OutputFile | OutputTable):
            outputs += [(path, param.type.kind) for path in param.type.files(value)]
        elif value and param.type is InputPath:
            inputs += value if isinstance(value, tuple) else [value]
    return claim_outputs(outputs, inputs)


class Command(click.Command):
    """Use as `@click.command(NAME, cls=Command)`."""

    quiet_flags: tuple[str, ...] = ("--quiet", "-q")

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        kwargs["context_settings"] = _CONTEXT | (kwargs.get("context_settings") or {})
        super().__init__(*args, **kwargs)
        shared = [
            click.Option(
                ["--config"],
                type=click.Path(dir_okay=False),
                multiple=True,
                is_eager=True,
                expose_value=False,
                callback=load_config,
                help="A file of --option=value lines, or a preset (NAME.toml). A later file "
                "overrides an earlier one, and the command line overrides all files.",
            ),
            click.Option(
                ["--num-threads"],
                type=click.IntRange(1, 4096),
                metavar="N",
                show_default="the cores that this process may use",
                help="The number of threads.",
            ),
            click.Option(self.quiet_flags, is_flag=True, help="Log warnings only."),
        ]
        own = {param.name for param in self.params}
        self._shared = [option for option in shared if option.name not in own]
        self.params += self._shared

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        args, switched_off = take_booleans(self, args)
        remaining = super().parse_args(ctx, args)
        ctx.params.update(dict.fromkeys(switched_off, False))
        return remaining

    def invoke(self, ctx: click.Context) -> Any:
        shared = {option.name: ctx.params.pop(option.name or "", None) for option in self._shared}
        if "num_threads" in shared:
            set_num_threads(shared["num_threads"] or usable_cores())
        allow_forking()
        keep_freed_memory()
        collect_garbage_rarely()
        _start_logging(ctx.command_path.removeprefix("lrtools "), bool(shared.get("quiet")))
        for stop in _STOP_SIGNALS:
            if signal.getsignal(stop) != signal.SIG_IGN:  # As under nohup
                signal.signal(stop, _exit_on_signal)
        try:
            with _claim_outputs(ctx):
                return super().invoke(ctx)
        except LrtoolsError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException(
                f"out of memory ({error}); give the job more memory, or less data"
            ) from error
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # No flush at exit
            sys.exit(1)
        except OSError as error:
            raise click.ClickException(f"{error}; check the path and the free space") from error
