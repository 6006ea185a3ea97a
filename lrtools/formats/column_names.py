"""The names that people and other tools give to the columns of their tables."""

from collections.abc import Sequence

# Where a table has two names of one meaning, the earlier one counts.
COLUMN_NAMES = {
    "utterance": ("utt", "segmentid", "segment_id", "utt_id", "utterance", "segment"),
    "path": (
        "path", "file_name", "audio_filepath", "audio_file", "audio_path", "filepath", "file_path",
        "filename", "file", "audio", "wav",
    ),
    "language": ("language", "lang", "language_code", "locale", "source_lang", "label"),
    "speaker": ("speaker", "speaker_id", "client_id", "spk", "subjectid"),
    "split": ("split", "set", "subset", "partition"),
    "channel": ("channel",),
    "start": ("start", "offset"),
    "end": ("end",),
    "duration": ("duration", "seconds"),
    "session": ("session",),
    "group": ("group", "speech_duration", "duration"),
    "fold": ("fold",),
    "score": ("score", "llr"),
    "notes": ("notes", "note", "comment", "comments", "remark", "remarks"),
}  # fmt: skip


def find_column(names: Sequence[str], meaning: str) -> int | None:
    """The place in a header of the column with this meaning, which is a key of `COLUMN_NAMES`."""
    lower = [name.lower().replace(" ", "_") for name in names]
    return next((lower.index(name) for name in COLUMN_NAMES[meaning] if name in lower), None)


def has_column(names: Sequence[str], meaning: str) -> bool:
    return find_column(names, meaning) is not None
