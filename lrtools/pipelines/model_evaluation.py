"""A model's answers on a labelled corpus."""

import logging
from collections.abc import Sequence

import numpy as np

from lrtools.calibration.llr import detection_llrs
from lrtools.corpora.clip import Clip, with_unique_keys
from lrtools.corpora.layouts import read_corpus
from lrtools.corpora.pieces import nominal_duration
from lrtools.errors import LrtoolsError
from lrtools.formats.model_file import read_model
from lrtools.formats.record import Record
from lrtools.formats.scores import write_scores
from lrtools.formats.utterance import Utterance
from lrtools.metrics.summary import Outcome
from lrtools.pipelines.corpus import measure_clips
from lrtools.pipelines.evaluation import check_languages
from lrtools.pipelines.utterances import map_utterances, without_failures
from lrtools.recogniser.model import KIND, ModelContents
from lrtools.recogniser.scorer import Scorer

log = logging.getLogger(__name__)


def read_test_clips(corpora: Sequence[str], split: str | None, allow_commands: bool) -> list[Clip]:
    """One split of each corpus; by default the eval split, or all of a corpus that has none."""
    chosen = []
    for corpus in corpora:
        clips = read_corpus(corpus, allow_commands)
        splits = sorted({clip.split for clip in clips if clip.split})
        wanted = split or ("eval" if splits else "all")
        if wanted not in ("all", *splits):
            raise LrtoolsError(
                f"{corpus} has no {wanted} split; give --split {' or '.join([*splits, 'all'])}"
            )
        if not splits:
            log.info(
                "%s has no splits, so all of it is used; it must not be the training corpus", corpus
            )
        chosen += [clip for clip in clips if wanted in ("all", clip.split)]
    return with_unique_keys(chosen)


def _place(utterance: Utterance) -> str:
    name = utterance.recording.location.encode(errors="replace").decode()
    return f"{name} from {utterance.start:g} s" if utterance.start else name


def run_model(
    path: str, clips: Sequence[Clip], corpus: str, device: str, skip_bad: bool
) -> Outcome:
    model = read_model(path, KIND, ModelContents).model
    check_languages(model.languages, path, [clip.language for clip in clips], corpus)
    clips, seconds = measure_clips(clips, skip_bad)
    scorer, utterances = Scorer(model, device), [clip.utterance for clip in clips]
    results = map_utterances(
        lambda _, blocks: scorer.log_likelihoods(blocks)[0],
        utterances,
        model.sample_rate,
        "utterances",
    )
    answers = {utterance.key: row for utterance, row in without_failures(results, skip_bad)}
    clips = [clip for clip in clips if clip.key in answers]
    everything = np.array([answers[clip.key] for clip in clips])
    closed = everything[:, : len(model.languages)]
    if silent := np.count_nonzero(~closed.any(axis=1)):
        log.warning("%d utterance(s) have no speech, and count as wrong", silent)
    return Outcome(
        path,
        model.languages,
        np.array([clip.key for clip in clips], object),
        np.array([clip.language for clip in clips], object),
        detection_llrs(closed),
        groups=np.array([str(nominal_duration(seconds[clip.key])) for clip in clips], object),
        speakers=np.array([clip.speaker or clip.session or clip.path for clip in clips], object),
        paths=np.array([_place(clip.utterance) for clip in clips], object),
        open_set_llrs=detection_llrs(closed, everything[:, -1]) if model.has_other else None,
    )


def write_llrs(path: str, outcome: Outcome) -> None:
    write_scores(
        path,
        outcome.languages,
        zip(outcome.utterances, outcome.llrs, strict=True),
        Record("evaluate"),
    )
