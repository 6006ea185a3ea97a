"""The course of training."""

import logging
import shlex
import sys
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from lrtools.answers.model import KIND, OTHER, ModelContents, TrainingRecordings, write_contents
from lrtools.audio.augment import parse_changes
from lrtools.corpora.digests import find_copies, recording_digests
from lrtools.corpora.flaws import warn_of_shortcuts
from lrtools.errors import LrtoolsError
from lrtools.formats.files import claim_outputs
from lrtools.formats.record import Record
from lrtools.formats.shipped import DEFAULT_PRESET, read_preset
from lrtools.jobs.launcher import Launcher
from lrtools.jobs.runner import Runner
from lrtools.runtime import ledger
from lrtools.runtime.memory import describe_bytes, require_memory
from lrtools.runtime.threads import num_threads
from lrtools.settings.preset import Preset
from lrtools.stages.data.prepare import describe_corpus, measure_clips
from lrtools.stages.extraction import Hearing
from lrtools.stages.model import pack_model
from lrtools.subsystem.frames import EncoderSource, Placement
from lrtools.training import bandwidth
from lrtools.training.corpus import read_training_clips
from lrtools.training.doubtful_labels import doubtful_labels
from lrtools.training.entries import Entry, list_entries, require_speech, with_speech
from lrtools.training.forecast import forecast
from lrtools.training.held_out import read_held_out, train_classifiers
from lrtools.training.needs import Needs, announce, estimate_needs
from lrtools.training.open_set import plan_open_set, with_open_set
from lrtools.training.options import TrainingOptions
from lrtools.training.plan import Piece, hours_of, limit_hours, plan_pieces
from lrtools.training.shards import Shard, make_shards
from lrtools.training.stand_ins import sample_stand_ins
from lrtools.training.subsystems import SubsystemPlan, plan_subsystems
from lrtools.training.tables import Tables
from lrtools.training.trials import calibrate, growth_of_changed_speech, make_trials, with_caution
from lrtools.training.vectors import make_vectors
from lrtools.training.work_dir import WorkDir, open_work_dir

log = logging.getLogger(__name__)

_WINDOW_PERCENTILE, _SHORTEST_WINDOW = 95, 3.0
_SHORTEST_ENCODER_WINDOW = (
    15.0  # An encoder gains from context, even after training on short clips.
)
_SHRINKING_STEP = 0.75  # Coarse, so that a resumed run chooses the same hours
_LEAST_HOURS_WORTH_SHRINKING_TO = 1


@dataclass(frozen=True)
class Trained:
    model: ModelContents
    doubtful_labels: list[dict[str, Any]]  # They hold paths, and so stay out of the model file.


def _runner(options: TrainingOptions, work: WorkDir) -> Runner:
    if not options.cmd and not options.nj:
        return Runner(work["log"])
    launcher = options.cmd or shlex.join([sys.executable, "-P", "-m", "lrtools", "run"])
    Launcher.parse(launcher).require_plain(str(work["log"]))
    return Runner(work["log"], launcher, options.nj or num_threads())


def _fit_to_disk(
    plan: dict[str, list[Piece]], subsystems: Sequence[SubsystemPlan], work: WorkDir
) -> tuple[list[Shard], Needs]:
    """The shards of the whole plan, or of as much of it as the disk has room for."""
    hours = wanted = hours_of(plan)
    while True:
        shards = make_shards(plan, work["shards"])
        needs = estimate_needs(shards, subsystems)
        room = work.room(shard.folder for shard in shards)
        if needs.disk <= room:
            break
        hours *= _SHRINKING_STEP
        if hours < _LEAST_HOURS_WORTH_SHRINKING_TO:
            raise LrtoolsError(
                f"{work.root} has only {describe_bytes(room)} free; give another --work-dir"
            )
        plan = limit_hours(plan, hours)
    if hours < wanted:
        message = "%s has room for only %.0f of the %.0f hours; give another --work-dir to use all"
        log.warning(message, work.root, hours_of(plan), wanted)
    return shards, needs


def _window_seconds(entries: Sequence[Entry], subsystems: Sequence[SubsystemPlan]) -> float:
    """Longer speech than the classifiers were trained on is scored in windows of this length."""
    seconds = [entry.speech_seconds for entry in entries if not entry.copy]
    only_encoders = all(isinstance(one.source, EncoderSource) for one in subsystems)
    shortest = _SHORTEST_ENCODER_WINDOW if only_encoders else _SHORTEST_WINDOW
    return max(float(np.percentile(seconds, _WINDOW_PERCENTILE)), shortest)


