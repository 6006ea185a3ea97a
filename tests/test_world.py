"""The ready-made models, and the codes and names of their languages."""

import json

import pytest
from whisper_helpers import require_download

import lrtools
from lrtools.answers.model import read_contents
from lrtools.formats.shipped import READY_MADE, find_background, find_model
from lrtools.languages import english_name, find_language


@pytest.mark.parametrize("name", READY_MADE)
def test_a_ready_made_model_is_small_closed_and_described(cli, name):
    contents = read_contents(name)
    assert find_model(name).stat().st_size <= 6e6 and not contents.has_other
    assert {"cmn", "yue", "jav", "kab", "sqi"} < set(contents.languages) and len(
        contents.languages
    ) == 130
    assert find_background(contents.subsystems[0].frames.settings.digest)
    described = json.loads(cli("info --json", name).stdout)
    assert (
        described["languages"]["deu"] == "German"
        and described["accuracy"]
        and described["made from"]
    )


def test_a_ready_made_model_knows_real_speech(cli, speech):
    require_download("openai/whisper-base")
    clip = sorted((speech.parent / "speech-wide/voxlingua/fra").glob("*.opus"))[0]
    assert json.loads(cli("identify --json world-fast", clip).stdout)["language"] == "fra"


def test_audio_in_place_of_the_model_shows_the_command():
    with pytest.raises(lrtools.LrtoolsError, match=r"lrtools identify world 'my call\.wav'"):
        lrtools.load_model("my call.wav")


def test_any_code_of_a_language_finds_its_label():
    labels = ["cmn", "deu", "nor", "nno", "yue", "my label"]
    found = [
        find_language(code, labels)
        for code in ("zh", "DE", "ger", "nb", "nn", "My Label", "en", "?")
    ]
    assert found == ["cmn", "deu", "deu", "nor", "nno", "my label", None, None]
    assert find_language("en", ["eng", "en-US"]) is None and english_name("yue") == "Cantonese"
