"""Against the real Kaldi programs."""

import numpy as np
import soundfile
from helpers import demo_speech, load_table, save_table, write_list
from numpy.testing import assert_allclose, assert_array_equal

from lrtools.formats.ubm import read_ubm
from lrtools.vectors.gmm.posteriors import Aligner


def test_kaldi_reads_our_tables(kaldi, tmp_path, rng):
    matrices = {
        "a": rng.standard_normal((5, 3), "f4"),
        "empty": np.zeros((0, 56)),
        "one": np.ones((1, 3)),
    }
    for program, table in [
        ("copy-feats", matrices),
        ("copy-vector", {"v": rng.standard_normal(7, "f4")}),
    ]:
        for form in ("ark,scp", "ark,t,scp"):
            save_table(f"{form}:{tmp_path}/t.ark,{tmp_path}/t.scp", table)
            for source in ("ark:t.ark", "scp:t.scp"):
                kaldi(f"{program} {source} ark:back.ark", tmp_path)
                for key, array in load_table(tmp_path / "back.ark").items():
                    assert_array_equal(array.ravel(), table[key].ravel())


def test_our_sdc_is_kaldis(kaldi, cli, system, tmp_path):
    plain = "compute-sdc --no-vad --no-cmvn"
    cli(f"{plain} --sdc 7-1-3-0", system / "data/dev", "cepstra.ark")
    cli(f"{plain} --sdc 7-2-3-7", system / "data/dev", "ours.ark")
    kaldi("add-deltas-sdc --delta-window=2 ark:cepstra.ark ark:theirs.ark", tmp_path)
    theirs = load_table(tmp_path / "theirs.ark")
    for key, ours in load_table(tmp_path / "ours.ark").items():
        assert_allclose(ours, theirs[key], atol=1e-4)


def test_a_ubm_goes_both_ways_with_the_same_likelihoods(kaldi, cli, system, tmp_path):
    aligner = Aligner(read_ubm(system / "final.ubm").model)
    for form in ("kaldi", "kaldi-text"):
        cli(f"copy-ubm --format {form}", system / "final.ubm", "ours.dubm")
        kaldi(f"gmm-global-get-frame-likes ours.dubm scp:{system}/dev.scp ark:likes.ark", tmp_path)
        likes = load_table(tmp_path / "likes.ark")
        for key, frames in load_table(system / "dev.scp").items():
            assert_allclose(aligner.align(frames).log_likelihoods, likes[key], atol=2e-3)
    cli("map-adapt ours.dubm", system / "dev_stats.scp", "v.ark")
    kaldi("gmm-global-copy ours.dubm theirs.dubm", tmp_path)
    assert_allclose(read_ubm(tmp_path / "theirs.dubm").model.means, aligner.gmm.means, atol=1e-5)


def test_segments_pipes_and_channels_mean_what_they_do_in_kaldi(kaldi, cli, tmp_path):
    soundfile.write(
        tmp_path / "call.wav",
        np.stack([demo_speech(n)[:40000] for n in ("deu", "fra")], axis=1),
        8000,
    )
    write_list(tmp_path / "wav.scp", {"call": "cat call.wav |"})
    write_list(tmp_path / "segments", {"a": "call 0.5 3 0", "b": "call 1.25 -1 1"})
    kaldi(
        "extract-segments scp:wav.scp segments ark:- | wav-copy ark:- scp:<(printf 'a a.wav\\nb "
        "b.wav\\n')",
        tmp_path,
    )
    write_list(tmp_path / "cut.scp", {"a": "a.wav", "b": "b.wav"})
    cli("compute-sdc . ours.ark")
    cli("compute-sdc cut.scp theirs.ark")
    assert (tmp_path / "ours.ark").read_bytes() == (tmp_path / "theirs.ark").read_bytes()


def test_audio_in_kaldis_own_archive_gives_the_same_features(kaldi, cli, tmp_path):
    for language in ("deu", "fra"):
        soundfile.write(tmp_path / f"{language}.wav", demo_speech(language), 8000)
    write_list(tmp_path / "plain.scp", {"a": "deu.wav", "b": "fra.wav"})
    kaldi("wav-copy scp:plain.scp ark,scp:wav.ark,packed.scp", tmp_path)
    cli("compute-sdc plain.scp 1.ark")
    cli("compute-sdc scp,p:packed.scp 2.ark")
    assert (tmp_path / "1.ark").read_bytes() == (tmp_path / "2.ark").read_bytes()


def test_the_key_after_an_empty_compressed_matrix_is_whole(kaldi, tmp_path):
    kaldi(r"printf 'a [ ]\nb [\n 1 2 ]\n' | copy-feats --compress=true ark:- ark:c.ark", tmp_path)
    assert list(load_table(tmp_path / "c.ark")) == ["a", "b"]
