"""Manifests inside a corpus's folder: our own, a Hugging Face AudioFolder's, or NeMo's."""

import os
from collections.abc import Sequence
from dataclasses import replace

from lrtools.corpora.clip import SPLIT_NAMES, Clip, name_words, split_named_in
from lrtools.corpora.folders import is_surely_split
from lrtools.corpora.manifest import read_manifest
from lrtools.corpora.side_tables import has_columns, stem
from lrtools.errors import LrtoolsError
from lrtools.utterance import Utterance

MANIFEST_SUFFIXES = (".tsv", ".csv", ".jsonl", ".json")
_MANIFEST_WORDS = {"manifest", "metadata", *SPLIT_NAMES}


def is_manifest(table: str) -> bool:
    """As `metadata.csv`, `test.tsv` or `train_manifest.json`, with paths and languages in it."""
    words = set(name_words(stem(table)))
    is_named_so = bool(words) and words <= _MANIFEST_WORDS
    return (
        is_named_so and table.endswith(MANIFEST_SUFFIXES) and has_columns(table, "path", "language")
    )


def _split_of_folders(path: str, root: str, clip: Clip) -> str | None:
    if not path.startswith(os.path.join(root, "")):
        return None
    for folder in os.path.dirname(path.removeprefix(root)).split(os.sep):
        is_split = is_surely_split(folder) or folder in SPLIT_NAMES
        if is_split and folder not in (clip.language, clip.speaker):
            return split_named_in(folder)
    return None


def read_manifests(tables: Sequence[str], root: str) -> list[Clip]:
    """A split is given by a column, or else by the manifest's name or folder, or the audio's."""
    clips = []
    table_of: dict[Utterance, str] = {}
    for table in tables:
        for clip in read_manifest(table):
            split = (
                clip.split
                or split_named_in(stem(table))
                or _split_of_folders(table, root, clip)
                or _split_of_folders(clip.path, root, clip)
            )
            clips.append(replace(clip, split=split))
            if (other := table_of.setdefault(replace(clip.utterance, key=""), table)) != table:
                raise LrtoolsError(
                    f"{other} and {table} both list {clip.path}; give one of them as the corpus"
                )
    in_split = next((clip for clip in clips if clip.split), None)
    in_none = next((clip for clip in clips if not clip.split), None)
    if in_split and in_none:
        raise LrtoolsError(
            f"{in_split.path} is in {in_split.split}, but {in_none.path} is in no split; "
            "give the manifest a split column"
        )
    return clips
