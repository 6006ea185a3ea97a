"""Where an utterance's samples are."""

from collections.abc import Iterable
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Recording:
    """A file's path, `-` for standard input, or a shell command that writes audio.

    Only `is_command` makes it a command: a file may well be named `x |`.
    """

    location: str
    is_command: bool = False
    side: int | None = field(default=None, compare=False)  # The channel meant, if it has several
    in_archive: bool = False  # The location is `file.ark:offset`, as Kaldi's wav-copy writes it.
    track: int | None = None  # Which audio track, from 0; None: the file's default
    raw_format: str | None = None  # CODING[:RATE[:CHANNELS]], if it proves to have no header

    @property
    def is_file(self) -> bool:
        return not self.is_command and not self.in_archive


@dataclass(frozen=True, slots=True)
class Utterance:
    key: str
    recording: Recording
    start: float = 0.0  # seconds
    end: float | None = None  # None: to the end of the recording
    channel: int | None = None  # from 0; None: all channels mixed


def by_recording(utterances: Iterable[Utterance]) -> list[list[Utterance]]:
    """The utterances of each recording, in order of first appearance."""
    groups: dict[Recording, list[Utterance]] = {}
    for utterance in utterances:
        groups.setdefault(utterance.recording, []).append(utterance)
    return list(groups.values())
