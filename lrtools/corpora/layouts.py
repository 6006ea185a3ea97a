"""Any CORPUS argument: finds out its layout, and reads it."""

import logging
import os
import re
from collections.abc import Sequence
from dataclasses import replace

from lrtools.audio.find import list_folder, scan_folder
from lrtools.corpora.clip import (
    SPLIT_NAMES,
    Clip,
    absolute_path,
    with_kaldi_names,
    with_unique_keys,
)
from lrtools.corpora.folder_manifests import MANIFEST_SUFFIXES, is_manifest, read_manifests
from lrtools.corpora.folders import read_folders
from lrtools.corpora.kaldi import read_kaldi
from lrtools.corpora.manifest import read_manifest, with_checked_lengths
from lrtools.corpora.published import read_published
from lrtools.corpora.side_tables import find_tables, refuse_contrary_tables, stem
from lrtools.corpora.utterance_list import refuse_commands
from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.lists import require_distinct

log = logging.getLogger(__name__)

_WRAPPERS = ("common_voice_kpd", "data")
_MOST_FILES_BESIDE_WRAPPER = 20
_NOT_UTF8 = re.compile("[\ud800-\udfff]")  # How Python holds such bytes in a file's name


def _subfolders(folder: str) -> list[str]:
    return [entry.path for entry in list_folder(folder) if os.path.isdir(entry)]


def _is_data_directory(folder: str) -> bool:
    return os.path.isfile(os.path.join(folder, "wav.scp"))


def _read_kaldi_sets(root: str) -> list[Clip]:
    """One data directory, or `train/`, `dev/` and `test/` ones side by side."""
    folders = list(filter(_is_data_directory, _subfolders(root)))
    splits = {folder: SPLIT_NAMES.get(os.path.basename(folder).lower()) for folder in folders}
    sets = [folder for folder in folders if splits[folder]]
    if _is_data_directory(root):
        if sets and not os.path.isfile(os.path.join(root, "utt2split")):
            raise LrtoolsError(
                f"{root} is a data directory with no utt2split, but holds {name_some(sets)}; "
                "give one of those as the corpus, or add utt2split"
            )
        return read_kaldi(root)
    if sets and (others := [folder for folder in folders if not splits[folder]]):
        log.warning("left out %s: not named train, dev or test", name_some(others))
    return [replace(clip, split=splits[folder]) for folder in sets for clip in read_kaldi(folder)]


def _own_manifest(folder: str) -> str | None:
    paths = (os.path.join(folder, name) for name in ("manifest.tsv", "manifest.csv"))
    return next(filter(os.path.isfile, paths), None)


def _unwrap(folder: str) -> str:
    """Step into the single folder that a published archive unpacks to."""
    inner = _subfolders(folder)
    is_wrapper = len(inner) == 1 and os.path.basename(inner[0]).startswith(_WRAPPERS)
    if not is_wrapper or _is_data_directory(folder):
        return folder
    files = [entry.name for entry in list_folder(folder) if not os.path.isdir(entry)]
    has_tables = any(name.endswith(MANIFEST_SUFFIXES) for name in files)
    return folder if has_tables or len(files) >= _MOST_FILES_BESIDE_WRAPPER else _unwrap(inner[0])


def _warn_of_unlisted_audio(audio: Sequence[str], clips: Sequence[Clip], layout: str) -> None:
    """Name the folders of audio from which the corpus's tables take nothing."""
    unused = set(map(os.path.dirname, audio)) - {os.path.dirname(clip.path) for clip in clips}
    if unused:
        log.warning("left out %s: not listed in %s", name_some(sorted(unused)), layout)


def _read_tree(root: str) -> tuple[str, list[Clip]]:
    """The name of the layout, and the clips, of any folder but a Kaldi one."""
    own = _own_manifest(root)
    clips = read_manifests([own], root) if own else []
    if any(clip.split for clip in clips):  # It leaves nothing to guess.
        return "the manifest in the folder", with_checked_lengths(clips, root)
    scan = scan_folder(root)
    if not own and (published := read_published(scan.others)):
        layout = " and ".join(published)
        clips = [clip for some in published.values() for clip in some]
        _warn_of_unlisted_audio(scan.audio, clips, f"the tables of {layout}")
        return layout, clips
    tables = find_tables(scan)
    manifests = [own] if own else list(filter(is_manifest, tables))
    if manifests:
        layout = f"the manifest(s) {name_some(os.path.relpath(path, root) for path in manifests)}"
        clips = with_checked_lengths(clips or read_manifests(manifests, root), root)
        _warn_of_unlisted_audio(scan.audio, clips, layout)
    else:
        scan.log_others()
        layout, clips = "a folder per language", read_folders(root, scan.audio)
    refuse_contrary_tables([table for table in tables if table not in manifests], clips, layout)
    return layout, clips


def _read_folder(folder: str) -> list[Clip]:
    root = _unwrap(absolute_path(folder))
    if clips := _read_kaldi_sets(root):
        layout = "a Kaldi data directory"
    else:
        layout, clips = _read_tree(root)
        clips = with_kaldi_names(clips, folder)
    if clips:
        log.info("reading %s as %s", folder, layout)
    return clips


def _read_file(path: str) -> list[Clip]:
    if stem(path) == "metadata":  # An AudioFolder's splits are its folders.
        clips = read_manifests([absolute_path(path)], os.path.dirname(absolute_path(path)))
    else:
        clips = read_manifest(path)
    return with_kaldi_names(with_checked_lengths(clips, path), path)


def _refuse_undecodable_names(clips: Sequence[Clip]) -> None:
    texts = (text for clip in clips for text in (clip.path, clip.language))
    if odd := [text for text in texts if _NOT_UTF8.search(text)]:
        shown = (_NOT_UTF8.sub(lambda char: f"\\x{ord(char[0]) & 0xFF:02x}", text) for text in odd)
        raise LrtoolsError(
            f"these names are not UTF-8: {name_some(shown, 3)}; rename them, as convmv does"
        )


def read_corpus(corpus: str, allow_commands: bool) -> list[Clip]:
    """The clips, sorted by key. Either all of them have a split, or none has."""
    clips = _read_folder(corpus) if os.path.isdir(corpus) else _read_file(corpus)
    if not clips:
        raise LrtoolsError(
            f"{corpus} holds no labelled audio; give a folder with a sub-folder per language, "
            "a manifest, or a Kaldi data directory"
        )
    _refuse_undecodable_names(clips)
    if not allow_commands:
        refuse_commands((clip.utterance for clip in clips), corpus)
    require_distinct({clip.language for clip in clips}, corpus)
    return with_unique_keys(clips)
