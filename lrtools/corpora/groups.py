"""Which clips must stay together, and dividing such groups into splits or folds."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from functools import partial

import numpy as np

from lrtools.corpora.clip import Clip
from lrtools.runtime.shell import named_files


def origins(clip: Clip, copies: Mapping[str, str]) -> list[Hashable]:
    """What the clip's audio comes from. Clips with an origin in common are of one recording."""
    found: list[Hashable] = [("bytes", copies.get(clip.path, clip.path))]
    files = [clip.path] if clip.utterance.recording.is_file else named_files(clip.path)
    if files:
        # `a.wav` and `a.mp3` are one recording; so are the sides that two commands take from it.
        found.append(("file", os.path.splitext(files[-1])[0]))
    if clip.session:
        found.append(("session", clip.session))
    return found


def connected_groups(
    clips: Sequence[Clip], copies: Mapping[str, str], by_speaker: bool = True
) -> np.ndarray:
    """A group number for each clip. Clips that share a speaker or a recording share a group."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    first_with: dict[Hashable, int] = {}
    sources, targets = [], []
    for index, clip in enumerate(clips):
        shared = origins(clip, copies)
        if by_speaker and clip.speaker:
            shared.append(("speaker", clip.speaker))
        for item in shared:
            sources.append(index)
            targets.append(first_with.setdefault(item, index))
    edges = np.ones(len(sources), bool)
    graph = coo_array((edges, (sources, targets)), shape=(len(clips), len(clips)))
    groups: np.ndarray = connected_components(graph, directed=False)[1]
    return groups


def stratified_group_split(
    labels: Sequence[str], groups: np.ndarray, shares: Sequence[float], seed: int
) -> np.ndarray:
    """A part for each item, so that groups stay whole and each label is divided by `shares`.

    The largest groups go first, each to the part that is emptiest in its labels.
    """
    counts_of: dict[int, Counter[str]] = defaultdict(Counter)
    for label, group in zip(labels, groups.tolist(), strict=True):
        counts_of[group][label] += 1
    shuffled = np.random.default_rng(seed).permutation(sorted(counts_of)).tolist()
    placed = {label: [0] * len(shares) for label in set(labels)}
    part_sizes = [0] * len(shares)

    def fullness(group: int, part: int) -> tuple[float, float, int]:
        load = sum(count * placed[label][part] for label, count in counts_of[group].items())
        # A tie goes to the larger share, then to the smaller part.
        return load / shares[part], -shares[part], part_sizes[part]

    part_of = {}
    for group in sorted(shuffled, key=lambda group: -counts_of[group].total()):
        part = min(range(len(shares)), key=partial(fullness, group))
        part_of[group] = part
        for label, count in counts_of[group].items():
            placed[label][part] += count
            part_sizes[part] += count
    return np.array([part_of[group] for group in groups.tolist()], int)
