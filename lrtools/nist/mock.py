"""Miniature trees in the LDC layouts, made from any corpus, on which the NIST recipes can run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

import numpy as np

from lrtools.audio.encode import write_sound
from lrtools.audio.utterances import map_utterances, without_failures
from lrtools.corpora.clip import SPLITS
from lrtools.corpora.layouts import read_corpus
from lrtools.corpora.pieces import NOMINAL_SECONDS
from lrtools.errors import LrtoolsError
from lrtools.formats.lists import write_lines
from lrtools.nist import lre03_discs as lre03
from lrtools.nist import lre09_discs as lre09
from lrtools.nist.sets import MOCK_MARK
from lrtools.stages.data.prepare import with_splits

RATE = 8000
_CALL_SECONDS = 150
_FEWEST_SEGMENTS = 2
_DISCS = {"lre03": "LDC2006S31", "lre09": "LDC2014S06"}
_NAMES = {
    "ara": "arabic", "cmn": "mandarin", "deu": "german", "eng": "english", "fas": "farsi",
    "fra": "french", "hin": "hindi", "jpn": "japanese", "kat": "georgian", "kor": "korean",
    "por": "portuguese", "rus": "russian", "spa": "spanish", "tam": "tamil", "tur": "turkish",
    "vie": "vietnamese", "yue": "cantonese",
}  # fmt: skip

Speech = dict[tuple[str, str | None], np.ndarray]  # A language's clips of one split, end to end


def _cast(roles: Sequence[str], languages: Sequence[str]) -> dict[str, str]:
    """The corpus's language for each role: the real one if it is there, else a stand-in."""
    cast = {}
    for language in languages:
        name = _NAMES.get(language, language.lower())
        if fitting := [role for role in roles if role.startswith(name) and role not in cast]:
            cast[fitting[0]] = language
    spare = [language for language in languages if language not in cast.values()]
    return cast | dict(zip((role for role in roles if role not in cast), spare, strict=False))


