"""Looking for files in a copy of a disc, whose names may be in either case."""

import os
from collections import defaultdict
from collections.abc import Iterator

from lrtools.audio.find import find_files
from lrtools.errors import LrtoolsError
from lrtools.formats.lists import numbered_lines, read_text

AUDIO_SUFFIXES = (".sph", ".wav", ".flac")  # Later editions are not SPHERE.


class Tree:
    def __init__(self, root: str) -> None:
        if not os.path.isdir(root):
            raise LrtoolsError(f"{root} is not a folder; give the path of the unpacked corpus")
        self.root = os.path.abspath(root)
        self._by_name = defaultdict(list)
        for path in find_files(self.root):
            self._by_name[os.path.basename(path).lower()].append(path)

    def folders(self, path: str) -> list[str]:
        """The folders between the root and a file, in lower case."""
        return os.path.relpath(path, self.root).lower().split(os.sep)[:-1]

    def named(self, name: str, *within: str) -> list[str]:
        paths = self._by_name.get(name.lower(), [])
        return [path for path in paths if set(within) <= set(self.folders(path))]

    def starting_with(self, prefix: str) -> list[str]:
        names = [name for name in self._by_name if name.startswith(prefix)]
        return [path for name in names for path in self._by_name[name]]

    def all_audio(self) -> list[str]:
        names = [name for name in self._by_name if name.endswith(AUDIO_SUFFIXES)]
        return [path for name in names for path in self._by_name[name]]

    def audio(self, segment: str, place: str, *within: str) -> str:
        """The one file of a segment that the key line at `place` lists."""
        found = next(filter(None, (self.named(segment + s, *within) for s in AUDIO_SUFFIXES)), [])
        if len(found) > 1:
            raise LrtoolsError(
                f"{place}: both {found[0]} and {found[1]} fit; give a narrower folder"
            )
        if not found:
            where = os.path.join(self.root, "...", *within)
            raise LrtoolsError(
                f"{place}: {segment}.sph is not in {where}; check that the copy is whole"
            )
        return found[0]


def key_rows(
    path: str, separator: str | None, count: int, expected: str
) -> Iterator[tuple[str, list[str]]]:
    """Each line's place and its fields, in lower case. Lines with `#` or `;` first are comments."""
    for number, line in numbered_lines(read_text(path)):
        if not line.startswith(("#", ";")):
            fields = [field.strip() for field in line.lower().split(separator)]
            if len(fields) < count:
                raise LrtoolsError(
                    f"{path}, line {number}: expected {expected}, but found '{line[:80]}'"
                )
            yield f"{path}, line {number}", fields
