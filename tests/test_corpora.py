from collections import Counter

import numpy as np
import pytest
from corpus_helpers import lay_out as lay_out
from corpus_helpers import summary
from helpers import write_list
from hypothesis import given
from hypothesis import strategies as st

from lrtools.corpora.groups import stratified_group_split
from lrtools.corpora.layouts import read_corpus
from lrtools.corpora.manifest import read_manifest
from lrtools.errors import LrtoolsError
from lrtools.formats.data_dir import read_utterances
from lrtools.formats.lists import decode_text, read_labels, read_list
from lrtools.formats.scores import read_scores
from lrtools.nist.lre09_discs import target_name


def test_folders_name_languages_and_speakers_and_strays_are_passed_over(lay_out):
    strays = {
        "no/.DS_Store": "",
        "no/._a.wav": "",
        "no/Thumbs.db": "",
        "no/a.txt": "",
        "__MACOSX/no/a.wav": "",
    }
    root = lay_out(
        "no/a b.WAV", "no/a_b.wav", "Swiss German/anna/1.wav", "Swiss German/wav/1.wav", **strays
    )
    assert summary(root) == [
        ("Swiss_German", "anna", None),
        ("Swiss_German", None, None),
        ("no", None, None),
        ("no", None, None),
    ]


def test_common_voice(lay_out):
    header = "client_id\tpath\tsentence\n"
    tables = {
        "cv-corpus-6.1/de/train.tsv": header + 'x\t1.mp3\t"Hallo\ny\t2.mp3\tda"\n',
        "cv-corpus-6.1/de/test.tsv": header + "z\t3.mp3\t\n",
    }
    root = lay_out(*(f"cv-corpus-6.1/de/clips/{n}.mp3" for n in range(1, 5)), **tables)
    assert summary(root) == [("de", "x", "train"), ("de", "y", "train"), ("de", "z", "eval")]


@pytest.mark.parametrize(
    ("table", "audio"),
    [
        ("data/ko_kr/dev.tsv", "data/ko_kr/audio/dev/7.wav"),
        ("metadata/ko_kr/dev.tsv", "ko_kr/dev/7.wav"),
    ],
)
def test_fleurs(lay_out, table, audio):
    assert summary(lay_out(audio, **{table: "1\t7.wav\traw\ttext\tt e\t8000\tMALE\n"})) == [
        ("ko_kr", None, "dev")
    ]


def test_voxlingua_and_common_language(lay_out):
    root = lay_out(
        "v/iw/-a_b__U__S1---0015.950-0020.000.wav",
        "v/dev/iw/c__U__S0---0001.000-0004.000.wav",
        "c/common_voice_kpd/Mangolian/test/id1/a.wav",
    )
    assert summary(root / "v") == [("iw", "a_b", "train"), ("iw", "c", "eval")]
    assert summary(root / "c") == [("Mangolian", "id1", "eval")]


@pytest.mark.parametrize(
    "text",
    [
        "path,language,speaker,split,start\né.wav,nan,0069,test,0.5\n",
        'Language; PATH ;Speaker;split;start\r\n\r\nnan ;"é.wav";0069;Eval;0,5\r\n;;;;\r\n'.encode(
            "utf-8-sig"
        ),
        'My corpus\n\npath\tlanguage\tspeaker\tsplit\tstart\tnote\n.\\é.wav\tnan\t0069\teval\t.5\t"hm\n'.encode(
            "utf-16"
        ),
        "path,language,speaker,split,start\né.wav,nan,0069,eval,0.5".encode("cp1252"),
    ],
)
def test_manifests_as_people_save_them(lay_out, text):
    manifest = lay_out("é.wav", **{"m.csv": text}) / "m.csv"
    assert summary(manifest) == [("nan", "0069", "eval")]
    assert read_corpus(str(manifest), False)[0].utterance.start == 0.5


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,x\nb,X", "both 'X' and 'x'"), ("a,", "line 2: 'language' is empty"), ("a,x\na,y", "line 3: repeats"),
        ("a,x,later", "line 2: the split is 'later'"), ("a,x,dev\nb,x", "line 3: the split is empty"),
        ("a,x,dev,1:30", "line 2: could not convert"), ("a,b,x,dev,1", "line 2: more fields"), ('"a,x\nb,x', "quotes"),
    ],
)  # fmt: skip
def test_a_bad_manifest_names_the_line(lay_out, rows, message):
    with pytest.raises(LrtoolsError, match=message):
        read_corpus(
            str(lay_out(**{"m.csv": f"path,language,split,start\n{rows}"}) / "m.csv"), False
        )


