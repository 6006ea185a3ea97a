"""What the tests of `identify` and of the Python interface share."""

import io

import numpy as np
import soundfile
from helpers import demo_speech

GERMAN = demo_speech("deu")
FRENCH = demo_speech("fra", 6)[: len(GERMAN)]


def wav_bytes(samples, rate=8000, **options):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, **{"format": "WAV"} | options)
    return buffer.getvalue()


def log_odds(answer):
    logs = np.log([value for _, value in sorted(answer.probabilities.items())])
    return logs - logs.mean()
