"""Files that a release wrote must open in every later one, and give what they gave then."""

import re
import subprocess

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
    for name in ("svm", "gaussian", "llrs", "model"):
        expected = numbers(RELEASED / version / f"{name}.expected")
        assert expected and numbers(tmp_path / f"{name}.expected") == pytest.approx(
            expected, abs=0.01
        )
