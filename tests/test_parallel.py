"""Threads and forked workers give the results of a plain loop."""

import os
import resource
import signal
import subprocess
import threading
import time

import pytest
from helpers import load_table, save_table, write_list

from lrtools.runtime import threads


def test_the_outermost_map_with_several_items_gets_the_threads(monkeypatch):
    monkeypatch.setattr(threads, "_chosen_threads", 3)

    def inner(_):
        return threading.get_ident(), set(
            threads.ordered_map(lambda _: threading.get_ident(), "abc")
        )

    ((own, used),) = threads.ordered_map(inner, [1])
    assert own == threading.get_ident() and own not in used
    assert all(used == {own} for own, used in threads.ordered_map(inner, [1, 2]))


@pytest.fixture
def many(system, tmp_path):
    """Enough features that commands fork."""
    table = load_table(system / "train.scp")
    save_table(tmp_path / "many.ark", {f"{n}{key}": table[key] for n in range(3) for key in table})
    assert os.path.getsize(tmp_path / "many.ark") > 1 << 23


def test_the_number_of_workers_changes_no_byte(cli, many, tmp_path):
    for count in (1, 3):
        cli(f"train-ubm --num-threads {count} --num-components 8 many.ark {count}.ubm")
        cli(f"acc-stats --num-threads {count} --second-order 1.ubm many.ark {count}.ark")
    for suffix in ("ubm", "ark"):
        assert (tmp_path / f"1.{suffix}").read_bytes() == (tmp_path / f"3.{suffix}").read_bytes()


def test_workers_hold_no_pipe_open_and_hide_no_cut(cli, many, system, tmp_path):
    command = f"acc-stats --num-threads 3 {system}/final.ubm"
    cli(command, "ark:cat many.ark |", "ark:| cat >piped.ark", timeout=60)
    assert load_table(tmp_path / "piped.ark").keys() == load_table(tmp_path / "many.ark").keys()
    cut = (tmp_path / "many.ark").read_bytes()[:-9]
    failed = cli(
        command, "ark:-", "ark:| cat >cut.ark", input=cut, text=False, status=1, timeout=60
    )
    assert b"cut or damaged" in failed.stderr


def test_a_stop_ends_workers_and_the_command_that_they_write_to(many, system, tmp_path):
    sink = "ark:| head -c 1 >started; sleep 1; cat >/dev/null"
    command = ["acc-stats", "--num-threads=3", system / "final.ubm", "many.ark", sink]
    with subprocess.Popen(command, cwd=tmp_path) as process:
        while not (tmp_path / "started").exists() or not (tmp_path / "started").stat().st_size:
            time.sleep(0.02)
        process.terminate()
        assert process.wait(30) == 143


def test_an_interruption_does_not_wait_for_the_workers_commands(tmp_path):
    write_list(tmp_path / "wav.scp", {n: f"touch started; sleep 6{n} |" for n in range(8)})
    with subprocess.Popen(
        ["compute-sdc", "--num-threads=2", "wav.scp", "f.ark"],
        cwd=tmp_path,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not (tmp_path / "started").exists():
            time.sleep(0.02)
        os.killpg(process.pid, signal.SIGINT)
        assert process.wait(30) == 130


def test_few_open_files_are_enough_for_many_threads(cli, many, system, tmp_path):
    def cap():
        resource.setrlimit(resource.RLIMIT_NOFILE, (40, 40))

    cli(
        "acc-stats --num-threads 16",
        system / "final.ubm",
        "many.ark",
        "s.ark",
        preexec_fn=cap,
        timeout=60,
    )
    assert load_table(tmp_path / "s.ark").keys() == load_table(tmp_path / "many.ark").keys()


def test_a_command_really_forks_even_on_a_python_without_memfd(many, system, tmp_path):
    script = (
        "import os, sys; del os.memfd_create; from lrtools.commands import main\n"
        "os.register_at_fork(after_in_parent=lambda: print('forked')); main()"
    )
    words = ["acc-stats", "--num-threads=2", system / "final.ubm", "many.ark", "s.ark"]
    printed = subprocess.check_output(["python", "-c", script, *words], cwd=tmp_path, text=True)
    assert printed.split() == ["forked", "forked"]
