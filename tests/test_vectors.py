from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    draw_frames,
    load_table,
    naive_supervector,
    random_gmm,
    relative_error,
    save_table,
)
from numpy.testing import assert_allclose

from lrtools.formats.model_file import read_model
from lrtools.formats.record import Record
from lrtools.formats.ubm import read_ubm, write_ubm
from lrtools.settings.phi import PhiSettings
from lrtools.settings.pooling import IvectorSettings, SupervectorSettings
from lrtools.stages.phi import fit_phi, fit_phi_by_language
from lrtools.vectors.gmm.posteriors import Aligner
from lrtools.vectors.ivector import IvectorExtractor, fit_ivectors
from lrtools.vectors.supervector import MapAdapter


def planted_stats(rng, gmm, shifts, frames=40):
    """First-order statistics of utterances whose means are moved by `shifts`."""
    counts = rng.uniform(0.5, 1.5, (len(shifts), gmm.num_components, 1)) * frames
    noise = np.sqrt(counts * gmm.variances) * rng.standard_normal(shifts.shape)
    return np.concatenate([counts, counts * (gmm.means + shifts) + noise], axis=2)


@pytest.mark.parametrize("kernel", ["kl", "gumi"])
@pytest.mark.parametrize("relevance", ["fixed", "by duration", "from phi"])
def test_supervectors_match_the_plain_formulas(cli, system, tmp_path, kernel, relevance):
    ubm = system / "final.ubm"
    stats = system / "dev_stats.scp"
    gmm = read_ubm(system / "final.ubm").model
    option = {
        "fixed": "--relevance 10",
        "by duration": "--relevance 10 --reference-frames 100",
        "from phi": "--phi p",
    }[relevance]
    if relevance == "from phi":
        cli("estimate-phi --utt2lang", system / "data/dev/utt2lang", ubm, stats, "p")
    cli(f"map-adapt --kernel {kernel} {option}", ubm, stats, "v.ark")
    vectors = load_table(tmp_path / "v.ark")
    for key, frames in load_table(system / "dev.scp").items():
        r = len(frames) / 10 if relevance == "by duration" else 10
        if relevance == "from phi":
            r = gmm.variances / read_model(tmp_path / "p", "phi", np.ndarray).model ** 2
        assert relative_error(vectors[key], naive_supervector(gmm, frames, kernel, r)) < 1e-2


def test_variances_are_added_to_each_component(rng):
    gmm = random_gmm(rng, 1, 3)
    frames = 2 * (draw_frames(rng, gmm, 50000) - gmm.means) + gmm.means
    adapter = MapAdapter(gmm, SupervectorSettings(kernel="gumi", variance_weight=0.7))
    assert_allclose(
        adapter(Aligner(gmm).accumulate(frames)[0]), [0] * 3 + [0.7 * np.log(4)] * 3, atol=0.03
    )
    assert not adapter(np.zeros((1, 7))).any()


def test_gumi_asks_for_second_order_statistics(cli, system):
    cli("acc-stats", system / "final.ubm", system / "dev.scp", "s.ark")
    assert (
        "--second-order"
        in cli("map-adapt --kernel gumi", system / "final.ubm", "s.ark", "v.ark", status=1).stderr
    )


def relevance_in(path, gmm):
    return gmm.variances / read_model(path, "phi", np.ndarray).model ** 2


def test_a_planted_table_of_relevances_is_recovered_in_one_job_and_in_shards(cli, tmp_path, rng):
    gmm = random_gmm(rng, 4, 5)
    relevance = np.exp(rng.uniform(np.log(2), np.log(40), gmm.means.shape))
    shifts = np.sqrt(gmm.variances / relevance) * rng.standard_normal((3000, 4, 5))
    lengths = np.exp(rng.uniform(np.log(3), np.log(100), (3000, 1, 1)))
    stats = planted_stats(rng, gmm, shifts, lengths)
    write_ubm(tmp_path / "ubm", gmm, Record("test"))
    save_table(tmp_path / "s.scp", {f"u{i}": one for i, one in enumerate(stats)})

    cli("estimate-phi ubm s.scp phi")
    assert_allclose(relevance_in(tmp_path / "phi", gmm), relevance, rtol=0.25)
    cli("estimate-phi --num-iters 3 ubm s.scp third")
    for job in (1, 2):
        cli(f"acc-phi ubm third scp,shard={job}/2:s.scp {job}.acc")
    cli("update-phi ubm third 1.acc 2.acc fourth")
    sharded = relevance_in(tmp_path / "fourth", gmm)
    assert_allclose(sharded, relevance_in(tmp_path / "phi", gmm), rtol=1e-6)


