"""Names for audio that has no header, in files and in live chunks."""

import re
from dataclasses import dataclass

from lrtools.errors import LrtoolsError

RATES = range(1000, 768_001)
MAX_CHANNELS = 64


@dataclass(frozen=True)
class Coding:
    codec: str  # FFmpeg's name
    subtype: str | None  # soundfile's name, if it has the coding
    unit_bytes: int  # The fewest bytes that can be decoded: a sample, or a codec's frame
    unit_samples: int = 1
    rate: int = 8000  # Unless another is given

    @property
    def is_pcm(self) -> bool:
        return self.codec.startswith("pcm_")


CODINGS = {
    "mulaw": Coding("pcm_mulaw", "ULAW", 1),
    "alaw": Coding("pcm_alaw", "ALAW", 1),
    "s16le": Coding("pcm_s16le", "PCM_16", 2),
    "s16be": Coding("pcm_s16be", "PCM_16", 2),
    "s24le": Coding("pcm_s24le", "PCM_24", 3),
    "s32le": Coding("pcm_s32le", "PCM_32", 4),
    "f32le": Coding("pcm_f32le", "FLOAT", 4),
    "u8": Coding("pcm_u8", "PCM_U8", 1),
    "s8": Coding("pcm_s8", "PCM_S8", 1),
    "gsm": Coding("gsm", "GSM610", 33, 160),
    "vox": Coding("adpcm_ima_oki", "VOX_ADPCM", 1, 2),
    "g722": Coding("g722", None, 1, 2, rate=16000),
    "g729": Coding("g729", None, 10, 80),
}
_OTHER_NAMES = {"ulaw": "mulaw", "pcmu": "mulaw", "pcma": "alaw"}

# Asterisk's names for linear samples give the rate in kHz.
_SLN_RATES = {
    "": 8000, "12": 12000, "16": 16000, "24": 24000, "32": 32000, "44": 44100, "48": 48000,
    "96": 96000, "192": 192000,
}  # fmt: skip
FORMAT_OF_SUFFIX = {
    **dict.fromkeys([".ulaw", ".mulaw", ".ul", ".ulw", ".mu", ".pcmu", ".g711u"], "mulaw"),
    **dict.fromkeys([".alaw", ".al", ".alw", ".pcma", ".g711a"], "alaw"),
    **{f".sln{khz}": f"s16le:{rate}" for khz, rate in _SLN_RATES.items()},
    ".slin": "s16le",
    ".gsm": "gsm",
    ".vox": "vox",
    ".vox8": "vox",
    ".vox6": "vox:6000",
    ".g722": "g722",
    ".g729": "g729",
}


def find_coding(name: str, channels: int = 1) -> Coding:
    """Case, hyphens and dots do not matter, so `mu-law` and `G.722` are understood."""
    plain = re.sub(r"[-_.]", "", str(name).lower())
    coding = CODINGS.get(_OTHER_NAMES.get(plain, plain))
    if coding is None:
        raise LrtoolsError(f"'{name}' is not a known coding; choose from {', '.join(CODINGS)}")
    most = MAX_CHANNELS if coding.is_pcm else 1
    if not 1 <= channels <= most:
        raise LrtoolsError(f"{name} cannot have {channels} channels; give 1 to {most}")
    return coding


@dataclass(frozen=True)
class RawFormat:
    """What a header would have said."""

    name: str
    coding: Coding
    rate: int
    channels: int

    @classmethod
    def parse(cls, text: str) -> "RawFormat":
        match = re.fullmatch(r"([^:]+)(?::(\d{1,9}))?(?::(\d{1,9}))?", str(text))
        if not match:
            raise LrtoolsError(
                f"'{text}' is not a raw format; write CODING[:RATE[:CHANNELS]], as in s16le:16000"
            )
        name, channels = match[1], int(match[3] or 1)
        coding = find_coding(name, channels)
        rate = int(match[2] or coding.rate)
        if rate not in RATES:
            raise LrtoolsError(f"the rate in '{text}' must be in Hz, from 1000 to 768000")
        return cls(name, coding, rate, channels)
