"""One run at a time in a folder. The lock goes when its last holder does, however that dies."""

import errno
import fcntl
import logging
import time

from lrtools.errors import LrtoolsError

log = logging.getLogger(__name__)

_SECONDS_FOR_A_DYING_RUN = 1.0


def lock(descriptor: int, folder: str) -> None:
    deadline = time.monotonic() + _SECONDS_FOR_A_DYING_RUN
    while True:
        try:
            return fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if time.monotonic() > deadline:
                raise LrtoolsError(
                    f"another run is already using {folder}; wait for it, or use another folder"
                ) from None
            time.sleep(0.05)
        except OSError as error:
            if error.errno not in (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP):
                raise
            return log.warning("%s cannot be locked; do not start a second run in it", folder)
