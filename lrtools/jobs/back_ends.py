"""Running an array on a back end. It has succeeded only if every task says so."""

from pathlib import Path
from tempfile import TemporaryDirectory

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.file_kinds import refuse_other_kind
from lrtools.jobs.array import JobArray, Resources, log_end, reported_statuses
from lrtools.jobs.local import run_locally
from lrtools.jobs.slurm import run_on_slurm

_LOGS_SHOWN = 3


def launch(array: JobArray, resources: Resources, backend: str, grace: float) -> None:
    for number in array.numbers:
        refuse_other_kind(array.log(number), "log")
    for number in array.numbers:
        array.log(number).parent.mkdir(parents=True, exist_ok=True)
        array.log(number).write_bytes(b"")
    beside_logs = array.log(array.numbers[0]).parent.absolute()
    with TemporaryDirectory(prefix=".tasks-", dir=beside_logs, ignore_cleanup_errors=True) as name:
        folder = Path(name)
        if backend == "slurm":
            failures = run_on_slurm(array, resources, folder, grace)
        else:
            failures = run_locally(array, resources, folder)
        statuses = reported_statuses(folder)

    for number in array.numbers:
        if number not in statuses:
            failures.setdefault(number, "never reported: it was cancelled or killed")
        elif statuses[number]:
            failures.setdefault(number, f"exited with status {statuses[number]}")
    if not failures:
        return
    failed = sorted(failures)
    named = name_some(map(str, failed), 20)
    lines = [f"{len(failed)} of {len(array.numbers)} tasks failed ({named})"]
    for number in failed[:_LOGS_SHOWN]:
        lines.append(f"  task {number} {failures[number]}; {array.log(number)} ends with:")
        lines.append(log_end(array.log(number)))
    raise LrtoolsError("\n".join(lines))
