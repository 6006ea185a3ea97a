"""`train` on 10 and on 100 hours with 107 labels. The speech is real, but repeated and perturbed."""

from collections import defaultdict
from pathlib import Path

import numpy as np
import soundfile
import soxr

from benchmarks.inputs import RATE
from benchmarks.measure import Bench
from lrtools.audio.utterances import map_utterances, without_failures
from lrtools.corpora.layouts import read_corpus
from lrtools.frames.front_end import join_blocks

NUM_LABELS, NUM_SPEAKERS, SECONDS = 107, 20, 36
HOURS = (10, 100)


def _speech_by_language(corpus: str) -> list[np.ndarray]:
    clips = {clip.key: clip for clip in read_corpus(corpus, False) if clip.split != "eval"}
    utterances = [clip.utterance for clip in clips.values()]
    decoded = map_utterances(lambda _, blocks: join_blocks(blocks), utterances, RATE, None)
    parts = defaultdict(list)
    for utterance, samples in without_failures(decoded, False):
        parts[clips[utterance.key].language].append(0.5 * samples / np.abs(samples).max())
    return [np.concatenate(own) for own in parts.values()]


def make_corpora(corpus: str, work: Path, seed: int) -> None:
    """Write `10h.tsv` and `100h.tsv`. A label is a real language in one band of speeds."""
    if (work / f"{HOURS[-1]}h.tsv").exists():
        return
    speech, rng, rows = _speech_by_language(corpus), np.random.default_rng(seed), []
    band_speeds = np.linspace(0.85, 1.15, -(-NUM_LABELS // len(speech)))
    (work / "large").mkdir(exist_ok=True)
    for number in range(HOURS[-1] * 3600 // SECONDS):
        label, speaker = number % NUM_LABELS, number // NUM_LABELS % NUM_SPEAKERS
        samples = speech[label % len(speech)]
        speed = band_speeds[label // len(speech)] + rng.uniform(-0.04, 0.04)
        start = rng.integers(len(samples))
        stretch = samples.take(start + np.arange(round(speed * SECONDS * RATE)), mode="wrap")
        changed = soxr.resample(stretch, RATE * speed, RATE)[: SECONDS * RATE]
        soundfile.write(work / "large" / f"{number}.wav", changed, RATE, "ULAW")
        rows.append(f"large/{number}.wav\tl{label:03}\ts{label}.{speaker}\n")
    for hours in HOURS:
        listed = "".join(rows[: hours * 3600 // SECONDS])
        (work / f"{hours}h.tsv").write_text("path\tlanguage\tspeaker\n" + listed)


def large_corpus(bench: Bench) -> None:
    make_corpora(bench.corpus, bench.work, bench.seed)
    for hours in HOURS:
        title = f"`train --preset gumi-fix`, {hours} h of repeated speech, 107 labels, on two cores"
        bench.compare(title, f"lrtools train --preset gumi-fix {hours}h.tsv out", cores=[2])


GROUPS = [large_corpus]
