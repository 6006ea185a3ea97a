import click

from lrtools.commands.base import Command
from lrtools.commands.detector import detector_option
from lrtools.commands.kinds import OutputTable, TableName
from lrtools.commands.options import (
    channel_option,
    device_option,
    settings_options,
    skip_bad_option,
)
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.front_end import Detector


@click.command("extract-embeddings", cls=Command)
@click.argument("wavs", type=TableName)
@click.argument("vectors", type=OutputTable("vectors"))
@settings_options(
    EncoderSettings,
    encoder="A Whisper model: its name on Hugging Face, or a folder.",
    revision="Its commit on Hugging Face. By default the newest.",
    layers="Layers to pool, from 1, as in 4,5,6. By default five, from a quarter of the way up.",
    sample_rate="Limit the audio to this rate first: 8000 if any of it is telephone speech.",
)
@click.option(
    "--decoder-states",
    type=OutputTable("vectors"),
    help="Also write the states of the decoder's first step, a second vector per utterance.",
)
@click.option(
    "--detection",
    type=OutputTable("vectors"),
    help="Also write Whisper's own log-probabilities of its languages, as vectors.",
)
@detector_option
@device_option
@channel_option
@skip_bad_option
def command(
    wavs: str,
    vectors: str,
    settings: EncoderSettings,
    decoder_states: str | None,
    detection: str | None,
    detector: Detector,
    device: str,
    channel: int | None,
    skip_bad: bool,
) -> None:
    """Write a vector for each utterance of WAVS: a pretrained encoder's mean and deviation.

    The encoder is downloaded at its first use. All the outputs come from one pass.

    \b
    Example:
      lrtools extract-embeddings --encoder openai/whisper-tiny data/dev embeddings.scp
    """
    from lrtools.stages.extraction import Hearing, extract_embeddings
    from lrtools.subsystem.frames import Placement

    named = {"encoder": vectors, "decoder": decoder_states, "detection": detection}
    tables = {part: table for part, table in named.items() if table}
    hearing = Hearing(settings.sample_rate, detector, skip_bad, Placement(device))
    extract_embeddings(wavs, tables, settings, hearing, channel)
