"""What the tests of corpora and data directories share."""

import os

import pytest
import soundfile

from lrtools.corpora.layouts import read_corpus


@pytest.fixture
def lay_out(tmp_path, rng):
    """Writes text files, and a different short noise for each other name."""

    def write(*audio, **texts):
        for name in [*audio, *texts]:
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        for name in audio:
            soundfile.write(
                tmp_path / name, 0.1 * rng.standard_normal((8000, 2)), 8000, format="WAV"
            )
        for name, text in texts.items():
            (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        return tmp_path

    return write


def summary(corpus):
    clips = read_corpus(str(corpus), allow_commands=False)
    assert all(os.path.exists(clip.path) for clip in clips) and len({c.key for c in clips}) == len(
        clips
    )
    return sorted(((clip.language, clip.speaker, clip.split) for clip in clips), key=str)
