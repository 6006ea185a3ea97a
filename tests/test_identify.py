import io
import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import av
import numpy as np
import pytest
import soxr
from helpers import demo_speech
from identify_helpers import FRENCH, GERMAN, log_odds, wav_bytes
from pytest import approx

import lrtools
from lrtools.answers.model import read_contents, write_contents
from lrtools.formats.record import Record

TIME = np.arange(40 * 8000) / 8000


@pytest.fixture(scope="module")
def loaded(model):
    return lrtools.load_model(model)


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
    pair = loaded.identify(clip, 8000, languages=["FRA", "spa"], priors={"es": 0.8}).probabilities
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
    both = (np.stack([GERMAN, FRENCH], axis=1) * 32767).astype(np.int16)
    assert [loaded.identify(both, 8000, channel=n).language for n in (0, 1)] == ["deu", "fra"]
    assert (
        loaded.identify(
            np.concatenate([GERMAN, GERMAN, FRENCH]), 8000, offset=len(GERMAN) / 4000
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
    (tmp_path / "in/e.wav").symlink_to("nowhere")
    (tmp_path / "in/f.wav").symlink_to("f.wav")
    (tmp_path / os.fsdecode(b"in/g\xe9.wav")).write_bytes(wav_bytes(GERMAN))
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
        ("in/e.wav", None, "error"), ("in/f.wav", None, "error"), ("in/g\\udce9.wav", "deu", "ok"),
        ("absent.wav", None, "error"), ("-", "deu", "ok"),
    ]  # fmt: skip
    assert len(answers[0]["probabilities"]) == 6 and b"4 of 8 files" in result.stderr


def test_a_name_is_no_formula_and_no_new_row(cli, model, tmp_path):
    (tmp_path / "=1+1\t\n.wav").write_bytes(wav_bytes(GERMAN))
    header, row = (
        line.split("\t")
        for line in cli("identify --format tsv --top 1", model, "=1+1\t\n.wav").stdout.splitlines()
    )
    assert len(header) == len(row) and row[:2] == ["'=1+1\\t\\n.wav", "deu"]


def test_english_names_are_shown_beside_the_labels(cli, model, tmp_path):
    named = replace(read_contents(model), language_names={"deu": "German"})
    write_contents(tmp_path / "named", named, Record("test"))
    (tmp_path / "a.wav").write_bytes(wav_bytes(GERMAN))
    assert " deu (German) " in cli("identify --segments named a.wav").stdout
    fields = lrtools.load_model(tmp_path / "named").identify(GERMAN, 8000).to_dict()
    assert (fields["language"], fields["name"]) == ("deu", "German")
    assert "lrtools identify world a.wav" in cli("identify a.wav", status=1).stderr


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


def test_subtitles_textgrids_and_totals_hold_the_same_segments(cli, loaded, model, tmp_path):
    left = np.concatenate([np.zeros(62 * 8000), GERMAN, demo_speech("spa", 6), np.zeros(8000)])
    both = np.stack([left, np.append(FRENCH, np.zeros(len(left) - len(FRENCH)))], axis=1)
    (tmp_path / "call.wav").write_bytes(wav_bytes(both))
    sides = [loaded.segments(tmp_path / "call.wav", channel=channel) for channel in (0, 1)]
    assert [[segment.language for segment in side] for side in sides] == [["deu", "spa"], ["fra"]]

    def printed(form):
        return cli("identify --each-channel --format", form, model, "call.wav").stdout

    subtitles = printed("vtt")
    with av.open(io.BytesIO(subtitles.encode()), format="webvtt") as container:
        cues = [(p.pts / 1000, (p.pts + p.duration) / 1000, bytes(p)) for p in container.demux() if p.size]  # fmt: skip
    assert cues == [
        (approx(s.start), approx(s.end), f"<v channel {channel}>{s.language}".encode())
        for channel in (1, 0)
        for s in sides[channel]
    ]
    assert f"NOTE Totals of channel 1: fra {sides[1][0].end - sides[1][0].start:.1f} s" in subtitles

    tier = printed("textgrid").split("item [")[2]
    intervals = re.findall(r'xmin = (\S+)\s+xmax = (\S+)\s+text = "(.*)"', tier)
    starts, ends = np.array(intervals)[:, :2].astype(float).T
    assert [*starts, len(left) / 8000] == [0, *ends] and f"size = {len(intervals)}" in tier
    assert [text for *_, text in intervals if text] == ["deu", "spa"]

    _, *rows = (line.split("\t") for line in printed("totals").splitlines())
    assert {(int(row[1]), row[2]): float(row[3]) for row in rows} == approx(
        {(channel, s.language): s.end - s.start for channel in (0, 1) for s in sides[channel]}
    )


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
