import re
from itertools import pairwise

import numpy as np
import pytest
from helpers import (
    draw_frames,
    load_table,
    naive_posteriors,
    naive_stats,
    random_gmm,
    relative_error,
    save_table,
)
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lrtools.formats.ubm import read_ubm
from lrtools.settings.ubm import UbmSettings
from lrtools.stages.ubm import fit_ubm
from lrtools.vectors.gmm import em
from lrtools.vectors.gmm.model import Gmm
from lrtools.vectors.gmm.posteriors import Aligner
from lrtools.vectors.gmm.start import sample_frames


@given(st.integers(1, 80), st.integers(1, 20), st.integers(1, 5000), st.sampled_from([0, 1000]))
def test_statistics_match_the_plain_formulas(components, dimension, count, offset):
    rng = np.random.default_rng(count)
    gmm = random_gmm(rng, components, dimension)
    gmm = Gmm(gmm.weights, gmm.means + offset, gmm.variances)
    frames = draw_frames(rng, gmm, count)
    stats, log_likelihood = Aligner(gmm).accumulate(frames)
    assert relative_error(stats, np.hstack(naive_stats(gmm, frames))) < 2e-3
    assert log_likelihood == pytest.approx(naive_posteriors(gmm, frames)[1].sum(), abs=2e-3 * count)


def test_acc_stats_matches_the_plain_formulas_on_speech(system):
    gmm, stats = read_ubm(system / "final.ubm").model, load_table(system / "dev_stats.scp")
    for key, frames in load_table(system / "dev.scp").items():
        for ours, truth in zip(
            np.split(stats[key], [1, 57], axis=1), naive_stats(gmm, frames), strict=True
        ):
            assert relative_error(ours, truth) < 2e-3


def test_frame_log_likelihoods_are_kaldis(samples):
    expected = load_table(samples / "kaldi" / "diag4_loglikes_text.ark")
    for name in ("diag4.dubm", "diag4_text.dubm"):
        aligner = Aligner(read_ubm(samples / "kaldi" / name).model)
        for key, frames in load_table(samples / "kaldi" / "mfcc.ark").items():
            assert_allclose(aligner.align(frames).log_likelihoods, expected[key], atol=2e-3)


@pytest.mark.parametrize("seed", range(4))
def test_a_planted_mixture_is_recovered(seed):
    rng = np.random.default_rng(seed)
    truth = random_gmm(rng, 8, 6, spread=4)
    utterances = [(str(index), draw_frames(rng, truth, 1000)) for index in range(20)]
    found = fit_ubm(lambda: utterances, "test", UbmSettings(num_components=8, num_iters=10))
    nearest = np.linalg.norm(truth.means[:, None] - found.means, axis=2).argmin(axis=1)
    assert_allclose(found.means[nearest], truth.means, atol=0.15)
    assert_allclose(found.variances[nearest], truth.variances, rtol=0.2)
    assert_allclose(found.weights[nearest], truth.weights, atol=0.01)


def test_the_logged_likelihood_never_falls_and_a_pipe_gives_the_same_model(cli, system, tmp_path):
    log = cli("train-ubm --num-components 16", system / "train.scp", "file.ubm").stderr
    values = [float(value) for value in re.findall(r"log-likelihood (\S+)", log)]
    assert len(values) == 4 and all(before <= after for before, after in pairwise(values))
    cli(
        "train-ubm --num-components 16 --num-threads 3 ark:- pipe.ubm",
        input=(system / "train.ark").read_bytes(),
        text=False,
    )
    assert_array_equal(
        read_ubm(tmp_path / "pipe.ubm").model.means, read_ubm(tmp_path / "file.ubm").model.means
    )
    assert (tmp_path / "file.ubm").read_bytes() == (system / "final.ubm").read_bytes()


def test_sharded_em_is_train_ubm(cli, system, tmp_path):
    feats = system / "train.scp"
    cli("train-ubm --num-components 8 --num-iters 0", feats, "0.ubm")
    for job in (1, 2, 3):
        cli("acc-ubm 0.ubm", f"scp,shard={job}/3:{feats}", f"{job}.acc")
    cli("update-ubm 0.ubm 1.acc 2.acc 3.acc 1.ubm")
    cli("train-ubm --num-components 8 --num-iters 1", feats, "whole.ubm")
    assert_allclose(
        read_ubm(tmp_path / "1.ubm").model.means,
        read_ubm(tmp_path / "whole.ubm").model.means,
        atol=1e-10,
    )
    assert "different UBMs" in cli("update-ubm 1.ubm 1.acc 2.ubm", status=1).stderr


def test_a_dead_component_is_revived_and_variances_are_floored(rng):
    frames = np.hstack(
        [rng.standard_normal((2000, 1)), rng.integers(2, size=(2000, 1)) * 10, np.ones((2000, 1))]
    )
    gmm = Gmm(
        np.full(3, 1 / 3), np.array([[0, 0, 1], [0, 10, 1], [500, 500, 1.0]]), np.ones((3, 3))
    )
    updated, revived = em.maximise(em.expect(gmm, [frames]), variance_floor=0.01)
    assert revived == 1 and updated.weights.min() > 0.2 and abs(updated.means).max() < 11
    assert_allclose(updated.variances[:, 1], 0.01 * frames[:, 1].var(), rtol=1e-3)


def test_the_sample_is_uniform_and_blind_to_order():
    utterances = [
        (f"u{i}", np.arange(1000 * i, 1000 * i + 1000, dtype="f4")[:, None]) for i in range(50)
    ]
    sample = sample_frames(utterances, 2000, seed=0)
    assert_array_equal(sample, sample_frames(reversed(utterances), 2000, seed=0))
    assert len(np.unique(sample)) == 2000 and sample.mean() == pytest.approx(25000, rel=0.05)


def test_too_few_frames_are_refused(cli, tmp_path, rng):
    save_table(tmp_path / "f.ark", {"a": rng.standard_normal((50, 3)), "b": np.zeros((0, 0))})
    assert "lower --num-components" in cli("train-ubm f.ark u", status=1).stderr
