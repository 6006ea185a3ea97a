"""Calling a launcher of Kaldi's form: `lrtools run`, run.pl, queue.pl, slurm.pl or a site's own."""

import math
import os
import re
import shlex
import subprocess
from dataclasses import dataclass
from itertools import pairwise

from lrtools.errors import LrtoolsError
from lrtools.jobs.local import descendants, stop

_PLAIN_PATH = re.compile(r"[\w./+,:@%=-]*")  # What a shell reads as it stands
_SECONDS_TO_CANCEL = 30


def _megabytes(size: str) -> float:
    match = re.fullmatch(r"(?i)([\d.]+)([KMGT]?)B?", size)
    if not match:
        return 0
    return float(match[1]) * 1024.0 ** ("KMGT".index(match[2].upper() or "M") - 1)


@dataclass(frozen=True)
class Launcher:
    words: tuple[str, ...]

    @classmethod
    def parse(cls, command: str) -> "Launcher":
        try:
            words = shlex.split(command)
        except ValueError as error:
            raise LrtoolsError(f"the launcher '{command}' cannot be read: {error}") from error
        if not words:
            raise LrtoolsError("the launcher is empty; give one such as 'lrtools run'")
        return cls(tuple(words))

    def _is(self, *names: str) -> bool:
        return any(os.path.basename(word) in names for word in self.words)

    @property
    def is_ours(self) -> bool:
        names = [os.path.basename(word) for word in self.words]
        return ("lrtools", "run") in pairwise(names)

    def _own_option(self, flag: str) -> str | None:
        values = re.findall(rf"(?:^| ){flag}[= ]+(\S+)", " ".join(self.words))
        return values[-1] if values else None

    @property
    def cores(self) -> int:
        """Those that a job gets if it asks for none."""
        threads = self._own_option("--num-threads") or ""
        return max(1, int(threads)) if threads.isdecimal() else 1

    def _memory_option(self, memory: str | None, threads: int | None) -> list[str]:
        """A task's request counts unless the launcher's own is larger, or is 0 (no limit)."""
        if not memory:
            return []
        cores = threads or self.cores
        if self._is("slurm.pl") and cores > 1:  # It takes --mem for each core.
            memory = f"{math.ceil(_megabytes(memory) / cores)}M"
        own = self._own_option("--mem")
        if own is not None and not 0 < _megabytes(own) <= _megabytes(memory):
            return []
        return ["--mem", memory]

    def require_plain(self, path: str) -> None:
        """Kaldi's launchers give a shell the log's path unquoted, and on a cluster the folder's."""
        paths = [path, os.getcwd()] if self._is("queue.pl", "slurm.pl", "pbs.pl") else [path]
        for one in paths:
            if not self.is_ours and not _PLAIN_PATH.fullmatch(one):
                raise LrtoolsError(
                    f"{self.words[0]} cannot carry the path '{one}', since a shell would read its "
                    "spaces or signs; use a folder with a plain name, or the launcher 'lrtools run'"
                )

    def call(self, arguments: list[str], memory: str | None, threads: int | None) -> int:
        """Wait for the launcher, and return its exit status."""
        options = self._memory_option(memory, threads)
        options += ["--num-threads", str(threads)] if threads else []
        try:
            process = subprocess.Popen([*self.words, *options, *arguments], close_fds=False)
        except OSError as error:
            raise LrtoolsError(
                f"cannot run {self.words[0]}: {error.strerror}; check --cmd or cmd.sh"
            ) from error
        try:
            return process.wait()
        except BaseException:
            jobs = descendants()  # Listed first: run.pl ends without stopping them.
            process.terminate()
            try:
                process.wait(_SECONDS_TO_CANCEL)
            finally:
                stop(jobs)
            raise
