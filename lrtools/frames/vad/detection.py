"""The detector as a whole: the trained network, if it is chosen, and then the energy rule."""

from functools import partial

import numpy as np

from lrtools.frames.vad import energy, network
from lrtools.frames.vad.sliding import Sliding, running
from lrtools.settings.front_end import Detector

PAUSE_BELOW_SPEECH_DB = 20.0


def _sliding_levels() -> Sliding:
    return Sliding(energy.active_levels, np.float32, energy.REACH, energy.REACH)


def _sliding_network(rate: int) -> Sliding:
    verdicts = partial(network.verdicts, rate=rate)
    return Sliding(verdicts, bool, network.LOOK_BACK, network.LOOK_AHEAD, network.STEP)


def run_network(energies: np.ndarray, rate: int) -> np.ndarray:
    """Whether the network takes each frame for speech, given the telephone band's energies."""
    return _sliding_network(rate).over(energies)


def find_speech(energies: np.ndarray, passed: np.ndarray | None) -> np.ndarray:
    """The numbers of the speech frames, among those that the network passed if it was run."""
    return energy.speech_frames(_sliding_levels().over(energies), passed)


def widen_into_pauses(
    speech: np.ndarray, margin: int, energies: np.ndarray, passed: np.ndarray
) -> np.ndarray:
    """The frames within `margin` of the speech, but for those that are both rejected and loud."""
    power = energies.sum(axis=1)
    is_quiet = power < power[speech].mean() * 10 ** (-PAUSE_BELOW_SPEECH_DB / 10)
    is_speech = np.zeros(len(energies), bool)
    is_speech[speech] = True
    return np.flatnonzero(running(np.maximum, is_speech, margin) & (passed | is_quiet))


class SpeechTracker:
    """The same on a stream of the telephone band's energies. It keeps five bytes per frame."""

    def __init__(self, rate: int, detector: Detector) -> None:
        self._levels = _sliding_levels()
        self._verdicts = _sliding_network(rate) if detector == "trained" else None

    def feed(self, energies: np.ndarray) -> None:
        self._levels.feed(energies)
        if self._verdicts:
            self._verdicts.feed(energies)

    def passed(self, first: int = 0) -> np.ndarray | None:
        """The network's verdicts from frame `first` on, if there is a network."""
        return self._verdicts.values(first) if self._verdicts else None

    def speech(self, first: int = 0) -> np.ndarray:
        """The numbers of the speech frames from `first` on. Earlier frames cost nothing."""
        return first + energy.speech_frames(self._levels.values(first), self.passed(first))
