"""Corpora are read as they are published, and nothing about them is guessed in silence."""

import hashlib
import json
import os
from collections import Counter

import numpy as np
import pytest
import soundfile
from corpus_helpers import lay_out as lay_out
from corpus_helpers import summary
from hypothesis import given
from hypothesis import strategies as st

from lrtools.corpora.clip import make_clip, with_kaldi_names, with_unique_keys
from lrtools.corpora.digests import find_copies, recording_digests
from lrtools.corpora.flaws import warn_of_shortcuts
from lrtools.corpora.layouts import read_corpus
from lrtools.corpora.utterance_list import read_utterance_list
from lrtools.errors import LrtoolsError
from lrtools.stages.data.prepare import measure_clips

X_TRAIN_Y_EVAL = [("x", None, "train"), ("y", None, "eval")]


def json_lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


@pytest.mark.parametrize(
    "tables",
    [
        {
            "data/train/metadata.csv": "file_name,language\n1.wav,x",
            "data/test/metadata.jsonl": json_lines({"file_name": "1.wav", "language": "y"}),
        },
        {"metadata.csv": "file_name,label\ndata/train/1.wav,x\ndata/test/1.wav,y"},
        {"manifest.tsv": "path\tlanguage\ndata/train/1.wav\tx\ndata/test/1.wav\ty"},
        {
            "train_manifest.json": json_lines({"audio_filepath": "data/train/1.wav", "label": "x"}),
            "test_manifest.json": json_lines({"audio_filepath": "data/test/1.wav", "label": "y"}),
        },
    ],
)
def test_manifests_in_a_folder_give_languages_and_splits(lay_out, tables):
    assert summary(lay_out("data/train/1.wav", "data/test/1.wav", **tables)) == X_TRAIN_Y_EVAL


@pytest.mark.parametrize(
    "names",
    [
        ("x/train-100/1.wav", "y/TestSet/1.wav"),
        ("audio/x/wav/train/1.wav", "audio/y/wav/test/1.wav"),
        ("x/1.wav", "y/test/1.wav"),
    ],
)
def test_split_folders(lay_out, names):
    assert summary(lay_out(*names)) == X_TRAIN_Y_EVAL


@pytest.mark.parametrize(
    ("names", "odd"),
    [
        ("x/train/1.wav x/test/1.wav x/extra/1.wav", "x/extra/"),
        ("x/train/1.wav x/test/1.wav x/1.wav", "x/:"),
        ("train/x/1.wav test/x/1.wav misc/x/1.wav", "beside misc"),
        ("train/x/1.wav test/x/1.wav x/1.wav", "x/:"),
        ("train/audio/1.wav test/audio/1.wav", "no folder or table gives the language"),
        ("x/1.wav y/1.wav test/1.wav", "test/"),
        ("train/ann/1.wav test/bo/1.wav", "no other split has"),
        ("v1/x/train/1.wav v2/x/test/1.wav", "out of place"),
    ],
)
def test_split_folders_that_the_layout_does_not_explain_are_refused(lay_out, names, odd):
    with pytest.raises(LrtoolsError, match=odd):
        summary(lay_out(*names.split()))


@pytest.mark.parametrize(
    ("table", "text"),
    [
        ("info.csv", "file,language\nx/a.wav,z"),
        ("info.tsv", "path\tsplit\nx/a.wav\ttest"),
        ("testing_list.txt", "x/a.wav\n"),
        ("x/labels.txt", "a z\n"),
        ("splits.txt", "a test\n"),
        ("metadata.parquet", "PAR1"),
    ],
)
def test_a_table_that_contradicts_the_folders_is_refused(lay_out, table, text):
    with pytest.raises(LrtoolsError, match=table):
        summary(lay_out("x/a.wav", "y/b.wav", **{table: text}))


def test_transcripts_and_tables_that_agree_are_passed_over(lay_out):
    texts = {
        "x/test.txt": "b is said here",
        "metadata.csv": "file_name,text\nx/test.wav,hello",
        "info.csv": "path,language\nx/test.wav,X\ny/b.wav,y",
        "y/transcripts.txt": "b this is a test",
        "LICENSE": "free",
    }
    assert summary(lay_out("x/test.wav", "y/b.wav", **texts)) == [
        ("x", None, None),
        ("y", None, None),
    ]


def test_splits_above_the_languages_need_not_have_them_all(lay_out):
    root = lay_out("train/x/1.wav", "train/y/1.wav", "val/y/1.wav")
    assert summary(root) == [("x", None, "train"), ("y", None, "dev"), ("y", None, "train")]


