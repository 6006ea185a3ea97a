"""A transformed system's folder: a transform and an SVM per language, and an index of them."""

import logging
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath
from lrtools.formats.model_file import Stored, read_model, write_model
from lrtools.formats.record import Lineage, Record, digest
from lrtools.formats.scores import write_scores
from lrtools.formats.table import Entry, Table
from lrtools.formats.ubm import array_digest, read_ubm
from lrtools.runtime.processes import map_each
from lrtools.scores.linear import LinearClassifier
from lrtools.settings.classifier import TransformSettings
from lrtools.settings.pooling import SupervectorSettings
from lrtools.stages.inputs import entry_bytes, features_for, joint_lineage
from lrtools.stages.scores import CLASSIFIER_KIND
from lrtools.stages.supervectors import supervector_lineage
from lrtools.transform.model import FeatureTransform, TransformedScorer, TransformedSystem
from lrtools.vectors.gmm.model import Gmm

log = logging.getLogger(__name__)

KIND = "transform"
INDEX_KIND = "transformed-system"
INDEX_NAME = "system.lrt"


@dataclass(frozen=True)
class SystemIndex:
    iteration: int
    supervector: SupervectorSettings
    transforms: dict[str, str]  # Each language's transform, by its digest


def _path(folder: AnyPath, language: str, suffix: str) -> Path:
    """A label never leaves the folder: `../z` becomes `%2E.%2Fz`."""
    return Path(folder, re.sub(r"^\.|[/\\%]", lambda m: f"%{ord(m[0]):02X}", language) + suffix)


def read_transform(path: AnyPath, ubm: Stored[Gmm]) -> Stored[FeatureTransform]:
    stored = read_model(path, KIND, FeatureTransform)
    joint_lineage(ubm, stored)
    rows = (2 * stored.model.context + 1) * ubm.model.num_components
    if stored.model.shifts.shape != (rows, ubm.model.dimension):
        raise LrtoolsError(f"{path} does not fit {ubm.name}; use the UBM that it was trained with")
    return stored


def write_system(
    folder: AnyPath,
    iteration: int,
    parts: Sequence[tuple[FeatureTransform, LinearClassifier]],
    settings: TransformSettings,
    lineage: Lineage,
) -> None:
    """The index goes last, so that a mixture of two runs' files is never taken for a system."""
    supervector, digests = SupervectorSettings(relevance=settings.relevance), {}
    for transform, classifier in parts:
        (language,) = classifier.languages
        digests[language] = array_digest(transform.shifts)
        own = lineage | {"transform": digests[language]}
        record = Record("train-feat-transform", settings, own)
        write_model(_path(folder, language, ".transform"), KIND, transform, record)
        record = Record("train-feat-transform", settings, own | supervector_lineage(supervector))
        write_model(_path(folder, language, ".svm"), CLASSIFIER_KIND, classifier, record)
    index = SystemIndex(iteration, supervector, digests)
    record = Record("train-feat-transform", settings, lineage)
    write_model(Path(folder, INDEX_NAME), INDEX_KIND, index, record)


def read_system(folder: AnyPath, ubm: Stored[Gmm]) -> Stored[TransformedSystem]:
    """The system that `train-feat-transform` left in a folder, checked against its index."""
    index = read_model(Path(folder, INDEX_NAME), INDEX_KIND, SystemIndex)
    transforms, classifiers = [], []
    for language, expected in index.model.transforms.items():
        transform = read_transform(_path(folder, language, ".transform"), ubm)
        classifier = read_model(_path(folder, language, ".svm"), CLASSIFIER_KIND, LinearClassifier)
        joint_lineage(transform, classifier)
        is_listed = transform.lineage.get("transform") == expected
        if not is_listed or classifier.model.languages != (language,):
            raise LrtoolsError(
                f"{transform.name} and {classifier.name} are not the pair that {index.name} lists "
                f"for {language}; run train-feat-transform again"
            )
        transforms.append(transform.model)
        classifiers.append(classifier.model)
    stacked = LinearClassifier(
        tuple(index.model.transforms),
        np.concatenate([classifier.weights for classifier in classifiers]),
        np.concatenate([classifier.biases for classifier in classifiers]),
    )
    lineage = joint_lineage(ubm, index) | supervector_lineage(index.model.supervector)
    lineage["transform"] = digest(*map(str.encode, index.model.transforms.values()))
    lineage["classifier"] = array_digest(stacked.biases)
    system = TransformedSystem(index.model.supervector, tuple(transforms), stacked)
    return Stored(str(folder), system, lineage)


def score_transformed(ubm_path: str, folder: str, feats: str, output: str) -> None:
    ubm, table = read_ubm(ubm_path), Table(feats)
    system = read_system(folder, ubm)
    scorer = TransformedScorer(ubm.model, system.model)

    def score_one(entry: Entry) -> Entry:
        key, frames = entry
        return key, scorer([frames])[0]

    record = Record("score-transformed", None, joint_lineage(ubm, system, table))
    rows = map_each(score_one, features_for(ubm, table), entry_bytes)
    languages = system.model.classifier.languages
    count = write_scores(output, languages, rows, record)
    log.info("%d utterances, %d languages", count, len(languages))
