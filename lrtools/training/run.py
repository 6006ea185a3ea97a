"""The course of training."""

import logging
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec
import numpy as np

from lrtools.answers.model import KIND, OTHER, ModelContents
from lrtools.audio.augment import parse_changes
from lrtools.corpora.clip import Clip, with_unique_keys
from lrtools.corpora.groups import fingerprints
from lrtools.corpora.layouts import read_corpus
from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.model_file import read_model, write_model
from lrtools.formats.record import Record, digest
from lrtools.formats.shipped import read_preset
from lrtools.frames.front_end import FrontEnd
from lrtools.jobs.lock import lock
from lrtools.jobs.stamps import run_unless_done
from lrtools.runtime import ledger
from lrtools.settings.preset import Preset, SubsystemSettings
from lrtools.stages.data.prepare import describe_corpus, measure_clips, warn_of_leaks
from lrtools.subsystem.encoder_frames import pin_encoder
from lrtools.training.extraction import NARROW_RATE, WIDE_RATE, Extracted, extract, is_wideband
from lrtools.training.forecast import calibrate_and_forecast
from lrtools.training.needs import announce_needs
from lrtools.training.plan import Piece, choose_pieces
from lrtools.training.rows import Rows, list_rows
from lrtools.training.subsystem import Trained, train_subsystem

log = logging.getLogger(__name__)

_WINDOW_PERCENTILE, _SHORTEST_WINDOW = 95, 3.0


@dataclass(frozen=True)
class TrainingOptions:
    preset: str
    out_of_set: str | None
    work_dir: str | None
    max_hours: float
    encoder: str | None
    device: str
    seed: int
    skip_bad: bool
    allow_commands: bool


def _read_clips(corpus: str, options: TrainingOptions) -> tuple[list[Clip], tuple[str, ...]]:
    """The clips to train on, which never include the eval rows; and their languages."""

    def not_eval(name: str) -> list[Clip]:
        listed = read_corpus(name, options.allow_commands)
        warn_of_leaks([c if c.split == "eval" else replace(c, split="train") for c in listed], {})
        return [clip for clip in listed if clip.split != "eval"]

    clips = not_eval(corpus)
    languages = tuple(sorted({clip.language for clip in clips}))
    if len(languages) < 2:
        raise LrtoolsError(
            f"{corpus} has {len(languages)} language(s) outside its eval split; give at least two"
        )
    if options.out_of_set:
        others = not_eval(options.out_of_set)
        if clash := sorted({OTHER, *(clip.language for clip in others)} & set(languages)):
            raise LrtoolsError(
                f"{name_some(clash)} is both in {corpus} and out of set; rename or remove it"
            )
        clips = with_unique_keys(clips + [replace(clip, language=OTHER) for clip in others])
    return clips, languages


def _sample_rate(preset: Preset, pieces: Sequence[Piece]) -> int:
    """The model's rate. An encoder gets no wider a band than the training audio has."""
    rates = [one.front_end.sample_rate for one in preset.subsystem if not one.encoder]
    if wanted := [one.encoder.sample_rate for one in preset.subsystem if one.encoder]:
        rates.append(min(*wanted, WIDE_RATE if is_wideband(pieces) else NARROW_RATE))
        log.info("the encoder hears up to %d Hz, as the training audio allows", rates[-1] // 2)
    return max(rates)


def _settle(settings: SubsystemSettings, rate: int, options: TrainingOptions) -> SubsystemSettings:
    """The subsystem with its seeds set and its encoder pinned."""
    change = msgspec.structs.replace
    for name in ("ubm", "ivector", "svm"):
        if part := getattr(settings, name):
            settings = change(settings, **{name: change(part, seed=part.seed ^ options.seed)})
    if not settings.encoder:
        return settings
    wanted = change(settings.encoder, sample_rate=rate)
    if options.encoder:
        wanted = change(wanted, encoder=options.encoder, revision=None)
    return change(settings, encoder=pin_encoder(wanted))


def _trained(settings: SubsystemSettings, extracted: Extracted, rows: Rows) -> Trained:
    path = extracted.work / f"{settings.name}.subsystem"

    def train() -> None:
        log.info("training the subsystem %s", settings.name)
        write_model(path, "subsystem", train_subsystem(settings, extracted, rows), Record("train"))

    task = digest(msgspec.json.encode([settings, rows], enc_hook=np.ndarray.tolist))
    if not run_unless_done(path.with_suffix(".done"), task, train):
        log.info("the subsystem %s is up to date", settings.name)
    return read_model(path, "subsystem", Trained).model


def _train(corpus: str, preset: Preset, work: Path, options: TrainingOptions) -> ModelContents:
    clips, languages = _read_clips(corpus, options)
    classes = (*languages, OTHER) if options.out_of_set else languages
    clips, seconds = measure_clips(clips, options.skip_bad)
    log.info("training on:\n%s", describe_corpus(clips, seconds))
    pieces = choose_pieces(clips, seconds, preset.augment, options.max_hours, options.seed)
    announce_needs(pieces, preset.subsystem, work)

    rate = _sample_rate(preset, pieces)
    subsystems = [_settle(settings, rate, options) for settings in preset.subsystem]
    detector = FrontEnd.detector(rate)
    sources = [one.encoder or one.front_end for one in subsystems]
    extracted = extract(
        pieces, sources, detector, work, options.device, options.seed, options.skip_bad
    )
    rows = list_rows(pieces, extracted, classes, corpus, options.seed)
    write_model(work / "rows", "rows", rows, Record("train"))  # What the held-out scores belong to
    trained = [_trained(settings, extracted, rows) for settings in subsystems]

    log.info("calibrating on held-out scores")
    held_out = np.concatenate([one.held_out for one in trained], axis=1)
    calibration, expected = calibrate_and_forecast(rows, held_out, languages, options.seed)
    typical = np.percentile(rows.speech_seconds[rows.is_whole], _WINDOW_PERCENTILE)
    window = max(float(typical), _SHORTEST_WINDOW)
    heard = np.unique(fingerprints([piece.clip for piece in pieces]))
    parts = tuple(one.subsystem for one in trained)
    return ModelContents(
        languages, bool(options.out_of_set), detector, window, parts, calibration, expected, heard
    )


def train_model(corpus: str, output: str, options: TrainingOptions) -> ModelContents:
    """Train and write the model. After a failure the work folder stays, and a new run resumes."""
    preset = read_preset(options.preset)
    ledger.note_uncheckable()  # This keeps its own stamps, so `lrtools step` must never skip it.
    for spec in preset.augment:
        parse_changes(spec)
    if options.encoder and not any(one.encoder for one in preset.subsystem):
        raise LrtoolsError(f"the preset {options.preset} has no encoder; give --preset neural")

    work = Path(options.work_dir or Path(output).with_name(f".{Path(output).name}.work"))
    work.mkdir(parents=True, exist_ok=True)
    with open(work / ".lock", "a") as lock_file:
        lock(lock_file.fileno(), str(work))
        finished = False
        try:
            model = _train(corpus, preset, work, options)
            settings = {
                "preset": Path(options.preset).stem,
                "max-hours": options.max_hours,
                "seed": options.seed,
            }
            write_model(output, KIND, model, Record("train", settings))
            finished = True
        finally:
            if not options.work_dir and (finished or not any(work.glob("features/*.ark"))):
                shutil.rmtree(work, ignore_errors=True)
            elif not finished:
                log.info("the work so far is in %s; the same command resumes it", work)
    return model
