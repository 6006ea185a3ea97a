import tracemalloc

import numpy as np
import pytest
import soundfile
import soxr
from helpers import demo_rows, demo_speech, load_table, write_list
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from lrtools.answers.listening import Listener, listen
from lrtools.formats.record import read_lineage, require_same_lineage
from lrtools.frames.cepstra import mel_filterbank, telephone_band
from lrtools.frames.front_end import FrontEnd, Signal
from lrtools.frames.vad import energy, network
from lrtools.frames.vad.detection import SpeechTracker
from lrtools.settings.front_end import FrontEndSettings

RATE = 8000


def tune(seconds):
    """Plucked notes over a bass line, from a seeded generator."""
    rng, times = np.random.default_rng(0), np.arange(RATE // 4) / RATE

    def note(hertz):
        partials = sum(np.sin(2 * np.pi * k * hertz * times) / k for k in range(1, 6))
        return partials * np.exp(-12 * times)

    steps = rng.choice([0, 2, 4, 7, 9, 12], (4 * seconds, 2))
    notes = [note(330 * 2 ** (a / 12)) + note(110 * 2 ** (b / 12)) for a, b in steps]
    return 0.1 * np.concatenate(notes).astype(np.float32)


def speech_in(samples, detector="trained", rate=RATE):
    return Signal(samples, rate, detector).speech


def energies_of(samples, rate=RATE):
    return FrontEnd.build(telephone_band(rate)).energies([samples])


@pytest.fixture(scope="module")
def call():
    """Ten seconds of music, a caller, and five more of music."""
    return np.concatenate([tune(10), demo_speech("eng"), tune(5)])


@pytest.fixture
def network_runs(monkeypatch):
    """The number of frames in each run of the network."""
    runs, log_odds = [], network.log_odds
    monkeypatch.setattr(
        network, "log_odds", lambda e, rate: runs.append(len(e)) or log_odds(e, rate)
    )
    return runs


def test_the_network_drops_music_that_the_energy_rule_keeps(call):
    assert len(speech_in(tune(10), "energy")) > 300
    found = speech_in(call)
    assert found[0] > 985 and found[-1] < len(call) // 80 - 485
    assert len(found) > 0.85 * len(speech_in(demo_speech("eng"), "energy"))


def test_every_demo_voice_passes():
    for row in demo_rows("eval"):
        samples = soundfile.read(row["path"], dtype="float32")[0]
        assert len(speech_in(samples)) > 0.8 * len(speech_in(samples, "energy")), row["path"]


def test_speech_over_music_is_kept():
    speech = demo_speech("fra")
    music = np.resize(tune(10), len(speech))
    mixed = speech + music * (speech.std() / music.std() * 10 ** (-10 / 20))
    assert np.isin(speech_in(speech), speech_in(mixed)).mean() > 0.75


def test_loud_music_does_not_hide_a_quiet_caller():
    speech = demo_speech("deu")
    found = speech_in(np.concatenate([10 * tune(10), np.zeros(RATE, "f4"), speech / 100]))
    assert len(found) > 0.9 * len(speech_in(speech))


@pytest.mark.parametrize("gain", [1e-5, 32768])
def test_the_level_changes_nothing(call, gain):
    assert_array_equal(speech_in(call * gain), speech_in(call))


@pytest.mark.parametrize("rate", [4000, 6000, 11025, 16000, 44100])
def test_any_sample_rate_gives_the_same_speech(call, rate):
    found, expected = speech_in(soxr.resample(call, RATE, rate), rate=rate), speech_in(call)
    assert len(np.setxor1d(found, expected)) < 0.15 * len(expected)


@pytest.mark.parametrize("count", [0, 1, 160, 239, 240, 480, 8000])
def test_short_or_silent_audio_has_no_speech(count):
    for samples in np.zeros(count, "f4"), demo_speech("eng")[4000:][: min(count, 480)]:
        assert not len(speech_in(samples))
        with listen([samples], RATE, "trained", 1) as heard:
            assert not len(heard.kept)


def test_the_network_is_a_stack_of_convolutions(call):
    """Against a loop over steps and taps."""
    energies = energies_of(call[70000:100000])
    with np.load(network.WEIGHTS) as stored:
        arrays = {name: array.astype(float) for name, array in stored.items()}
    hidden = network.step_features(energies)
    for layer, taps in enumerate(network.TAPS):
        outputs = np.tile(arrays[f"bias{layer}"], (len(hidden), 1))
        for tap, matrix in zip(taps, np.split(arrays[f"weight{layer}"], 3), strict=True):
            for step in range(max(0, -tap), min(len(hidden), len(hidden) - tap)):
                outputs[step] += hidden[step + tap] @ matrix
        hidden = outputs.clip(min=0) + (hidden if layer else 0)
    expected = hidden @ arrays["output_weight"] + arrays["output_bias"]
    assert_allclose(network.log_odds(energies, RATE), expected, atol=1e-2)


@pytest.mark.parametrize("rate", network.STORED_RATES)
def test_the_stored_filterbanks_are_current(rate):
    assert_array_equal(network.band_filterbank(rate), mel_filterbank(telephone_band(rate)))


@settings(max_examples=10, deadline=None)
@given(cuts=st.lists(st.integers(0, 9500), max_size=12))
def test_a_stream_gives_what_the_whole_recording_gives(call, cuts):
    energies = np.resize(energies_of(call), (9500, 24))
    tracker = SpeechTracker(RATE, "trained")
    for part in np.split(energies, sorted(cuts)):
        tracker.feed(part)
        tracker.speech()
    passed = network.verdicts(energies, RATE)
    assert_array_equal(tracker.passed(), passed)
    assert_array_equal(
        tracker.speech(), energy.speech_frames(energy.active_levels(energies), passed)
    )


def test_the_work_per_chunk_does_not_grow(call, network_runs):
    listener = Listener(RATE, "trained")
    for chunk in np.resize(call, (60, RATE)):
        listener.feed(chunk)
        listener.heard(since=max(0, listener.num_frames - 300))
    listener.close()
    assert len(network_runs) == 60
    assert max(network_runs) <= 100 + network.LOOK_BACK + network.LOOK_AHEAD + network.STEP


def test_a_long_recording_takes_little_memory(call):
    energies, tracker = energies_of(call), SpeechTracker(RATE, "trained")
    tracemalloc.start()
    for _ in range(180_000 // len(energies)):  # Half an hour, whose energies are 17 MB
        tracker.feed(energies)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10e6


def test_the_network_runs_once_for_all_front_ends_and_speeds(call, network_runs):
    others = (
        FrontEndSettings(speed_spread=0.1, pitch=True),
        FrontEndSettings(num_mel_bins=40, sample_rate=16000),
    )
    signal = Signal(call, RATE, "trained")
    counts = [len(signal.features(FrontEnd.build(settings))) for settings in others]
    assert_allclose(counts, [3 * len(signal.speech), len(signal.speech)], rtol=0.1)
    assert len(network_runs) == 1


def test_max_speech_does_not_count_music_and_margins_do_not_bring_it_back(call):
    with listen(np.array_split(call, 40), RATE, "trained", 2) as heard:
        assert len(heard.kept) == 200 and heard.kept[0] > 985
    with listen([call], RATE, "trained", None) as heard:
        for whole_seconds in 0, 30:
            found = heard.signal(heard.kept, whole_seconds).speech
            assert len(found) == pytest.approx(len(heard.kept), abs=10)


def test_spans_reach_into_a_pause_but_not_into_music():
    speech = demo_speech("eng", 1)
    first, last = speech_in(speech, "energy")[[0, -1]]
    samples = np.concatenate([30 * tune(5), speech[80 * first : 80 * last], np.zeros(RATE, "f4")])
    signal = Signal(samples, RATE, "trained")
    spans = signal.spans(50)
    assert spans[0, 0] > signal.speech[0] - 15
    assert spans[-1, 1] == signal.speech[-1] + 51


def test_compute_sdc_drops_music_unless_the_energy_rule_is_asked_for(cli, tmp_path):
    soundfile.write(tmp_path / "tune.wav", tune(5), RATE)
    write_list(tmp_path / "wav.scp", {"tune": "tune.wav"})
    assert "tune has no speech" in cli("compute-sdc wav.scp trained.ark").stderr
    cli("compute-sdc --detector energy wav.scp energy.ark")
    assert len(load_table(tmp_path / "energy.ark")["tune"]) > 150
    trained, by_energy = (read_lineage(tmp_path / name) for name in ("trained.ark", "energy.ark"))
    assert (trained["detector"], by_energy["detector"]) == ("trained", "energy")
    require_same_lineage("trained.ark", trained, "energy.ark", by_energy)
