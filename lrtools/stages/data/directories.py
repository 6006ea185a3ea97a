"""Validating, splitting, subsetting and combining Kaldi data directories."""

import logging
import os
import random
from collections import Counter, defaultdict
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.data_dir import NO_CHANNEL, NUM_JOBS, read_utterances
from lrtools.formats.data_tables import (
    DataTables,
    is_by_utterance,
    read_data_tables,
    recording_of,
    refuse_foreign_directory,
    segment_value,
    select,
    utterances_by_speaker,
    write_data_tables,
)
from lrtools.formats.files import refuse_to_overwrite
from lrtools.formats.lists import (
    labels_of,
    numbered_lines,
    read_languages,
    read_list,
    read_text,
    write_lines,
)
from lrtools.runtime.shards import balance
from lrtools.utterance import Utterance, by_recording

log = logging.getLogger(__name__)


def validate(folder: str, read_audio: bool) -> str:
    """Raise one error that lists every fault; otherwise return a summary."""
    tables, utterances = read_data_tables(folder), read_utterances(folder)
    keys = {utterance.key for utterance in utterances}
    faults = []
    for name, lines in tables.items():
        if is_by_utterance(name) and (missing := keys - lines.keys()):
            faults.append(f"{name} lacks {name_some(sorted(missing))}")
        if is_by_utterance(name) and (extra := lines.keys() - keys):
            faults.append(f"{name} has {name_some(sorted(extra))}, for which there is no audio")
        if list(lines) != sorted(lines):
            log.warning(
                "%s is unsorted, which Kaldi refuses; combine-data writes a sorted copy", name
            )
    if "utt2spk" in tables and (spk2utt := Path(folder, "spk2utt")).exists():
        listed = {speaker: " ".join(sorted(v.split())) for speaker, v in read_list(spk2utt).items()}
        if listed != utterances_by_speaker(tables["utt2spk"]):
            faults.append("spk2utt does not match utt2spk")
    files = {u.recording.location for u in utterances if u.recording.is_file}
    if absent := sorted(path for path in files if not os.path.exists(path)):
        faults.append(f"wav.scp names files that do not exist: {name_some(absent)}")
    if faults:
        raise LrtoolsError(f"fix these in {folder}:" + "".join(f"\n  {fault}" for fault in faults))
    languages = read_languages(Path(folder, "utt2lang")) if "utt2lang" in tables else {}
    if read_audio:
        from lrtools.audio.utterances import map_utterances, without_failures

        decoded = map_utterances(
            lambda _, blocks: sum(map(len, blocks)), utterances, 8000, "utterances"
        )
        list(without_failures(decoded, skip_bad=False))
    return (
        f"{folder} is valid: {len(keys)} utterances, {len(by_recording(utterances))} recordings, "
        f"{len(set(tables.get('utt2spk', {}).values()))} speakers, "
        f"{len(set(languages.values()))} languages"
    )


def _known_seconds(
    folder: str, tables: DataTables, utterances: Sequence[Utterance]
) -> dict[str, float]:
    """From the lists, or else from the audio. Commands are not run, and bad files have none."""
    try:
        seconds = {key: float(value) for key, value in tables.get("utt2dur", {}).items()}
    except ValueError as error:
        raise LrtoolsError(f"{folder}/utt2dur: {error}; give seconds, as in 4.25") from error
    seconds |= {u.key: u.end - u.start for u in utterances if u.end}
    if unknown := [u for u in utterances if u.key not in seconds and not u.recording.is_command]:
        from lrtools.audio.utterances import try_to_measure

        seconds |= {u.key: s for u, s in try_to_measure(unknown) if not isinstance(s, LrtoolsError)}
    return seconds


def split(folder: str, count: int, output: str) -> int:
    """Write `output/1` to `output/N` and `output/num_jobs`. N is at most the recordings."""
    tables, utterances = read_data_tables(folder), read_utterances(folder)
    groups = [[utterance.key for utterance in parts] for parts in by_recording(utterances)]
    folders = [Path(output, str(number + 1)) for number in range(min(count, len(groups)))]
    refuse_to_overwrite([folder], folders)
    for shard_folder in folders:
        refuse_foreign_directory(shard_folder)

    seconds = _known_seconds(folder, tables, utterances)
    typical = sum(seconds.values()) / len(seconds) if seconds else 1.0
    sizes = [sum(seconds.get(key, typical) for key in keys) for keys in groups]
    shards: dict[int, list[str]] = defaultdict(list)
    for keys, shard in zip(groups, balance(sizes, len(folders)), strict=True):
        shards[shard] += keys
    for shard, keys in shards.items():
        write_data_tables(folders[shard], select(tables, keys))
    write_lines(Path(output, NUM_JOBS), [str(len(folders))])
    return len(folders)


