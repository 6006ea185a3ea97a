"""A slip of the arguments destroys no file, and an ordinary rerun still works."""

import os
import shutil

import pytest
from helpers import load_table

from lrtools.formats.files import open_output
from lrtools.formats.ubm import read_ubm


@pytest.fixture
def files(cli, system, tmp_path):
    """Reads all the files of a folder that holds one of each kind."""
    for name in ("final.ubm", "final.svm", "dev.tsv", "eval.tsv", "manifest.tsv"):
        shutil.copy(system / name, tmp_path)
    for name in ("dev", "dev_stats", "dev_vectors", "eval_vectors"):
        for suffix in (".ark", ".ark.record.json"):
            shutil.copy(system / f"{name}{suffix}", tmp_path)
        index = (system / f"{name}.scp").read_text()
        (tmp_path / f"{name}.scp").write_text(index.replace(str(system), str(tmp_path)))
    shutil.copytree(system / "data/dev", tmp_path / "d")
    (tmp_path / "notes.txt").write_text("mine\n")
    (tmp_path / "key.tsv").write_text("utt\tlanguage\na\t1\n")
    (tmp_path / "text").write_text("a [ noise ] hello\n")
    (tmp_path / "soft").symlink_to("dev.ark")
    os.link(tmp_path / "final.ubm", tmp_path / "hard")
    return lambda: {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train manifest.tsv notes.txt", "another kind"),
        ("train manifest.tsv final.svm", "of the kind 'classifier'"),
        ("join-shards dev_vectors.scp eval_vectors.scp", "which the shards lack"),
        ("join-shards dev.tsv eval.tsv", "which the shards lack"),
        ("compute-sdc d d/wav.scp", "another kind"),
        ("compute-sdc d dev_vectors.scp", "of the kind 'vectors'"),
        ("copy-table dev.scp soft", "is an input"),
        ("copy-table 'ark:cat dev.ark |' ark:./dev.ark", "is an input"),
        ("copy-table dev.ark ark,scp:x,x", "two outputs"),
        ("copy-ubm final.ubm hard", "is an input"),
        ("acc-ubm final.ubm dev.scp final.svm", "of the kind 'classifier'"),
        ("calibrate train --key d/utt2lang dev.tsv eval.tsv", "of the kind 'scores'"),
        ("score final.svm dev_vectors.scp d/utt2lang", "another kind"),
        ("eval-eer --report notes.txt dev.tsv d/utt2lang", "another kind"),
        ("step a/b.log join-shards dev.tsv final.svm", "of the kind 'classifier'"),
        ("join-shards dev_vectors.scp dev.ark", "is an archive"),
        ("score final.svm dev_vectors.scp key.tsv", "another kind"),
        ("copy-table dev.scp ark:text", "another kind"),
        ("run notes.txt true", "another kind"),
    ],
)
def test_a_slip_is_refused_and_changes_nothing(cli, files, line, message):
    before = files()
    assert message in cli(line, status=1).stderr
    assert files() == before


def test_standard_input_is_an_input(cli, files, tmp_path):
    with open(tmp_path / "dev.ark") as stream:
        assert "is an input" in cli("copy-table ark:- dev.ark", stdin=stream, status=1).stderr


def test_a_rerun_an_empty_file_and_a_device_are_written(cli, files, tmp_path):
    (tmp_path / "empty").touch()
    for output in ("dev.tsv", "empty", "/dev/null"):
        cli("score final.svm dev_vectors.scp", output)
    assert (tmp_path / "empty").read_text() == (tmp_path / "dev.tsv").read_text()
    for _ in range(2):
        cli("copy-table dev_vectors.scp ark,t:vectors.txt")
        cli("copy-table dev.scp ark,t:feats.txt")
    cli("map-adapt final.ubm dev_stats.scp dev_vectors.scp")
    for _ in range(2):
        cli("join-shards dev_vectors.scp all.scp")
    assert load_table(tmp_path / "all.scp").keys() == load_table(tmp_path / "dev.ark").keys()


def test_a_model_sent_to_standard_output_is_whole(files, tmp_path):
    os.system(f"cd {tmp_path} && lrtools copy-ubm --format lrtools final.ubm /dev/stdout >copy")
    assert read_ubm(tmp_path / "copy").lineage == read_ubm(tmp_path / "final.ubm").lineage


def test_two_writers_of_one_path_both_finish(cli, files, tmp_path):
    with open_output(tmp_path / "both.tsv") as first:
        first.write(b"first")
        cli("score final.svm dev_vectors.scp both.tsv")
    assert (tmp_path / "both.tsv").read_text() == "first"


def test_the_command_line_switches_off_a_flag_of_a_config_file(cli, tmp_path):
    (tmp_path / "a.conf").write_text("--allow-commands=true")
    (tmp_path / "wav.scp").write_text("a touch RAN |")
    (tmp_path / "utt2lang").write_text("a deu")
    refused = cli("prepare-data --config a.conf --allow-commands=false . data", status=1)
    assert "--allow-commands" in refused.stderr and not (tmp_path / "RAN").exists()
