"""The Python interface as a guest in another program."""

import array
import io
import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import numpy as np
import pytest
from helpers import demo_rows, write_manifest
from identify_helpers import FRENCH, GERMAN, wav_bytes
from threadpoolctl import ThreadpoolController
from whisper_helpers import TINY, require_download

import lrtools
from lrtools.answers.scorer import Scorer

CLIP = (GERMAN[:24000] * 2**15).astype(np.int16)
PATHS = [row["path"] for row in demo_rows("eval")[::4]]


@pytest.fixture(scope="module")
def loaded(model):
    return lrtools.load_model(model)


def test_audio_comes_in_any_container(loaded, tmp_path):
    data, samples = wav_bytes(CLIP), CLIP / np.float32(2**15)
    (tmp_path / "a.wav").write_bytes(data)
    expected = loaded.identify(tmp_path / "a.wav")
    with open(tmp_path / "a.wav", "rb") as file:
        for content in (data, bytearray(data), memoryview(data), io.BytesIO(data), file):
            assert loaded.identify(content) == expected
        assert not file.closed
    for view in (samples.tolist(), array.array("f", samples), memoryview(samples), samples[None]):
        assert loaded.identify(view, 8000.0) == expected
    assert loaded.identify(CLIP.tobytes(), raw_format="s16le") == expected


def test_a_tensor_is_an_array(loaded):
    torch = pytest.importorskip("torch")
    assert loaded.identify(torch.from_numpy(GERMAN), 8000) == loaded.identify(GERMAN, 8000)
    with pytest.raises(lrtools.LrtoolsError, match="detach"):
        loaded.identify(torch.ones(9, requires_grad=True), 8000)


def test_a_batch_gives_the_commands_lines(cli, loaded, model):
    paths = [PATHS[0], "absent.wav", *PATHS[1:4]]
    lines = cli("identify --json", model, *paths, status=1).stdout.splitlines()
    answers = loaded.identify_many(iter(paths))
    assert [answer.to_dict() for answer in answers] == list(map(json.loads, lines))
    assert answers[1].status == "error" and answers[0] == loaded.identify(paths[0])
    line = cli("identify --json --segments", model, PATHS[0]).stdout.splitlines()[0]
    assert loaded.segments(PATHS[0])[0].to_dict() == json.loads(line)
    mixed = loaded.identify_many([FRENCH, wav_bytes(GERMAN), b"text"], 8000)
    assert [answer.language for answer in mixed] == ["fra", "deu", None]


def test_threads_share_a_model_and_leave_the_hosts_blas_alone(model, monkeypatch):
    fresh, blas = lrtools.load_model(model), ThreadpoolController().select(user_api="blas")
    score_batch, seen = Scorer._score_batch, set()

    def limits():
        return {library["num_threads"] for library in blas.info()}

    def watch(self, signals):
        seen.update(limits())
        return score_batch(self, signals)

    monkeypatch.setattr(Scorer, "_score_batch", watch)
    with blas.limit(limits=3):
        with ThreadPoolExecutor(6) as pool:
            together = list(pool.map(fresh.identify, PATHS))
            pool.submit(lambda: fresh.stream(8000).feed(GERMAN)).result()
        assert (seen, limits()) == ({1}, {3})
    assert together == [fresh.identify(path) for path in PATHS]


def test_a_model_pickles_before_and_after_use(model):
    fresh = lrtools.load_model(model, detector="energy")
    before = pickle.dumps(fresh)
    answer = fresh.identify(GERMAN, 8000)
    assert pickle.dumps(fresh) == before
    assert pickle.loads(before).identify(GERMAN, 8000) == pickle.loads(pickle.dumps(answer))


