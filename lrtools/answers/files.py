"""Many files through a model."""

import os
from collections.abc import Callable, Iterator, Sequence

from lrtools.answers.decision import Identification
from lrtools.answers.output import Answers
from lrtools.audio.find import find_audio
from lrtools.errors import LrtoolsError
from lrtools.runtime.processes import map_over_files


def expand_folders(arguments: Sequence[str]) -> list[str]:
    """Each folder's audio files in its place. One with none stays, to be reported."""
    return [
        path
        for name in arguments
        for path in (find_audio(name) if os.path.isdir(name) else []) or [name]
    ]


def answer_all(
    paths: Sequence[str], answer: Callable[[str], Sequence[Identification]]
) -> Iterator[Answers]:
    def of_one(path: str) -> Answers:
        try:
            if os.path.isdir(path):
                raise LrtoolsError(f"{path} holds no audio files; check the folder")
            return answer(path)
        except LrtoolsError as error:
            return error

    return map_over_files(of_one, paths, paths)
