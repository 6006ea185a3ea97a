"""LRE09 (LDC2014S06)."""

import re
from collections.abc import Mapping

from lrtools.corpora.clip import Clip, tidy_label
from lrtools.corpora.pieces import NOMINAL_SECONDS
from lrtools.errors import LrtoolsError
from lrtools.nist.tree import Tree, key_rows
from lrtools.utterance import Recording, Utterance

TARGETS = [
    "amharic", "bosnian", "cantonese", "creole", "croatian", "dari", "english_american",
    "english_indian", "farsi", "french", "georgian", "hausa", "hindi", "korean", "mandarin",
    "pashto", "portuguese", "russian", "spanish", "turkish", "ukrainian", "urdu", "vietnamese",
]  # fmt: skip
KEY_NAME = "NIST_LRE09_segment.key.v0.txt"
_OTHER_NAMES = {"haitian": "creole", "persian": "farsi", "am": "american"}


def target_name(label: str) -> str:
    """NIST's name for a label such as `American English` or `spanish.caribbean`."""
    words = {_OTHER_NAMES.get(word, word) for word in re.split(r"[\W_]+", label.lower())}
    matches = [target for target in TARGETS if set(target.split("_")) <= words]
    if "creole" in matches or "dari" in matches:  # `french creole` and `dari persian`
        return "creole" if "creole" in matches else "dari"
    return matches[0] if len(matches) == 1 else tidy_label(label.lower())


def read_segments(
    tree: Tree, key: str | None, columns: Mapping[str, int]
) -> list[tuple[Clip, str | None]]:
    """The test segments, each with its nominal duration where the key or its folder gives one."""
    if key is None:
        if len(found := tree.starting_with("nist_lre09_segment.key")) != 1:
            raise LrtoolsError(f"{tree.root} holds {len(found)} files like {KEY_NAME}; give --key")
        key = found[0]
    durations = [str(seconds) for seconds in NOMINAL_SECONDS]
    count = max(columns.values())
    rows = key_rows(key, ",", count, f"{count} fields with commas (see --key-columns)")
    segments = []
    for place, fields in rows:
        row = {name: fields[number - 1] for name, number in columns.items()}
        path = tree.audio(row["id"].removesuffix(".sph"), place)
        if (side := row.get("side", "x")) not in ("a", "b", "x"):  # Broadcasts have no side.
            raise LrtoolsError(f"{place}: the side is '{side}', not a, b or X; check --key-columns")
        in_folder = next((folder for folder in tree.folders(path) if folder in durations), None)
        if (duration := row.get("duration", in_folder)) not in (*durations, None):
            raise LrtoolsError(
                f"{place}: the duration is '{duration}', not 3, 10 or 30; check --key-columns"
            )
        utterance = Utterance(row["id"], Recording(path, side={"a": 0, "b": 1}.get(side)))
        segments.append((Clip(utterance, target_name(row["language"])), duration))
    return segments
