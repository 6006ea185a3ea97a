"""Checkpoints and their digests, on a made-up Whisper of a few thousand weights."""

import hashlib
import json
import os
import shutil
import socket
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import ml_dtypes
import numpy as np
import pytest
from helpers import demo_speech, relative_error
from huggingface_hub import constants
from msgspec.structs import replace
from safetensors.numpy import load_file, save_file

from lrtools import LrtoolsError
from lrtools.formats.hub import OfflineError
from lrtools.frames.front_end import Signal
from lrtools.frames.whisper.architecture import Architecture
from lrtools.settings.encoder import EncoderSettings
from lrtools.subsystem.encoder_frames import EncoderFrames, encoder_costs, pin_encoder

FC1 = "model.encoder.layers.0.fc1.weight"
COMMIT = "c0" * 20
SIGNAL = Signal(demo_speech("deu")[:12000].astype(np.float32), 8000, "energy")
CONFIG = {
    "model_type": "whisper", "num_mel_bins": 80, "d_model": 16, "max_source_positions": 100,
    "encoder_layers": 2, "encoder_attention_heads": 2, "encoder_ffn_dim": 32,
    "decoder_layers": 1, "decoder_attention_heads": 2, "decoder_ffn_dim": 32,
    "decoder_start_token_id": 1, "vocab_size": 5, "max_target_positions": 4,
}  # fmt: skip


@pytest.fixture(autouse=True)
def own_caches(tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_ASSETS_CACHE", str(tmp_path / "assets"))
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))


@pytest.fixture
def folder(tmp_path, rng):
    architecture = Architecture(80, 16, 100, 2, 2, 32, 1, 2, 32, ("en", "de"))
    shapes = architecture.encoder_shapes() | architecture.decoder_shapes()
    shapes |= {"decoder.embed_tokens.weight": (5, 16), "decoder.embed_positions.weight": (4, 16)}
    weights = {
        f"model.{name}": rng.normal(0, 0.3, shape).astype(np.float32)
        for name, shape in shapes.items()
    }
    (folder := tmp_path / "whisper").mkdir()
    save_file(weights, folder / "model.safetensors")
    (folder / "config.json").write_text(json.dumps(CONFIG))
    (folder / "generation_config.json").write_text('{"lang_to_id": {"<|de|>": 4, "<|en|>": 3}}')
    return folder


def frames(settings, folder=None):
    return EncoderFrames([settings], folder=folder and str(folder))([SIGNAL])[0][0]


def change_weights(folder, change):
    weights = load_file(folder / "model.safetensors")
    save_file(change(weights), folder / "model.safetensors")


def shard(folder):
    weights = load_file(folder / "model.safetensors")
    places = {name: f"model-{index % 2}.safetensors" for index, name in enumerate(weights)}
    for file in set(places.values()):
        save_file({name: weights[name] for name in weights if places[name] == file}, folder / file)
    (folder / "model.safetensors.index.json").write_text(json.dumps({"weight_map": places}))
    (folder / "model.safetensors").unlink()


def test_the_digest_follows_the_weights_and_not_their_files(folder, tmp_path):
    pinned = pin_encoder(EncoderSettings(str(folder), part="decoder"))
    expected = frames(pinned)
    moved = folder.rename(tmp_path / "moved")
    shard(moved)
    shutil.rmtree(tmp_path / "assets")
    with pytest.raises(LrtoolsError, match="--encoder"):
        frames(pinned)
    assert np.array_equal(frames(pinned, moved), expected)
    (moved / "model-1.safetensors").unlink()
    with pytest.raises(LrtoolsError, match=r"lacks model-1\.safetensors"):
        frames(pinned, moved)


def test_other_weights_are_refused(folder):
    pinned = pin_encoder(EncoderSettings(str(folder)))
    frames(pinned, folder)
    change_weights(folder, lambda weights: weights | {FC1: weights[FC1] * 1.001})
    with pytest.raises(LrtoolsError, match="are not those of the encoder"):
        frames(pinned, folder)


def test_a_folder_that_an_earlier_version_pinned_is_still_checked(folder):
    revision = "sha256:" + hashlib.sha256((folder / "model.safetensors").read_bytes()).hexdigest()
    settings = EncoderSettings("/where/it/was", revision, "2")
    assert frames(settings, folder).any()
    with pytest.raises(LrtoolsError, match="does not hold the revision"):
        frames(replace(settings, revision=revision[:-4] + "0000"), folder)


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16])
def test_half_precision_is_read(folder, dtype):
    expected = frames(EncoderSettings(str(folder)))
    change_weights(folder, lambda weights: {name: w.astype(dtype) for name, w in weights.items()})
    assert relative_error(frames(EncoderSettings(str(folder))), expected) < 0.03


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda w: w | {FC1: w[FC1].astype(np.int8)}, "is quantised"),
        (lambda w: w | {FC1 + "_lora": w[FC1]}, "adapters merged"),
        (lambda w: {name: w[name] for name in w if "fc1.bias" not in name}, "is incomplete"),
        (lambda w: w | {FC1: w[FC1][:8]}, "has the shape"),
        (lambda w: w | {FC1: w[FC1] * np.nan}, "not finite"),
    ],
)
def test_weights_that_would_give_wrong_vectors_are_refused(folder, change, message):
    change_weights(folder, change)
    with pytest.raises(LrtoolsError, match=message):
        pin_encoder(EncoderSettings(str(folder)))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"model_type": "wav2vec2"}, "is a wav2vec2 model"),
        ({"quantization_config": {"bits": 4}}, "is quantised"),
        ({"activation_function": "relu"}, "in place of gelu"),
        ({"encoder_layers": 1}, "does not call for"),
        ({"encoder_attention_heads": 3}, "attention heads"),
        ({"d_model": "wide"}, "is damaged"),
    ],
)
def test_an_altered_configuration_is_refused(folder, change, message):
    (folder / "config.json").write_text(json.dumps(CONFIG | change))
    with pytest.raises(LrtoolsError, match=message):
        pin_encoder(EncoderSettings(str(folder)))


