"""The costs of NIST's later evaluations, thresholds, comparisons and the table of results."""

import json

import numpy as np
import pytest
from helpers import write_list
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from scipy.special import log_softmax
from scipy.stats import binomtest
from sklearn.metrics import log_loss

from lrtools.formats.record import Record
from lrtools.formats.scores import write_scores
from lrtools.metrics.detection import Trials
from lrtools.metrics.shares import share_with_interval, threshold_figures
from lrtools.report.markup import format_latex, format_markdown, format_tsv
from lrtools.report.tables import format_forecast
from lrtools.scores.calibration.llr import detection_llrs


def naive_cost(llrs, labels, prior, threshold=None):
    beta, count = (1 - prior) / prior, llrs.shape[1]
    accepted = llrs > (np.log(beta) if threshold is None else threshold)
    total = 0
    for target in range(count):
        total += 1 - accepted[labels == target, target].mean()
        for other in set(range(count)) - {target}:
            total += beta / (count - 1) * accepted[labels == other, target].mean()
    return total / count


@given(st.integers(0, 10**6), st.integers(2, 5))
def test_cprimary_and_cross_entropy_match_their_definitions(seed, count):
    rng = np.random.default_rng(seed)
    labels = np.append(np.arange(count), rng.integers(count, size=12))
    evidence = np.round(2 * rng.standard_normal((len(labels), count)) + 2 * np.eye(count)[labels])
    llrs, priors = detection_llrs(evidence), (0.5, 0.1)
    figures = Trials(llrs, labels, priors).summary(np.ones(len(labels)))
    assert figures["cprimary"] == approx(np.mean([naive_cost(llrs, labels, p) for p in priors]))
    thresholds = [-np.inf, *np.unique(llrs)]
    least = [min(naive_cost(llrs, labels, p, t) for t in thresholds) for p in priors]
    assert figures["min_cprimary"] == approx(np.mean(least))
    assert 2 * figures["cavg"] == approx(naive_cost(llrs, labels, 0.5))
    posteriors, weights = np.exp(log_softmax(evidence, axis=1)), 1 / np.bincount(labels)[labels]
    nats = log_loss(labels, posteriors, sample_weight=weights)
    assert figures["cross_entropy"] == approx(nats / np.log(2))


@pytest.fixture
def systems(tmp_path, rng):
    """`better` is `base` on the 3 s utterances, and beats it on the 30 s ones."""
    labels, keys = np.arange(240) % 4, [f"u{index:03}" for index in range(240)]
    is_long = np.arange(240) >= 120
    base = rng.standard_normal((240, 4)) + np.eye(4)[labels]
    better = base + 1.5 * np.eye(4)[labels] * is_long[:, None]
    tables = {"base": detection_llrs(base), "better": detection_llrs(better), "raw": base - 300}
    for name, values in tables.items():
        write_scores(tmp_path / name, "abcd", zip(keys, values, strict=True), Record("test"))
    write_list(tmp_path / "key", dict(zip(keys, np.array(list("abcd"))[labels], strict=True)))
    write_list(tmp_path / "groups", dict(zip(keys, np.where(is_long, 30, 3), strict=True)))
    write_list(tmp_path / "clusters", {"a": "x", "b": "y", "c": "x", "d": "y"})
    return base, labels


