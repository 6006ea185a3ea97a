"""The one rule for damage: a little becomes silence, with a warning, and more is an error."""

import logging

from lrtools.audio.sound import unreadable
from lrtools.errors import LrtoolsError

MAX_PLACES = 10
MAX_SECONDS = 10.0
MAX_SHARE = 0.1

log = logging.getLogger(__name__)


def cut_short(name: str) -> LrtoolsError:
    return unreadable(name, "it is cut short, or damaged")


class Damage:
    """What could not be decoded in one recording."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._lost: dict[float, float] = {}  # Seconds by start time; a place may be read twice.
        self._refused = False

    def __bool__(self) -> bool:
        return bool(self._lost)

    def add(self, start: float, seconds: float) -> None:
        self._lost[round(start, 3)] = seconds
        self._refuse_if(len(self._lost) > MAX_PLACES or self._seconds > MAX_SECONDS)

    def check_share(self, recording_seconds: float) -> None:
        self._refuse_if(self._seconds > MAX_SHARE * recording_seconds)

    def warn(self) -> None:
        if self._lost and not self._refused:
            log.warning("%s is damaged: %s, and became silence", self._name, self._summary())

    @property
    def _seconds(self) -> float:
        return sum(self._lost.values())

    def _summary(self) -> str:
        count, first = len(self._lost), min(self._lost)
        where = f"at {first:.1f} s" if count == 1 else f"in {count} places from {first:.1f} s on"
        return f"{self._seconds:.2f} s could not be read {where}"

    def _refuse_if(self, is_too_much: bool) -> None:
        if is_too_much:
            self._refused = True
            raise unreadable(self._name, f"it is cut or damaged: at least {self._summary()}")
