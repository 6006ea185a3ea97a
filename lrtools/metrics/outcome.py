"""What a system said about some utterances, beside the truth."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any

import numpy as np

from lrtools.metrics.bootstrap import Draws, resample
from lrtools.metrics.detection import OUT_OF_SET, Cluster, Trials


def in_natural_order(names: Iterable[str]) -> list[str]:
    """3, 10, 30 rather than 10, 3, 30."""

    def with_padded_numbers(name: str) -> str:
        return re.sub(r"\d+", lambda number: number[0].zfill(12), name)

    return sorted(set(names), key=with_padded_numbers)


@dataclass(frozen=True)
class Outcome:
    """A system's detection LLRs beside the truth. All arrays have a row per utterance."""

    name: str
    languages: Sequence[str]
    utterances: np.ndarray
    truths: np.ndarray  # Names, of which those that are not in `languages` are out of set
    llrs: np.ndarray
    groups: np.ndarray | None = None
    speakers: np.ndarray | None = None  # Given where intervals are wanted
    trained_on: np.ndarray | None = None  # Whether the system was trained on its recording
    paths: np.ndarray | None = None  # Where each is, for people to read
    audio: np.ndarray | None = None  # `Utterance` objects, for the report's players
    open_set_llrs: np.ndarray | None = None  # From a system with an out-of-set class
    stated_probabilities: np.ndarray | None = None  # Where they do not follow from the LLRs
    priors: Sequence[float] = ()  # Target priors, for Cprimary
    clusters: Mapping[str, Sequence[int]] = field(default_factory=dict)  # Each one's columns
    cluster_llrs: np.ndarray | None = None  # Each language against the rest of its cluster
    _draws: dict[int, Draws] = field(default_factory=dict, init=False, repr=False)

    @cached_property
    def labels(self) -> np.ndarray:
        column = {language: index for index, language in enumerate(self.languages)}
        return np.array([column.get(truth, OUT_OF_SET) for truth in self.truths.tolist()], int)

    @property
    def in_set(self) -> np.ndarray:
        return self.labels != OUT_OF_SET

    @cached_property
    def trials(self) -> Trials:
        llrs = self.llrs if self.cluster_llrs is None else self.cluster_llrs
        clusters = {}
        for name, columns in self.clusters.items():
            rows = np.isin(self.labels, columns)
            if rows.any():
                labels = (self.labels[rows, None] == columns).argmax(axis=1)
                clusters[name] = Cluster(rows, Trials(llrs[rows][:, columns], labels))
        return Trials(self.llrs, self.labels, self.priors, clusters)

    @cached_property
    def open_set_trials(self) -> Trials:
        llrs = self.llrs if self.open_set_llrs is None else self.open_set_llrs
        return Trials(llrs, self.labels, self.priors)

    @cached_property
    def probabilities(self) -> np.ndarray:
        """Of each language, at a flat prior."""
        if self.stated_probabilities is not None:
            return self.stated_probabilities
        return np.exp(self.trials.log_posteriors)

    @cached_property
    def confusions(self) -> np.ndarray:
        """Counts of true languages x answers. The last row is out of set, the last column ties."""
        counts = np.zeros((len(self.languages) + 1,) * 2, int)
        np.add.at(counts, (self.labels, self.trials.decisions), 1)
        return counts

    @cached_property
    def speaker_numbers(self) -> np.ndarray | None:
        return None if self.speakers is None else np.unique(self.speakers, return_inverse=True)[1]

    @property
    def can_resample(self) -> bool:
        return self.speakers is not None and len(set(self.speakers[self.in_set])) > 1

    def draws(self, seed: int) -> Draws:
        """The closed-set figures over resampled speakers; kept, as comparisons use them again."""
        assert self.speakers is not None
        if seed not in self._draws:
            self._draws[seed] = resample([self.trials], self.speakers, seed)[0]
        return self._draws[seed]

    @cached_property
    def by_group(self) -> dict[str, "Outcome"]:
        if self.groups is None:
            return {}
        values = {one.name: getattr(self, one.name) for one in fields(self)}
        arrays = {name: value for name, value in values.items() if isinstance(value, np.ndarray)}
        parts = {}
        for group in in_natural_order(self.groups.tolist()):
            rows = self.groups == group
            own: dict[str, Any] = {name: array[rows] for name, array in arrays.items()}
            own["groups"] = None
            parts[group] = replace(self, **own)
        return parts
