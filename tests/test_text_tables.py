"""Scores and keys as people and other tools write them."""

import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from lrtools.errors import LrtoolsError
from lrtools.formats.lists import decode_text, read_labels, read_languages
from lrtools.formats.scores import read_scores
from lrtools.formats.text_table import parse_numbers, parse_table
from lrtools.nist.trials import write_trials

UTTERANCES, LANGUAGES = ["u1", "u2", "u3"], ["de", "id"]
VALUES = [[1.5, -2.0], [-0.25, 3.0], [0.5, -1.0]]


@pytest.fixture
def saved(tmp_path):
    def save(text):
        (tmp_path / "file").write_text(text, encoding="utf-8")
        return str(tmp_path / "file")

    return save


def as_rows(header, form):
    return header + "".join(form.format(u, *row) for u, row in zip(UTTERANCES, VALUES, strict=True))


def as_trials(form):
    return "".join(
        form.format(u=u, lang=language, s=score, d="ft"[score > 0])
        for u, row in zip(UTTERANCES, VALUES, strict=True)
        for language, score in zip(LANGUAGES, row, strict=True)
    )


@pytest.mark.parametrize(
    "text",
    [
        as_rows("segmentid\tde\tid\n", "{}\t{}\t{}\n"),
        as_rows("Scores per utt, run 2\n\nutt de id\n", "{} {} {}\n"),
        as_rows("utt,de,checked by,id,Notes\n", '{},{},"Lee, A.",{},7\n'),
        as_rows(",utt,de,id\n", "0,{},{},{}\n"),
        as_rows("utt\tde\tid\n", "{}\t\t{}  {}\n").replace("-", "\N{MINUS SIGN}"),
        as_rows("utt de id\n", "{}  [ {} {} ]\n"),
        as_trials("{lang} {u} {s}\n"),
        as_trials("{u} {lang} {s} nontarget\n"),
        as_trials("{lang} closed-set {u} {d} {s}\n"),
        as_trials("general_lr {lang} OPEN_SET {u} {d} {s} de\n"),
        "score,language,utt\n" + as_trials("{s},{lang},{u}\n"),
    ],
)
def test_every_form_of_scores_gives_the_same_table(saved, text):
    scores = read_scores(saved(text))
    assert (scores.utterances, scores.languages) == (UTTERANCES, LANGUAGES)
    assert scores.values.tolist() == VALUES


@pytest.mark.parametrize("form", ["lre07", "lre09"])
def test_our_own_trials_are_read_back(saved, tmp_path, form):
    write_trials(saved(as_rows("utt de id\n", "{} {} {}\n")), str(tmp_path / "trials"), form)
    assert read_scores(tmp_path / "trials").values.tolist() == VALUES


def test_the_key_tells_which_column_of_trials_is_the_language(saved):
    assert read_scores(saved("u1 de 1\nu1 id 2\n"), ["DE"]).languages == ["DE", "id"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("de u1 1\nid u1 2\nde u2 3\n", "no trial of u2 and id"),
        ("de u1 1\nid u1 2\nde u1 3\n", "line 3: this trial has a score"),
        ("de u1 1\nid u1 nan\n", "line 2"),
        ("u1 [ 1 2 ]\n", "start the file with that header"),
        ("utt,de,id\nu1,1,n/a\nu2,1,2\n", "line 2: u1 needs"),
        ("utt,de,id\nu1,1,2\nu2,1,5,2\n", "line 3: u2 needs"),
    ],
)
def test_bad_scores_are_named(saved, text, message):
    with pytest.raises(LrtoolsError, match=message):
        read_scores(saved(text))


def test_a_key_in_nists_form(saved):
    path = saved(
        "segmentid\tlanguage_code\tdata_source\tspeech_duration\na.sph\tara-acm\tmls\t30\n"
    )
    assert read_languages(path) == {"a.sph": "ara-acm"}
    assert read_labels(path, "group") == {"a.sph": "30"}
    with pytest.raises(LrtoolsError, match="which column"):
        read_labels(path)


@pytest.mark.parametrize(
    "text", ["a,1 de\nid id\n", 'My key\nlanguage;utt\nde;"a,1"\nid;id\n', '"a,1"\t"de"\nid\tid']
)
def test_ids_may_hold_commas_or_look_like_a_header(saved, text):
    assert read_labels(saved(text)) == {"a,1": "de", "id": "id"}


@given(
    st.lists(st.tuples(*[st.text('ab,;" \n\u2028', max_size=4)] * 2), max_size=5),
    st.sampled_from("\t;,"),
)
def test_what_the_csv_module_writes_is_read_back(rows, delimiter):
    stream = io.StringIO()
    csv.writer(stream, delimiter=delimiter).writerows([("utt", "text"), *rows])
    table = parse_table(stream.getvalue(), "test", lambda names: "utt" in names)
    stripped = [[cell.strip() for cell in row] for row in rows]
    assert [cells for _, cells in table.rows] == list(filter(any, stripped))


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False)), st.sampled_from(["%r", "%.8g"]))
def test_numbers_are_parsed_as_python_parses_them(numbers, form):
    cells = [form % number for number in numbers]
    np.testing.assert_array_equal(parse_numbers(cells), list(map(float, cells)))


@given(st.text("é°×Ж中a1 \n", min_size=1))
def test_utf8_that_looks_like_noise_is_still_utf8(text):
    assert decode_text(text.encode(), "test") == text


@pytest.mark.parametrize(
    ("data", "assumed"),
    [
        ("a язык".encode("cp1251"), "Windows-1252"),
        ("a é".encode() + b"\xff", "Windows-1252"),
        ("a é".encode("utf-16"), "UTF-16"),
        ("a é".encode("utf-8-sig"), None),
    ],
)
def test_an_encoding_that_is_assumed_is_named(caplog, data, assumed):
    decode_text(data, "list")
    assert caplog.messages == (
        [f"list is not UTF-8, so it is read as {assumed}"] if assumed else []
    )