def test_a_cut_file_is_refused(folder):
    os.truncate(folder / "model.safetensors", 20000)
    with pytest.raises(LrtoolsError, match="cut short"):
        pin_encoder(EncoderSettings(str(folder)))


def test_an_encoder_alone_gives_frames_but_no_detection(folder):
    change_weights(folder, lambda w: {name: w[name] for name in w if ".encoder." in name})
    assert encoder_costs(EncoderSettings(str(folder), layers="2,1,2")).dimension == 32
    for asked, pinned in {"50%": "1", "1%,100%": "1,2", "90%,2": "2"}.items():
        assert pin_encoder(EncoderSettings(str(folder), layers=asked)).layers == pinned
    with pytest.raises(LrtoolsError, match="has no decoder"):
        pin_encoder(EncoderSettings(str(folder), part="detection"))
    with pytest.raises(LrtoolsError, match="none is number 3"):
        pin_encoder(EncoderSettings(str(folder), layers="3"))


def test_a_damaged_or_unwritable_store_changes_no_result(folder, tmp_path):
    settings = EncoderSettings(str(folder))
    expected = frames(settings)
    for path in (tmp_path / "assets").rglob("*.*"):
        os.truncate(path, path.stat().st_size // 2)
    assert np.array_equal(frames(settings), expected)
    shutil.rmtree(tmp_path / "assets")
    (tmp_path / "assets").write_text("no folder can be made here")
    assert np.array_equal(frames(settings), expected)


def point_the_client_at(port, monkeypatch):
    address = f"http://127.0.0.1:{port}"
    template = address + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr(constants, "ENDPOINT", address)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_IMPLICIT_TOKEN", True)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def mock_hub(folder, monkeypatch):
    """Serves `folder` as me/whisper, and refuses other names as Hugging Face does."""
    refusals = {"gated": (401, "GatedRepo"), "absent": (401, "RepoNotFound")}

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            model, file = self.path.split("/")[2], folder / self.path.rpartition("/")[2]
            status, code = refusals.get(
                model, (200, "") if file.is_file() else (404, "EntryNotFound")
            )
            body = file.read_bytes() if status == 200 else b""
            self.send_response(status)
            headers = {"X-Error-Code": code, "X-Repo-Commit": COMMIT, "Content-Length": len(body)}
            for name, value in (headers | {"ETag": hashlib.sha1(body).hexdigest()}).items():
                self.send_header(name, value)
            self.end_headers()
            return body

        def do_GET(self):
            self.wfile.write(self.do_HEAD())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
    point_the_client_at(server.server_port, monkeypatch)
    yield
    server.shutdown()
    server.server_close()


def test_a_sharded_model_is_downloaded_once_and_then_needs_no_network(
    folder, mock_hub, monkeypatch, caplog
):
    caplog.set_level("INFO")
    shard(folder)
    pinned = pin_encoder(EncoderSettings("me/whisper", part="detection"))
    assert pinned.revision == COMMIT and "downloading me/whisper" in caplog.text
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert np.array_equal(frames(pinned), frames(EncoderSettings(str(folder), part="detection")))
    with pytest.raises(OfflineError, match="--encoder"):
        pin_encoder(EncoderSettings("openai/whisper-small"))


@pytest.mark.parametrize(
    ("name", "remedy"),
    [
        ("me/gated", "accept its terms"),
        ("me/absent", "check the name"),
        ("a/b/c", "check the name"),
    ],
)
def test_each_refusal_has_its_remedy(mock_hub, name, remedy):
    with pytest.raises(LrtoolsError, match=remedy):
        pin_encoder(EncoderSettings(name))


def test_pickled_weights_are_not_downloaded(folder, mock_hub):
    (folder / "model.safetensors").rename(folder / "pytorch_model.bin")
    with pytest.raises(LrtoolsError, match="no weights in safetensors"):
        pin_encoder(EncoderSettings("me/whisper"))


def test_with_no_network_the_answer_comes_at_once(monkeypatch):
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        point_the_client_at(unanswered.getsockname()[1], monkeypatch)
        monkeypatch.setattr(time, "sleep", lambda _: pytest.fail("it waited to try again"))
        with pytest.raises(OfflineError, match="cannot be reached"):
            pin_encoder(EncoderSettings())
