"""Giving a model with an encoder the class OTHER, with no data from the user."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from lrtools.answers.model import OTHER, ModelContents
from lrtools.formats.encoder_store import StoredEncoder
from lrtools.formats.model_file import read_model
from lrtools.formats.shipped import find_background
from lrtools.formats.table import Table
from lrtools.scores.unknown import mean_posteriors, score_levels
from lrtools.settings.pooling import MomentSettings
from lrtools.subsystem.frames import EncoderSource
from lrtools.subsystem.open_set import BACKGROUND_KIND, Background, OpenSet, Reference, fused_scores
from lrtools.training.held_out import HeldOut
from lrtools.training.poolings import plan_pooling
from lrtools.training.subsystems import SubsystemPlan
from lrtools.training.work_dir import update_list

# For an encoder that has no background, so that Whisper's detection is the only reference.
# recipes/world/local/fit_background.py prints them; these are the mean of base's and small's.
_DETECTION_ONLY_WEIGHTS = np.array([-7.05, -0.7, 3.7, 0.93, 9.76])
_PIECES_PER_LANGUAGE = 200


@dataclass(frozen=True)
class OpenSetPlan:
    references: tuple[Reference, ...]
    weights: np.ndarray
    folder: Path

    def vector_plans(self) -> list[SubsystemPlan]:
        """The references' vectors come from the same pass as the subsystems' do."""
        pooling = plan_pooling(MomentSettings(deviation=False), self.folder)
        return [
            SubsystemPlan("reference", self.folder, one.frames, one.frames.costs(), pooling, {})
            for one in self.references
        ]


def plan_open_set(subsystems: Sequence[SubsystemPlan], folder: Path) -> OpenSetPlan | None:
    """None if no subsystem has an encoder that can detect languages."""
    encoders = [one.source.settings for one in subsystems if isinstance(one.source, EncoderSource)]
    if not encoders or not StoredEncoder(encoders[0]).architecture.languages:
        return None
    decoder = msgspec.structs.replace(encoders[0], part="decoder", layers=None)
    detection = Reference(EncoderSource(msgspec.structs.replace(decoder, part="detection")))
    if not (path := find_background(decoder.digest)):
        return OpenSetPlan((detection,), _DETECTION_ONLY_WEIGHTS, folder)
    background = read_model(path, BACKGROUND_KIND, Background).model
    references = detection, Reference(EncoderSource(decoder), background.classifier)
    return OpenSetPlan(references, background.weights, folder)


def with_open_set(
    model: ModelContents, plan: OpenSetPlan, vectors: Sequence[Mapping[str, str]], held_out: HeldOut
) -> ModelContents:
    """`vectors` has the lines of an scp for each of the plan's references."""
    rows = [
        row
        for row, entry in enumerate(held_out.entries)
        if not entry.copy and entry.piece.rank < _PIECES_PER_LANGUAGE
    ]
    entries = [held_out.entries[row] for row in rows]
    labels = np.searchsorted(held_out.classes, [entry.language for entry in entries])
    profiles = []
    for reference, locations in zip(plan.references, vectors, strict=True):
        path = plan.folder / f"{reference.frames.settings.part}.scp"
        table = Table(update_list(path, {entry.key: locations[entry.key] for entry in entries}))
        by_key = dict(table.vectors())
        posteriors = reference.posteriors(np.array([by_key[entry.key] for entry in entries]))
        profiles.append(mean_posteriors(posteriors, labels))

    in_set = np.array([entry.language != OTHER for entry in entries])
    fused = fused_scores(model.calibration, held_out.scores[rows][in_set])
    levels = score_levels(fused, labels[in_set])
    open_set = OpenSet(plan.references, tuple(profiles), levels, plan.weights)
    return replace(model, has_other=True, open_set=open_set)
