"""Files that a release wrote must open in every later one, and give what they gave then."""

import re
import subprocess
from importlib.util import find_spec

import pytest
from helpers import ROOT

RELEASED = ROOT / "tests" / "released"


def numbers(path):
    return [float(number) for number in re.findall(r"-?\d+\.\d+(?:e-?\d+)?", path.read_text())]


@pytest.mark.parametrize(
    "version", sorted(path.name for path in RELEASED.iterdir() if path.is_dir())
)
def test_stored_files_still_give_their_results(tmp_path, version):
    subprocess.run(["bash", RELEASED / "use.sh", RELEASED / version], cwd=tmp_path, check=True)
    stored = {path.name for path in (RELEASED / version).glob("*.expected")}
    for name in stored if find_spec("torch") else stored - {"neural.expected"}:
        expected = numbers(RELEASED / version / name)
        assert expected and numbers(tmp_path / name) == pytest.approx(expected, abs=0.01)