def test_a_model_with_an_encoder_pickles(tmp_path):
    require_download(TINY)
    rows = [row for row in demo_rows("train") if row["language"] in ("deu", "fra")][::6]
    write_manifest(tmp_path / "m.tsv", rows)
    (tmp_path / "p.toml").write_text(
        f'[[subsystem]]\nname = "e"\nencoder = {{ encoder = "{TINY}", layers = "1" }}\n'
    )
    trained = lrtools.train(tmp_path / "m.tsv", tmp_path / "m", preset=tmp_path / "p.toml")
    answer = trained.identify(CLIP, 8000)
    assert pickle.loads(pickle.dumps(trained)).identify(CLIP, 8000) == answer


def test_adapt_returns_the_model_that_it_wrote(model, tmp_path):
    rows = [row for row in demo_rows("eval") if row["language"] in ("deu", "fra")]
    write_manifest(tmp_path / "m.tsv", [row | {"split": "train"} for row in rows])
    adapted = lrtools.adapt(model, tmp_path / "m.tsv", tmp_path / "new")
    assert adapted.identify(CLIP, 8000) == lrtools.load_model(tmp_path / "new").identify(CLIP, 8000)


def test_keywords_take_what_programs_have_at_hand(loaded):
    answer = loaded.identify(
        CLIP,
        np.int64(8000),
        languages=(name for name in np.array(["deu", "fra"])),
        priors=MappingProxyType({"deu": np.float32(0.5)}),
        min_probability=np.float64(0.1),
        channel=np.int32(0),
        offset=0,
    )
    assert answer == loaded.identify(CLIP, 8000, languages={"deu", "fra"})


@pytest.mark.parametrize(
    ("name", "value"),
    [
        *[("min_probability", value) for value in (90, -1, np.nan, "high", None)],
        *[("languages", value) for value in ("deu", 3, [1], ["xx"])],
        *[("priors", value) for value in ([0.5], {"deu": "a"}, {"deu": 2}, {"deu": np.nan})],
        *[("channel", value) for value in (-1, 0.5, "left", 1)],
        *[("offset", value) for value in (-1, np.inf, 99)],
        *[("max_speech", value) for value in (0, np.nan)],
        ("deadline", -1),
        ("stop_at", 95),
        ("track", -1),
        ("language", "deu"),
    ],
)
def test_a_bad_keyword_is_named(loaded, name, value):
    for method in (loaded.identify, loaded.segments):
        with pytest.raises(lrtools.LrtoolsError, match=name):
            method(CLIP, 8000, **{name: value})


@pytest.mark.parametrize(
    "call",
    [
        *[f"m.identify({audio}, 8000)" for audio in ("None", "3", "{}", "['a.wav']", "[[1], [1, 2]]", "[1e99]", "[1j]", "b''", "''", "'a\\0'", "io.StringIO('a')")],
        *[f"m.identify(CLIP, {rate})" for rate in ("None", "8", "'8000'", "np.nan", "np.inf")],
        "m.identify(CLIP, 8000, raw_format='mp3')",
        "m.segments(CLIP, 8000, switch_cost=-1)",
        *[f"m.identify_many({audios})" for audios in ("'a.wav'", "None", "[None]", "[CLIP]", "[], offset=-1")],
        *[f"m.stream({arguments})" for arguments in ("0", "8000, 'mp3'", "8000, 3", "8000, 'g722'", "8000, languages='deu'")],
        *[f"m.stream(8000).feed({chunk})" for chunk in ("b'ab'", "None", "[np.nan]")],
        "m.stream(8000, 'alaw').feed(CLIP)",
        *[f"lrtools.load_model({arguments})" for arguments in ("None", "3", "'a\\0'", "path, None", "path, detector='x'", "path, encoder=3")],
        *[f"lrtools.train('corpus', 'm', {keyword})" for keyword in ("seed=-1", "nj=0", "max_hours=0", "preset=None")],
        "lrtools.train(None, 'm')",
        "lrtools.adapt(path, None, 'm')",
        "lrtools.adapt(path, 'corpus', 'm', seed=-1)",
    ],
)  # fmt: skip
def test_every_bad_call_raises_our_error(loaded, model, call):
    with pytest.raises(lrtools.LrtoolsError):
        eval(call, globals(), {"m": loaded, "path": model})
