import click

from lrtools.commands.base import Command
from lrtools.commands.kinds import OutputTable, TableName
from lrtools.commands.options import (
    channel_option,
    device_option,
    settings_options,
    skip_bad_option,
)
from lrtools.settings.encoder import EncoderSettings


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
@device_option
@channel_option
@skip_bad_option
def command(
    wavs: str,
    vectors: str,
    settings: EncoderSettings,
    device: str,
    channel: int | None,
    skip_bad: bool,
) -> None:
    """Write a vector for each utterance of WAVS: a pretrained encoder's mean and deviation.

    It needs the extra: pip install ".[neural]"

    \b
    Example:
      lrtools extract-embeddings --encoder openai/whisper-tiny data/dev embeddings.scp
    """
    from lrtools.stages.embeddings import extract_embeddings

    extract_embeddings(wavs, vectors, settings, device, channel, skip_bad)
