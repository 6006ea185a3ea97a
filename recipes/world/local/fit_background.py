"""Fit what gives users' models the class `other`; see lrtools/scores/unknown.py.

    python fit_background.py DATA EXP

It writes EXP/DIGEST.background: SVMs for the languages of FLEURS, and the regression's weights. The
regression learns from models such as users train: random sets of Common Voice's languages, tested
on other speakers and on the dev set, where every other language is unknown.
"""

import sys
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np
from fuse_with_detection import fit_scales
from sklearn.linear_model import LogisticRegression
from vectors import Vectors, read_vectors, subset, train_svms

from lrtools.formats.model_file import write_model
from lrtools.formats.record import Record
from lrtools.formats.shipped import read_preset
from lrtools.scores import unknown
from lrtools.scores.calibration.llr import log_softmax
from lrtools.scores.linear import LinearClassifier
from lrtools.subsystem.open_set import BACKGROUND_KIND, Background

SVM = msgspec.structs.replace(read_preset("default").subsystem[0].svm, balance=True)
FUSION = {"encoder": 0.8, "decoder": 0.2}  # About what `train` finds without its supervector
NUM_MODELS = {2: 10, 3: 6, 5: 12, 10: 4, 20: 2, 40: 1}  # By their number of languages
LEAST_SPEAKERS = 15  # For a language to be one of a model's
HELD_OUT_SHARE = 0.3


def train_reference(fleurs: Vectors, dev: Vectors) -> LinearClassifier:
    """SVMs whose scores are scaled to be log-likelihoods."""
    svms = train_svms(fleurs.parts["decoder"], fleurs.languages, SVM)
    covered = subset(dev, np.isin(dev.languages, svms.languages))
    labels = np.searchsorted(svms.languages, covered.languages)
    (scale,) = fit_scales(svms.score(covered.parts["decoder"])[:, None], labels)
    return replace(svms, weights=np.float32(scale) * svms.weights, biases=scale * svms.biases)


def trials_of_model(
    taught: Vectors, tests: list[Vectors], reference: LinearClassifier
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """For each test set: the signs, and whether each clip is known. The first set is held out."""

    def posteriors(vectors: Vectors) -> list[np.ndarray]:
        logits = vectors.parts["detection"], reference.score(vectors.parts["decoder"])
        return [np.exp(log_softmax(one)) for one in logits]

    names, labels = np.unique(taught.languages, return_inverse=True)
    svms = {part: train_svms(taught.parts[part], taught.languages, SVM) for part in FUSION}
    profiles = [unknown.mean_posteriors(one, labels) for one in posteriors(taught)]
    for test in tests:
        scores = sum(FUSION[part] * svms[part].score(test.parts[part]) for part in FUSION)
        is_known = np.isin(test.languages, names)
        if test is tests[0]:
            true_labels = np.searchsorted(names, test.languages[is_known])
            levels = unknown.score_levels(scores[is_known], true_labels)
        pairs = zip(posteriors(test), profiles, strict=True)
        agreements = np.stack([unknown.agreements(*pair) for pair in pairs], axis=1)
        # A known clip that gets a wrong language teaches nothing: either answer is an error.
        counts = ~is_known | (names[scores.argmax(axis=1)] == test.languages)
        yield unknown.signs_of_known(scores, levels, agreements)[counts], is_known[counts]


def main(data: str, exp: str) -> None:
    train, dev = (read_vectors(data, exp, name) for name in ("train", "dev"))
    is_fleurs = train.is_fleurs
    reference, corpus = train_reference(subset(train, is_fleurs), dev), subset(train, ~is_fleurs)

    rng = np.random.default_rng(0)
    speakers, first_rows = np.unique(corpus.speakers, return_index=True)
    names, num_speakers = np.unique(corpus.languages[first_rows], return_counts=True)
    candidates = names[num_speakers >= min(LEAST_SPEAKERS, np.sort(num_speakers)[-max(NUM_MODELS)])]
    is_held_out = np.isin(corpus.speakers, speakers[rng.random(len(speakers)) < HELD_OUT_SHARE])
    tests = [subset(corpus, is_held_out), dev]
    signs, targets, weights = [], [], []
    for num_languages, num_models in NUM_MODELS.items():
        for _ in range(num_models):
            chosen = rng.choice(candidates, num_languages, replace=False)
            taught = subset(corpus, ~is_held_out & np.isin(corpus.languages, chosen))
            for own, is_known in trials_of_model(taught, tests, reference):
                known = (1 - unknown.UNKNOWN_PRIOR) / max(is_known.sum(), 10)
                other = unknown.UNKNOWN_PRIOR / (~is_known).sum()
                signs.append(own)
                targets.append(is_known)
                weights.append(np.where(is_known, known, other) / num_models)

    def fit(inputs: np.ndarray) -> np.ndarray:
        regression = LogisticRegression(C=1e5, fit_intercept=False, max_iter=1000)
        return regression.fit(inputs, np.hstack(targets), np.hstack(weights)).coef_[0]

    halved = replace(reference, weights=reference.weights.astype(np.float16))
    background = Background(halved, fit(np.vstack(signs)))
    path = Path(exp, f"{train.lineages['decoder']['encoder']['digest']}.background")
    write_model(path, BACKGROUND_KIND, background, Record("recipes/world"))
    print("The weights:", background.weights.round(2).tolist())
    print("With Whisper's detection alone:", fit(np.vstack(signs)[:, :-1]).round(2).tolist())


if __name__ == "__main__":
    main(*sys.argv[1:])
