import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

ROOT = Path(__file__).resolve().parent.parent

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


def run_lrtools(line, *arguments, cwd, status=0, **options):
    """Run `lrtools LINE ARGUMENTS...` as a process, and check how it ends."""
    command = [sys.executable, "-m", "lrtools", *shlex.split(line), *map(str, arguments)]
    options.setdefault("text", True)
    result = subprocess.run(command, cwd=cwd, capture_output=True, **options)
    assert "Traceback" not in str(result.stderr), result.stderr
    assert result.returncode == status, result.stderr
    return result


@pytest.fixture
def cli(tmp_path):
    """`run_lrtools` in the test's own folder."""
    return lambda *arguments, **options: run_lrtools(*arguments, **{"cwd": tmp_path} | options)
