"""How much more confidence several windows of speech earn than one.

Their mean has less noise than one window's scores, but the errors that come from the speaker and
the channel do not average out. So the log-likelihoods grow only as a small power of their number.
"""

import numpy as np

from lrtools.scores.calibration.llr import log_softmax

MOST_WINDOWS = 8  # More than were ever calibrated on earn nothing more.
_EXPONENTS = np.linspace(0, 0.5, 51)  # 0.5 would suit errors that are quite independent.
_USUAL_EXPONENT, _PRIOR_DEVIATION = 0.2, 0.05


def window_gain(num_windows: np.ndarray, exponent: float) -> np.ndarray:
    return np.minimum(num_windows, MOST_WINDOWS) ** exponent


def fit_growth(log_likelihoods: np.ndarray, labels: np.ndarray, num_windows: np.ndarray) -> float:
    """The most probable exponent, given trials that were calibrated as if each were one window."""

    def log_posterior(exponent: float) -> float:
        grown = log_likelihoods * window_gain(num_windows, exponent)[:, None]
        fit = log_softmax(grown)[np.arange(len(labels)), labels].sum()
        return fit - 0.5 * ((exponent - _USUAL_EXPONENT) / _PRIOR_DEVIATION) ** 2

    return float(max(_EXPONENTS, key=log_posterior))
