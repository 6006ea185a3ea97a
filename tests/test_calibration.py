import numpy as np
import pytest
from helpers import relative_error, write_list
from numpy.testing import assert_allclose

from lrtools.formats.record import Record
from lrtools.formats.scores import read_scores, write_scores
from lrtools.scores.calibration.back_end import fit_calibration
from lrtools.scores.calibration.duration import fit_by_duration
from lrtools.scores.calibration.llr import detection_llrs, log_softmax
from lrtools.scores.calibration.model import Calibration
from lrtools.scores.calibration.regression import fit_fusion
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
    calibration = fit_calibration(draw(labels)[0], labels, "abcd", CalibrationSettings(method))
    assert (calibration.matrices is None) == (method == "logistic")
    scores, truth = draw(test_labels)
    ours = calibration.log_likelihoods(scores)
    assert cross_entropy(ours, test_labels) < cross_entropy(truth, test_labels) + 0.015


def test_the_default_holds_up_with_20_clips_of_42_languages(rng):
    labels, test_labels = np.arange(840) % 42, np.arange(8400) % 42
    scores = true_log_likelihoods(rng, labels, 42, 1.5)[:, None]
    calibration = fit_calibration(scores, labels, [f"l{index}" for index in range(42)])
    truth = true_log_likelihoods(rng, test_labels, 42, 1.5)
    assert (
        cross_entropy(calibration.log_likelihoods(truth[:, None]), test_labels)
        < cross_entropy(truth, test_labels) + 0.03
    )


def test_scores_without_an_error_do_not_claim_certainty():
    labels = np.arange(20) % 2
    scores = np.eye(2)[labels][:, None]
    log_likelihoods = fit_calibration(scores, labels, "ab").log_likelihoods(scores)
    assert 0.9 < np.exp(log_softmax(log_likelihoods))[0, 0] < 0.99


def test_a_logistic_stage_per_system_adds_nothing_to_the_fusion(rng):
    def fused(scores):
        scales, offsets = fit_fusion(scores, labels, penalty=1e-6)
        return np.einsum("k,ukl->ul", scales, scores) + offsets

    labels = np.arange(600) % 3
    systems = [3 * true_log_likelihoods(rng, labels, 3, 1) + [1, 0, -2] for _ in range(2)]
    in_two_stages = fused(np.stack([fused(one[:, None]) for one in systems], axis=1))
    at_once = fused(np.stack(systems, axis=1))
    assert_allclose(log_softmax(in_two_stages), log_softmax(at_once), atol=1e-3)


def test_maps_are_chosen_by_name_by_nearest_duration_or_interpolated():
    scales, offsets = np.array([[1.0], [2], [4]]), np.zeros((3, 2))
    scores, seconds = np.tile([[[1.0, 0]]], (5, 1, 1)), np.array([0, 1.5, 5, np.sqrt(300), 90])
    by_group = Calibration(("a", "b"), scales, offsets, groups=("3", "10", "30"))
    named = by_group.log_likelihoods(scores, groups=["30", "3", "10", "3", "3"])
    assert_allclose(named[:, 0], [4, 1, 2, 1, 1])
    assert_allclose(by_group.log_likelihoods(scores, 1.1 * seconds)[:, 0], [0, 1, 2, 4, 4])
    by_duration = Calibration(("a", "b"), scales, offsets, knots=np.array([3.0, 10, 30]))
    between = 1 + np.log(5 / 3) / np.log(10 / 3)
    assert_allclose(by_duration.log_likelihoods(scores, seconds)[:, 0], [0, 0.5, between, 3, 4])


def test_the_scale_follows_the_duration_which_is_no_evidence_itself(rng):
    labels = np.arange(6000) % 3
    long = rng.random(6000) < np.array([0.9, 0.5, 0.1])[labels]
    separations = np.where(long, 2.0, 0.7)[:, None]
    scores = true_log_likelihoods(rng, labels, 3, separations) / separations
    fusion = fit_by_duration(scores[:, None], labels, np.where(long, 10, 1.5), "abc")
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


def test_durations_train_a_calibration_or_choose_the_nearest_group(cli, tmp_path, files):
    keys, truth = files
    seconds = {key: "4,0" if index < 300 else "30" for index, key in enumerate(keys)}
    write_list(tmp_path / "seconds", seconds | {"u0": 0})
    cli("calibrate train --key key --groups groups s.tsv cal")
    cli("calibrate apply --durations seconds --log-likelihoods cal s.tsv out.tsv")
    ours = read_scores(tmp_path / "out.tsv").select(keys, "abc", "test")
    assert relative_error(log_softmax(ours[1:]), log_softmax(truth[1:])) < 0.2

    write_scores(tmp_path / "true.tsv", "abc", zip(keys, 7 * truth, strict=True), Record("test"))
    write_list(tmp_path / "seconds", seconds)
    cli("calibrate train --key key --durations seconds true.tsv cal")
    cli("calibrate apply --durations seconds cal true.tsv out.tsv")
    assert relative_error(read_scores(tmp_path / "out.tsv").values, detection_llrs(truth)) < 0.2
    assert "give --durations" in cli("calibrate apply cal true.tsv out", status=1).stderr
    write_list(tmp_path / "seconds", seconds | {"u5": "long"})
    refused = cli("calibrate apply --durations seconds cal true.tsv out", status=1)
    assert "u5 has 'long'" in refused.stderr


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
    assert "'scores'" in cli("calibrate train --key key s.tsv turned.tsv", status=1).stderr
    assert (tmp_path / "turned.tsv").read_bytes() == before
