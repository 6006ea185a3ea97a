"""Containers, headerless audio, damage and the places that bytes come from."""

import io
import itertools
import logging
import os
import subprocess
import sys
import threading
import tracemalloc

import av
import click
import numpy as np
import pytest
import soundfile
import soxr
from click.testing import CliRunner
from helpers import demo_speech
from numpy.testing import assert_allclose, assert_array_equal

from lrtools.audio import notices
from lrtools.audio.chunks import ChunkDecoder
from lrtools.audio.decode import measure, open_sound
from lrtools.audio.find import find_audio
from lrtools.audio.mono import mono_blocks
from lrtools.audio.raw_formats import CODINGS
from lrtools.commands.audio_options import audio_options
from lrtools.errors import LrtoolsError
from lrtools.utterance import Recording, Utterance


@pytest.fixture(autouse=True)
def fresh_notices(monkeypatch, caplog):
    monkeypatch.setattr(notices, "several_tracks", notices.Notice())
    monkeypatch.setattr(notices, "mixed_sides", notices.Notice())
    monkeypatch.setattr(logging.getLogger("lrtools"), "propagate", True)
    caplog.set_level(logging.INFO, "lrtools")


@pytest.fixture(scope="module")
def speech():
    """20 s at 8 kHz."""
    return np.resize(demo_speech("deu", 5), 160_000).astype(np.float32)


def encode(path, codec, *tracks, rate=8000, form=None, options=None):
    with av.open(str(path), "w", form, container_options=options) as container:
        streams = [container.add_stream(codec, rate, layout="mono") for _ in tracks]
        for stream, samples in zip(streams, tracks, strict=True):
            resampled = soxr.resample(samples, 8000, rate)
            frame = av.AudioFrame.from_ndarray(resampled[None], "flt", "mono")
            frame.sample_rate, frame.pts = rate, 0
            container.mux([*stream.encode(frame), *stream.encode(None)])
    return path


def decode(path, live=False, content=None, **how):
    with open_sound(Recording(str(path), **how), live, content) as sound:
        return np.concatenate(list(sound.read(0, None)))


def mix(path):
    recording = Recording(str(path))
    with open_sound(recording) as sound:
        return np.concatenate(list(mono_blocks(sound, Utterance("u", recording), 8000)))


def spoil(path, start_share, count):
    data = bytearray(path.read_bytes())
    start = int(start_share * len(data))
    data[start : start + count] = np.random.default_rng(0).bytes(count)
    path.write_bytes(data)


def similarity(first, second):
    count = min(len(first), len(second))
    return np.corrcoef(first[:count], second[:count])[0, 1]


