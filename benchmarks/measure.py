"""Timing shell lines as whole processes."""

import os
import subprocess
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from lrtools.runtime.threads import THREAD_VARIABLES

HEADER = ["case", "seconds", "MB", "two cores", "peer", "its seconds", "its MB", "we are faster by"]

_REPEAT_WITHIN_SECONDS = 8
_MOST_REPEATS = 3
# Two hold OpenBLAS to an old kernel; the third would deny a clone the bytecode of an install.
_UNSET = ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE", "PYTHONDONTWRITEBYTECODE")


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float  # The largest process's peak
    output: str

    def cells(self) -> list[str]:
        return [f"{self.seconds:.{2 if self.seconds < 10 else 1}f}", f"{self.megabytes:.0f}"]


def print_row(cells: Sequence[str]) -> None:
    print(f"| {' | '.join(cells)} |", flush=True)


@dataclass
class Bench:
    """Where the lines run, and on what."""

    work: Path
    kaldi: str | None
    corpus: str
    seed: int

    def _once(self, line: str, cores: int) -> Timing:
        path = [str(Path(sys.executable).parent), os.environ["PATH"], self.kaldi or ""]
        env = {name: value for name, value in os.environ.items() if name not in _UNSET}
        env |= dict.fromkeys(THREAD_VARIABLES, str(cores)) | {"PATH": os.pathsep.join(path)}

        def pin() -> None:
            if hasattr(os, "sched_setaffinity"):
                os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])

        os.sync()  # Earlier outputs must not be flushed at this line's expense.
        command = [sys.executable, "-S", Path(__file__).with_name("timer.py"), line]
        with open(self.work / "log", "w") as log:
            output = subprocess.check_output(
                command, cwd=self.work, env=env, stderr=log, text=True, preexec_fn=pin
            )
        status, seconds, peak = (self.work / "timing").read_text().split()
        if int(status):
            raise SystemExit(f"failed: {line}\n{(self.work / 'log').read_text()[-2000:]}")
        megabytes = int(peak) * (1 if sys.platform == "darwin" else 1024) / 1e6
        return Timing(float(seconds), megabytes, output)

    def run(self, line: str) -> str:
        """Not timed: for making inputs."""
        return self._once(line, 2).output

    def time(self, line: str, cores: int = 1, fresh: str = "") -> Timing:
        """The best of several runs if they are short. `out*` and `fresh` are removed before each."""
        timings: list[Timing] = []
        for _ in range(_MOST_REPEATS):
            subprocess.run(f"rm -rf out out.* {fresh}", shell=True, cwd=self.work, check=True)
            timings.append(self._once(line, cores))
            if sum(timing.seconds for timing in timings) > _REPEAT_WITHIN_SECONDS:
                break
        return min(timings, key=lambda timing: timing.seconds)

    def time_peer(self, name: str, line: str) -> Timing | None:
        """None for Kaldi where there is none."""
        return self.time(line) if self.kaldi or "Kaldi" not in name else None

    def compare(
        self,
        title: str,
        ours: str,
        peers: Mapping[str, str | Timing | None] | None = None,
        cores: Sequence[int] = (1, 2),
    ) -> None:
        """A peer is a line to time on one core, or its timing."""
        own = [self.time(ours, count) for count in cores]
        timed = {
            name: self.time_peer(name, peer) if isinstance(peer, str) else peer
            for name, peer in (peers or {}).items()
        }
        self.add_rows(title, own, {name: peer for name, peer in timed.items() if peer})

    def add_rows(self, title: str, own: Sequence[Timing], peers: Mapping[str, Timing]) -> None:
        first, *more = own
        cells = [title, *first.cells(), f"{first.seconds / more[0].seconds:.2f}×" if more else ""]
        if not peers:
            print_row([*cells, "", "", "", ""])
        for name, peer in peers.items():
            print_row([*cells, name, *peer.cells(), f"**{peer.seconds / first.seconds:.1f}×**"])
            cells = [""] * len(cells)
