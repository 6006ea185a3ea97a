"""A Kaldi data directory as plain lists, for the commands that rearrange one."""

import logging
import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath, input_exists
from lrtools.formats.lists import read_list, write_lists

log = logging.getLogger(__name__)

DataTables = dict[str, dict[str, str]]
"""Each file's lines, by key. `spk2utt` is not among them: it follows from `utt2spk`."""

_BY_UTTERANCE = (
    "segments", "feats.scp", "vad.scp", "text", "utt2lang", "utt2spk", "utt2dur", "utt2num_frames",
    "utt2split", "utt2session", "utt2group", "utt2fold", "utt2uniq",
)  # fmt: skip
_BY_RECORDING = ("wav.scp", "reco2file_and_channel", "reco2dur")
_BY_SPEAKER = ("spk2gender", "cmvn.scp")
_KNOWN = (*_BY_UTTERANCE, *_BY_RECORDING, *_BY_SPEAKER)


def read_data_tables(folder: AnyPath) -> DataTables:
    if not os.path.isfile(Path(folder, "wav.scp")):
        raise LrtoolsError(f"{folder} has no wav.scp; give a Kaldi data directory")
    names = {*_KNOWN, *(path.name for path in Path(folder).glob("utt2*"))}
    return {
        name: read_list(path)
        for name in sorted(names)
        if "." not in name.removesuffix(".scp") and input_exists(path := Path(folder, name))
    }


def recording_of(tables: DataTables) -> dict[str, str]:
    """Each utterance's key in `wav.scp`."""
    if "segments" in tables:
        return {key: value.split()[0] for key, value in tables["segments"].items()}
    return {key: key for key in tables["wav.scp"]}


def is_by_utterance(name: str) -> bool:
    return name not in _BY_RECORDING and name not in _BY_SPEAKER


def select(tables: DataTables, keys: Collection[str]) -> DataTables:
    """The lines for these utterances, their recordings and their speakers."""
    segments, speakers = tables.get("segments", {}), tables.get("utt2spk", {})
    recordings = {segments.get(key, key).split()[0] for key in keys}
    voices = {speakers.get(key, key) for key in keys}
    selected = {}
    for name, lines in tables.items():
        wanted = recordings if name in _BY_RECORDING else voices if name in _BY_SPEAKER else keys
        selected[name] = {key: lines[key] for key in wanted if key in lines}
    return selected


def utterances_by_speaker(utt2spk: dict[str, str]) -> dict[str, str]:
    members = defaultdict(list)
    for key in sorted(utt2spk):
        members[utt2spk[key]].append(key)
    return {speaker: " ".join(keys) for speaker, keys in members.items()}


def write_data_tables(folder: AnyPath, tables: DataTables) -> None:
    """Write all the lists. An earlier run's others would be read with them, so they are moved."""
    tables = dict(tables)
    if "utt2spk" in tables:
        tables["spk2utt"] = utterances_by_speaker(tables["utt2spk"])
    write_lists({Path(folder, name): lines for name, lines in tables.items()})
    for name in {*_KNOWN, "spk2utt"} - tables.keys():
        if (stale := Path(folder, name)).exists():
            Path(folder, ".backup").mkdir(exist_ok=True)
            log.info("moved the earlier %s to .backup/ there", stale)
            stale.replace(Path(folder, ".backup", name))
