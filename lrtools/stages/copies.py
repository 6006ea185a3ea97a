"""The changed copies that are made of utterances while they are in memory."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from lrtools.audio.augment import augment
from lrtools.formats.lists import read_list
from lrtools.frames.front_end import Signal

LIST_NAME = "utt2copies"
CHANNEL = "channel"  # The change that draws a room, a microphone, noise and a codec at random


def copy_key(key: str, change: str) -> str:
    return f"{key}/{change}"


@dataclass(frozen=True)
class Copies:
    changes: dict[str, list[str]] = field(default_factory=dict)  # By utterance
    speakers: dict[str, str] = field(default_factory=dict)
    seed: int = 0

    @classmethod
    def read(cls, folder: str, seed: int) -> "Copies":
        listed = read_list(Path(folder, LIST_NAME))
        changes = {key: value.split() for key, value in listed.items()}
        return cls(changes, read_list(Path(folder, "utt2spk")), seed)

    def keys(self, key: str) -> list[str]:
        return [key, *(copy_key(key, change) for change in self.changes.get(key, []))]

    def signals(self, key: str, signal: Signal) -> Iterator[Signal]:
        """In the order of `keys`. A speaker keeps one channel, as on a real line."""
        yield signal
        for change in self.changes.get(key, []):
            drawn_for = self.speakers[key] if CHANNEL in change else key
            samples = augment(signal.samples, signal.rate, change, drawn_for, self.seed)
            yield Signal(samples, signal.rate, signal.detector)
