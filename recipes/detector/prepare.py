"""Decode the training audio, change copies of it, and store their mel energies in WORK/train/.

Usage: python recipes/detector/prepare.py DATA WORK
"""

import pickle
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import soxr
import synthetic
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
from lrtools.frames import pitch
from lrtools.frames.cepstra import mel_filterbank, telephone_band
from lrtools.frames.front_end import FrontEnd
from lrtools.frames.vad.detection import find_speech
from lrtools.frames.vad.sliding import running

SECONDS_PER_TRACK = 100
PIECE_SECONDS = 20
NUM_SYNTHETIC = 1100
NOISE_COPIES, EFFECT_COPIES = 12, 3
SPEECH, NOT_SPEECH, UNSURE = 1, 0, -1
BAND = FrontEnd(telephone_band(RATE), mel_filterbank(telephone_band(RATE)))

Clip = tuple[np.ndarray, np.ndarray]  # Mel energies, and each frame's label


def energies_of(samples: np.ndarray) -> np.ndarray:
    """Scaled so that the frames' mean power is 1."""
    energies = BAND.energies([samples])
    return energies / max(energies.sum() / max(len(energies), 1), 1e-30)


def speech_labels(samples: np.ndarray) -> np.ndarray:
    """Speech is what the energy rule finds near voiced frames, with short pauses filled.

    Clicks, breaths and the edges of the speech are left unsure, and are not trained on.
    """
    energies = energies_of(samples)
    active = np.zeros(len(energies), bool)
    active[find_speech(energies, None)] = True
    voicing = pitch.track_pitch(soxr.resample(samples, RATE, pitch.RATE), len(energies))[:, 1]
    power = energies.sum(axis=1)
    voiced = active & (voicing > 0.5) & (power > 1e-3 * np.quantile(power, 0.95))
    speech = active & running(np.maximum, running(np.minimum, voiced, 2), 20)
    speech = running(np.minimum, running(np.maximum, speech, 15), 15)
    unsure = running(np.maximum, active | speech, 4)
    return np.select([speech, unsure], [SPEECH, UNSURE], NOT_SPEECH).astype(np.int8)


def speech_clips(paths: list[Path], tracks: list[Path], rng: np.random.Generator) -> Iterator[Clip]:
    """Each clip as it is, and at another speed through a channel, at times over music."""
    tunes = [read_audio(track, PIECE_SECONDS) for track in tracks]
    for number, path in enumerate(paths):
        samples = read_audio(path)
        labels = speech_labels(samples)
        if np.count_nonzero(labels == SPEECH) < 40:
            continue
        yield energies_of(samples), labels
        samples = augment(samples, RATE, f"speed{rng.uniform(0.85, 1.2):.2f}", "", 0)
        if rng.random() < 0.25:
            tune = np.roll(tunes[rng.integers(len(tunes))], rng.integers(PIECE_SECONDS * RATE))
            samples = over_music(samples, tune, rng.uniform(6, 20))
        energies = energies_of(augment(samples, RATE, "channel", str(number), 0))
        yield energies, labels[np.arange(len(energies)) * len(labels) // len(energies)]


def changed(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """At another speed, and through a channel or only a room."""
    line = "channel" if rng.random() < 0.6 else f"room{rng.uniform(0.1, 0.5):.1f}"
    spec = f"speed{2 ** rng.uniform(-0.5, 0.6):.2f}+{line}"
    return augment(samples, RATE, spec, str(rng.random()), 0)


def music(paths: list[Path], rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Pieces from the start of each track, as they are and changed."""
    for path in paths:
        samples = read_audio(path, SECONDS_PER_TRACK)
        for piece in np.array_split(samples, max(1, len(samples) // (PIECE_SECONDS * RATE))):
            if len(piece) > RATE and piece.std() > 1e-4:
                yield from (energies_of(piece), energies_of(changed(piece, rng)))


def effects(paths: list[Path], copies: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Each effect as it is, and changed. A short one is repeated, as barks and keys are."""
    for path in paths:
        samples = read_audio(path, PIECE_SECONDS)
        if not samples.any():
            continue
        for copy in range(copies):
            pause, sound = rng.uniform(0.05, 1), samples
            while len(sound) < 4 * RATE:
                silence = np.zeros(round(pause * rng.uniform(0.2, 1.5) * RATE), np.float32)
                again = soxr.resample(samples, RATE * rng.uniform(0.9, 1.1), RATE)
                sound = np.concatenate([sound, silence, again * rng.uniform(0.4, 1)])
            yield energies_of(changed(sound, rng) if copy else sound)


def synthetic_sounds(rng: np.random.Generator) -> Iterator[np.ndarray]:
    for number in range(NUM_SYNTHETIC):
        sound = synthetic.KINDS[number % len(synthetic.KINDS)](rng).astype(np.float32)
        yield from (energies_of(sound), energies_of(changed(sound, rng)))


def main(data: Path, work: Path) -> None:
    tracks = debian_files("train", "music", work)
    speech = [
        *speech_files(data / "speech" / "manifest.tsv", "train", "dev"),
        *speech_files(data / "speech" / "manifest_oos.tsv", "train", "dev"),
        *speech_files(data / "speech-wide" / "fleurs.tsv"),
        *speech_files(DEMO_MANIFEST, "train"),
    ]
    makers = {
        "synthetic": synthetic_sounds,
        "noise": partial(effects, noise_files("train", data), NOISE_COPIES),
        "effects": partial(effects, debian_files("train", "effects", work), EFFECT_COPIES),
        "music": partial(music, tracks),
        "speech": partial(speech_clips, speech, tracks[::2]),
    }
    (work / "train").mkdir(exist_ok=True)
    for name, make in makers.items():
        path = work / "train" / f"{name}.pickle"
        if not path.exists():
            clips = list(make(np.random.default_rng(0)))
            path.write_bytes(pickle.dumps(clips))
            print(f"{name}: {len(clips)} clips", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
