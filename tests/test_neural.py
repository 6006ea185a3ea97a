import json
import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from helpers import (
    ROOT,
    demo_rows,
    demo_speech,
    load_table,
    relative_error,
    write_list,
    write_manifest,
)

import lrtools
from lrtools.formats.checkpoint import load_encoder
from lrtools.settings.encoder import EncoderSettings
from lrtools.subsystem.encoder_frames import embed

TINY = "openai/whisper-tiny"
SPEECH = soxr.resample(demo_speech("deu", 15), 8000, 16000)


@pytest.fixture(scope="module")
def encoder():
    pytest.importorskip("torch", reason='needs pip install ".[neural]"')
    return load_encoder(EncoderSettings(TINY, layers="2,3"), "cpu")[0]


def test_without_the_extra_the_message_says_what_to_install(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(lrtools.LrtoolsError, match=r'pip install "\.\[neural\]"'):
        lrtools.train(tmp_path, tmp_path / "m", preset="neural")


def test_the_encoder_is_that_of_transformers(encoder):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    samples = SPEECH[:480000]
    features = transformers.WhisperFeatureExtractor.from_pretrained(TINY)(
        samples, sampling_rate=16000, return_tensors="pt"
    )
    with torch.no_grad():
        layers = transformers.WhisperModel.from_pretrained(TINY).encoder(
            features.input_features, output_hidden_states=True
        )
    units = torch.cat(
        [torch.nn.functional.layer_norm(h[0], (384,)) for h in layers.hidden_states[2:4]], 1
    ).numpy()
    assert (
        relative_error(
            embed(encoder, [samples])[0], np.append(units.mean(axis=0), units.std(axis=0))
        )
        < 1e-3
    )


def test_batching_changes_nothing_and_long_speech_is_covered(encoder):
    clips = [SPEECH[:20000], SPEECH[:0], SPEECH[:33333], SPEECH[5000:9000]]
    alone = np.array([embed(encoder, [clip])[0] for clip in clips])
    assert relative_error(embed(encoder, clips), alone) < 1e-4 and not alone[1].any()
    halves = [SPEECH[:250000], SPEECH[250000:500000]]
    assert (
        relative_error(
            embed(encoder, [SPEECH[:500000]])[0, :768], embed(encoder, halves).mean(axis=0)[:768]
        )
        < 1e-4
    )


def test_a_gpu_gives_the_same_vectors(encoder):
    if not sys.modules["torch"].cuda.is_available():
        pytest.skip("needs a GPU")
    on_gpu = load_encoder(EncoderSettings(TINY, layers="2,3"), "cuda")[0]
    clips = [SPEECH[:20000], SPEECH]
    assert relative_error(embed(on_gpu, clips), embed(encoder, clips)) < 1e-2


def test_silence_and_level_do_not_reach_the_encoder(encoder, cli, tmp_path):
    speech = demo_speech("fra")
    for name, samples in {
        "plain": speech,
        "padded": np.pad(speech / 20, 80000),
        "silent": 0 * speech,
    }.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, 8000, "FLOAT")
    write_list(
        tmp_path / "wav.scp", {name: f"{name}.wav" for name in ("plain", "padded", "silent")}
    )
    (tmp_path / "conf").write_text(f"--encoder={TINY}")
    step = [ROOT / "recipes/steps/extract_embeddings.sh", "--nj=2", "--config=conf", ".", "out"]
    subprocess.run(step, cwd=tmp_path, check=True)
    vectors = load_table(tmp_path / "out/vectors.scp")
    assert relative_error(vectors["padded"], vectors["plain"]) < 0.1 and not vectors["silent"].any()
    assert (
        "--device cpu" in cli("extract-embeddings --device cuda:99 wav.scp v.ark", status=1).stderr
    )


@pytest.mark.parametrize("rate", [8000, 16000])
def test_the_model_pins_its_encoder_and_keeps_to_the_band_of_its_training(
    encoder, cli, tmp_path, rng, rate
):
    rows = [row for row in demo_rows("train") if row["language"] in ("deu", "spa")][::3]
    for number, row in enumerate(rows):  # All are stored at 16 kHz; only hiss makes them wideband.
        samples = soxr.resample(soundfile.read(row["path"])[0], 8000, 16000)
        row["path"] = str(tmp_path / f"{number}.wav")
        soundfile.write(
            row["path"], samples + (rate > 8000) * rng.normal(0, 0.002, len(samples)), 16000
        )
    write_manifest(tmp_path / "m.tsv", rows)
    model = lrtools.train(tmp_path / "m.tsv", tmp_path / "m", preset="neural", encoder=TINY)
    assert [model.identify(demo_speech(name), 8000).language for name in ("deu", "spa")] == [
        "deu",
        "spa",
    ]
    contents = json.loads(cli("info --json m").stdout)["contents"]
    named = contents["subsystems"][0]["encoder"]
    assert named["encoder"] == TINY and len(named["revision"]) == 40
    assert named["sample-rate"] == contents["detector"]["settings"]["sample-rate"] == rate
