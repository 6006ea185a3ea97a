import hashlib
import os
import shutil
import struct
import subprocess

import numpy as np
import pytest
import soundfile
import soxr
from helpers import demo_speech, relative_error
from numpy.testing import assert_allclose, assert_array_equal

from lrtools.audio import sphere
from lrtools.audio.decode import measure, open_sound
from lrtools.audio.utterances import map_utterances, try_to_measure
from lrtools.errors import LrtoolsError
from lrtools.utterance import Recording, Utterance

SPHERE_DIGESTS = {
    "b4917d3e8e7115e4": ["pcm16le_1ch", "pcm16le_1ch_nocoding", "shorten_pcm_1ch"],
    "96a2e96c0d114e2e": ["pcm16be_2ch", "shorten_pcm_2ch"],
    "7af3331e8b6e287a": [
        "ulaw_1ch",
        "ulaw_1ch_hdr2048",
        "ulaw_1ch_mulaw_spelling",
        "shorten_ulaw_1ch",
    ],
    "9be879ad9679155c": ["ulaw_2ch", "shorten_ulaw_2ch"],
    "c6c5607ebe48c218": ["alaw_1ch"],
    "3dab54339e520bb2": ["ulaw_allcodes"],
    "074c6ecaa8119009": ["shorten_ulaw_bitshift"],
    "af86a36d7afa167b": ["shorten_pcm_lpc_2ch"],
}


def decode(path):
    with open_sound(Recording(str(path))) as sound:
        return np.concatenate(list(sound.read(0, None)))


def mono(path, *parts):
    utterances = [Utterance("u", Recording(str(path)), *part) for part in parts or [()]]
    results = map_utterances(lambda _, blocks: np.concatenate(list(blocks)), utterances, 8000, None)
    return [result for _, result in results]


@pytest.mark.parametrize(
    ("digest", "name"), [(d, n) for d, names in SPHERE_DIGESTS.items() for n in names]
)
def test_every_sphere_coding_decodes_exactly(samples, digest, name):
    pcm = (decode(samples / "sphere" / f"{name}.sph") * 32768).astype("<i2")
    assert hashlib.sha256(pcm.tobytes()).hexdigest().startswith(digest)


def test_bytes_after_a_spheres_samples_are_no_audio(samples, tmp_path):
    (tmp_path / "a.sph").write_bytes(
        (samples / "sphere" / "ulaw_1ch.sph").read_bytes() + bytes(500)
    )
    assert len(decode(tmp_path / "a.sph")) == 12000
    assert measure(Recording(str(tmp_path / "a.sph"))) == 1.5


def test_both_sides_of_a_call_share_one_decoding(samples, monkeypatch):
    calls, original = [], sphere.to_wav
    monkeypatch.setattr(sphere, "to_wav", lambda *a: calls.append(a) or original(*a))
    path = samples / "sphere" / "shorten_ulaw_2ch.sph"
    first, second, part = mono(path, (0, None, 0), (0, None, 1), (0.5, 1, 1))
    assert len(calls) == 1
    assert_array_equal(np.stack([first, second], axis=1), decode(path))
    assert_array_equal(part, second[4000:8000])


@pytest.mark.parametrize("form", ["WAV", "FLAC", "OGG", "MP3", "AIFF", "NIST", "AU", "W64"])
def test_a_cut_file_is_reported(tmp_path, form):
    path = tmp_path / "a.audio"
    soundfile.write(path, demo_speech("deu", 5), 8000, format=form)
    assert len(decode(path)) == len(demo_speech("deu", 5))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(LrtoolsError, match=r"a\.audio.*cut"):
        decode(path)


def test_a_long_mp3_has_no_glitch_between_blocks(tmp_path):
    soundfile.write(tmp_path / "a.mp3", soxr.resample(demo_speech("deu", 9), 8000, 48000), 48000)
    assert_allclose(
        decode(tmp_path / "a.mp3")[:, 0], soundfile.read(tmp_path / "a.mp3")[0], atol=1e-6
    )


@pytest.mark.parametrize("rate", [11025, 44100, 96000])
def test_any_rate_comes_back_to_8_khz(tmp_path, rate):
    speech = soxr.resample(soxr.resample(demo_speech("fra"), 8000, 7000), 7000, 8000)
    soundfile.write(tmp_path / "a.wav", soxr.resample(speech, 8000, rate), rate, "FLOAT")
    assert relative_error(mono(tmp_path / "a.wav")[0][: len(speech) - 2], speech[:-2]) < 1e-2


