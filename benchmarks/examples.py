"""The examples in the commands' help, in an order in which they run. The tests use them too."""

import csv
import shutil
from collections.abc import Iterator
from pathlib import Path

import click

from lrtools.commands import SUMMARIES, main

DEMO = Path(__file__).resolve().parent.parent / "recipes" / "demo" / "corpus"

# What an example supposes to exist, beside what earlier examples make
PREPARATIONS = {
    "identify": "cp corpus/deu/m5/* . && mv m5_1.opus call.wav",
    "train-feat-transform": """
        for set in dev eval; do
          cp data/$set/utt2lang $set.utt2lang && compute-sdc data/$set $set.scp
          acc-stats --second-order final.ubm $set.scp ark:- |
            map-adapt --kernel gumi final.ubm ark:- ark:- | score final.svm ark:- $set.tsv
        done""",
    "copy-recipe": "lrtools mock-ldc --max-segments 2 corpus mock",
}


def make_corpus(folder: Path) -> None:
    """Two synthetic clips of each voice in three languages. The third goes to `../more`."""
    with open(DEMO / "manifest.tsv", encoding="utf-8") as stream:
        for row in csv.DictReader(stream, delimiter="\t"):
            if row["language"] in ("deu", "eng", "fra"):
                root = folder.with_name("more") if row["path"].endswith("3.opus") else folder
                (own := root / row["language"] / row["speaker"]).mkdir(parents=True, exist_ok=True)
                shutil.copy(DEMO / row["path"], own)


def leaf_commands() -> Iterator[tuple[str, click.Command]]:
    for name in SUMMARIES:
        command = main.get_command(click.Context(main), name)
        for below, leaf in getattr(command, "commands", {"": command}).items():
            yield f"{name} {below}".strip(), leaf


def in_order(with_download: bool = True) -> Iterator[tuple[str, str, str]]:
    """Each command's name, preparation and example."""
    for name, command in leaf_commands():
        if name != "extract-embeddings" or with_download:
            yield name, PREPARATIONS.get(name, ""), command.help.split("Example:\n")[1]
