"""NIST SPHERE. libsndfile streams the usual files; desphere decodes shorten and the rest."""

import re
import struct
from dataclasses import dataclass

MARK = b"NIST_1A"
MAX_HEADER_BYTES = 1 << 16
_USUAL_HEADER_BYTES = 1024  # libsndfile overlooks the fields of a longer header.
_FIELD = re.compile(rb"(?m)^[ \t]*(\w+)[ \t]+-(?:[ir]|s\d+)[ \t]+([\w,.+-]+)")
_NUMBERS = ("sample_count", "sample_rate", "channel_count", "sample_n_bytes")
_WORDS = ("sample_coding", "sample_byte_format")


@dataclass(frozen=True)
class SphereHeader:
    size: int
    numbers: dict[str, int]
    words: dict[str, str]

    @classmethod
    def parse(cls, start: bytes) -> "SphereHeader":
        """Raises ValueError. Comments, and fields that we do not need, may be anything."""
        size = re.match(rb"NIST_1A\s+(\d{1,9})\s", start)
        text, end, _ = start[: int(size[1]) if size else 0].partition(b"end_head")
        if not size or not end:
            raise ValueError("its header is cut or damaged")
        fields = {name.decode(): value.decode() for name, value in _FIELD.findall(text)}
        numbers = {name: int(fields[name].partition(".")[0]) for name in _NUMBERS if name in fields}
        if lacking := [name for name in _NUMBERS[1:] if numbers.get(name, 0) < 1]:
            raise ValueError(f"its header has no {lacking[0]}")
        if numbers.get("sample_count", 0) < 0:
            raise ValueError("its header has a negative sample_count")
        return cls(int(size[1]), numbers, {name: fields[name] for name in _WORDS if name in fields})

    @property
    def length(self) -> int | None:
        """Samples of each channel. A program that writes to a pipe cannot state it."""
        return self.numbers.get("sample_count")

    @property
    def is_shortened(self) -> bool:
        return "shorten" in self.words.get("sample_coding", "")

    @property
    def suits_libsndfile(self) -> bool:
        is_usual = self.size == _USUAL_HEADER_BYTES and self.length is not None
        return is_usual and not self.is_shortened


def to_wav(data: bytes) -> bytes:
    """Raises ValueError. desphere refuses some legal headers, so it is given a plain one."""
    import desphere

    header = SphereHeader.parse(data[:MAX_HEADER_BYTES])
    numbers, samples = dict(header.numbers), data[header.size :]
    if not header.is_shortened:
        frame_bytes = numbers["channel_count"] * numbers["sample_n_bytes"]
        numbers.setdefault("sample_count", len(samples) // frame_bytes)
    lines = [MARK.decode(), f"{_USUAL_HEADER_BYTES:7}"]
    lines += [f"{name} -i {value}" for name, value in numbers.items()]
    lines += [f"{name} -s{len(value)} {value}" for name, value in header.words.items()]
    plain = "\n".join([*lines, "end_head\n"]).encode().ljust(_USUAL_HEADER_BYTES)
    try:
        return desphere.transcode_bytes(plain + samples)
    except (desphere.DesphereError, OverflowError, struct.error) as error:
        raise ValueError(error) from error
