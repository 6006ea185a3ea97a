import os
import signal
import subprocess
import time

import psutil
import pytest

from lrtools.runtime.threads import usable_cores


def test_each_task_gets_its_number_its_log_and_bash(cli, tmp_path):
    cli("run --mem 1G JOB=2:4 'my logs/a.JOB.log' echo 'task JOB' '|' tr a-z A-Z '>' out.JOB")
    assert [(tmp_path / f"out.{n}").read_text() for n in (2, 3, 4)] == [
        "TASK 2\n",
        "TASK 3\n",
        "TASK 4\n",
    ]
    assert "# Ended (code 0)" in (tmp_path / "my logs/a.3.log").read_text().splitlines()[-1]
    cli("run single.log echo JOB")
    assert "\nJOB\n" in (tmp_path / "single.log").read_text()


@pytest.mark.parametrize("failure", ["exit 7", "false | cat", "kill -9 $PPID"])
def test_a_failed_task_is_named_with_the_end_of_its_log(cli, tmp_path, failure):
    script = f"echo last-words-JOB; touch ran.JOB; if((JOB==2));then {failure};fi".split()
    message = cli("run JOB=1:3 log.JOB", *script, status=1).stderr
    assert (
        "1 of 3 tasks failed" in message and "task 2" in message and "\n    last-words-2" in message
    )
    assert len(list(tmp_path.glob("ran.*"))) == 3


@pytest.mark.parametrize("options", ["--contiguous", "-q high", "--export A=1", "--mem=1G --"])
def test_an_option_of_sbatch_takes_only_its_own_words(cli, tmp_path, options):
    cli(f"run {options} log echo one two")
    assert "\none two\n" in (tmp_path / "log").read_text()


def test_tasks_share_the_cores_and_keep_to_the_limit(cli, tmp_path):
    cli(
        f"run JOB=1:{usable_cores()} log.JOB echo '$OPENBLAS_NUM_THREADS' '$(lrtools' 'cores)' '>' "
        "n.JOB"
    )
    assert (tmp_path / "n.1").read_text() == "1 1\n"
    cli("run --max-jobs-run 1 JOB=1:4 log.JOB mkdir busy '&&' sleep 0.05 '&&' rmdir busy")


@pytest.mark.parametrize(
    "line", ["JOB=0:2 log.JOB true", "JOB=3:2 log.JOB true", "JOB=1:2 log true", "log"]
)
def test_bad_usage(cli, line):
    assert "Usage" in cli(f"run {line}", status=2).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGHUP, signal.SIGTERM])
def test_an_interruption_stops_the_tasks(tmp_path, stop):
    process = subprocess.Popen(
        ["lrtools", "run", "JOB=1:2", "log.JOB", "sleep", "60"],
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(stop, signal.SIG_DFL),
    )
    while not (
        sleepers := [p for p in psutil.Process(process.pid).children(True) if p.name() == "sleep"]
    ):
        time.sleep(0.02)
    process.send_signal(stop)
    assert process.wait(20) == 128 + stop
    assert not [p for p in sleepers if p.is_running() and p.status() != psutil.STATUS_ZOMBIE]


def test_slurm_runs_an_array_past_the_sites_limit_with_its_options(on_slurm, tmp_path):
    result = on_slurm(
        "run --mem 100M --num-threads 2 -p main --comment=x --job-name mine JOB=3:9 'l s/JOB.log' "
        "echo JOB '$OMP_NUM_THREADS' '$(squeue' -h -o %j '|' sort '-u)' '$SLURM_MEM_PER_NODE' '>' out.JOB",
        "MaxArraySize=4",
    )
    assert result.returncode == 0, result.stderr
    assert [(tmp_path / f"out.{n}").read_text() for n in range(3, 10)] == [
        f"{n} 2 mine 100\n" for n in range(3, 10)
    ]


@pytest.mark.parametrize(
    ("script", "messages"),
    [
        (
            "run JOB=1:3 JOB.log echo said-JOB '&&' test JOB != 2",
            ["task 2 exited with status 1", "said-2"],
        ),
        ("run -p absent JOB=1:2 JOB.log true", ["sbatch refused"]),
        (
            "run --max-jobs-run 1 JOB=1:3 JOB.log touch up ';until' test -e go ';do' sleep .1 "
            "';done' & "
            "until_ 'test -e up'; scancel $(job)_2; touch go; wait $!",
            ["1 of 3 tasks failed", "task 3"],
        ),
        (
            "run --hold JOB=1:2 JOB.log true & until_ 'test -n \"$(job)\"'; scancel $(job); wait $!",
            ["2 of 2 tasks failed"],
        ),
        (
            "echo \"trap 'exit 0' TERM; touch up; sleep 60 & wait\" >polite; run JOB=1:1 JOB.log bash polite & "
            "until_ 'test -e up'; scancel $(job); wait $!",
            ["CANCELLED"],
        ),
    ],
    ids=[
        "failed",
        "refused",
        "cancelled while pending",
        "cancelled while held",
        "exits 0 when cancelled",
    ],
)
def test_slurm_never_passes_missing_work(on_slurm, script, messages):
    result = on_slurm(script)
    assert result.returncode == 1 and all(message in result.stderr for message in messages), (
        result.stderr
    )


def test_slurm_takes_its_own_spellings_of_cores_and_memory(on_slurm, tmp_path):
    probe = "from lrtools.runtime import memory, threads; print(memory.usable_memory() >> 20, threads.usable_cores())"
    (tmp_path / "probe.py").write_text(probe)
    result = on_slurm(
        "export SLURM_MEM_PER_NODE=50 SBATCH_WAIT=1; "
        "run --mem-per-cpu=150M --mem 1G -c2 --wait log python probe.py '>' out"
    )
    assert result.returncode == 0, result.stderr
    assert (tmp_path / "out").read_text() == "300 2\n"


def test_a_job_on_another_cluster_is_followed_there(cli, tmp_path):
    mocks = {
        "scontrol": "",
        "sbatch": 'SLURM_ARRAY_TASK_ID=0 bash "${@: -3}"; echo "7;far"',
        "squeue": '[[ $1 == --clusters=far ]] && printf "CLUSTER: far\\n0 TIMEOUT\\n"',
    }
    for name, script in mocks.items():
        (tmp_path / name).write_text(f"#!/usr/bin/env bash\n{script}\n")
        (tmp_path / name).chmod(0o755)
    env = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    message = cli(
        "run --backend slurm --clusters=far log true", env=env, status=1, timeout=60
    ).stderr
    assert "ended as TIMEOUT" in message


def test_a_hang_up_cancels_the_slurm_tasks(on_slurm):
    result = on_slurm(
        "env --default-signal=HUP lrtools run --backend slurm JOB=1:6 JOB.log touch up '&&' sleep "
        "600 & "
        "until_ 'test -e up'; kill -HUP $!; wait $!; echo $?; until_ 'test -z \"$(job)\"'"
    )
    assert (result.returncode, result.stdout) == (0, "129\n"), result.stderr
