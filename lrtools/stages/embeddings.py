"""Audio to the vectors of a pretrained encoder."""

import logging
from collections.abc import Iterable, Iterator
from contextlib import ExitStack

import msgspec
import numpy as np

from lrtools.audio.utterances import listed_utterances, map_utterances, without_failures
from lrtools.formats.data_dir import is_shard
from lrtools.formats.record import Record
from lrtools.formats.table_writer import table_writer
from lrtools.frames.front_end import Signal
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.front_end import Detector
from lrtools.subsystem.encoder_frames import EncoderFrames, pin_encoder, spoken_samples
from lrtools.utterance import Utterance

log = logging.getLogger(__name__)

_SAMPLES_TO_SORT = 10_000_000  # Ten minutes are gathered, so that batches can be of like length.


def _gathered(speech: Iterable[tuple[Utterance, np.ndarray]]) -> Iterator[dict[str, np.ndarray]]:
    waiting, count = {}, 0
    for utterance, samples in speech:
        if not len(samples):
            log.warning("%s has no speech, so its vector is zero", utterance.key)
        waiting[utterance.key] = samples
        count += len(samples)
        if count > _SAMPLES_TO_SORT:
            yield waiting
            waiting, count = {}, 0
    if waiting:
        yield waiting


def _record(settings: EncoderSettings, detector: Detector) -> Record:
    fields = msgspec.to_builtins(settings)
    known = {name: value for name, value in fields.items() if value is not None}
    return Record("extract-embeddings", None, {"encoder": known, "detector": detector})


def extract_embeddings(
    wavs: str,
    tables: dict[str, str],
    settings: EncoderSettings,
    detector: Detector,
    device: str,
    channel: int | None,
    skip_bad: bool,
) -> None:
    """`tables` says where to write each part of the model that is wanted."""
    utterances = listed_utterances(wavs, channel)
    pinned, rate = pin_encoder(settings), settings.sample_rate
    parts = [msgspec.structs.replace(pinned, part=part) for part in tables]  # type: ignore[arg-type]
    encoder = EncoderFrames(parts, device)

    def speech_of(_: Utterance, blocks: Iterator[np.ndarray]) -> np.ndarray:
        return spoken_samples(Signal.of(blocks, rate, detector))

    results = map_utterances(speech_of, utterances, rate, "utterances")
    count = 0
    with ExitStack() as stack:
        writers = [
            stack.enter_context(table_writer(tables[one.part], _record(one, detector)))
            for one in encoder.settings
        ]
        for speech in _gathered(without_failures(results, skip_bad, is_shard(wavs))):
            for write, vectors in zip(writers, encoder.vectors(list(speech.values())), strict=True):
                for key, vector in zip(speech, vectors, strict=True):
                    write(key, vector)
            count += len(speech)
    log.info("%d utterances, layers %s of %s", count, pinned.layers, pinned.encoder)
