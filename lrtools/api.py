"""The Python interface, which `lrtools` exports."""

import os
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from typing import Any

import numpy as np

from lrtools.answers.decision import Decider, Identification, Segment
from lrtools.answers.listening import listen
from lrtools.answers.model import read_contents
from lrtools.answers.scorer import Scorer
from lrtools.answers.segments import find_segments
from lrtools.audio.decode import RATES, Sound, open_sound
from lrtools.audio.mono import mono_blocks
from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath
from lrtools.runtime.memory import keep_freed_memory
from lrtools.runtime.threads import one_blas_thread
from lrtools.settings import SWITCH_COST, checked
from lrtools.settings.front_end import Detector
from lrtools.subsystem.frames import Placement
from lrtools.utterance import Recording, Utterance

Audio = AnyPath | np.ndarray

_MOST_CHANNELS = 64


def _array_sound(samples: np.ndarray, rate: int | None) -> Sound:
    if rate is None or int(rate) not in RATES:
        raise LrtoolsError("give the array's sample_rate, from 1000 to 768000 Hz")
    is_real = samples.dtype.kind in "fiu"
    if samples.ndim not in (1, 2) or not is_real or not np.isfinite(samples).all():
        raise LrtoolsError("give finite real numbers, shaped samples or samples x channels")
    samples = samples[:, None] if samples.ndim == 1 else samples
    if not 1 <= samples.shape[1] <= _MOST_CHANNELS:
        raise LrtoolsError(
            f"the array's shape is {samples.shape}; transpose it to samples x channels"
        )
    return Sound.of_array("the array", samples.astype(np.float32, copy=False), int(rate))


class Model:
    """A trained recogniser, from `load_model` or `train`. Safe to use from several threads."""

    def __init__(self, scorer: Scorer) -> None:
        self._scorer = scorer
        keep_freed_memory()

    @property
    def languages(self) -> tuple[str, ...]:
        return self._scorer.model.languages

    @property
    def expected(self) -> dict[str, Any]:
        """The error that training foresaw, as `lrtools train --json` prints it."""
        return self._scorer.model.expected

    @contextmanager
    def _blocks(
        self,
        audio: Audio,
        rate: int | None,
        channel: int | None,
        offset: float,
        max_speech: float | None,
    ) -> Iterator[Iterator[np.ndarray]]:
        if (channel or 0) < 0 or not 0 <= offset < np.inf:
            raise LrtoolsError("channel and offset start from 0")
        if max_speech is not None and not 0 < max_speech < np.inf:
            raise LrtoolsError("max_speech must be above 0, or None for all the speech")
        recording = Recording("" if isinstance(audio, np.ndarray) else os.fspath(audio))
        part = Utterance("the offset", recording, offset, None, channel)
        own_rate = self._scorer.model.sample_rate
        with one_blas_thread, ExitStack() as stack:
            if isinstance(audio, np.ndarray):
                sound = _array_sound(audio, rate)
            else:
                sound = stack.enter_context(open_sound(recording, live=bool(max_speech)))
            yield mono_blocks(sound, part, own_rate)

    def identify(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        languages: Iterable[str] | None = None,
        priors: Mapping[str, float] | None = None,
        min_probability: float = 0.0,
        channel: int | None = None,
        offset: float = 0.0,
        max_speech: float | None = None,
    ) -> Identification:
        """The language of a file, or of an array (samples, or samples x channels) at `sample_rate`.

        The keywords mean what the options of `lrtools identify` do.
        """
        decide = Decider(self._scorer.model, languages, priors, min_probability)
        with self._blocks(audio, sample_rate, channel, offset, max_speech) as blocks:
            return decide(*self._scorer.evidence(blocks, max_speech))

    def segments(
        self,
        audio: Audio,
        sample_rate: int | None = None,
        *,
        switch_cost: float = SWITCH_COST,
        languages: Iterable[str] | None = None,
        priors: Mapping[str, float] | None = None,
        min_probability: float = 0.0,
        channel: int | None = None,
        offset: float = 0.0,
        max_speech: float | None = None,
    ) -> list[Segment]:
        """Which language is spoken when. A higher `switch_cost` gives fewer, longer segments."""
        decide = Decider(self._scorer.model, languages, priors, min_probability)
        scorer = self._scorer
        with (
            self._blocks(audio, sample_rate, channel, offset, max_speech) as blocks,
            listen(blocks, scorer.model.sample_rate, scorer.detector, max_speech) as heard,
        ):
            return find_segments(scorer, heard, decide, switch_cost, offset)


def load_model(
    path: AnyPath,
    device: str = "cpu",
    *,
    encoder: AnyPath | None = None,
    detector: Detector | None = None,
) -> Model:
    """Read a model file. If it has an encoder, that runs on `device`, from the folder `encoder`."""
    placement = Placement(device, os.fspath(encoder) if encoder else None)
    return Model(Scorer(read_contents(path), placement, detector))


def train(
    corpus: AnyPath,
    model: AnyPath,
    *,
    preset: AnyPath = "default",
    out_of_set: AnyPath | None = None,
    work_dir: AnyPath | None = None,
    max_hours: float | None = None,
    encoder: AnyPath | None = None,
    device: str = "cpu",
    detector: Detector = "trained",
    cmd: str | None = None,
    nj: int | None = None,
    seed: int = 0,
    skip_bad: bool = False,
    allow_commands: bool = False,
) -> Model:
    """Train on a corpus, write the file `model`, and return it loaded; as `lrtools train` does."""
    from lrtools.training.options import TrainingOptions
    from lrtools.training.run import train_model

    arguments = {
        "preset": preset,
        "out_of_set": out_of_set,
        "work_dir": work_dir,
        "max_hours": max_hours,
        "encoder": encoder,
        "device": device,
        "detector": detector,
        "cmd": cmd,
        "nj": nj,
        "seed": seed,
        "skip_bad": skip_bad,
        "allow_commands": allow_commands,
    }
    options = checked(arguments, TrainingOptions)
    trained = train_model(checked(corpus, str), checked(model, str), options)
    return Model(Scorer(trained.model, Placement(device)))