@pytest.mark.parametrize(("rate", "channels"), [(8000, 1), (16000, 1), (48000, 2)])
def test_opus_has_the_samples_that_soundfile_gives(tmp_path, speech, rate, channels):
    samples = soxr.resample(speech[:48000], 8000, rate)
    soundfile.write(
        path := tmp_path / "a.opus",
        np.outer(samples, [1, 0.5][:channels]),
        rate,
        "OPUS",
        format="OGG",
    )
    expected = soundfile.read(path, dtype="float32", always_2d=True)[0]
    assert_allclose(decode(path), expected, atol=1e-5)
    with open_sound(Recording(str(path))) as sound:
        for first, last in [(4 * rate + 1, 5 * rate), (10, 20), (5 * rate, 9 * rate)]:
            assert_allclose(
                np.concatenate(list(sound.read(first, last))), expected[first:last], atol=0.01
            )  # After a seek, the decoder's state only comes close.
    with open_sound(Recording(str(path))) as sound:
        parts = [block for s in range(6) for block in sound.read(s * rate, (s + 1) * rate)]
    assert_allclose(np.concatenate(parts), expected, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "spoilt_bytes"),
    [
        ("a.mp3", "libmp3lame", 22050, 1000),
        ("a.mp3", "libmp3lame", 8000, 250),  # At 8 kbit/s these last as long, a quarter second.
        ("a.m4a", "aac", 8000, 1000),
        ("a.aac", "aac", 8000, 1000),
        ("a.flac", "flac", 8000, 1000),
        ("a.opus", "libopus", 8000, 1000),
    ],
)
def test_a_little_damage_becomes_silence_and_more_is_an_error(
    tmp_path, speech, caplog, name, codec, rate, spoilt_bytes
):
    path = encode(tmp_path / name, codec, speech, rate=rate)
    whole = decode(path)[:, 0]
    assert not caplog.messages
    spoil(path, 0.6, spoilt_bytes)
    damaged = decode(path)[:, 0]
    (warning,) = caplog.messages
    assert name in warning and "became silence" in warning
    assert len(damaged) == pytest.approx(len(whole), rel=0.02)
    assert_allclose(damaged[:80000], whole[:80000], atol=1e-4)
    spoil(path, 0.3, path.stat().st_size // 3)
    with pytest.raises(LrtoolsError, match="damaged"):
        decode(path)


@pytest.mark.parametrize(
    ("name", "codec"), [("a.flac", "flac"), ("a.opus", "libopus"), ("a.m4a", "alac")]
)
def test_the_audio_after_damage_keeps_its_time(tmp_path, speech, name, codec):
    whole = decode(path := encode(tmp_path / name, codec, speech))
    spoil(path, 0.5, 300)
    assert_allclose(decode(path)[-40000:], whole[-40000:], atol=1e-3)


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mka", "flac"),
        ("a.webm", "libopus"),
        ("a.aac", "aac"),
        ("a.wav", "g722"),
        ("a.m4a", "aac"),
    ],
)
def test_a_cut_container_is_reported(tmp_path, speech, name, codec):
    options = {"movflags": "faststart"} if name == "a.m4a" else None
    path = encode(tmp_path / name, codec, speech[:40000], rate=16000, options=options)
    assert measure(Recording(str(path))) == pytest.approx(5, abs=0.15)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2 + 1])
    with pytest.raises(LrtoolsError, match="cut"):
        decode(path)


@pytest.mark.parametrize(
    ("form", "coding"),
    [("CAF", "PCM_16"), ("RF64", "FLOAT"), ("WAV", "IMA_ADPCM"), ("WAVEX", "PCM_24")],
)
def test_a_cut_file_with_chunks_is_reported(tmp_path, speech, form, coding):
    soundfile.write(path := tmp_path / "a.audio", speech[:16000], 8000, coding, format=form)
    path.write_bytes(path.read_bytes()[:-2000])
    with pytest.raises(LrtoolsError, match="cut"):
        decode(path)


def test_a_cut_wav_whose_outer_size_was_mended_is_reported(tmp_path, speech):
    soundfile.write(path := tmp_path / "a.wav", speech[:16000], 8000)
    body = path.read_bytes()[8:-2000]
    path.write_bytes(b"RIFF" + len(body).to_bytes(4, "little") + body)
    with pytest.raises(LrtoolsError, match="cut"):
        decode(path)


@pytest.mark.parametrize("form", ["WAV", "AIFF", "CAF"])
def test_stray_bytes_after_the_last_chunk_are_no_cut(tmp_path, speech, form):
    soundfile.write(path := tmp_path / "a.audio", speech[:8000], 8000, "ULAW", format=form)
    for stray in (b"x", b"LIST", b"LIST\1\2", b"LIST" + b"\x7f" * 9):
        assert len(decode("a", content=path.read_bytes() + stray)) >= 8000


