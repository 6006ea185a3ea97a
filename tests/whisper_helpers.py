import pytest

from lrtools import LrtoolsError
from lrtools.formats import hub

TINY = "openai/whisper-tiny"


def require_download(name):
    """The folder of a published encoder. The test is skipped if it cannot be had."""
    try:
        return hub.download(name, hub.RELEASES[name].revision)
    except LrtoolsError as error:
        pytest.skip(f"needs a download: {error}")


def is_downloadable(name):
    try:
        return bool(require_download(name))
    except pytest.skip.Exception:
        return False
