import os
import resource
import subprocess
import sys

import numpy as np
import pytest
from helpers import ROOT, load_table, save_table, write_list
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from sklearn.covariance import ledoit_wolf
from sklearn.svm import SVC

from lrtools.errors import LrtoolsError
from lrtools.formats.model_file import read_model
from lrtools.formats.scores import read_scores
from lrtools.scores.gaussian import fit_gaussians
from lrtools.scores.hinge import ascent, working_set
from lrtools.scores.hinge.kernels import StreamedKernel
from lrtools.scores.hinge.problem import Problems
from lrtools.scores.linear import LinearClassifier
from lrtools.scores.needs import choose_solver
from lrtools.scores.svm import fit_svms
from lrtools.settings.classifier import GaussianSettings, SvmSettings
from lrtools.settings.pooling import IvectorSettings
from lrtools.stages import gaussian, ivectors
from lrtools.stages.classifier import classifier_needs, train_classifier

LANGUAGES = ("a", "b", "c")
both_solvers = pytest.mark.parametrize("solver", ["gram", "blocks"])


def clusters(rng, count, dimension, offset=5, apart=1.0):
    labels = np.arange(count) % 3
    means = offset + apart * rng.standard_normal((3, dimension))
    vectors = means[labels] + 1.5 * rng.standard_normal((count, dimension))
    return vectors.astype(np.float32), labels


def scores_of(vectors, labels, settings):
    ((weights, biases),) = fit_svms(vectors, labels, np.ones((1, len(labels)), bool), settings)
    return vectors @ weights.T + biases


