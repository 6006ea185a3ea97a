"""A model's answers on a labelled corpus."""

import logging
from collections.abc import Sequence

import numpy as np

from lrtools.answers.model import ModelContents, read_contents
from lrtools.answers.scorer import Scorer
from lrtools.audio.utterances import without_failures
from lrtools.corpora.clip import Clip, with_unique_keys
from lrtools.corpora.digests import recording_digests
from lrtools.corpora.flaws import warn_of_leaks
from lrtools.corpora.layouts import read_corpus
from lrtools.corpora.pieces import nominal_duration
from lrtools.errors import LrtoolsError, name_some
from lrtools.evaluation.of_scores import check_languages
from lrtools.formats.record import Record
from lrtools.formats.scores import write_scores
from lrtools.metrics.outcome import Outcome
from lrtools.scores.calibration.llr import detection_llrs, log_softmax
from lrtools.settings.front_end import Detector
from lrtools.stages.data.prepare import measure_clips
from lrtools.subsystem.batches import map_in_two_steps
from lrtools.subsystem.frames import Placement
from lrtools.utterance import Utterance

log = logging.getLogger(__name__)


def _split_of(
    corpus: str, split: str | None, allow_commands: bool, may_lack_splits: bool
) -> list[Clip]:
    clips = read_corpus(corpus, allow_commands)
    splits = sorted({clip.split for clip in clips if clip.split})
    wanted = split or ("eval" if splits else "all")
    if may_lack_splits and not splits:
        wanted = "all"
    if wanted not in ("all", *splits):
        raise LrtoolsError(
            f"{corpus} has no {wanted} split; give --split {' or '.join([*splits, 'all'])}"
        )
    warn_of_leaks(clips, {})
    return [clip for clip in clips if wanted in ("all", clip.split)]


def read_test_clips(
    corpus: str, out_of_set: str | None, split: str | None, allow_commands: bool
) -> list[Clip]:
    """One split of each corpus; by default the eval split, or all of a corpus that has none."""
    clips = _split_of(corpus, split, allow_commands, may_lack_splits=False)
    others = (
        _split_of(out_of_set, split, allow_commands, may_lack_splits=True) if out_of_set else []
    )
    if clash := sorted({clip.language for clip in clips} & {clip.language for clip in others}):
        raise LrtoolsError(
            f"{name_some(clash)} is both in {corpus} and in {out_of_set}; remove it from one"
        )
    return with_unique_keys(clips + others)


def _place(utterance: Utterance) -> str:
    name = utterance.recording.location.encode(errors="replace").decode()
    return f"{name} from {utterance.start:g} s" if utterance.start else name


def _trained_on(model: ModelContents, clips: Sequence[Clip]) -> np.ndarray | None:
    if not model.recordings:
        return None
    return np.isin(recording_digests(clips, model.recordings.method), model.recordings.digests)


def run_model(
    path: str,
    clips: Sequence[Clip],
    corpus: str,
    placement: Placement,
    detector: Detector | None,
    skip_bad: bool,
) -> Outcome:
    model = read_contents(path)
    check_languages(model.languages, path, [clip.language for clip in clips], corpus)
    clips, seconds = measure_clips(clips, skip_bad)
    scorer, utterances = Scorer(model, placement, detector), [clip.utterance for clip in clips]
    results = map_in_two_steps(
        lambda _, blocks: scorer.prepare(blocks),
        scorer.finish,
        utterances,
        model.sample_rate,
        "utterances",
        scorer.gains_from_batches,
    )
    answers = {utterance.key: one for utterance, one in without_failures(results, skip_bad)}
    clips = [clip for clip in clips if clip.key in answers]
    if silent := sum(not answer.speech_seconds for answer in answers.values()):
        log.warning("%d utterance(s) have no speech, and count as wrong", silent)
    everything = np.array([answers[clip.key].log_likelihoods for clip in clips])
    is_language = np.isin(model.classes, model.languages)
    closed, other = everything[:, is_language], everything[:, ~is_language].ravel()
    return Outcome(
        path,
        model.languages,
        np.array([clip.key for clip in clips], object),
        np.array([clip.language for clip in clips], object),
        detection_llrs(closed),
        groups=np.array([str(nominal_duration(seconds[clip.key])) for clip in clips], object),
        speakers=np.array([clip.speaker or clip.session or clip.path for clip in clips], object),
        trained_on=_trained_on(model, clips),
        paths=np.array([_place(clip.utterance) for clip in clips], object),
        audio=np.array([clip.utterance for clip in clips], object),
        stated_probabilities=np.exp(log_softmax(everything))[:, is_language],
        open_set_llrs=detection_llrs(closed, other) if model.has_other else None,
    )


def write_llrs(path: str, outcome: Outcome) -> None:
    rows = zip(outcome.utterances, outcome.llrs, strict=True)
    write_scores(path, outcome.languages, rows, Record("evaluate"))
