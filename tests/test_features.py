import numpy as np
import pytest
import python_speech_features as psf
import scipy.signal
import soundfile
from helpers import demo_speech, load_table, write_list
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.fft import dct

from lrtools.frames import pitch
from lrtools.frames.cepstra import cosine_basis, rasta
from lrtools.frames.deltas import shifted_deltas, trajectories
from lrtools.frames.front_end import FrontEnd, Signal
from lrtools.settings.front_end import FrontEndSettings

DEFAULT = FrontEnd.build(FrontEndSettings())
SECONDS = np.arange(5 * 8000) / 8000


def tone(*frequencies):
    return sum(0.2 * np.sin(2 * np.pi * hertz * SECONDS) for hertz in frequencies)


def kept(samples):
    return Signal(samples.astype(np.float32), 8000, "energy").speech


def test_cepstra_agree_with_python_speech_features():
    samples = demo_speech("deu")
    settings = FrontEndSettings(sdc="13-1-3-0", vad=False, cmvn=False, rasta=False)
    ours = FrontEnd.build(settings)([samples], "energy")
    theirs = psf.mfcc(
        samples - samples.mean(), 8000, winlen=0.02, numcep=13, nfilt=24, nfft=256, lowfreq=100,
        highfreq=3800, appendEnergy=False, winfunc=np.hamming,
    )  # fmt: skip
    assert len(ours) == 1 + (len(samples) - 160) // 80
    assert_allclose(ours, theirs[: len(ours)], atol=2e-3)


@given(st.lists(st.integers(0, 20000), max_size=6))
def test_blocks_of_any_size_give_the_same_frames(cuts):
    samples = np.tile(np.float32([1, -1, 0.3, -0.3, 0.7, -0.7]), 3400) * np.linspace(
        0.1, 1, 20400, dtype="f4"
    )
    whole = DEFAULT.energies([samples])
    pieces = DEFAULT.energies(np.split(samples, sorted(cuts)))
    assert_allclose(pieces[1:], whole[1:], rtol=1e-2, atol=1e-4)


def test_rasta_is_the_published_filter(rng):
    frames = rng.standard_normal((3000, 4)).astype(np.float32)
    expected = scipy.signal.lfilter([0.2, 0.1, 0, -0.1, -0.2], [1, -0.98], frames, axis=0)
    assert_allclose(rasta(frames, np.zeros(4, np.float32)), expected, atol=1e-4)


def test_deltas_are_kaldis():
    squares, every = np.arange(6.0)[:, None] ** 2, np.arange(6)
    assert_allclose(
        shifted_deltas(squares, 1, 3, 2, every).T[1:],
        [[0.5, 2, 4, 6, 8, 4.5], [6, 8, 4.5, 0, 0, 0]],
    )
    assert_allclose(shifted_deltas(squares, 2, 3, 1, every)[:, 1], [0.9, 2.2, 4, 6, 5.8, 4.1])


def test_sdc_agrees_with_kaldis_output(samples):
    expected = load_table(samples / "kaldi" / "sdc_7-1-3-7.ark")
    for key, cepstra in load_table(samples / "kaldi" / "mfcc.ark").items():
        assert_allclose(
            shifted_deltas(cepstra, 1, 3, 7, np.arange(len(cepstra))), expected[key], atol=1e-5
        )


def test_trajectories_are_the_dct_of_each_window(rng):
    cepstra = rng.standard_normal((50, 3)).astype(np.float32)
    ours = trajectories(cepstra, cosine_basis(13, 5), np.array([20]))
    assert_allclose(ours[0], dct(cepstra[14:27], axis=0, norm="ortho")[:5].ravel(), atol=1e-5)


def test_deltas_do_not_span_the_gaps_between_speech():
    samples = np.concatenate([demo_speech("deu", 1), np.zeros(16000, "f4"), demo_speech("fra", 1)])
    some, every = (
        FrontEnd.build(FrontEndSettings(vad=vad, cmvn=False, rasta=False))([samples], "energy")
        for vad in (True, False)
    )
    assert len(some) < len(every) - 150
    assert_allclose(some, every[kept(samples)])


