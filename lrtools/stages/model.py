"""Joining trained parts into a model. Their records say which belong together."""

import os
from collections.abc import Sequence
from itertools import groupby
from pathlib import Path

import msgspec

from lrtools.answers.model import ModelContents
from lrtools.errors import LrtoolsError
from lrtools.formats.file_kinds import kind_of
from lrtools.formats.files import open_input
from lrtools.formats.model_file import Stored, read_model, unpack_model
from lrtools.formats.record import Lineage, require_same_lineage
from lrtools.formats.ubm import array_digest, read_ubm
from lrtools.scores.calibration.model import Calibration
from lrtools.scores.linear import LinearClassifier
from lrtools.settings.pooling import MomentSettings, SupervectorSettings
from lrtools.stages import ivectors, phi
from lrtools.stages.calibration import KIND as CALIBRATION_KIND
from lrtools.stages.calibration import read_calibration
from lrtools.stages.pooling import IvectorParts, MomentParts, PoolingParts, SupervectorParts
from lrtools.stages.scores import CLASSIFIER_KIND
from lrtools.subsystem.frames import FrameSource, source_of
from lrtools.subsystem.trained import PooledSubsystem, Subsystem, TransformedSubsystem
from lrtools.transform.files import INDEX_NAME, read_system

# The kinds of file that a classifier's record can name: the key there, and a name for people
_INGREDIENTS = {
    "ubm": ("ubm", "UBM"),
    phi.KIND: ("phi", "Φ"),
    ivectors.KIND: ("ivector", "i-vector extractor"),
}


def _lineage_of(path: str) -> Lineage:
    if kind_of(path) == "ubm":
        return read_ubm(path).lineage
    with open_input(path) as stream:
        return unpack_model(stream.read(), path, None, object).record.lineage


class _Parts:
    """The given files, sorted by their kind."""

    def __init__(self, paths: Sequence[str]) -> None:
        self.calibrations: list[str] = []
        self.classifiers: list[str] = []  # Files, and the folders of transformed systems
        self._ingredients: dict[tuple[str, str], str] = {}
        for path in paths:
            if not os.path.exists(path):
                raise LrtoolsError(f"{path} does not exist; check the path")
            kind = CLASSIFIER_KIND if os.path.isdir(path) else kind_of(path)
            if kind == CALIBRATION_KIND:
                self.calibrations.append(path)
            elif kind == CLASSIFIER_KIND:
                self.classifiers.append(path)
            elif kind in _INGREDIENTS:
                key, _ = _INGREDIENTS[kind]
                self._ingredients[key, _lineage_of(path)[key]] = path
            else:
                raise LrtoolsError(
                    f"{path} is not a part of a model; give UBMs, Φ, i-vector extractors, "
                    "classifiers, folders of transforms and one calibration"
                )

    def find(self, kind: str, lineage: Lineage, user: str) -> str:
        key, name = _INGREDIENTS[kind]
        if (key, lineage.get(key)) not in self._ingredients:
            raise LrtoolsError(f"the {name} that {user} was trained with is missing; add its file")
        return self._ingredients[key, lineage[key]]


def _unrecorded(name: str) -> LrtoolsError:
    return LrtoolsError(
        f"{name} does not record how its vectors were made, since they came through a pipe or "
        "from another tool; write the features, statistics and vectors to files, and train it again"
    )


def _source(name: str, lineage: Lineage) -> FrameSource:
    if not (source := source_of(lineage)):
        raise _unrecorded(name)
    return source


def _pooling(name: str, lineage: Lineage, parts: _Parts) -> PoolingParts:
    if lineage.get("transform"):
        raise LrtoolsError(f"{name} needs a feature transform; give the folder of the transforms")
    if "ubm" not in lineage:
        if "moments" not in lineage and "encoder" not in lineage:
            raise _unrecorded(name)
        # Version 0.1.0 recorded no pooling for embeddings, and always took the deviation.
        recorded = lineage.get("moments", {"deviation": True})
        return MomentParts(msgspec.convert(recorded, MomentSettings))
    ubm = parts.find("ubm", lineage, name)
    if "ivector" in lineage:
        return IvectorParts(ubm, parts.find(ivectors.KIND, lineage, name))
    if "supervector" not in lineage:
        raise _unrecorded(name)
    settings = msgspec.convert(lineage["supervector"], SupervectorSettings)
    phi_path = parts.find(phi.KIND, lineage, name) if lineage.get("phi") else None
    return SupervectorParts(ubm, settings, phi_path)


