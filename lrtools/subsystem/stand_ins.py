"""Made-up vectors that stand in for a model's training data when a language is added to it.

Each is a language's mean plus a random mixture of several clips' differences from that mean, and
only one bit of each value is kept. So they are small, and none is the vector of a clip.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

NUM_FOLDS = 5
MOST_STAND_INS = 400
_CLIPS_MIXED = 8
_ERROR_FEEDBACK = 0.1  # More would follow the mean more closely, and each mixture less so.


def _unbiased_signs(mixtures: np.ndarray, sizes: np.ndarray, folds: list[int]) -> np.ndarray:
    """Signs that are right on average, as each rounding error is carried on within its fold.

    Plain signs are biased where values are skewed, as in a supervector's rare components.
    A regression would then learn to tell stand-ins from real speech, in whatever language.
    """
    errors = np.zeros((NUM_FOLDS, mixtures.shape[1]), np.float32)
    signs = []
    for mixture, size, fold in zip(mixtures, sizes, folds, strict=True):
        is_positive = mixture + _ERROR_FEEDBACK * errors[fold] > 0
        errors[fold] += mixture - np.where(is_positive, size, -size)
        signs.append(np.packbits(is_positive))
    return np.array(signs)


@dataclass(frozen=True)
class StandIns:
    subsystems: tuple[int, ...]  # Whose vectors they hold, side by side
    mean: np.ndarray  # Of the training vectors
    unit: np.ndarray  # Divides a centred vector, to give it a length of about 1
    signs: np.ndarray  # stand-ins x packed bits
    sizes: np.ndarray  # What a sign stands for, in each stand-in
    folds: np.ndarray  # Stand-ins of two folds are mixed from different clips.

    def standardise(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.mean) / self.unit

    def standard_vectors(self) -> np.ndarray:
        is_positive = np.unpackbits(self.signs, axis=1, count=len(self.mean))
        return (2 * is_positive.astype(np.float32) - 1) * self.sizes[:, None]

    def with_more(
        self, vectors: np.ndarray, languages: Sequence[str], count: int, seed: int
    ) -> "StandIns":
        """With `count` more, made from these vectors, which are listed by speaker."""
        rng, labels = np.random.default_rng(seed), np.array(languages)
        names = rng.permutation(np.unique(labels))
        shares = np.array_split(np.arange(count), len(names))
        mixtures, folds = [], []
        for name, numbers in zip(names, shares, strict=True):
            own = self.standardise(vectors[labels == name])
            centre, parts = own.mean(axis=0), np.array_split(own, min(NUM_FOLDS, len(own)))
            for number in numbers.tolist():
                part = rng.permutation(parts[number % len(parts)])[:_CLIPS_MIXED]
                weights = rng.choice([-1, 1], len(part)) / np.sqrt(len(part))
                mixtures.append(centre + weights.astype(np.float32) @ (part - centre))
                folds.append(number % len(parts))
        mixed = np.array(mixtures)
        # This size keeps a stand-in's products with other vectors right on average.
        sizes = np.square(mixed).sum(axis=1) / (np.abs(mixed).sum(axis=1) + 1e-30)
        return replace(
            self,
            signs=np.vstack([self.signs, _unbiased_signs(mixed, sizes, folds)]),
            sizes=np.append(self.sizes, sizes),
            folds=np.append(self.folds, np.array(folds, np.uint8)),
        )


def standard_units(vectors: Sequence[np.ndarray]) -> np.ndarray:
    """Units for several subsystems' vectors side by side, in which each counts equally."""
    units = []
    for own in vectors:
        deviations = own.std(axis=0)
        floor = 0.1 * np.sqrt(np.mean(deviations**2)) + 1e-12
        units.append(np.maximum(deviations, floor) * np.sqrt(len(vectors) * own.shape[1]))
    return np.concatenate(units).astype(np.float32)


def make_stand_ins(vectors: dict[int, np.ndarray], languages: Sequence[str], seed: int) -> StandIns:
    """From the same training clips' vectors, by subsystem number. List the clips by speaker."""
    joined = np.hstack(list(vectors.values()), dtype=np.float32)
    empty = StandIns(
        tuple(vectors),
        joined.mean(axis=0),
        standard_units(list(vectors.values())),
        signs=np.packbits(joined[:0] > 0, axis=1),
        sizes=np.zeros(0, np.float32),
        folds=np.zeros(0, np.uint8),
    )
    return empty.with_more(joined, languages, min(MOST_STAND_INS, len(joined)), seed)
