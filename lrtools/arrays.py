"""The mathematics, with arrays in and arrays out. The names in `__all__` are stable.

Each function calls what the command of its name does, and takes that command's settings as keyword
arguments, such as `num_components=512`.
"""

import os
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from lrtools.audio.decode import open_sound
from lrtools.audio.mono import mono_blocks
from lrtools.errors import LrtoolsError
from lrtools.evaluation.of_scores import assess_systems, check_languages
from lrtools.formats import scores as score_files
from lrtools.formats import table_writer
from lrtools.formats import ubm as ubm_files
from lrtools.formats.files import AnyPath
from lrtools.formats.lists import read_list
from lrtools.formats.record import Record
from lrtools.formats.scores import read_scores
from lrtools.formats.table import Table
from lrtools.frames.front_end import FrontEnd, Signal, join_blocks
from lrtools.metrics.outcome import Outcome
from lrtools.scores.calibration.llr import detection_llrs
from lrtools.scores.calibration.model import Calibration
from lrtools.scores.linear import LinearClassifier
from lrtools.scores.svm import fit_svms
from lrtools.settings import Settings, checked
from lrtools.settings.calibration import CalibrationSettings
from lrtools.settings.classifier import SvmSettings
from lrtools.settings.front_end import Detector, FrontEndSettings
from lrtools.settings.phi import PhiSettings
from lrtools.settings.pooling import SupervectorSettings
from lrtools.settings.ubm import UbmSettings
from lrtools.stages.calibration import DevelopmentSet, fit_by_group
from lrtools.stages.inputs import number_languages
from lrtools.stages.phi import fit_phi, fit_phi_by_language
from lrtools.stages.ubm import fit_ubm
from lrtools.utterance import Recording, Utterance
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.gmm.posteriors import Aligner
from lrtools.vectors.supervector import MapAdapter

__all__ = [
    "Calibration",
    "Gmm",
    "LinearClassifier",
    "acc_stats",
    "compute_sdc",
    "detection_llrs",
    "estimate_phi",
    "eval_eer",
    "map_adapt",
    "read_audio",
    "read_list",
    "read_scores",
    "read_table",
    "read_ubm",
    "train_calibration",
    "train_svm",
    "train_ubm",
    "write_scores",
    "write_table",
    "write_ubm",
]

Group = TypeVar("Group", bound=Settings)

_RECORD = Record("lrtools.arrays")


def _settings(group: type[Group], options: Mapping[str, Any]) -> Group:
    return checked({name.replace("_", "-"): value for name, value in options.items()}, group)


def _array(
    values: ArrayLike, name: str, *shape: int | None, dtype: type = np.float32
) -> np.ndarray:
    """`values` as finite numbers of a shape, in which None stands for any size."""
    wanted = " x ".join("any" if size is None else str(size) for size in shape)
    try:
        array: np.ndarray = np.asarray(values, dtype)
    except (TypeError, ValueError) as error:
        raise LrtoolsError(f"{name} must be numbers of the shape {wanted} ({error})") from error
    sizes_fit = all(size in (None, found) for size, found in zip(shape, array.shape, strict=False))
    if array.ndim != len(shape) or not sizes_fit:
        raise LrtoolsError(f"{name} must have the shape {wanted}, not {array.shape}")
    if not np.isfinite(array).all():
        raise LrtoolsError(f"{name} must hold no NaN or infinity")
    return array


def _names(values: Iterable[object], name: str, count: int) -> np.ndarray:
    names = np.array([str(value) for value in values], object)
    if len(names) != count:
        raise LrtoolsError(f"there are {len(names)} {name} for {count} utterances; give one each")
    return names


def _frames(values: ArrayLike, dimension: int | None) -> np.ndarray:
    """An utterance with no speech has no frames, and so no dimension."""
    return _array(values, "the features", None, dimension if np.size(values) else None)


def _stats(values: ArrayLike, ubm: Gmm) -> np.ndarray:
    return _array(values, "the statistics", None, ubm.num_components, 1 + 2 * ubm.dimension)


def read_audio(path: AnyPath, rate: int = 8000) -> np.ndarray:
    """Mono samples at `rate`, from any file that the commands read."""
    recording = Recording(os.fspath(path))
    with open_sound(recording) as sound:
        return join_blocks(mono_blocks(sound, Utterance(recording.location, recording), rate))


def compute_sdc(
    samples: ArrayLike, rate: int, detector: Detector = "trained", **options: Any
) -> np.ndarray:
    """Speech frames x dimensions, from mono samples between -1 and 1."""
    settings = _settings(FrontEndSettings, options)
    if detector not in get_args(Detector) or not rate > 0:
        raise LrtoolsError("the detector must be 'trained' or 'energy', and the rate above 0")
    if np.asarray(samples).dtype.kind != "f":
        raise LrtoolsError("the samples must be floats between -1 and 1; scale them first")
    signal = Signal(_array(samples, "the samples", None), rate, detector)
    return FrontEnd.build(settings)([signal.at(settings.sample_rate)], detector)


def train_ubm(features: Iterable[ArrayLike], **options: Any) -> Gmm:
    """From one matrix of frames per utterance."""
    settings, entries, dimension = _settings(UbmSettings, options), [], None
    for index, values in enumerate(features):
        if len(frames := _frames(values, dimension)):
            entries.append((str(index), frames))
            dimension = frames.shape[1]
    return fit_ubm(lambda: entries, "the list of features", settings)


