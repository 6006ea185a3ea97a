"""Notices that may apply to every file of a corpus, of which only the first few are logged."""

import logging
import mmap

MAX_FILES_NAMED = 3

log = logging.getLogger(__name__)


class Notice:
    def __init__(self) -> None:
        self._count = mmap.mmap(-1, 1)  # One byte, which forked workers share
        self._named: set[str] = set()

    def is_due(self, name: str) -> bool:
        return self._count[0] < MAX_FILES_NAMED and name not in self._named

    def give(self, name: str, text: str) -> None:
        if not self.is_due(name):
            return
        self._named.add(name)
        self._count[0] += 1
        ending = " (further such files are not named)" if self._count[0] >= MAX_FILES_NAMED else ""
        log.warning("%s %s%s", name, text, ending)


several_tracks = Notice()
mixed_sides = Notice()
