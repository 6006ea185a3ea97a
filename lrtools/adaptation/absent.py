"""Made-up log-likelihoods for speech in the languages that the corpus lacks.

A fit to the corpus alone would learn that those languages are never spoken. So the model's answers
to the user's own clips are dealt out anew among the classes, and pass for clips of the absent ones.
"""

from typing import NamedTuple

import numpy as np

from lrtools.adaptation.examples import Examples

_COUNT = 1200
_LEAST_KNOWN_CLIPS = 10


class AbsentTrials(NamedTuple):
    sources: np.ndarray  # The example that each was made from
    log_likelihoods: np.ndarray
    labels: np.ndarray


def make_absent_trials(examples: Examples, rng: np.random.Generator) -> AbsentTrials:
    num_old, absent = examples.num_old_classes, examples.absent_classes
    is_known = examples.is_calibrated_on & (examples.labels < num_old)
    usable = is_known if is_known.sum() >= _LEAST_KNOWN_CLIPS else examples.is_calibrated_on
    count = _COUNT if len(absent) else 0
    sources = np.resize(rng.permutation(np.flatnonzero(usable)), count)
    labels = rng.choice(absent, count)

    dealt = examples.log_likelihoods[sources]
    for values, own, label in zip(dealt, examples.labels[sources], labels, strict=True):
        if own < num_old:
            values[[own, label]] = values[[label, own]]
        else:
            rng.shuffle(values)
            # Calibrated log-likelihoods lift the true class by the variance of the others.
            values[label] += values.var()
    return AbsentTrials(sources, dealt - dealt.mean(axis=1, keepdims=True), labels)
