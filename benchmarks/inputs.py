"""The inputs. Audio comes from a corpus; vectors and scores for the largest sizes are synthetic."""

import shutil
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.measure import Bench
from lrtools.audio.utterances import map_utterances, without_failures
from lrtools.corpora.layouts import read_corpus
from lrtools.formats.lists import write_lists
from lrtools.formats.record import Record
from lrtools.formats.scores import write_scores
from lrtools.formats.table_writer import write_table

ROOT = Path(__file__).resolve().parent.parent
RATE = 8000
HOURS = 4
_MOST_CLIPS = 3400  # Of about 4.5 s, so that nothing need be repeated
SHAPES = {"4s": 4, "30s": 30, "1h": 3600}


def make_audio(bench: Bench) -> None:
    """`HOURS` of 16-bit WAV in each shape, as data directories `4s`, `30s` and `1h`."""
    if (bench.work / "1h" / "wav.scp").exists():
        return
    clips = read_corpus(bench.corpus, False)
    order = np.random.default_rng(bench.seed).permutation(len(clips))
    clips = [clips[index] for index in order[:_MOST_CLIPS]]
    clips.sort(key=lambda clip: clip.language)
    decoded = map_utterances(
        lambda _, blocks: np.concatenate(list(blocks)), [c.utterance for c in clips], RATE, None
    )
    parts = [
        0.5 * samples / np.abs(samples).max() for _, samples in without_failures(decoded, False)
    ]
    samples = np.resize(np.concatenate(parts), HOURS * 3600 * RATE)
    for name, seconds in SHAPES.items():
        (folder := bench.work / name).mkdir(exist_ok=True)
        pieces = samples.reshape(-1, seconds * RATE)
        paths = {f"u{index:05}": folder / f"{index:05}.wav" for index in range(len(pieces))}
        for path, piece in zip(paths.values(), pieces, strict=True):
            soundfile.write(path, piece, RATE)
        labels = {key: f"l{index * 12 // len(paths)}" for index, key in enumerate(paths)}
        write_lists({folder / "wav.scp": paths, folder / "utt2lang": labels})


def make_compressed(bench: Bench, coding: str) -> None:
    """An hour at 48 kHz, as copies of one file of 30 s, listed in `opus.scp` or `mp3.scp`."""
    if (listed := bench.work / f"{coding}.scp").exists():
        return
    (bench.work / coding).mkdir(exist_ok=True)
    options = {"format": "OGG", "subtype": "OPUS"} if coding == "opus" else {}
    samples = soundfile.read(bench.work / "30s" / "00000.wav")[0]
    soundfile.write(
        path := bench.work / coding / f"a.{coding}",
        soxr.resample(samples, RATE, 48000),
        48000,
        **options,
    )
    copies = {f"u{index:03}": shutil.copy(path, path.with_stem(str(index))) for index in range(120)}
    write_lists({listed: copies})


def make_system(bench: Bench) -> None:
    """Features of each shape, a UBM of 1024 components, and statistics and vectors of the clips."""
    make_audio(bench)
    if not (bench.work / "final.svm").exists():
        # The trained detector leaves a few clips with no frames, and gmm-gselect stops at those.
        bench.run(
            f"""for shape in {" ".join(SHAPES)}; do
              compute-sdc --detector energy $shape $shape.scp
            done
            train-ubm --num-components 1024 --num-iters 1 30s.scp final.ubm
            lrtools copy-ubm final.ubm final.dubm
            awk 'NR % 36 < 10' 4s.scp >1000.scp
            acc-stats --second-order final.ubm 1000.scp stats.scp
            map-adapt --kernel gumi final.ubm stats.scp vectors.scp
            train-svm vectors.scp 4s/utt2lang final.svm"""
        )


def make_vectors(bench: Bench, name: str, count: int, dimension: int, languages: int) -> None:
    """Synthetic supervectors: a weak language signal, a few strong nuisance directions, and noise."""
    rng = np.random.default_rng(bench.seed)
    directions = rng.standard_normal((languages + 50, dimension), np.float32)
    labels = {f"u{index:07}": index % languages for index in range(count)}

    def entries():
        for first in range(0, count, 500):
            keys = list(labels)[first : first + 500]
            language = 0.03 * (
                np.eye(languages)[[labels[k] for k in keys]]
                + rng.normal(0, 0.4, (len(keys), languages))
            )
            factors = np.hstack([language, rng.normal(0, 0.05, (len(keys), 50))]).astype(np.float32)
            noise = rng.random((len(keys), dimension), np.float32) * np.float32(3.5)
            yield from zip(keys, factors @ directions + noise, strict=True)

    write_table(str(bench.work / f"{name}.ark"), entries(), Record("benchmark"))
    write_lists({bench.work / f"{name}.key": {key: f"l{label}" for key, label in labels.items()}})


def make_scores(bench: Bench, name: str, count: int, languages: int) -> None:
    rng, names = np.random.default_rng(bench.seed), [f"l{index}" for index in range(languages)]
    labels, keys = np.arange(count) % languages, [f"u{index:07}" for index in range(count)]
    scores = rng.standard_normal((count, languages)) + 2 * np.eye(languages)[labels] - 1
    write_scores(
        bench.work / f"{name}.tsv", names, zip(keys, scores, strict=True), Record("benchmark")
    )
    write_lists({bench.work / f"{name}.key": dict(zip(keys, np.take(names, labels), strict=True))})


def make_recordings(bench: Bench) -> None:
    hours = np.concatenate(
        [soundfile.read(path, dtype="int16")[0] for path in sorted(bench.work.glob("1h/*.wav"))]
    )
    soundfile.write(bench.work / "all.wav", hours, RATE)
    soundfile.write(bench.work / "10s.wav", hours[: 10 * RATE].repeat(2), 2 * RATE)
