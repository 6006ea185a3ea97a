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
from lrtools.vectors import phi as phi_em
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


def test_a_planted_phi_is_recovered_in_one_job_and_in_shards(cli, tmp_path, rng):
    gmm = random_gmm(rng, 4, 5)
    relevance = np.exp(rng.uniform(np.log(2), np.log(40), gmm.means.shape))
    shifts = np.sqrt(gmm.variances / relevance) * rng.standard_normal((3000, 4, 5))
    write_ubm(tmp_path / "ubm", gmm, Record("test"))
    save_table(
        tmp_path / "s.scp", {f"u{i}": s for i, s in enumerate(planted_stats(rng, gmm, shifts))}
    )

    def phi(name):
        return read_model(tmp_path / name, "phi", np.ndarray).model

    cli("estimate-phi --num-iters 60 ubm s.scp phi")
    assert_allclose(gmm.variances / phi("phi") ** 2, relevance, rtol=0.15)
    for line in [
        "estimate-phi --num-iters 0 ubm s.scp 0",
        "estimate-phi --num-iters 1 ubm s.scp whole",
    ]:
        cli(line)
    for job in (1, 2):
        cli(f"acc-phi ubm 0 scp,shard={job}/2:s.scp {job}.acc")
    cli("update-phi ubm 0 1.acc 2.acc sharded")
    assert_allclose(phi("sharded"), phi("whole"), rtol=1e-9)


def test_with_no_variability_the_relevance_stays_finite_and_the_likelihood_rises(rng):
    gmm, settings = random_gmm(rng, 4, 5), PhiSettings()
    stats = planted_stats(rng, gmm, np.zeros((100, 4, 5)))
    stats[:, 0] = 0  # A component that no frame reaches
    phi, likelihoods = phi_em.initial_phi(gmm, settings), []
    for _ in range(100):
        totals = phi_em.expect(gmm, phi, stats)
        phi = phi_em.maximise(gmm, phi, totals, settings)
        likelihoods.append(totals.log_likelihood)
    assert np.diff(likelihoods).min() > -1e-3
    assert (gmm.variances / phi**2).max() == pytest.approx(settings.max_relevance)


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