@pytest.mark.parametrize("relevance", [4, 8, 16])
def test_a_planted_relevance_survives_soft_posteriors(cli, tmp_path, rng, relevance):
    """The components overlap, so that τ is well below 1."""
    gmm = random_gmm(rng, 64, 20, spread=0.6)

    def utterance():
        shift = np.sqrt(gmm.variances / relevance) * rng.standard_normal(gmm.means.shape)
        return draw_frames(rng, replace(gmm, means=gmm.means + shift), rng.integers(500, 3000))

    write_ubm(tmp_path / "ubm", gmm, Record("test"))
    save_table(tmp_path / "f.ark", {f"u{index}": utterance() for index in range(60)})
    cli("acc-stats ubm f.ark s.ark")
    logged = cli("estimate-phi ubm s.ark phi").stderr
    assert "τ 0." in logged and " 0 % at a bound" in logged
    assert relevance / 1.6 < np.median(relevance_in(tmp_path / "phi", gmm)) < relevance * 1.6


def estimated_relevance(gmm, stats, **settings):
    return gmm.variances / fit_phi(gmm, lambda: stats, "test", PhiSettings(**settings)) ** 2


def test_the_scale_of_the_noise_does_not_pass_for_relevance(rng):
    gmm = random_gmm(rng, 32, 6)
    shifts = np.sqrt(gmm.variances / 8) * rng.standard_normal((500, 32, 6))
    stats = planted_stats(rng, gmm, shifts, frames=10)
    means = stats[..., :1] * gmm.means
    stats[..., 1:] = means + np.sqrt(0.3) * (stats[..., 1:] - means)
    assert_allclose(estimated_relevance(gmm, stats), 8, rtol=0.25)


def test_a_few_languages_share_what_each_component_cannot_show(rng):
    gmm = random_gmm(rng, 64, 10)
    shifts = np.sqrt(gmm.variances / 20) * rng.standard_normal((3, 64, 10))
    relevance = estimated_relevance(gmm, planted_stats(rng, gmm, shifts, frames=30))
    assert relevance.min() > 7 and relevance.max() < 60


@pytest.mark.parametrize(("between", "count", "expected"), [(32, 50, 32), (1e9, 2, 6)])
def test_phi_by_language_leans_on_utterances_only_with_little_speech(rng, between, count, expected):
    """Utterances vary around their language with the relevance 4."""
    gmm, labels = random_gmm(rng, 16, 4), np.arange(20).repeat(count)
    shifts = rng.standard_normal((20, 16, 4))[labels] / np.sqrt(between)
    shifts += rng.standard_normal(shifts.shape) / np.sqrt(4)
    lengths = rng.uniform(2, 30, (20, 16, 1))[labels]
    stats = planted_stats(rng, gmm, shifts * np.sqrt(gmm.variances), lengths)
    entries = [(str(index), one) for index, one in enumerate(stats)]
    languages = {key: str(label) for (key, _), label in zip(entries, labels, strict=True)}
    phi = fit_phi_by_language(gmm, entries, languages, "test", PhiSettings())
    assert np.median(gmm.variances / phi**2) == pytest.approx(expected, rel=0.35)


@pytest.mark.parametrize(("count", "frames"), [(1, 0.1), (1, 40), (100, 40)])
def test_with_no_variability_or_no_data_the_relevance_stays_finite(rng, count, frames):
    gmm = random_gmm(rng, 4, 5)
    stats = planted_stats(rng, gmm, np.zeros((count, 4, 5)), frames)
    stats[:, 0] = 0  # A component that no frame reaches
    relevance = estimated_relevance(gmm, stats)
    assert relevance.min() > 10 and relevance.max() < PhiSettings().max_relevance
    bounded = estimated_relevance(gmm, stats, min_relevance=2, max_relevance=9)
    assert_allclose(bounded, 9)


def test_ivectors_find_a_planted_subspace_and_are_the_posterior_means(rng):
    gmm, truth = random_gmm(rng, 6, 5), 0.4 * rng.standard_normal((30, 3))
    shifts = (rng.standard_normal((1000, 3)) @ truth.T).reshape(-1, 6, 5)
    stats = planted_stats(rng, gmm, shifts * np.sqrt(gmm.variances), frames=10)
    matrix = fit_ivectors(gmm, lambda: stats, IvectorSettings(dimension=3, num_iters=8))
    flat = matrix.reshape(30, 3)
    assert relative_error(flat @ flat.T, truth @ truth.T) < 0.15

    counts = np.repeat(stats[0, :, 0], 5)
    centred = ((stats[0, :, 1:] - stats[0, :, :1] * gmm.means) / np.sqrt(gmm.variances)).ravel()
    mean = np.linalg.solve(np.eye(3) + flat.T @ (counts[:, None] * flat), flat.T @ centred)
    ours = IvectorExtractor(gmm, matrix)(np.array([stats[0], 0 * stats[0]]))
    assert_allclose(ours, [mean / np.linalg.norm(mean), np.zeros(3)], atol=1e-4)