def _read_subsystem(path: str, parts: _Parts) -> Stored[Subsystem]:
    """The subsystem of one classifier, named for the folder that it is in."""
    if os.path.isdir(path):
        lineage = _lineage_of(os.path.join(path, INDEX_NAME))
        ubm = read_ubm(parts.find("ubm", lineage, path))
        system = read_system(path, ubm)
        source = _source(path, system.lineage)
        name = Path(path).resolve().name
        transformed = TransformedSubsystem(name, source, ubm.model, system.model)
        return Stored(path, transformed, system.lineage)
    classifier = read_model(path, CLASSIFIER_KIND, LinearClassifier)
    lineage = classifier.lineage | {"classifier": array_digest(classifier.model.biases)}
    source, pooling = _source(path, lineage), _pooling(path, lineage, parts).read()
    name = Path(path).resolve().parent.name
    return Stored(path, PooledSubsystem(name, source, pooling.model, (classifier.model,)), lineage)


def _in_calibrated_order(
    subsystems: list[Stored[Subsystem]], calibration: Stored[Calibration]
) -> list[Stored[Subsystem]]:
    """A calibration names its classifiers, unless it learnt from cross-validated scores."""
    expected = calibration.lineage["systems"]
    if len(subsystems) != len(expected):
        raise LrtoolsError(
            f"{calibration.name} fuses {len(expected)} classifier(s), but {len(subsystems)} are "
            "given; give those whose scores it was trained on"
        )
    by_digest = {one.lineage["classifier"]: one for one in subsystems}
    digests = [lineage.get("classifier") for lineage in expected]
    if set(digests) == by_digest.keys():
        subsystems = [by_digest[digest] for digest in digests]
    for number, (one, lineage) in enumerate(zip(subsystems, expected, strict=True), 1):
        place = f"system {number} of {calibration.name}"
        require_same_lineage(one.name, one.lineage, place, lineage)
        if lineage.get("classifier") not in (None, one.lineage["classifier"]):
            raise LrtoolsError(
                f"{place} is not the classifier {one.name}; calibrate this one's scores"
            )
        if one.model.classifiers[0].languages != calibration.model.languages:
            raise LrtoolsError(
                f"{one.name} and {calibration.name} differ in their languages; calibrate its scores"
            )
    return subsystems


def _join_twins(subsystems: list[Stored[Subsystem]]) -> tuple[Subsystem, ...]:
    """Neighbouring classifiers of the same vectors become one subsystem."""
    joined = []
    for _, twins in groupby(subsystems, lambda one: one.lineage | {"classifier": None}):
        first, *others = (one.model for one in twins)
        if others:
            classifiers = tuple(one.classifiers[0] for one in (first, *others))
            first = msgspec.structs.replace(first, classifiers=classifiers)
        joined.append(first)
    return tuple(joined)


def pack_model(paths: Sequence[str]) -> ModelContents:
    parts = _Parts(paths)
    if len(parts.calibrations) != 1:
        raise LrtoolsError(
            f"a model needs one calibration, but {len(parts.calibrations)} are given; "
            "'calibrate train' makes it"
        )
    calibration = read_calibration(parts.calibrations[0])
    if len(calibration.model.groups) > 1 and calibration.model.nominal_seconds is None:
        raise LrtoolsError(
            f"{calibration.name} is by group, and a model cannot tell a file's group; "
            "calibrate with no groups, or with groups that are durations in seconds"
        )
    stored = [_read_subsystem(path, parts) for path in parts.classifiers]
    stored = _in_calibrated_order(stored, calibration)
    subsystems = _join_twins(stored)
    sample_rate = max(one.frames.settings.sample_rate for one in subsystems)
    detector = stored[0].lineage.get("detector", "trained")
    return ModelContents(subsystems, calibration.model, sample_rate, detector)
