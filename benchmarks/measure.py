"""Timing shell lines as whole processes."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from lrtools.runtime.threads import THREAD_VARIABLES

_REPEAT_WITHIN_SECONDS = 3
_MOST_REPEATS = 5


@dataclass(frozen=True)
class Timing:
    seconds: float
    megabytes: float  # The largest process's peak
    output: str = ""


@dataclass
class Bench:
    """Where the lines run, and on what."""

    work: Path
    kaldi: str | None
    corpus: str | None
    seed: int

    def _once(self, line: str, cores: int) -> Timing:
        path = [str(Path(sys.executable).parent), os.environ["PATH"], self.kaldi or ""]
        # The two OpenBLAS variables hold it to an old kernel, on both sides of a comparison.
        env = {
            k: v
            for k, v in os.environ.items()
            if k not in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE")
        }
        env |= dict.fromkeys(THREAD_VARIABLES, str(cores)) | {"PATH": os.pathsep.join(path)}

        def pin() -> None:
            if hasattr(os, "sched_setaffinity"):
                os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[-cores:])

        # A process inherits its parent's peak memory, so a small one starts the line and reports.
        timer = "import os,sys; p=os.spawnvp(os.P_NOWAIT,'bash',['bash','-eo','pipefail','-c',sys.argv[1]]);"
        timer += "import time; t=time.monotonic(); _,s,u=os.wait4(p,0);"
        timer += "print(s,time.monotonic()-t,u.ru_maxrss,file=open('timing','w'))"
        os.sync()  # Earlier outputs must not be flushed at this line's expense.
        with open(self.work / "log", "w") as log:
            command = [sys.executable, "-S", "-c", timer, line]
            output = subprocess.check_output(
                command, cwd=self.work, env=env, stderr=log, text=True, preexec_fn=pin
            )
        status, seconds, peak = (self.work / "timing").read_text().split()
        if int(status):
            raise SystemExit(f"failed: {line}\n{(self.work / 'log').read_text()[-2000:]}")
        return Timing(
            float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 1e3), output
        )

    def run(self, line: str) -> str:
        """Not timed: for making inputs."""
        return self._once(line, 2).output

    def time(self, line: str, cores: int = 1, fresh: str = "") -> Timing:
        """The best of several runs if they are short. The files `fresh` are removed before each."""
        timings: list[Timing] = []
        while not timings or (
            sum(t.seconds for t in timings) < _REPEAT_WITHIN_SECONDS
            and len(timings) < _MOST_REPEATS
        ):
            subprocess.run(f"rm -rf out out.* {fresh}", shell=True, cwd=self.work, check=True)
            timings.append(self._once(line, cores))
        return min(timings, key=lambda timing: timing.seconds)

    def compare(
        self, title: str, ours: str, peers: dict[str, str | Timing], two_cores: bool = True
    ) -> Timing:
        """Add a row for each peer. A peer named Kaldi is left out where there is none."""
        one = self.time(ours)
        two = self.time(ours, cores=2) if two_cores else None
        own = [
            f"{one.seconds:.2f}",
            f"{one.megabytes:.0f}",
            f"{one.seconds / two.seconds:.2f}×" if two else "",
        ]
        present = {name: line for name, line in peers.items() if self.kaldi or "Kaldi" not in name}
        for name, line in present.items() or [("", "")]:
            peer = self.time(line) if line and isinstance(line, str) else line
            theirs = (
                [
                    f"{peer.seconds:.2f}",
                    f"{peer.megabytes:.0f}",
                    f"**{peer.seconds / one.seconds:.1f}×**",
                ]
                if peer
                else [""] * 3
            )
            self.add([title, *own, name, *theirs])
            title, own = "", [""] * 3
        return one

    def add(self, row: list[str]) -> None:
        print(f"| {' | '.join(row)} |", flush=True)
