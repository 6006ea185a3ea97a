"""`lrtools step`: finished work is skipped, and changed work is not."""

import os
import shutil
import subprocess
import time

import numpy as np
import psutil
import pytest
from helpers import ROOT, load_table, save_table

SHARDED = "step --cmd 'lrtools run' JOB=1:3 log/JOB.log map-adapt {} final.ubm scp,shard=JOB/3:stats.scp v.JOB.ark"


@pytest.fixture
def redone(cli, system, tmp_path):
    """Runs the step, and tells which shards it wrote."""
    shutil.copy(system / "final.ubm", tmp_path)
    cli("copy-table", system / "dev_stats.scp", "stats.scp")

    def times():
        return {
            path.name.split(".")[1]: path.stat().st_mtime_ns for path in tmp_path.glob("v.*.ark")
        }

    def run(options="", **more):
        before = times()
        cli(SHARDED.format(options), **more)
        return "".join(
            sorted(shard for shard, time in times().items() if time != before.get(shard))
        )

    return run


def test_only_missing_damaged_or_outdated_shards_run_again(redone, tmp_path):
    assert redone() == "123"
    assert redone() == ""
    (tmp_path / "v.1.ark").unlink()
    (tmp_path / "v.3.ark").write_bytes(b"damaged")
    assert redone() == "13"
    os.utime(tmp_path / "final.ubm")
    assert redone() == "123"


def test_a_changed_setting_is_noticed_in_the_config_file_too(redone, tmp_path):
    (tmp_path / "a.conf").write_text("--relevance=8")
    assert redone() == redone("--config a.conf") == "123"
    (tmp_path / "a.conf").write_text("--relevance=9")
    assert redone("--config a.conf") == "123"


def test_an_edited_kernel_makes_new_vectors_and_other_code_does_not(redone, tmp_path):
    code = shutil.copytree(ROOT / "lrtools", tmp_path / "code/lrtools")
    env = os.environ | {"PYTHONPATH": str(code.parent)}
    assert redone(env=env) == "123"
    before = (tmp_path / "v.1.ark").read_bytes()
    for other in ("frames/pitch.py", "report/plots.py"):
        (code / other).write_text((code / other).read_text() + "# Edited")
    assert redone(env=env) == ""
    kernel = code / "vectors/supervector.py"
    kernel.write_text(
        kernel.read_text().replace("shift * self.kl_scale", "2 * shift * self.kl_scale")
    )
    assert redone(env=env) == "123"
    assert (tmp_path / "v.1.ark").read_bytes() != before


def test_a_launcher_that_claims_success_for_no_work_is_caught(cli):
    assert "info failed" in cli("step --cmd true JOB=1:2 log/JOB.log info absent", status=1).stderr


def test_what_came_through_a_stream_or_a_wildcard_is_not_taken_for_current(cli, tmp_path):
    for source in ("ark:-", "ark:cat 'my '*.ark |"):
        for value in (1, 2):
            save_table(tmp_path / "my 1.ark", {"u": np.full(value, value)})
            cli(
                "step log copy-table",
                source,
                "out.ark",
                input=(tmp_path / "my 1.ark").read_bytes(),
                text=False,
            )
            assert load_table(tmp_path / "out.ark")["u"][0] == value


@pytest.mark.parametrize(
    ("launcher", "options"),
    [
        ("slurm.pl --num-threads 16", "--num-threads 16 --mem 896M"),  # It takes --mem per core.
        ("queue.pl --num-threads 16", "--num-threads 16 --mem 14G"),
        ("queue.pl --mem 0", "--mem 0"),
        ("queue.pl --mem 20G", "--mem 20G"),
        ("queue.pl --mem 1G", "--mem 1G --mem 14G"),
    ],
)
def test_the_memory_that_a_launcher_is_asked_for(cli, tmp_path, launcher, options):
    script = tmp_path / "lrtools" / launcher.split()[0]
    script.parent.mkdir()
    script.write_text('echo "$@" >asked; echo last words >job.log; exit 1')
    failed = cli(f"step --mem 14G --cmd 'bash lrtools/{launcher}' job.log info x", status=1)
    assert (tmp_path / "asked").read_text().startswith(f"{options} job.log ")
    assert "last words" in failed.stderr


def test_a_stop_ends_the_tasks_of_a_launcher_that_leaves_them(tmp_path):
    (tmp_path / "run.pl").write_text("sleep 60 & echo $! >pid.new; mv pid.new pid; wait")
    step = subprocess.Popen(
        "lrtools step --cmd 'bash run.pl' a.log info x", cwd=tmp_path, shell=True, executable="bash"
    )
    while not (tmp_path / "pid").exists():
        time.sleep(0.02)
    task = psutil.Process(int((tmp_path / "pid").read_text()))
    step.terminate()
    assert step.wait(30) == 143
    assert not task.is_running() or task.status() == psutil.STATUS_ZOMBIE
