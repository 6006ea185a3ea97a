"""Whisper's network in both runtimes, and the frames and vectors that come from it."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile
import soxr
from helpers import ROOT, demo_speech, load_table, relative_error, write_list
from msgspec.structs import replace
from whisper_helpers import TINY, require_download

from lrtools import LrtoolsError
from lrtools.formats.encoder_store import StoredEncoder
from lrtools.frames.front_end import Signal
from lrtools.frames.whisper.log_mel import log_mel
from lrtools.frames.whisper.onnx_graph import _column_scales
from lrtools.settings.encoder import EncoderSettings
from lrtools.subsystem.encoder_frames import EncoderFrames, encoder_costs, spoken_samples
from lrtools.vectors.moments import moments

SPEECH = soxr.resample(demo_speech("deu", 15), 8000, 16000).astype(np.float32)
LAYERS = EncoderSettings(TINY, layers="2,3")
PARTS = [LAYERS, replace(LAYERS, part="decoder"), replace(LAYERS, part="detection")]
OUTPUTS = ["layer2", "layer4", "decoder", "logits"]
CLIPS = [SPEECH[:20000], SPEECH[40000:73333], SPEECH[5000:9000]]


def signal(samples, rate=16000):
    return Signal(samples, rate, "energy")


@pytest.fixture(scope="module")
def stored():
    require_download(TINY)
    return StoredEncoder(LAYERS)


@pytest.fixture(scope="module")
def encoder(stored):
    return EncoderFrames(PARTS)


@pytest.fixture(scope="module")
def in_float32(stored):
    pytest.importorskip("torch", reason='needs pip install ".[neural]"')
    return stored.runner(4, True, "cpu:0")


def test_the_network_is_that_of_transformers(stored, in_float32):
    torch, transformers = map(pytest.importorskip, ("torch", "transformers"))
    samples = SPEECH[:480000]
    features = transformers.WhisperFeatureExtractor()(
        samples, sampling_rate=16000, return_tensors="pt"
    )
    model = transformers.WhisperForConditionalGeneration.from_pretrained(stored.checkpoint().folder)
    with torch.no_grad():
        theirs = model(
            features.input_features,
            decoder_input_ids=torch.tensor([[50258]]),
            output_hidden_states=True,
        )
    (ours,) = in_float32.run([log_mel(samples, 80)], OUTPUTS)

    def normalised(states):
        return torch.nn.functional.layer_norm(states[0], (384,)).numpy()

    tokens = [
        model.generation_config.lang_to_id[f"<|{code}|>"] for code in stored.architecture.languages
    ]
    assert relative_error(ours["layer2"], normalised(theirs.encoder_hidden_states[2])) < 1e-3
    assert (
        relative_error(ours["decoder"][:, 384:768], normalised(theirs.decoder_hidden_states[2]))
        < 1e-3
    )
    assert relative_error(ours["logits"], theirs.logits[0][:, tokens].numpy()) < 1e-3


def test_published_weights_are_found_again_when_their_copy_is_gone(stored):
    moved = StoredEncoder(EncoderSettings("/no/longer/here", digest=stored.settings.digest))
    assert moved.checkpoint().folder == stored.checkpoint().folder


def test_eight_bits_stay_close_to_float32(stored, in_float32):
    spectrograms = [log_mel(clip, 80) for clip in CLIPS]
    in_bytes = stored.runner(4, True, "cpu").run(spectrograms, OUTPUTS)
    for ours, exact in zip(in_bytes, in_float32.run(spectrograms, OUTPUTS), strict=True):
        for name in OUTPUTS:
            assert ours[name].shape == exact[name].shape
            assert relative_error(ours[name].mean(axis=0), exact[name].mean(axis=0)) < 0.15


def test_no_sum_of_two_products_overflows_16_bits(rng):
    matrix = rng.standard_t(3, (64, 500))
    codes = np.rint(matrix / _column_scales(matrix))
    assert np.abs(codes).max() == 127 and 255 * np.abs(codes[1:] + codes[:-1]).max() < 2**15


def test_padding_in_a_batch_changes_nothing(in_float32):
    spectrograms = [log_mel(clip, 80) for clip in CLIPS]
    for spectrogram, batched in zip(
        spectrograms, in_float32.run(spectrograms, OUTPUTS), strict=True
    ):
        (alone,) = in_float32.run([spectrogram], OUTPUTS)
        assert all(relative_error(batched[name], alone[name]) < 1e-4 for name in OUTPUTS)


def test_a_gpu_gives_the_same_vectors(encoder, in_float32):
    if not sys.modules["torch"].cuda.is_available():
        pytest.skip("needs a GPU")
    signals = [signal(clip) for clip in CLIPS[:2]]
    on_gpu, on_cpu = (EncoderFrames(PARTS, device)(signals) for device in ("cuda", "cpu:0"))
    for theirs, ours in zip(on_gpu, on_cpu, strict=True):
        assert relative_error(np.vstack(theirs), np.vstack(ours)) < 1e-2


def test_frames_do_not_depend_on_other_signals(encoder):
    signals = [signal(CLIPS[0]), signal(0 * CLIPS[0]), signal(CLIPS[1])]
    together, alone = encoder(signals), encoder(signals[2:])
    for settings, matrices, (last,) in zip(PARTS, together, alone, strict=True):
        assert np.array_equal(matrices[2], last) and last.dtype == np.float32
        assert matrices[1].shape == (0, encoder_costs(settings).dimension)
    assert np.exp(together[2][0]).sum() == pytest.approx(1, abs=1e-5)


def test_long_speech_is_all_heard_and_its_moments_need_few_rows(stored):
    long, first = signal(np.tile(SPEECH, 2)[:560000]), [replace(LAYERS, layers="1")]
    ((frames,),), ((few,),) = (
        EncoderFrames(first, moments_only=flag)([long]) for flag in (False, True)
    )
    assert (
        1500 < len(frames) == pytest.approx(len(spoken_samples(long)) / 320, abs=2)
        and len(few) == 4
    )
    assert relative_error(moments(few, True), moments(frames, True)) < 1e-4


def test_the_sample_rate_limits_the_band(stored, rng):
    hiss = (
        np.cos(np.pi * np.arange(33333)) * soxr.resample(rng.normal(0, 0.002, 4200), 2, 16)[:33333]
    )
    signals = [signal(CLIPS[1]), signal((CLIPS[1] + hiss).astype(np.float32))]
    narrow, wide = EncoderFrames([replace(LAYERS, sample_rate=8000), LAYERS])(signals)
    assert (
        relative_error(*(m.mean(axis=0) for m in narrow))
        < relative_error(*(m.mean(axis=0) for m in wide)) / 3
    )


def test_only_another_device_needs_pytorch(stored, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    monkeypatch.delitem(sys.modules, "lrtools.frames.whisper.torch_runner", raising=False)
    assert EncoderFrames(PARTS)([signal(CLIPS[0])])[0][0].any()
    with pytest.raises(LrtoolsError, match=r'pip install "\.\[neural\]"'):
        EncoderFrames(PARTS, "cuda")


def test_silence_and_level_do_not_reach_the_encoder(stored, cli, tmp_path):
    speech = demo_speech("fra")
    versions = {"plain": speech, "padded": np.pad(speech / 20, 80000), "silent": 0 * speech}
    for name, samples in versions.items():
        soundfile.write(tmp_path / f"{name}.wav", samples, 8000, "FLOAT")
    write_list(tmp_path / "wav.scp", {name: f"{name}.wav" for name in versions})
    (tmp_path / "conf").write_text(f"--encoder={TINY}")
    step = [ROOT / "recipes/steps/extract_embeddings.sh", "--nj=2", "--config=conf", ".", "out"]
    subprocess.run(step, cwd=tmp_path, check=True)
    vectors = load_table(tmp_path / "out/vectors.scp")
    assert relative_error(vectors["padded"], vectors["plain"]) < 0.1 and not vectors["silent"].any()

    cli(
        f"extract-embeddings --encoder {TINY} --decoder-states d.ark --detection p.ark wav.scp v.ark"
    )
    shapes = [load_table(tmp_path / f"{name}.ark")["plain"].shape for name in "vdp"]
    assert shapes == [(3072,), (1536,), (99,)]
    refusal = cli(f"extract-embeddings --encoder {TINY} --device cuda:99 wav.scp v.ark", status=1)
    assert "--device cpu" in refusal.stderr
