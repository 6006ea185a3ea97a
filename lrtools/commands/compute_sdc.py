import click

from lrtools.commands.audio_options import audio_options
from lrtools.commands.base import Command
from lrtools.commands.detector import detector_option
from lrtools.commands.kinds import OutputTable, TableName
from lrtools.commands.options import channel_option, settings_options, skip_bad_option
from lrtools.settings.front_end import Detector, FrontEndSettings


@click.command("compute-sdc", cls=Command)
@click.argument("wavs", type=TableName)
@click.argument("feats", type=OutputTable("features"))
@settings_options(
    FrontEndSettings,
    sdc="N-d-P-k: the number of cepstra, the delta spread, the frames between blocks, "
    "and the number of blocks (0 for none).",
    dct="N-W-K: instead of SDC, use the first K DCT coefficients of each of N cepstra over W "
    "frames.",
    pitch="Add pitch and voicing to the cepstra.",
    speed_spread="Also compute the frames of a slower and a faster copy of the audio. The value is "
    "the change of speed, such as 0.1 for 10 %.",
    vad="Use voice activity detection, and keep only the speech frames.",
    cmvn="Normalise each utterance's features to zero mean and unit variance.",
    rasta="Filter the cepstra along time, to reduce channel effects.",
    sample_rate="Resample the audio to this rate in Hz.",
    frame_length="The length of a frame in milliseconds. Frames are 10 ms apart.",
    num_mel_bins="The number of bands in the mel filterbank.",
    low_freq="The filterbank's lower edge in Hz.",
    high_freq="The filterbank's upper edge in Hz. A value of 0 or less is added to half the sample "
    "rate.",
)
@detector_option
@channel_option
@audio_options
@skip_bad_option
def command(
    wavs: str,
    feats: str,
    settings: FrontEndSettings,
    detector: Detector,
    channel: int | None,
    track: int | None,
    raw_format: str | None,
    skip_bad: bool,
) -> None:
    """Compute cepstra and shifted deltas of the speech in WAVS, and write the table FEATS.

    WAVS is a Kaldi data directory or a wav.scp. An utterance with no speech gets a warning and an
    empty matrix.

    \b
    Example:
      compute-sdc data/train ark,scp:feats.ark,feats.scp
    """
    from lrtools.audio.utterances import listed_utterances
    from lrtools.stages.extraction import Hearing, Output, extract_tables

    utterances = listed_utterances(wavs, channel, track, raw_format)
    hearing = Hearing(settings.sample_rate, detector, skip_bad)
    extract_tables(wavs, utterances, [Output(feats, settings)], hearing, "compute-sdc")
