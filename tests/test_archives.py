"""`identify` on many files: lists, shards, and an output that is continued after a kill."""

import json
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from dataclasses import replace

import numpy as np
import pytest
from helpers import demo_rows
from identify_helpers import FRENCH, GERMAN, wav_bytes
from pytest import approx

from lrtools import LrtoolsError
from lrtools.answers.archive import as_inputs, write_answers
from lrtools.answers.files import Identifier
from lrtools.answers.model import read_contents
from lrtools.answers.options import AnswerOptions
from lrtools.answers.output import AnswerFormat
from lrtools.answers.resumable import open_resumable
from lrtools.answers.scorer import Scorer
from lrtools.subsystem.frames import Placement
from lrtools.utterance import Recording, Utterance

PATHS = [row["path"] for row in demo_rows("eval")]
ENTRIES = [b"", b"one\n", b"", b"two\nthr\xc3\xa9e\n", b"four\n", b""]


@pytest.fixture(scope="module")
def scorer(model):
    return Scorer(read_contents(model), Placement())


def write_entries(path, entries=ENTRIES):
    """Returns the number of entries that were done already."""
    with open_resumable(str(path), {"model": 1}) as file:
        num_done = len(file.resume(["stamp"] * len(entries)))
        for data in entries[num_done:]:
            file.append(data, "stamp", [])
        file.finish()
    return num_done


def test_a_kill_at_any_byte_of_the_file_or_its_journal_loses_nothing(tmp_path):
    path, journal_path = tmp_path / "out", tmp_path / ".out.journal"
    write_entries(path)
    whole, journal = path.read_bytes(), journal_path.read_bytes()
    assert whole == b"".join(ENTRIES)
    for size in range(len(whole) + 1):
        for journal_size in [*range(size, len(journal), len(whole) + 1), len(journal)]:
            path.write_bytes(whole[:size])
            journal_path.write_bytes(journal[:journal_size])
            num_done = write_entries(path)
            assert (path.read_bytes(), journal_path.read_bytes()) == (whole, journal)
        num_whole = np.count_nonzero(np.cumsum(list(map(len, ENTRIES))) <= size)
        assert num_done == (num_whole if size else 0)


@pytest.mark.parametrize("start", [b"one\n", b"one\ntwo\nth", b"".join(ENTRIES)])
def test_an_unfinished_last_line_is_dropped_whatever_it_holds(tmp_path, start):
    write_entries(tmp_path / "out")
    (tmp_path / "out").write_bytes(start + bytes(30))  # As a power cut may leave it
    write_entries(tmp_path / "out")
    assert (tmp_path / "out").read_bytes() == b"".join(ENTRIES)


@pytest.mark.parametrize("has_journal", [False, True])
@pytest.mark.parametrize(
    "content", [b"x", b"my notes\n", b"one\nmine\n", b"".join(ENTRIES) + b"more\n"]
)
def test_another_file_is_left_alone(tmp_path, content, has_journal):
    if has_journal:
        write_entries(tmp_path / "out")
    (tmp_path / "out").write_bytes(content)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with pytest.raises(LrtoolsError, match="name another output"):
        write_entries(tmp_path / "out")
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def identify(scorer, paths, output, form="json", **choices):
    options, utterances = AnswerOptions(**choices), [Utterance(str(p), Recording(str(p))) for p in paths]  # fmt: skip
    layout = AnswerFormat(form, None, options, utterances, scorer.model)
    write_answers(Identifier(scorer, options), layout, as_inputs(utterances), str(output))
    return output.read_bytes()


def test_nothing_else_continues_an_output(scorer, tmp_path):
    paths, output = [shutil.copy(path, tmp_path) for path in PATHS[:3]], tmp_path / "out"
    output.write_bytes(begun := identify(scorer, paths, output)[:-20])
    other_model = Scorer(replace(scorer.model, window_seconds=99), Placement())
    for message, run in {
        "another model": lambda: identify(other_model, paths, output),
        "another list": lambda: identify(scorer, paths[:2], output),
        "another --format": lambda: identify(scorer, paths, output, "tsv"),
        "another --languages": lambda: identify(scorer, paths, output, languages=("deu", "fra")),
        "another --raw-format": lambda: identify(scorer, paths, output, raw_format="alaw"),
    }.items():
        with pytest.raises(LrtoolsError, match=message):
            run()
    shutil.copy(PATHS[5], paths[1])
    with pytest.raises(LrtoolsError, match=r"line 2: .* the audio has changed"):
        identify(scorer, paths, output)
    assert output.read_bytes() == begun


