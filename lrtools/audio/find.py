"""Finding the audio files in a folder."""

import logging
import os
import stat
from collections.abc import Iterator
from dataclasses import dataclass

from lrtools.audio.decode import has_audio_header
from lrtools.audio.suffixes import AUDIO_SUFFIXES, NOT_AUDIO_SUFFIXES, RAW_SUFFIXES, suffix_of
from lrtools.errors import LrtoolsError, name_some
from lrtools.runtime import ledger

_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN", "System Volume Information", "lost+found"}

log = logging.getLogger(__name__)


def list_folder(folder: str) -> list[os.DirEntry[str]]:
    """What is in a folder, by name, without hidden and system files."""
    ledger.note_input(folder)
    try:
        with os.scandir(folder) as entries:
            shown = [e for e in entries if e.name[0] != "." and e.name not in _SYSTEM_FOLDERS]
    except OSError as error:
        raise LrtoolsError(
            f"cannot read the folder {folder}: {error.strerror}; check its path and permissions"
        ) from error
    return sorted(shown, key=lambda entry: entry.name)


def _is_folder(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_dir()
    except OSError:  # A link that leads to itself
        return False


def find_files(folder: str, _above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Every file below a folder, and every folder that cannot be listed.

    Links are followed, but not round in a circle.
    """
    if (real := os.path.realpath(folder)) in _above:
        return
    try:
        entries = list_folder(folder)
    except LrtoolsError:
        yield folder
        return
    for entry in entries:
        if _is_folder(entry):
            yield from find_files(entry.path, _above | {real})
        else:
            yield entry.path


def is_audio(path: str, raw_format: str | None = None) -> bool:
    """By the suffix, or else by the content. With a `raw_format`, any content may be audio.

    What cannot be read counts as audio, so that it is reported when it is opened.
    """
    suffix = suffix_of(path)
    if suffix in NOT_AUDIO_SUFFIXES:
        return False
    try:
        mode = os.stat(path).st_mode
        if not stat.S_ISREG(mode):
            return stat.S_ISDIR(mode)  # Opening a named pipe could wait for ever.
        return suffix in AUDIO_SUFFIXES or raw_format is not None or has_audio_header(path)
    except OSError:
        return True


@dataclass(frozen=True)
class FolderScan:
    folder: str
    audio: list[str]
    others: list[str]

    def log_others(self) -> None:
        if not self.others:
            return
        # Transcripts and tables are expected, so the other files are named first.
        paths = sorted(self.others, key=lambda path: suffix_of(path) in NOT_AUDIO_SUFFIXES)
        names = name_some((path.removeprefix(self.folder).lstrip(os.sep) for path in paths), 3)
        has_raw = any(suffix_of(path) in RAW_SUFFIXES for path in paths)
        hint = "; audio without a header needs --raw-format" if has_raw else ""
        line = "passed over %d file(s) in %s that are not audio: %s%s"
        log.info(line, len(paths), self.folder, names, hint)


def scan_folder(folder: str, raw_format: str | None = None) -> FolderScan:
    scan = FolderScan(folder, [], [])
    for path in find_files(folder):
        (scan.audio if is_audio(path, raw_format) else scan.others).append(path)
    return scan


def find_audio(folder: str, raw_format: str | None = None) -> list[str]:
    """The audio files below a folder. One log line counts the other files."""
    scan = scan_folder(folder, raw_format)
    scan.log_others()
    return scan.audio
