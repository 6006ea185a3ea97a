"""LRE03 (LDC2006S31), and CallFriend."""

import logging
import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from lrtools.corpora.clip import Clip
from lrtools.corpora.pieces import NOMINAL_SECONDS
from lrtools.errors import LrtoolsError
from lrtools.nist.tree import Tree, key_rows
from lrtools.utterance import Recording, Utterance

log = logging.getLogger(__name__)

CALLFRIEND = {
    46: "english", 47: "english", 48: "french", 49: "arabic", 50: "farsi", 51: "german",
    52: "hindi", 53: "japanese", 54: "korean", 55: "mandarin", 56: "mandarin", 57: "spanish",
    58: "spanish", 59: "tamil", 60: "vietnamese",
}  # fmt: skip
TARGETS = sorted(set(CALLFRIEND.values()))
OUT_OF_SET = "russian"
SETS = {"train": "lid96d1", "dev": "lid96e1", "eval": "lid03e1"}
KEY_1996, KEY_2003 = "seg_lang.ndx", "LID03_KEY.v3"
_DURATIONS = [str(seconds) for seconds in NOMINAL_SECONDS]


def read_callfriend(roots: Sequence[str]) -> dict[int, list[Clip]]:
    """Each corpus's train partition, by its number. Test segments were cut from the others."""
    calls: dict[int, list[Clip]] = {}
    seen = set()
    for tree in map(Tree, roots):
        for path in tree.all_audio():
            below = "/".join([os.path.basename(tree.root).lower(), *tree.folders(path)])
            corpus = re.search(r"ldc96s(\d\d)(.*)", below)
            if corpus and (number := int(corpus[1])) in CALLFRIEND and "train" in corpus[2]:
                key = f"ldc96s{number}-{os.path.splitext(os.path.basename(path))[0].lower()}"
                if key not in seen:
                    seen.add(key)
                    clip = Clip(Utterance(key, Recording(path)), CALLFRIEND[number])
                    calls.setdefault(number, []).append(clip)
    return calls


def both_sides(call: Clip) -> Iterator[Clip]:
    for channel, side in enumerate("ab"):
        key = f"{call.key}-{side}"
        utterance = replace(call.utterance, key=key, channel=channel)
        yield replace(call, utterance=utterance, speaker=key)


def _segment(
    tree: Tree, name: str, place: str, segment: str, label: str, duration: str
) -> tuple[Clip, str]:
    language = label.partition(".")[0]  # Dialects follow a dot.
    if language not in (*TARGETS, OUT_OF_SET):
        raise LrtoolsError(
            f"{place}: '{label}' is no LRE03 language; check that this is NIST's key"
        )
    if duration not in _DURATIONS:
        raise LrtoolsError(f"{place}: the duration is '{duration}', not 3, 10 or 30; check the key")
    # A segment's file holds one side. The key's side is that of the original call, not a channel.
    recording = Recording(tree.audio(segment, place, name, duration))
    return Clip(Utterance(f"{name}-{duration}-{segment}", recording), language), duration


def _key_file(tree: Tree, name: str, *within: str) -> str:
    if not (found := tree.named(name, *within)):
        where = os.path.join(tree.root, "...", *within)
        raise LrtoolsError(
            f"{name} is not in {where}; give the folder of LDC2006S31, with data/ and docs/"
        )
    return found[0]


def read_segments(tree: Tree, name: str) -> list[tuple[Clip, str]]:
    """The segments of one of the `SETS`, each with its nominal duration."""
    if name == SETS["eval"]:
        rows = key_rows(_key_file(tree, KEY_2003), None, 5, "id, language, call, side and duration")
        return [_segment(tree, name, place, row[0], row[1], row[4]) for place, row in rows]
    segments = []
    for duration in _DURATIONS:
        rows = key_rows(_key_file(tree, KEY_1996, name, duration), None, 2, "id and language")
        segments += [_segment(tree, name, place, row[0], row[1], duration) for place, row in rows]
    return segments
