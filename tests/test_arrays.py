"""The Python interface to the mathematics, against the commands."""

import re

import numpy as np
import pytest
from helpers import ROOT, random_gmm
from numpy.testing import assert_allclose

from lrtools import LrtoolsError
from lrtools import arrays as lr

PAGE = (ROOT / "docs/python.md").read_text()


def test_the_page_builds_gumi_fix_and_names_everything(system, monkeypatch):
    monkeypatch.chdir(system)
    names = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.S)[1], names)
    assert names["figures"]["accuracy"] > 0.8
    assert not [name for name in lr.__all__ if f"`{name}" not in PAGE]


def test_the_functions_give_the_commands_numbers(system, tmp_path):
    key, path = next(iter(lr.read_list(system / "data/dev/wav.scp").items()))
    features = lr.compute_sdc(lr.read_audio(path), 8000)
    assert_allclose(features, lr.read_table(system / "dev.scp")[key], atol=1e-4)

    train = lr.read_table(system / "train.scp")
    ubm = lr.train_ubm(train.values(), num_components=16)
    lr.write_ubm(tmp_path / "ubm", ubm)
    assert_allclose(lr.read_ubm(tmp_path / "ubm").means, ubm.means)
    ubm = lr.read_ubm(system / "final.ubm")
    stats = lr.acc_stats(ubm, [*train.values(), np.zeros((0, 0))])
    truths = [*map(lr.read_list(system / "data/train/utt2lang").get, train), "deu"]
    svm = lr.train_svm(lr.map_adapt(ubm, stats, kernel="gumi"), truths)
    assert lr.estimate_phi(ubm, stats, truths).shape == ubm.means.shape

    dev, expected = lr.read_table(system / "dev_vectors.scp"), lr.read_scores(system / "dev.tsv")
    lr.write_table(tmp_path / "v.ark", dev)
    scores = svm.score(np.array(list(lr.read_table(tmp_path / "v.ark").values())))
    lr.write_scores(tmp_path / "s.tsv", list(dev), svm.languages, scores)
    assert_allclose(lr.read_scores(tmp_path / "s.tsv").values, expected.values, atol=0.01)


def test_calibration_follows_the_order_of_the_columns(rng):
    labels, groups = np.arange(300) % 3, np.repeat([3, 30], 150)
    scores, languages = rng.standard_normal((300, 3)) + 4 * np.eye(3)[labels], ["z", "a", "m"]
    truths = np.array(languages)[labels]
    calibration = lr.train_calibration(scores, truths, languages, groups)
    llrs = lr.detection_llrs(calibration.log_likelihoods(scores, groups=groups))
    figures = lr.eval_eer(llrs, truths, languages, groups, p_targets=[0.5])
    assert figures["groups"]["30"]["accuracy"] > 0.95
    assert figures["cprimary"] == pytest.approx(2 * figures["cavg"])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda _: lr.train_ubm([np.ones((9, 2))], num_component=4), "num-component"),
        (lambda _: lr.train_ubm([np.ones((9, 2)), np.ones((9, 3))]), "any x 2"),
        (lambda _: lr.train_ubm([]), "0 speech frames"),
        (lambda _: lr.compute_sdc(np.zeros((800, 2)), 8000), "shape any, not"),
        (lambda _: lr.compute_sdc(np.zeros(800, np.int16), 8000), "floats"),
        (lambda ubm: lr.acc_stats(ubm, [np.full((5, 3), np.nan)]), "NaN"),
        (lambda ubm: lr.map_adapt(ubm, np.ones((4, 7))), "any x 4 x 7"),
        (lambda _: lr.train_svm(np.eye(4), "aab"), "3 languages for 4"),
        (lambda _: lr.train_calibration(np.eye(2), "aa", ["a", "b"]), "speech in b"),
        (lambda _: lr.write_table("never.ark", {"a b": np.ones(2)}), "no spaces"),
    ],
)
def test_bad_arguments_are_named(rng, call, message):
    with pytest.raises(LrtoolsError, match=message):
        call(random_gmm(rng, 4, 3))
