import json
import subprocess
from collections import Counter

import numpy as np
import pytest
import soundfile
from helpers import DEMO, ROOT, demo_rows, write_manifest
from numpy.testing import assert_allclose

import lrtools
from lrtools.answers.model import read_contents
from lrtools.answers.scorer import Scorer, Waiting
from lrtools.corpora.clip import make_clip
from lrtools.formats.scores import read_scores
from lrtools.formats.shipped import preset_names, read_preset
from lrtools.subsystem.frames import Placement
from lrtools.training.folds import assign_folds
from lrtools.training.plan import limit_hours, plan_pieces

THREE = [row for row in demo_rows() if row["language"] in ("deu", "fra", "tur")]


def test_what_train_leaves_opens_with_the_small_commands_and_packs_again(cli, system, tmp_path):
    (tmp_path / "p.toml").write_text(
        '[[subsystem]]\nname = "a"\nubm.num-components = 16\nsupervector.kernel = "gumi"'
    )
    cli("train --preset p.toml --work-dir w", system / "data/train", "m.model")
    own = tmp_path / "w/subsystems/a"
    cli("compute-sdc --config p.toml", system / "data/eval", "f.ark")
    cli("acc-stats --second-order", own / "final.ubm", "f.ark", "s.ark")
    cli("map-adapt --config p.toml", own / "final.ubm", "s.ark", "v.ark")
    cli("score", own / "final.svm", "v.ark", "scores.tsv")
    scorer = Scorer(read_contents(tmp_path / "m.model"), Placement())
    expected = read_scores(tmp_path / "scores.tsv")
    paths = dict(line.split() for line in (system / "data/eval/wav.scp").read_text().splitlines())
    for key, row in zip(expected.utterances, expected.values, strict=True):
        signal = scorer.prepare([soundfile.read(paths[key], dtype="float32")[0]])
        if isinstance(signal, Waiting):
            assert_allclose(scorer.score_windows([signal.signal]).scores[0, 0], row, atol=2e-3)

    cli("pack-model w/calibration/final.cal", own / "final.svm", own / "final.ubm", "packed")
    clip = soundfile.read(paths[key])[0][:24000]
    packed, trained = (lrtools.load_model(tmp_path / name) for name in ("packed", "m.model"))
    # `train` is more cautious than the calibration that it leaves, but ranks the same.
    ranks = [list(one.identify(clip, 8000).probabilities) for one in (packed, trained)]
    assert ranks[0] == ranks[1]
    missing = cli("pack-model w/calibration/final.cal", own / "final.svm", "x", status=1)
    assert "the UBM that" in missing.stderr


def test_the_forecast_holds_on_the_eval_speakers(cli, model):
    expected = lrtools.load_model(model).expected
    figures = json.loads(cli("evaluate --json", model, DEMO / "manifest.tsv").stdout)
    assert figures["utterances"] == 90 and figures["accuracy"] > 0.8
    assert figures["accuracy"] == pytest.approx(expected["accuracy"], abs=0.1)
    assert figures["accuracy"] == pytest.approx(figures["mean_top_probability"], abs=0.08)
    assert (
        expected["intervals"]["accuracy"][0]
        < expected["accuracy"]
        < expected["intervals"]["accuracy"][1]
    )


def test_made_up_labels_over_speakers_come_out_as_chance(tmp_path):
    """One labelling of 22 voices can be learnable by luck, so the claim is about several."""
    rows = [row | {"split": "train"} for row in demo_rows() if row["language"] == "deu"]
    voices = sorted({row["speaker"] for row in rows})
    forecasts, stated = [], []
    for seed in range(6):
        shuffled = np.random.default_rng(seed).permutation(voices).tolist()
        relabelled = [row | {"language": "xy"[shuffled.index(row["speaker"]) % 2]} for row in rows]
        write_manifest(tmp_path / "m.tsv", relabelled)
        model = lrtools.train(tmp_path / "m.tsv", tmp_path / f"{seed}.model", preset="fast")
        forecasts.append(model.expected["accuracy"])
        stated += [max(model.identify(row["path"]).probabilities.values()) for row in THREE[-20:]]
    assert np.mean(forecasts) == pytest.approx(0.5, abs=0.12)
    assert min(forecasts) > 0.25
    assert np.mean(stated) < 0.65


@pytest.mark.parametrize("preset", sorted(set(preset_names()) - {"fast", "neural"}))
def test_every_preset_learns(tmp_path, preset):
    write_manifest(tmp_path / "m.tsv", THREE)
    model = lrtools.train(tmp_path / "m.tsv", tmp_path / "m.model", preset=preset)
    assert (
        np.mean(
            [
                model.identify(r["path"]).language == r["language"]
                for r in THREE
                if r["split"] == "eval"
            ]
        )
        > 0.7
    )


def test_eval_rows_are_never_read_and_a_second_run_resumes(cli, tmp_path):
    write_manifest(
        tmp_path / "m.tsv",
        [
            row | {"path": f"absent{n}.wav"} if row["split"] == "eval" else row
            for n, row in enumerate(THREE)
        ],
    )
    (tmp_path / "p.toml").write_text(
        'augment = ["speed0.9"]\n[[subsystem]]\nname = "a"\nclassifiers = ["gaussian", "svm"]\nubm.num-components = 8'
    )
    assert "of memory" in cli("train --preset p.toml --work-dir work m.tsv first").stderr
    assert (
        "classifiers: up to date"
        in cli("train --preset p.toml --work-dir work m.tsv second").stderr
    )
    cli("train --preset p.toml --num-threads 3 m.tsv third")
    assert len({(tmp_path / name).read_bytes() for name in ("first", "second", "third")}) == 1
    assert not list(tmp_path.glob(".*"))


