"""Fuse the SVMs with a ridge regression and with Whisper's detection, over one list of languages.

    python fuse_with_detection.py DATA EXP

It reads EXP/{encoder,decoder}/final.svm, and writes EXP/{encoder,decoder,detection}/all.classifier
and EXP/final.cal. The fusion learns from the dev set and from held-out speakers of Common Voice.
These cover only some of the languages, which offsets of their own would favour. So it has a weight
per system, and one offset for all the languages that Whisper knows.
"""

import sys
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np
from vectors import PARTS, Vectors, read_vectors, subset, train_svms

from lrtools.adaptation.ridge import Ridge
from lrtools.formats.encoder_store import StoredEncoder
from lrtools.formats.model_file import unpack_model, write_model
from lrtools.formats.record import Record
from lrtools.formats.ubm import array_digest
from lrtools.languages import find_language, three_letter_code
from lrtools.scores.calibration.model import Calibration
from lrtools.scores.calibration.regression import flat_prior_weights, minimise_cross_entropy
from lrtools.scores.linear import LinearClassifier
from lrtools.settings.classifier import SvmSettings
from lrtools.settings.encoder import EncoderSettings
from lrtools.stages.calibration import KIND as CALIBRATION_KIND
from lrtools.stages.scores import CLASSIFIER_KIND
from lrtools.subsystem.stand_ins import standard_units

UNTRAINED_SCORE = -1.0  # An SVM's margin for wrong languages, so the detection must speak for these
# Confidence falls in proportion for less speech than this, which few of the fusion's clips have.
SURE_SECONDS = 2.0
HELD_OUT_SPEAKERS = 150
# Users bring other sources than the training one, as the dev set does, so that counts for more.
# But only Common Voice has trials of languages that Whisper lacks.
COMMON_VOICE_SHARE = 0.33
TRAINED_PARTS = PARTS[:2]


def widened(svm: LinearClassifier, languages: tuple[str, ...]) -> LinearClassifier:
    rows = np.searchsorted(languages, svm.languages)
    weights = np.zeros((len(languages), svm.weights.shape[1]), np.float32)
    biases = np.full(len(languages), UNTRAINED_SCORE)
    weights[rows], biases[rows] = svm.weights, svm.biases
    return LinearClassifier(languages, weights, biases)


def detection_classifier(
    train: Vectors, detected: list[str], languages: tuple[str, ...]
) -> LinearClassifier:
    """A language's score is Whisper's log-probability of it.

    For a language that Whisper lacks, it is minus the Kullback-Leibler divergence from Whisper's
    mean posterior over that language's training clips. The first is a special case of this.
    """
    profiles = []
    for language in languages:
        if language in detected:
            profiles.append(np.array(detected) == language)
        else:
            own = train.parts["detection"][train.languages == language]
            profiles.append(np.exp(own).mean(axis=0))
    weights = np.array(profiles, np.float32)
    entropies = -np.sum(weights * np.log(np.maximum(weights, 1e-30)), axis=1, dtype=np.float64)
    return LinearClassifier(languages, weights, entropies)


def joint_ridge(train: Vectors, languages: tuple[str, ...]) -> list[LinearClassifier]:
    """A ridge regression on both vectors together, as two classifiers whose scores add up.

    It is less accurate than the SVMs on the training sources, and more so on others.
    """
    parts = [train.parts[part] for part in TRAINED_PARTS]
    joined, units = np.hstack(parts), standard_units(parts)
    mean = joined.mean(axis=0)
    row_weights = flat_prior_weights(np.unique(train.languages, return_inverse=True)[1])
    targets = np.equal.outer(train.languages, languages).astype(float)
    ridge = Ridge((joined - mean) / units, targets, row_weights)
    weights = ridge.weights / units
    biases = ridge.biases - weights @ mean
    halves = np.hsplit(weights, [parts[0].shape[1]])
    return [LinearClassifier(languages, own, biases / 2) for own in halves]


