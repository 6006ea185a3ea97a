import io
import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from helpers import demo_speech
from pytest import approx

import lrtools

GERMAN = demo_speech("deu")
TIME = np.arange(40 * 8000) / 8000


@pytest.fixture(scope="module")
def loaded(model):
    return lrtools.load_model(model)


def wav_bytes(samples, rate=8000, **options):
    buffer = io.BytesIO()
    soundfile.write(buffer, samples, rate, **{"format": "WAV"} | options)
    return buffer.getvalue()


def log_odds(answer):
    logs = np.log([value for _, value in sorted(answer.probabilities.items())])
    return logs - logs.mean()


@pytest.mark.parametrize(
    ("change", "options"),
    [
        (lambda x: soxr.resample(x, 8000, 96000), {"rate": 96000, "subtype": "PCM_24"}),
        (lambda x: soxr.resample(x, 8000, 44100), {"rate": 44100, "format": "MP3"}),
        (lambda x: x, {"subtype": "PCM_U8"}),
        (lambda x: x, {"subtype": "ALAW"}),
        (lambda x: x, {"format": "NIST", "subtype": "ULAW"}),
        (lambda x: x, {"format": "OGG"}),
        (lambda x: 1e-4 * x, {"subtype": "FLOAT"}),
        (lambda x: np.clip(2 * x, -1, 1), {"format": "FLAC"}),
        (lambda x: x / 2 + 0.4, {}),
        (lambda x: np.stack([x, -x], axis=1), {}),
        (lambda x: np.append(0 * TIME, x), {}),
        (lambda x: np.append(np.random.default_rng(0).normal(0, 0.02, len(TIME)), x), {}),
        (lambda x: np.append(0.3 * np.sin(2 * np.pi * 425 * TIME) * (TIME % 5 < 1), x), {}),
    ],
)
def test_the_form_of_a_recording_hardly_matters(loaded, tmp_path, change, options):
    (tmp_path / "é a.WAV").write_bytes(wav_bytes(change(GERMAN), **options))
    clean, changed = loaded.identify(GERMAN, 8000), loaded.identify(tmp_path / "é a.WAV")
    assert clean.language == changed.language == "deu"
    assert np.linalg.norm(log_odds(changed) - log_odds(clean)) < 0.3 * np.linalg.norm(
        log_odds(clean)
    )
    assert changed.speech_seconds == approx(clean.speech_seconds, rel=0.1)


def test_languages_priors_and_the_threshold_follow_bayes_rule(loaded):
    clip = GERMAN[:12000]
    flat = loaded.identify(clip, 8000).probabilities
    assert sum(flat.values()) == approx(1)
    pair = loaded.identify(clip, 8000, languages=["FRA", "spa"], priors={"spa": 0.8}).probabilities
    assert set(pair) == {"fra", "spa"} and pair["spa"] / pair["fra"] == approx(
        4 * flat["spa"] / flat["fra"]
    )
    doubted = loaded.identify(clip, 8000, min_probability=1)
    assert (doubted.language, doubted.status) == (None, "none of these")
    with pytest.raises(lrtools.LrtoolsError, match="'xx' is not among"):
        loaded.identify(clip, 8000, languages=["xx"])


def test_more_speech_gives_more_confidence(loaded):
    speech = demo_speech("spa", 12)
    sure = [loaded.identify(speech, 8000, max_speech=s).probabilities["spa"] for s in (0.5, 3, 20)]
    assert sure == sorted(sure) and sure[0] < 0.9 < sure[2]


def test_channel_and_offset_choose_the_audio(loaded):
    french = demo_speech("fra", 6)[: len(GERMAN)]
    both = (np.stack([GERMAN, french], axis=1) * 32767).astype(np.int16)
    assert [loaded.identify(both, 8000, channel=n).language for n in (0, 1)] == ["deu", "fra"]
    assert (
        loaded.identify(
            np.concatenate([GERMAN, GERMAN, french]), 8000, offset=len(GERMAN) / 4000
        ).language
        == "fra"
    )
    with pytest.raises(lrtools.LrtoolsError, match="transpose"):
        loaded.identify(both.T, 8000)


