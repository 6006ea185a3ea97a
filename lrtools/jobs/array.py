"""An array of jobs in Kaldi's form, and the script that runs each of its tasks."""

import re
import shlex
from dataclasses import dataclass
from pathlib import Path

from lrtools.formats.lists import write_lines
from lrtools.runtime.threads import THREAD_VARIABLES

RANGE = re.compile(r"([A-Za-z_]\w*)=(\d+)(?::(\d+))?")
_LOG_END_BYTES = 4000
_LOG_END_LINES = 12


@dataclass(frozen=True)
class JobArray:
    variable: str | None  # `JOB`, or None for a single job
    numbers: range
    log_pattern: str
    command: str = ""

    @classmethod
    def with_logs(cls, stem: Path, count: int) -> "JobArray":
        """Jobs 1 to `count`, with the logs `STEM.1.log` and so on. No path can hold a NUL."""
        return cls("\0", range(1, count + 1), f"{stem}.\0.log")

    def fill(self, pattern: str, number: int) -> str:
        return pattern.replace(self.variable, str(number)) if self.variable else pattern

    def log(self, number: int) -> Path:
        return Path(self.fill(self.log_pattern, number))


@dataclass(frozen=True)
class Resources:
    memory: str | None = None
    threads: int | None = None
    gpus: int = 0
    max_running: int | None = None
    scheduler_options: tuple[str, ...] = ()


def join_command(words: list[str]) -> str:
    """Kaldi's rule: bash parses the words again, and only those with spaces are quoted."""

    def quoted(word: str) -> str:
        if word and not re.search(r"\s", word):
            return word
        return shlex.quote(word) if '"' in word else f'"{word}"'

    return " ".join(map(quoted, words))


_TASK_SCRIPT = """\
number=$(($1 + ${2:+SLURM_ARRAY_TASK_ID} + 0))
if [[ -n $variable ]]; then
  log=${log//$variable/$number} command=${command//$variable/$number}
fi
rm -f "$folder/$number" # Slurm may run a task again.
exec >>"$log" 2>&1 </dev/null
printf '# %s\\n# Started on %s at %s\\n' "$command" "$HOSTNAME" "$(date)"
# A task that was told to stop has failed, even if its command then exits with 0.
stopped=
trap 'stopped=143' HUP INT TERM
bash -o pipefail -c "$command"
status=$?
status=${stopped:-$status}
echo "# Ended (code $status) at $(date), elapsed time $SECONDS seconds"
echo "$status" >"$folder/$number.new" && mv "$folder/$number.new" "$folder/$number"
exit "$status"
"""


def write_task_script(array: JobArray, folder: Path, threads: int) -> Path:
    """`script N` runs task N and reports in `folder`; `script N slurm` adds Slurm's index to N."""
    values = {
        "variable": array.variable or "",
        "log": array.log_pattern,
        "command": array.command,
        "folder": str(folder),
    }
    lines = ["#!/usr/bin/env bash", *(f"{name}={shlex.quote(v)}" for name, v in values.items())]
    lines += [f"export {name}={threads}" for name in THREAD_VARIABLES]
    write_lines(folder / "task.sh", [*lines, _TASK_SCRIPT])
    return folder / "task.sh"


def reported_statuses(folder: Path) -> dict[int, int]:
    """Listing the folder also refreshes a network file system's view of it."""
    return {int(f.name): int(f.read_text()) for f in folder.iterdir() if f.name.isdecimal()}


def log_end(path: Path) -> str:
    try:
        with open(path, "rb") as stream:
            stream.seek(max(0, path.stat().st_size - _LOG_END_BYTES))
            lines = stream.read().decode(errors="replace").splitlines()
    except OSError:
        lines = []
    return "\n".join(f"    {line}" for line in lines[-_LOG_END_LINES:] or ["(empty)"])
