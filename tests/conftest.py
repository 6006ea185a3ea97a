import fcntl
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from helpers import DEMO, ROOT, demo_rows, run_lrtools, write_manifest
from hypothesis import settings

SETS = ("train", "dev", "eval")

# Recipes and the installed names must be those of the Python that runs the tests.
os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


def _shared(name):
    folder = ROOT.parent / "shared" / name
    if not folder.is_dir():
        pytest.skip(f"needs ../shared/{name}, which is not part of the repository")
    return folder


@pytest.fixture(scope="session")
def samples():
    return _shared("samples")


@pytest.fixture(scope="session")
def speech():
    return _shared("speech")


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def cli(tmp_path):
    """`run_lrtools` in the test's own folder."""
    return lambda *arguments, **options: run_lrtools(*arguments, **{"cwd": tmp_path} | options)


@pytest.fixture(scope="session")
def kaldi():
    """Runs a shell line with Kaldi's programs, which are in $KALDI_BIN or on the PATH."""
    path = os.pathsep.join([os.environ["PATH"], os.environ.get("KALDI_BIN", "")])
    if not shutil.which("add-deltas-sdc", path=path):
        pytest.skip("needs Kaldi's programs; set KALDI_BIN to their folder")

    def run(line, cwd):
        command = ["bash", "-o", "pipefail", "-c", line]
        result = subprocess.run(
            command, cwd=cwd, env=os.environ | {"PATH": path}, capture_output=True
        )
        assert result.returncode == 0, result.stderr
        return result.stdout

    return run


def made_once(tmp_path_factory, name, make):
    """A folder that `make` fills once, even when several pytest workers ask for it."""
    root = tmp_path_factory.getbasetemp()
    folder = (root.parent if "PYTEST_XDIST_WORKER" in os.environ else root) / name
    with open(f"{folder}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / ".made").exists():
            folder.mkdir(exist_ok=True)
            make(folder)
            (folder / ".made").touch()
    return folder


@pytest.fixture(scope="session")
def system(tmp_path_factory):
    """A small system on three languages of the demo corpus, made with the small commands."""

    def make(folder):
        rows = [row for row in demo_rows() if row["language"] in ("deu", "fra", "tur")]
        write_manifest(folder / "manifest.tsv", rows)
        lines = ["prepare-data manifest.tsv data"]
        lines += [f"compute-sdc data/{part} {part}.scp" for part in SETS]
        lines += ["train-ubm --num-components 16 train.scp final.ubm"]
        for part in SETS:
            lines += [f"acc-stats --second-order final.ubm {part}.scp {part}_stats.scp"]
            lines += [f"map-adapt --kernel gumi final.ubm {part}_stats.scp {part}_vectors.scp"]
        lines += ["train-svm train_vectors.scp data/train/utt2lang final.svm"]
        lines += [f"score final.svm {part}_vectors.scp {part}.tsv" for part in SETS[1:]]
        for line in lines:
            run_lrtools(line, cwd=folder)

    return made_once(tmp_path_factory, "system", make)


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The fast preset, trained on the demo corpus."""

    def make(folder):
        run_lrtools("train --preset fast", DEMO / "manifest.tsv", "demo.model", cwd=folder)

    return made_once(tmp_path_factory, "model", make) / "demo.model"


@pytest.fixture
def on_slurm(tmp_path):
    """Runs a script beside a real, throwaway Slurm. `job` prints the id of the queued array."""
    if os.geteuid() or not shutil.which("slurmctld", path="/usr/sbin:/usr/bin"):
        pytest.skip("needs root, and the Debian packages that tests/tools/with-slurm.sh names")
    helpers = """
        run() { lrtools run --backend slurm "$@"; }
        job() { squeue -h -o %F | head -1; }
        until_() { for _ in {1..300}; do eval "$1" && return; sleep 0.1; done; exit 99; }
    """

    def run(script, settings=""):
        return subprocess.run(
            [ROOT / "tests/tools/with-slurm.sh", "bash", "-c", helpers + script],
            cwd=tmp_path, env=os.environ | {"WITH_SLURM_CONF": settings},
            capture_output=True, text=True, timeout=600,
        )  # fmt: skip

    return run
