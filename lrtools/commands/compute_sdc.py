import click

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
    sdc="N-d-P-k: cepstra, delta spread, frames between blocks, and blocks (0 for none).",
    dct="N-W-K: in place of SDC, K cosine terms of the course of N cepstra over W frames.",
    pitch="Add pitch and voicing to the cepstra.",
    speed_spread="Add the frames of the audio played this much slower and faster, as 0.1.",
    vad="Keep only the speech frames.",
    cmvn="Give each utterance zero mean and unit variance.",
    rasta="Filter the cepstra along time, against channel effects.",
    sample_rate="Resample to this many Hz.",
    frame_length="Milliseconds in a frame; frames are 10 ms apart.",
    num_mel_bins="Bands in the mel filterbank.",
    low_freq="The filterbank's lower edge in Hz.",
    high_freq="Its upper edge in Hz; if 0 or less, relative to half the sample rate.",
)
@detector_option
@channel_option
@skip_bad_option
def command(
    wavs: str,
    feats: str,
    settings: FrontEndSettings,
    detector: Detector,
    channel: int | None,
    skip_bad: bool,
) -> None:
    """Compute cepstra and shifted deltas of the speech in WAVS, and write the table FEATS.

    WAVS is a Kaldi data directory or a wav.scp. An utterance with no speech gets a warning and an
    empty matrix.

    \b
    Example:
      compute-sdc data/train ark,scp:feats.ark,feats.scp
    """
    from lrtools.stages.features import compute_features

    compute_features(wavs, feats, settings, detector, channel, skip_bad)
