"""The scores that adaptation can add to a model's log-likelihoods. All of them are linear."""

from dataclasses import dataclass

import numpy as np

from lrtools.adaptation.examples import Examples
from lrtools.adaptation.ridge import Ridge
from lrtools.scores.calibration.regression import flat_prior_weights
from lrtools.subsystem.stand_ins import StandIns, standard_units

_WIDEST_GAP = 3.5  # In standard deviations of the scores


@dataclass(frozen=True)
class VectorCue:
    """A score for every class from the vectors. It is 0 for the classes that it is not about."""

    weights: dict[int, np.ndarray]  # classes x dimension, by subsystem
    biases: np.ndarray
    held_out: np.ndarray  # examples x classes
    of_absent: np.ndarray  # made-up trials x classes


def _by_subsystem(
    weights: np.ndarray, subsystems: tuple[int, ...], examples: Examples
) -> dict[int, np.ndarray]:
    ends = np.cumsum([examples.vectors[number].shape[1] for number in subsystems])
    return dict(zip(subsystems, np.split(weights, ends[:-1], axis=1), strict=True))


def contrast(examples: Examples, sources: np.ndarray, rng: np.random.Generator) -> VectorCue:
    """What tells the corpus's languages from each other.

    Its scores sum to 0, so it cannot learn the channel, which all these languages share.
    """
    subsystems, labels = tuple(examples.vectors), examples.labels
    vectors, unit = examples.joined(subsystems), standard_units(list(examples.vectors.values()))
    row_weights = flat_prior_weights(labels)
    mean = np.average(vectors, axis=0, weights=row_weights.astype(np.float32))
    in_corpus = np.isin(np.arange(examples.num_classes), labels)
    is_own = labels[:, None] == np.arange(examples.num_classes)
    ridge = Ridge((vectors - mean) / unit, is_own - in_corpus / in_corpus.sum(), row_weights)
    weights, held_out = ridge.weights / unit, ridge.held_out(examples.folds)

    # To a fit that never saw its language, a clip is one of an absent language. Only the score of
    # its own class is missing then; an absent language may be like that class or unlike it.
    unseen, is_rest = ridge.held_out(labels), in_corpus & ~is_own
    unseen -= unseen.mean(axis=1, where=is_rest, keepdims=True)
    own_scores = held_out[is_own]
    likeness = own_scores[sources] - own_scores.mean() * rng.uniform(0, 2, len(sources))
    towards_own = is_own - is_rest / is_rest.sum(axis=1, keepdims=True)
    of_absent = (is_rest * unseen)[sources] + likeness[:, None] * towards_own[sources]
    biases = ridge.biases - weights @ mean
    return VectorCue(_by_subsystem(weights, subsystems, examples), biases, held_out, of_absent)


def _on_the_same_channel(negatives: np.ndarray, positives: np.ndarray) -> np.ndarray:
    """The stand-ins' scores, as high as they might be had they been recorded like the positives.

    A new language may owe part of its distance from them to its channel, and one language alone
    cannot show how much. So whatever exceeds a usual gap is put down to the channel.
    """
    gap = positives.mean() - negatives.mean()
    deviation = (positives.std() + negatives.std()) / 2  # That of twenty clips alone is too noisy.
    excess = max(gap - _WIDEST_GAP * deviation, 0)
    return negatives + excess


def novelty(examples: Examples, sources: np.ndarray, stand_ins: StandIns) -> VectorCue:
    """What tells each new language from the other clips and from the model's training data."""
    own = stand_ins.standardise(examples.joined(stand_ins.subsystems))
    vectors = np.vstack([own, stand_ins.standard_vectors()])
    targets = np.zeros((len(vectors), examples.num_classes))
    for number in examples.new_classes:
        targets[np.flatnonzero(examples.labels == number), number] = 1
    ridge = Ridge(vectors, targets, np.ones(len(vectors)))
    scores = ridge.held_out(np.append(examples.folds, stand_ins.folds))
    held_out, of_stand_ins = np.split(scores, [len(own)])

    for number in examples.new_classes:
        positives = held_out[examples.is_calibrated_on & (examples.labels == number), number]
        of_stand_ins[:, number] = _on_the_same_channel(of_stand_ins[:, number], positives)
    of_absent = np.resize(of_stand_ins, (len(sources), examples.num_classes))
    # Clips of known languages show that directly, so they give every other trial.
    is_real = (examples.labels[sources] < examples.num_old_classes) & (
        np.arange(len(sources)) % 2 > 0
    )
    of_absent[is_real] = held_out[sources[is_real]]

    weights = ridge.weights / stand_ins.unit
    biases = ridge.biases - weights @ stand_ins.mean
    by_subsystem = _by_subsystem(weights, stand_ins.subsystems, examples)
    return VectorCue(by_subsystem, biases, held_out, of_absent)


def profiles(examples: Examples, rows: np.ndarray) -> np.ndarray:
    """Classes x old classes: which of the old languages each new one resembles in these rows.

    A new language's score is the product of its profile with the log-likelihoods. It is a weaker
    cue than `novelty`, and serves the models that have no stand-ins.
    """
    result = np.zeros((examples.num_classes, examples.num_old_classes))
    for number in examples.new_classes:
        total = examples.log_likelihoods[rows & (examples.labels == number)].sum(axis=0)
        result[number] = total / (np.linalg.norm(total) or 1)
    return result
