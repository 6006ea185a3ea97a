"""Text files, and Kaldi's lists of a key and a value a line."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.files import AnyPath, open_input, open_output

_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_QUOTED_CELL = re.compile(r'"(?<![^\s,;]")([^\s"]+)"(?![^\s,;])')
_HEADER = re.compile(r"(?i)(utt|utterance|id|segment) (lang|language|label|group|fold|speaker)")


def decode_text(data: bytes, name: AnyPath) -> str:
    from charset_normalizer import from_bytes

    # Lists of ids look like noise to the detector, so the first encoding that fits wins.
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=100, preemptive_behaviour=False)
    text = next((str(m) for e in _ENCODINGS for m in matches if e in m.could_be_from_charset), "\0")
    if "\0" in text:
        raise LrtoolsError(f"{name} is not text; check the order of the files, or save it as UTF-8")
    return text


def read_text(path: AnyPath) -> str:
    with open_input(path) as stream:
        return decode_text(stream.read(), path)


def numbered_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines that are not blank, stripped, with their numbers."""
    for number, line in enumerate(text.splitlines(), 1):
        if stripped := line.strip():
            yield number, stripped


def parse_list(text: str, name: AnyPath, one_word: bool = False) -> dict[str, str]:
    """Each line's first word and the rest of it, in the order of the file."""
    values: dict[str, str] = {}
    for number, line in numbered_lines(text):
        fields = line.split(None, -1 if one_word else 1)
        if len(fields) != 2:
            raise LrtoolsError(
                f"{name}, line {number}: expected an id and a value, separated by a space or tab, "
                f"but found '{line[:80]}'; correct or remove the line"
            )
        if fields[0] in values:
            raise LrtoolsError(
                f"{name}, line {number}: {fields[0]} is listed twice; give each line its own id"
            )
        values[fields[0]] = fields[1]
    return values


def read_list(path: AnyPath) -> dict[str, str]:
    """A list whose values may hold spaces, such as `wav.scp`."""
    return parse_list(read_text(path), path)


def read_labels(path: AnyPath) -> dict[str, str]:
    """Two columns: an utterance, and its language, group, fold or speaker."""
    text = _QUOTED_CELL.sub(r"\1", read_text(path))
    for mark in ";,":  # As a spreadsheet saves two columns
        two_cells = re.compile(rf"[^\s{mark}]+\s*{mark}\s*\S+|{mark}")
        if all(two_cells.fullmatch(line) for _, line in numbered_lines(text)):
            text = text.replace(mark, "\t")
    labels = parse_list(text, path, one_word=True)
    if _HEADER.fullmatch(" ".join(next(iter(labels.items()), ()))):
        del labels[next(iter(labels))]
    return labels


def labels_of(utterances: Sequence[str], path: AnyPath) -> list[str]:
    """The label that a two-column file gives each of these utterances."""
    labels = read_labels(path)
    if missing := [utterance for utterance in utterances if utterance not in labels]:
        raise LrtoolsError(f"{path} has no line for {name_some(missing)}; list every utterance")
    return [labels[utterance] for utterance in utterances]


def read_languages(path: AnyPath) -> dict[str, str]:
    """An `utt2lang` file."""
    languages = read_labels(path)
    if not languages:
        raise LrtoolsError(f"{path} is empty; give each utterance a line with its language")
    require_distinct(set(languages.values()), path)
    return languages


def folded(language: str) -> str:
    return unicodedata.normalize("NFKC", language).casefold()


def require_distinct(languages: Iterable[str], name: AnyPath) -> None:
    """Refuse two spellings of what is surely one language."""
    spellings: dict[str, str] = {}
    for language in sorted(languages):
        if (other := spellings.setdefault(folded(language), language)) != language:
            raise LrtoolsError(f"{name} has both '{other}' and '{language}'; use one spelling")


def write_lines(path: AnyPath, lines: Iterable[str]) -> None:
    with open_output(path) as stream:
        stream.writelines(f"{line}\n".encode() for line in lines)


def write_lists(lists: Mapping[Path, Mapping[str, object]]) -> None:
    """Write lists that belong together; none replaces an earlier one until all are written."""
    with ExitStack() as stack:
        for path, values in lists.items():
            stream = stack.enter_context(open_output(path))
            # Code points sort as their UTF-8 bytes do, which is Kaldi's order.
            stream.writelines(f"{key} {values[key]}\n".encode() for key in sorted(values))
            stream.flush()
