"""What many tests need: running commands, making data, and plain float64 formulas."""

import csv
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import soundfile
from scipy.special import logsumexp

from lrtools.formats.record import Record
from lrtools.formats.table import Table
from lrtools.formats.table_writer import write_table
from lrtools.vectors.gmm.model import Gmm

ROOT = Path(__file__).resolve().parent.parent
DEMO = ROOT / "recipes" / "demo" / "corpus"


def run_lrtools(line, *arguments, cwd, status=0, **options):
    """Run `lrtools LINE ARGUMENTS...` as a process, and check how it ends."""
    command = [sys.executable, "-m", "lrtools", *shlex.split(line), *map(str, arguments)]
    options.setdefault("text", True)
    result = subprocess.run(command, cwd=cwd, capture_output=True, **options)
    assert "Traceback" not in str(result.stderr), result.stderr
    assert result.returncode == status, result.stderr
    return result


def demo_rows(split=None, folder=DEMO):
    """`folder` starts the paths, for a corpus that is reached through a link."""
    with open(DEMO / "manifest.tsv", encoding="utf-8") as stream:
        rows = list(csv.DictReader(stream, delimiter="\t"))
    return [
        row | {"path": str(folder / row["path"])} for row in rows if split in (None, row["split"])
    ]


def demo_speech(language, count=3, split="eval"):
    """Samples at 8 kHz: the first clips of a language, end to end."""
    rows = [row for row in demo_rows(split) if row["language"] == language][:count]
    return np.concatenate([soundfile.read(row["path"], dtype="float32")[0] for row in rows])


def write_manifest(path, rows):
    with open(path, "w", newline="", encoding="utf-8") as stream:
        writer = csv.DictWriter(stream, list(rows[0]), delimiter="\t")
        writer.writeheader()
        writer.writerows(rows)


def write_list(path, values):
    Path(path).write_text("".join(f"{key} {value}\n" for key, value in values.items()))


def save_table(path, arrays):
    write_table(str(path), arrays.items(), Record("test"))


def load_table(path):
    return dict(Table(str(path)))


def random_gmm(rng, components, dimension, spread=1.0):
    means = spread * rng.standard_normal((components, dimension))
    return Gmm(rng.dirichlet([5] * components), means, rng.uniform(0.5, 1.5, means.shape))


def draw_frames(rng, gmm, count):
    which = rng.choice(gmm.num_components, count, p=gmm.weights)
    noise = rng.standard_normal((count, gmm.dimension))
    return (gmm.means[which] + np.sqrt(gmm.variances[which]) * noise).astype(np.float32)


def naive_posteriors(gmm, frames):
    """Frames x components, and each frame's log-likelihood."""
    distances = (frames[:, None].astype(float) - gmm.means) ** 2 / gmm.variances
    joint = np.log(gmm.weights) - 0.5 * (distances + np.log(2 * np.pi * gmm.variances)).sum(axis=2)
    total = logsumexp(joint, axis=1)
    return np.exp(joint - total[:, None]), total


def naive_stats(gmm, frames):
    gamma, x = naive_posteriors(gmm, frames)[0], frames.astype(float)
    return gamma.sum(axis=0)[:, None], gamma.T @ x, gamma.T @ x**2


def naive_supervector(gmm, frames, kernel="kl", relevance=16.0):
    n, f, s = naive_stats(gmm, frames)
    means = (f + relevance * gmm.means) / (n + relevance)
    variances = (s + relevance * (gmm.variances + gmm.means**2)) / (n + relevance) - means**2
    if kernel == "kl":
        return (np.sqrt(gmm.weights[:, None] / gmm.variances) * (means - gmm.means)).ravel()
    return ((means - gmm.means) / np.sqrt((variances + gmm.variances) / 2)).ravel()


def relative_error(ours, truth):
    return np.linalg.norm(ours - truth) / np.linalg.norm(truth)
