"""The course of adaptation."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress

import numpy as np

from lrtools.adaptation.corpus import (
    choose_pieces,
    read_clips,
    require_enough,
    without_training_clips,
)
from lrtools.adaptation.correction import learn_correction
from lrtools.adaptation.examples import Examples
from lrtools.adaptation.hearing import Heard, hear_pieces
from lrtools.adaptation.options import AdaptationOptions
from lrtools.adaptation.outcome import Outcome, judge
from lrtools.adaptation.rebuild import corrected, duration_gains, gains_at
from lrtools.adaptation.upkeep import open_set_with_new, stand_ins_with_new, with_notes
from lrtools.answers.model import KIND, ModelContents, read_contents, write_contents
from lrtools.corpora.digests import find_copies
from lrtools.formats.files import claim_outputs
from lrtools.formats.record import Record
from lrtools.runtime import ledger
from lrtools.scores.calibration.model import Calibration
from lrtools.stages.data.prepare import measure_clips
from lrtools.subsystem.frames import Placement
from lrtools.training.entries import Entry, list_entries, require_speech, with_speech

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Adapted:
    model: ModelContents
    outcome: Outcome


def _examples(
    model: ModelContents, classes: list[str], entries: Sequence[Entry], heard: Mapping[str, Heard]
) -> tuple[Examples, Calibration]:
    own = [heard[entry.key] for entry in entries]
    scores = np.array([one.scores for one in own])
    seconds = np.array([one.speech_seconds for one in own])
    log_likelihoods = model.calibration.log_likelihoods(scores, seconds)
    gains = duration_gains(model.calibration, scores, seconds)
    examples = Examples(
        {number: np.array([one.vectors[number] for one in own]) for number in own[0].vectors},
        log_likelihoods - log_likelihoods.mean(axis=1, keepdims=True),
        gains_at(gains, seconds),
        np.array([classes.index(entry.language) for entry in entries]),
        np.array([entry.fold for entry in entries]),
        np.array([not entry.is_changed for entry in entries]),
    )
    return examples, gains


def _adapt(model: ModelContents, corpus: str, options: AdaptationOptions) -> Adapted:
    clips = read_clips(model, corpus, options.allow_commands)
    clips, seconds = measure_clips(clips, options.skip_bad)
    if not (clips := without_training_clips(model, clips)):
        return Adapted(model, {"added": [], "adapted": [], "languages": {}})
    languages = sorted({clip.language for clip in clips})
    new_languages = [name for name in languages if name not in model.calibration.languages]
    classes = [*model.calibration.languages, *new_languages]

    pieces = choose_pieces(model, clips, seconds, options.seed)
    require_enough(pieces, new_languages, corpus)
    placement = Placement(options.device, options.encoder)
    heard = hear_pieces(model, pieces, placement, options.skip_bad, options.seed)
    speech_seconds = {key: one.speech_seconds for key, one in heard.items()}
    pieces = with_speech(pieces, speech_seconds)
    require_enough(pieces, new_languages, corpus)
    require_speech(pieces, languages, corpus)
    if not all(piece.clip.speaker for piece in pieces):
        log.warning(
            "the corpus does not name its speakers, so the held-out figures may be too good; name "
            "them with language/speaker/file folders or a speaker column"
        )
    identical_files = find_copies([piece.clip for piece in pieces])
    entries = list_entries(pieces, speech_seconds, identical_files, options.seed)

    examples, gains = _examples(model, classes, entries, heard)
    correction = learn_correction(examples, model.stand_ins, options.seed)
    is_whole = np.array([not entry.copy for entry in entries])
    before = examples.log_likelihoods[is_whole]
    after = correction.held_out[is_whole[examples.is_calibrated_on]] if correction else before
    outcome = judge([one for one in entries if not one.copy], classes, before, after, options.seed)
    if not correction:
        return Adapted(model, outcome | {"adapted": []})

    is_adapted = correction.adapted[: len(model.calibration.languages)]
    outcome["adapted"] = list(compress(model.calibration.languages, is_adapted))
    adapted = replace(
        corrected(model, new_languages, correction, gains),
        stand_ins=stand_ins_with_new(model.stand_ins, examples, options.seed),
        open_set=open_set_with_new(model, classes, correction.trust, entries, heard),
    )
    return Adapted(with_notes(adapted, entries, outcome), outcome)


def adapt_model(model: str, corpus: str, output: str, options: AdaptationOptions) -> Adapted:
    """Adapt the model in a file, or a ready-made one, and write the new model."""
    with claim_outputs([(output, KIND)], [model]):
        ledger.note_uncheckable()  # Files that are added to a corpus would go unnoticed.
        adapted = _adapt(read_contents(model), corpus, options)
        write_contents(output, adapted.model, Record("adapt", {"seed": options.seed}))
    return adapted
