"""Options that several commands have."""

import functools
import re
from collections.abc import Callable
from typing import Any, Literal, get_args, get_origin

import click
import msgspec
from click.core import ParameterSource
from msgspec.inspect import FloatType, IntType, UnionType, type_info

from lrtools.commands.config import SettingOption
from lrtools.commands.kinds import InputPath, OutputFile
from lrtools.settings import Settings
from lrtools.settings.front_end import Detector
from lrtools.settings.phi import PhiSettings
from lrtools.settings.ubm import UbmSettings

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]

_FIRMNESS: dict[object, int] = {ParameterSource.COMMANDLINE: 2, ParameterSource.DEFAULT_MAP: 1}


def _click_type(annotation: Any) -> Any:
    if get_origin(annotation) is Literal:
        return click.Choice(get_args(annotation))
    info = type_info(annotation)
    info = info.types[0] if isinstance(info, UnionType) else info
    return int if isinstance(info, IntType) else float if isinstance(info, FloatType) else str


def settings_options(group: type[Settings], argument: str = "settings", **helps: str) -> Decorator:
    """Give a command an option for each named field of `group`, and pass it them as one value."""
    fields = {field.name: field for field in msgspec.structs.fields(group)}

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @functools.wraps(function)
        def with_settings(**params: Any) -> Any:
            values = {fields[name].encode_name: params.pop(name) for name in helps}
            try:
                settings = msgspec.convert(values, group)
            except msgspec.ValidationError as error:
                message = re.sub(r"(.*) - at `\$\.(.*)`", r"--\2: \1", str(error))
                raise click.UsageError(message.replace("`", "")) from error
            return function(**params, **{argument: settings})

        for name, text in reversed(helps.items()):
            field, flag = fields[name], fields[name].encode_name
            if field.type is bool:
                spelling, kind = f"--{flag}/--no-{flag}", None
            else:
                spelling, kind = f"--{flag}", _click_type(field.type)
            attributes = {"type": kind, "default": field.default, "help": text, "group": group}
            click.option(spelling, cls=SettingOption, **attributes)(with_settings)
        return with_settings

    return decorate


def given(name: str) -> int:
    """How firmly an option was set: 2 on the command line, 1 in a config file, 0 not at all."""
    source = click.get_current_context().get_parameter_source(name)
    return _FIRMNESS.get(source, 0)


groups_option = click.option(
    "--groups",
    type=InputPath,
    help="A file with two columns: an utterance and its group, such as a nominal duration.",
)
key_option = click.option(
    "--key", type=InputPath, required=True, help="The true languages (utt2lang)."
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
channel_option = click.option(
    "--channel",
    type=click.IntRange(min=0),
    metavar="N",
    help="Use only this channel, counting from 0. By default, the channels are mixed.",
)
skip_bad_option = click.option(
    "--skip-bad", is_flag=True, help="Skip unreadable audio with a warning, instead of failing."
)
seed_option = click.option(
    "--seed",
    type=click.IntRange(0, 2**31 - 2),
    metavar="N",
    default=0,
    help="The random seed.",
)
allow_commands_option = click.option(
    "--allow-commands",
    is_flag=True,
    help="Run the shell commands in the corpus's wav.scp. Use this only for a corpus that you "
    "trust.",
)
launcher_option = click.option(
    "--cmd",
    metavar="LAUNCHER",
    help="Send the work through a launcher, such as 'lrtools run --backend slurm' or queue.pl.",
)
device_option = click.option(
    "--device",
    default="cpu",
    metavar="NAME",
    help="The device that runs the encoder, such as cpu, cuda, cuda:1 or mps.",
)
encoder_folder_option = click.option(
    "--encoder",
    type=InputPath,
    metavar="DIR",
    help="A folder with the weights of the model's encoder, so that nothing is downloaded.",
)
model_detector_option = click.option(
    "--detector",
    type=click.Choice(get_args(Detector)),
    help="The voice activity detector: the trained network, or only the energy rule. The default "
    "is the one that the model was trained with; for models from version 0.1.0, it is the network.",
)
ubm_options = settings_options(
    UbmSettings,
    num_components="The number of Gaussians in the mixture.",
    num_iters="The number of EM iterations over all the frames, after the initialisation.",
    init_frames="The number of frames to sample for the initialisation. Memory use depends on "
    "this, and not on the size of the corpus.",
    variance_floor="The smallest variance allowed, as a fraction of that dimension's overall "
    "variance.",
    min_frames_per_component="Use fewer components if there are fewer than this many frames per "
    "component.",
    whiten="First reduce the frames to this many dimensions by PCA whitening. Frames from an "
    "encoder need this.",
    seed="The random seed for sampling frames and splitting components.",
)
phi_options = settings_options(
    PhiSettings,
    num_iters="The number of iterations of reweighted least squares.",
    min_relevance="Lower bound of the relevance factor.",
    max_relevance="Upper bound of the relevance factor.",
)
utt2spk_option = click.option(
    "--utt2spk",
    type=InputPath,
    help="A file with each utterance's speaker. It adds 95 % confidence intervals, from a "
    "bootstrap over speakers.",
)


def report_options(function: Callable[..., Any]) -> Callable[..., Any]:
    page = click.option(
        "--report", type=OutputFile("report"), help="Write an HTML page with plots."
    )
    plots = click.option(
        "--plot-format",
        type=click.Choice(["png", "pdf"]),
        default="png",
        help="The format of the plots, which go in the folder NAME_plots beside the report.",
    )
    return page(plots(function))


def nist_options(piece_seconds: int) -> Decorator:
    pieces = click.option(
        "--piece-seconds",
        type=click.FloatRange(min=1),
        metavar="S",
        default=piece_seconds,
        help="Cut training recordings into pieces of at most this length.",
    )
    missing = click.option(
        "--allow-missing",
        is_flag=True,
        help="Continue even if some corpora or languages are missing.",
    )
    return lambda function: pieces(missing(function))
