"""Make the demo's SYNTHETIC corpus: espeak-ng voices reading random strings of common words.

Needs espeak-ng (Debian: apt-get install espeak-ng). No voice and no text is in two splits.

    python recipes/demo/local/synthesise_corpus.py recipes/demo/corpus
"""

import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
import soxr

VOICES = {
    "train": [
        "m1",
        "m2",
        "m3",
        "f1",
        "f2",
        "Andy",
        "Annie",
        "boris",
        "linda",
        "klatt",
        "paul",
        "steph",
    ],
    "dev": ["m4", "f3", "david", "belinda", "klatt2"],
    "eval": ["m5", "m7", "f4", "john", "aunty"],
}
CLIPS_A_VOICE = 3
WORDS_A_CLIP = 5
RATE = 8000
OPUS_COMPRESSION = 0.985  # About 10 kbit/s, which keeps the corpus under 3 MB


def speak(text: str, voice: str, rng: np.random.Generator) -> np.ndarray:
    """The text at a random speed and pitch, with a little noise and silence around it."""
    style = ["-s", str(rng.integers(140, 185)), "-p", str(rng.integers(30, 70))]
    wav = subprocess.run(
        ["espeak-ng", "-v", voice, *style, "--stdout", text], capture_output=True, check=True
    ).stdout
    samples, rate = soundfile.read(io.BytesIO(wav))
    samples = np.pad(soxr.resample(samples, rate, RATE), (RATE // 10, 0))
    samples += rng.normal(0, samples.std() * 10 ** (-rng.uniform(10, 25) / 20), len(samples))
    return 0.7 * samples / np.abs(samples).max()


def main(folder: Path) -> None:
    rng = np.random.default_rng(0)
    rows, texts = ["path\tlanguage\tspeaker\tsplit\ttext"], set()
    for line in Path(__file__).with_name("words.tsv").read_text(encoding="utf-8").splitlines():
        language, espeak_language, words = line.split("\t")
        (folder / language).mkdir(parents=True, exist_ok=True)
        for split, voices in VOICES.items():
            for voice in voices:
                for number in range(1, CLIPS_A_VOICE + 1):
                    text = " ".join(rng.choice(words.split(), WORDS_A_CLIP, replace=False))
                    assert text not in texts
                    texts.add(text)
                    path = f"{language}/{voice.lower()}_{number}.opus"
                    samples = speak(text, f"{espeak_language}+{voice}", rng)
                    soundfile.write(
                        folder / path,
                        samples,
                        RATE,
                        "OPUS",
                        format="OGG",
                        compression_level=OPUS_COMPRESSION,
                    )
                    rows.append("\t".join([path, language, voice.lower(), split, text]))
    (folder / "manifest.tsv").write_text("\n".join(rows) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
