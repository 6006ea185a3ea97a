"""Models on an encoder: the default preset, and the class `other`."""

import numpy as np
import pytest
from helpers import DEMO, demo_rows, demo_speech, write_manifest
from whisper_helpers import TINY, require_download

import lrtools
from lrtools.answers.model import read_contents
from lrtools.formats import hub
from lrtools.formats.shipped import read_preset
from lrtools.scores import unknown

TAUGHT = ("deu", "spa")


def manifest_of(path, languages, step):
    """With paths below its own folder, so that the keys, which seed training, never change."""
    audio = path.with_suffix(".audio")
    audio.symlink_to(DEMO)
    rows = [row for row in demo_rows("train", audio) if row["language"] in languages]
    write_manifest(path, rows[::step])
    return path


@pytest.fixture(scope="module")
def neural(tmp_path_factory):
    require_download(TINY)
    folder = tmp_path_factory.mktemp("neural")
    lrtools.train(manifest_of(folder / "m.tsv", TAUGHT, 3), folder / "m", encoder=TINY)
    return folder / "m"


def test_the_default_is_the_neural_preset_on_whisper_small():
    assert read_preset("default") == read_preset("neural")
    assert {one.encoder.encoder for one in read_preset("default").subsystem} == {
        "openai/whisper-small"
    }


def test_with_no_network_the_error_names_the_fast_preset(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("HF_HOME", str(tmp_path / "empty"))
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    manifest_of(tmp_path / "m.tsv", TAUGHT, 10)
    assert "--preset fast" in cli("train m.tsv m", status=1).stderr


def test_a_model_pins_its_encoder_and_hears_the_full_band(neural):
    contents = read_contents(neural)
    sources = [one.frames for one in contents.subsystems] + contents.reference_sources
    pinned = {(one.settings.digest, one.settings.sample_rate) for one in sources}
    assert pinned == {(hub.RELEASES[TINY].digest, 16000)} and contents.sample_rate == 16000


def test_other_is_likelier_for_an_unknown_language_unless_the_set_is_closed(neural):
    model = lrtools.load_model(neural)
    answers = {name: model.identify(demo_speech(name), 8000) for name in (*TAUGHT, "fra")}
    assert [answers[name].language for name in TAUGHT] == list(TAUGHT) == list(model.languages)
    assert answers["fra"].probabilities["other"] > max(
        answers[name].probabilities["other"] for name in TAUGHT
    )
    closed, opened = (
        model.identify(demo_speech("fra"), 8000, languages=TAUGHT).probabilities,
        answers["fra"].probabilities,
    )
    assert closed == pytest.approx({name: opened[name] / (1 - opened["other"]) for name in TAUGHT})
    assert model.identify(np.zeros(8000), 8000).status == "no speech"
    assert model.segments(demo_speech("spa"), 8000)[0].language == "spa"


def test_out_of_set_data_feed_the_same_class(tmp_path):
    require_download(TINY)
    corpus, others = (
        manifest_of(tmp_path / "m.tsv", TAUGHT, 6),
        manifest_of(tmp_path / "o.tsv", ["tur"], 6),
    )
    model = lrtools.train(corpus, tmp_path / "m", encoder=TINY, out_of_set=others)
    answer = model.identify(demo_speech("tur"), 8000)
    assert answer.status == "none of these" and set(answer.probabilities) == {*TAUGHT, "other"}


def test_adapt_adds_a_language_and_keeps_other(neural, cli, tmp_path):
    cli("adapt", neural, manifest_of(tmp_path / "new.tsv", ["fra"], 1), "adapted")
    model = lrtools.load_model(tmp_path / "adapted")
    for language in (*TAUGHT, "fra"):
        paths = [row["path"] for row in demo_rows("eval") if row["language"] == language]
        answers = [model.identify(path) for path in paths]
        assert np.mean([answer.language == language for answer in answers]) >= 0.7
        assert set(answers[0].probabilities) == {*TAUGHT, "fra", "other"}


def test_doubt_comes_long_before_rejection():
    evidence = np.linspace(-30, 30, 601)
    odds = np.exp(unknown.log_odds_of_unknown(evidence[:, None], np.ones(1)))
    expected = 0.2 / (1 + np.exp(evidence)) + 0.8 / (1 + np.exp(evidence + 5.5))
    assert odds / (1 + odds) == pytest.approx(expected)
    assert evidence[odds > 1 / 9].max() > evidence[odds > 1].max() + 3