def test_amr_keeps_the_time_of_its_pauses(tmp_path, rng, caplog):
    talk = b"".join(b"\x3c" + rng.bytes(31) for _ in range(50))
    pause = b"\x44" + bytes(5) + b"\x7c" * 99  # Comfort noise, then no data
    (tmp_path / "a.amr").write_bytes(b"#!AMR\n" + talk + pause + talk)
    samples = decode(tmp_path / "a.amr")[:, 0]
    assert len(samples) == 32000 and not caplog.messages
    assert samples[:8000].any() and samples[24000:].any() and not samples[8000:24000].any()


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mkv", "flac"), ("a.ogg", "flac"), ("a.mp4", "alac")]
)
def test_a_second_track_is_named_and_can_be_chosen(tmp_path, speech, caplog, name, codec):
    first, second = speech[:16000], speech[16000:32000]
    path = encode(tmp_path / name, codec, first, second)
    assert_allclose(decode(path, track=1)[:, 0], second, atol=1e-4)
    assert not caplog.messages
    assert_allclose(decode(path)[:, 0], first, atol=1e-4)
    assert "2 audio tracks" in caplog.text and "--track" in caplog.text
    with pytest.raises(LrtoolsError, match="track 2 is asked for"):
        decode(path, track=2)


def test_parts_of_a_container_may_come_in_any_order(tmp_path, speech, rng):
    whole = decode(path := encode(tmp_path / "a.mka", "flac", np.tile(speech, 4)))
    with open_sound(Recording(str(path))) as sound:
        for first in [0, 300_000, 600_000, *rng.integers(len(whole), size=5)]:
            part = np.concatenate(list(sound.read(first, first + 9000)))
            assert_array_equal(part, whole[first : first + 9000])


def test_a_long_container_is_not_held_in_memory(tmp_path):
    path = encode(tmp_path / "a.m4a", "alac", np.zeros(8000 * 900, np.float32))
    tracemalloc.start()
    with open_sound(Recording(str(path))) as sound:
        count = sum(map(len, sound.read(8000 * 800, None)))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 8000 * 100
    assert peak < 4 * 8000 * 900 / 4


def test_a_playlist_opens_no_other_file(tmp_path, speech):
    soundfile.write(tmp_path / "other.wav", speech, 8000)
    (tmp_path / "a.m4a").write_text(f"ffconcat version 1.0\nfile {tmp_path}/other.wav\n")
    with pytest.raises(LrtoolsError, match="not audio"):
        decode(tmp_path / "a.m4a")


@pytest.mark.parametrize(
    ("suffix", "coding", "rate"),
    [
        ("ulaw", "ULAW", 8000),
        ("AL", "ALAW", 8000),
        ("sln", "PCM_16", 8000),
        ("sln16", "PCM_16", 16000),
        ("gsm", "GSM610", 8000),
        ("vox", "VOX_ADPCM", 8000),
    ],
)
def test_telephone_formats_are_known_by_their_suffix(tmp_path, speech, suffix, coding, rate):
    path = tmp_path / f"a.{suffix}"
    soundfile.write(path, soxr.resample(speech[:32000], 8000, rate), rate, coding, format="RAW")
    assert measure(Recording(str(path))) == 4
    assert similarity(mix(path), speech) > 0.9


def test_g722_is_read_with_and_without_a_header(tmp_path, speech):
    bare, wav = (
        encode(tmp_path / name, "g722", speech[:16000], rate=16000) for name in ("a.g722", "a.wav")
    )
    assert_array_equal(decode(bare), decode(wav))
    assert similarity(mix(bare)[11:], speech) > 0.9  # The codec's filters delay by 22 samples.


def test_a_raw_format_applies_only_where_there_is_no_header(tmp_path, speech):
    stereo = (np.outer(speech[:8000], [1, 0.5]) * 32767).astype(">i2")
    (tmp_path / "a.raw").write_bytes(stereo.tobytes())
    assert_array_equal(decode(tmp_path / "a.raw", raw_format="s16be:16000:2") * 32768, stereo)
    assert measure(Recording(str(tmp_path / "a.raw"), raw_format="s16be:16000:2")) == 0.5
    for name in ("wav.raw", "wav.ulaw", "wav"):
        soundfile.write(tmp_path / name, speech[:8000], 8000, "FLOAT", format="WAV")
        assert_array_equal(decode(tmp_path / name, raw_format="alaw")[:, 0], speech[:8000])


