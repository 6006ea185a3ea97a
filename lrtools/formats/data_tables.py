"""A Kaldi data directory as plain lists, for the commands that rearrange one."""

import os
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath, input_exists
from lrtools.formats.lists import format_list, read_list
from lrtools.formats.own_lists import refuse_foreign_lists, replace_lists

DataTables = dict[str, dict[str, str]]
"""Each file's lines, by key. `spk2utt` is not among them: it follows from `utt2spk`."""

SHORTEST_SECONDS = 0.001  # Kaldi refuses a duration of 0.
_BY_UTTERANCE = ("segments", "feats.scp", "vad.scp", "text")  # And every `utt2*`
_BY_RECORDING = ("wav.scp", "reco2file_and_channel", "reco2dur")
_BY_SPEAKER = ("spk2gender", "cmvn.scp")


def _list_names(folder: AnyPath) -> list[str]:
    """The lists that a directory holds, without copies such as `utt2spk.bak`."""
    names = {*_BY_UTTERANCE, *_BY_RECORDING, *_BY_SPEAKER, "spk2utt"}
    names |= {path.name for path in Path(folder).glob("utt2*") if not path.suffix}
    return [name for name in sorted(names) if os.path.isfile(Path(folder, name))]


def read_data_tables(folder: AnyPath) -> DataTables:
    if not os.path.isfile(Path(folder, "wav.scp")):
        raise LrtoolsError(f"{folder} has no wav.scp; give a Kaldi data directory")
    usual = ("segments", "utt2lang", "utt2spk", "utt2dur")  # A result depends on their absence too.
    return {
        name: read_list(path, allow_empty=name == "text")
        for name in sorted({*_list_names(folder), *usual} - {"spk2utt"})
        if input_exists(path := Path(folder, name))
    }


def recording_of(tables: DataTables) -> dict[str, str]:
    """Each utterance's key in `wav.scp`."""
    if "segments" in tables:
        return {key: value.split()[0] for key, value in tables["segments"].items()}
    return {key: key for key in tables["wav.scp"]}


def segment_value(recording_key: str, start: float, end: float) -> str:
    """Kaldi's scripts want four fields in `segments`, and an end after the start."""
    return f"{recording_key} {round(start, 6)} {round(max(end, start + SHORTEST_SECONDS), 6)}"


def is_by_utterance(name: str) -> bool:
    return name not in _BY_RECORDING and name not in _BY_SPEAKER


def select(tables: DataTables, keys: Collection[str]) -> DataTables:
    """The lines for these utterances, their recordings and their speakers."""
    segments, utt2spk = tables.get("segments", {}), tables.get("utt2spk", {})
    recordings = {segments.get(key, key).split()[0] for key in keys}
    speakers = {utt2spk.get(key, key) for key in keys}
    wanted_in = dict.fromkeys(_BY_RECORDING, recordings) | dict.fromkeys(_BY_SPEAKER, speakers)
    return {
        name: {key: lines[key] for key in wanted_in.get(name, keys) if key in lines}
        for name, lines in tables.items()
    }


def utterances_by_speaker(utt2spk: dict[str, str]) -> dict[str, str]:
    members = defaultdict(list)
    for key in sorted(utt2spk):
        members[utt2spk[key]].append(key)
    return {speaker: " ".join(keys) for speaker, keys in members.items()}


def refuse_foreign_directory(folder: AnyPath) -> None:
    """Call before the work, for each data directory that it will write."""
    refuse_foreign_lists(Path(folder), _list_names(folder))


def write_data_tables(folder: AnyPath, tables: DataTables) -> None:
    """Make these the directory's lists. Only lists that lrtools wrote are replaced."""
    contents = {name: format_list(lines) for name, lines in tables.items()}
    if "utt2spk" in tables:
        contents["spk2utt"] = format_list(utterances_by_speaker(tables["utt2spk"]))
    replace_lists(Path(folder), _list_names(folder), contents)
