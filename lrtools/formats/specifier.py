"""Kaldi's names for tables (`ark,scp:a,s`, `ark:gunzip -c f |`) and for what they point at."""

import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from typing import BinaryIO

from lrtools.errors import LrtoolsError
from lrtools.formats.files import is_stream, open_input
from lrtools.runtime.shards import MAX_SHARDS
from lrtools.runtime.shell import open_command

# Hints about order and caching change nothing here; `p` does not excuse a bad entry either.
_OPTIONS = {"ark", "scp", "t", "b", "f", "nf", "s", "ns", "cs", "ncs", "o", "no", "p", "np", "bg"}


@dataclass(frozen=True)
class Specifier:
    ark: str | None
    scp: str | None
    text: bool = False
    flush: bool = False
    shard: tuple[int, int] | None = None  # Which, from 1, and of how many


def _parse_shard(option: str, specifier: str) -> tuple[int, int]:
    match = re.fullmatch(r"shard=(\d{1,9})/(\d{1,9})", option)
    if not match or not 1 <= int(match[1]) <= int(match[2]) <= MAX_SHARDS:
        raise LrtoolsError(f"{specifier}: write shard=J/N with 1 <= J <= N <= {MAX_SHARDS}")
    return int(match[1]), int(match[2])


def parse_specifier(specifier: str, plain_is_scp: bool = False) -> Specifier:
    """A plain path is an archive, unless it ends in `.scp` or `plain_is_scp` is set."""
    prefix, colon, target = specifier.partition(":")
    options = prefix.split(",")
    if not colon or not {"ark", "scp"} & set(options):
        if plain_is_scp or specifier.lower().endswith(".scp"):
            return Specifier(None, specifier)
        return Specifier(specifier, None)
    shard = None
    for option in options:
        if option.startswith("shard=") and "ark" not in options:
            shard = _parse_shard(option, specifier)
        elif option not in _OPTIONS:
            raise LrtoolsError(f"{specifier}: unknown table option '{option}'; see --help")
    target = target.strip()
    if "ark" not in options:
        return Specifier(None, target, shard=shard)
    if "scp" not in options:
        return Specifier(target, None, "t" in options, "f" in options)
    ark, _, scp = target.partition(",")
    if not ark or not scp or options.index("scp") < options.index("ark"):
        raise LrtoolsError(f"{specifier}: give both files, as in ark,scp:feats.ark,feats.scp")
    return Specifier(ark, scp, "t" in options)


def is_command(source: str) -> bool:
    return source.endswith("|")


def is_file(source: str) -> bool:
    return not is_command(source) and not is_stream(source)


def open_source(source: str) -> AbstractContextManager[BinaryIO]:
    """A file, `-`, or `command |`."""
    return open_command(source[:-1]) if is_command(source) else open_input(source)


def parse_location(location: str) -> tuple[str, int, str | None]:
    """Split an scp value, `file.ark:offset[range]`, of which only the file is required."""
    match = re.fullmatch(r"(.*?)(?::(\d{1,18}))?(?:\[([\d:,]+)\])?", location)
    assert match
    return match[1], int(match[2] or 0), match[3]
