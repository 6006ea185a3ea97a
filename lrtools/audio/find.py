"""Finding the audio files in a folder."""

import os
from collections.abc import Iterator

from lrtools.runtime import ledger

AUDIO_SUFFIXES = {
    ".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".nist", ".aif", ".aiff",
    ".aifc", ".au", ".snd", ".caf", ".w64", ".rf64", ".m4a", ".m4b", ".aac", ".mp4", ".mov",
    ".webm", ".mkv", ".mka", ".avi", ".wma", ".wmv", ".amr", ".3gp", ".mpg", ".mpeg", ".mp2",
}  # fmt: skip
_SYSTEM_FOLDERS = {"__MACOSX", "@eaDir", "$RECYCLE.BIN"}


def list_folder(folder: str) -> list[os.DirEntry[str]]:
    """What is in a folder, by name, without hidden and system files."""
    ledger.note_input(folder)
    with os.scandir(folder) as entries:
        shown = [e for e in entries if not e.name.startswith(".") and e.name not in _SYSTEM_FOLDERS]
    return sorted(shown, key=lambda entry: entry.name)


def find_files(folder: str, _above: frozenset[str] = frozenset()) -> Iterator[str]:
    """Every file below a folder. Links are followed, but not round in a circle."""
    if (real := os.path.realpath(folder)) in _above:
        return
    for entry in list_folder(folder):
        if entry.is_dir():
            yield from find_files(entry.path, _above | {real})
        else:
            yield entry.path


def find_audio(folder: str) -> list[str]:
    return [
        path for path in find_files(folder) if os.path.splitext(path)[1].lower() in AUDIO_SUFFIXES
    ]