def test_splits_keep_speakers_channels_and_copies_together(cli, lay_out):
    names = [f"{language}{n}.wav" for language in "xy" for n in range(20)]
    rows = [
        f"{name},{name[0]},{name[0]}{int(name[1:-4]) // 2}{side},{side}"
        for name in names
        for side in "AB"
    ]
    root = lay_out(
        *names,
        **{"m.csv": "\n".join(["path,language,speaker,channel", *rows, "copy.wav,x,other,A"])},
    )
    (root / "copy.wav").write_bytes((root / "x7.wav").read_bytes())
    assert "all" in cli("prepare-data m.csv data").stdout
    splits, speakers = read_labels(root / "data/utt2split"), read_labels(root / "data/utt2spk")
    calls = {key: "x3" if speaker == "other" else speaker[:-1] for key, speaker in speakers.items()}
    assert len({(calls[key], splits[key]) for key in splits}) == 20
    assert sorted(Counter(splits.values()).values()) == [16, 16, 49]
    cli("validate-data --read-audio data/dev")


def test_unknown_speakers_and_leaks_are_reported(cli, lay_out):
    root = lay_out(
        "c/x/1.wav",
        "c/x/2.wav",
        "c/y/1.wav",
        **{
            "m.csv": "path,language,speaker,split\nc/x/1.wav,x,ann,train\nc/x/2.wav,x,ann,dev\nc/y/1.wav,y,bo,eval"
        },
    )
    assert "speakers of 3 of 3 clips are unknown" in cli("prepare-data c one").stderr
    (root / "c/y/1.wav").write_bytes((root / "c/x/1.wav").read_bytes())
    message = cli("prepare-data m.csv two").stderr
    assert (
        "two splits, which makes the results too good: ann" in message
        and "the same audio is in two splits" in message
    )


@given(
    st.lists(st.tuples(st.sampled_from("abc"), st.integers(0, 30)), min_size=1), st.integers(0, 9)
)
def test_a_stratified_split_never_parts_a_group(clips, seed):
    languages, groups = zip(*clips, strict=True)
    parts = stratified_group_split(languages, np.array(groups), [3, 1, 1], seed)
    assert len(set(zip(groups, parts, strict=True))) == len(set(groups))


def test_file_names_never_run_and_commands_need_consent(cli, lay_out):
    root = lay_out(
        "touch ran |",
        "a;b $(touch ran).wav",
        **{"m.csv": "path,language\ntouch ran |,x\na;b $(touch ran).wav,../y"},
    )
    cli("prepare-data m.csv data")
    cli("compute-sdc --no-vad data feats.ark")
    write_list(
        root / "data/wav.scp", dict.fromkeys(read_list(root / "data/wav.scp"), "touch ran |")
    )
    assert "--allow-commands" in cli("train --preset fast data m", status=1).stderr
    assert not (root / "ran").exists()


@pytest.mark.parametrize(
    ("label", "name"),
    [("American English", "english_american"), ("english.indian", "english_indian"), ("spanish.caribbean", "spanish"),
     ("chinese.mandarin.taiwan", "mandarin"), ("Creole (Haitian)", "creole"), ("english", "english"), ("shanghai-wu", "shanghai-wu")],
)  # fmt: skip
def test_lre09_names(label, name):
    assert target_name(label) == name


@pytest.fixture
def data_dir(lay_out):
    """Four recordings, of which r0 lasts as long as the others together; unsorted."""
    segments = {
        "e": "r0 0 0.5 0",
        "d": "r1 0 0.3",
        "c": "r2 0 0.3",
        "b": "r3 0 0.4",
        "a": "r0 0.5 1 1",
    }
    root = lay_out(*(f"d/r{n}.wav" for n in range(4))) / "d"
    write_list(root / "wav.scp", {f"r{n}": root / f"r{n}.wav" for n in range(4)})
    write_list(root / "segments", segments)
    write_list(root / "utt2lang", {key: "x" if key < "c" else "y" for key in segments})
    return root


