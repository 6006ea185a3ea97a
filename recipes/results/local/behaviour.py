"""How the fast preset behaves beyond single clips. Prints Markdown rows.

    python behaviour.py CORPUS MODEL DIR [OUT_OF_SET_CORPUS]

MODEL is the fast preset trained on CORPUS.
"""

import json
import random
import subprocess
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile

import lrtools
from lrtools.audio.utterances import map_utterances, without_failures
from lrtools.corpora.layouts import read_corpus
from lrtools.formats.lists import write_lines

RATE = 8000
LONG_SECONDS = 45
TURNS, CLIPS_PER_TURN, RECORDINGS = 4, 3, 50


def decode(clips):
    results = map_utterances(
        lambda _, blocks: np.concatenate(list(blocks)), [c.utterance for c in clips], RATE, None
    )
    return {utterance.key: samples for utterance, samples in without_failures(results, False)}


def by_language(clips):
    groups = defaultdict(list)
    for clip in clips:
        groups[clip.language].append(clip)
    return groups


def confidence(model, samples, truths):
    answers = [model.identify(one, RATE) for one in samples]
    right = np.mean(
        [answer.language == truth for answer, truth in zip(answers, truths, strict=True)]
    )
    stated = np.mean([max(answer.probabilities.values(), default=0) for answer in answers])
    return f"{100 * right:.1f} % of {len(answers)} right; mean top probability {100 * stated:.1f} %"


def train_on_long_recordings(clips, audio, folder):
    """Each joins whole speakers of a language until it is long, and counts as one speaker."""
    rows = ["path\tlanguage\tspeaker"]
    for language, own in by_language(clips).items():
        parts = []
        for clip, following in zip(own, [*own[1:], None], strict=True):
            parts.append(audio[clip.key])
            if not following or (
                following.speaker != clip.speaker and sum(map(len, parts)) > LONG_SECONDS * RATE
            ):
                soundfile.write(folder / f"{len(rows)}.wav", np.concatenate(parts), RATE)
                rows, parts = [*rows, f"{len(rows)}.wav\t{language}\t{len(rows)}"], []
    write_lines(folder / "long.tsv", rows)
    return lrtools.train(folder / "long.tsv", folder / "long.model", preset="fast")


def share_of_time_right(model, clips, audio, choose_among_those_present, **options):
    rng, groups, right, total = random.Random(0), by_language(clips), 0.0, 0.0
    for _ in range(RECORDINGS):
        languages = rng.sample(sorted(groups), TURNS)
        starts = [rng.randrange(len(groups[name]) - CLIPS_PER_TURN + 1) for name in languages]
        turns = [
            np.concatenate([audio[clip.key] for clip in groups[name][start:][:CLIPS_PER_TURN]])
            for name, start in zip(languages, starts, strict=True)
        ]
        bounds = np.cumsum([0, *map(len, turns)]) / RATE
        offered = languages if choose_among_those_present else None
        for segment in model.segments(np.concatenate(turns), RATE, languages=offered, **options):
            overlaps = np.diff(bounds.clip(segment.start, segment.end))
            right += overlaps[np.array(languages) == segment.language].sum()
            total += overlaps.sum()
    return f"{100 * right / total:.1f} % of the labelled time right"


def made_up_labels(clips, folder):
    own = max(by_language(clips).values(), key=lambda own: len({clip.speaker for clip in own}))
    speakers = sorted({clip.speaker for clip in own})
    shares = []
    for draw in range(10):  # One labelling of so few speakers can be lucky.
        order = np.random.default_rng(draw).permutation(speakers).tolist()
        rows = [f"{clip.path}\t{order.index(clip.speaker) % 2}\t{clip.speaker}" for clip in own]
        write_lines(folder / "made_up.tsv", ["path\tlanguage\tspeaker", *rows])
        model = lrtools.train(folder / "made_up.tsv", folder / "made_up.model", preset="fast")
        shares.append(100 * model.expected["accuracy"])
    return (
        f"`train` foresees {np.mean(shares):.0f} % over ten labellings "
        f"({min(shares):.0f} to {max(shares):.0f}), where chance is 50 %"
    )


def open_set(corpus, others, model):
    command = ["lrtools", "evaluate", "--quiet", "--json", "--out-of-set", others, model, corpus]
    figures = json.loads(subprocess.check_output(command))
    opened, closed = 100 * figures["open_set"]["cavg"], 100 * figures["cavg"]
    return f"Open-set Cavg {opened:.1f} %; closed-set {closed:.1f} %"


def main(corpus, model_path, folder, others=None):
    (folder := Path(folder)).mkdir(parents=True, exist_ok=True)
    model, clips = lrtools.load_model(model_path), read_corpus(corpus, allow_commands=False)
    audio = decode(clips)
    tests, rest = (
        [clip for clip in clips if (clip.split == "eval") == wanted] for wanted in (True, False)
    )
    truths = [clip.language for clip in tests]
    short = [audio[clip.key][: 3 * RATE] for clip in tests]
    voices = defaultdict(list)
    for clip in tests:
        voices[clip.speaker, clip.language].append(audio[clip.key])
    joined = {
        voice: np.concatenate(parts)
        for voice, parts in voices.items()
        if sum(map(len, parts)) > 15 * RATE
    }
    rows = {
        "Whole clips": confidence(model, [audio[clip.key] for clip in tests], truths),
        "Their first 3 s": confidence(model, short, truths),
        "A speaker's clips joined, over 15 s": confidence(
            model, joined.values(), [name for _, name in joined]
        ),
        "First 3 s, with a model trained on long recordings": confidence(
            train_on_long_recordings(rest, audio, folder), short, truths
        ),
        "Two made-up labels over one language's speakers": made_up_labels(rest, folder),
        "`--segments`, among all languages": share_of_time_right(model, tests, audio, False),
        "`--segments`, among the four present": share_of_time_right(model, tests, audio, True),
    }
    if others:
        lrtools.train(corpus, folder / "open.model", preset="fast", out_of_set=others)
        rows["Out-of-set speakers, with no such training data"] = open_set(
            corpus, others, model_path
        )
        rows["The same, trained with `--out-of-set`"] = open_set(
            corpus, others, folder / "open.model"
        )
    print("### The fast preset in use\n\n| test | result |\n| --- | --- |")
    print(*(f"| {test} | {result} |" for test, result in rows.items()), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
