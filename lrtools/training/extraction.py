"""The one pass over the audio: every subsystem's features or embeddings, in resumable shards."""

import logging
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import msgspec
import numpy as np

from lrtools.answers.model import encoder_extractor
from lrtools.audio.augment import augment
from lrtools.audio.utterances import map_utterances, without_failures
from lrtools.errors import LrtoolsError
from lrtools.formats.record import Record, digest
from lrtools.formats.table import Entry, Table
from lrtools.formats.table_writer import table_writer
from lrtools.frames.front_end import FrontEnd, Signal
from lrtools.jobs.stamps import run_unless_done
from lrtools.runtime.progress import progress
from lrtools.settings import FRAMES_PER_SECOND
from lrtools.settings.encoder import EncoderSettings
from lrtools.settings.front_end import FrontEndSettings
from lrtools.training.plan import Piece, View
from lrtools.utterance import Utterance, by_recording

log = logging.getLogger(__name__)

Source = FrontEndSettings | EncoderSettings | None  # None stands for the seconds of speech.

NARROW_RATE, WIDE_RATE = 8000, 16000
_SECONDS_A_SHARD = 1800
_PROBES = 60
_WIDE_SHARE_OF_POWER, _WIDE_SHARE_OF_CLIPS = 1e-5, 0.9


def is_wideband(pieces: Sequence[Piece]) -> bool:
    """Judged by the sound, not the header: telephone speech is often stored at 16 kHz."""

    def has_highs(_: Utterance, blocks: Iterator[np.ndarray]) -> bool:
        samples = Signal.of(blocks, WIDE_RATE).samples
        frames = samples[: len(samples) // 512 * 512].reshape(-1, 512) * np.hanning(512)
        power = np.sum(np.abs(np.fft.rfft(frames)) ** 2, axis=0)
        return power[150:230].sum() > _WIDE_SHARE_OF_POWER * power[3:].sum()  # 4.7 to 7.2 kHz

    probes = [piece.clip.utterance for piece in pieces[:: max(1, len(pieces) // _PROBES)]]
    verdicts = [found for _, found in map_utterances(has_highs, probes, WIDE_RATE, "bandwidth")]
    readable = [found for found in verdicts if not isinstance(found, LrtoolsError)]
    return sum(readable) > _WIDE_SHARE_OF_CLIPS * len(readable)


@dataclass(frozen=True)
class Extracted:
    """The tables that the pass wrote."""

    work: Path
    num_shards: int

    def path(self, source: Source, shard: int) -> Path:
        name = digest(msgspec.json.encode(source)) if source else "speech"
        return self.work / "features" / f"{name}.{shard}.ark"

    def entries(self, source: Source) -> Iterator[Entry]:
        for shard in range(self.num_shards):
            if (path := self.path(source, shard)).stat().st_size:  # All its audio may be skipped.
                yield from Table(f"ark:{path}")


def _shards(pieces: Sequence[Piece]) -> list[list[Piece]]:
    by_key = {piece.clip.key: piece for piece in pieces}
    shards: list[list[Piece]] = []
    filled = np.inf
    for parts in by_recording(piece.clip.utterance for piece in pieces):
        if filled > _SECONDS_A_SHARD:
            shards, filled = [*shards, []], 0
        shards[-1] += [by_key[part.key] for part in parts]
        filled += sum(by_key[part.key].views[0].seconds for part in parts)
    return shards


def _view_of(signal: Signal, view: View, key: str, seed: int) -> Signal:
    if view.augmentation:
        changed = augment(signal.samples, signal.rate, view.augmentation, key, seed)
        return Signal(changed, signal.rate)
    if view.offset is None:
        return signal
    first = round(view.offset * signal.rate)
    return Signal(signal.samples[first : first + round(view.seconds * signal.rate)], signal.rate)


def extract(
    pieces: Sequence[Piece],
    sources: Sequence[Source],
    detector: FrontEnd,
    work: Path,
    device: str,
    seed: int,
    skip_bad: bool,
) -> Extracted:
    rate, shards = detector.settings.sample_rate, _shards(pieces)
    extracted, sources = Extracted(work, len(shards)), list(dict.fromkeys([None, *sources]))

    @cache
    def extractor(source: Source) -> Callable[[Sequence[Signal]], Iterable[np.ndarray]]:
        if isinstance(source, EncoderSettings):
            return encoder_extractor(source, detector, device)
        if source:
            front_end = FrontEnd.build(source)
            return lambda signals: [signal.features(front_end) for signal in signals]
        return lambda signals: (
            np.array([[len(s.analysis(detector).kept)] for s in signals]) / FRAMES_PER_SECOND
        )

    def run_shard(number: int) -> None:
        views = {piece.clip.key: piece.views for piece in shards[number]}
        extractors = [extractor(source) for source in sources]

        def of_piece(utterance: Utterance, blocks: Iterator[np.ndarray]) -> list[list[np.ndarray]]:
            whole = Signal.of(blocks, rate)
            signals = [_view_of(whole, view, utterance.key, seed) for view in views[utterance.key]]
            return [list(extract_from(signals)) for extract_from in extractors]

        utterances = [piece.clip.utterance for piece in shards[number]]
        results = map_utterances(of_piece, utterances, rate, None)
        with ExitStack() as stack:
            paths = [f"ark:{extracted.path(source, number)}" for source in sources]
            writers = [stack.enter_context(table_writer(path, Record("train"))) for path in paths]
            for utterance, tables in without_failures(results, skip_bad, is_shard=True):
                for write, arrays in zip(writers, tables, strict=True):
                    for view, array in zip(views[utterance.key], arrays, strict=True):
                        write(view.key(utterance.key), array)

    for number in progress(range(len(shards)), "half hours of audio", len(shards)):
        audio = [(piece.clip.utterance, piece.views) for piece in shards[number]]
        task = digest(msgspec.json.encode([ascii(audio), sources, rate, seed, skip_bad]))
        run_unless_done(work / "features" / f".{number}.done", task, partial(run_shard, number))
    return extracted