def test_a_bad_file_is_reported_in_its_place(cli, model, tmp_path):
    (tmp_path / "in").mkdir()
    for name, data in {
        "a.wav": wav_bytes(GERMAN),
        "b.wav": b"text",
        "c.wav": wav_bytes(0 * GERMAN),
        "d.txt": b"",
    }.items():
        (tmp_path / "in" / name).write_bytes(data)
    result = cli(
        "identify --json",
        model,
        "in",
        "absent.wav",
        "-",
        input=wav_bytes(GERMAN),
        text=False,
        status=1,
    )
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert [(a["path"], a["language"], a["status"]) for a in answers] == [
        ("in/a.wav", "deu", "ok"), ("in/b.wav", None, "error"), ("in/c.wav", None, "no speech"),
        ("absent.wav", None, "error"), ("-", "deu", "ok"),
    ]  # fmt: skip
    assert len(answers[0]["probabilities"]) == 6 and b"2 of 5 files" in result.stderr


def test_a_name_is_no_formula_and_no_new_row(cli, model, tmp_path):
    (tmp_path / "=1+1\t\n.wav").write_bytes(wav_bytes(GERMAN))
    header, row = (
        line.split("\t")
        for line in cli("identify --format tsv --top 1", model, "=1+1\t\n.wav").stdout.splitlines()
    )
    assert len(header) == len(row) and row[:2] == ["'=1+1\\t\\n.wav", "deu"]


def test_max_speech_answers_before_a_live_stream_ends(model):
    endless = bytearray(wav_bytes(GERMAN))
    endless[4:8] = endless[40:44] = b"\xff" * 4
    command = ["lrtools", "identify", "--json", "--max-speech", "3", "--offset", "0.2", model, "-"]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as process:
        process.stdin.write(endless[:80000])
        assert process.wait(60) == 0
        answer = json.load(process.stdout)
    assert (answer["language"], answer["speech_seconds"]) == ("deu", 3)


def test_a_live_stream_that_ends_before_its_stated_length_is_reported(cli, model):
    whole = wav_bytes(GERMAN)
    unstated = whole[:40] + bytes(4) + whole[44:]
    for data, status, answer in [
        (whole, 0, b"deu"),
        (unstated, 0, b"deu"),
        (whole[:-9000], 1, b"cut"),
    ]:
        result = cli("identify --max-speech 99", model, "-", input=data, text=False, status=status)
        assert answer in result.stdout


def test_segments_say_which_language_is_spoken_when(cli, model, tmp_path):
    parts = [demo_speech("deu", 6), np.zeros(40000), demo_speech("spa", 6), demo_speech("tur", 6)]
    (tmp_path / "my talk.wav").write_bytes(wav_bytes(np.concatenate(parts)))
    ends = np.cumsum([len(part) for part in parts]) / 8000
    labels = [
        line.split("\t")
        for line in cli("identify --format audacity", model, "my talk.wav").stdout.splitlines()
    ]
    assert [label[2] for label in labels] == ["deu", "spa", "tur"]
    assert np.array(labels)[:, :2].astype(float).ravel() == approx(
        [0, *ends[[0, 1, 2, 2, 3]]], abs=1.5
    )
    first = cli("identify --format rttm", model, "my talk.wav").stdout.splitlines()[0].split()
    assert len(first) == 10 and (first[1], first[7]) == ("my_talk", "deu")


def test_identifying_imports_nothing_slow(model, tmp_path):
    (tmp_path / "a.wav").write_bytes(wav_bytes(GERMAN, 16000))
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "lrtools",
        "identify",
        model,
        tmp_path / "a.wav",
    ]
    imported = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert not [
        n
        for n in ("torch", "sklearn", "scipy.signal", "scipy.fft", "matplotlib")
        if f" {n}\n" in imported
    ]
