"""Measure what the detector does to a model's answers, and print a row of a Markdown table.

Usage: python recipes/detector/accuracy.py DATA WORK MODEL trained|energy

MODEL is from `lrtools train` on DATA/speech/manifest.tsv, whose eval speakers are scored here.
"""

import sys
from pathlib import Path

import numpy as np
from evaluate import pieces, print_header, print_row
from sources import RATE, debian_files, read_audio, speech_files

import lrtools

HOLD_SECONDS = 20


def after_music(speech: np.ndarray, music: np.ndarray) -> np.ndarray:
    """The music is as loud as the caller, and ends where the caller's recording starts."""
    music = music[-HOLD_SECONDS * RATE :]
    return np.concatenate([music * (speech.std() / music.std()), speech])


def main(data: Path, work: Path, model_path: str, detector: str) -> None:
    model = lrtools.load_model(model_path, detector=detector)
    music = pieces(debian_files("test", "music", work))
    clips = speech_files(data / "speech" / "manifest.tsv", "eval")
    right = []
    for number, (path, language) in enumerate(clips.items()):
        speech = read_audio(path)
        call = after_music(speech, music[number % len(music)])
        answers = [
            model.identify(speech, RATE),
            model.identify(call, RATE),
            model.identify(call, RATE, max_speech=5),
        ]
        right.append([answer.language == language for answer in answers])
    print_header("detector", "alone", "after music", "after music, with --max-speech 5")
    print_row(detector, *(f"{100 * share:.1f} %" for share in np.mean(right, axis=0)))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), *sys.argv[3:])
