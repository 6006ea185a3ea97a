import numpy as np
import pytest
from helpers import relative_error, write_list
from numpy.testing import assert_allclose

from lrtools.formats.record import Record
from lrtools.formats.scores import read_scores, write_scores
from lrtools.scores.calibration.back_end import deal_folds, fit_map
from lrtools.scores.calibration.duration import fit_duration_fusion
from lrtools.scores.calibration.llr import detection_llrs, log_softmax
from lrtools.settings.calibration import CalibrationSettings


def true_log_likelihoods(rng, labels, count, separation):
    """Gaussian evidence, for which these are exactly the log-likelihoods."""
    return separation * (
        rng.standard_normal((len(labels), count)) + separation * np.eye(count)[labels]
    )


def cross_entropy(log_likelihoods, labels):
    return -log_softmax(log_likelihoods)[np.arange(len(labels)), labels].mean()


def test_detection_llrs_match_the_worked_example():
    values = np.array([[2.0, 0, -1]])
    assert_allclose(detection_llrs(values), [[2.379885, -1.355440, -2.433781]], atol=1e-6)
    assert_allclose(
        detection_llrs(values, np.array([0.5])), [[1.932479, -1.094125, -2.155687]], atol=1e-6
    )
    assert_allclose(detection_llrs(np.array([[1000.0, 0], [0, 0]])), [[1000, -1000], [0, 0]])


@pytest.mark.parametrize("method", ["logistic", "gaussian", "maxent"])
def test_two_distorted_systems_fuse_to_the_truth_despite_unbalanced_data(rng, method):
    def draw(labels):
        parts = [true_log_likelihoods(rng, labels, 4, separation) for separation in (1, 1.5)]
        return np.stack([0.1 * parts[0] + [5, 0, 0, -3], 40 * parts[1]], axis=1), sum(parts)

    labels, test_labels = np.repeat(range(4), [3000, 500, 500, 300]), np.arange(4000) % 4
    weights, offsets = fit_map(
        draw(labels)[0], labels, deal_folds(labels), CalibrationSettings(method)
    )
    scores, truth = draw(test_labels)
    ours = scores.reshape(4000, -1) @ weights + offsets
    assert cross_entropy(ours, test_labels) < cross_entropy(truth, test_labels) + 0.015


def test_the_default_holds_up_with_20_clips_of_42_languages(rng):
    labels, test_labels = np.arange(840) % 42, np.arange(8400) % 42
    scores = true_log_likelihoods(rng, labels, 42, 1.5)[:, None]
    weights, offsets = fit_map(scores, labels, labels, CalibrationSettings())
    truth = true_log_likelihoods(rng, test_labels, 42, 1.5)
    assert (
        cross_entropy(truth @ weights + offsets, test_labels)
        < cross_entropy(truth, test_labels) + 0.03
    )


def test_scores_without_an_error_do_not_claim_certainty():
    labels = np.arange(20) % 2
    weights, offsets = fit_map(np.eye(2)[labels][:, None], labels, labels, CalibrationSettings())
    assert 0.9 < np.exp(log_softmax(weights + offsets))[0, 0] < 0.99


def test_the_scale_follows_the_duration_which_is_no_evidence_itself(rng):
    labels = np.arange(6000) % 3
    long = rng.random(6000) < np.array([0.9, 0.5, 0.1])[labels]
    separations = np.where(long, 2.0, 0.7)[:, None]
    scores = true_log_likelihoods(rng, labels, 3, separations) / separations
    fusion = fit_duration_fusion(scores[:, None], labels, np.where(long, 10, 1.5))
    assert_allclose(fusion.scales[:, 0], [0.7, 2], rtol=0.1)
    assert_allclose(fusion.offsets - fusion.offsets.mean(axis=1, keepdims=True), 0, atol=0.2)


@pytest.fixture
def files(tmp_path, rng):
    """Scores in two groups of very different scale, of which u0 has no speech."""
    labels, keys = np.arange(600) % 3, [f"u{index}" for index in range(600)]
    truth = true_log_likelihoods(rng, labels, 3, 1.5)
    scores = truth * np.repeat([10, 0.1], 300)[:, None]
    scores[0] = 0
    write_scores(tmp_path / "s.tsv", "abc", zip(keys, scores, strict=True), Record("test"))
    write_scores(
        tmp_path / "turned.tsv",
        "cba",
        zip(keys[::-1], scores[::-1, ::-1], strict=True),
        Record("test"),
    )
    write_list(
        tmp_path / "key", {key: "abc"[label] for key, label in zip(keys, labels, strict=True)}
    )
    write_list(
        tmp_path / "groups", {key: 3 if index < 300 else 30 for index, key in enumerate(keys)}
    )
    return keys, truth


def test_each_group_gets_its_own_calibration_and_no_speech_gets_zeros(cli, tmp_path, files):
    keys, truth = files
    cli("calibrate train --key key --groups groups s.tsv turned.tsv cal")
    cli("calibrate apply --groups groups cal turned.tsv s.tsv llrs.tsv")
    llrs = read_scores(tmp_path / "llrs.tsv").select(keys, "abc", "test")
    assert not llrs[0].any()
    assert relative_error(llrs[1:], detection_llrs(truth)[1:]) < 0.2


def test_mismatches_are_refused(cli, tmp_path, files):
    cli("calibrate train --key key --groups groups s.tsv cal")
    assert "give --groups" in cli("calibrate apply cal s.tsv out", status=1).stderr
    assert (
        "fuses 1 system"
        in cli("calibrate apply --groups groups cal s.tsv s.tsv out", status=1).stderr
    )
    write_list(tmp_path / "other", dict.fromkeys(files[0], 10))
    assert "the group 10" in cli("calibrate apply --groups other cal s.tsv out", status=1).stderr
    write_list(tmp_path / "few", {"u1": "b", "u3": "a"})
    assert (
        "no utterance with speech in c"
        in cli("calibrate train --key few s.tsv out", status=1).stderr
    )


def test_leaving_out_the_output_does_not_overwrite_scores(cli, tmp_path, files):
    before = (tmp_path / "turned.tsv").read_bytes()
    assert "holds scores" in cli("calibrate train --key key s.tsv turned.tsv", status=1).stderr
    assert (tmp_path / "turned.tsv").read_bytes() == before
