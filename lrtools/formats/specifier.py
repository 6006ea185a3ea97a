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


def parse_specifier(specifier: str) -> Specifier:
    prefix, colon, target = specifier.partition(":")
    options = prefix.split(",")
    if not colon or not {"ark", "scp"} & set(options):
        if specifier.lower().endswith(".scp"):
            return Specifier(None, specifier)
        return Specifier(specifier, None)
    if shard := re.fullmatch(r"scp,shard=(\d+)/(\d+)", prefix):
        if not 1 <= int(shard[1]) <= int(shard[2]) <= MAX_SHARDS:
            raise LrtoolsError(f"{specifier}: write shard=J/N with 1 <= J <= N <= {MAX_SHARDS}")
        return Specifier(None, target, shard=(int(shard[1]), int(shard[2])))
    if unknown := set(options) - _OPTIONS:
        raise LrtoolsError(f"{specifier}: unknown table option '{unknown.pop()}'; see --help")
    target = target.strip()
    if "ark" not in options:
        return Specifier(None, target)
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
