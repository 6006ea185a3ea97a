"""Where an utterance's samples are."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Recording:
    """A file's path, `-` for standard input, or a shell command that writes audio.

    Only `is_command` makes it a command: a file may well be named `x |`.
    """

    location: str
    is_command: bool = False
    side: int | None = None  # the channel meant, should the audio have several


@dataclass(frozen=True, slots=True)
class Utterance:
    key: str
    recording: Recording
    start: float = 0.0  # seconds
    end: float | None = None  # None: to the end of the recording
    channel: int | None = None  # from 0; None: all channels mixed

    @property
    def is_whole(self) -> bool:
        return self.start == 0 and self.end is None
