"""Whether speech is in any of a model's languages, judged with no examples of other languages.

A reference is a recogniser of many languages, such as Whisper's own detection. A language's profile
is the reference's mean posterior over that language's training clips, so no map is needed from the
user's labels to the reference's. Speech is known if it resembles its best language's profile, and
if that language's score is as high as true ones are. A logistic regression weighs these signs.
"""

import numpy as np

# The regression expects a quarter of all speech to be unknown. For most users far less is, and
# then a hard clip of a known language must not be lost. So the probability of the unknown is a
# mixture: a small share at those odds, and the rest at much lower ones. Doubt then keeps a language
# from seeming sure, and only strong evidence takes the answer away.
UNKNOWN_PRIOR = 0.25
_SHARE_OF_DOUBT = 0.2
_LOWER_LOG_ODDS = 5.5


def mean_posteriors(posteriors: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """The profiles: languages x the reference's languages. Every label from 0 must occur."""
    return np.array([posteriors[labels == one].mean(axis=0) for one in range(labels.max() + 1)])


def agreements(posteriors: np.ndarray, profiles: np.ndarray) -> np.ndarray:
    """Utterances x languages: Bhattacharyya's coefficient, from 0 to 1."""
    return np.sqrt(posteriors) @ np.sqrt(profiles).T


def score_levels(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The mean held-out score of wrong languages, and that of true ones."""
    is_true = labels[:, None] == np.arange(scores.shape[1])
    return float(scores[~is_true].mean()), float(scores[is_true].mean())


def signs_of_known(
    scores: np.ndarray, levels: tuple[float, float], by_reference: np.ndarray
) -> np.ndarray:
    """Utterances x the inputs of the regression. Those of the references come last.

    `scores` is utterances x languages, and `by_reference` holds the agreements as utterances x
    references x languages.
    """
    (count, num_languages), (wrong, true) = scores.shape, levels
    margins = (np.sort(scores, axis=1) - wrong) / max(true - wrong, 1e-6)
    constants = np.tile([1, np.log(num_languages)], (count, 1))
    of_best = by_reference[np.arange(count), :, scores.argmax(axis=1)]
    return np.column_stack([constants, margins[:, -1], margins[:, -2], of_best])


def log_odds_of_unknown(signs: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """`weights` are those of the regression, whose positive class is the known."""
    shares = np.log([_SHARE_OF_DOUBT, 1 - _SHARE_OF_DOUBT])
    of_known = (signs @ weights)[:, None] + [0, _LOWER_LOG_ODDS]
    unknown = np.logaddexp.reduce(shares - np.logaddexp(0, of_known), axis=1)
    known = np.logaddexp.reduce(shares - np.logaddexp(0, -of_known), axis=1)
    return unknown - known