def test_log_likelihoods_are_noticed_or_converted(cli, systems):
    def figures(line):
        return json.loads(cli(f"eval-eer --json --p-target 0.5 --p-target 0.1 {line} key").stdout)

    evidence, labels = systems
    llrs = figures("--clusters clusters base")
    assert "warning" not in llrs and "--log-likelihoods" in figures("raw")["warning"]
    converted = figures("--clusters clusters --log-likelihoods raw")
    assert converted["cprimary"] == approx(llrs["cprimary"])
    assert llrs["cost_by_prior"]["0.1"] == approx(naive_cost(detection_llrs(evidence), labels, 0.1))

    as_given, within = [], []
    for columns in ([0, 2], [1, 3]):
        rows = np.isin(labels, columns)
        own = detection_llrs(evidence)[rows][:, columns]
        as_given.append(naive_cost(own, labels[rows] // 2, 0.5) / 2)
        own = detection_llrs(evidence[rows][:, columns])
        within.append(naive_cost(own, labels[rows] // 2, 0.5) / 2)
    assert list(llrs["cavg_by_cluster"].values()) == approx(as_given)
    assert converted["cluster_cavg"] == approx(np.mean(within))


def test_our_own_log_likelihoods_are_converted_unasked(cli, systems):
    cli("calibrate train --key key raw cal")
    cli("calibrate apply cal raw one")
    cli("calibrate apply --log-likelihoods cal raw other")
    one, other = (json.loads(cli("eval-eer --json", n, "key").stdout) for n in ("one", "other"))
    assert other["cllr"] == approx(one["cllr"])


def test_every_comparison_is_kept_and_paired_by_group(cli, systems):
    line = "eval-eer --json --groups groups --compare better --compare base base key"
    figures = json.loads(cli(line).stdout)
    better, same = figures["comparisons"]
    assert figures["compared"] == better and same["difference"]["eer"] == 0
    short, long = better["groups"]["3"], better["groups"]["30"]
    assert short["difference"]["intervals"]["eer"] == [0, 0]
    assert long["difference"]["intervals"]["eer"][1] < 0
    assert long["relative_gain"]["eer"] == approx(1 - long["eer"] / figures["groups"]["30"]["eer"])


def test_the_results_table_has_gains_and_draws_det_curves(cli, tmp_path, systems):
    (tmp_path / "paper").write_text("system group eer\nFIX 30 5.41\nDEP 30 5.13\n")
    line = "results-table --key key --groups groups --published paper --baseline FIX --format tsv"
    printed = cli(line, "--det", "det.pdf", "FIX=base", "DEP=better").stdout
    header, *rows = (line.split("\t") for line in printed.splitlines())
    table = {tuple(row[:2]): dict(zip(header, row, strict=True)) for row in rows}
    before, after = (float(table[name, "30"]["EER %"]) for name in ("FIX", "DEP"))
    gain = table["DEP, relative gain %", "30"]
    assert float(gain["EER %"]) == approx(100 * (1 - after / before), abs=0.5)
    assert 0 < float(gain["EER % low"]) < float(gain["EER % high"])
    assert gain["(paper EER %)"] == "+5.18"
    plot = (tmp_path / "det.pdf").read_bytes()
    assert b"/FontFile2" in plot and b"/Type3" not in plot


def test_names_stay_text_in_every_form():
    rows = [["system", "EER %"], ["=a|b_c&\\", "-1.5 (2.0-3.0)"], ["[x]", "-0.5"]]
    assert format_tsv(rows).splitlines()[1:] == ["'=a|b_c&\\\t'-1.5 (2.0-3.0)", "[x]\t-0.5"]
    assert format_markdown(rows).splitlines()[2] == r"| =a\|b\_c\&\\ | -1.5 (2.0-3.0) |"
    latex = format_latex(rows)
    assert r"=a\textbar{}b\_c\&\textbackslash{} & $-$1.5 (2.0--3.0) \\" in latex
    assert r"EER \%" in latex and "{[}x]" in latex


def test_thresholds_count_answers_and_leave_out_ties():
    probabilities = np.array([[0.96, 0.04], [0.2, 0.8], [0.6, 0.4], [0.5, 0.5]])
    figures = threshold_figures(probabilities, np.array([0, 0, 0, 0]))
    assert [one["answered"] for one in figures] == [0.75, 0.5, 0.25, 0.25, 0]
    assert [one["right"] for one in figures] == approx([2 / 3, 0.5, 1, 1, np.nan], nan_ok=True)


@pytest.mark.parametrize("right", [0, 3, 20])
def test_the_interval_of_independent_clips_is_about_wilsons(right):
    _, ends = share_with_interval(np.arange(20) < right, np.ones(20), np.arange(20))
    assert ends == approx(list(binomtest(right, 20).proportion_ci(method="wilson")), abs=0.01)


def test_the_interval_covers_the_truth_though_a_speakers_clips_are_alike(rng):
    speakers, covered = np.arange(30).repeat(10), []
    for _ in range(400):
        hits = rng.random(300) < rng.beta(1.8, 0.2, 30)[speakers]
        _, (low, high) = share_with_interval(hits, np.ones(300), speakers)
        covered.append(low < 0.9 < high)
    assert 0.9 < np.mean(covered) < 0.99


def test_the_forecast_shows_changed_audio_thresholds_and_ten_doubtful_labels():
    figures = {"utterances": 9, "accuracy": 0.5, "eer": 0.25, "cavg": None}
    thresholds = threshold_figures(np.array([[0.8, 0.2]]), np.array([0]), np.array(["s"]))
    doubtful = [
        {"path": f"clip{index}.wav", "label": "a", "suggested": "b", "probability": 0.99}
        for index in range(12)
    ]
    changed = figures | {"accuracy": 0.4, "thresholds": thresholds}
    extras = {"changed": changed, "thresholds": thresholds, "doubtful_labels": doubtful}
    text = " ".join(format_forecast(figures | {"groups": {}} | extras).split())
    assert "changed audio 9 40.00 25.00 -" in text and "0.7" + " 100.0 (20.7-100.0)" * 4 in text
    assert "clip9.wav a b 99.00" in text and "clip10" not in text