def _train(corpus: str, preset: Preset, options: TrainingOptions, work: WorkDir) -> Trained:
    runner = _runner(options, work)
    clips = read_training_clips(corpus, options.out_of_set, options.allow_commands)
    classes = sorted({clip.language for clip in clips})
    planned = plan_subsystems(preset, options, work["subsystems"])
    clips, seconds = measure_clips(clips, options.skip_bad)
    log.info("training on:\n%s", describe_corpus(clips, seconds))

    plan = plan_pieces(clips, seconds, preset, options.seed)
    if options.max_hours:
        plan = limit_hours(plan, options.max_hours)
    shards, needs = _fit_to_disk(plan, planned, work)
    pieces = [piece for shard in shards for piece in shard.pieces]
    require_speech(pieces, classes, corpus)
    hours = sum(piece.seconds for piece in pieces) / 3600
    log.info("%d languages, %.1f hours in %d pieces", len(classes), hours, len(pieces))
    announce(needs, work.root, runner)
    if not options.cmd:
        require_memory(needs.memory(num_workers=1), f"{len(pieces)} pieces (see --max-hours)")
    identical_files = find_copies([piece.clip for piece in pieces])
    warn_of_shortcuts(clips, identical_files)

    # A corpus's own language may be called OTHER, and then the name is taken.
    is_name_free = bool(options.out_of_set) or OTHER not in classes
    open_set = plan_open_set(planned, work["subsystems"]) if is_name_free else None
    heard = bandwidth.for_training(planned + (open_set.vector_plans() if open_set else []), pieces)
    subsystems = heard[: len(planned)]
    rate = max(one.source.settings.sample_rate for one in subsystems)
    hearing = Hearing(rate, options.detector, options.skip_bad, Placement(options.device))
    tables = Tables(runner, hearing, options.seed, needs.shard_memory)
    kinds = make_vectors(tables, shards, heard, needs, corpus)

    speech_seconds = tables.speech_seconds(shards)
    pieces = with_speech(pieces, speech_seconds)
    require_speech(pieces, classes, corpus)
    entries = list_entries(pieces, speech_seconds, identical_files, options.seed)
    locations = [kind.locations(shards) for kind in kinds]
    vectors, reference_vectors = locations[: len(planned)], locations[len(planned) :]
    train_classifiers(runner, entries, subsystems, vectors, work["labels"], needs)

    held_out = read_held_out(entries, subsystems)
    trials = make_trials(held_out)
    calibration = calibrate(trials, held_out, work["calibration"])
    parts = [
        path for one in subsystems for path in (*one.pooling.parts().files(), *one.classifiers)
    ]
    model = bandwidth.for_use(pack_model([*map(str, parts), calibration]), planned)
    model = replace(model, has_other=bool(options.out_of_set))
    window_seconds = _window_seconds(entries, subsystems)
    growth = growth_of_changed_speech(model.calibration, trials)
    model = replace(
        model,
        calibration=replace(with_caution(model.calibration, growth), window_seconds=window_seconds),
        window_seconds=window_seconds,
        stand_ins=sample_stand_ins(entries, subsystems, vectors, options.seed),
        expected=forecast(trials, model.languages, growth, options.seed),
        recordings=TrainingRecordings(np.unique(recording_digests([p.clip for p in pieces]))),
    )
    if open_set:
        model = with_open_set(model, open_set, reference_vectors, held_out)
    return Trained(model, doubtful_labels(held_out, model.calibration))


def train_model(corpus: str, output: str, options: TrainingOptions) -> Trained:
    """Train and write the model. After a failure the work folder stays, and a new run resumes."""
    with claim_outputs([(output, KIND)]):
        preset = read_preset(options.preset)
        for change in preset.augment:
            parse_changes(change)
        ledger.note_uncheckable()  # This keeps its own stamps, so `lrtools step` must not skip it.
        with open_work_dir(options.work_dir, output) as work:
            trained = _train(corpus, preset, options, work)
            name = DEFAULT_PRESET if options.preset == "default" else Path(options.preset).stem
            settings = {"preset": name, "max-hours": options.max_hours, "seed": options.seed}
            write_contents(output, trained.model, Record("train", settings))
    return trained
