"""Segments for other programs: RTTM, Audacity's labels, WebVTT and Praat's TextGrid."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from lrtools.answers.decision import Segment
from lrtools.answers.files import Result
from lrtools.utterance import Utterance

Interval = tuple[float, float, str]  # Start, end and text

_SHORTEST_TEXTGRID = 0.01  # Praat refuses one that has no length.
_VTT_ESCAPES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def printable(text: str) -> str:
    """One line that any terminal takes, whatever bytes a file's name has."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def _label(segment: Segment) -> str:
    return printable(segment.language or "none")


def seconds_by_language(segments: Iterable[Segment]) -> dict[str, float]:
    """The summed lengths of the segments, longest first."""
    totals: dict[str, float] = defaultdict(float)
    for segment in segments:
        totals[_label(segment)] += segment.end - segment.start
    return dict(sorted(totals.items(), key=lambda total: -total[1]))


def totals_text(segments: Iterable[Segment]) -> str:
    totals = seconds_by_language(segments)
    return ", ".join(f"{name} {seconds:.1f} s" for name, seconds in totals.items()) or "no speech"


def _by_channel(results: Iterable[Result], each_channel: bool) -> dict[str, list[Segment]]:
    """The segments under `channel N`, or all of them under an empty name."""
    segments: dict[str, list[Segment]] = defaultdict(list)
    for result in results:
        segments[f"channel {result.utterance.channel}" if each_channel else ""] += result.segments
    return segments


def _in_time_order(channels: Mapping[str, list[Segment]]) -> list[tuple[str, Segment]]:
    pairs = [(channel, segment) for channel, segments in channels.items() for segment in segments]
    return sorted(pairs, key=lambda pair: pair[1].start)


def rttm_names(utterances: Sequence[Utterance]) -> dict[str, str]:
    """By key: the id in a `wav.scp`, or the file's stem, or its path if stems repeat."""
    names, paths = {}, {}
    for utterance in utterances:
        path = utterance.recording.location
        is_part = utterance.start > 0 or utterance.end is not None
        if utterance.recording.is_file and (is_part or Path(path).name in utterance.key):
            paths[utterance.key] = path
        else:
            names[utterance.key] = utterance.key
    stems = {key: Path(path).stem for key, path in paths.items()}
    stems_repeat = len(set(stems.values())) < len(set(paths.values()))
    names |= paths if stems_repeat else stems
    return {key: printable("_".join(name.split())) for key, name in names.items()}


def rttm(results: Iterable[Result], each_channel: bool, names: Mapping[str, str]) -> list[str]:
    lines = []
    for result in results:
        name = names[result.utterance.key]
        channel = (result.utterance.channel or 0) + 1 if each_channel else 1
        for segment in result.segments:
            times = f"{segment.start:.3f} {segment.end - segment.start:.3f}"
            label = "_".join(_label(segment).split())
            answer = f"{label} {max(segment.probabilities.values()):.3f}"
            lines.append(f"SPEAKER {name} {channel} {times} <NA> <NA> {answer} <NA>")
    return lines


def audacity(results: Sequence[Result], each_channel: bool) -> list[str]:
    lines = []
    for channel, segment in _in_time_order(_by_channel(results, each_channel)):
        label = f"{_label(segment)} ({channel})" if channel else _label(segment)
        lines.append(f"{segment.start:.6f}\t{segment.end:.6f}\t{label}")
    return lines


def _vtt_time(seconds: float) -> str:
    minutes, milliseconds = divmod(round(1000 * seconds), 60_000)
    return f"{minutes // 60:02d}:{minutes % 60:02d}:{milliseconds / 1000:06.3f}"


def webvtt(results: Sequence[Result], each_channel: bool) -> list[str]:
    """A cue per segment, with its channel as the voice. The totals are in a note."""
    if all(result.error for result in results):
        return []
    channels = _by_channel(results, each_channel)
    lines = ["WEBVTT"]
    for channel, segments in channels.items():
        title = f"Totals of {channel}" if channel else "Totals"
        lines += ["", f"NOTE {title}: {totals_text(segments).translate(_VTT_ESCAPES)}"]
    for channel, segment in _in_time_order(channels):
        voice = f"<v {channel}>" if channel else ""
        lines += ["", f"{_vtt_time(segment.start)} --> {_vtt_time(segment.end)}"]
        lines.append(voice + _label(segment).translate(_VTT_ESCAPES))
    return lines


def _without_gaps(segments: Iterable[Segment], length: float) -> list[Interval]:
    """A tier covers the whole recording, and its intervals do not overlap."""
    intervals, reached = [], 0.0
    for segment in sorted(segments, key=lambda segment: segment.start):
        if segment.start > reached:
            intervals.append((reached, segment.start, ""))
        if segment.end > reached:
            intervals.append((max(segment.start, reached), segment.end, _label(segment)))
            reached = segment.end
    if reached < length:
        intervals.append((reached, length, ""))
    return intervals


def _tier(number: int, name: str, intervals: Sequence[Interval]) -> list[str]:
    lines = [
        f"    item [{number}]:",
        '        class = "IntervalTier"',
        f'        name = "{name}"',
        "        xmin = 0",
        f"        xmax = {intervals[-1][1]}",
        f"        intervals: size = {len(intervals)}",
    ]
    for index, (start, end, text) in enumerate(intervals, 1):
        quoted = text.replace('"', '""')
        lines += [
            f"        intervals [{index}]:",
            f"            xmin = {start}",
            f"            xmax = {end}",
            f'            text = "{quoted}"',
        ]
    return lines


def textgrid(results: Sequence[Result], each_channel: bool) -> list[str]:
    """A tier of languages and a tier with their totals, for each channel."""
    if all(result.error for result in results):
        return []
    ends = [result.recording_seconds or 0.0 for result in results]
    ends += [segment.end for result in results for segment in result.segments]
    length = max(_SHORTEST_TEXTGRID, *ends)
    tiers = {}
    for channel, segments in _by_channel(results, each_channel).items():
        suffix = f" of {channel}" if channel else ""
        tiers[f"language{suffix}"] = _without_gaps(segments, length)
        tiers[f"totals{suffix}"] = [(0.0, length, totals_text(segments))]
    lines = ['File type = "ooTextFile"', 'Object class = "TextGrid"', ""]
    lines += ["xmin = 0", f"xmax = {length}", "tiers? <exists>", f"size = {len(tiers)}", "item []:"]
    for number, (name, intervals) in enumerate(tiers.items(), 1):
        lines += _tier(number, name, intervals)
    return lines


FORMATS_OF_ONE_RECORDING = {"audacity": audacity, "vtt": webvtt, "textgrid": textgrid}
