import numpy as np
import pytest
import scipy.signal
import soxr
from helpers import demo_speech

from lrtools.audio.augment import augment
from lrtools.errors import LrtoolsError


def snr(clean, changed):
    return 20 * np.log10(clean.std() / (changed - clean).std())


def test_augmentations_do_what_they_say(rng):
    samples = rng.standard_normal(40000).astype(np.float32)
    assert len(augment(samples, 8000, "speed1.25", "u", 0)) == 32000
    assert np.array_equal(augment(samples, 8000, "middle3", "u", 0), samples[8000:32000])
    assert np.array_equal(augment(samples, 8000, "middle10", "u", 0), samples)
    added = augment(samples, 8000, "noise10", "u", 0) - samples
    assert 20 * np.log10(samples.std() / added.std()) == pytest.approx(10, abs=0.01)
    hertz, power = scipy.signal.welch(augment(samples, 8000, "telephone", "u", 0), 8000)
    assert (
        power[(hertz < 180) | (hertz > 3600)].max()
        < 1e-2 * power[(hertz > 400) & (hertz < 3200)].min()
    )


def test_a_low_pass_removes_only_the_top(rng):
    samples = rng.standard_normal(40000).astype(np.float32)
    hertz, power = scipy.signal.welch(augment(samples, 8000, "lowpass2000", "u", 0), 8000)
    assert power[hertz > 2200].max() < 1e-3 * power[(hertz > 100) & (hertz < 1800)].min()


@pytest.mark.parametrize("seconds", [0.3, 0.9])
def test_a_room_has_its_reverberation_time(seconds):
    response = augment(np.eye(1, 16000, dtype="f4")[0], 8000, f"room{seconds}", "u", 0)
    decay = 10 * np.log10(np.cumsum(response[:0:-1] ** 2)[::-1] + 1e-30)  # Schroeder's integral
    from_5_to_35_db = np.count_nonzero((decay < decay[0] - 5) & (decay > decay[0] - 35))
    assert 2 * from_5_to_35_db / 8000 == pytest.approx(seconds, rel=0.1)


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize("codec, low", [("mp3", 8), ("opus", 6), ("aac", 8), ("g726", 16)])
def test_codecs_keep_the_timing_and_lose_more_at_low_rates(codec, low, rate):
    clean = soxr.resample(demo_speech("deu", 1), 8000, rate) * 1e-3
    coarse, fine = (augment(clean, rate, f"{codec}-{kbit}k", "u", 0) for kbit in (low, 40))
    assert 0 < snr(clean, coarse) < snr(clean, fine) - 2
    assert snr(clean, fine) > 12


def test_one_key_draws_one_room_for_any_length(rng):
    impulse = np.eye(1, 16000, dtype="f4")[0]
    spec = "noise90+room0.4+microphone"
    long, short = (augment(impulse[:count], 8000, spec, "ann", 0) for count in (16000, 9000))
    assert snr(long[:9000], short) > 40
    assert snr(long, augment(impulse, 8000, spec, "bob", 0)) < 10


@pytest.mark.parametrize("rate", [4000, 8000, 22050])
def test_channels_differ_by_key_and_take_any_samples(rate):
    speech = demo_speech("fra", 1)[:6000]
    for samples in speech[:0], speech[:1], np.zeros(500, "f4"), speech:
        copies = np.array([augment(samples, rate, "channel", str(key), 0) for key in range(12)])
        assert copies.shape == (12, len(samples)) and np.isfinite(copies).all()
    assert len(np.unique(copies, axis=0)) == 12
    assert np.array_equal(copies[3], augment(speech, rate, "middle9+channel", "3", 0))


@pytest.mark.parametrize("spec", ["room", "room9", "speed3", "mp3-9k", "flac-8k", "noise5+", ""])
def test_a_wrong_change_is_named(spec):
    with pytest.raises(LrtoolsError, match="; use "):
        augment(np.ones(9, "f4"), 8000, spec, "u", 0)
