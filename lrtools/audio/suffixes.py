"""What the end of a file's name says about its content."""

import os

from lrtools.audio.raw_formats import FORMAT_OF_SUFFIX

CONTAINER_SUFFIXES = {
    ".wav", ".wave", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".sph", ".nist", ".aif", ".aiff",
    ".aifc", ".au", ".snd", ".caf", ".w64", ".rf64", ".m4a", ".m4b", ".aac", ".mp4", ".mov",
    ".webm", ".weba", ".mkv", ".mka", ".avi", ".wma", ".wmv", ".amr", ".awb", ".3gp", ".3ga",
    ".mpg", ".mpeg", ".mp2", ".ac3", ".spx", ".wav49",
}  # fmt: skip
AUDIO_SUFFIXES = CONTAINER_SUFFIXES | FORMAT_OF_SUFFIX.keys()
RAW_SUFFIXES = {".raw", ".pcm"}  # No header, and no usual coding or rate

# A corpus may have a transcript or features beside every clip; these are not worth opening.
NOT_AUDIO_SUFFIXES = {
    ".txt", ".tsv", ".csv", ".json", ".jsonl", ".xml", ".html", ".md", ".pdf", ".lab", ".phn",
    ".wrd", ".textgrid", ".trs", ".stm", ".ctm", ".rttm", ".srt", ".vtt", ".log", ".yaml", ".yml",
    ".conf", ".scp", ".ark", ".npy", ".npz", ".pt", ".model", ".py", ".sh", ".jpg", ".jpeg",
    ".png", ".zip", ".tar", ".gz", ".tgz", ".parquet", ".xlsx", ".docx",
}  # fmt: skip


def suffix_of(path: str) -> str:
    return os.path.splitext(path)[1].lower()