def libsvm_scores(vectors, labels, relative_cost=1, tested=None, weights=None):
    """LIBSVM on the whole Gram matrix in float64, for the vectors `tested`."""
    mean = vectors.mean(axis=0, dtype=float)
    gram = (vectors - mean) @ (vectors - mean).T
    products = gram if tested is None else (tested - mean) @ (vectors - mean).T
    machine = SVC(C=relative_cost / gram.diagonal().mean(), kernel="precomputed", tol=1e-6)
    return np.transpose(
        [
            machine.fit(gram, labels == label, weights).decision_function(products)
            for label in np.unique(labels)
        ]
    )


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Writes v.scp, v.ark and key into the working folder, and returns the ids."""
    monkeypatch.chdir(tmp_path)

    def write(vectors, labels):
        keys = [f"u{index:05}" for index in range(len(labels))]
        save_table("v.scp", dict(zip(keys, vectors, strict=True)))
        write_list("key", dict(zip(keys, np.take(LANGUAGES, labels), strict=True)))
        return keys

    return write


def load(path):
    return read_model(path, "classifier", LinearClassifier).model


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


def test_scores_on_real_supervectors_are_those_of_an_exact_solver(cli, speech, tmp_path):
    """Three blocks of vectors, sorted by language."""
    rows = [line.split("\t") for line in (speech / "manifest.tsv").read_text().splitlines()[1:]]
    rows = [row for row in rows if row[1] < "deu"][:640]
    keys = [row[0].replace("/", "-") for row in rows]
    write_list(tmp_path / "wav.scp", {k: speech / r[0] for k, r in zip(keys, rows, strict=True)})
    language_of = {key: row[1] for key, row in zip(keys, rows, strict=True)}
    write_list(tmp_path / "key", {key: language_of[key] for n, key in enumerate(keys) if n % 10})
    cli("compute-sdc wav.scp feats.scp")
    cli("train-ubm --num-components 32 --num-iters 1 --init-frames 20000 feats.scp ubm")
    cli("acc-stats --second-order ubm feats.scp stats.scp")
    cli("map-adapt --kernel gumi ubm stats.scp v.scp")
    table = {key: vector for key, vector in load_table(tmp_path / "v.scp").items() if vector.any()}
    seen = [key for n, key in enumerate(keys) if n % 10 and key in table]
    everything = np.array(list(table.values()))
    labels = np.array([language_of[key] for key in seen])
    exact = libsvm_scores(np.array([table[key] for key in seen]), labels, tested=everything)
    for solver, tolerance in [("blocks", 1e-2), ("gram", 1e-3)]:
        paths = [str(tmp_path / name) for name in ("v.scp", "key", solver)]
        train_classifier(*paths, SvmSettings(solver=solver))
        assert_allclose(load(paths[-1]).score(everything), exact, atol=tolerance)


@both_solvers
@pytest.mark.parametrize(
    ("count", "dimension", "relative_cost"),
    [(700, 1500, 1), (700, 1500, 1e6), (700, 1500, 0.01), (700, 300, 5), (900, 8, 1), (900, 8, 20)],
)
def test_every_shape_and_cost_reaches_libsvm(
    rng, monkeypatch, caplog, solver, count, dimension, relative_cost
):
    monkeypatch.setattr(working_set, "MIN_ROWS", 60)  # So that most support vectors are tied
    vectors, labels = clusters(rng, count, dimension, apart=3 / dimension**0.5)
    ours = scores_of(vectors, labels, SvmSettings(relative_cost=relative_cost, solver=solver))
    assert_allclose(ours, libsvm_scores(vectors, labels, relative_cost), atol=1e-2)
    assert "converge" not in caplog.text


@both_solvers
def test_where_many_biases_tie_the_middle_is_taken(rng, solver):
    vectors, labels = rng.standard_normal((40, 30), "f4"), np.arange(40) % 2
    ours = scores_of(vectors, labels, SvmSettings(relative_cost=0.05, solver=solver))
    assert_allclose(ours, libsvm_scores(vectors, labels, 0.05), atol=1e-3)


@both_solvers
def test_vectors_that_are_all_alike_give_finite_scores(solver):
    settings = SvmSettings(solver=solver, standardise=True, nap=1)
    assert_allclose(scores_of(np.ones((9, 4), "f4"), np.arange(9) % 3, settings), -1, atol=1e-2)


@pytest.mark.filterwarnings("ignore:overflow")
@pytest.mark.parametrize("scale", [1e-25, 1e25])
def test_values_whose_squares_float32_cannot_hold_are_refused(rng, scale):
    vectors, labels = clusters(rng, 9, 4)
    with pytest.raises(LrtoolsError, match="too large or too small"):
        scores_of(np.float32(scale) * vectors, labels, SvmSettings())


def test_the_ascent_stops_with_the_true_duality_gap_closed(rng):
    vectors, labels = clusters(rng, 600, 1000, offset=0, apart=0.1)
    cost = 1 / np.mean(np.sum(vectors**2, axis=1))
    problems = Problems(labels, np.arange(3), np.full((600, 1), cost, "f4"))
    solution = ascent.ascend(StreamedKernel(vectors), problems, 1 / cost, seed=0)
    for label, coefficients in enumerate(solution.coefficients.T.astype(float)):
        weights, signs = coefficients @ vectors, np.where(labels == label, 1, -1)
        losses = np.maximum(1 - signs * (vectors @ weights + solution.biases[label]), 0)
        primal = 0.5 * weights @ weights + cost * losses.sum()
        dual = signs @ coefficients - 0.5 * weights @ weights
        assert abs(primal - dual) < StreamedKernel.tolerance * np.abs(coefficients).sum()


def test_a_solver_that_runs_out_of_passes_says_so(rng, monkeypatch, caplog):
    monkeypatch.setattr(ascent, "MAX_PASSES", 2)
    monkeypatch.setattr(working_set, "MAX_ROWS", 10)
    scores_of(*clusters(rng, 600, 20, apart=0.3), SvmSettings())
    assert "did not converge" in caplog.text


@both_solvers
def test_rounding_sized_changes_of_the_vectors_change_little(rng, solver):
    (vectors, labels), settings = clusters(rng, 700, 900, apart=0.1), SvmSettings(solver=solver)
    nudged = (vectors * (1 + 1e-6 * rng.standard_normal(vectors.shape))).astype("f4")
    assert_allclose(
        scores_of(nudged, labels, settings), scores_of(vectors, labels, settings), atol=1e-4
    )


def test_threads_order_shards_and_pipes_do_not_change_the_classifier(cli, save, tmp_path, rng):
    vectors, labels = clusters(rng, 300, 4500, apart=0.05)
    keys = save(vectors, labels)
    cli("train-svm --solver blocks --num-threads 1 v.scp key one")
    lines = []
    for number, rows in enumerate(np.array_split(np.argsort(labels), 100)):
        save_table(f"{number}.scp", {keys[row]: vectors[row] for row in rows})
        lines.append((tmp_path / f"{number}.scp").read_text())
    (tmp_path / "sorted.scp").write_text("".join(lines))

    def allow_few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (32, 32))

    cli("train-svm --solver blocks --num-threads 3 sorted.scp key many", preexec_fn=allow_few_files)
    cli("train-svm --solver blocks 'ark:cat v.ark |' key piped")
    assert (tmp_path / "one").read_bytes() == (tmp_path / "many").read_bytes()
    assert (load("one").weights == load("piped").weights).all()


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


@both_solvers
def test_balancing_weights_each_vector_by_its_languages_rarity(rng, solver):
    labels = np.repeat([0, 1, 2], [300, 60, 20])
    vectors = (0.1 * rng.standard_normal((3, 200))[labels] + rng.random((380, 200))).astype("f4")
    expected = libsvm_scores(vectors, labels, weights=380 / 3 / np.bincount(labels)[labels])
    ours = scores_of(vectors, labels, SvmSettings(balance=True, solver=solver))
    assert_allclose(ours, expected, atol=1e-2)


def test_liblinear_is_repeatable_and_near_the_exact_solution(rng, caplog):
    vectors, labels = clusters(rng, 900, 10, offset=50)
    first, second = (scores_of(vectors, labels, SvmSettings(solver="liblinear")) for _ in range(2))
    assert (first == second).all()
    assert_allclose(first, libsvm_scores(vectors, labels), atol=0.15)
    scores_of(vectors, rng.permutation(labels), SvmSettings(cost=30, solver="liblinear"))
    assert "LIBLINEAR did not converge" in caplog.text


def test_the_solver_suits_the_shape():
    assert choose_solver(1000, 57344, 12) == choose_solver(6000, 18000, 6 * 42) == "gram"
    assert choose_solver(30000, 28672, 23) == choose_solver(20000, 400, 23) == "blocks"


def test_a_job_that_memory_cannot_hold_is_refused(save, rng, monkeypatch):
    save(*clusters(rng, 30, 5))
    monkeypatch.setattr("lrtools.runtime.memory.usable_memory", lambda: 1e6)
    with pytest.raises(LrtoolsError, match="30 vectors of 5 values need"):
        train_classifier("v.scp", "key", "svm", SvmSettings())


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory as Linux reports it")
@pytest.mark.parametrize(
    ("line", "count", "dimension", "settings"),
    [
        ("train-svm --solver blocks", 2500, 24000, SvmSettings(solver="blocks")),
        ("train-svm --solver gram", 2500, 12000, SvmSettings(solver="gram")),
        ("train-gaussian", 4000, 2500, GaussianSettings()),
    ],
)
def test_the_estimate_of_memory_covers_the_peak(save, rng, line, count, dimension, settings):
    save((rng.random(dimension, "f4") for _ in range(count)), np.arange(count) % 3)
    timer = [sys.executable, "-S", ROOT / "benchmarks" / "timer.py"]
    subprocess.run([*timer, f"{sys.executable} -m lrtools {line} v.scp key out"], check=True)
    with open("timing") as report:
        status, _, kilobytes, *_ = report.read().split()
    os.remove("v.ark")
    estimate, _ = classifier_needs(count, dimension, 3, 0, settings)
    assert status == "0" and 0.4 * estimate < 1024 * int(kilobytes) < estimate
    if "blocks" in line:
        assert 1024 * int(kilobytes) < 4 * count * dimension


@both_solvers
@pytest.mark.parametrize(("count", "dimension"), [(60, 30), (300, 500), (30, 100)])
def test_nap_is_an_svm_on_the_projected_vectors(rng, solver, count, dimension):
    vectors, labels = clusters(rng, count, dimension, apart=0.3)
    within = vectors - np.array([vectors[labels == label].mean(axis=0) for label in labels])
    nuisance = np.linalg.svd(within)[2][:4]
    expected = scores_of(vectors - vectors @ nuisance.T @ nuisance, labels, SvmSettings(cost=0.1))
    ours = scores_of(vectors, labels, SvmSettings(cost=0.1, nap=4, solver=solver))
    assert_allclose(ours, expected, atol=1e-2)


@pytest.mark.parametrize("dimension", [5, 200])
@pytest.mark.parametrize("balance", [False, True])
def test_the_gaussian_back_end_matches_the_plain_formula(rng, dimension, balance):
    vectors, labels = clusters(rng, 90, dimension)
    vectors += rng.standard_normal((90, 1), "f4")
    kept = (labels == 0) | (np.arange(90) < 45)
    vectors, labels = vectors[kept], labels[kept]
    means = np.array([vectors[labels == label].mean(axis=0) for label in range(3)], float)
    residuals = vectors - means[labels]
    if balance:
        residuals *= np.sqrt(20 / np.bincount(labels))[labels, None]
    unit = residuals.std(axis=0)
    covariance, _ = ledoit_wolf(residuals / unit, assume_centered=True)
    away = (vectors[:, None] - means) / unit
    expected = -0.5 * np.einsum("uld,de,ule->ul", away, np.linalg.inv(covariance), away)
    weights, biases = fit_gaussians(vectors, labels, 3, balance=balance)
    assert_allclose(np.diff(vectors @ weights.T + biases), np.diff(expected), atol=2e-2, rtol=1e-3)


@pytest.mark.parametrize(
    "settings",
    [
        SvmSettings(cost=0.01, balance=True),
        SvmSettings(cost=0.01, solver="blocks", nap=2),
        GaussianSettings(balance=True),
    ],
)
def test_a_folds_classifier_is_the_one_trained_without_that_fold(save, rng, monkeypatch, settings):
    monkeypatch.setattr(ascent, "_PROBLEMS_PER_THREAD", 4)
    vectors, labels = clusters(rng, 120, 40, apart=0.3)
    keys = save(vectors, labels)
    fold_of = {key: "xy"[index < 50] for index, key in enumerate(keys)}
    write_list("folds", fold_of)
    train_classifier("v.scp", "key", "all", settings, "folds")
    for fold, path in [("x", "all.x"), ("y", "all.y"), (None, "all")]:
        pairs = zip(keys, np.take(LANGUAGES, labels), strict=True)
        write_list("rest", {key: language for key, language in pairs if fold_of[key] != fold})
        train_classifier("v.scp", "rest", "alone", settings)
        assert_allclose(load(path).score(vectors), load("alone").score(vectors), atol=1e-2)


@pytest.mark.parametrize(
    ("folds", "message"),
    [("12121", "no line for u00005"), ("122122", "fold 1 holds all"), ("12/121", "rename /")],
)
def test_bad_folds_are_refused(save, rng, folds, message):
    write_list("folds", dict(zip(save(*clusters(rng, 6, 4)), folds, strict=False)))
    with pytest.raises(LrtoolsError, match=message):
        train_classifier("v.scp", "key", "svm", SvmSettings(), "folds")


def test_the_gaussian_back_end_in_shards_is_the_one_from_one_job(save, rng):
    vectors, labels = clusters(rng, 90, 12)
    vectors[5] = 0
    save(vectors[:80], labels[:80])
    settings = GaussianSettings(balance=True)
    train_classifier("v.scp", "key", "whole", settings)
    gaussian.estimate_means("v.scp", "key", "means", settings)
    shards = {"1": "1/2", "2": "2/2", "empty": "100/100"}
    for name, shard in shards.items():
        gaussian.accumulate_shard("means", f"scp,shard={shard}:v.scp", "key", name)
    gaussian.update_gaussian("means", list(shards), "joined")
    assert_allclose(load("joined").score(vectors), load("whole").score(vectors), atol=1e-3)
    with pytest.raises(LrtoolsError, match="each shard of the same table once"):
        gaussian.update_gaussian("means", ["1"], "joined")


def test_ivectors_in_shards_are_those_from_one_job(system, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ubm, stats = str(system / "final.ubm"), str(system / "train_stats.scp")
    ivectors.train_extractor(ubm, stats, "whole", IvectorSettings(dimension=5, num_iters=2))
    ivectors.train_extractor(ubm, stats, "0.ie", IvectorSettings(dimension=5, num_iters=0))
    for iteration in range(2):
        for shard in "12":
            ivectors.accumulate_shard(ubm, f"{iteration}.ie", f"scp,shard={shard}/2:{stats}", shard)
        ivectors.update_extractor(ubm, f"{iteration}.ie", ["1", "2"], f"{iteration + 1}.ie")
    whole, joined = (read_model(name, ivectors.KIND, np.ndarray) for name in ("whole", "2.ie"))
    assert_allclose(joined.model, whole.model, atol=1e-4)
    with pytest.raises(LrtoolsError, match="different i-vector extractors"):
        ivectors.update_extractor(ubm, "0.ie", ["1", "2"], "stale.ie")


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
