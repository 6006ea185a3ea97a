import os
import random
import re
import shutil
import signal
import subprocess
import time

import numpy as np
import pytest
from conftest import made_once
from helpers import DEMO, ROOT, demo_rows, run_lrtools, write_manifest
from numpy.testing import assert_allclose

from lrtools.formats.lists import read_labels
from lrtools.formats.scores import read_scores
from lrtools.formats.shipped import read_preset

SYSTEMS = ("gumi_fix", "gumi_dep", "map_svm", "fusion")
SMALL = {
    "ubm": "--num-components=16\n--num-iters=2",
    "phi": "--num-iters=2",
    "transform": "--max-iters=1",
}
# What Kaldi's run.pl does, where $KALDI_RUN_PL does not name the real one
PLAIN_LAUNCHER = """#!/usr/bin/env bash
while [[ $1 == --* ]]; do shift 2; done
range=1:1 && if [[ $1 == JOB=* ]]; then range=${1#JOB=} && shift; fi
for job in $(seq "${range%:*}" "${range#*:}"); do
  log=${1//JOB/$job} && mkdir -p "${log%/*}" && line=
  for word in "${@:2}"; do [[ $word == *" "* ]] && line+=" \\"$word\\"" || line+=" $word"; done
  bash -c "${line//JOB/$job}" >"$log" 2>&1 || exit 1
done
"""


def small_conf(folder, recipe):
    """The recipe's own settings, with small models and few iterations."""
    shutil.copytree(ROOT / "conf" / recipe, folder)
    for name, lines in SMALL.items():
        with open(folder / f"{name}.conf", "a") as stream:
            stream.write(lines)
    return folder


def run_recipe(*command, cwd, status=0):
    result = subprocess.run(list(map(str, command)), cwd=cwd, capture_output=True, text=True)
    assert result.returncode == status and "Traceback" not in result.stderr, result.stderr
    return result


def assert_model_agrees(system, data):
    """The model that a recipe leaves gives the LLRs of the recipe's table."""
    run_lrtools("evaluate --llrs packed.tsv final.model", data, cwd=system)
    ours, table = (read_scores(system / name) for name in ("packed.tsv", "llrs.tsv"))
    assert_allclose(ours.select(table.utterances, table.languages, ""), table.values, atol=0.02)


def demo_command(small, work_dir, *options):
    arguments = [
        "--corpus",
        small / "manifest.tsv",
        "--conf",
        small / "conf",
        "--work-dir",
        work_dir,
    ]
    return [str(word) for word in [ROOT / "recipes/demo/run.sh", *arguments, *options]]


def llrs(work_dir):
    return np.array(
        [read_scores(work_dir / "exp" / system / "llrs.tsv").values for system in SYSTEMS]
    )


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """A small corpus and settings, and an undisturbed run on them with one job."""

    def make(folder):
        rows = [
            row for row in demo_rows() if row["language"] < "r" and row["path"].endswith("1.opus")
        ]
        write_manifest(folder / "manifest.tsv", rows)
        small_conf(folder / "conf", "demo")
        run_recipe(*demo_command(folder, folder, "--nj", 1), cwd=folder)

    return made_once(tmp_path_factory, "small", make)


def test_the_copied_demo_learns_and_a_second_run_does_nothing(cli, tmp_path):
    cli("copy-recipe demo 'my recipe'")
    table = run_recipe("my recipe/run.sh", cwd=tmp_path).stdout
    assert "SYNTHETIC" in table and float(re.search(r"fusion.* (\S+)\n", table)[1]) > 80
    outputs = [path for path in (tmp_path / "my recipe/exp").rglob("*.*") if path.suffix != ".txt"]
    times = [path.stat().st_mtime_ns for path in outputs]
    assert run_recipe("my recipe/run.sh", cwd=tmp_path).stdout in table
    assert [path.stat().st_mtime_ns for path in outputs] == times
    assert "exists already" in cli("copy-recipe demo 'my recipe'", status=1).stderr


def test_each_system_ends_in_a_model_that_agrees_with_its_table(small):
    for system in ("gumi_dep", "fusion"):
        assert_model_agrees(small / "exp" / system, small / "data/eval")


def test_systems_that_share_a_stage_in_the_recipes_have_the_same_settings_for_it():
    fix, dep, kl = (read_preset(n).subsystem[0] for n in ("gumi-fix", "gumi-dep", "map-svm"))
    assert fix.front_end == dep.front_end == kl.front_end and fix.ubm == dep.ubm


