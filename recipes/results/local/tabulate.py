"""Print the results as Markdown tables.

python tabulate.py DATA EXP
"""

import json
import logging
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

from lrtools.evaluation.of_scores import read_outcome
from lrtools.formats.lists import read_labels, write_lists
from lrtools.formats.scores import read_scores
from lrtools.metrics.summary import summarise
from lrtools.report.tables import HEADINGS, cell
from lrtools.scores.calibration.llr import detection_llrs

DATA, EXP = map(Path, sys.argv[1:])
ORDER = [
    "kaldi",
    "map-svm",
    "gumi-fix",
    "gumi-dep",
    "ivector",
    "fast",
    "best",
    "neural",
    "whisper",
]
TITLES = {"kaldi": "Kaldi's i-vectors", "whisper": "Whisper-base's own detection"}
METRICS = ("accuracy", "eer", "cavg", "cllr")


def outcome(system, test_set):
    """None where the system was not run on the set. The peers read WAV copies of `eval`."""
    name = "eval_wav" if test_set == "eval" and system in TITLES else test_set
    if not (scores := EXP / system / f"{name}.tsv").exists():
        return None
    key = DATA / name / "utt2lang"
    if system == "whisper":
        scored = set(read_scores(scores).utterances)
        key = EXP / system / "utt2lang"
        labels = read_labels(DATA / name / "utt2lang")
        write_lists({key: {utterance: labels[utterance] for utterance in scored}})
    return read_outcome(str(scores), str(key), None, str(DATA / name / "utt2spk"))


def among(whole, languages):
    """The outcome had only these languages been on offer."""
    columns = [whole.languages.index(name) for name in languages]
    rows = np.isin(whole.truths, languages)
    llrs = whole.llrs[np.ix_(rows, columns)]
    log_posteriors = -np.logaddexp(0, np.log(len(whole.languages) - 1) - llrs)
    kept = {name: getattr(whole, name)[rows] for name in ("utterances", "truths", "speakers")}
    return replace(whole, languages=languages, llrs=detection_llrs(log_posteriors), **kept)


def measured(system, name):
    path = EXP / system / f"{name}.json"
    return json.loads(path.read_text()) if path.exists() else None


def speed(system, utterances):
    durations = read_labels(DATA / "eval_wav" / "utt2dur")
    seconds = sum(
        float(durations[key]) for key in (utterances if system == "whisper" else durations)
    )
    ratio = seconds / measured(system, "speed")["cpu"]
    return f"{ratio:,.{1 if ratio < 10 else 0}f}"


def table(title, header, rows):
    if rows:
        lines = [header, ["---", *["---:"] * (len(header) - 1)], *rows]
        print(f"### {title}\n", *(f"| {' | '.join(line)} |" for line in lines), "", sep="\n")


def title(system):
    return TITLES.get(system, f"`{system}`")


def cells(figures, names=METRICS):
    return [cell(figures, name) for name in names]


def right_and_stated(one):
    figures = summarise(replace(one, speakers=None))
    return f"{100 * figures['accuracy']:.1f} / {100 * figures['mean_top_probability']:.1f}"


def main():
    logging.disable(logging.WARNING)
    headings = [HEADINGS[name] for name in METRICS]
    found = sorted(
        {path.parent.name for path in EXP.glob("*/speed.json")},
        key=lambda s: ORDER.index(s) if s in ORDER else 99,
    )
    clean = {system: outcome(system, "eval") for system in found}
    whisper = clean.pop("whisper", None)
    table(
        "All languages",
        ["system", *headings],
        [[title(s), *cells(summarise(o))] for s, o in clean.items()],
    )

    rows = []
    for system, one in clean.items():
        training = measured(system, "train")
        size = sum(f.stat().st_size for f in (EXP / system).glob("final.*"))
        costs = [
            f"{training['cpu'] / 60:.1f}",
            f"{training['bytes'] / 1e9:.1f}",
            f"{size / 1e6:.0f}",
        ]
        rows.append([title(system), *costs, speed(system, one.utterances)])
    table(
        "Cost",
        ["system", "training, core minutes", "its memory, GB", "model, MB", "× real time a core"],
        rows,
    )

    if whisper:
        known = {"whisper": whisper} | {
            s: among(clean[s], list(whisper.languages)) for s in ("best", "neural") if s in clean
        }
        rows = [[title(s), *cells(summarise(o)), speed(s, o.utterances)] for s, o in known.items()]
        table(
            f"The {len(whisper.languages)} languages that Whisper knows",
            ["system", *headings, "× real time a core"],
            rows,
        )

    rows = []
    for system in clean:
        rows.append([title(system)])
        for test_set in ("telephone", "noisy"):
            rows[-1] += cells(summarise(outcome(system, test_set)), METRICS[:2])
        debian = outcome(system, "debian")
        rows[-1] += (
            cells(summarise(replace(debian, speakers=None)), METRICS[:2]) if debian else ["-", "-"]
        )
    sets = ("telephone", "noisy telephone", "Debian voices")
    table(
        "Changed speech", ["system", *(f"{s}: {name}" for s in sets for name in headings[:2])], rows
    )

    sets = ["eval", "mp3", *sorted(path.name for path in DATA.glob("source_*"))]
    rows = [
        [title(system), *(right_and_stated(outcome(system, name)) for name in sets)]
        for system in clean
        if system != "kaldi"
    ]
    table("Accuracy % / mean top probability %", ["system", *sets], rows)


if __name__ == "__main__":
    main()
