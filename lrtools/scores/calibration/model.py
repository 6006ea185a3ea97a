"""A calibration: affine maps from the scores of one or more systems to log-likelihoods."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.scores.calibration.growth import window_gain

_LEAST_SECONDS = 1e-3  # Keeps the logarithm of no speech finite


def knot_weights(knots: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Utterances x knots: linear in log seconds between the knots, and level beyond them."""
    numbers = np.arange(len(knots))
    place = np.interp(np.log(np.maximum(seconds, _LEAST_SECONDS)), np.log(knots), numbers)
    return np.maximum(1 - np.abs(place[:, None] - numbers), 0)


def split_weights(weights: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """Full weights (maps x systems·languages x languages) as `scales` and `matrices`.

    A system's scale is the mean weight of a language's own score. The matrices are what is left.
    """
    num_maps, _, num_languages = weights.shape
    by_system = weights.reshape(num_maps, -1, num_languages, num_languages)
    scales = np.einsum("mkll->mk", by_system) / num_languages
    diagonal = scales[..., None, None] * np.eye(num_languages)
    if np.allclose(by_system, diagonal, rtol=1e-12, atol=0):
        return scales, None
    return scales, (by_system - diagonal).reshape(weights.shape)


@dataclass(frozen=True)
class Calibration:
    """Each map gives Σ scale · scores + offsets, plus the stacked scores times its matrix.

    There is one map per group, or one per knot, or else a single map.
    """

    languages: tuple[str, ...]
    scales: np.ndarray  # maps x systems
    offsets: np.ndarray  # maps x languages
    matrices: np.ndarray | None = None  # maps x systems·languages x languages
    groups: tuple[str, ...] = ()
    knots: np.ndarray | None = None  # Rising seconds of speech; maps are interpolated between them
    # Where long speech is scored as the mean of windows of about this length, the knots are those
    # of one window, and `growth` says what the number of windows adds.
    window_seconds: float | None = None
    growth: float = 0.0

    def __post_init__(self) -> None:
        num_maps = max(len(self.groups), 1) if self.knots is None else len(self.knots)
        num_languages = len(self.languages)
        if self.groups and self.knots is not None:
            raise ValueError("a calibration is by group or by duration, not by both")
        if self.scales.ndim != 2 or len(self.scales) != num_maps:
            raise ValueError("the scales do not fit the groups or durations")
        if self.offsets.shape != (num_maps, num_languages):
            raise ValueError("the offsets do not fit the languages")
        matrix_shape = (num_maps, self.num_systems * num_languages, num_languages)
        if self.matrices is not None and self.matrices.shape != matrix_shape:
            raise ValueError("the matrices do not fit the systems and languages")

    @property
    def num_systems(self) -> int:
        return self.scales.shape[1]

    @property
    def map_names(self) -> list[str]:
        if self.knots is not None:
            return [f"{knot:g} s of speech" for knot in self.knots]
        return [f"group {group}" for group in self.groups] or ["all utterances"]

    @property
    def nominal_seconds(self) -> np.ndarray | None:
        """The groups as durations, if all their names are positive numbers."""
        try:
            seconds = np.array([float(group) for group in self.groups])
        except ValueError:
            return None
        return seconds if self.groups and np.all(np.isfinite(seconds) & (seconds > 0)) else None

    def _weights_by_group(self, groups: Sequence[str]) -> np.ndarray:
        if unknown := sorted(set(groups) - set(self.groups)):
            raise LrtoolsError(
                f"the calibration has no map for the group {name_some(unknown)}; "
                f"its groups are {name_some(self.groups) or 'none'}"
            )
        return np.eye(len(self.groups))[[self.groups.index(group) for group in groups]]

    def _weights_by_duration(self, knots: np.ndarray, seconds: np.ndarray) -> np.ndarray:
        num_windows = np.maximum(np.round(seconds / (self.window_seconds or np.inf)), 1)
        per_window = seconds / num_windows
        # Less speech than was ever calibrated on earns less confidence.
        confidence = np.minimum(per_window / knots[0], 1) * window_gain(num_windows, self.growth)
        return confidence[:, None] * knot_weights(knots, per_window)

    def _map_weights(
        self, count: int, seconds: np.ndarray | None, groups: Sequence[str] | None
    ) -> np.ndarray:
        """Utterances x maps: how much each map counts for each utterance."""
        if groups is not None:
            return self._weights_by_group([str(group) for group in groups])
        if self.knots is not None:
            if seconds is None:
                raise LrtoolsError("the calibration is by duration; give the seconds of speech")
            return self._weights_by_duration(self.knots, seconds)
        if len(self.groups) <= 1:
            return np.ones((count, 1))
        if seconds is None or (nominal := self.nominal_seconds) is None:
            raise LrtoolsError(
                f"the calibration is by group ({name_some(self.groups)}); give the groups"
            )
        distances = np.abs(np.log(np.maximum(seconds, _LEAST_SECONDS)[:, None] / nominal))
        return np.eye(len(nominal))[distances.argmin(axis=1)]

    def log_likelihoods(
        self,
        scores: np.ndarray,
        seconds: np.ndarray | None = None,
        groups: Sequence[str] | None = None,
    ) -> np.ndarray:
        """Utterances x languages, for scores of utterances (x systems) x languages.

        Without `groups`, a calibration whose groups are nominal durations uses the one nearest to
        the `seconds` of speech. An utterance with no speech (no seconds, or scores that are all
        zero) gets zeros.
        """
        if scores.ndim == 2:
            scores = scores[:, None]
        if scores.shape[1:] != (self.num_systems, len(self.languages)):
            raise LrtoolsError(
                f"the calibration takes {self.num_systems} system(s) of {len(self.languages)} "
                f"languages, but the scores have the shape {scores.shape}"
            )
        has_speech = np.asarray(scores.any(axis=(1, 2)))
        if seconds is not None:
            seconds = np.asarray(seconds, float)
            has_speech = has_speech & (seconds > 0)
        weights = self._map_weights(len(scores), seconds, groups) * has_speech[:, None]
        result = np.einsum("uk,ukl->ul", weights @ self.scales, scores) + weights @ self.offsets
        if self.matrices is not None:
            stacked = scores.reshape(len(scores), -1)
            for map_weights, matrix in zip(weights.T, self.matrices, strict=True):
                result += map_weights[:, None] * (stacked @ matrix)
        return result

    def describe(self) -> dict[str, dict[str, object]]:
        """The weights in a form for people to read, under the name of each map."""
        described: dict[str, dict[str, object]] = {}
        for name, scales, offsets in zip(self.map_names, self.scales, self.offsets, strict=True):
            described[name] = {
                "scale_per_system": [float(f"{scale:.4g}") for scale in scales],
                "offsets": dict(zip(self.languages, offsets.round(3).tolist(), strict=True)),
                "full_matrix": self.matrices is not None,
            }
        return described
