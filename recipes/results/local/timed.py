"""Run a command, and write its wall and CPU seconds and its peak memory as JSON.

python timed.py JSON COMMAND...
"""

import json
import resource
import subprocess
import sys
import time

from lrtools.formats.lists import write_lines

started = time.monotonic()
if status := subprocess.call(sys.argv[2:]):
    sys.exit(status)
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
figures = {
    "wall": time.monotonic() - started,
    "cpu": usage.ru_utime + usage.ru_stime,
    "bytes": usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024),
}
write_lines(sys.argv[1], [json.dumps(figures)])