@pytest.mark.parametrize(("gain", "level"), [(0, 0.5), (1, 1), (-1, 1)])
def test_stereo_never_cancels(tmp_path, gain, level):
    speech = demo_speech("fra")
    soundfile.write(tmp_path / "a.wav", np.stack([speech, gain * speech], axis=1), 8000, "FLOAT")
    assert_allclose(mono(tmp_path / "a.wav")[0], level * speech, atol=1e-6)


def test_segments_may_overshoot_by_half_a_second_only(tmp_path):
    soundfile.write(tmp_path / "a.wav", np.full(16000, 0.25), 8000)
    clipped, late, after, side = mono(
        tmp_path / "a.wav", (1, 2.4), (1, 2.6), (3, None), (0, None, 1)
    )
    assert len(clipped) == 8000
    assert "lasts 2.00 s" in str(late) and "lasts 2.00 s" in str(after)
    assert "numbered from 0" in str(side)


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs FFmpeg")
@pytest.mark.parametrize("suffix", ["m4a", "webm"])
def test_other_containers_need_no_outside_program(tmp_path, suffix, monkeypatch):
    speech, path = demo_speech("deu"), tmp_path / f"-a;$(b).{suffix}"
    soundfile.write(tmp_path / "a.wav", speech, 8000)
    subprocess.run(["ffmpeg", "-v", "error", "-i", tmp_path / "a.wav", path], check=True)
    monkeypatch.setenv("PATH", "")
    assert np.corrcoef(mono(path)[0][:30000], speech[:30000])[0, 1] > 0.9


@pytest.mark.skipif(not shutil.which("ffmpeg"), reason="needs FFmpeg")
def test_files_that_hold_more_than_their_header_says_are_read_whole(tmp_path):
    speech = np.append(np.random.default_rng(0).normal(0, 0.2, 8000), demo_speech("deu", 6))
    for name in ("a.wav", "a.mp3", "a.ogg", "b.ogg"):
        soundfile.write(tmp_path / name, speech, 8000)
    script = "ffmpeg -v error -i a.wav -q:a 4 -write_xing 0 vbr.mp3; cat a.mp3 a.mp3 >two.mp3; cat ?.ogg >two.ogg"
    subprocess.run(script, shell=True, cwd=tmp_path, check=True)
    lengths = [
        len(mono(tmp_path / name)[0]) / len(speech) for name in ("vbr.mp3", "two.mp3", "two.ogg")
    ]
    assert lengths == pytest.approx([1, 2, 2], abs=0.05)


def test_damaged_sphere_files_never_crash_the_reader(samples, tmp_path, rng):
    refused = 0
    for name in ("ulaw_2ch", "shorten_ulaw_1ch"):
        whole = np.frombuffer((samples / "sphere" / f"{name}.sph").read_bytes(), np.uint8)
        for _ in range(150):
            data = whole.copy()
            data[rng.integers(200, size=2)] = rng.choice(list(b"0129- \n\xff"), 2)
            (tmp_path / "a.sph").write_bytes(data.tobytes())
            (result,) = try_to_measure([Utterance("u", Recording(str(tmp_path / "a.sph")))])
            refused += isinstance(result[1], LrtoolsError) or isinstance(
                mono(tmp_path / "a.sph")[0], LrtoolsError
            )
    assert refused > 100


def test_legal_but_unusual_sphere_headers_give_the_same_samples(tmp_path):
    samples = (demo_speech("deu", 1) * 32767).astype(">i2")
    needed = (
        b"sample_rate -i 8000\nchannel_count -i 1\nsample_n_bytes -i 2\nsample_byte_format -s2 10\n"
    )
    count = b"sample_count -i %d\n" % len(samples)
    for size, fields in [
        (1024, b"; a comment\nspeaker -s4 Jos\xe9\n" + count + needed),
        (2048, count + b"note -s1100 " + b"x" * 1100 + b"\n" + needed),
        (1024, needed),  # As SoX writes to a pipe
    ]:
        header = b"NIST_1A\n   %d\n%send_head\n" % (size, fields)
        (tmp_path / "a.sph").write_bytes(header.ljust(size, b"\xff") + samples.tobytes())
        assert_array_equal(decode(tmp_path / "a.sph")[:, 0] * 32768, samples)
        assert measure(Recording(str(tmp_path / "a.sph"))) == len(samples) / 8000


