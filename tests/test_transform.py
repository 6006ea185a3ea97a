import csv
import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from helpers import (
    draw_frames,
    naive_posteriors,
    naive_supervector,
    random_gmm,
    relative_error,
    run_lrtools,
)
from numpy.testing import assert_allclose

from lrtools.formats.scores import read_scores
from lrtools.settings.classifier import TransformSettings
from lrtools.transform.descent import Trainer
from lrtools.transform.jobs import JobHost
from lrtools.transform.model import activations
from lrtools.vectors.gmm.posteriors import Aligner


def toy_trainer(rng, settings, beam=9.0):
    gmm, labels = random_gmm(rng, 4, 3), np.arange(12) % 2
    utterances = [draw_frames(rng, gmm, 30) + np.float32(0.3 * label) for label in labels]
    aligner = Aligner(gmm, beam)
    speech = [(frames, activations(frames, aligner, settings.threshold)) for frames in utterances]
    trainer = Trainer(gmm, settings, ["a", "b"], labels, lambda: speech, JobHost())
    trainer.aligner = aligner
    return trainer, utterances


@pytest.mark.parametrize(
    "options", [{}, {"context": 1}, {"matrix_penalty": 3, "vector_penalty": 2}]
)
def test_the_gradient_matches_finite_differences(rng, options):
    settings = TransformSettings(threshold=0, cost=10, **options)
    trainer, utterances = toy_trainer(rng, settings, beam=np.inf)
    gmm, state = trainer.ubm, trainer.step(trainer.start()[0])
    lags, times = range(-settings.context, settings.context + 1), np.arange(30)
    posteriors = [naive_posteriors(gmm, frames)[0] for frames in utterances]
    stacked = [np.hstack([h[np.clip(times + lag, 0, 29)] for lag in lags]) for h in posteriors]

    def objective(shifts):
        vectors = np.array(
            [
                naive_supervector(gmm, o + h @ shifts)
                for o, h in zip(utterances, stacked, strict=True)
            ]
        )
        norms = np.sum((shifts / trainer.deviations) ** 2), np.sum(vectors**2)
        normal = state.coefficients @ vectors
        return (
            np.abs(state.coefficients).sum()
            - 0.5 * normal @ normal
            + 0.5 * np.dot(state.penalty_weights, norms)
        )

    shifts = state.transform.shifts.astype(float)
    nudges = 1e-5 * np.eye(shifts.size).reshape(-1, *shifts.shape)
    expected = np.array(
        [(objective(shifts + nudge) - objective(shifts - nudge)) / 2e-5 for nudge in nudges]
    )
    gradient, magnitude = trainer.gradient(state)
    assert shifts.any() and state.objective == pytest.approx(objective(shifts), rel=1e-4)
    assert relative_error(gradient.ravel(), expected) < 1e-4
    assert (magnitude >= np.abs(gradient) - 1e-6).all()


@pytest.mark.parametrize("cost", [1, 1e6])
def test_the_objective_falls_and_with_no_bound_alpha_the_margin_grows(rng, cost):
    trainer, _ = toy_trainer(rng, TransformSettings(cost=cost))
    states = [trainer.start()[0]]
    for _ in range(4):
        states.append(trainer.step(states[-1]))
    assert (np.diff([state.objective for state in states]) < 0).all()
    assert (states[0].objective - states[1].objective) * states[0].margin ** 2 == pytest.approx(
        0.03, rel=0.3
    )
    if cost > 1:
        assert max(np.abs(state.coefficients).max() for state in states) < cost
        assert (np.diff([state.margin for state in states]) > 0).all()


def test_a_step_that_raises_the_objective_is_shortened(rng):
    trainer, _ = toy_trainer(rng, TransformSettings(cost=1e6, matrix_penalty=100))
    state = replace(trainer.start()[0], step_size=2.0)
    after = trainer.step(state)
    assert after.step_size < 1 and after.objective <= state.objective


def train(system, cwd, options, folder="t"):
    files = [system / name for name in ("final.ubm", "train.scp", "data/train/utt2lang")]
    dev = ["--dev-feats", system / "dev.scp", "--dev-key", system / "data/dev/utt2lang"]
    run_lrtools(f"train-feat-transform {options}", *dev, *files, folder, cwd=cwd)
    with open(cwd / folder / "history.tsv") as stream:
        return list(csv.DictReader(stream, delimiter="\t"))


def test_a_zero_transform_is_the_base_system(cli, system, tmp_path):
    train(system, tmp_path, "--max-iters 0")
    cli("score-transformed", system / "final.ubm", "t", system / "eval.scp", "ours.tsv")
    for part in ("train", "eval"):
        cli("map-adapt", system / "final.ubm", system / f"{part}_stats.scp", f"{part}.ark")
    cli("train-svm train.ark", system / "data/train/utt2lang", "svm")
    cli("score svm eval.ark base.tsv")
    assert_allclose(
        read_scores(tmp_path / "ours.tsv").values,
        read_scores(tmp_path / "base.tsv").values,
        atol=1e-4,
    )


def test_training_keeps_the_best_iteration_resumes_and_runs_as_jobs(cli, system, tmp_path):
    ubm, feats = system / "final.ubm", system / "dev.scp"
    train(system, tmp_path, "--max-iters 1 --first-step 0.2")
    finished = (tmp_path / "t/work/1.1.state").stat().st_mtime_ns
    history = train(system, tmp_path, "--max-iters 2 --first-step 0.2")
    assert (tmp_path / "t/work/1.1.state").stat().st_mtime_ns == finished
    assert (
        train(system, tmp_path, "--max-iters 2 --first-step 0.2 --cmd 'lrtools run'", "jobs")
        == history
    )
    assert (tmp_path / "t/margin.png").exists() and (tmp_path / "t/dev_eer.png").exists()

    cli("score-transformed", ubm, "t", feats, "all.tsv")
    eer = json.loads(cli("eval-eer --json all.tsv", system / "data/dev/utt2lang").stdout)["eer"]
    assert (
        eer == pytest.approx(min(float(row["dev_eer"]) for row in history))
        and history[0]["chosen"] == "0"
    )

    cli("acc-stats --transform t/fra.transform", ubm, feats, "s.ark")
    cli("map-adapt", ubm, "s.ark", "v.ark")
    cli("score t/fra.svm v.ark fra.tsv")
    assert_allclose(
        read_scores(tmp_path / "fra.tsv").values[:, 0],
        read_scores(tmp_path / "all.tsv").values[:, 1],
        atol=1e-5,
    )
    assert "different feature transforms" in cli("score t/deu.svm v.ark x.tsv", status=1).stderr
    shutil.copy(tmp_path / "t/fra.transform", tmp_path / "t/deu.transform")
    assert "deu.svm" in cli("score-transformed", ubm, "t", feats, "x.tsv", status=1).stderr
