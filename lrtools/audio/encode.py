"""Writing a recording."""

import io

import numpy as np
import soundfile

from lrtools.formats.files import AnyPath, open_output


def write_sound(path: AnyPath, samples: np.ndarray, rate: int, form: str, coding: str) -> None:
    """`form` and `coding` are soundfile's format and subtype."""
    buffer = io.BytesIO()  # soundfile would swallow the errors of a stream that it wrote itself.
    soundfile.write(buffer, np.clip(samples, -1, 1), rate, coding, format=form)
    with open_output(path) as stream:
        stream.write(buffer.getvalue())