def _speakers_in_turn(keys: Sequence[str], utt2spk: Mapping[str, str], seed: int) -> list[str]:
    """A random order in which every speaker comes once before any comes twice."""
    num_seen: Counter[str] = Counter()
    turn_of = {}
    for key in random.Random(seed).sample(keys, len(keys)):
        speaker = utt2spk.get(key, key)
        turn_of[key] = num_seen[speaker]
        num_seen[speaker] += 1
    return sorted(turn_of, key=lambda key: turn_of[key])


def _balanced(
    folder: str, tables: DataTables, keys: Sequence[str], hours: float, seed: int
) -> list[str]:
    """At most `hours` of each language."""
    language_of = dict(zip(keys, labels_of(keys, Path(folder, "utt2lang")), strict=True))
    utterances = [u for u in read_utterances(folder) if u.key in language_of]
    seconds = _known_seconds(folder, tables, utterances)
    if unknown := [key for key in keys if key not in seconds]:
        raise LrtoolsError(
            f"{folder}: the length of {name_some(unknown)} is unknown; add utt2dur, "
            "as prepare-data does"
        )
    seconds_left = dict.fromkeys(language_of.values(), hours * 3600)
    kept = []
    for key in _speakers_in_turn(keys, tables.get("utt2spk", {}), seed):
        if seconds[key] <= seconds_left[language_of[key]]:
            seconds_left[language_of[key]] -= seconds[key]
            kept.append(key)
    if lost := sorted(seconds_left.keys() - {language_of[key] for key in kept}):
        raise LrtoolsError(
            f"every utterance of {name_some(lost)} is longer than {hours:g} hours; ask for more, "
            "or cut them with prepare-data --piece-seconds"
        )
    return sorted(kept)


def subset(
    folder: str,
    output: str,
    utterance_list: str | None,
    speaker_list: str | None,
    languages: Collection[str],
    hours_per_language: float | None,
    count: int | None,
    seed: int,
) -> int:
    refuse_to_overwrite([folder], [output])
    tables = read_data_tables(folder)
    keys = sorted(recording_of(tables))

    def first_words(path: str) -> set[str]:
        return {line.split()[0] for _, line in numbered_lines(read_text(path))}

    def among(wanted: set[str], labels: dict[str, str], kind: str) -> list[str]:
        if unknown := sorted(wanted - set(labels.values())):
            raise LrtoolsError(f"{folder} has no {kind} {name_some(unknown)}; check the names")
        return [key for key in keys if labels.get(key) in wanted]

    if utterance_list:
        keys = among(first_words(utterance_list), {key: key for key in keys}, "utterance")
    if speaker_list:
        keys = among(first_words(speaker_list), tables.get("utt2spk", {}), "speaker")
    if languages:
        keys = among(set(languages), tables.get("utt2lang", {}), "language")
    if hours_per_language:
        keys = _balanced(folder, tables, keys, hours_per_language, seed)
    if not keys or (count or 0) > len(keys):
        raise LrtoolsError(f"only {len(keys)} utterances of {folder} qualify; ask for fewer")
    if count:
        keys = random.Random(seed).sample(keys, count)
    write_data_tables(output, select(tables, keys))
    return len(keys)


def _whole_segments(folder: str, tables: DataTables) -> dict[str, str]:
    """`segments` for a directory that has none. An end of -1 stands for an unknown one."""
    seconds = _known_seconds(folder, tables, read_utterances(folder))
    return {
        key: segment_value(key, 0, seconds[key]) if key in seconds else f"{key} 0 -1"
        for key in tables["wav.scp"]
    }


def combine(folders: Sequence[str], output: str) -> int:
    refuse_to_overwrite(folders, [output])
    parts = [read_data_tables(folder) for folder in folders]
    present = {name for part in parts for name in part}
    for folder, part in zip(folders, parts, strict=True):  # What these would say where absent
        if "segments" in present and "segments" not in part:
            part["segments"] = _whole_segments(folder, part)
        if "utt2channel" in present:
            part.setdefault("utt2channel", dict.fromkeys(recording_of(part), NO_CHANNEL))
        for name in present & {"utt2spk", "utt2session"}:
            part.setdefault(name, {key: key for key in recording_of(part)})
    counts = Counter(key for part in parts for key in recording_of(part))
    if twice := [key for key, count in counts.items() if count > 1]:
        raise LrtoolsError(f"{name_some(twice)} is in two of {', '.join(folders)}; rename one")
    combined: DataTables = {}
    for name in sorted(present):
        lacking = [folder for folder, part in zip(folders, parts, strict=True) if name not in part]
        if lacking and name != "reco2file_and_channel":
            log.warning("left out %s, which %s lacks", name, lacking[0])
            continue
        lines = combined[name] = {}
        for folder, part in zip(folders, parts, strict=True):
            for key, value in part.get(name, {}).items():
                if lines.setdefault(key, value) != value:
                    raise LrtoolsError(
                        f"{folder}/{name}: {key} differs in an earlier folder; rename one"
                    )
    write_data_tables(output, combined)
    return len(recording_of(combined))
