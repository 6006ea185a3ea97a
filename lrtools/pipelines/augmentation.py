"""Changed copies of a data directory's audio."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import soundfile

from lrtools.corpora.clip import Clip
from lrtools.corpora.kaldi import read_kaldi, write_kaldi
from lrtools.features.augment import augment, parse_changes
from lrtools.features.front_end import Signal
from lrtools.formats.files import open_output, refuse_to_overwrite
from lrtools.formats.record import digest
from lrtools.formats.utterance import Recording, Utterance
from lrtools.pipelines.utterances import map_utterances, without_failures


def augment_data(
    data_dir: str, output: str, specs: Sequence[str], rate: int, seed: int, skip_bad: bool
) -> int:
    refuse_to_overwrite([data_dir], [output])
    for spec in specs:
        parse_changes(spec)
    clips = {clip.key: clip for clip in read_kaldi(data_dir)}

    def copies_of(utterance: Utterance, blocks: Iterator[np.ndarray]) -> list[tuple[Clip, float]]:
        samples, clip, copies = Signal.of(blocks, rate).samples, clips[utterance.key], []
        for spec in specs:
            key = f"{clip.key}-{spec}"
            path = os.path.join(
                output, "audio", f"{digest(key.encode())}.wav"
            )  # A key is no file name.
            changed, buffer = augment(samples, rate, spec, clip.key, seed), io.BytesIO()
            soundfile.write(
                buffer, changed / max(np.abs(changed).max(initial=0), 1e-30), rate, format="WAV"
            )
            with open_output(path) as stream:
                stream.write(buffer.getvalue())
            copy = replace(
                clip, utterance=Utterance(key, Recording(path)), speaker=clip.speaker or clip.key
            )
            copies.append((copy, len(changed) / rate))
        return copies

    results = map_utterances(
        copies_of, [clip.utterance for clip in clips.values()], rate, "utterances"
    )
    made = [pair for _, copies in without_failures(results, skip_bad) for pair in copies]
    write_kaldi(output, [clip for clip, _ in made], {clip.key: seconds for clip, seconds in made})
    return len(made)