@pytest.mark.parametrize("change", [lambda x: 1e-4 * x, lambda x: 32768 * x, lambda x: x + 0.3])
def test_level_and_offset_change_nothing(change):
    samples = demo_speech("spa")
    assert_allclose(DEFAULT([change(samples)], "energy"), DEFAULT([samples], "energy"), atol=2e-3)


def test_speech_is_normalised():
    frames = DEFAULT([demo_speech("spa")], "energy")
    assert frames.shape[1] == 56
    assert_allclose([frames.mean(axis=0), frames.std(axis=0) - 1], 0, atol=1e-4)


NOT_SPEECH = {
    "nothing": np.zeros(0),
    "one sample": np.ones(1),
    "silence": np.zeros(40000),
    "offset": np.full(40000, 0.2),
    "hiss": np.random.default_rng(0).standard_normal(40000) * 0.05,
    "tone": tone(1000),
    "ringing": tone(440, 480) * (SECONDS % 3 < 1),
    "British ringing": tone(400, 450) * ((SECONDS % 3 < 0.4) | (abs(SECONDS % 3 - 0.8) < 0.2)),
    "busy": tone(480, 620) * (SECONDS % 1 < 0.5),
    "fast busy": tone(425) * (SECONDS % 0.5 < 0.25),
    "sweep": scipy.signal.chirp(SECONDS, 200, 5, 3000),
}


@pytest.mark.parametrize("name", NOT_SPEECH)
@pytest.mark.parametrize("noise", [0, 1e-3])
def test_no_speech_is_found_in(name, noise, rng):
    samples = NOT_SPEECH[name]
    assert len(kept(samples + noise * rng.standard_normal(len(samples)))) == 0


@pytest.mark.parametrize("name", ["silence", "hiss", "ringing"])
def test_a_long_lead_in_adds_no_speech(name):
    speech = demo_speech("eng")
    found = kept(np.concatenate([np.tile(NOT_SPEECH[name], 8), speech]))
    assert found[0] > 3980
    assert len(found) == pytest.approx(len(kept(speech)), rel=0.1)


@pytest.mark.parametrize("hertz", [70, 120, 210, 350])
def test_pitch_follows_a_planted_glide(hertz):
    truth = hertz * 2 ** (0.15 * np.sin(np.arange(6400) / 1200))
    phase = 2 * np.pi * np.cumsum(truth) / pitch.RATE
    samples = sum(np.sin(k * phase) / k for k in range(1, 5)).astype(np.float32)
    octaves, voicing = pitch.track_pitch(samples, 199)[5:-5].T
    assert_allclose(2**octaves, truth[32::32][5:-5], rtol=0.03)
    assert voicing.min() > 0.7


def test_silence_gives_a_warning_and_an_empty_matrix(cli, tmp_path):
    soundfile.write(tmp_path / "quiet.wav", np.zeros(8000), 8000)
    soundfile.write(tmp_path / "header.wav", np.zeros(0), 8000)
    write_list(tmp_path / "wav.scp", {"quiet": "quiet.wav", "header": "header.wav"})
    assert "quiet has no speech" in cli("compute-sdc wav.scp feats.ark").stderr
    assert [m.shape for m in load_table(tmp_path / "feats.ark").values()] == [(0, 0), (0, 0)]


def test_every_bad_file_is_named_and_nothing_is_written(cli, tmp_path):
    soundfile.write(tmp_path / "good.wav", demo_speech("deu", 1), 8000)
    (tmp_path / "text.wav").write_text("no audio")
    write_list(
        tmp_path / "wav.scp", {"a": "text.wav", "b": "good.wav", "c": "absent.wav", "d": "false |"}
    )
    message = cli("compute-sdc wav.scp feats.ark", status=1).stderr
    assert all(name in message for name in ("text.wav", "absent.wav", "'false'", "--skip-bad"))
    assert not list(tmp_path.glob("*feats*"))
    cli("compute-sdc --skip-bad wav.scp feats.ark")
    assert list(load_table(tmp_path / "feats.ark")) == ["b"]
