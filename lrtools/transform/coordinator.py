"""The coordinator of transform training: it pools the dev EER and stops all languages together."""

import logging
from dataclasses import replace
from pathlib import Path

import msgspec
import numpy as np

from lrtools.formats.lists import write_lines
from lrtools.formats.record import Record
from lrtools.formats.specifier import is_file, parse_specifier
from lrtools.formats.table import Table
from lrtools.formats.table_writer import write_table
from lrtools.jobs.array import JobArray
from lrtools.jobs.stamps import run_unless_done
from lrtools.jobs.step import run_step, run_step_here
from lrtools.metrics.detection import pooled_eer
from lrtools.runtime import ledger
from lrtools.settings.classifier import TransformSettings
from lrtools.transform.files import write_system
from lrtools.transform.jobs import Plan, read_numbering, read_result, run_job, write_plan

log = logging.getLogger(__name__)

_COLUMNS = "iteration", "objective", "margin", "dev_eer", "share_at_bound"


def _on_disk(feats: str, copy: Path) -> str:
    """Jobs read the features many times, which a stream does not allow."""
    parsed = parse_specifier(feats)
    if is_file(parsed.ark or parsed.scp or ""):
        return feats
    table = Table(feats)
    write_table(f"ark:{copy}", table, Record("train-feat-transform", None, table.lineage))
    return f"ark:{copy}"


def _run_iteration(
    work: Path, iteration: int, count: int, launcher: str | None, memory: str | None
) -> None:
    array = JobArray("JOB", range(1, count + 1), f"{work}/log/iteration.{iteration}.JOB.log", "")
    words = ["step-feat-transform", str(work), str(iteration), "JOB"]
    if launcher:
        run_step(array, words, launcher, memory, None)
    else:
        run_step_here(array, words, lambda filled: run_job(work, iteration, int(filled[-1]) - 1))


def _figures(work: Path, iteration: int) -> np.ndarray:
    """A row of `_COLUMNS` for each language, then one of their means and the pooled EER."""
    labels = read_numbering(work).model
    results = [read_result(work, iteration, index) for index in range(len(labels.languages))]
    scores = np.array([result.dev_scores for result in results])
    is_target = labels.dev == np.arange(len(results))[:, None]
    rows = []
    for result, own in zip(results, is_target, strict=True):
        alphas = np.abs(result.state.coefficients)
        at_bound = np.mean(alphas[alphas > 0] >= result.state.cost * (1 - 1e-9))
        eer = pooled_eer(result.dev_scores, own)
        rows.append([iteration, result.state.objective, result.state.margin, eer, at_bound])
    _, objective, margin, _, at_bound = np.mean(rows, axis=0)
    rows.append([iteration, objective, margin, pooled_eer(scores, is_target), at_bound])
    return np.array(rows)


def _publish(folder: Path, last: int, best: int, settings: TransformSettings) -> None:
    from lrtools.report.plots import draw_history, save

    labels = read_numbering(work := folder / "work")
    languages = labels.model.languages
    history = np.array([_figures(work, iteration) for iteration in range(last + 1)])

    def line(row: np.ndarray, *more: str) -> str:
        return "\t".join([*(f"{value:.8g}" for value in row), *more])

    overall = [line(row, str(int(row[0] == best))) for row in history[:, -1]]
    write_lines(folder / "history.tsv", ["\t".join([*_COLUMNS, "chosen"]), *overall])
    own = [line(rows[i], language) for rows in history for i, language in enumerate(languages)]
    write_lines(folder / "history_by_language.tsv", ["\t".join([*_COLUMNS, "language"]), *own])
    save(draw_history(history[:, -1, 2], "Mean margin of the SVMs", best), folder / "margin.png")
    save(draw_history(100 * history[:, -1, 3], "Pooled dev EER (%)", best), folder / "dev_eer.png")
    states = [read_result(work, best, index).state for index in range(len(languages))]
    parts = [(state.transform, state.classifier) for state in states]
    write_system(folder, best, parts, settings, labels.lineage)


def train_transforms(
    plan: Plan,
    folder: Path,
    max_iters: int,
    patience: int,
    launcher: str | None,
    memory: str | None,
) -> None:
    """Train, or resume: a finished job whose inputs are unchanged is not run again."""
    work = folder / "work"
    ledger.note_uncheckable()  # This keeps its own stamps, so `lrtools step` must never skip it.
    plan = replace(
        plan,
        feats=_on_disk(plan.feats, work / "train.ark"),
        dev_feats=_on_disk(plan.dev_feats, work / "dev.ark"),
    )
    run_unless_done(work / ".plan.done", msgspec.to_builtins(plan), lambda: write_plan(work, plan))
    eers: list[float] = []
    for iteration in range(max_iters + 1):
        count = len(read_numbering(work).model.languages) if iteration else 1
        _run_iteration(work, iteration, count, launcher, memory)
        _, objective, margin, eer, _ = _figures(work, iteration)[-1]
        message = "iteration %d: objective %.6g, margin %.6g, dev EER %.2f %%"
        log.info(message, iteration, objective, margin, 100 * eer)
        eers.append(eer)
        if iteration - (best := int(np.argmin(eers))) >= patience:
            break
    last = len(eers) - 1
    run_unless_done(
        work / ".chosen.done", [last, best], lambda: _publish(folder, last, best, plan.settings)
    )
    log.info("kept iteration %d, with a dev EER of %.2f %%", best, 100 * eers[best])
