import contextlib
import io
import json
import resource
import signal
import subprocess
import time
import zipfile

import numpy as np
import pytest
from helpers import load_table, random_gmm, save_table
from hypothesis import given
from hypothesis.extra import numpy as arrays
from numpy.testing import assert_allclose, assert_array_equal

from lrtools.errors import LrtoolsError
from lrtools.formats import ark
from lrtools.formats.record import Record
from lrtools.formats.scores import read_scores, write_scores
from lrtools.formats.table import Table
from lrtools.formats.table_writer import write_table
from lrtools.formats.ubm import read_ubm, write_diag_gmm, write_ubm
from lrtools.formats.vector_store import store_vectors

MATRICES = {"a": np.arange(6.0).reshape(2, 3), "é": np.zeros((0, 0)), "0069": np.full((1, 3), 0.1)}


def assert_same(ours, expected, **tolerance):
    assert list(ours) == list(expected)
    for key in ours:
        assert_allclose(ours[key].ravel(), expected[key].ravel(), **{"rtol": 1e-6} | tolerance)


@pytest.mark.parametrize(
    ("name", "twin"),
    [
        ("mfcc.scp", "mfcc.ark"), ("mfcc_text.ark", "mfcc.ark"), ("mfcc_text.scp", "mfcc.ark"),
        ("mfcc_cm.scp", "mfcc_cm_decoded.ark"), ("mfcc_cm2.ark", "mfcc_cm2_decoded.ark"),
        ("mfcc_cm3.ark", "mfcc_cm3_decoded.ark"), ("mfcc_ranges.scp", "mfcc_ranges_expected.ark"),
        ("vad_text.ark", "vad.ark"),
    ],
)  # fmt: skip
def test_every_form_that_kaldi_writes(samples, monkeypatch, name, twin):
    monkeypatch.chdir(samples / "kaldi")
    assert_same(load_table(name), load_table(twin), atol=2e-5)


def test_we_write_kaldis_bytes(cli, samples, tmp_path):
    for name, options in [("mfcc.ark", ""), ("vad.ark", ""), ("cmvn_double.ark", "--double")]:
        cli(f"copy-table {options}", samples / "kaldi" / name, name)
        assert (tmp_path / name).read_bytes() == (samples / "kaldi" / name).read_bytes()


@pytest.mark.parametrize(
    ("target", "source"),
    [
        ("t.ark", "ark,s,cs:t.ark"),
        ("t.scp", "t.scp"),
        ("ark,t,scp:t,i", "scp:i"),
        ("ark:| gzip >t", "ark:gunzip <t |"),
    ],
)
def test_specifiers_round_trip(tmp_path, monkeypatch, target, source):
    monkeypatch.chdir(tmp_path)
    save_table(target, MATRICES)
    assert_same(load_table(source), MATRICES)


@given(
    arrays.arrays(
        "f4",
        arrays.array_shapes(max_dims=2),
        elements={"allow_nan": False, "allow_infinity": False},
    )
)
def test_text_and_binary_lose_nothing(array):
    for data in (ark.encode_text(array), ark.BINARY_MARK + ark.encode_binary(array)):
        assert_array_equal(ark.read_object(io.BytesIO(data)).astype("f4"), array)


def test_shards_cover_a_table_evenly_and_may_be_empty(tmp_path, rng):
    table = {f"u{index}": np.ones((rng.integers(1, 200), 2)) for index in range(40)}
    save_table(tmp_path / "t.scp", table)
    shards = [load_table(f"scp,shard={job}/3:{tmp_path}/t.scp") for job in (1, 2, 3)]
    assert sorted(key for shard in shards for key in shard) == sorted(table)
    assert np.ptp([sum(map(len, shard.values())) for shard in shards]) < 30
    assert load_table(f"scp,shard=50/50:{tmp_path}/t.scp") == {}


def test_an_archive_cut_anywhere_is_an_error(tmp_path):
    path = tmp_path / "t.ark"
    save_table(path, {key: np.ones((8, 9)) for key in "abc"})
    whole = path.read_bytes()
    for size in range(
        0, len(whole), 5
    ):  # Includes the ends of entries, which only the record shows
        path.write_bytes(whole[:size])
        with pytest.raises(LrtoolsError, match=r"cut|empty"):
            load_table(path)


