"""The utterances of a Kaldi data directory, or of a `wav.scp` alone."""

import math
import os
from dataclasses import replace
from pathlib import Path

from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath, input_exists
from lrtools.formats.lists import decode_text, parse_list, read_list
from lrtools.formats.specifier import is_command, open_source, parse_specifier
from lrtools.runtime.shards import balance
from lrtools.utterance import Recording, Utterance, by_recording

NUM_JOBS = "num_jobs"
SIDES = ("A", "B")
NO_CHANNEL = "-"  # In `utt2channel`


def is_shard(wavs: AnyPath) -> bool:
    """Whether this is one task's part: by its specifier, or because `split-data` made it."""
    by_specifier = parse_specifier(os.fspath(wavs), plain_is_scp=True).shard is not None
    return by_specifier or os.path.isfile(os.path.join(wavs, os.pardir, NUM_JOBS))


def parse_channel(text: str) -> int:
    """A channel's number from 0, or a call's side, A or B."""
    if text.upper() in SIDES:
        return SIDES.index(text.upper())
    if not text.isdecimal():
        raise ValueError(f"'{text}' is no channel")
    return int(text)


def parse_recording(value: str) -> Recording:
    """A value of `wav.scp`."""
    if is_command(value):
        return Recording(value[:-1].strip(), is_command=True)
    has_offset = value.rpartition(":")[2].isdecimal() and ":" in value
    return Recording(value, in_archive=has_offset and not os.path.exists(value))


def _read_recordings(wav_scp: str) -> dict[str, Recording]:
    with open_source(wav_scp) as stream:
        values = parse_list(decode_text(stream.read(), wav_scp), wav_scp)
    return {key: parse_recording(value) for key, value in values.items()}


def _read_sides(path: Path) -> dict[str, int]:
    sides = {}
    for key, value in (read_list(path) if input_exists(path) else {}).items():
        side = value.split()[-1].upper()
        if side not in ("A", "B", "1", "2"):
            raise LrtoolsError(f"{path}: {key} has the side '{side}'; use A or B")
        sides[key] = int(side in ("B", "2"))
    return sides


def _parse_segment(key: str, value: str, recordings: dict[str, Recording], path: Path) -> Utterance:
    recording_key, *fields = value.split()
    try:
        start, end = map(float, fields[:2])
        (channel,) = map(parse_channel, fields[2:]) if fields[2:] else (None,)
        if not 0 <= start < math.inf or not (start < end < math.inf or end == -1):
            raise ValueError
    except ValueError:
        raise LrtoolsError(
            f"{path}: {key} has '{value}'; give a recording, a start and a later end in seconds "
            "(-1 for the recording's end), and optionally a channel from 0"
        ) from None
    if recording_key not in recordings:
        raise LrtoolsError(f"{path}: {key} is cut from {recording_key}; add that to wav.scp")
    return Utterance(key, recordings[recording_key], start, None if end == -1 else end, channel)


def _with_channel(utterance: Utterance, value: str, path: Path) -> Utterance:
    """A number is a channel that the audio must have. A side is taken only if it has two."""
    if value == NO_CHANNEL:
        return utterance
    if value in SIDES:
        return replace(utterance, recording=replace(utterance.recording, side=SIDES.index(value)))
    if not value.isdecimal():
        raise LrtoolsError(f"{path}: {utterance.key} has '{value}'; give a channel from 0, A or B")
    return replace(utterance, channel=int(value))


def _whole(recordings: dict[str, Recording]) -> list[Utterance]:
    return [Utterance(key, recording) for key, recording in recordings.items()]


def _read_folder(folder: Path) -> list[Utterance]:
    recordings = _read_recordings(str(folder / "wav.scp"))
    for key, side in _read_sides(folder / "reco2file_and_channel").items():
        if key in recordings:
            recordings[key] = replace(recordings[key], side=side)
    if input_exists(path := folder / "segments"):
        segments = read_list(path).items()
        utterances = [_parse_segment(key, value, recordings, path) for key, value in segments]
    else:
        utterances = _whole(recordings)
    if input_exists(path := folder / "utt2channel"):
        channels = read_list(path)
        utterances = [_with_channel(u, channels.get(u.key, NO_CHANNEL), path) for u in utterances]
    return utterances


def _shard_of(utterances: list[Utterance], number: int, count: int) -> list[Utterance]:
    """One of `count` parts of about equal bytes. A recording's utterances stay together."""
    recordings = [parts[0].recording for parts in by_recording(utterances)]
    paths = [recording.location for recording in recordings]
    sizes = {path: os.path.getsize(path) for path in paths if os.path.isfile(path)}
    typical = sum(sizes.values()) / len(sizes) if sizes else 1  # For commands
    shards = balance([sizes.get(path, typical) for path in paths], count)
    shard_of = dict(zip(recordings, shards, strict=True))
    return [utterance for utterance in utterances if shard_of[utterance.recording] == number - 1]


def read_utterances(wavs: AnyPath) -> list[Utterance]:
    """The utterances in the order listed. Only a shard may have none."""
    specifier = parse_specifier(os.fspath(wavs), plain_is_scp=True)
    if specifier.ark or not specifier.scp:
        raise LrtoolsError(f"{wavs} names no list of audio; give a wav.scp or a data directory")
    if os.path.isdir(specifier.scp):
        utterances = _read_folder(Path(specifier.scp))
    else:
        utterances = _whole(_read_recordings(specifier.scp))
    if not utterances:
        raise LrtoolsError(f"{wavs} lists no utterances; check the step that made it")
    return _shard_of(utterances, *specifier.shard) if specifier.shard else utterances
