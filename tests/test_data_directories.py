"""What is written into a data directory, and what is left alone."""

from collections import Counter

import pytest
from corpus_helpers import lay_out as lay_out
from helpers import write_list

from lrtools.corpora.clip import Clip
from lrtools.corpora.kaldi import write_kaldi
from lrtools.errors import LrtoolsError
from lrtools.formats.data_dir import is_shard, read_utterances
from lrtools.formats.lists import read_labels, read_list
from lrtools.stages.data.directories import combine, split, subset, validate
from lrtools.stages.data.prepare import prepare_data
from lrtools.utterance import Recording, Utterance


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def root(lay_out):
    sizes = {"x": 10, "y": 5}
    return lay_out(*(f"c/{n}/{n}{i % 5}/{i}.wav" for n in sizes for i in range(sizes[n])))


def prepare(corpus="c", seed=0, **options):
    prepare_data(corpus, "d", seed, skip_bad=False, allow_commands=False, **options)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", ["d/wav.scp", "d/text", "d/eval/utt2spk"])
def test_a_users_lists_are_refused_before_the_corpus_is_read(lay_out, name):
    root = lay_out(**{name: "a mine\n"})
    with pytest.raises(LrtoolsError, match="did not write"):
        prepare("no such corpus")
    assert contents(root) == {root / name: b"a mine\n"}


def test_other_commands_leave_a_users_lists_too(root):
    prepare()
    (root / "own/1").mkdir(parents=True)
    write_list(root / "own/1/wav.scp", {"a": "mine.wav"})
    for write in (
        lambda: split("d", 2, "own"),
        lambda: subset("d", "own/1", None, None, ["x"], None, None, 0),
        lambda: combine(["d/train", "d/dev"], "own/1"),
    ):
        with pytest.raises(LrtoolsError, match="did not write"):
            write()
    assert list(contents(root / "own").values()) == [b"a mine.wav\n"]


def test_a_rerun_replaces_its_own_lists_until_one_is_edited(root):
    prepare()
    first = read_labels("d/utt2split")
    (root / "d/train/feats.scp").write_text("a f.ark:2\n")
    prepare()
    assert (root / "d/train/feats.scp").exists()
    prepare(seed=1)
    assert read_labels("d/utt2split") != first and (root / "d/train/.backup/feats.scp").exists()
    (root / "d/utt2lang").write_text("corrected by hand\n")
    with pytest.raises(LrtoolsError, match="utt2lang"):
        prepare()


def test_a_directory_of_the_first_release_is_replaced_and_backed_up(root):
    prepare()
    for receipt in root.rglob(".lrtools"):
        receipt.unlink()
    earlier = (root / "d/utt2split").read_bytes()
    prepare(seed=1)
    assert (
        earlier
        == (root / "d/.backup/utt2split").read_bytes()
        != (root / "d/utt2split").read_bytes()
    )


@pytest.mark.parametrize(
    "choices",
    [
        [(0, None), (1, None)],
        [(None, 0), (None, 1)],
        [(None, None), (None, 1)],
        [(2, None), (None, None)],
    ],
)
@pytest.mark.parametrize("start", [0, 0.5])
def test_channels_survive_in_lists_that_kaldis_scripts_accept(tmp_path, choices, start):
    utterances = [
        Utterance(f"u{n}", Recording("/a.wav", side=side), start, None, channel)
        for n, (channel, side) in enumerate(choices)
    ]
    write_kaldi("d", [Clip(u, "x") for u in utterances], {"u0": 2.0, "u1": 2.0})
    for written, read in zip(utterances, read_utterances("d"), strict=True):
        assert read.channel == written.channel
        assert read.channel is not None or read.recording.side == written.recording.side
    if start:
        assert [value.split()[1:] for value in read_list("d/segments").values()] == [
            ["0.5", "2.5"]
        ] * 2
    if (tmp_path / "d/reco2file_and_channel").exists():
        assert read_list("d/reco2file_and_channel").keys() == read_list("d/wav.scp").keys()


def test_long_recordings_are_cut_within_their_split_and_combine_with_whole_ones(root, lay_out):
    prepare(piece_seconds=0.4)
    pieces, splits = read_utterances("d"), read_labels("d/utt2split")
    assert len(pieces) == 45 and all(0.33 < u.end - u.start < 0.34 for u in pieces)
    assert len({(u.recording, splits[u.key]) for u in pieces}) == 15
    lay_out("w/a.wav", **{"w/wav.scp": "a w/a.wav\n"})
    combine(["d/train", "w"], "both")
    assert read_list("both/segments")["a"] == "a 0 1.0"


def test_a_balanced_subset_has_equal_hours_from_many_speakers(root):
    prepare()
    subset("d", "part", None, None, (), 4.5 / 3600, None, seed=0)
    assert Counter(read_labels("part/utt2lang").values()) == {"x": 4, "y": 4}
    assert len(read_list("part/spk2utt")) == 8


def test_an_empty_transcript_is_kept(lay_out):
    lay_out("a.wav", "b.wav", **{"d/wav.scp": "a a.wav\nb b.wav\n", "d/text": "a some words\nb\n"})
    validate("d", read_audio=False)
    assert split("d", 2, "s") == 2
    assert read_list("s/2/text", allow_empty=True) == {"b": ""}


@pytest.mark.parametrize("wavs", ["d", "d/wav.scp"])
@pytest.mark.parametrize("count", [2, 20])
def test_shards_of_wavs_hold_each_recording_once(root, wavs, count):
    prepare(piece_seconds=0.5)
    shards = [read_utterances(f"scp,shard={n + 1}/{count}:{wavs}") for n in range(count)]
    assert Counter(u for shard in shards for u in shard) == Counter(read_utterances(wavs))
    sizes = [len({u.recording for u in shard}) for shard in shards]
    assert sum(sizes) == 15 and max(sizes) - min(sizes) == 1
    assert is_shard(f"scp,shard=1/2:{wavs}") and not is_shard(f"scp:{wavs}")
