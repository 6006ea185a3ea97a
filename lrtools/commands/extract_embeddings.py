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
    encoder="A Whisper model, given by its name on Hugging Face or as a folder.",
    revision="The model's commit on Hugging Face. The default is the newest.",
    layers="The layers to pool, counting from 1, as in 4,5,6, or as percentages of the encoder's "
    "depth, as in 50%,100%. The default is five layers, evenly spaced from a quarter of the "
    "depth to the last layer.",
    sample_rate="First limit the audio's bandwidth to that of this sample rate. Give 8000 if any "
    "of it is telephone speech.",
)
@click.option(
    "--decoder-states",
    type=OutputTable("vectors"),
    help="Also write the states of the decoder's first step to this table, as one vector per "
    "utterance.",
)
@click.option(
    "--detection",
    type=OutputTable("vectors"),
    help="Also write Whisper's own log-probabilities of its languages to this table.",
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
    """Write an embedding from a pretrained encoder for each utterance of WAVS.

    The embedding is the mean and standard deviation of the encoder's frames. The encoder is
    downloaded when it is first used. All the outputs come from one pass through it.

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
