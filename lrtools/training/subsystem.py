"""Training one subsystem, and scoring each view with a classifier that did not see its fold."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from itertools import chain

import msgspec
import numpy as np

from lrtools.answers.model import GmmVectors, Subsystem
from lrtools.formats.table import Entry
from lrtools.frames.front_end import FrontEnd
from lrtools.runtime.processes import map_each, map_in_batches
from lrtools.runtime.progress import progress
from lrtools.scores.linear import stack_vectors
from lrtools.scores.svm import evening_gains
from lrtools.scores.training import ClassifierTrainer
from lrtools.settings import FRAMES_PER_SECOND
from lrtools.settings.preset import SubsystemSettings
from lrtools.stages.inputs import entry_bytes
from lrtools.stages.phi import fit_phi
from lrtools.stages.ubm import fit_ubm
from lrtools.training.extraction import Extracted
from lrtools.training.rows import Rows
from lrtools.vectors.ivector import fit_ivectors

log = logging.getLogger(__name__)

FRAMES_A_COMPONENT = 400
PIECES_AN_IVECTOR_DIMENSION = 10


@dataclass(frozen=True)
class Trained:
    subsystem: Subsystem
    held_out: np.ndarray  # rows x classifiers x classes


def num_components(settings: SubsystemSettings, speech_seconds: float) -> int:
    """The preset's number, or the power of two that the speech can support if that is less."""
    supported = max(1, int(speech_seconds * FRAMES_PER_SECOND / FRAMES_A_COMPONENT))
    return min(settings.ubm.num_components, 1 << (supported.bit_length() - 1))


def _fit_gmm(
    settings: SubsystemSettings, read: Callable[[], Iterator[Entry]], rows: Rows
) -> GmmVectors:
    size = num_components(settings, rows.speech_seconds[rows.is_whole].sum())
    ubm = fit_ubm(read, "the corpus", msgspec.structs.replace(settings.ubm, num_components=size))
    gmm = GmmVectors(FrontEnd.build(settings.front_end), ubm, settings.supervector)

    def stats() -> Iterator[np.ndarray]:
        return map_each(
            lambda entry: gmm.aligner.accumulate(entry[1], False)[0], read(), entry_bytes
        )

    if settings.ivector:
        supported = max(2, int(rows.is_whole.sum()) // PIECES_AN_IVECTOR_DIMENSION)
        rank = min(settings.ivector.dimension, supported)
        sized = msgspec.structs.replace(settings.ivector, dimension=rank)
        return replace(gmm, total_variability=fit_ivectors(ubm, stats, sized))
    if settings.phi:  # By utterance: pooled by language, Φ would tell the folds their labels.
        return replace(gmm, phi=fit_phi(ubm, stats, "the corpus", settings.phi))
    return gmm


def train_subsystem(settings: SubsystemSettings, extracted: Extracted, rows: Rows) -> Trained:
    def read(keys: set[str]) -> Iterator[Entry]:
        table = extracted.entries(settings.encoder or settings.front_end)
        return ((key, array) for key, array in table if key in keys)

    gmm, arrays = None, (array for _, array in read(set(rows.keys)))
    found: Iterator[np.ndarray] = arrays
    if not settings.encoder:
        whole = {key for key, is_whole in zip(rows.keys, rows.is_whole, strict=True) if is_whole}
        gmm = _fit_gmm(settings, lambda: read(whole), rows)
        found = chain.from_iterable(map_in_batches(gmm.of_features, arrays, lambda x: x.nbytes))
    vectors = stack_vectors(progress(found, "vectors", len(rows.keys)), len(rows.keys))

    classifiers, held_out = [], []
    for number, kind in enumerate(settings.classifiers, 1):
        own = vectors if number == len(settings.classifiers) else vectors.copy()
        trainer = ClassifierTrainer(own, rows.classes, rows.labels, getattr(settings, kind))
        scores, classifier = trainer.held_out_scores(rows.folds), trainer.fit()
        gains = evening_gains(scores, rows.labels) if kind == "svm" else np.ones(len(rows.classes))
        held_out.append(scores * gains)
        classifiers.append(classifier.scaled(gains))
    subsystem = Subsystem(settings.name, tuple(classifiers), gmm, settings.encoder)
    return Trained(subsystem, np.stack(held_out, axis=1))
