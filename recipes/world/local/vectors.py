"""What the local scripts share: the vectors of earlier stages, and SVMs on a part of them."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lrtools.formats.lists import read_list
from lrtools.formats.record import Lineage
from lrtools.formats.table import Table
from lrtools.scores.linear import LinearClassifier
from lrtools.scores.svm import fit_svms
from lrtools.settings.classifier import SvmSettings

PARTS = ("encoder", "decoder", "detection")


@dataclass(frozen=True)
class Vectors:
    """The utterances of one set that have speech, listed by speaker."""

    parts: dict[str, np.ndarray]
    lineages: dict[str, Lineage]
    languages: np.ndarray
    speakers: np.ndarray

    @property
    def is_fleurs(self) -> np.ndarray:
        return np.char.startswith(self.speakers, "fleurs")


def read_vectors(data: str, exp: str, name: str) -> Vectors:
    languages, speakers = (read_list(Path(data, name, file)) for file in ("utt2lang", "utt2spk"))
    tables = {part: Table(str(Path(exp, part, f"{name}.scp"))) for part in PARTS}
    by_key = {part: dict(table.vectors()) for part, table in tables.items()}
    keys = [key for key in sorted(speakers, key=speakers.get) if by_key["encoder"][key].any()]
    return Vectors(
        {part: np.array([own[key] for key in keys]) for part, own in by_key.items()},
        {part: table.lineage for part, table in tables.items()},
        np.array([languages[key] for key in keys]),
        np.array([speakers[key] for key in keys]),
    )


def train_svms(
    vectors: np.ndarray, languages: np.ndarray, settings: SvmSettings
) -> LinearClassifier:
    names, labels = np.unique(languages, return_inverse=True)
    ((weights, biases),) = fit_svms(vectors, labels, np.ones((1, len(labels)), bool), settings)
    return LinearClassifier(tuple(names.tolist()), weights.astype(np.float32), biases)


def subset(vectors: Vectors, rows: np.ndarray) -> Vectors:
    parts = {part: own[rows] for part, own in vectors.parts.items()}
    return Vectors(parts, vectors.lineages, vectors.languages[rows], vectors.speakers[rows])