def test_a_failure_upstream_fails_the_reader(cli, tmp_path):
    save_table(tmp_path / "t.ark", MATRICES | {"bad": np.full((1, 3), np.nan)})
    result = subprocess.run(
        "lrtools copy-table t.ark ark:- | lrtools copy-table ark:- out.ark",
        shell=True,
        cwd=tmp_path,
    )
    assert result.returncode == 1
    save_table(tmp_path / "t.ark", MATRICES)
    assert "status 3" in cli("copy-table 'ark:cat t.ark; exit 3 |' out.ark", status=1).stderr
    assert not (tmp_path / "out.ark").exists()


def test_an_earlier_output_survives_a_full_disk_and_a_kill(cli, tmp_path):
    save_table(tmp_path / "big.ark", {"a": np.ones((1000, 100))})
    save_table(tmp_path / "out.scp", MATRICES)
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10000, 10000))  # noqa: E731
    assert "cannot write" in cli("copy-table big.ark out.scp", status=1, preexec_fn=limit).stderr
    for stop in (signal.SIGTERM, signal.SIGKILL):
        assert not list(tmp_path.glob(".*.partial"))
        with subprocess.Popen(
            ["lrtools", "copy-table", "ark:-", "out.scp"], cwd=tmp_path, stdin=subprocess.PIPE
        ) as process:
            process.stdin.write((tmp_path / "big.ark").read_bytes())
            time.sleep(0.1)
            process.send_signal(stop)
            assert process.wait() != 0
        assert_same(load_table(tmp_path / "out.scp"), MATRICES)
    cli("copy-table big.ark out.scp")
    assert not list(tmp_path.glob(".*.partial"))


def test_artefacts_of_another_making_are_refused_with_both_named(cli, system, tmp_path):
    cli("train-ubm --num-components 16 --num-iters 0", system / "dev.scp", "other.ubm")
    message = cli("map-adapt other.ubm", system / "dev_stats.scp", "v.ark", status=1).stderr
    assert "other.ubm" in message and "dev_stats.scp" in message and "different UBMs" in message
    cli("compute-sdc --no-rasta", system / "data/dev", "plain.ark")
    assert "rasta True against False" in cli("acc-stats other.ubm plain.ark s.ark", status=1).stderr
    cli("map-adapt --kernel kl", system / "final.ubm", system / "dev_stats.scp", "kl.ark")
    assert (
        "kernel gumi against kl"
        in cli("score", system / "final.svm", "kl.ark", "s.tsv", status=1).stderr
    )


def test_a_table_that_another_tool_replaced_is_checked_by_shape(cli, system, tmp_path):
    cli("compute-sdc --no-rasta", system / "data/dev", "f.ark")
    (tmp_path / "f.ark").write_bytes((system / "dev.ark").read_bytes())
    assert Table(str(tmp_path / "f.ark")).lineage == {}
    cli("acc-stats", system / "final.ubm", "f.ark", "s.ark")
    assert (
        "57 dimensions"
        in cli("acc-stats", system / "final.ubm", "ark:cat s.ark |", "t.ark", status=1).stderr
    )


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("final.ubm", "ubm"),
        ("final.svm", "classifier"),
        ("dev.scp", "table of matrices"),
        ("dev_vectors.ark", "table of vectors"),
        ("dev.tsv", "scores"),
    ],
)
def test_info_describes_any_artefact(cli, system, name, kind):
    described = json.loads(cli("info --json", system / name).stdout)
    assert described["kind"] == kind and described["lineage"]["front-end"]["sdc"] == "7-1-3-7"
    assert f"kind: {kind}" in cli("info", system / name).stdout


def test_a_newer_model_and_a_wrong_kind_are_named(cli, system, tmp_path):
    assert (
        "'classifier', where 'ubm'" in cli("copy-ubm", system / "final.svm", "x", status=1).stderr
    )
    with zipfile.ZipFile(tmp_path / "new", "w") as archive:
        archive.writestr("header.json", '{"format_version": 99}')
    assert "upgrade lrtools" in cli("info new", status=1).stderr


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_damaged_files_never_crash_a_reader(tmp_path, rng):
    gmm, path = random_gmm(rng, 3, 2), tmp_path / "damaged"
    save_table(tmp_path / "binary", MATRICES)
    save_table(f"ark,t:{tmp_path}/text", MATRICES)
    write_ubm(tmp_path / "ours", gmm, Record("test"))
    write_diag_gmm(tmp_path / "kaldi", gmm, Record("test"))
    write_diag_gmm(tmp_path / "kaldi-text", gmm, Record("test"), text=True)
    readers = {
        "binary": load_table,
        "text": load_table,
        "ours": read_ubm,
        "kaldi": read_ubm,
        "kaldi-text": read_ubm,
    }
    for name, read in readers.items():
        whole, accepted = np.frombuffer((tmp_path / name).read_bytes(), np.uint8), 0
        for _ in range(300):
            data = whole.copy()
            data[rng.integers(len(data), size=2)] = rng.integers(256, size=2)
            path.write_bytes(data[: rng.integers(len(data) * 3)].tobytes())
            with contextlib.suppress(LrtoolsError):
                read(path)
                accepted += 1
        assert accepted < 200


