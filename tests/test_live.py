"""Streams in Python, and `identify` on a pipe that stays open."""

import json
import os
import subprocess
import sys
from contextlib import suppress

import numpy as np
import pytest
import soxr
from helpers import demo_speech
from identify_helpers import FRENCH, GERMAN, log_odds, wav_bytes
from pytest import approx

import lrtools
from lrtools.answers.listening import Listener
from lrtools.answers.scorer import Scorer


@pytest.fixture(scope="module")
def loaded(model):
    return lrtools.load_model(model)


def in_chunks(data, size):
    return [data[start : start + size] for start in range(0, len(data), size)]


def fed(stream, chunks):
    """Each different answer on the way, and the last."""
    answers = [stream.feed(chunk) for chunk in chunks]
    return list({answer.speech_seconds: answer for answer in answers}.values()), stream.close()


@pytest.mark.parametrize("rate", [8000, 44100])
@pytest.mark.parametrize(("clips", "tolerance"), [(1, 0.02), (12, 0.25)])
def test_a_stream_ends_where_identify_does_whatever_its_chunks(loaded, rng, rate, clips, tolerance):
    samples = soxr.resample(demo_speech("deu", clips), 8000, rate)
    on_the_way, last = fed(loaded.stream(rate), in_chunks(samples, rate // 50))
    ragged = np.split(samples, np.sort(rng.integers(0, len(samples), 20)).repeat(2))
    for chunks in ([samples], ragged):
        assert log_odds(fed(loaded.stream(rate), chunks)[1]) == approx(log_odds(last), abs=1e-3)
    whole = loaded.identify(samples, rate)
    assert last.language == whole.language == on_the_way[-1].language == "deu"
    assert on_the_way[0].status == "no speech" and on_the_way[1].speech_seconds < 1.6
    assert last.speech_seconds == approx(whole.speech_seconds, rel=0.03)
    difference = np.linalg.norm(log_odds(last) - log_odds(whole))
    assert difference < tolerance * np.linalg.norm(log_odds(whole))


@pytest.mark.parametrize(("coding", "subtype"), [("mu-law", "ULAW"), ("s16le", "PCM_16")])
def test_a_stream_takes_bytes_cut_anywhere(loaded, coding, subtype):
    data = wav_bytes(GERMAN, format="RAW", subtype=subtype)
    _, last = fed(loaded.stream(8000, coding, languages=["deu", "fra"]), in_chunks(data, 161))
    assert last.language == "deu" and len(last.probabilities) == 2


def test_a_caller_who_pauses_is_answered_on_all_that_was_said(loaded):
    with loaded.stream(8000) as stream:
        answer = stream.feed(np.append(GERMAN[:16000], np.zeros(16000)))
        assert answer.speech_seconds == approx(stream.close().speech_seconds, rel=0.1)
        assert stream.close() is stream.close()
        with pytest.raises(lrtools.LrtoolsError, match="closed"):
            stream.feed(GERMAN)
    assert loaded.stream(8000).close().status == "no speech"


def test_the_work_does_not_grow_with_the_call(loaded, monkeypatch):
    score_windows, heard, scored, searched = Scorer.score_windows, Listener.heard, [], []

    def count_scored(self, signals):
        signals = list(signals)
        scored.append(sum(len(signal.samples) for signal in signals) / 8000)
        return score_windows(self, signals)

    def count_searched(self, max_speech=None, since=0):
        searched.append((self.num_frames - since) / 100)
        return heard(self, max_speech, since)

    speech = np.tile(GERMAN, 6)
    whole = loaded.identify(speech, 8000)
    monkeypatch.setattr(Scorer, "score_windows", count_scored)
    monkeypatch.setattr(Listener, "heard", count_searched)
    with loaded.stream(8000) as stream:
        before = stream.feed(speech)
        on_hold = stream.feed(np.zeros(300 * 8000))
        after = stream.feed(speech)
    assert before.speech_seconds <= on_hold.speech_seconds < after.speech_seconds
    assert on_hold.speech_seconds == approx(whole.speech_seconds, rel=0.03)
    assert sum(scored) < 1.4 * 2 * len(speech) / 8000 and max(searched) < 165


def test_stop_at_gives_the_streams_first_sure_answer(loaded):
    on_the_way, last = fed(loaded.stream(8000), in_chunks(GERMAN, 800))
    first = next(a for a in on_the_way[1:] if a.probabilities[a.language] >= 0.9)
    assert loaded.identify(GERMAN, 8000, stop_at=0.9) == first != last
    assert loaded.identify(GERMAN, 8000, stop_at=1, max_speech=0.7).speech_seconds == 0.7


def test_a_deadline_takes_the_start_of_a_file(loaded):
    early = loaded.identify(np.append(GERMAN, FRENCH), 8000, offset=1, deadline=3)
    assert early == loaded.identify(GERMAN[8000:32000], 8000)


def answers_while_open(model, options, data, audio="-"):
    """The pipe gets the data, and then stays open and silent."""
    command = [sys.executable, "-m", "lrtools", "identify", "--json", *options.split(), model, audio]  # fmt: skip
    pipes = dict.fromkeys(["stdin", "stdout"], subprocess.PIPE)
    with subprocess.Popen(command, bufsize=0, **pipes) as process:
        with suppress(BrokenPipeError):
            process.stdin.write(data)
        process.wait(60)
        return [json.loads(line) for line in process.stdout]


def test_max_speech_answers_before_a_live_stream_ends(model):
    endless = bytearray(wav_bytes(GERMAN))
    endless[4:8] = endless[40:44] = b"\xff" * 4
    (answer,) = answers_while_open(model, "--max-speech 3 --offset 0.2", endless[:80000])
    assert (answer["language"], answer["speech_seconds"]) == ("deu", 3)


def test_each_side_of_a_live_call_is_answered_when_it_is_sure(model):
    data = wav_bytes(np.stack([GERMAN, FRENCH], axis=1), format="RAW", subtype="ALAW")
    options = "--stop-at 0.9 --each-channel --raw-format alaw:8000:2"
    answers = answers_while_open(model, options, data)
    assert [(a["channel"], a["language"]) for a in answers] == [(0, "deu"), (1, "fra")]


@pytest.mark.parametrize(
    ("num_bytes", "status"), [(0, "no speech"), (44, "no speech"), (24001, "ok")]
)
def test_the_deadline_comes_on_a_silent_pipe(model, num_bytes, status):
    (answer,) = answers_while_open(model, "--deadline 2", wav_bytes(GERMAN)[:num_bytes])
    assert answer["status"] == status


def test_the_deadline_comes_on_a_named_pipe_that_nobody_opens(model, tmp_path):
    os.mkfifo(tmp_path / "call")
    (answer,) = answers_while_open(model, "--deadline 0.2", b"", tmp_path / "call")
    assert answer["status"] == "no speech"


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
