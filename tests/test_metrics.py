import json
import re

import numpy as np
import pytest
from helpers import write_list
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from lrtools.metrics.bootstrap import intervals, resample
from lrtools.metrics.detection import Trials, pooled_eer

SCORES = """utt farsi german tamil
s0 2.5 -1.9 -3.0
s1 1.2 0.4 -2.2
s2 -0.6 0.9 -1.4
s3 0.7 -2.6 -0.3
s4 -1.7 1.8 -2.4
s5 0.3 -0.2 -1.1
s6 -2.8 1.4 -0.8
s7 -1.3 -2.1 2.1
s8 -0.5 -0.9 -0.4
s9 0.6 -1.5 -1.0
s10 -2.0 0.2 1.0
""".replace(" ", "\t")
TRUTHS = ["farsi"] * 4 + ["german"] * 3 + ["tamil"] * 2 + ["russian", "thai"]


@pytest.fixture(autouse=True)
def vector(tmp_path):
    (tmp_path / "s.tsv").write_text(SCORES)
    write_list(tmp_path / "key", {f"s{index}": truth for index, truth in enumerate(TRUTHS)})


def test_the_figures_that_nists_scorer_and_pyllr_give(cli, tmp_path):
    write_list(tmp_path / "groups", {f"s{index}": 30 if index < 9 else 3 for index in range(11)})
    result = cli("eval-eer --json --groups groups s.tsv key")
    figures = json.loads(result.stdout)
    closed = {
        "eer": 2 / 9,
        "mean_eer": 0.242063,
        "cavg": 1 / 4,
        "min_cavg": 19 / 144,
        "cllr": 0.571375,
        "accuracy": 7 / 9,
    }
    opened = {"eer": 1 / 4, "cavg": 29 / 90, "min_cavg": 43 / 240, "cllr": 0.622266}
    for ours, expected in [
        (figures, closed),
        (figures["groups"]["30"], closed),
        (figures["open_set"], opened),
    ]:
        assert {name: ours[name] for name in expected} == approx(expected, abs=1e-6)
    assert [one["cost"] for one in figures["languages"].values()] == approx(
        [0.2083, 0.2917, 0.25], abs=1e-4
    )
    assert "russian, thai" in result.stderr
    assert re.search(r"all +9 +22.22", cli("eval-eer --groups groups s.tsv key").stdout)


def test_ties_and_reversals():
    assert pooled_eer(np.zeros(8), np.arange(8) < 4) == 0.5
    assert pooled_eer(np.arange(3.0), np.arange(3) == 0) == 1
    assert pooled_eer(np.arange(3.0), np.arange(3) == 2) == 0


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_cavg_matches_its_definition_and_weights_act_as_repeats(seed, count):
    rng = np.random.default_rng(seed)
    labels = np.append(np.arange(count), rng.integers(count, size=20))
    llrs = np.round(rng.standard_normal((len(labels), count)) + np.eye(count)[labels], 1)

    def cavg(threshold):
        accepted = np.array(
            [(llrs[labels == label] > threshold).mean(axis=0) for label in range(count)]
        )
        return np.mean(
            0.5 * (1 - accepted.diagonal())
            + 0.5 * (accepted.sum(axis=0) - accepted.diagonal()) / (count - 1)
        )

    figures = Trials(llrs, labels).summary(np.ones(len(labels)))
    assert figures["cavg"] == approx(cavg(0))
    assert figures["min_cavg"] == approx(min(map(cavg, [-np.inf, *llrs.ravel()])))
    repeats = np.append(np.ones(count, int), rng.integers(3, size=20))
    repeated = Trials(llrs.repeat(repeats, axis=0), labels.repeat(repeats)).summary(
        np.ones(repeats.sum())
    )
    assert Trials(llrs, labels).summary(repeats.astype(float)) == approx(repeated)


def test_intervals_count_speakers_not_clips(rng):
    labels = np.arange(100) % 2
    llrs = np.where((np.arange(100) < 70)[:, None], 1, -1) * (2.0 * np.eye(2)[labels] - 1)
    trials = Trials(llrs.repeat(10, axis=0), labels.repeat(10))
    low, high = intervals(resample([trials], np.arange(100).repeat(10), seed=0)[0])["accuracy"]
    assert (low, high) == approx(
        0.7 + np.array([-1.96, 1.96]) * np.sqrt(0.7 * 0.3 / 100), abs=0.015
    )


def test_a_key_entry_with_no_score_is_an_error(cli, tmp_path):
    write_list(tmp_path / "key", {"s0": "farsi", "lost": "tamil"})
    assert "no row for lost" in cli("eval-eer s.tsv key", status=1).stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_as_spreadsheets_save_them_give_the_same_figures(cli, tmp_path, encoding):
    clean = cli("eval-eer --json s.tsv key").stdout
    for name in ("s.tsv", "key"):
        text = (tmp_path / name).read_text().replace("utt", "UTT")
        (tmp_path / name).write_bytes(text.replace("\n", "\r\n\r\n").encode(encoding))
    assert cli("eval-eer --json s.tsv key").stdout == clean


@pytest.mark.parametrize("row", ["s11\t1\t2", "s11\t1\tnan\t2", "s11\tn/a\t2\t3", "s0\t1\t2\t3"])
def test_a_bad_row_is_named(cli, tmp_path, row):
    (tmp_path / "s.tsv").write_text(SCORES + row)
    assert "s.tsv, line 13" in cli("eval-eer s.tsv key", status=1).stderr


def test_the_report_is_self_contained_and_labels_stay_text(cli, tmp_path):
    for name in ("s.tsv", "key"):
        text = (tmp_path / name).read_text()
        (tmp_path / name).write_text(text.replace("farsi", "<b>$(y)$").replace("s2", "<script>"))
    result = cli("eval-eer --json --report out/r.html --plot-format pdf --compare s.tsv s.tsv key")
    page = (tmp_path / "out/r.html").read_text()
    assert "&lt;script&gt;" in page and "<script" not in page and "<b>$" not in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert (tmp_path / "out/r_plots/det.pdf").read_bytes().startswith(b"%PDF")
    assert json.loads(result.stdout)["compared"]["difference"]["intervals"]["eer"] == [0, 0]


def test_semicolons_decimal_commas_and_a_header_in_the_key(cli, tmp_path):
    clean = cli("eval-eer --json s.tsv key").stdout
    (tmp_path / "s.tsv").write_text(SCORES.replace("\t", ";").replace(".", ","))
    (tmp_path / "key").write_text(
        "Utt;Language\n" + (tmp_path / "key").read_text().replace(" ", ";")
    )
    assert cli("eval-eer --json s.tsv key").stdout == clean


def test_decimal_commas_between_tabs_and_a_key_with_every_cell_quoted(cli, tmp_path):
    clean = cli("eval-eer --json s.tsv key").stdout
    (tmp_path / "s.tsv").write_text(SCORES.replace(".", ","))
    key = re.sub(r"(\S+) (\S+)", r'"\1","\2"', (tmp_path / "key").read_text())
    (tmp_path / "key").write_text(key)
    assert cli("eval-eer --json s.tsv key").stdout == clean


def test_quoted_cells_and_columns_in_another_order_and_case(cli, tmp_path):
    clean = cli("eval-eer --json s.tsv key").stdout
    rows = [line.split()[::-1] for line in SCORES.replace("farsi", "FARSI").splitlines()]
    (tmp_path / "s.tsv").write_text(
        "".join('"' + '","'.join(row) + '",\n' for row in rows) + ",,,,"
    )
    assert cli("eval-eer --json s.tsv key").stdout == clean
