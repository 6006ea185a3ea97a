"""A list of audio to identify: paths, a manifest, or a `wav.scp`."""

import os
from collections.abc import Iterable
from dataclasses import replace

from lrtools.audio.find import find_audio
from lrtools.corpora.clip import is_whole
from lrtools.corpora.manifest import manifest_utterances, parse_manifest
from lrtools.errors import LrtoolsError
from lrtools.formats.data_dir import parse_recording, read_utterances
from lrtools.formats.lists import parse_list, read_text
from lrtools.formats.specifier import parse_specifier
from lrtools.formats.text_table import split_lines
from lrtools.utterance import Recording, Utterance


def refuse_commands(utterances: Iterable[Utterance], name: str) -> None:
    for utterance in utterances:
        if utterance.recording.is_command:
            raise LrtoolsError(
                f"{name}: the wav.scp entry of {utterance.key} is a shell command; "
                "if you trust the list, give --allow-commands"
            )


def _with_place_in_key(utterance: Utterance) -> Utterance:
    """Parts of one file need names of their own, as in `a.wav[1.5-4][channel 1]`."""
    key = utterance.key
    if not is_whole(utterance):
        end = "" if utterance.end is None else f"{utterance.end:.10g}"
        key += f"[{utterance.start:.10g}-{end}]"
    if utterance.channel is not None:
        key += f"[channel {utterance.channel}]"
    return replace(utterance, key=key)


def _is_wav_scp(lines: list[str]) -> bool:
    """`a b.wav` is a path with a space in it, unless `b.wav` is the audio that can be found."""
    fields = [line.split(None, 1) for line in lines]
    if any(len(pair) < 2 for pair in fields) or any(map(os.path.exists, lines)):
        return False
    recordings = (parse_recording(value) for _, value in fields)
    return any(not r.is_file or os.path.exists(r.location) for r in recordings)


def _parse(text: str, name: str) -> list[Utterance]:
    lines = [line.strip() for line in split_lines(text) if line.strip()]
    starts_with_audio = bool(lines) and os.path.exists(lines[0])
    rows = None if starts_with_audio else parse_manifest(text, name, required=["path"])
    if rows is not None:
        return [_with_place_in_key(utterance) for utterance in manifest_utterances(rows, name)]
    if _is_wav_scp(lines):
        entries = parse_list(text, name).items()
        return [Utterance(key, parse_recording(value)) for key, value in entries]
    utterances = []
    for line in lines:
        if line[0] == line[-1] == '"' and not os.path.exists(line):  # As Windows copies a path
            line = line[1:-1]
        paths = find_audio(line) if os.path.isdir(line) else [line]
        utterances += [Utterance(path, Recording(path)) for path in paths]
    return utterances


def read_utterance_list(path: str, allow_commands: bool) -> list[Utterance]:
    """The utterances in the order listed, each with the name to print as its key.

    `-` is standard input. A data directory, or a specifier such as `scp,shard=1/2:wav.scp`, is
    read as WAVS is. Only a shard may be empty.
    """
    if os.path.isdir(path) or parse_specifier(path).scp:
        utterances = read_utterances(path)
    elif not (utterances := _parse(read_text(path), path)):
        raise LrtoolsError(f"{path} lists no audio; give one path per line")
    if not allow_commands:
        refuse_commands(utterances, path)
    return utterances
