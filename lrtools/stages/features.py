"""Audio to features."""

import logging
from collections.abc import Iterator

import msgspec

from lrtools.audio.utterances import listed_utterances, map_utterances, without_failures
from lrtools.formats.data_dir import is_shard
from lrtools.formats.record import Record
from lrtools.formats.table import Entry
from lrtools.formats.table_writer import write_table
from lrtools.frames.front_end import FrontEnd
from lrtools.settings import FRAMES_PER_SECOND
from lrtools.settings.front_end import Detector, FrontEndSettings

log = logging.getLogger(__name__)


def compute_features(
    wavs: str,
    feats: str,
    settings: FrontEndSettings,
    detector: Detector,
    channel: int | None,
    skip_bad: bool,
) -> None:
    utterances = listed_utterances(wavs, channel)
    front_end = FrontEnd.build(settings)
    results = map_utterances(
        lambda _, blocks: front_end(blocks, detector),
        utterances,
        settings.sample_rate,
        "utterances",
    )
    num_frames = num_empty = 0

    def entries() -> Iterator[Entry]:
        nonlocal num_frames, num_empty
        for utterance, frames in without_failures(results, skip_bad, is_shard(wavs)):
            num_frames += len(frames)
            if not len(frames):
                num_empty += 1
                log.warning("%s has no speech, so its matrix is empty", utterance.key)
            yield utterance.key, frames

    lineage = {"front-end": msgspec.to_builtins(settings), "detector": detector}
    count = write_table(feats, entries(), Record("compute-sdc", None, lineage))
    minutes = num_frames / FRAMES_PER_SECOND / 60
    log.info("%d utterances (%d with no speech), %.1f minutes of speech", count, num_empty, minutes)
