"""Files that a release wrote must open in every later one, and give what they gave then."""

import re
import subprocess

import pytest
from helpers import ROOT
from whisper_helpers import TINY, is_downloadable

RELEASED = ROOT / "tests" / "released"


def numbers(path):
    return [float(number) for number in re.findall(r"-?\d+\.\d+(?:e-?\d+)?", path.read_text())]


@pytest.mark.parametrize(
    "version", sorted(path.name for path in RELEASED.iterdir() if path.is_dir())
)
def test_stored_files_still_give_their_results(tmp_path, version):
    stored = {path.name for path in (RELEASED / version).glob("*.expected")}
    mode = "online" if is_downloadable(TINY) else "offline"
    command = ["bash", RELEASED / "use.sh", RELEASED / version, mode]
    subprocess.run(command, cwd=tmp_path, check=True)
    for name in stored if mode == "online" else stored - {"neural.expected"}:
        expected = numbers(RELEASED / version / name)
        assert expected and numbers(tmp_path / name) == pytest.approx(expected, abs=0.01)
