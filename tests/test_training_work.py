"""`train` drives the stages: anywhere, in bounded memory, and without redoing finished work."""

import json
import re
import subprocess
import sys

import numpy as np
import pytest
import soundfile
from conftest import made_once
from helpers import ROOT, demo_rows, run_lrtools, write_manifest
from numpy.testing import assert_allclose

import lrtools
from lrtools.corpora.clip import make_clip
from lrtools.formats.shipped import read_preset
from lrtools.jobs.code import dependencies
from lrtools.scores.calibration.growth import fit_growth
from lrtools.training import shards
from lrtools.training.plan import plan_pieces
from lrtools.training.tables import unused_code

ROWS = [row for row in demo_rows() if not row["path"].endswith("3.opus")]
TWO, THREE = ([row for row in ROWS if row["language"] <= last] for last in ("eng", "fra"))
FIRST = '[[subsystem]]\nname = "a"\nubm.num-components = 16\n'
SECOND = (
    '[[subsystem]]\nname = "b"\nfront-end.cmvn = false\nmoments = {}\nclassifiers = ["gaussian"]\n'
)


def prepare(folder, rows=TWO, preset=FIRST):
    write_manifest(folder / "m.tsv", rows)
    (folder / "p.toml").write_text("changed-pieces = 10\n" + preset)


def probabilities(path):
    model = lrtools.load_model(path)
    answers = [model.identify(row["path"]).probabilities for row in ROWS[::20]]
    return [[answer[name] for name in model.languages] for answer in answers]


def times(folder, pattern):
    return {path: path.stat().st_mtime_ns for path in folder.glob(pattern)}


@pytest.fixture(scope="session")
def in_process(tmp_path_factory):
    def make(folder):
        prepare(folder)
        run_lrtools("train --preset p.toml m.tsv m", cwd=folder)

    return made_once(tmp_path_factory, "in_process", make) / "m"


def test_three_jobs_give_the_same_model(cli, in_process, tmp_path):
    prepare(tmp_path)
    cli("train --preset p.toml --nj 3 --work-dir 'JOB $(touch RAN)' m.tsv m")
    assert_allclose(probabilities(tmp_path / "m"), probabilities(in_process), atol=1e-3)
    assert list(tmp_path.glob("JOB*/log/*.2.log")) and not (tmp_path / "RAN").exists()


def test_slurm_gives_the_same_model(on_slurm, in_process, tmp_path):
    prepare(tmp_path)
    result = on_slurm(
        "lrtools train --preset p.toml --cmd 'lrtools run --backend slurm' --nj 2 m.tsv m"
    )
    assert result.returncode == 0 and "submitted Slurm job" in result.stderr, result.stderr
    assert_allclose(probabilities(tmp_path / "m"), probabilities(in_process), atol=1e-3)


def test_a_failed_run_resumes_and_ends_as_an_undisturbed_one(cli, in_process, tmp_path):
    prepare(tmp_path)
    (tmp_path / "launch").write_text('[[ $* != *classifiers* ]] && exec lrtools run "$@"')
    failed = cli("train --preset p.toml --cmd 'bash launch' --nj 1 m.tsv m", status=1)
    assert "classifiers failed" in failed.stderr and not (tmp_path / "m").exists()
    resumed = cli("train --preset p.toml m.tsv m").stderr
    assert "UBM: up to date" in resumed and "audio" not in resumed
    assert (tmp_path / "m").read_bytes() == in_process.read_bytes()
    assert not list(tmp_path.glob(".*"))


def test_another_subsystem_or_language_redoes_only_its_own_work(cli, tmp_path):
    line = "train --preset p.toml --work-dir w m.tsv m"
    prepare(tmp_path)
    cli(line)
    first = times(tmp_path, "w/shards/*/*.ark") | times(tmp_path, "w/subsystems/a/final.*")
    prepare(tmp_path, preset=FIRST + SECOND)
    cli(line)
    assert {path: path.stat().st_mtime_ns for path in first} == first

    from_audio = times(tmp_path, "w/shards/*/[fm]*.ark")
    prepare(tmp_path, THREE, FIRST + SECOND)
    assert "audio of the sample: 1 task" in cli(line).stderr
    assert {path: path.stat().st_mtime_ns for path in from_audio} == from_audio
    assert len(times(tmp_path, "w/shards/*/vectors*.ark")) == 3


def test_skipping_a_bad_file_or_moving_the_work_folder_loses_no_work(cli, tmp_path):
    (tmp_path / "bad.wav").write_text("no audio")
    # With stated durations, the fault shows only at decoding.
    rows = [row | {"seconds": soundfile.info(row["path"]).duration} for row in THREE]
    prepare(tmp_path, [*rows, rows[-1] | {"path": "bad.wav", "split": "train"}])
    assert "--skip-bad" in cli("train --preset p.toml --work-dir w m.tsv m", status=1).stderr
    (tmp_path / "w").rename(tmp_path / "moved")
    line = "train --preset p.toml --work-dir moved m.tsv m"
    assert "audio of the sample: 1 task" in cli(line, "--skip-bad").stderr
    assert "bad.wav" in cli(line, status=1).stderr


def test_the_encoder_preset_of_the_first_manual_still_loads(tmp_path, caplog):
    (tmp_path / "p.toml").write_text(
        '[[subsystem]]\nname = "a"\nfront-end = {}\nubm = {}\nencoder = {}'
    )
    assert list(read_preset(str(tmp_path / "p.toml")).subsystem[0].tables()) == [
        "encoder",
        "moments",
        "svm",
    ]
    assert "unused" in caplog.text