def _stretches(samples: np.ndarray, seconds: float, most: int) -> list[np.ndarray]:
    """Consecutive stretches. Where the speech is too short, it is repeated."""
    length = int(seconds * RATE)
    number = max(_FEWEST_SEGMENTS, min(most, len(samples) // length))
    step = max(len(samples) // number, 1)
    return [samples.take(np.arange(length) + index * step, mode="wrap") for index in range(number)]


def _write_sphere(path: Path, samples: np.ndarray) -> None:
    write_sound(path, samples, RATE, "NIST", "ULAW")


def _calls(samples: np.ndarray, most: int) -> list[np.ndarray]:
    sides = _stretches(samples, min(_CALL_SECONDS, len(samples) / RATE / 2), 2 * most)
    return [np.stack(pair, axis=1) for pair in zip(sides[::2], sides[1::2], strict=False)]


def _segments(
    speech: Speech, cast: dict[str, str], split: str, most: int
) -> Iterator[tuple[str, str, int, np.ndarray]]:
    """Id, role, nominal duration and samples."""
    numbers = count(36)
    for role, language in cast.items():
        for seconds in NOMINAL_SECONDS:
            for samples in _stretches(speech[language, split], seconds, most):
                yield np.base_repr(next(numbers), 36).lower().zfill(4), role, seconds, samples


def _mark(root: Path, cast: dict[str, str]) -> None:
    roles = [f"{role} is played by {language}" for role, language in cast.items()]
    notice = "This is not NIST or LDC data: lrtools mock-ldc made it."
    write_lines(root / MOCK_MARK, [notice, *roles])


def _write_callfriend(folder: Path, speech: Speech, cast: dict[str, str], most: int) -> None:
    for number, role in lre03.CALLFRIEND.items():
        if role not in cast:
            continue
        for part, split in (("train", "train"), ("evltest", "eval")):
            for index, call in enumerate(_calls(speech[cast[role], split], most)):
                name = f"{role[:2]}_{number}{part[0]}{index}.sph"
                _write_sphere(folder / f"LDC96S{number}" / "data" / part / name, call)


def _write_lre03(root: Path, speech: Speech, cast: dict[str, str], most: int) -> None:
    targets = {role: language for role, language in cast.items() if role != lre03.OUT_OF_SET}
    keys = defaultdict(list)
    for split, name in lre03.SETS.items():
        is_2003 = split == "eval"
        segments = _segments(speech, cast if is_2003 else targets, split, most)
        for index, (segment, role, seconds, samples) in enumerate(segments):
            place = root / "data" / name / "test" / str(seconds)
            if is_2003:
                segment, side = f"lid0{segment}", ("A1", "B2")[index % 2]
                line = f"{segment} {role} {4000 + index} {side} {seconds} CFRND F 0 0"
                keys[root / "docs" / lre03.KEY_2003].append(line.upper())
            else:
                keys[place / lre03.KEY_1996].append(f"{segment} {role}")
            _write_sphere(place / f"{segment}.sph", samples)
    for path, lines in keys.items():
        write_lines(path, lines)


def _write_lre09_corpora(folder: Path, speech: Speech, cast: dict[str, str], most: int) -> None:
    targets = {role: language for role, language in cast.items() if role in lre09.TARGETS}
    calls, wav_scp, utt2lang = ["path\tlanguage\tchannel"], [], []
    for role, language in targets.items():
        telephone, broadcast = np.array_split(speech[language, "train"], 2)
        for index, call in enumerate(_calls(telephone, most)):
            _write_sphere(folder / "cts" / f"{role}_{index}.sph", call)
            calls += [f"cts/{role}_{index}.sph\t{role}\t{side}" for side in "AB"]
        _write_sphere(path := (folder / "voa" / f"{role}.sph").absolute(), broadcast)
        wav_scp.append(f"voa_{role} {path}")
        utt2lang.append(f"voa_{role} {role}")
    write_lines(folder / "cts.tsv", calls)
    write_lines(folder / "voa" / "wav.scp", wav_scp)
    write_lines(folder / "voa" / "utt2lang", utt2lang)

    dev = ["path\tlanguage"]
    for segment, role, _, samples in _segments(speech, targets, "dev", most):
        _write_sphere(folder / "dev" / f"{segment}.sph", samples)
        dev.append(f"dev/{segment}.sph\t{role}")
    write_lines(folder / "dev.tsv", dev)


def _write_lre09(root: Path, speech: Speech, cast: dict[str, str], most: int) -> None:
    key = ["# segment,language,source,duration,recording,side"]
    segments = _segments(speech, cast, "eval", most)
    for index, (segment, role, seconds, samples) in enumerate(segments):
        _write_sphere(root / "eval" / "data" / f"lre{segment}.sph", samples)
        source, side = [("CTS", "a"), ("CTS", "b"), ("VOA", "X")][index % 3]
        key.append(f"lre{segment},{role},{source},{seconds},{index},{side}")
    write_lines(root / "eval" / "keys" / lre09.KEY_NAME, key)


def _refuse_real_trees(folder: Path) -> None:
    """The mock files have the names of the real ones, and would replace them."""
    for tree, disc in _DISCS.items():
        has_files = any(path.is_file() for path in (folder / tree).rglob("[!.]*"))
        if has_files and not (folder / tree / disc / MOCK_MARK).exists():
            raise LrtoolsError(
                f"{folder / tree} holds files that mock-ldc did not write; name another folder"
            )


def make_mock_trees(corpus: str, folder: Path, most: int, seed: int, allow_commands: bool) -> None:
    _refuse_real_trees(folder)
    clips = with_splits(read_corpus(corpus, allow_commands), {}, seed)
    present = {(clip.language, clip.split) for clip in clips}
    names = sorted({clip.language for clip in clips})
    languages = [name for name in names if all((name, split) in present for split in SPLITS)]
    if len(languages) < 3:
        raise LrtoolsError(
            f"{corpus} needs three languages with train, dev and eval clips; add some"
        )
    cast_2003 = _cast([lre03.OUT_OF_SET, *lre03.TARGETS], languages)
    cast_2009 = _cast(["german", *lre09.TARGETS], languages)

    playing = {*cast_2003.values(), *cast_2009.values()}
    used = {clip.utterance: clip for clip in clips if clip.language in playing}
    parts: dict[tuple[str, str | None], list[np.ndarray]] = defaultdict(list)
    decoded = map_utterances(lambda _, blocks: list(blocks), list(used), RATE, "clips")
    for utterance, blocks in without_failures(decoded, skip_bad=False):
        parts[used[utterance].language, used[utterance].split] += blocks
    speech = {key: np.concatenate(blocks) for key, blocks in parts.items()}
    disc_2003, disc_2009 = (folder / tree / disc for tree, disc in _DISCS.items())
    _mark(disc_2003, cast_2003)  # First, so that a rerun knows an unfinished tree for its own
    _mark(disc_2009, cast_2009)
    _write_callfriend(disc_2003.parent, speech, cast_2003, most)
    _write_lre03(disc_2003, speech, cast_2003, most)
    _write_lre09_corpora(disc_2009.parent, speech, cast_2009, most)
    _write_lre09(disc_2009, speech, cast_2009, most)
