"""Running the model over the pieces and their copies, for its vectors and scores."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lrtools.answers.model import ModelContents
from lrtools.audio.utterances import map_utterances, without_failures
from lrtools.frames.front_end import Signal
from lrtools.settings import FRAMES_PER_SECOND
from lrtools.stages.copies import Copies
from lrtools.subsystem.frames import FrameMaker, Placement
from lrtools.subsystem.trained import PooledSubsystem
from lrtools.training.plan import Piece
from lrtools.utterance import Utterance


class Heard(NamedTuple):
    speech_seconds: float
    vectors: dict[int, np.ndarray]  # By subsystem; a transformed one has none.
    scores: np.ndarray  # classifiers x classes
    posteriors: list[np.ndarray]  # Of each reference of the open set


_NO_SPEECH = Heard(0.0, {}, np.zeros(0), [])


def _hear(model: ModelContents, make_frames: FrameMaker, signal: Signal) -> Heard:
    frames = make_frames([signal])
    if not len(signal.speech) or not all(len(own[0]) for own in frames.values()):
        return _NO_SPEECH
    vectors, scores = {}, []
    for number, subsystem in enumerate(model.subsystems):
        own = frames[subsystem.frames.settings]
        if isinstance(subsystem, PooledSubsystem):
            vectors[number] = subsystem.pooling(own)[0]
            scores += [one.score(vectors[number][None])[0] for one in subsystem.classifiers]
        else:
            scores += list(subsystem.scores(own)[0])
    references = [frames[source.settings] for source in model.reference_sources]
    posteriors = [one[0] for one in model.open_set.posteriors(references)] if model.open_set else []
    return Heard(len(signal.speech) / FRAMES_PER_SECOND, vectors, np.array(scores), posteriors)


def hear_pieces(
    model: ModelContents, pieces: Sequence[Piece], placement: Placement, skip_bad: bool, seed: int
) -> dict[str, Heard]:
    """By the key of each piece and copy."""
    sources = [one.frames for one in model.subsystems] + model.reference_sources
    make_frames = FrameMaker(sources, placement)
    changes = {piece.clip.key: [copy.change for copy in piece.copies] for piece in pieces}
    # Each piece draws its own channel, so that even one speaker is heard through many. It draws by
    # its number, because a key may hold the folder that the corpus happens to lie in.
    speakers = {key: str(number) for number, key in enumerate(changes)}
    copies = Copies(changes, speakers, seed)

    def of_piece(utterance: Utterance, blocks: Iterator[np.ndarray]) -> list[Heard]:
        signal = Signal.of(blocks, model.sample_rate, model.detector)
        return [_hear(model, make_frames, one) for one in copies.signals(utterance.key, signal)]

    utterances = [piece.clip.utterance for piece in pieces]
    utterances.sort(key=lambda one: (one.recording.location, one.start))
    results = map_utterances(of_piece, utterances, model.sample_rate, "pieces")
    return {
        key: heard
        for utterance, own in without_failures(results, skip_bad)
        for key, heard in zip(copies.keys(utterance.key), own, strict=True)
    }
