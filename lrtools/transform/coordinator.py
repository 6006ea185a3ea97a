"""The coordinator of transform training: it pools the dev EER and stops all languages together."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np

from lrtools.formats.file_kinds import refuse_other_kind
from lrtools.formats.record import Record
from lrtools.formats.specifier import is_file, parse_specifier
from lrtools.formats.table import Table
from lrtools.formats.table_writer import write_table
from lrtools.jobs.array import JobArray
from lrtools.jobs.step import run_calls
from lrtools.jobs.task import Call, Task
from lrtools.runtime import ledger
from lrtools.settings.classifier import TransformSettings
from lrtools.transform.files import INDEX_KIND, INDEX_NAME, write_system
from lrtools.transform.history import FILE_KINDS, measure_iteration, write_history
from lrtools.transform.jobs import Plan, read_labels, read_result, run_job, write_plan

log = logging.getLogger(__name__)


def _on_disk(feats: str, copy: Path) -> str:
    """Jobs read the features many times, which a stream does not allow."""
    parsed = parse_specifier(feats)
    if is_file(parsed.ark or parsed.scp or ""):
        return feats
    table = Table(feats)
    write_table(f"ark:{copy}", table, Record("train-feat-transform", None, table.lineage))
    return f"ark:{copy}"


def _run_iteration(work: Path, iteration: int, launcher: str | None, memory: str | None) -> None:
    """One job starts all the languages. After that, each language has a job of its own."""
    count = len(read_labels(work).model.languages) if iteration else 1
    array = JobArray.with_logs(work / "log" / f"iteration.{iteration}", count)
    calls = [Call.of(run_job, work, iteration, language) for language in range(count)]
    run_calls(f"iteration {iteration}", array, calls, launcher, memory)


def publish(folder: Path, last: int, kept: int, settings: TransformSettings) -> None:
    """Write the history up to the iteration `last`, and the system of the iteration `kept`."""
    work = folder / "work"
    labels = read_labels(work)
    languages = labels.model.languages
    history = [measure_iteration(work, iteration) for iteration in range(last + 1)]
    write_history(folder, languages, history, kept)
    states = [read_result(work, kept, index).state for index in range(len(languages))]
    parts = [(state.transform, state.classifier) for state in states]
    write_system(folder, kept, parts, settings, labels.lineage)


def train_transforms(
    plan: Plan,
    folder: Path,
    max_iters: int,
    patience: int,
    launcher: str | None,
    memory: str | None,
) -> None:
    """Train, or resume: a finished job whose inputs are unchanged is not run again."""
    for name, kind in (FILE_KINDS | {INDEX_NAME: INDEX_KIND}).items():
        refuse_other_kind(folder / name, kind)
    work = folder / "work"
    ledger.note_uncheckable()  # This keeps its own stamps, so `lrtools step` must never skip it.
    plan = replace(
        plan,
        feats=_on_disk(plan.feats, work / "train.ark"),
        dev_feats=_on_disk(plan.dev_feats, work / "dev.ark"),
    )
    Task(Call.of(write_plan, work, plan), str(work / ".plan.done")).ensure()
    eers: list[float] = []
    for iteration in range(max_iters + 1):
        _run_iteration(work, iteration, launcher, memory)
        figures = measure_iteration(work, iteration).overall
        message = "iteration %d: objective %.6g, margin %.6g, dev EER %.2f %%"
        log.info(message, iteration, figures.objective, figures.margin, 100 * figures.dev_eer)
        eers.append(figures.dev_eer)
        kept = int(np.argmin(eers))
        if iteration - kept >= patience:
            break
    Task(
        Call.of(publish, folder, iteration, kept, plan.settings), str(work / ".kept.done")
    ).ensure()
    log.info("kept iteration %d, with a dev EER of %.2f %%", kept, 100 * eers[kept])
