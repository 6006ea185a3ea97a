"""Any CORPUS argument: finds out its layout, and reads it."""

import logging
import os
from collections.abc import Callable
from dataclasses import replace

from lrtools.corpora.clip import SPLIT_NAMES, Clip, with_unique_keys
from lrtools.corpora.folders import read_folders
from lrtools.corpora.kaldi import read_kaldi
from lrtools.corpora.manifest import read_manifest
from lrtools.corpora.published import read_common_voice, read_fleurs, subfolders
from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.lists import require_distinct

log = logging.getLogger(__name__)


def _read_kaldi_sets(folder: str) -> list[Clip]:
    """One data directory, or `train/`, `dev/` and `test/` ones side by side."""
    if os.path.isfile(os.path.join(folder, "wav.scp")):
        return read_kaldi(folder)
    parts = [part for part in subfolders(folder) if os.path.isfile(os.path.join(part, "wav.scp"))]
    splits = {part: SPLIT_NAMES.get(os.path.basename(part)) for part in parts}
    if others := [part for part in parts if not splits[part]]:
        log.warning("left out %s: not named train, dev or test", name_some(others))
    return [
        replace(clip, split=splits[part])
        for part in parts
        if splits[part]
        for clip in read_kaldi(part)
    ]


def _read_own_manifest(folder: str) -> list[Clip]:
    paths = [os.path.join(folder, f"manifest.{suffix}") for suffix in ("tsv", "csv")]
    return next((read_manifest(path) for path in paths if os.path.isfile(path)), [])


# Each reader returns no clips for a folder that is not in its layout. The first with any wins.
LAYOUTS: dict[str, Callable[[str], list[Clip]]] = {
    "a Kaldi data directory": _read_kaldi_sets,
    "the manifest in the folder": _read_own_manifest,
    "Common Voice": read_common_voice,
    "FLEURS": read_fleurs,
    "a folder a language": read_folders,
}


def _unwrap(folder: str) -> str:
    """Step into the single folder that a published archive unpacks to."""
    inner = subfolders(folder)
    names = [os.path.basename(path) for path in inner]
    wrappers = ("cv-corpus-", "common_voice_kpd", "data")
    if len(inner) == 1 and names[0].startswith(wrappers) and len(os.listdir(folder)) < 20:
        return folder if _read_own_manifest(folder) else _unwrap(inner[0])
    return folder


def _read_folder(folder: str) -> list[Clip]:
    root = _unwrap(os.path.abspath(folder))
    for layout, reader in LAYOUTS.items():
        if clips := reader(root):
            log.info("reading %s as %s", folder, layout)
            return clips
    return []


def read_corpus(corpus: str, allow_commands: bool) -> list[Clip]:
    """The clips, sorted by key. No audio is opened."""
    clips = _read_folder(corpus) if os.path.isdir(corpus) else read_manifest(corpus)
    if not clips:
        raise LrtoolsError(
            f"{corpus} holds no labelled audio; give a folder with a sub-folder a language, "
            "a manifest, or a Kaldi data directory"
        )
    commands = [clip for clip in clips if clip.utterance.recording.is_command]
    if commands and not allow_commands:
        raise LrtoolsError(
            f"{corpus}: the wav.scp entry of {commands[0].key} is a shell command; "
            "if you trust the corpus, give --allow-commands"
        )
    require_distinct({clip.language for clip in clips}, corpus)
    return with_unique_keys(clips)
