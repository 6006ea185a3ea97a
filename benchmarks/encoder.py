"""The pretrained encoder. The peers need PyTorch and transformers.

Set LRTOOLS_EARLIER to a checkout of version 0.1.0 to time its encoder too.
"""

import os

import numpy as np
import soundfile

from benchmarks.inputs import ROOT
from benchmarks.measure import Bench
from lrtools.audio.utterances import map_utterances, without_failures
from lrtools.corpora.layouts import read_corpus
from lrtools.formats.lists import write_lists

RATE = 16000
NUM_CLIPS = 40
_DETECTION = ROOT / "recipes/results/local/whisper_detection.py"


def _make_clips(bench: Bench) -> float:
    """The data directory `clips` and the file `one.wav`. Returns the clips' seconds."""
    (folder := bench.work / "clips").mkdir(exist_ok=True)
    clips = read_corpus(bench.corpus, False)
    chosen = np.random.default_rng(bench.seed).permutation(len(clips))[:NUM_CLIPS]
    utterances = [clips[index].utterance for index in chosen]
    decoded = map_utterances(lambda _, blocks: np.concatenate(list(blocks)), utterances, RATE, None)
    parts = [samples for _, samples in without_failures(decoded, False)]
    paths = {f"u{index:03}": folder / f"{index:03}.wav" for index in range(len(parts))}
    for path, samples in zip(paths.values(), parts, strict=True):
        soundfile.write(path, samples, RATE)
    labels = {
        key: ("deu", "eng")[index % 2] for index, key in enumerate(paths)
    }  # Only time counts.
    write_lists({folder / "wav.scp": paths, folder / "utt2lang": labels})
    soundfile.write(bench.work / "one.wav", np.concatenate(parts)[: 10 * RATE], RATE)
    return sum(map(len, parts)) / RATE


def encoder(bench: Bench) -> None:
    audio = f"{NUM_CLIPS} clips, {_make_clips(bench):.0f} s"
    extract = "lrtools extract-embeddings clips out.ark"
    # The first use downloads the encoders and prepares them, and is not timed.
    bench.run(f"lrtools identify world one.wav; lrtools identify world-fast one.wav; {extract}")

    peers = {}
    if earlier := os.environ.get("LRTOOLS_EARLIER"):
        peers["lrtools 0.1.0"] = f"PYTHONPATH='{earlier}' python -P -m {extract}"
    bench.compare(f"`extract-embeddings`, Whisper-base, {audio}", extract, peers)
    detection = f"python '{_DETECTION}' clips out.tsv openai/whisper-small"
    peers = {"Whisper-small's detection in transformers": detection}
    bench.compare(f"`identify world`, {audio}", "lrtools identify world clips", peers)
    for model in ("world", "world-fast"):
        line = f"lrtools identify {model} one.wav"
        bench.compare(f"`identify {model}`, one file of 10 s", line, cores=[1])


GROUPS = [encoder]
