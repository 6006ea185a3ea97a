"""Audio to the vectors of a pretrained encoder."""

import logging
from collections.abc import Iterator

import msgspec
import numpy as np

from lrtools.audio.utterances import listed_utterances, map_utterances, without_failures
from lrtools.formats.checkpoint import load_encoder
from lrtools.formats.data_dir import is_shard
from lrtools.formats.record import Record
from lrtools.formats.table import Entry
from lrtools.formats.table_writer import write_table
from lrtools.frames.front_end import FrontEnd, Signal
from lrtools.runtime.threads import ordered_map
from lrtools.settings.encoder import EncoderSettings
from lrtools.subsystem.encoder_frames import embed, spoken_samples
from lrtools.utterance import Utterance

log = logging.getLogger(__name__)

_SAMPLES_TO_SORT = 10_000_000  # Ten minutes are gathered, so that batches can be of like length.


def extract_embeddings(
    wavs: str,
    vectors: str,
    settings: EncoderSettings,
    device: str,
    channel: int | None,
    skip_bad: bool,
) -> None:
    utterances = listed_utterances(wavs, channel)
    encoder, pinned = load_encoder(settings, device)
    rate, detector = settings.sample_rate, FrontEnd.detector(settings.sample_rate)

    def speech_of(_: Utterance, blocks: Iterator[np.ndarray]) -> np.ndarray:
        return spoken_samples(Signal.of(blocks, rate), detector)

    def embedded(waiting: dict[str, np.ndarray]) -> Iterator[Entry]:
        return zip(waiting, embed(encoder, list(waiting.values()), ordered_map), strict=True)

    def entries() -> Iterator[Entry]:
        waiting, count = {}, 0
        results = map_utterances(speech_of, utterances, rate, "utterances")
        for utterance, samples in without_failures(results, skip_bad, is_shard(wavs)):
            if not len(samples):
                log.warning("%s has no speech, so its vector is zero", utterance.key)
            waiting[utterance.key], count = samples, count + len(samples)
            if count > _SAMPLES_TO_SORT:
                yield from embedded(waiting)
                waiting, count = {}, 0
        yield from embedded(waiting)

    record = Record("extract-embeddings", None, {"encoder": msgspec.to_builtins(pinned)})
    count = write_table(vectors, entries(), record)
    log.info("%d utterances, layers %s of %s", count, pinned.layers, pinned.encoder)
