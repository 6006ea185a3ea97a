"""An encoder is trained on no wider a band than all the training audio has.

Otherwise it could learn the bandwidth as a sign of the language. In use it hears the full band,
which is more accurate even after training on telephone speech.
"""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import replace

import msgspec
import numpy as np

from lrtools.answers.model import ModelContents
from lrtools.audio.utterances import map_utterances
from lrtools.errors import LrtoolsError
from lrtools.frames.front_end import join_blocks
from lrtools.subsystem.frames import EncoderSource, frame_source
from lrtools.training.plan import Piece
from lrtools.training.subsystems import SubsystemPlan
from lrtools.utterance import Utterance

log = logging.getLogger(__name__)

NARROW_RATE, WIDE_RATE = 8000, 16000
_PROBES = 60
_FFT_SIZE = 512
_SPEECH_BINS, _HIGH_BINS = slice(3, None), slice(150, 230)  # From 90 Hz; 4.7 to 7.2 kHz
_WIDE_SHARE_OF_POWER, _WIDE_SHARE_OF_CLIPS = 1e-5, 0.9


def _has_high_frequencies(_: Utterance, blocks: Iterator[np.ndarray]) -> bool:
    samples = join_blocks(blocks)
    frames = samples[: len(samples) // _FFT_SIZE * _FFT_SIZE].reshape(-1, _FFT_SIZE)
    power = np.sum(np.abs(np.fft.rfft(frames * np.hanning(_FFT_SIZE))) ** 2, axis=0)
    return power[_HIGH_BINS].sum() > _WIDE_SHARE_OF_POWER * power[_SPEECH_BINS].sum()


def is_wideband(pieces: Sequence[Piece]) -> bool:
    """Judged by the sound, not the header: telephone speech is often stored at 16 kHz."""
    probes = [piece.clip.utterance for piece in pieces[:: max(1, len(pieces) // _PROBES)]]
    results = map_utterances(_has_high_frequencies, probes, WIDE_RATE, "bandwidth")
    verdicts = [found for _, found in results if not isinstance(found, LrtoolsError)]
    return sum(verdicts) > _WIDE_SHARE_OF_CLIPS * len(verdicts)


def _is_wide_encoder(source: object) -> bool:
    return isinstance(source, EncoderSource) and source.settings.sample_rate > NARROW_RATE


def for_training(plans: Sequence[SubsystemPlan], pieces: Sequence[Piece]) -> list[SubsystemPlan]:
    """The plans, with their encoders limited to the telephone band if the audio is."""
    if not any(_is_wide_encoder(plan.source) for plan in plans) or is_wideband(pieces):
        return list(plans)
    log.info("the training audio is narrowband, so the encoder is trained on sound below 4 kHz")
    narrowed = []
    for plan in plans:
        if _is_wide_encoder(plan.source):
            settings = msgspec.structs.replace(plan.source.settings, sample_rate=NARROW_RATE)
            plan = replace(plan, source=frame_source(settings))
        narrowed.append(plan)
    return narrowed


def for_use(model: ModelContents, plans: Sequence[SubsystemPlan]) -> ModelContents:
    """The model with the sources of `plans`, as they were before `for_training`."""
    sources = {plan.name: plan.source for plan in plans}
    subsystems = [
        msgspec.structs.replace(one, frames=sources[one.name]) for one in model.subsystems
    ]
    rate = max(source.settings.sample_rate for source in sources.values())
    return replace(model, subsystems=tuple(subsystems), sample_rate=rate)
