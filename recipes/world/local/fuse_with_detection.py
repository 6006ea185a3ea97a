"""Give the SVMs and Whisper's detection one list of languages, and fit their fusion weights.

    python fuse_with_detection.py DATA EXP

It reads EXP/{encoder,decoder}/final.svm, and writes EXP/{encoder,decoder,detection}/all.classifier
and EXP/final.cal. The fusion learns from the dev set and from held-out speakers of Common Voice.
These cover only some of the languages, which offsets would favour, so it has only a weight per
system.
"""

import sys
from pathlib import Path

import msgspec
import numpy as np
from vectors import PARTS, Vectors, read_vectors, subset, train_svms

from lrtools.formats.encoder_store import StoredEncoder
from lrtools.formats.model_file import read_model, write_model
from lrtools.formats.record import Record
from lrtools.formats.ubm import array_digest
from lrtools.languages import find_language, three_letter_code
from lrtools.scores.calibration.model import Calibration
from lrtools.scores.calibration.regression import minimise_cross_entropy
from lrtools.scores.linear import LinearClassifier
from lrtools.settings.encoder import EncoderSettings
from lrtools.stages.calibration import KIND as CALIBRATION_KIND
from lrtools.stages.scores import CLASSIFIER_KIND

UNTRAINED_SCORE = -1.0  # An SVM's margin for wrong languages, so the detection must speak for these
# Confidence falls in proportion for less speech than this, which few of the fusion's clips have.
SURE_SECONDS = 2.0
HELD_OUT_SPEAKERS = 100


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


def fit_scales(scores: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`scores` is utterances x systems x languages."""
    num_systems = scores.shape[1]
    return minimise_cross_entropy(
        lambda scales: scales @ scores,
        lambda errors: np.einsum("ukl,ul->k", scores, errors),
        lambda scales: 1e-3 * scales,
        np.zeros(num_systems),
        labels,
        np.ones(len(labels)),
        num_positive=num_systems,
    )


def held_out_trials(train: Vectors, detection: LinearClassifier) -> tuple[np.ndarray, np.ndarray]:
    """Scores and languages of some Common Voice speakers, from SVMs that did not hear them."""
    speakers = np.unique(train.speakers[~train.is_fleurs])
    chosen = np.random.default_rng(0).choice(speakers, HELD_OUT_SPEAKERS, replace=False)
    is_held_out = np.isin(train.speakers, chosen)
    taught, test = subset(train, ~is_held_out), subset(train, is_held_out)
    svms = [train_svms(taught.parts[part], taught.languages) for part in PARTS[:2]]
    classifiers = [*(widened(svm, detection.languages) for svm in svms), detection]
    return scores_of(classifiers, test), test.languages


def scores_of(classifiers: list[LinearClassifier], vectors: Vectors) -> np.ndarray:
    pairs = zip(classifiers, PARTS, strict=True)
    return np.stack([classifier.score(vectors.parts[part]) for classifier, part in pairs], axis=1)


def main(data: str, exp: str) -> None:
    train, dev = (read_vectors(data, exp, name) for name in ("train", "dev"))
    trained = sorted(set(train.languages.tolist()))
    encoder = StoredEncoder(
        msgspec.convert(train.lineages["detection"]["encoder"], EncoderSettings)
    )
    codes = encoder.architecture.languages
    detected = [find_language(code, trained) or three_letter_code(code) for code in codes]
    languages = tuple(sorted({*trained, *detected}))

    classifiers, lineages = [], []
    for part in PARTS:
        if part == "detection":
            classifier = detection_classifier(train, detected, languages)
        else:
            svm = read_model(Path(exp, part, "final.svm"), CLASSIFIER_KIND, LinearClassifier)
            classifier = widened(svm.model, languages)
        lineages.append(train.lineages[part] | {"classifier": array_digest(classifier.biases)})
        record = Record("recipes/world", None, lineages[-1])
        write_model(Path(exp, part, "all.classifier"), CLASSIFIER_KIND, classifier, record)
        classifiers.append(classifier)

    held_out_scores, held_out_languages = held_out_trials(train, classifiers[-1])
    scores = np.concatenate([scores_of(classifiers, dev), held_out_scores])
    labels = np.searchsorted(languages, np.append(dev.languages, held_out_languages))
    scales = fit_scales(scores, labels)
    offsets, knots = np.zeros((1, len(languages))), np.array([SURE_SECONDS])
    calibration = Calibration(languages, scales[None], offsets, knots=knots)
    record = Record("recipes/world", None, {"systems": lineages})
    write_model(Path(exp, "final.cal"), CALIBRATION_KIND, calibration, record)
    print(f"{len(languages)} languages; the weights of {', '.join(PARTS)}: {scales.round(2)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
