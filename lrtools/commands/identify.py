import os
import re
from typing import Any

import click

from lrtools.commands.audio_options import audio_options
from lrtools.commands.base import Command
from lrtools.commands.kinds import InputPath, NameList, OutputFile
from lrtools.commands.options import (
    allow_commands_option,
    channel_option,
    device_option,
    encoder_folder_option,
    json_option,
    model_detector_option,
)
from lrtools.errors import LrtoolsError
from lrtools.settings import SWITCH_COST, checked
from lrtools.settings.front_end import Detector

_SEGMENT_FORMATS = ("rttm", "audacity", "vtt", "textgrid", "totals")


def _parse_priors(
    _: click.Context, __: click.Parameter, pairs: tuple[str, ...] | None
) -> dict[str, float]:
    halves = [pair.rsplit("=", 1) for pair in pairs or ()]
    try:
        return {name.strip(): float(value) for name, value in halves}
    except ValueError:
        raise click.BadParameter("write pairs, as in eng=0.7,deu=0.2") from None


def _parse_shard(_: click.Context, __: click.Parameter, text: str | None) -> tuple[int, int]:
    match = re.fullmatch(r"(\d{1,9})/(\d{1,9})", text or "1/1")
    if not match or not 1 <= int(match[1]) <= int(match[2]):
        raise click.BadParameter("write J/N, with J from 1 to N, as in 2/8")
    return int(match[1]), int(match[2])


@click.command("identify", cls=Command)
@click.argument("model", type=InputPath)
@click.argument("audio", type=InputPath, nargs=-1)
@click.option(
    "--list",
    "list_file",
    type=InputPath,
    metavar="FILE",
    help="Also identify the audio in this file, which is a list with one path per line, a manifest "
    "or a wav.scp. Give - for standard input.",
)
@allow_commands_option
@click.option(
    "--shard",
    metavar="J/N",
    callback=_parse_shard,
    help="Divide the files into N parts and process only part J, for example as one task of "
    "`lrtools run`.",
)
@click.option(
    "--output",
    type=OutputFile(None),
    default="-",
    show_default=False,
    help="Write the answers to this file as they come. If the run stops, the same command "
    "continues it.",
)
@click.option(
    "--format",
    "form",
    type=click.Choice(["table", "tsv", "json", *_SEGMENT_FORMATS]),
    default="table",
    help="The output format. json writes one object per line. rttm, audacity, vtt, textgrid and "
    "totals switch on --segments.",
)
@json_option
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help="The number of languages to list. The default is 3, or all of them in JSON.",
)
@click.option("--languages", type=NameList, help="Choose only among these languages.")
@click.option(
    "--priors",
    type=NameList,
    metavar="a=P,...",
    callback=_parse_priors,
    help="Prior probabilities, as in eng=0.7,spa=0.2. The other languages share the rest. By "
    "default, all are equal.",
)
@click.option(
    "--min-probability",
    type=click.FloatRange(0, 1),
    metavar="P",
    default=0.0,
    help='Answer "none of these" if no language has at least this probability.',
)
@channel_option
@click.option("--each-channel", is_flag=True, help="Answer for each channel separately.")
@audio_options
@click.option(
    "--offset",
    type=click.FloatRange(0, 1e9),
    metavar="S",
    default=0.0,
    help="Skip this many seconds at the start of the audio.",
)
@click.option(
    "--max-speech",
    type=click.FloatRange(0.5, 1e9),
    metavar="S",
    help="Answer after this many seconds of speech, without waiting for a stream to end.",
)
@click.option(
    "--stop-at",
    type=click.FloatRange(0, 1, min_open=True),
    metavar="P",
    help="Answer as soon as a language has this probability.",
)
@click.option(
    "--deadline",
    type=click.FloatRange(0, 1e9, min_open=True),
    metavar="S",
    help="Answer after at most this many seconds of audio. On a pipe, also answer after this much "
    "real time, even if no audio arrives.",
)
@click.option("--segments", is_flag=True, help="Say which language is spoken when.")
@click.option(
    "--switch-cost",
    type=click.FloatRange(min=0),
    metavar="NATS",
    default=SWITCH_COST,
    help="With --segments, the penalty for a change of language. A higher value gives fewer "
    "changes.",
)
@model_detector_option
@encoder_folder_option
@device_option
def command(
    model: str,
    audio: tuple[str, ...],
    list_file: str | None,
    allow_commands: bool,
    shard: tuple[int, int],
    output: str,
    form: str,
    as_json: bool,
    top: int | None,
    detector: Detector | None,
    encoder: str | None,
    device: str,
    **choices: Any,
) -> None:
    """Say which of MODEL's languages is spoken in AUDIO: files, folders, or - for standard input.

    MODEL is a file, or one of the ready-made models `world` and `world-fast`. If a file cannot be
    read, its row reports the error, the other files are still processed, and the exit status is 1.

    \b
    Example:
      lrtools identify --languages deu,eng,fra my.model call.wav
      lrtools identify --stop-at 0.95 --deadline 10 my.model - < call.wav
      lrtools identify --json --output answers.jsonl my.model corpus/deu
    """
    # Each product runs on one thread, so starting BLAS's own threads would only cost time.
    os.environ["OPENBLAS_NUM_THREADS"] = "1"

    from lrtools.answers.annotations import FORMATS_OF_ONE_RECORDING
    from lrtools.answers.archive import as_inputs, expand_folders, write_answers
    from lrtools.answers.files import Identifier
    from lrtools.answers.model import read_contents, refuse_audio
    from lrtools.answers.options import AnswerOptions
    from lrtools.answers.output import AnswerFormat
    from lrtools.answers.scorer import Scorer
    from lrtools.subsystem.frames import Placement

    if not audio and not list_file:
        refuse_audio(model)
        raise click.UsageError("give AUDIO, or --list")
    if [model, list_file, *audio].count("-") > 1:
        raise click.UsageError("standard input (-) can be read only once")
    form = "json" if as_json else form
    choices["segments"] |= form in _SEGMENT_FORMATS

    utterances = expand_folders(audio, choices["raw_format"], output)
    if list_file:
        from lrtools.corpora.utterance_list import read_utterance_list

        utterances += read_utterance_list(list_file, allow_commands)
    inputs = as_inputs(utterances, shard)
    if form in FORMATS_OF_ONE_RECORDING and len(inputs) > 1:
        raise click.UsageError(f"the format {form} is for one recording; give one, or use rttm")

    scorer = Scorer(read_contents(model), Placement(device, encoder), detector)
    try:  # A mistaken language is bad usage, not a fault of each file.
        identifier = Identifier(scorer, checked(choices, AnswerOptions))
    except LrtoolsError as error:
        raise click.UsageError(str(error)) from error
    layout = AnswerFormat(form, top, identifier.options, utterances, scorer.model)
    write_answers(identifier, layout, inputs, output)
