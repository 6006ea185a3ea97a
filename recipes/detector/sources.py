"""The recordings from which the detector is trained, tuned and tested.

No package, speaker or clip is in two splits.
"""

import csv
import re
import subprocess
import zipfile
from pathlib import Path

import numpy as np
import soundfile
import soxr

RATE = 8000
DEMO_MANIFEST = Path(__file__).parents[1] / "demo" / "corpus" / "manifest.tsv"
NOISE_CLASSES = {
    "train": ("baby_cry", "dog_bark", "helicopter", "person_sneeze", "rain"),
    "dev": ("chainsaw", "fire_crackling"),
    "test": ("clock_tick", "rooster", "sea_waves"),
}
HELD_OUT_FOLD = "3"  # Of the training classes, this fold of ESC-10 is kept for the test.
_AUDIO = (".flac", ".mp3", ".oga", ".ogg", ".opus", ".wav")
# Effects with these names hold words or crowds.
_VOICES = re.compile(
    r"_desc|voice|laugh|scream|deadman|croud|school|market|residential|university|shanty|"
    r"commune|health|radio|tv_news|aliencom|mehackit_(robot|phone)|suicide|homerun",
    re.IGNORECASE,
)


def read_table(path: Path) -> list[dict[str, str]]:
    with open(path, encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def read_audio(path: Path, max_seconds: float | None = None) -> np.ndarray:
    with soundfile.SoundFile(path) as sound:
        count = round(max_seconds * sound.samplerate) if max_seconds else -1
        channels = sound.read(count, "float32", always_2d=True)
        mono = channels @ np.full(sound.channels, 1 / sound.channels, np.float32)
        return soxr.resample(mono, sound.samplerate, RATE)


def over_music(speech: np.ndarray, music: np.ndarray, below_db: float) -> np.ndarray:
    music = np.resize(music, len(speech))
    gain = speech.std() / max(music.std(), 1e-6) * 10 ** (-below_db / 20)
    return speech + np.float32(gain) * music


def _unpacked(package: str, work: Path) -> Path:
    """The files of a Debian package, which is downloaded if need be, but not installed."""
    folder = work / "debs" / package
    if not folder.exists():
        partial = folder.with_name(f"{package}.partial")
        partial.mkdir(parents=True, exist_ok=True)
        subprocess.run(["apt-get", "download", package], cwd=partial, check=True)
        (deb,) = partial.glob("*.deb")
        subprocess.run(["dpkg", "-x", deb, partial], check=True)
        deb.unlink()
        for archive in list(partial.rglob("*.pk3")):
            zipfile.ZipFile(archive).extractall(archive.parent)
        partial.rename(folder)
    return folder


def debian_files(split: str, kind: str, work: Path) -> list[Path]:
    """The music or the effects of the packages in packages.tsv."""
    paths = [
        path
        for row in read_table(Path(__file__).with_name("packages.tsv"))
        if (row["split"], row["kind"]) == (split, kind)
        for path in sorted(_unpacked(row["package"], work).rglob(row["files"]))
        if path.suffix in _AUDIO and not path.is_symlink()
    ]
    return [path for path in paths if kind == "music" or not _VOICES.search(path.name)]


def noise_files(split: str, data: Path, held_out_fold: bool = False) -> list[Path]:
    """ESC-10's clips. `held_out_fold` selects the unused clips of the training classes."""
    paths = [p for name in NOISE_CLASSES[split] for p in sorted((data / "noise" / name).iterdir())]
    if split != "train":
        return paths
    return [path for path in paths if path.name.startswith(HELD_OUT_FOLD) == held_out_fold]


def speech_files(manifest: Path, *splits: str) -> dict[Path, str]:
    """Each clip's language. With no splits, the whole manifest is used."""
    return {
        manifest.parent / row["path"]: row["language"]
        for row in read_table(manifest)
        if not splits or row["split"] in splits
    }
