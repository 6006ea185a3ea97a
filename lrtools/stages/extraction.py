"""Audio to tables of frames or of vectors. Any number of tables is made in one pass."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec
import numpy as np

from lrtools.audio.utterances import listed_utterances, map_utterances, without_failures
from lrtools.formats.data_dir import is_shard, read_utterances
from lrtools.formats.lists import write_lists
from lrtools.formats.record import Record
from lrtools.formats.table_writer import table_writer
from lrtools.frames.front_end import Signal
from lrtools.runtime.threads import ordered_map
from lrtools.settings import FRAMES_PER_SECOND
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.front_end import Detector, FrontEndSettings
from lrtools.settings.pooling import MomentSettings
from lrtools.settings.subsystem import FramesSettings
from lrtools.stages.copies import Copies
from lrtools.stages.pooling import MomentParts, PoolingParts, pool_or_zeros
from lrtools.subsystem.batches import in_signal_batches, map_in_two_steps
from lrtools.subsystem.frames import CepstralSource, FrameMaker, Placement, frame_source
from lrtools.utterance import Utterance

log = logging.getLogger(__name__)


class Output(msgspec.Struct, frozen=True):
    """A table of frames, or of vectors if there is a pooling."""

    table: str
    frames: FramesSettings
    pooling: PoolingParts | None = None


class Hearing(msgspec.Struct, frozen=True):
    """How the audio is taken in."""

    sample_rate: int
    detector: Detector
    skip_bad: bool = False
    placement: Placement = Placement()


class _Entry(NamedTuple):
    key: str
    speech_seconds: float
    arrays: list[np.ndarray]  # One per output


@lru_cache(maxsize=1)
def _frame_maker(
    settings: tuple[FramesSettings, ...], placement: Placement, moments_only: bool
) -> FrameMaker:
    """Kept between calls, so that a job of many shards loads its encoder once."""
    return FrameMaker([frame_source(one) for one in settings], placement, moments_only)


class _Extractor:
    def __init__(self, outputs: Sequence[Output], hearing: Hearing, copies: Copies) -> None:
        self.outputs, self.hearing, self.copies = outputs, hearing, copies
        settings = tuple(output.frames for output in outputs)
        moments_only = all(isinstance(output.pooling, MomentParts) for output in outputs)
        self.frames = _frame_maker(settings, hearing.placement, moments_only)
        self.sources = [frame_source(output.frames) for output in outputs]
        self.poolings = [output.pooling.read() if output.pooling else None for output in outputs]
        self._widths = [source.costs().dimension for source in self.sources]

    def records(self, made_by: str) -> Iterator[Record]:
        for source, pooling in zip(self.sources, self.poolings, strict=True):
            lineage = (pooling.lineage if pooling else {}) | source.lineage()
            yield Record(made_by, None, lineage | {"detector": self.hearing.detector})

    def _of_signals(self, signals: list[Signal]) -> list[tuple[float, list[np.ndarray]]]:
        frames, tables = self.frames(signals), []
        for output, pooling, width in zip(self.outputs, self.poolings, self._widths, strict=True):
            own = frames[output.frames]
            tables.append(list(pool_or_zeros(pooling.model, own, width)) if pooling else own)
        return [
            (len(signal.speech) / FRAMES_PER_SECOND, [table[row] for table in tables])
            for row, signal in enumerate(signals)
        ]

    def prepare(self, utterance: Utterance, blocks: Iterator[np.ndarray]) -> tuple[str, Signal]:
        return utterance.key, Signal.of(blocks, self.hearing.sample_rate, self.hearing.detector)

    def finish(self, prepared: list[tuple[str, Signal]]) -> list[list[_Entry]]:
        """The entries of each utterance: its own, and those of its copies."""
        signals = (one for key, signal in prepared for one in self.copies.signals(key, signal))
        batches = ordered_map(self._of_signals, in_signal_batches(signals))
        results = (result for batch in list(batches) for result in batch)
        return [
            [_Entry(name, *next(results)) for name in self.copies.keys(key)] for key, _ in prepared
        ]

    def streamed(self, utterance: Utterance, blocks: Iterator[np.ndarray]) -> list[_Entry]:
        """A single front end needs no samples in memory, however long the recording is."""
        (source,) = self.sources
        assert isinstance(source, CepstralSource)
        frames = source.front_end(blocks, self.hearing.detector)
        return [_Entry(utterance.key, len(frames) / source.costs().per_second, [frames])]


def extract(
    utterances: Sequence[Utterance],
    outputs: Sequence[Output],
    hearing: Hearing,
    made_by: str,
    is_shard: bool = False,
    copies: Copies | None = None,
) -> dict[str, float]:
    """Write the tables, and return the seconds of speech in each of their entries."""
    extractor = _Extractor(outputs, hearing, copies or Copies())
    rate, label = hearing.sample_rate, None if copies else "utterances"
    across_files = extractor.frames.gains_from_batches
    is_one_front_end = len(outputs) == 1 and isinstance(outputs[0].frames, FrontEndSettings)
    if is_one_front_end and not outputs[0].pooling and not copies:
        results = map_utterances(extractor.streamed, utterances, rate, label)
    else:
        steps = extractor.prepare, extractor.finish
        results = map_in_two_steps(*steps, utterances, rate, label, across_files)

    speech_seconds = {}
    with ExitStack() as stack:
        tables = zip(outputs, extractor.records(made_by), strict=True)
        writers = [stack.enter_context(table_writer(one.table, record)) for one, record in tables]
        for _, entries in without_failures(results, hearing.skip_bad, is_shard):
            for key, seconds, arrays in entries:
                speech_seconds[key] = seconds
                for write, array in zip(writers, arrays, strict=True):
                    write(key, array)
    return speech_seconds


def extract_tables(
    wavs: str,
    utterances: Sequence[Utterance],
    outputs: Sequence[Output],
    hearing: Hearing,
    made_by: str,
) -> None:
    """Tables for the `utterances` of the data directory or wav.scp `wavs`, with a summary."""
    speech_seconds = extract(utterances, outputs, hearing, made_by, is_shard(wavs))
    silent = [key for key, seconds in speech_seconds.items() if not seconds]
    for key in silent:
        entry = "vector is zero" if outputs[0].pooling else "matrix is empty"
        log.warning("%s has no speech, so its %s", key, entry)
    counts = len(speech_seconds), len(silent), sum(speech_seconds.values()) / 60
    log.info("%d utterances (%d with no speech), %.1f minutes of speech", *counts)


def extract_embeddings(
    wavs: str,
    tables: Mapping[str, str],
    settings: EncoderSettings,
    hearing: Hearing,
    channel: int | None,
) -> None:
    """`tables` says where to write the vectors of each part of the encoder that is wanted."""
    from lrtools.subsystem.encoder_frames import pin_encoder

    utterances, pinned, outputs = listed_utterances(wavs, channel), pin_encoder(settings), []
    for part, table in tables.items():
        own = pin_encoder(msgspec.structs.replace(pinned, part=part))
        outputs.append(Output(table, own, MomentParts(MomentSettings(deviation=part == "encoder"))))
    log.info("layers %s of %s", pinned.layers, pinned.encoder)
    extract_tables(wavs, utterances, outputs, hearing, "extract-embeddings")


def extract_shard(
    folder: str, outputs: list[Output], hearing: Hearing, seed: int, utt2speech: Path
) -> None:
    """The tables of a data directory and of the copies that it lists, and their speech."""
    utterances, copies = read_utterances(folder), Copies.read(folder, seed)
    speech_seconds = extract(utterances, outputs, hearing, "train", True, copies)
    write_lists({utt2speech: speech_seconds})
