"""Kaldi data directories: `wav.scp`, and optionally `segments` and `reco2file_and_channel`."""

import math
import os
import re
from dataclasses import replace
from pathlib import Path

from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath, input_exists
from lrtools.formats.lists import decode_text, parse_list, read_list
from lrtools.formats.specifier import is_command, open_source
from lrtools.utterance import Recording, Utterance

NUM_JOBS = "num_jobs"


def is_shard(wavs: AnyPath) -> bool:
    """Whether `split-data` made this directory."""
    return os.path.isfile(os.path.join(wavs, os.pardir, NUM_JOBS))


def parse_channel(text: str) -> int:
    """A channel's number from 0, or a call's side, A or B."""
    if text.upper() in ("A", "B"):
        return "AB".index(text.upper())
    if not text.isdecimal():
        raise ValueError(f"'{text}' is no channel")
    return int(text)


def _parse_recording(value: str) -> Recording:
    if is_command(value):
        return Recording(value[:-1].strip(), is_command=True)
    has_offset = value.rpartition(":")[2].isdecimal() and ":" in value
    return Recording(value, in_archive=has_offset and not os.path.exists(value))


def _read_recordings(wav_scp: str) -> dict[str, Recording]:
    with open_source(wav_scp) as stream:
        values = parse_list(decode_text(stream.read(), wav_scp), wav_scp)
    return {key: _parse_recording(value) for key, value in values.items()}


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


def read_utterances(wavs: AnyPath) -> list[Utterance]:
    """The utterances of a data directory or of a `wav.scp` alone, in the order listed."""
    folder = Path(wavs) if os.path.isdir(wavs) else None
    name = os.fspath(wavs)
    wav_scp = str(folder / "wav.scp") if folder else re.sub(r"^scp(,[a-z]+)*:", "", name)
    recordings = _read_recordings(wav_scp)
    if folder:
        for key, side in _read_sides(folder / "reco2file_and_channel").items():
            if key in recordings:
                recordings[key] = replace(recordings[key], side=side)
    if folder and input_exists(segments := folder / "segments"):
        listed = read_list(segments).items()
        utterances = [_parse_segment(key, value, recordings, segments) for key, value in listed]
    else:
        utterances = [Utterance(key, recording) for key, recording in recordings.items()]
    if not utterances:
        raise LrtoolsError(f"{wavs} lists no utterances; check the step that made it")
    return utterances
