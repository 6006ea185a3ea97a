"""From log-likelihoods to probabilities and detection ratios."""

import numpy as np


def log_softmax(values: np.ndarray) -> np.ndarray:
    shifted = values - values.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def detection_llrs(log_likelihoods: np.ndarray, out_of_set: np.ndarray | None = None) -> np.ndarray:
    """Each language against the mean of the others, and against an out-of-set class if given."""
    nothing = np.full((len(log_likelihoods), 1), -np.inf)
    # Sums from the left and from the right avoid subtracting a language from a total it dominates.
    before = np.logaddexp.accumulate(np.hstack([nothing, log_likelihoods[:, :-1]]), axis=1)
    after = np.logaddexp.accumulate(np.hstack([nothing, log_likelihoods[:, :0:-1]]), axis=1)
    others = np.logaddexp(before, after[:, ::-1]) - np.log(log_likelihoods.shape[1] - 1)
    if out_of_set is not None:  # NIST's open-set priors: 0.3 and 0.2 of the non-target 0.5
        others = np.logaddexp(others + np.log(0.6), out_of_set[:, None] + np.log(0.4))
    spoken = log_likelihoods.any(axis=1, keepdims=True)
    return np.where(spoken, log_likelihoods - others, 0)
