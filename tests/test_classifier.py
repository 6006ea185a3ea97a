import numpy as np
import pytest
from helpers import save_table, write_list
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.covariance import ledoit_wolf

from lrtools.errors import LrtoolsError
from lrtools.formats.scores import read_scores
from lrtools.scores.training import ClassifierTrainer, choose_solver
from lrtools.settings.classifier import GaussianSettings, SvmSettings

LANGUAGES = ("a", "b", "c")


def clusters(rng, count, dimension, offset=5):
    labels = np.arange(count) % 3
    vectors = (
        offset
        + rng.standard_normal((3, dimension))[labels]
        + 1.5 * rng.standard_normal((count, dimension))
    )
    return vectors.astype(np.float32), labels


def scores_of(vectors, labels, settings):
    return ClassifierTrainer(vectors.copy(), LANGUAGES, labels, settings).fit().score(vectors)


def exact_scores(vectors, y, cost):
    """The primal problem with slack variables, by a general-purpose solver."""
    count, size = vectors.shape
    margins = np.hstack([y[:, None] * vectors, y[:, None], np.eye(count)])
    solution = minimize(
        lambda p: 0.5 * p[:size] @ p[:size] + cost * p[size + 1 :].sum(),
        np.zeros(size + 1 + count),
        jac=lambda p: np.concatenate([p[:size], [0], np.full(count, cost)]),
        bounds=[(None, None)] * (size + 1) + [(0, None)] * count,
        constraints={"type": "ineq", "fun": lambda p: margins @ p - 1, "jac": lambda p: margins},
        method="SLSQP",
        options={"maxiter": 1000, "ftol": 1e-12},
    ).x
    return vectors @ solution[:size] + solution[size]


@pytest.mark.parametrize("cost", [0.03, 1])
def test_scores_are_those_of_an_exact_solver(cli, tmp_path, rng, cost):
    vectors, labels = clusters(rng, 45, 12)
    keys = [f"u{index:02}" for index in range(45)]
    save_table(tmp_path / "v.ark", dict(zip(keys, vectors, strict=True)) | {"silent": np.zeros(12)})
    write_list(
        tmp_path / "key",
        {"silent": "a"} | {k: LANGUAGES[n] for k, n in zip(keys, labels, strict=True)},
    )
    assert "no speech: silent" in cli(f"train-svm --cost {cost} v.ark key svm").stderr
    cli("score svm v.ark scores.tsv")
    scores = read_scores(tmp_path / "scores.tsv").values
    assert not scores[-1].any()
    for label in range(3):
        assert_allclose(
            scores[:-1, label],
            exact_scores(vectors.astype(float), np.where(labels == label, 1, -1), cost),
            atol=1e-2,
        )


def test_the_default_cost_follows_the_scale(rng):
    vectors, labels = clusters(rng, 60, 100)
    assert_allclose(
        scores_of(1e3 * vectors, labels, SvmSettings()),
        scores_of(vectors, labels, SvmSettings()),
        atol=1e-3,
    )


def test_standardising_undoes_each_dimensions_scale(rng):
    (vectors, labels), settings = clusters(rng, 60, 20), SvmSettings(standardise=True)
    stretched = vectors * np.geomspace(0.1, 10, 20, dtype="f4")
    assert_allclose(
        scores_of(stretched, labels, settings), scores_of(vectors, labels, settings), atol=1e-3
    )


def test_liblinear_is_repeatable_and_near_the_exact_solution(rng):
    vectors, labels = clusters(rng, 900, 10, offset=50)
    first, second = (scores_of(vectors, labels, SvmSettings(solver="liblinear")) for _ in range(2))
    assert (first == second).all()
    assert_allclose(first, scores_of(vectors, labels, SvmSettings(solver="gram")), atol=0.15)


def test_where_liblinear_gives_up_the_exact_solver_takes_over(rng, monkeypatch, caplog):
    monkeypatch.setattr("lrtools.scores.training.MANY_VECTORS", 100)
    vectors, labels = rng.standard_normal((150, 5), "f4"), np.arange(150) % 3
    auto, exact = (SvmSettings(cost=30, solver=solver) for solver in ("auto", "gram"))
    assert choose_solver(150, 5, auto) == "liblinear"
    assert (scores_of(vectors, labels, auto) == scores_of(vectors, labels, exact)).all()
    scores_of(vectors, labels, SvmSettings(cost=30, solver="liblinear"))
    assert "lower the cost" in caplog.text


def test_the_solver_suits_the_shape_and_a_hopeless_job_is_refused():
    assert choose_solver(1000, 57344, SvmSettings()) == "gram"
    assert choose_solver(20000, 400, SvmSettings()) == "liblinear"
    with pytest.raises(LrtoolsError, match="more memory"):
        choose_solver(10**7, 10**6, SvmSettings())


def test_nap_is_an_svm_on_the_projected_vectors(rng):
    vectors, labels = clusters(rng, 60, 30)
    within = vectors - np.array([vectors[labels == label].mean(axis=0) for label in labels])
    nuisance = np.linalg.svd(within)[2][:4]
    expected = scores_of(vectors - vectors @ nuisance.T @ nuisance, labels, SvmSettings(cost=0.1))
    assert_allclose(scores_of(vectors, labels, SvmSettings(cost=0.1, nap=4)), expected, atol=2e-3)


@pytest.mark.parametrize("dimension", [5, 200])
def test_the_gaussian_back_end_matches_the_plain_formula(rng, dimension):
    vectors, labels = clusters(rng, 60, dimension)
    vectors += rng.standard_normal((60, 1), "f4")
    means = np.array([vectors[labels == label].mean(axis=0) for label in range(3)], float)
    unit = (vectors - means[labels]).std(axis=0)
    covariance, _ = ledoit_wolf((vectors - means[labels]) / unit, assume_centered=True)
    away = (vectors[:, None] - means) / unit
    expected = -0.5 * np.einsum("uld,de,ule->ul", away, np.linalg.inv(covariance), away)
    ours = scores_of(vectors, labels, GaussianSettings())
    assert_allclose(np.diff(ours), np.diff(expected), atol=2e-2, rtol=1e-3)


def test_held_out_scores_know_nothing_of_random_labels(rng):
    vectors, labels = rng.standard_normal((300, 1000), "f4"), np.arange(300) % 3
    trainer = ClassifierTrainer(vectors.copy(), LANGUAGES, labels, SvmSettings())
    assert np.mean(trainer.fit().score(vectors).argmax(axis=1) == labels) > 0.95
    assert np.mean(trainer.held_out_scores(np.arange(300) % 5).argmax(axis=1) == labels) < 0.42


@pytest.mark.parametrize(
    ("key", "message"),
    [
        ("u0 a\nu1 a\nu2 b\nu3 B\n", "use one spelling"),
        ("u0 a\nu1 a\nu2 a\nu3 b\n", "fewer than two utterances with speech are found for b"),
        ("u0 a\nu1 a\nu2 a\nu3 a\n", "fewer than two languages"),
        ("x0 a\nx1 a\nx2 b\nx3 b\n", "gives no language for u0"),
        ("u0 a\nu0 a\n", "line 2: u0 is listed twice"),
    ],
)
def test_a_bad_key_is_refused(cli, tmp_path, rng, key, message):
    save_table(tmp_path / "v.ark", {f"u{index}": rng.standard_normal(5) for index in range(4)})
    (tmp_path / "key").write_text(key)
    assert message in cli("train-svm v.ark key svm", status=1).stderr
