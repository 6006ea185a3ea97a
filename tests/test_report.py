import re
from dataclasses import replace

import numpy as np
import pytest
import soundfile

from lrtools.evaluation.of_scores import assess_systems
from lrtools.metrics.outcome import Outcome
from lrtools.report import plots
from lrtools.report.det import draw_det_by_group
from lrtools.report.display import format_table
from lrtools.report.style import save
from lrtools.scores.calibration.llr import detection_llrs
from lrtools.utterance import Recording, Utterance


def made_up_outcome(rng, languages, count=60, separation=1.5):
    labels = np.arange(count) % len(languages)
    evidence = rng.standard_normal((count, len(languages)))
    evidence += separation * np.eye(len(languages))[labels]
    keys = np.array([f"u{index}" for index in range(count)], object)
    groups = np.array(["3", "30"], object)[np.arange(count) * 2 // count]
    truths = np.array(languages, object)[labels]
    return Outcome("mine", languages, keys, truths, detection_llrs(evidence), groups)


def assert_nothing_is_cut_off(figure):
    figure.draw_without_rendering()
    drawn, (width, height) = figure.get_tightbbox(), figure.get_size_inches()
    assert min(drawn.x0, drawn.y0) >= 0 and drawn.x1 <= width and drawn.y1 <= height


@pytest.mark.parametrize("count", [2, 6, 125])
def test_the_confusion_matrix_keeps_its_labels(rng, count):
    languages = ["a rather long name of a language", *(f"l{index}" for index in range(1, count))]
    assert_nothing_is_cut_off(plots.draw_confusion(made_up_outcome(rng, languages, 250)))


@pytest.mark.parametrize("separation", [0, 3.5, 50])
def test_det_axes_fit_the_marked_points(rng, separation):
    outcome = made_up_outcome(rng, ["a", "b", "c"], 3000, separation)
    figure = draw_det_by_group([outcome, replace(outcome, name="_other")])
    assert_nothing_is_cut_off(figure)
    assert [axes.get_title() for axes in figure.axes] == ["3 s", "30 s"]
    assert [text.get_text() for text in figure.legends[0].texts][:2] == ["mine", "_other"]
    if separation < 50:
        low, high = figure.axes[0].get_xlim()
        points = [line.get_xydata() for line in figure.axes[0].lines if line.get_marker() == "o"]
        assert len(points) == 2 and low < np.min(points) and np.max(points) < high < low + 3


@pytest.mark.filterwarnings("error")
def test_labels_in_other_scripts_give_no_raw_warning(rng, tmp_path, caplog):
    figure = plots.draw_confusion(made_up_outcome(rng, ["हिन्दी", "中文", "\U000f0000"]))
    save(figure, tmp_path / "plot.png")
    assert caplog.text.count("install a font") == 1
    assert format_table([["中文", "1"], ["abcd", "2"]]) == "中文  1\nabcd  2"


def test_mistakes_have_players_and_the_page_holds_no_audio(rng, tmp_path):
    soundfile.write(tmp_path / "call.flac", 0.1 * rng.standard_normal(40 * 8000), 8000)
    outcome = made_up_outcome(rng, ["a", "b"], 40, separation=1)
    recording = Recording(str(tmp_path / "call.flac"))
    audio = [Utterance(f"u{index}", recording, index, index + 1) for index in range(40)]
    (tmp_path / "my #1_audio").mkdir()
    (tmp_path / "my #1_audio/mistake-20.wav").touch()
    outcome = replace(outcome, audio=np.array(audio, object))
    figures = assess_systems([outcome], report=str(tmp_path / "my #1.html"))

    page = (tmp_path / "my #1.html").read_text()
    sources = re.findall(r'<audio [^>]*src="my%20%231_audio/([^"]+)"', page)
    assert len(sources) == round(40 * (1 - figures["accuracy"])) > 0 and "data:audio" not in page
    assert sorted(path.name for path in (tmp_path / "my #1_audio").iterdir()) == sources
    assert soundfile.info(tmp_path / "my #1_audio" / sources[0]).duration == pytest.approx(1)
    assert "<td>3 s</td>" in page and "group 3" not in page