def test_splitting_balances_duration_and_combining_undoes_it(cli, data_dir):
    cli("split-data d 2")
    assert [sorted(read_list(data_dir / f"split2/{n}/segments")) for n in (1, 2)] == [
        ["a", "e"],
        ["b", "c", "d"],
    ]
    cli("combine-data d/split2/1 d/split2/2 --output whole")
    assert read_utterances(data_dir.parent / "whole") == sorted(
        read_utterances(data_dir), key=lambda u: u.key
    )
    assert "is in two of" in cli("combine-data d whole -o twice", status=1).stderr
    cli("split-data d 50")
    assert (data_dir / "split50/num_jobs").read_text() == "4\n"


def test_a_subset_keeps_only_its_own_recordings(cli, data_dir):
    cli("subset-data --languages x d part")
    assert list(read_list(data_dir.parent / "part/wav.scp")) == ["r0", "r3"]
    assert "no language z" in cli("subset-data --languages z d part", status=1).stderr


def test_validation_lists_every_fault(cli, data_dir):
    assert "5 utterances, 4 recordings" in cli("validate-data d").stdout
    (data_dir / "r1.wav").unlink()
    write_list(data_dir / "utt2spk", {"a": "s", "z": "s"})
    message = cli("validate-data d", status=1).stderr
    assert (
        "utt2spk lacks b, c, d, e" in message and "utt2spk has z" in message and "r1.wav" in message
    )


def test_an_input_is_never_the_output(cli, lay_out):
    lay_out(*(f"c/{language}/{n}.wav" for language in "xy" for n in range(5)))
    cli("prepare-data c data")
    for line in (
        "prepare-data data/train data",
        "subset-data data data",
        "combine-data data/dev -o data/dev",
    ):
        assert "would be overwritten" in cli(line, status=1).stderr


def test_augmented_copies_stay_with_their_originals(cli, lay_out):
    root = lay_out(*(f"c/{language}/{n}.wav" for language in "xy" for n in range(10)))
    for line in (
        "prepare-data c a",
        "augment-data --copies noise5 a/train b",
        "combine-data a/train b -o both",
        "prepare-data both d",
    ):
        cli(line)
    splits = read_labels(root / "d/utt2split")
    assert len(set(splits.values())) == 3 and all(
        splits[key.removesuffix("-noise5")] == splits[key] for key in splits
    )


def test_val_and_dev_can_be_people(lay_out):
    assert summary(lay_out("x/Val/1\u202fPM.wav", "x/ann/1.wav")) == [
        ("x", "Val", None),
        ("x", "ann", None),
    ]


def test_times_in_milliseconds_are_refused(cli, lay_out):
    lay_out("a.wav", **{"m.csv": "path,language,start,end\na.wav,x,0,900"})
    assert "lasts 1.00 s" in cli("prepare-data m.csv data", status=1).stderr


@given(
    st.text(st.characters(exclude_categories=["Cs", "Cn"], exclude_characters="\0\ufeff")),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_unicode_text_is_never_taken_for_another_encoding(text, encoding):
    text = f"a −1.25 {text}"
    assert decode_text(text.encode(encoding), "test") == text


@given(
    st.lists(
        st.sampled_from(
            [*'\t\n\r ,;"|a1-.\0é', "utt", "path,language,start\n", "utt\ta\n", "nan", "--seed="]
        )
    )
)
def test_odd_text_never_crashes_a_reader(tmp_path_factory, pieces):
    folder = tmp_path_factory.mktemp("odd")
    (folder / "wav.scp").write_text("a a.wav")
    (folder / "segments").write_text("".join(pieces))
    for read in (read_labels, read_scores, read_manifest, lambda _: read_utterances(folder)):
        try:
            read(str(folder / "segments"))
        except LrtoolsError as error:
            assert str(folder) in str(error)
