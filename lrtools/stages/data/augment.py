"""Changed copies of a data directory's audio."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from lrtools.audio.augment import augment, parse_changes
from lrtools.audio.encode import write_sound
from lrtools.audio.utterances import map_utterances, without_failures
from lrtools.corpora.clip import Clip
from lrtools.corpora.kaldi import read_kaldi, write_kaldi
from lrtools.formats.data_tables import refuse_foreign_directory
from lrtools.formats.files import refuse_to_overwrite
from lrtools.formats.record import digest
from lrtools.frames.front_end import join_blocks
from lrtools.utterance import Recording, Utterance


def augment_data(
    data_dir: str, output: str, specs: Sequence[str], rate: int, seed: int, skip_bad: bool
) -> int:
    refuse_to_overwrite([data_dir], [output])
    refuse_foreign_directory(output)
    for spec in specs:
        parse_changes(spec)
    clips = {clip.key: clip for clip in read_kaldi(data_dir)}

    def write_copy(clip: Clip, samples: np.ndarray, spec: str) -> tuple[Clip, float]:
        """The copy, and its length in seconds."""
        key = f"{clip.key}-{spec}"
        name = digest(key.encode())  # A key may hold characters that a file name may not.
        path = os.path.join(output, "audio", f"{name}.wav")
        changed = augment(samples, rate, spec, clip.key, seed)
        peak = max(np.abs(changed).max(initial=0), 1e-30)
        write_sound(path, changed / peak, rate, "WAV", "PCM_16")
        utterance = Utterance(key, Recording(path))
        copy = replace(clip, utterance=utterance, speaker=clip.speaker or clip.key)
        return copy, len(changed) / rate

    def copies_of(utterance: Utterance, blocks: Iterator[np.ndarray]) -> list[tuple[Clip, float]]:
        samples = join_blocks(blocks)
        return [write_copy(clips[utterance.key], samples, spec) for spec in specs]

    utterances = [clip.utterance for clip in clips.values()]
    results = map_utterances(copies_of, utterances, rate, "utterances")
    made = [pair for _, copies in without_failures(results, skip_bad) for pair in copies]
    write_kaldi(output, [clip for clip, _ in made], {clip.key: seconds for clip, seconds in made})
    return len(made)