@dataclass(frozen=True)
class Systems:
    svms: list[LinearClassifier]  # One for each of the trained parts
    ridge: list[LinearClassifier]  # The same
    detection: LinearClassifier
    is_detected: np.ndarray  # By language

    def scores(self, vectors: Vectors) -> np.ndarray:
        """Utterances x (two SVMs, the ridge regression, the detection, the offset) x languages."""
        parts = [vectors.parts[part] for part in TRAINED_PARTS]
        svms = [one.score(own) for one, own in zip(self.svms, parts, strict=True)]
        ridge = sum(one.score(own) for one, own in zip(self.ridge, parts, strict=True))
        detection = self.detection.score(vectors.parts["detection"])
        offset = np.broadcast_to(self.is_detected, detection.shape)
        return np.stack([*svms, ridge, detection, offset], axis=1)

    def fused(self, scales: np.ndarray) -> list[LinearClassifier]:
        """One classifier per part. Their scores add up to the fused log-likelihoods."""
        *svm_scales, ridge_scale, detection_scale, offset = scales.tolist()
        languages, fused = self.detection.languages, []
        for svm, ridge, scale in zip(self.svms, self.ridge, svm_scales, strict=True):
            weights = scale * svm.weights + ridge_scale * ridge.weights
            biases = scale * svm.biases + ridge_scale * ridge.biases
            fused.append(LinearClassifier(languages, weights, biases))
        biases = detection_scale * self.detection.biases + offset * self.is_detected
        return [
            *fused,
            LinearClassifier(languages, detection_scale * self.detection.weights, biases),
        ]


def fit_scales(
    scores: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """`scores` is utterances x systems x languages. By default all utterances count equally."""
    num_systems = scores.shape[1]
    return minimise_cross_entropy(
        lambda scales: scales @ scores,
        lambda errors: np.einsum("ukl,ul->k", scores, errors),
        lambda scales: 1e-3 * scales,
        np.zeros(num_systems),
        labels,
        np.ones(len(labels)) if weights is None else weights,
        num_positive=num_systems,
    )


def held_out_trials(
    train: Vectors, systems: Systems, settings: SvmSettings
) -> tuple[np.ndarray, np.ndarray]:
    """Scores and languages of some Common Voice speakers, from systems trained without them."""
    speakers = np.unique(train.speakers[~train.is_fleurs])
    chosen = np.random.default_rng(0).choice(speakers, HELD_OUT_SPEAKERS, replace=False)
    is_held_out = np.isin(train.speakers, chosen)
    taught, test = subset(train, ~is_held_out), subset(train, is_held_out)
    languages = systems.detection.languages
    svms = [
        widened(train_svms(taught.parts[part], taught.languages, settings), languages)
        for part in TRAINED_PARTS
    ]
    without = replace(systems, svms=svms, ridge=joint_ridge(taught, languages))
    return without.scores(test), test.languages


def main(data: str, exp: str) -> None:
    train, dev = (read_vectors(data, exp, name) for name in ("train", "dev"))
    trained = sorted(set(train.languages.tolist()))
    encoder = StoredEncoder(
        msgspec.convert(train.lineages["detection"]["encoder"], EncoderSettings)
    )
    codes = encoder.architecture.languages
    detected = [find_language(code, trained) or three_letter_code(code) for code in codes]
    languages = tuple(sorted({*trained, *detected}))

    paths = [Path(exp, part, "final.svm") for part in TRAINED_PARTS]
    svms = [unpack_model(one.read_bytes(), one, CLASSIFIER_KIND, LinearClassifier) for one in paths]
    settings = msgspec.convert(svms[0].record.settings, SvmSettings)
    systems = Systems(
        [widened(svm.model, languages) for svm in svms],
        joint_ridge(train, languages),
        detection_classifier(train, detected, languages),
        np.isin(languages, detected),
    )
    held_out_scores, held_out_languages = held_out_trials(train, systems, settings)
    scores = np.concatenate([systems.scores(dev), held_out_scores])
    labels = np.searchsorted(languages, np.append(dev.languages, held_out_languages))
    counts = np.array([len(dev.languages), len(held_out_languages)])
    shares = np.array([1 - COMMON_VOICE_SHARE, COMMON_VOICE_SHARE])
    scales = fit_scales(scores, labels, np.repeat(shares * counts.sum() / counts, counts))

    lineages = []
    for part, classifier in zip(PARTS, systems.fused(scales), strict=True):
        lineages.append(train.lineages[part] | {"classifier": array_digest(classifier.biases)})
        record = Record("recipes/world", None, lineages[-1])
        write_model(Path(exp, part, "all.classifier"), CLASSIFIER_KIND, classifier, record)
    ones, offsets = np.ones((1, len(PARTS))), np.zeros((1, len(languages)))
    calibration = Calibration(languages, ones, offsets, knots=np.array([SURE_SECONDS]))
    record = Record("recipes/world", None, {"systems": lineages})
    write_model(Path(exp, "final.cal"), CALIBRATION_KIND, calibration, record)
    print(f"{len(languages)} languages; the weights of the two SVMs, the ridge regression and the")
    print(f"detection, and the offset: {scales.round(2)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