@pytest.mark.parametrize(
    ("speaker", "reason"),
    [
        (lambda row: "", "does not name its speakers"),
        (lambda row: row["language"], "too few speakers"),
    ],
)
def test_without_enough_speakers_no_error_is_promised(cli, tmp_path, speaker, reason):
    write_manifest(tmp_path / "m.tsv", [row | {"speaker": speaker(row)} for row in THREE[::3]])
    printed = cli("train --preset fast m.tsv m.model").stdout
    assert reason in printed and "%" not in printed[printed.index("The error to expect") :]
    assert "accuracy" not in printed


@pytest.mark.parametrize(
    ("options", "rows", "message"),
    [
        ("--preset none", THREE, "there is no preset 'none'"),
        ("--preset p.toml", THREE, "unknown field `num_components`"),
        ("--preset fast", THREE[:9], "give at least two"),
        ("--preset fast", THREE[:9] + THREE[70:71], "fewer than two clips with speech for fra"),
    ],
)
def test_what_cannot_be_trained_is_named(cli, tmp_path, options, rows, message):
    write_manifest(tmp_path / "m.tsv", rows)
    (tmp_path / "p.toml").write_text('[[subsystem]]\nname = "a"\nubm.num_components = 8')
    assert message in cli(f"train {options} m.tsv m.model", status=1).stderr
    assert not (tmp_path / "m.model").exists()


def test_out_of_set_data_teach_none_of_these(cli, tmp_path):
    others = [row for row in demo_rows() if row["language"] in ("eng", "rus")]
    write_manifest(tmp_path / "m.tsv", THREE)
    write_manifest(tmp_path / "others.tsv", others)
    model = lrtools.train(
        tmp_path / "m.tsv", tmp_path / "m.model", preset="fast", out_of_set=tmp_path / "others.tsv"
    )
    unseen = [row["path"] for row in others if row["split"] == "eval"]
    assert np.mean([model.identify(path).status == "none of these" for path in unseen]) > 0.6
    assert model.identify(unseen[0], languages=model.languages).status == "ok"
    figures = json.loads(cli("evaluate --json --out-of-set others.tsv m.model m.tsv").stdout)
    assert figures["open_set"]["utterances"] == 75 and figures["open_set"]["cavg"] < 0.15


def test_a_huge_corpus_is_sampled_evenly_by_language_and_speaker():
    calls = {"big": 3000, "middle": 900, "tiny": 1}
    clips = [
        make_clip(f"/{name}{n}.wav", "/", name, f"{name}{n % 60 if n % 2 else 0}")
        for name, count in calls.items()
        for n in range(count)
    ]
    plan = plan_pieces(clips, {clip.key: 1800.0 for clip in clips}, read_preset("fast"), seed=0)
    pieces = [piece for own in limit_hours(plan, 10).values() for piece in own]
    hours = Counter()
    for piece in pieces:
        hours[piece.clip.language] += piece.seconds / 3600
    assert hours == pytest.approx({"big": 4.75, "middle": 4.75, "tiny": 0.5}, abs=0.02)
    assert (
        np.ptp(list(Counter(p.clip.speaker for p in pieces if p.clip.language == "big").values()))
        <= 1
    )
    assert [copy.seconds for copy in pieces[0].copies] == [3, 10, 36, 3, 10]
    folds, _ = assign_folds([p.clip for p in pieces if p.clip.language != "tiny"], {}, seed=0)
    assert len(set(zip(folds, (p.clip.speaker for p in pieces), strict=False))) == 62


def test_the_wheel_works_away_from_the_checkout(tmp_path):
    def run(*command, **options):
        return subprocess.run(
            command, cwd=tmp_path, check=True, capture_output=True, text=True, **options
        ).stdout

    run("pip", "install", "--quiet", "--no-deps", "--target", "site", ROOT)
    write_manifest(tmp_path / "m.tsv", THREE[::2])
    script = """
        export PYTHONPATH=$PWD/site && python -c 'import lrtools; print(lrtools.__file__)'
        lrtools train --preset fast m.tsv m.model && lrtools identify m.model "$1"
        lrtools copy-recipe demo mine && mine/run.sh --stop-stage 1
    """
    printed = run("bash", "-ec", script, "bash", THREE[0]["path"])
    assert (
        "site/lrtools" in printed
        and "deu " in printed
        and (tmp_path / "mine/data/dev/wav.scp").exists()
    )


def test_evaluating_on_the_training_audio_is_flagged(cli, model):
    figures = json.loads(cli("evaluate -q --json --split dev", model, DEMO).stdout)
    # The detector finds no speech in eng/david_1, so that clip was not trained on.
    assert "89 of these 90" in figures["warning"]
    assert "warning" not in json.loads(cli("evaluate --json", model, DEMO).stdout)


def test_unbalanced_languages_do_not_tilt_the_answers(tmp_path):
    """One language has nine times the clips. On speech in none of them, no answer dominates."""
    everything = [row | {"split": "train"} for row in THREE]
    write_manifest(
        tmp_path / "m.tsv",
        [row for n, row in enumerate(everything) if row["language"] == "deu" or n % 9 == 0],
    )
    model = lrtools.train(tmp_path / "m.tsv", tmp_path / "m.model", preset="fast")
    strangers = [
        row["path"] for row in demo_rows("eval") if row["language"] in ("eng", "rus", "spa")
    ]
    assert np.mean([model.identify(path).probabilities["deu"] for path in strangers]) < 0.5
