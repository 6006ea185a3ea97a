"""Reading tables with a check that they belong with the model that they are given to."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.model_file import Stored
from lrtools.formats.record import Lineage, require_same_lineage
from lrtools.formats.table import Entry, Table
from lrtools.runtime.progress import progress
from lrtools.vectors.gmm.model import Gmm

log = logging.getLogger(__name__)


def joint_lineage(*artefacts: Stored[Any] | Table) -> Lineage:
    """The lineage of what is made from these artefacts, which must agree with one another."""
    for index, artefact in enumerate(artefacts):
        for other in artefacts[:index]:
            require_same_lineage(other.name, other.lineage, artefact.name, artefact.lineage)
    return {key: value for artefact in artefacts for key, value in artefact.lineage.items()}


def features_for(ubm: Stored[Gmm], feats: Table) -> Iterator[Entry]:
    for key, frames in progress(feats.matrices(), "utterances", feats.length):
        if len(frames) and frames.shape[1] != ubm.model.frame_dimension:
            raise LrtoolsError(
                f"{feats.name}: {key} has {frames.shape[1]} dimensions, but {ubm.name} has "
                f"{ubm.model.frame_dimension}; use the features that the UBM was trained on"
            )
        yield key, frames


def stats_for(ubm: Stored[Gmm], table: Table, second_order: bool = False) -> Iterator[Entry]:
    components, dimension = ubm.model.means.shape
    first_shape, second_shape = (components, 1 + dimension), (components, 1 + 2 * dimension)
    for key, stats in progress(table.matrices(), "utterances", table.length):
        if stats.shape not in (first_shape, second_shape) or stats[:, 0].min() < 0:
            raise LrtoolsError(
                f"{table.name}: {key} ({stats.shape[0]} x {stats.shape[1]}) is not statistics of "
                f"{ubm.name} ({components} components of {dimension} dimensions); "
                "run acc-stats with this UBM"
            )
        if second_order and stats.shape != second_shape:
            raise LrtoolsError(
                f"{table.name} has no second-order statistics, which adapted variances need; "
                "run acc-stats with --second-order"
            )
        yield key, stats


def entry_bytes(entry: Entry) -> int:
    return entry[1].nbytes


def noting_keys(entries: Iterable[Entry], keys: list[str]) -> Iterator[Entry]:
    """Pass the entries on, adding each one's key to `keys`."""
    for key, array in entries:
        keys.append(key)
        yield key, array


def labelled_entries(
    entries: Iterable[Entry], table_name: str, labels: Mapping[str, str], labels_name: str
) -> Iterator[Entry]:
    """The entries that have speech and a label. Any mismatch between the two is reported."""
    absent, unlabelled, silent = dict(labels), [], []
    for key, array in entries:
        if absent.pop(key, None) is None:
            unlabelled.append(key)
        elif not array.any():
            silent.append(key)
        else:
            yield key, array
    if unlabelled and (absent or not labels):
        raise LrtoolsError(
            f"{labels_name} gives no language for {name_some(unlabelled)} of {table_name}, and "
            f"lists others that are not there ({name_some(absent)}); use files that belong together"
        )
    for keys, reason in [
        (unlabelled, f"of {table_name} that {labels_name} does not list"),
        (absent, f"of {labels_name} that are not in {table_name}"),
        (silent, "with no speech"),
    ]:
        if keys:
            log.warning("left out %d utterance(s) %s: %s", len(keys), reason, name_some(keys))


def number_languages(
    keys: Sequence[str], labels: Mapping[str, str], labels_name: str
) -> tuple[tuple[str, ...], np.ndarray]:
    """The languages to train, sorted, and each key's place among them."""
    languages = tuple(sorted(set(labels.values())))
    position = {language: index for index, language in enumerate(languages)}
    numbers = np.array([position[labels[key]] for key in keys], int)
    if len(languages) < 2:
        raise LrtoolsError(f"{labels_name} has fewer than two languages; add another")
    counts = np.bincount(numbers, minlength=len(languages))
    if scarce := [language for language, n in zip(languages, counts, strict=True) if n < 2]:
        raise LrtoolsError(
            f"{labels_name}: fewer than two utterances with speech are found for "
            f"{name_some(scarce)}; add more, or correct or remove the label"
        )
    return languages, numbers