@pytest.mark.parametrize("form", ["table", "rttm"])
def test_a_continued_run_ends_the_same_and_still_reports_bad_files(scorer, tmp_path, form):
    paths, output = [PATHS[0], tmp_path / "absent.wav", *PATHS[1:3]], tmp_path / "out"
    with suppress(LrtoolsError):
        identify(scorer, paths, output, form, segments=True)
    whole = output.read_bytes()
    output.write_bytes(whole[:-7])
    with pytest.raises(LrtoolsError, match=r"(?s)1 of 4 files.*absent\.wav"):
        identify(scorer, paths, output, form, segments=True)
    assert output.read_bytes() == whole


def test_for_a_gpu_files_are_scored_in_batches(scorer, tmp_path, monkeypatch):
    singly = identify(scorer, PATHS[:40], tmp_path / "singly").splitlines()
    finish, sizes = scorer.finish, []
    monkeypatch.setattr(scorer, "gains_from_batches", True)
    monkeypatch.setattr(scorer, "finish", lambda batch: sizes.append(len(batch)) or finish(batch))
    batched = identify(scorer, PATHS[:40], tmp_path / "batched")
    assert sorted(sizes) == [8, 32]
    for one, other in zip(singly, batched.splitlines(), strict=True):
        assert json.loads(one)["probabilities"] == approx(json.loads(other)["probabilities"], abs=1e-4)  # fmt: skip
    (tmp_path / "batched").write_bytes(batched[:-999])
    assert identify(scorer, PATHS[:40], tmp_path / "batched") == batched


def test_a_killed_run_and_the_shards_of_a_cluster_give_the_same_bytes(cli, model, tmp_path):
    (tmp_path / "list").write_text("\n".join(PATHS * 2))
    command = [sys.executable, "-m", "lrtools", "identify", "--json", "--list", "list", model]
    output = tmp_path / "all.jsonl"
    with subprocess.Popen([*command, "--output", output], cwd=tmp_path) as process:
        while not (output.exists() and output.stat().st_size):
            assert process.poll() is None
            time.sleep(0.005)
        process.kill()
    assert output.read_bytes().count(b"\n") < 2 * len(PATHS)
    cli("identify --json --list list --num-threads 1 --output", output, model)
    cli("run JOB=1:2 JOB.log", *command, "--shard", "JOB/2", "--output", "JOB.jsonl")
    shards = [(tmp_path / f"{job}.jsonl").read_bytes() for job in (1, 2)]
    assert output.read_bytes() == b"".join(shards) and shards[0].count(b"\n") == len(PATHS)


def test_lists_name_their_audio_in_their_own_way(cli, model, tmp_path):
    (tmp_path / "call.wav").write_bytes(wav_bytes(np.stack([GERMAN, FRENCH], axis=1)))

    def answers(options, text):
        lines = cli(f"identify --json --list - {options}", model, input=text).stdout.splitlines()
        return [(a["path"], a.get("channel"), a["language"]) for a in map(json.loads, lines)]

    assert answers("", "path,channel,start\ncall.wav,1,2\ncall.wav,0,0\n") == [
        ("call.wav[2-][channel 1]", None, "fra"),
        ("call.wav[channel 0]", None, "deu"),
    ]
    script = "c1 touch ran; cat call.wav |\n"
    assert "--allow-commands" in cli("identify --list -", model, input=script, status=1).stderr
    assert not (tmp_path / "ran").exists()
    both = answers("--allow-commands --each-channel", script)
    assert both == [("c1", 0, "deu"), ("c1", 1, "fra")]
