"""python -m benchmarks.decoding [FOLDER]: decoding speed on one core, beside soundfile and PyAV.

The clips in FOLDER (by default the SYNTHETIC demo corpus) are timed as they are, and again after
conversion to other codings.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory

import av
import soundfile
import soxr

from lrtools.audio.decode import measure, open_sound
from lrtools.audio.find import find_audio
from lrtools.utterance import Recording

DEMO = Path(__file__).parents[1] / "recipes" / "demo" / "corpus"
NUM_CLIPS, NUM_REPEATS = 40, 3
CONVERSIONS = {
    "WAV, 8 kHz": ("wav", 8000),
    "FLAC, 16 kHz": ("flac", 16000),
    "MP3, 32 kHz": ("mp3", 32000),
}


def with_lrtools(path: str) -> None:
    with open_sound(Recording(path)) as sound:
        list(sound.read(0, None))


def with_soundfile(path: str) -> None:
    soundfile.read(path, dtype="float32")


def with_pyav(path: str) -> None:
    with av.open(path) as container:
        for frame in container.decode(audio=0):
            frame.to_ndarray()


def measure_only(path: str) -> None:
    measure(Recording(path))


def milliseconds_per_clip(job: Callable[[str], None], paths: list[str]) -> float:
    """CPU time, the best of a few runs."""
    times = []
    for _ in range(NUM_REPEATS):
        started = time.process_time()
        for path in paths:
            job(path)
        times.append(time.process_time() - started)
    return 1000 * min(times) / len(paths)


def print_row(label: str, paths: list[str]) -> None:
    jobs = (with_lrtools, with_soundfile, with_pyav, measure_only)
    cells = [f"{milliseconds_per_clip(job, paths):.2f}" for job in jobs]
    print(f"| {label} | {' | '.join(cells)} |")


def main(folder: str) -> None:
    found = find_audio(folder)
    paths = found[:: max(1, len(found) // NUM_CLIPS)][:NUM_CLIPS]
    seconds = sum(measure(Recording(path)) for path in paths) / len(paths)
    print(f"Milliseconds of CPU time per clip; {len(paths)} clips of {seconds:.1f} s on average\n")
    print("| coding | lrtools | soundfile | PyAV | lrtools, length only |")
    print("| --- | ---: | ---: | ---: | ---: |")
    first = soundfile.info(paths[0])
    print_row(f"{first.subtype.title()}, {first.samplerate / 1000:g} kHz", paths)
    clips = [soundfile.read(path) for path in paths]
    with TemporaryDirectory() as work:
        for label, (suffix, rate) in CONVERSIONS.items():
            copies = [f"{work}/{number}.{suffix}" for number in range(len(clips))]
            for copy, (samples, own_rate) in zip(copies, clips, strict=True):
                soundfile.write(copy, soxr.resample(samples, own_rate, rate), rate)
            print_row(label, copies)


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) > 1 else str(DEMO))