def test_the_archive_beside_an_scp_is_not_an_input(cli, tmp_path):
    save_table(tmp_path / "t.ark", MATRICES)
    assert "is an input" in cli("copy-table t.ark t.scp", status=1).stderr


def test_a_failed_score_sends_no_rows_down_a_pipe(cli, system, tmp_path):
    whole = (system / "train_vectors.ark").read_bytes()
    assert not cli(
        "score", system / "final.svm", "ark:-", "-", input=whole[:-9], text=False, status=1
    ).stdout


def test_score_names_that_look_like_formulas_stay_text(tmp_path):
    names = ["=1+1", "'=a", "-2|x", "-video", "@b"]
    write_scores(tmp_path / "s.tsv", names, zip(names, np.eye(5), strict=True), Record("test"))
    assert (
        (tmp_path / "s.tsv").read_text().startswith("utt\t'=1+1\t''=a\t'-2|x\t-video\t'@b\n'=1+1\t")
    )
    scores = read_scores(tmp_path / "s.tsv")
    assert scores.languages == scores.utterances == names


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_vectors_are_read_from_npz_in_either_form(tmp_path, rng, save):
    vectors, keys = rng.standard_normal((20, 4)), [f"ü{index}" for index in range(20)]
    forms = {
        "members": dict(zip(keys, vectors, strict=True)),
        "paired": {"segments": keys, "embeddings": np.asfortranarray(vectors)},
        "bytes": {"ids": [key.encode() for key in keys], "x": vectors, "labels": ["a"] * 20},
    }
    for name, members in forms.items():
        save(path := tmp_path / f"{name}.npz", **members)
        read = dict(Table(str(path)).vectors())
        assert list(read) == keys and (np.array(list(read.values())) == np.float32(vectors)).all()


@pytest.mark.parametrize(
    ("members", "message"),
    [
        ({"ids": np.array(["a", "b"], object), "x": np.ones((2, 3))}, "not safe to load"),
        ({"ids": ["a", "b"], "x": np.ones((3, 3))}, "not one id for each row"),
        ({"ids": ["a", "a"], "x": np.ones((2, 3))}, "holds a twice"),
        ({"ids": ["a b", "c"], "x": np.ones((2, 3))}, "has a space"),
        ({"a": np.array([1, np.nan])}, "NaN"),
        ({"a": np.ones(3, complex)}, "not a vector or matrix of numbers"),
        ({}, "is empty"),
    ],
)
def test_a_bad_npz_is_refused(tmp_path, members, message):
    np.savez(path := tmp_path / "v.npz", **members)
    with pytest.raises(LrtoolsError, match=message):
        list(Table(str(path)).vectors())
    path.write_bytes(path.read_bytes()[:-5])
    with pytest.raises(LrtoolsError, match=r"not a whole \.npz"):
        list(Table(str(path)))


def test_a_vector_store_gives_any_rows_of_any_form_and_notices_a_change(tmp_path, rng):
    vectors = rng.standard_normal((5, 6), "f4")
    forms = [("ark,scp", False), ("ark,t,scp", False), ("ark,scp", True)]
    lines = []
    for number, (form, double) in enumerate(forms):
        stem = tmp_path / str(number)
        entries = [(f"u{number}", vectors[number])]
        write_table(f"{form}:{stem}.ark,{stem}.scp", entries, Record("test"), double)
        lines.append(stem.with_suffix(".scp").read_text())
    write_table(str(tmp_path / "m.scp"), [("m", vectors[3:])], Record("test"))
    matrix = (tmp_path / "m.scp").read_text().split()[1]
    (tmp_path / "all.scp").write_text("".join(lines) + f"u3 {matrix}[0:0]\nu4 {matrix}[1:1]\n")
    table, rows = Table(str(tmp_path / "all.scp")), np.array([3, 0, 4, 2, 1, 0])
    with store_vectors((vector, table.latest_place) for _, vector in table.vectors()) as store:
        assert (store[rows] == vectors[rows]).all()
        write_table(str(tmp_path / "0.ark"), [("longer", vectors[1])], Record("test"))
        with pytest.raises(LrtoolsError, match=r"0\.ark changed"):
            store[rows]