@pytest.mark.parametrize("text", ["mp9", "s16le:16", "gsm:8000:2", "s16le:fast", "alaw:8000:0"])
def test_a_bad_raw_format_is_bad_usage(text):
    command = click.command()(
        audio_options(lambda track, raw_format: click.echo((track, raw_format)))
    )
    assert CliRunner().invoke(command, ["--raw-format", text]).exit_code == 2
    assert (
        CliRunner().invoke(command, ["--raw-format=mu-law", "--track=1"]).output
        == "(1, 'mu-law')\n"
    )


@pytest.mark.parametrize("name", CODINGS)
def test_chunks_of_any_size_give_the_samples_of_the_file(tmp_path, speech, rng, name):
    coding, path = CODINGS[name], tmp_path / "a.raw"
    channels = 2 if coding.is_pcm else 1
    if coding.subtype:
        endian = "BIG" if name == "s16be" else "FILE"
        samples = speech[8000:16000].reshape(-1, channels)
        soundfile.write(path, samples, 8000, coding.subtype, endian, "RAW")
    else:
        path.write_bytes(rng.bytes(1000))
    data, decoder = path.read_bytes(), ChunkDecoder(name, channels)
    cuts = [0, 0, 1, 2, *sorted(rng.integers(2, len(data), 30)), len(data)]
    decoded = np.concatenate([decoder.decode(data[a:b]) for a, b in itertools.pairwise(cuts)])
    expected = decode(path, raw_format=f"{name}:8000:{channels}")
    if name == "vox":  # The two libraries round its steps differently.
        assert similarity(decoded[:, 0], expected[:, 0]) > 0.98
    else:
        assert_allclose(decoded, expected, atol=1e-7)


class Unseekable:
    def __init__(self, data):
        self.read = io.BytesIO(data).read


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.wav", "pcm_s16le"),
        ("a.au", "pcm_mulaw"),
        ("a.mp3", "libmp3lame"),
        ("a.m4a", "aac"),
        ("a.opus", "libopus"),
    ],
)
def test_bytes_and_file_objects_give_the_samples_of_the_file(tmp_path, speech, name, codec):
    path = encode(tmp_path / name, codec, speech[:16000])
    data, expected = path.read_bytes(), decode(path)
    midway = io.BytesIO(b"before" + data)
    midway.seek(6)
    with open(path, "rb") as file:
        for content in (data, bytearray(data), memoryview(data), file, midway, Unseekable(data)):
            assert_array_equal(decode("the audio", content=content), expected)
        assert not file.closed
    assert_allclose(decode("the audio", True, Unseekable(data)), expected, atol=1e-6)


def test_content_that_cannot_be_read_gets_a_message():
    (closed := io.BytesIO(b"RIFF")).close()
    for content, cause in [
        (b"", "empty"),
        (io.StringIO("a"), "'rb'"),
        (closed, "closed"),
        (b"words" * 99, "not audio"),
    ]:
        with pytest.raises(LrtoolsError, match=f"the audio.*{cause}"):
            decode("the audio", content=content)


def test_headerless_audio_is_decoded_before_its_stream_ends():
    reading_end, writing_end = os.pipe()
    os.write(writing_end, b"\xff" * 8000)
    deadline = threading.Timer(20, os.close, [writing_end])
    deadline.start()
    with (
        open(reading_end, "rb") as pipe,
        open_sound(Recording("call", raw_format="mulaw"), True, pipe) as sound,
    ):
        assert_array_equal(next(sound.read(0, None)), np.zeros((8000, 1)))
    assert deadline.is_alive()
    deadline.cancel()
    os.close(writing_end)