def test_frames_depend_on_no_code_of_reports_or_classifiers():
    sources, libraries = dependencies("lrtools.stages.extraction", unused_code(None, None))
    folders = {path.parent.name for path in sources}
    assert {"frames", "audio"} <= folders and not folders & {
        "report",
        "training",
        "metrics",
        "scores",
        "vectors",
        "whisper",
    }
    assert "numpy" in libraries and not libraries & {"matplotlib", "torch"}


def test_audio_beyond_the_sample_goes_to_vectors_with_no_frames_stored(monkeypatch, tmp_path):
    monkeypatch.setattr(shards, "_SAMPLE_ENDS", [40])
    prepare(tmp_path)
    model = lrtools.train(
        tmp_path / "m.tsv",
        tmp_path / "m",
        preset=tmp_path / "p.toml",
        work_dir=tmp_path,
        detector="energy",
    )
    assert len(times(tmp_path, "shards/*/feats*.ark")) == 2
    assert len(times(tmp_path, "shards/*/vectors*.ark")) == 4
    assert model.expected["utterances"] == sum(row["split"] != "eval" for row in TWO)
    assert model.expected["accuracy"] > 0.7


def test_a_thousand_hours_are_all_used_and_the_sample_stays_small(tmp_path):
    clips = [make_clip(f"/{n}.wav", "/", f"l{n % 20}", f"s{n}") for n in range(2000)]
    plan = plan_pieces(clips, {clip.key: 1800.0 for clip in clips}, read_preset("fast"), seed=0)
    made = shards.make_shards(plan, tmp_path)
    hours = np.array([sum(piece.seconds for piece in one.pieces) / 3600 for one in made])
    assert hours.sum() == pytest.approx(1000) and hours.max() <= 1
    assert 2 < hours[[one.in_sample for one in made]].sum() <= 8


def test_a_users_own_files_in_the_work_folder_are_left_alone(cli, tmp_path):
    prepare(tmp_path)
    (tmp_path / "log").write_text("mine")
    assert (
        "another --work-dir" in cli("train --preset p.toml --work-dir . m.tsv m", status=1).stderr
    )
    assert (tmp_path / "log").read_text() == "mine"


def test_the_announced_memory_and_disk_are_near_the_measured_ones(tmp_path):
    prepare(tmp_path, THREE)
    command = "lrtools train --num-threads 1 --preset map-svm --work-dir w m.tsv m"
    # A child's peak starts at its parent's size, so a small process stands between it and pytest.
    timed = [sys.executable, ROOT / "recipes/results/local/timed.py", "cost.json", *command.split()]
    log = subprocess.run(timed, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    announced = re.search(r"about (\d+) MB of disk.* (\d+) MB of memory", log)
    peak = json.loads((tmp_path / "cost.json").read_text())["bytes"] / 1e6
    written = sum(path.stat().st_size for path in (tmp_path / "w").rglob("*")) / 1e6
    assert 0.8 * written < int(announced[1]) < 2 * written
    assert peak < int(announced[2]) < 3 * peak


@pytest.mark.parametrize(
    ("tables", "message"),
    [
        ("ivector = {}\nphi = {}", "'phi' does not apply"),
        ("encoder = {}\nubm = {}", "'ubm' does not apply"),
        ("encoder = {}\nfront-end = {}", "'front-end' does not apply"),
        ('classifiers = ["gaussian"]\nsvm = {}', "'svm' does not apply"),
    ],
)
def test_a_setting_that_does_not_apply_is_refused(tmp_path, tables, message):
    (tmp_path / "p.toml").write_text(f'[[subsystem]]\nname = "a"\n{tables}')
    with pytest.raises(lrtools.LrtoolsError, match=message):
        read_preset(str(tmp_path / "p.toml"))


def test_swapped_labels_are_listed_and_two_systems_compare(cli, in_process, tmp_path):
    other = {"deu": "eng", "eng": "deu"}
    swapped = [row["path"] for row in TWO if row["split"] != "eval"][::15]
    rows = [
        row | {"language": other[row["language"]]} if row["path"] in swapped else row for row in TWO
    ]
    prepare(tmp_path, rows)
    forecast = json.loads(cli("train --json --preset fast m.tsv m").stdout)
    listed = [one["path"] for one in forecast["doubtful_labels"]]
    assert len(set(swapped) & set(listed[: 2 * len(swapped)])) >= 0.6 * len(swapped)
    assert swapped[0].encode() not in (tmp_path / "m").read_bytes()
    assert forecast["changed"]["accuracy"] <= forecast["accuracy"] + 0.05

    figures = json.loads(cli("evaluate --json --compare", in_process, "m", "m.tsv").stdout)
    alone = json.loads(cli("evaluate --json", in_process, "m.tsv").stdout)
    assert figures["compared"]["cllr"] == pytest.approx(alone["cllr"])
    assert abs(figures["compared"]["difference"]["cllr"]) == pytest.approx(
        abs(alone["cllr"] - figures["cllr"])
    )
    assert alone["cllr"] != figures["cllr"]


@pytest.mark.parametrize(("own_noise", "expected"), [(0, 0), (1, 0.5)])
def test_length_earns_confidence_only_where_errors_average_out(rng, own_noise, expected):
    """With Gaussian noise of unit variance, one window's scores are its log-likelihoods."""
    labels, num_windows = rng.integers(5, size=20000), np.full(20000, 4)
    deviation = 0.5 if own_noise else 1
    scores = np.eye(5)[labels] + deviation * rng.standard_normal((20000, 5))
    assert fit_growth(scores, labels, num_windows) == pytest.approx(expected, abs=0.04)