def test_a_language_may_be_called_val(lay_out):
    root = lay_out("a/val/ann/1.wav", "a/cat/bo/1.wav", "b/val/test/1.wav", "b/cat/train/1.wav")
    assert summary(root / "a") == [("cat", "bo", None), ("val", "ann", None)]
    assert summary(root / "b") == [("cat", None, "train"), ("val", None, "eval")]


def test_spontaneous_speech(lay_out):
    header = "client_id\taudio_file\tduration_ms\tsplit\n"
    tables = {
        "sps-corpus-1.0-sv-SE/ss-corpus-sv-SE.tsv": header + "a\t1.mp3\t990\ttest\na\t2.mp3\t9\t\n",
        "sps-corpus-1.0-en/ss-corpus-en.tsv": header + "b\t1.mp3\t990\ttrain\n",
    }
    root = lay_out("sps-corpus-1.0-sv-SE/audios/1.mp3", "sps-corpus-1.0-en/audios/1.mp3", **tables)
    assert summary(root) == [("en", "b", "train"), ("sv-SE", "a", "eval")]


def test_what_one_of_two_releases_tests_on_is_never_trained_on(lay_out):
    header = "client_id\tpath\n"
    tables = {
        "cv-1/de/test.tsv": header + "a\t1\n",
        "cv-9/de/train.tsv": header + "a\t1.mp3\nb\t2.mp3\n",
    }
    root = lay_out("cv-1/de/clips/1.mp3", "cv-9/de/clips/1.mp3", "cv-9/de/clips/2.mp3", **tables)
    assert summary(root) == [("de", "a", "eval"), ("de", "b", "train")]


def test_fleurs_from_its_root(lay_out):
    texts = {"data/ko_kr/test.tsv": "1\t7.wav\ta\ta\ta\t8000\tMALE\n", "docs/README.md": "FLEURS"}
    assert summary(lay_out("data/ko_kr/audio/test/7.wav", **texts)) == [("ko_kr", None, "eval")]


def test_stated_lengths_spare_the_decoding_but_not_the_check_for_missing_files(lay_out):
    texts = {
        "de/train.tsv": "client_id\tpath\na\t1.mp3\na\t2.mp3\na\t3.mp3\n",
        "de/clip_durations.tsv": "clip\tduration[ms]\n1.mp3\t4500\n3.mp3\t1000\n",
        "de/clips/1.mp3": "This would fail if it were decoded.",
    }
    clips = read_corpus(str(lay_out("de/clips/2.mp3", **texts)), False)
    assert sorted(measure_clips(clips, skip_bad=True)[1].values()) == [1.0, 4.5]


@pytest.mark.parametrize(("stated", "taken"), [("1,02", 1.02), ("1000", 1.0), ("n/a", 1.0)])
def test_a_manifests_lengths_count_if_they_are_seconds(lay_out, stated, taken):
    root = lay_out("a.wav", **{"m.tsv": f"path\tlanguage\tduration\na.wav\tx\t{stated}"})
    assert measure_clips(read_corpus(str(root / "m.tsv"), False), False)[1] == {"a": taken}


def test_nemos_offset_and_duration_make_a_segment(lay_out):
    row = {"audio_filepath": "a.wav", "offset": 0.25, "duration": 0.5, "label": "x", "speaker": 7}
    (clip,) = read_corpus(str(lay_out("a.wav", **{"m.json": json_lines(row)}) / "m.json"), False)
    assert (clip.utterance.start, clip.utterance.end, clip.speaker) == (0.25, 0.75, "7")


def test_a_tsv_may_have_quoted_line_breaks_stray_quotes_and_decimal_commas(lay_out):
    text = (
        'path\ttext\tlanguage\tstart\n1.wav\t"two\nlines"\tx\t0,5\n'
        '2.wav\t"open\ty\t0,25\n3.wav\tshut"\tz\t0\n'
    )
    clips = read_corpus(str(lay_out(**{"m.tsv": text}) / "m.tsv"), False)
    assert [(c.language, c.utterance.start) for c in clips] == [("x", 0.5), ("y", 0.25), ("z", 0)]


@pytest.mark.parametrize(
    ("rows", "message"),
    [("a\tx\t1,250\nb\tx\t2.5", "line 2: '1,250'"), ("a\tx y\t0\nb\tx_y\t0", "one spelling")],
)
def test_an_ambiguous_manifest_is_refused(lay_out, rows, message):
    with pytest.raises(LrtoolsError, match=message):
        summary(lay_out(**{"m.tsv": f"path\tlanguage\tstart\n{rows}"}) / "m.tsv")