def acc_stats(ubm: Gmm, features: Iterable[ArrayLike]) -> np.ndarray:
    """Utterances x components x [N, F, S]."""
    aligner = Aligner(ubm)
    stats = [aligner.accumulate(_frames(frames, ubm.frame_dimension))[0] for frames in features]
    return np.array(stats, np.float32)


def estimate_phi(
    ubm: Gmm, stats: ArrayLike, truths: Iterable[str] | None = None, **options: Any
) -> np.ndarray:
    """Components x dimensions. With each utterance's true language, Φ is by language."""
    settings, matrices = _settings(PhiSettings, options), _stats(stats, ubm)
    if truths is None:
        return fit_phi(ubm, lambda: matrices, "the array of statistics", settings)
    names = _names(truths, "languages", len(matrices))
    languages = {str(index): name for index, name in enumerate(names)}
    entries = zip(languages, matrices, strict=True)
    return fit_phi_by_language(ubm, entries, languages, "the array of statistics", settings)


def map_adapt(
    ubm: Gmm, stats: ArrayLike, phi: ArrayLike | None = None, **options: Any
) -> np.ndarray:
    """One supervector per utterance. With `phi`, the relevance is `ubm.variances / phi**2`."""
    if phi is not None and "relevance" in options:
        raise LrtoolsError("give relevance or phi, not both")
    table = None if phi is None else _array(phi, "phi", *ubm.means.shape, dtype=float)
    adapter = MapAdapter(ubm, _settings(SupervectorSettings, options), table)
    return np.array([adapter(matrix) for matrix in _stats(stats, ubm)])


def train_svm(vectors: ArrayLike, truths: Iterable[str], **options: Any) -> LinearClassifier:
    """One SVM per language, against the rest. Vectors of zeros mean no speech, and are left out."""
    settings, matrix = _settings(SvmSettings, options), _array(vectors, "the vectors", None, None)
    names, spoken = _names(truths, "languages", len(matrix)), matrix.any(axis=1)
    keys = [str(row) for row in np.flatnonzero(spoken)]
    language_of = {str(row): name for row, name in enumerate(names)}
    languages, labels = number_languages(keys, language_of, "the list of languages")
    everything = np.ones((1, len(labels)), bool)
    [(weights, biases)] = fit_svms(matrix[spoken], labels, everything, settings)
    return LinearClassifier(languages, weights.astype(np.float32), biases)


def train_calibration(
    scores: ArrayLike,
    truths: Iterable[str],
    languages: Sequence[str],
    groups: Iterable[str] | None = None,
    **options: Any,
) -> Calibration:
    """From scores of utterances x `languages`, or of utterances x systems x `languages`."""
    settings = _settings(CalibrationSettings, options)
    stacked = np.expand_dims(scores, 1) if np.ndim(scores) == 2 else scores
    values = _array(stacked, "the scores", None, None, len(languages), dtype=float)
    names = _names(truths, "languages", len(values))
    rows = np.flatnonzero(values.any(axis=(1, 2)) & np.isin(names, languages))
    labels = np.array([list(languages).index(name) for name in names[rows]], int)
    dev = DevelopmentSet(list(languages), [str(row) for row in rows], values[rows], labels)
    own_groups = None if groups is None else _names(groups, "groups", len(values))[rows]
    return fit_by_group(dev, "the development set", settings, own_groups, folds=None)


def eval_eer(
    llrs: ArrayLike,
    truths: Iterable[str],
    languages: Sequence[str],
    groups: Iterable[str] | None = None,
    speakers: Iterable[str] | None = None,
    p_targets: Sequence[float] = (),
) -> dict[str, Any]:
    """What `eval-eer --json` prints, for detection LLRs of utterances x `languages`."""
    values = _array(llrs, "the LLRs", None, len(languages), dtype=float)
    names = _names(truths, "languages", len(values))
    check_languages(languages, "the array of LLRs", names.tolist(), "the list of truths")
    if not all(0 < prior < 1 for prior in p_targets):
        raise LrtoolsError("each of p_targets must lie between 0 and 1")
    outcome = Outcome(
        "the array",
        languages,
        np.arange(len(values)),
        names,
        values,
        groups=None if groups is None else _names(groups, "groups", len(values)),
        speakers=None if speakers is None else _names(speakers, "speakers", len(values)),
    )
    return assess_systems([outcome], p_targets)


def _require_one_word(names: Iterable[str]) -> None:
    for name in names:
        if not isinstance(name, str) or name.split() != [name]:
            raise LrtoolsError(f"{name!r} cannot be a name in a table; use a string with no spaces")


def read_table(specifier: AnyPath) -> dict[str, np.ndarray]:
    return dict(Table(os.fspath(specifier)))


def write_table(specifier: AnyPath, arrays: Mapping[str, np.ndarray]) -> None:
    _require_one_word(arrays)
    table_writer.write_table(os.fspath(specifier), arrays.items(), _RECORD)


def write_scores(
    path: AnyPath, utterances: Sequence[str], languages: Sequence[str], scores: ArrayLike
) -> None:
    _require_one_word([*utterances, *languages])
    values = _array(scores, "the scores", len(utterances), len(languages), dtype=float)
    score_files.write_scores(path, languages, zip(utterances, values, strict=True), _RECORD)


def read_ubm(path: AnyPath) -> Gmm:
    return ubm_files.read_ubm(path).model


def write_ubm(path: AnyPath, ubm: Gmm) -> None:
    ubm_files.write_ubm(path, ubm, _RECORD)
