"""Measure the detector on sources that it was not trained on, and print a Markdown table.

Usage: python recipes/detector/evaluate.py DATA WORK dev|test

Settings are chosen on `dev`, and `test` is reported.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable
from itertools import cycle, repeat
from pathlib import Path

import numpy as np
from sources import (
    DEMO_MANIFEST,
    RATE,
    debian_files,
    noise_files,
    over_music,
    read_audio,
    speech_files,
)

from lrtools.audio.augment import augment
from lrtools.frames.front_end import Signal
from lrtools.settings import FRAMES_PER_SECOND

PIECE_SECONDS = 20
MUSIC_BELOW_SPEECH_DB = 10

Sounds = list[np.ndarray]
Speech = list[tuple[str, np.ndarray]]  # Each clip's language and samples


def pieces(paths: Iterable[Path]) -> Sounds:
    """Long recordings are cut up, so that there are enough files to count."""
    return [
        piece
        for samples in map(read_audio, paths)
        for piece in np.array_split(samples, max(1, len(samples) // (PIECE_SECONDS * RATE)))
    ]


def changed(sounds: Iterable[np.ndarray], spec: str) -> Sounds:
    return [augment(samples, RATE, spec, str(number), 1) for number, samples in enumerate(sounds)]


def other_sounds(split: str, data: Path, work: Path) -> dict[str, Sounds]:
    tracks = debian_files(split, "music", work)
    music = pieces(tracks)
    sets = {
        "Music, whole tracks": [read_audio(path) for path in tracks],
        "Music": music,
        "Music by telephone": changed(music, "telephone"),
        "Music through random channels": changed(music, "channel"),
        "Effects": pieces(debian_files(split, "effects", work)),
        "ESC-10, other classes": pieces(noise_files(split, data)),
    }
    if split == "test":
        sets["ESC-10, other clips"] = pieces(noise_files("train", data, held_out_fold=True))
    return sets


def speech_sets(split: str, data: Path) -> dict[str, Speech]:
    manifests = {"VoxLingua": data / "speech-wide" / "voxlingua.tsv"}
    if split == "test":
        manifests |= {"Common Voice": data / "speech" / "manifest.tsv", "Demo": DEMO_MANIFEST}
    their_split = "eval" if split == "test" else "dev"
    return {
        name: [
            (language, read_audio(path))
            for path, language in speech_files(manifest, their_split).items()
        ]
        for name, manifest in manifests.items()
    }


def speech_in(samples: np.ndarray, detector: str) -> np.ndarray:
    return Signal(samples, RATE, detector).speech


def print_row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*names: str) -> None:
    print()
    print_row(*names)
    print_row(*["---"] * len(names))


def report_other(name: str, sounds: Sounds) -> None:
    total = sum(map(len, sounds)) / RATE * FRAMES_PER_SECOND
    cells = []
    for detector in ("energy", "trained"):
        counts = np.array([len(speech_in(samples, detector)) for samples in sounds])
        cells += [f"{100 * counts.sum() / total:.2f} %", f"{100 * np.mean(counts > 0):.1f} %"]
    print_row(name, len(sounds), *cells)


def report_speech(name: str, speech: Speech, heard: Iterable[np.ndarray]) -> None:
    """Frames count as kept if the energy rule finds them in the clip before it was changed."""
    lost, counts = [], defaultdict(lambda: np.zeros(2))
    for (language, clean), samples in zip(speech, heard, strict=True):
        found, wanted = speech_in(samples, "trained"), speech_in(clean, "energy")
        counts[language] += len(np.intersect1d(found, wanted)), len(wanted)
        if not len(found):
            lost.append(language)
    kept, total = sum(counts.values())
    worst = min(counts, key=lambda language: counts[language][0] / counts[language][1])
    least = 100 * counts[worst][0] / counts[worst][1]
    cells = len(speech), ", ".join(lost) or "none", f"{100 * kept / total:.1f} %"
    print_row(name, *cells, f"{worst}, {least:.0f} %")


def main(data: Path, work: Path, split: str) -> None:
    others = other_sounds(split, data, work)
    print_header("sound", "files", "energy: frames", "files", "trained: frames", "files")
    for name, sounds in others.items():
        report_other(name, sounds)

    print_header("speech", "clips", "clips lost", "frames kept", "lowest language")
    for name, speech in speech_sets(split, data).items():
        clips = [samples for _, samples in speech]
        mixed = map(over_music, clips, cycle(others["Music"]), repeat(MUSIC_BELOW_SPEECH_DB))
        report_speech(name, speech, clips)
        report_speech(f"{name} over music", speech, mixed)
        report_speech(f"{name} through random channels", speech, changed(clips, "channel"))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), sys.argv[3])