def test_two_dots_resolve_as_the_system_resolves_them(lay_out):
    root = lay_out("real/a.wav", "a.wav", **{"real/lists/m.csv": "path,language\n../a.wav,x"})
    (root / "link").symlink_to(root / "real/lists")
    (clip,) = read_corpus(str(root / "link/m.csv"), False)
    assert os.path.samefile(clip.path, root / "real/a.wav")


def test_a_name_that_is_not_utf8_is_named(lay_out):
    root = lay_out("x/a.wav")
    (root / "x/a.wav").rename(root / "x" / os.fsdecode(b"caf\xe9.wav"))
    with pytest.raises(LrtoolsError, match=r"caf\\xe9"):
        summary(root)


@given(st.sets(st.text("aराोी -_.2🙂", min_size=1, max_size=3), min_size=1))
def test_speakers_that_differ_never_merge_and_sort_as_their_keys_do(names):
    listed = [make_clip(f"/{n}.wav", "/", "x", name) for name in names for n in range(2)]
    speakers = [clip.speaker for clip in with_unique_keys(with_kaldi_names(listed, "test"))]
    assert list(Counter(speakers).values()) == [2] * len(names) and speakers == sorted(speakers)


@pytest.mark.parametrize("seconds", [5, 200])
def test_padded_clips_have_their_own_digests_and_copies_share_one(tmp_path, rng, seconds):
    for name in "ab":
        samples = np.zeros(seconds * 8000)
        samples[9000:10000] = 0.1 * rng.standard_normal(1000)
        soundfile.write(tmp_path / f"{name}.wav", samples, 8000)
    data = (tmp_path / "a.wav").read_bytes()
    (tmp_path / "c.wav").write_bytes(data)
    clips = [make_clip(str(tmp_path / f"{name}.wav"), "/", "x") for name in "abc"]
    a, b, c = recording_digests(clips)
    assert a == c != b
    middle = hashlib.sha256(data[len(data) // 2 :][:4096]).digest()  # As version 0.1.0 stored it
    assert recording_digests(clips, "middle")[0] == int.from_bytes(middle[:7]) ^ len(data)


@pytest.mark.parametrize(
    ("coding", "rate", "warning"),
    [("PCM_16", 8000, None), ("PCM_16", 16000, "sample rate gives"), ("ULAW", 8000, "codec gives")],
)
def test_a_codec_or_rate_that_gives_the_label_away(lay_out, rng, caplog, coding, rate, warning):
    root = lay_out("x/1.wav", "y/1.wav")
    soundfile.write(root / "y/1.wav", 0.1 * rng.standard_normal(rate), rate, coding)
    warn_of_shortcuts(read_corpus(str(root), False), {})
    warnings = [record.message for record in caplog.records if record.levelname == "WARNING"]
    assert [warning in message for message in warnings] == ([True] if warning else [])


def test_the_same_audio_under_two_languages(lay_out, caplog):
    root = lay_out("x/1.wav", "y/1.wav")
    (root / "y/1.wav").write_bytes((root / "x/1.wav").read_bytes())
    clips = read_corpus(str(root), False)
    warn_of_shortcuts(clips, find_copies(clips))
    assert "under two languages, 1 time(s)" in caplog.text


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("my call.wav\r\n\r\nmissing, too.wav\r\n", ["my call.wav", "missing, too.wav"]),
        ("u1 my call.wav\nu2 missing.wav\n", ["u1", "u2"]),
        ("path\nmy call.wav\n", ["my call.wav"]),
        ("language,path,start,channel\n,my call.wav,0.5,B\n", ["my call.wav[0.5-][channel 1]"]),
        ('{"audio_filepath": "my call.wav"}\n', ["my call.wav"]),
    ],
)
def test_lists_to_identify(lay_out, monkeypatch, text, names):
    monkeypatch.chdir(lay_out("my call.wav", list=text))
    utterances = read_utterance_list("list", allow_commands=False)
    assert [utterance.key for utterance in utterances] == names
    assert os.path.samefile(utterances[0].recording.location, "my call.wav")


@pytest.mark.parametrize("name", ["list", "wav.scp"])
def test_a_listed_command_needs_consent(lay_out, name):
    path = str(lay_out(**{name: "u1 cat a.wav |\n"}) / name)
    assert read_utterance_list(path, allow_commands=True)[0].recording.is_command
    with pytest.raises(LrtoolsError, match="--allow-commands"):
        read_utterance_list(path, allow_commands=False)
