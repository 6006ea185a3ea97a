"""python -S timer.py LINE: run LINE, and write its status, seconds and peak memory to `timing`.

A process inherits its parent's peak memory, so this small one starts the line.
"""

import os
import sys
import time

started = time.monotonic()
process = os.spawnvp(os.P_NOWAIT, "bash", ["bash", "-eo", "pipefail", "-c", sys.argv[1]])
_, status, usage = os.wait4(process, 0)
with open("timing", "w") as report:
    print(status, time.monotonic() - started, usage.ru_maxrss, file=report)
