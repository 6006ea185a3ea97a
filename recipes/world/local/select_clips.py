"""Write the two manifests of the recipe.

    python select_clips.py DIR FLEURS VOXLINGUA COMMON_VOICE COMMON_VOICE_EXTRA

Common Voice is narrowband here and FLEURS is not, so bandwidth could pass for a sign of the
language. Each FLEURS clip is therefore cut in two. One half goes to DIR/plain.tsv with all the
other clips, and one to DIR/to_narrow.tsv, from where it passes through a telephone line.
"""

import csv
import sys
from collections import Counter
from pathlib import Path

COLUMNS = ("path", "language", "speaker", "split", "start", "end")
EXTRA_CLIPS_PER_SPEAKER = 5  # These languages have few speakers, and some speak for very long.

Row = dict[str, str]


def read_manifest(path: str) -> list[Row]:
    with open(path, newline="", encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t"))
    return [row | {"path": str(Path(path).parent / row["path"])} for row in rows]


def write_manifest(path: Path, rows: list[Row]) -> None:
    with open(path, "w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, COLUMNS, extrasaction="ignore", delimiter="\t")
        writer.writeheader()
        writer.writerows(rows)


def for_training(rows: list[Row], most_per_speaker: float = float("inf")) -> list[Row]:
    taken, counts = [], Counter[str]()
    for row in rows:
        counts[row["speaker"]] += 1
        if row["split"] != "eval" and counts[row["speaker"]] <= most_per_speaker:
            taken.append(row | {"split": "train"})
    return taken


def main(folder: str, fleurs: str, voxlingua: str, common_voice: str, extra: str) -> None:
    plain = read_manifest(voxlingua)
    if any(row["split"] not in ("dev", "eval") for row in plain):
        sys.exit(f"{voxlingua} must have only the splits dev and eval: it is never trained on")
    plain += for_training(read_manifest(common_voice))
    plain += for_training(read_manifest(extra), EXTRA_CLIPS_PER_SPEAKER)
    to_narrow = []
    for number, row in enumerate(read_manifest(fleurs)):
        middle = f"{float(row['seconds']) / 2:.2f}"
        clip = row | {"speaker": f"fleurs{number:04d}", "split": "train"}  # It names no speakers.
        halves = clip | {"start": "0", "end": middle}, clip | {"start": middle}
        plain.append(halves[number % 2])
        to_narrow.append(halves[1 - number % 2])
    Path(folder).mkdir(parents=True, exist_ok=True)
    write_manifest(Path(folder, "plain.tsv"), plain)
    write_manifest(Path(folder, "to_narrow.tsv"), to_narrow)


if __name__ == "__main__":
    main(*sys.argv[1:])
