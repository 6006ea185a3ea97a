"""Add to a packed model its languages' names, its notes, and the stand-ins that `adapt` needs.

    python finish_model.py DATA EXP NOTES NAME

It reads EXP/packed.model and the TOML file NOTES, and writes EXP/final.model.
"""

import sys
import tomllib
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from vectors import Vectors, read_vectors

from lrtools.answers.model import ModelContents, read_contents, write_contents
from lrtools.formats.record import Record
from lrtools.languages import english_name
from lrtools.subsystem.stand_ins import make_stand_ins


def by_evidence(languages: tuple[str, ...], train: Vectors, weights: np.ndarray) -> dict:
    """The languages that rest on one source or on little data. `weights` are the detection's."""
    detected = set(np.array(languages)[np.count_nonzero(weights, axis=1) == 1].tolist())
    is_fleurs = train.is_fleurs
    fleurs, common_voice = (set(train.languages[rows].tolist()) for rows in (is_fleurs, ~is_fleurs))
    return {
        "Whisper's detection alone, with no training clips": sorted(
            detected - fleurs - common_voice
        ),
        "13 sentences of FLEURS alone": sorted(fleurs - common_voice - detected),
        "a few minutes of Common Voice alone": sorted(common_voice - fleurs - detected),
    }


def in_half_precision(model: ModelContents) -> ModelContents:
    """It halves the file, and changes a score by about a thousandth."""
    subsystems = []
    for subsystem in model.subsystems:
        (classifier,) = subsystem.classifiers
        halved = replace(classifier, weights=classifier.weights.astype(np.float16))
        subsystems.append(msgspec.structs.replace(subsystem, classifiers=(halved,)))
    return replace(model, subsystems=tuple(subsystems))


def main(data: str, exp: str, notes_path: str, name: str) -> None:
    model, train = read_contents(Path(exp, "packed.model")), read_vectors(data, exp, "train")
    notes = tomllib.loads(Path(notes_path).read_text(encoding="utf-8"))
    detection = model.subsystems[2].classifiers[0].weights
    vectors = {0: train.parts["encoder"], 1: train.parts["decoder"]}
    model = replace(
        model,
        detector="trained",
        language_names={language: english_name(language) for language in model.languages},
        about={
            "little evidence": by_evidence(model.languages, train, detection),
            "made from": notes["made-from"],
            "accuracy": notes[name],
        },
        stand_ins=make_stand_ins(vectors, train.languages.tolist(), seed=0),
    )
    write_contents(Path(exp, "final.model"), in_half_precision(model), Record("recipes/world"))


if __name__ == "__main__":
    main(*sys.argv[1:])