def test_a_work_folder_is_text(small, tmp_path):
    folder = tmp_path / "JOBS $(touch RAN) `touch RAN` \"x'"
    run_recipe(*demo_command(small, folder, "--nj", 2, "--stop-stage", 2), cwd=tmp_path)
    assert (folder / "exp/feats/eval/feats.scp").exists() and list(tmp_path.iterdir()) == [folder]
    assert not (ROOT / "recipes/demo/RAN").exists()
    command = demo_command(small, tmp_path / "a b", "--cmd", "run.pl")
    assert "cannot carry the path" in run_recipe(*command, cwd=tmp_path, status=1).stderr


def test_any_corpus_and_preset_with_an_eval_set_that_lacks_languages(tmp_path):
    rows = [row for row in demo_rows() if row["path"].endswith("1.opus")]
    write_manifest(
        tmp_path / "m.tsv", [r for r in rows if r["split"] != "eval" or r["language"] < "f"]
    )
    (tmp_path / "p.toml").write_text('[[subsystem]]\nname = "a"\nubm.num-components = 16')
    options = ["--corpus", "m.tsv", "--preset", "p.toml", "--work-dir", ".", "--nj", 1]
    table = run_recipe(ROOT / "recipes/voxlingua107/run.sh", *options, cwd=tmp_path).stdout
    assert re.search(r"\np +10 ", table) and (tmp_path / "exp/p/final.model").exists()


def test_the_demo_corpus_is_small_and_its_splits_share_nothing():
    assert sum(path.stat().st_size for path in DEMO.rglob("*")) < 3e6
    for column in ("speaker", "text"):
        assert len({row[column] for row in demo_rows()}) == len(
            {(row[column], row["split"]) for row in demo_rows()}
        )


def test_three_jobs_through_another_launcher_give_the_same_scores(small, tmp_path):
    (tmp_path / "launch").write_text(PLAIN_LAUNCHER)
    launcher = os.environ.get("KALDI_RUN_PL", f"bash {tmp_path}/launch")
    run_recipe(*demo_command(small, "ab", "--nj", 3, "--cmd", launcher), cwd=tmp_path)
    assert_allclose(llrs(tmp_path / "ab"), llrs(small), atol=1e-3)


def test_slurm_gives_the_same_scores(small, on_slurm, tmp_path):
    command = demo_command(small, tmp_path, "--nj", 2, "--cmd", "lrtools run --backend slurm")
    result = on_slurm(subprocess.list2cmdline(command))
    assert result.returncode == 0, result.stderr
    assert_allclose(llrs(tmp_path), llrs(small), atol=1e-3)


def test_a_run_killed_again_and_again_ends_as_an_undisturbed_one(small, tmp_path):
    command, rng = demo_command(small, tmp_path, "--nj", 1), random.Random(0)
    for attempt in range(6):
        process = subprocess.Popen(
            command, start_new_session=True, stderr=subprocess.PIPE, text=True
        )
        assert any(f"Stage {attempt + 1}" in line for line in process.stderr)
        if attempt == 1:
            assert (
                "another run is already using"
                in run_recipe(*command, cwd=tmp_path, status=1).stderr
            )
        time.sleep(rng.uniform(0, 1))
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
    run_recipe(*command, cwd=tmp_path)
    assert (llrs(tmp_path) == llrs(small)).all()
    assert not list(tmp_path.rglob("*.partial"))

    run_recipe(*command, "--stage", 6, cwd=tmp_path)
    (tmp_path / "exp/ubm/final.ubm").touch()
    assert (
        "stage 3 is unfinished" in run_recipe(*command, "--stage", 6, cwd=tmp_path, status=1).stderr
    )
    run_recipe(*command, "--stage", 6, "--unchecked", cwd=tmp_path)


@pytest.mark.parametrize(
    "options", [["--no-such", "1"], ["--nj", "0"], ["stray"], ["--stage", "x"]]
)
def test_bad_usage(tmp_path, options):
    assert (
        "--help"
        in run_recipe(ROOT / "recipes/demo/run.sh", *options, cwd=tmp_path, status=2).stderr
    )


@pytest.fixture(scope="session")
def mock(tmp_path_factory):
    def make(folder):
        run_lrtools("mock-ldc --max-segments 3", DEMO / "manifest.tsv", ".", cwd=folder)

    return made_once(tmp_path_factory, "mock", make)


