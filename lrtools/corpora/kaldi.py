"""Kaldi data directories with languages, read and written."""

import os
import shlex
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from lrtools.corpora.clip import SPLIT_NAMES, Clip, absolute_path, is_whole
from lrtools.corpora.manifest import positive_seconds
from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.data_dir import NO_CHANNEL, SIDES, read_utterances
from lrtools.formats.data_tables import (
    SHORTEST_SECONDS,
    DataTables,
    segment_value,
    write_data_tables,
)
from lrtools.formats.files import input_exists
from lrtools.formats.lists import labels_of, read_labels, read_list
from lrtools.utterance import Recording, Utterance


def read_kaldi(folder: str) -> list[Clip]:
    utterances = read_utterances(folder)
    keys = [utterance.key for utterance in utterances]

    def optional(name: str) -> list[str] | list[None]:
        path = os.path.join(folder, name)
        return labels_of(keys, path) if input_exists(path) else [None] * len(keys)

    utt2lang, utt2dur = os.path.join(folder, "utt2lang"), os.path.join(folder, "utt2dur")
    languages = read_labels(utt2lang, "language")
    if missing := [key for key in keys if key not in languages]:
        raise LrtoolsError(f"{utt2lang} has no line for {name_some(missing)}; list every utterance")
    if extra := languages.keys() - set(keys):
        raise LrtoolsError(
            f"{folder}: {name_some(sorted(extra))} in utt2lang has no audio; add or remove it"
        )
    speakers, splits, sessions = map(optional, ("utt2spk", "utt2split", "utt2session"))
    if odd := {split for split in splits if split and split not in SPLIT_NAMES}:
        raise LrtoolsError(f"{folder}/utt2split has '{odd.pop()}'; use train, dev or eval")
    durations = read_list(utt2dur) if input_exists(utt2dur) else {}
    sizes = Counter(speakers)
    clips = []
    for utterance, speaker, split, session in zip(
        utterances, speakers, splits, sessions, strict=True
    ):
        # By Kaldi's convention, an utterance whose speaker is unknown is its own speaker.
        if speaker == utterance.key and sizes[speaker] == 1:
            speaker = None
        labels = languages[utterance.key], speaker, split and SPLIT_NAMES[split], session
        seconds = positive_seconds(durations.get(utterance.key)) if is_whole(utterance) else None
        clips.append(Clip(utterance, *labels, seconds))
    return clips


def _wav_value(recording: Recording) -> str:
    location = recording.location
    if recording.is_command:
        return f"{location} |"
    if location.splitlines() != [location]:
        raise LrtoolsError(f"{location!a} cannot be written in a list; rename the file")
    # As it stands, such a name would be run as a command, or trimmed.
    if location.endswith("|") or location[-1].isspace():
        return f"cat {shlex.quote(absolute_path(location))} |"
    return absolute_path(location)


def _channel_or_side(utterance: Utterance) -> int | None:
    return utterance.recording.side if utterance.channel is None else utterance.channel


def _channel_value(utterance: Utterance) -> str:
    if utterance.channel is not None:
        return str(utterance.channel)
    side = utterance.recording.side
    return NO_CHANNEL if side is None else SIDES[side]


def _audio_tables(utterances: Sequence[Utterance], seconds: Mapping[str, float]) -> DataTables:
    """The lists that say where the samples are. As in Kaldi, each channel is a recording."""
    has_segments = not all(map(is_whole, utterances))
    first_keys: dict[tuple[Recording, int | None], str] = {}
    wav_scp, segments, channels = {}, {}, {}
    for utterance in utterances:
        key, channel = utterance.key, _channel_or_side(utterance)
        name = first_keys.setdefault((utterance.recording, channel), key) if has_segments else key
        wav_scp[name] = _wav_value(utterance.recording)
        channels[name] = channel
        if has_segments:
            end = utterance.end or utterance.start + seconds[key]
            segments[key] = segment_value(name, utterance.start, end)

    tables = {"wav.scp": wav_scp, "segments": segments}
    # Kaldi's list must give every recording the side A or B. Ours can say the rest.
    sides = {name: SIDES[channel] for name, channel in channels.items() if channel in (0, 1)}
    if len(sides) == len(wav_scp):
        tables["reco2file_and_channel"] = {name: f"{name} {side}" for name, side in sides.items()}
    if 0 < len(sides) < len(wav_scp) or any(u.channel is not None for u in utterances):
        tables["utt2channel"] = {u.key: _channel_value(u) for u in utterances}
    return {name: lines for name, lines in tables.items() if lines}


def write_kaldi(
    folder: str | Path,
    clips: Sequence[Clip],
    seconds: Mapping[str, float],
    extra: Mapping[str, Mapping[str, object]] | None = None,
) -> None:
    """`extra` holds further tables by name, each of which has every clip's key."""
    tables = _audio_tables([clip.utterance for clip in clips], seconds)
    tables["utt2lang"] = {clip.key: clip.language for clip in clips}
    tables["utt2spk"] = {clip.key: clip.speaker or clip.key for clip in clips}
    tables["utt2dur"] = {c.key: f"{max(seconds[c.key], SHORTEST_SECONDS):.3f}" for c in clips}
    if splits := {clip.key: clip.split for clip in clips if clip.split}:
        tables["utt2split"] = splits
    if any(clip.session for clip in clips):
        tables["utt2session"] = {clip.key: clip.session or clip.key for clip in clips}
    for name, values in (extra or {}).items():
        tables[name] = {clip.key: str(values[clip.key]) for clip in clips}
    write_data_tables(folder, tables)