@pytest.mark.parametrize(
    ("form", "unstated"), [("WAV", slice(40, 44)), ("RF64", slice(20, 44)), ("FLAC", slice(22, 26))]
)
def test_a_file_whose_header_states_no_length_is_read_to_its_end(tmp_path, form, unstated):
    path = tmp_path / "a.audio"
    soundfile.write(path, demo_speech("deu"), 8000, format=form)
    whole, data = decode(path), bytearray(path.read_bytes())
    data[unstated] = bytes(len(data[unstated]))
    path.write_bytes(data)
    assert_array_equal(decode(path), whole)
    assert measure(Recording(str(path))) == len(whole) / 8000


@pytest.mark.parametrize("has_xing", [True, False])
def test_cover_art_does_not_hide_an_mp3(tmp_path, has_xing):
    soundfile.write(tmp_path / "a.mp3", speech := demo_speech("deu"), 8000)
    frames = (tmp_path / "a.mp3").read_bytes().replace(b"Xing", b"Xing" if has_xing else bytes(4))
    (tmp_path / "a.mp3").write_bytes(b"ID3\3\0\0\1\0\0\0" + bytes(1 << 21) + frames)
    assert len(decode(tmp_path / "a.mp3")) == pytest.approx(len(speech), rel=0.05)


@pytest.mark.parametrize(
    ("form", "damage"),
    [
        ("OGG", lambda data: data[:-20]),
        ("OGG", lambda data: data[: len(data) // 2] + bytes(100) + data[len(data) // 2 + 100 :]),
        ("FLAC", lambda data: data[: data.index(b"\xff\xf8\xc4\x08\x05")]),
        ("WAV", lambda data: data[:36] + b"JUNK\2\0\0\0ab" * 200 + data[36:30000]),
    ],
    ids=["within the last page", "a hole", "between frames", "after many tags"],
)
def test_damage_that_libsndfile_passes_over_is_reported(tmp_path, form, damage):
    path = tmp_path / "a.audio"
    soundfile.write(path, demo_speech("deu", 5), 8000, format=form)
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(LrtoolsError, match="cut"):
        decode(path)


def test_a_coding_that_cannot_seek_still_has_segments(tmp_path):
    soundfile.write(tmp_path / "a.wav", demo_speech("deu"), 8000, "GSM610")
    assert_array_equal(*mono(tmp_path / "a.wav", (1, 2)), decode(tmp_path / "a.wav")[8000:16000, 0])


def test_raw_samples_get_a_remedy(tmp_path):
    (tmp_path / "a.raw").write_bytes(bytes(1000))
    assert "--raw-format s16le:16000" in str(*mono(tmp_path / "a.raw"))


@pytest.mark.parametrize(
    ("form", "coding"), [("WAV", "ULAW"), ("WAV", "MS_ADPCM"), ("WAV", "GSM610"), ("OGG", "OPUS")]
)
def test_a_live_stream_gives_the_samples_of_the_file(tmp_path, form, coding):
    soundfile.write(tmp_path / "file", demo_speech("deu"), 8000, coding, format=form)
    os.mkfifo(tmp_path / "pipe")
    with (
        subprocess.Popen("cat file >pipe", shell=True, cwd=tmp_path),
        open_sound(Recording(str(tmp_path / "pipe")), live=True) as sound,
    ):
        live = np.concatenate(list(sound.read(0, None)))
    assert_allclose(live, decode(tmp_path / "file"), atol=1e-6)


def test_a_tag_after_an_mp3_is_no_second_recording(tmp_path, monkeypatch):
    soundfile.write(path := tmp_path / "a.mp3", speech := demo_speech("deu"), 8000)
    footer = b"APETAGEX" + struct.pack("<IIII8x", 2000, 5032, 0, 0)
    path.write_bytes(path.read_bytes() + bytes(5000) + footer)
    monkeypatch.setenv("PATH", "")
    assert len(decode(path)) == len(speech)
