"""What each ingredient adds, by cross-validation over the train and dev speakers.

    python ingredients.py CORPUS INGREDIENTS_TOML DIR

Writes DIR/figures.json. Fusions are made from the held-out scores that `train` leaves behind.
"""

import json
import sys
from pathlib import Path

import numpy as np

import lrtools
from lrtools.formats.lists import write_lines
from lrtools.formats.model_file import read_model
from lrtools.training.forecast import calibrate_and_forecast
from lrtools.training.rows import Rows
from lrtools.training.subsystem import Trained

STEPS = {
    "KL supervector, SDC 7-1-3-7, relevance 16": "kl",
    "GUMI in its place": "gumi",
    "+ variances in the supervector": "variances",
    "+ relevance 4": "relevance",
    "+ SDC 7-1-3-4 (**A**)": "span",
    "A with nuisance attribute projection, 8 directions": "nap",
    "A with a Gaussian back end for the SVM": "gaussian",
}
AUGMENTED = {
    "A, trained also on copies at 0.9 and 1.1 times the speed": ["speed0.9", "speed1.1"],
    "A, trained also on noisy and on telephone copies": ["noise15", "telephone"],
}
FUSED = {
    "A with the frames of three speeds pooled": "sdc",
    "+ fused with 130 ms trajectories at three speeds": "short",
    "+ fused with pitch": "pitch",
    "+ fused with prosody alone": "prosody",
    "+ fused with 210 ms trajectories": "long",
    "+ fused with syllables (`best`)": "syllable",
}


def fused(work, names):
    rows = read_model(work / "rows", "rows", Rows).model
    parts = [read_model(work / f"{name}.subsystem", "subsystem", Trained).model for name in names]
    held_out = np.concatenate([part.held_out for part in parts], axis=1)
    return calibrate_and_forecast(rows, held_out, rows.classes, 0)[1]


def main(corpus, preset, folder):
    folder, figures = Path(folder), {}
    lrtools.train(corpus, folder / "steps.model", preset=preset, work_dir=folder / "steps")
    figures |= {label: fused(folder / "steps", [name]) for label, name in STEPS.items()}

    (span,) = (line for line in Path(preset).read_text().splitlines() if '"span"' in line)
    for label, copies in AUGMENTED.items():
        write_lines(
            folder / "one.toml", [f"augment = {json.dumps(copies)}", f"subsystem = [{span}]"]
        )
        figures[label] = lrtools.train(
            corpus, folder / "one.model", preset=str(folder / "one.toml")
        ).expected

    lrtools.train(corpus, folder / "best.model", preset="best", work_dir=folder / "best")
    for count, label in enumerate(FUSED, 1):
        figures[label] = fused(folder / "best", list(FUSED.values())[:count])
    write_lines(folder / "figures.json", [json.dumps(figures)])


if __name__ == "__main__":
    main(*sys.argv[1:])