def test_a_scan_finds_audio_by_content_and_counts_the_rest(tmp_path, speech, caplog):
    soundfile.write(tmp_path / "recording-17", speech[:8000], 8000, format="WAV")
    encode(tmp_path / "call.2024", "aac", speech[:8000], form="mp4")
    encode(tmp_path / "mp3.bin", "libmp3lame", speech[:8000], form="mp3")
    (tmp_path / "call.ulaw").write_bytes(bytes(800))
    (tmp_path / "notes").write_text("some words\n" * 500, "utf-16")
    (tmp_path / "noise.dat").write_bytes(np.random.default_rng(0).bytes(50000))
    (tmp_path / "call.txt").write_text("words")
    (tmp_path / "empty").touch()
    os.mkfifo(tmp_path / "pipe.wav")
    found = [os.path.basename(path) for path in find_audio(str(tmp_path))]
    assert found == ["call.2024", "call.ulaw", "mp3.bin", "recording-17"]
    (line,) = caplog.messages
    assert "5 file(s)" in line


def test_bad_links_and_folders_are_reported_one_by_one(tmp_path, speech, monkeypatch):
    odd = os.fsdecode(b"-\xe9\n a:b |.m4a")
    encode(tmp_path / "a.m4a", "aac", speech[:8000]).rename(tmp_path / odd)
    (tmp_path / "dangling.wav").symlink_to("nowhere")
    (tmp_path / "itself").symlink_to("itself")
    (tmp_path / "up").symlink_to(tmp_path)
    (tmp_path / "locked").mkdir()
    scandir = os.scandir

    def as_a_user(path):  # The tests may run as root, who can read any folder.
        if path.endswith("locked"):
            raise PermissionError(13, "Permission denied")
        return scandir(path)

    monkeypatch.setattr(os, "scandir", as_a_user)
    good, *bad = find_audio(str(tmp_path))
    assert len(decode(good)) >= 8000
    assert [os.path.basename(path) for path in bad] == ["dangling.wav", "itself", "locked"]
    for path in bad:
        with pytest.raises(LrtoolsError, match=os.path.basename(path)):
            decode(path)


def test_mixing_the_sides_of_calls_is_noted_for_the_first_few(tmp_path, caplog):
    caller, agent = demo_speech("deu"), demo_speech("eng")
    call = np.stack(
        [np.pad(caller, (0, len(agent))), 0.1 * np.pad(agent, (len(caller), 0))], axis=1
    )
    for number in range(5):
        soundfile.write(tmp_path / f"{number}.wav", call, 8000)
        mix(tmp_path / f"{number}.wav")
        mix(tmp_path / f"{number}.wav")
    assert len(caplog.messages) == notices.MAX_FILES_NAMED
    assert "0.wav has different speech" in caplog.messages[0] and "not named" in caplog.messages[-1]


def test_stereo_of_one_source_gets_no_notice(tmp_path, speech, rng, caplog):
    room = rng.normal(size=2000) * 0.05 * np.logspace(0, -3, 2000)
    hiss = rng.normal(0, 0.003, len(speech))
    for right in (
        speech,
        -0.2 * np.roll(speech, 80),
        np.convolve(speech, room)[: len(speech)] + hiss,
        hiss,
        0 * hiss,
    ):
        soundfile.write(tmp_path / "a.wav", np.stack([speech, right], axis=1), 8000)
        mix(tmp_path / "a.wav")
    assert not caplog.messages


def test_an_error_while_resampling_is_followed_by_no_report_of_leaks(tmp_path, speech):
    soundfile.write(tmp_path / "a.wav", speech, 16000)
    model = os.path.join(os.path.dirname(__file__), "released", "1", "model")
    command = [
        sys.executable,
        "-m",
        "lrtools",
        "identify",
        "--offset=50",
        model,
        tmp_path / "a.wav",
    ]
    errors = subprocess.run(command, capture_output=True, text=True).stderr
    assert "lasts 10.00 s" in errors and "nanobind" not in errors