def test_lre03_on_a_mock_tree(mock, tmp_path):
    command = [ROOT / "recipes/lre03/run.sh", "--work-dir", ".", "--nj", 1]
    command += ["--callfriend", mock / "lre03", "--lre03", mock / "lre03/LDC2006S31"]
    command += ["--conf", small_conf(tmp_path / "conf", "lre03")]
    message = run_recipe(*command, cwd=tmp_path, status=1).stderr
    assert "LDC96S54 (korean)" in message and "--allow-missing" in message

    tables = run_recipe(*command, "--allow-missing", cwd=tmp_path).stdout
    assert "MOCK" in tables and re.search(r"Baseline +30 +10 +0\.0 \(\S+ +4\.12 .* 12 ", tables)
    assert re.search(r"Feat-trans +pooled +\d+ +\S+ \(\S+ +17\.5 ", tables)
    assert (tmp_path / "exp/transform/margin.png").exists() and "is iteration" in tables
    for system in ("transformed", "svm_train_dev"):
        assert_model_agrees(tmp_path / "exp" / system, tmp_path / "data/eval")
    assert set(read_labels(tmp_path / "data/ubm/utt2channel").values()) == {"0", "1"}
    assert "evltest" not in (tmp_path / "data/ubm/wav.scp").read_text()


def test_lre09_on_a_mock_tree(mock, tmp_path):
    tree = mock / "lre09"
    command = [ROOT / "recipes/lre09/run.sh", "--work-dir", ".", "--nj", 1, "--allow-missing"]
    command += ["--train", tree / "cts.tsv", "--train", tree / "voa", "--dev", tree / "dev.tsv"]
    command += ["--lre09", tree / "LDC2014S06", "--conf", small_conf(tmp_path / "conf", "lre09")]
    table = run_recipe(*command, cwd=tmp_path).stdout
    assert "MOCK" in table and re.search(r"GUMI-DEP +10 +\d+ +\S+ \(\S+ +10\.65 ", table)
    assert re.search(r"GUMI-DEP, relative gain % +30 .* \+5\.18 ", table)
    assert float(re.search(r"fusion +pooled +\d+ +(\S+)", table)[1]) < 15

    assert_model_agrees(tmp_path / "exp/fusion", tmp_path / "data/eval")
    trials = [
        line.split() for line in (tmp_path / "exp/fusion/trials.txt").read_text().splitlines()
    ]
    assert len(trials) == 5 * len(read_labels(tmp_path / "data/eval/utt2lang"))
    assert all(
        trial[1] == "closed-set" and (trial[3] == "t") == (float(trial[4]) > 0) for trial in trials
    )


def test_an_odd_key_line_and_a_missing_segment_are_named(cli, mock, tmp_path):
    tree = mock / "lre09"
    corpora = ["--train", tree / "voa", "--dev", tree / "dev.tsv", "--lre09", tree / "LDC2014S06"]
    for line, message in [
        ("lre0010,french", "expected 6 fields"),
        ("gone,french,CTS,3,0,a", "gone.sph is not in"),
        ("lre0010,french,CTS,3,0,c", "the side is 'c'"),
    ]:
        (tmp_path / "key").write_text(f"# comment\n{line}\n")
        assert (
            f"key, line 2: {message}"
            in cli("prepare-lre09 --key key data", *corpora, status=1).stderr
        )


def test_a_disc_copied_in_upper_case_gives_the_same_lists(cli, mock, tmp_path):
    for path in (mock / "lre03").rglob("*.*"):
        copy = tmp_path / "training" / str(path.relative_to(mock / "lre03")).upper()
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.symlink_to(path)
    for name, root in [("upper", tmp_path / "training"), ("lower", mock / "lre03")]:
        cli(
            f"prepare-lre03 --allow-missing {name} --callfriend",
            root,
            "--lre03",
            root / "LDC2006S31",
        )
    for part in ("ubm", "train", "eval"):
        assert (tmp_path / "upper" / part / "utt2lang").read_text() == (
            tmp_path / "lower" / part / "utt2lang"
        ).read_text()


def test_on_real_speech_the_base_systems_reach_their_figures(speech, tmp_path):
    command = [ROOT / "recipes/demo/run.sh", "--corpus", speech / "manifest.tsv", "--work-dir", "."]
    conf = shutil.copytree(ROOT / "conf/demo", tmp_path / "conf")
    (conf / "ubm.conf").write_text("--num-components=256")
    command += ["--conf", conf]
    rows = [line.split() for line in run_recipe(*command, cwd=tmp_path).stdout.splitlines()]
    figures = {
        row[0]: list(map(float, row[2:])) for row in rows if row and row[0].startswith("GUMI")
    }
    eer, cavg, min_cavg, _, accuracy = figures["GUMI-FIX"]
    assert eer <= 25 and accuracy >= 27 and cavg - min_cavg <= 2
    assert figures["GUMI-DEP"][0] <= eer + 1
