"""Kill the demo recipe at random moments; each rerun must end with an undisturbed run's scores.

    python tests/tools/kill_and_resume.py [KILLS [RUN.SH OPTIONS...]]

Each trial starts in an empty folder, so it takes about as long as the recipe.
"""

import os
import random
import signal
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

RECIPE = Path(__file__).resolve().parents[2] / "recipes/demo/run.sh"


def start(folder):
    command = [RECIPE, "--work-dir", folder, *sys.argv[2:]]
    return subprocess.Popen(
        command, start_new_session=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    )


def finish(folder):
    assert start(folder).wait() == 0, "the recipe failed"
    return [path.read_bytes() for path in sorted(Path(folder).glob("exp/*/llrs.tsv"))]


with TemporaryDirectory() as folder:
    started = time.monotonic()
    expected = finish(folder)
    duration = time.monotonic() - started

rng, kills = random.Random(0), 0
while kills < int(sys.argv[1] if sys.argv[1:] else 20):
    with TemporaryDirectory() as folder:
        process, moment = start(folder), rng.uniform(0, duration)
        try:
            process.wait(moment)
        except subprocess.TimeoutExpired:
            os.killpg(process.pid, signal.SIGKILL)
            process.wait()
            kills += 1
            assert finish(folder) == expected, f"other scores after a kill at {moment:.1f} s"
            print(f"kill {kills} at {moment:.1f} of {duration:.0f} s: the same bytes", flush=True)
