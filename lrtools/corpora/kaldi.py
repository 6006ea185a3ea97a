"""Kaldi data directories with languages, read and written."""

import os
import re
import shlex
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from lrtools.corpora.clip import SPLIT_NAMES, Clip
from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.data_dir import read_utterances
from lrtools.formats.data_tables import DataTables, write_data_tables
from lrtools.formats.files import input_exists
from lrtools.formats.lists import labels_of, read_labels
from lrtools.utterance import Recording


def read_kaldi(folder: str) -> list[Clip]:
    utterances = read_utterances(folder)
    keys = [utterance.key for utterance in utterances]

    def optional(name: str) -> list[str] | list[None]:
        path = os.path.join(folder, name)
        return labels_of(keys, path) if input_exists(path) else [None] * len(keys)

    languages = labels_of(keys, os.path.join(folder, "utt2lang"))
    if extra := read_labels(os.path.join(folder, "utt2lang")).keys() - set(keys):
        raise LrtoolsError(
            f"{folder}: {name_some(sorted(extra))} in utt2lang has no audio; add or remove it"
        )
    speakers, splits, sessions = map(optional, ("utt2spk", "utt2split", "utt2session"))
    if odd := {split for split in splits if split and split not in SPLIT_NAMES}:
        raise LrtoolsError(f"{folder}/utt2split has '{odd.pop()}'; use train, dev or eval")
    sizes, clips = Counter(speakers), []
    rows = zip(utterances, languages, speakers, splits, sessions, strict=True)
    for utterance, language, speaker, split, session in rows:
        # By Kaldi's convention, an utterance whose speaker is unknown is its own speaker.
        if speaker == utterance.key and sizes[speaker] == 1:
            speaker = None
        clips.append(Clip(utterance, language, speaker, split and SPLIT_NAMES[split], session))
    return clips


def _wav_value(recording: Recording) -> str:
    location = recording.location
    if recording.is_command:
        return f"{location} |"
    if len(location.splitlines()) > 1 or re.search("[\n\r\ud800-\udfff]", location):
        raise LrtoolsError(f"{location!a} cannot be written in a list; rename the file")
    # As it stands, such a name would be run as a command, or trimmed.
    if location.endswith("|") or location[-1].isspace():
        return f"cat {shlex.quote(os.path.abspath(location))} |"
    return os.path.abspath(location)


def write_kaldi(
    folder: str | Path,
    clips: Sequence[Clip],
    seconds: Mapping[str, float],
    extra: Mapping[str, Mapping[str, object]] | None = None,
) -> None:
    """`extra` holds further tables by name, each of which has every clip's key."""
    tables: DataTables = defaultdict(dict)
    parts = [clip.utterance for clip in clips]
    is_cut = any(u.start or u.end or u.channel is not None for u in parts)
    has_sessions = any(clip.session for clip in clips)
    names: dict[tuple[Recording, int | None], str] = {}
    for clip, utterance in zip(clips, parts, strict=True):
        key, recording = clip.key, utterance.recording
        name = names.setdefault((recording, recording.side), key) if is_cut else key
        tables["wav.scp"][name] = _wav_value(recording)
        if recording.side is not None:
            tables["reco2file_and_channel"][name] = f"{name} {'AB'[recording.side]}"
        if is_cut:
            end = -1 if utterance.end is None else round(utterance.end, 6)
            channel = "" if utterance.channel is None else f" {utterance.channel}"
            tables["segments"][key] = f"{name} {round(utterance.start, 6)} {end}{channel}"
        tables["utt2lang"][key] = clip.language
        tables["utt2spk"][key] = clip.speaker or key
        tables["utt2dur"][key] = f"{seconds[key]:.3f}"
        if clip.split:
            tables["utt2split"][key] = clip.split
        if has_sessions:
            tables["utt2session"][key] = "_".join((clip.session or key).split())
        for table, values in (extra or {}).items():
            tables[table][key] = str(values[key])
    write_data_tables(folder, tables)
