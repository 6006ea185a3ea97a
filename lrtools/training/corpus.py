"""The clips that training may use."""

from dataclasses import replace

from lrtools.answers.model import OTHER
from lrtools.corpora.clip import Clip, with_unique_keys
from lrtools.corpora.flaws import warn_of_leaks
from lrtools.corpora.layouts import read_corpus
from lrtools.errors import LrtoolsError, name_some


def read_without_eval(corpus: str, allow_commands: bool) -> list[Clip]:
    clips = read_corpus(corpus, allow_commands)
    warn_of_leaks([c if c.split == "eval" else replace(c, split="train") for c in clips], {})
    return [replace(clip, split=None) for clip in clips if clip.split != "eval"]


def read_training_clips(corpus: str, out_of_set: str | None, allow_commands: bool) -> list[Clip]:
    """All but the eval split. Clips of `out_of_set` get the label OTHER."""
    clips = read_without_eval(corpus, allow_commands)
    languages = {clip.language for clip in clips}
    if len(languages) < 2:
        raise LrtoolsError(
            f"{corpus} has {len(languages)} language(s) outside its eval split; give at least two"
        )
    if not out_of_set:
        return clips
    others = read_without_eval(out_of_set, allow_commands)
    if not others:
        raise LrtoolsError(f"{out_of_set} has no clips outside its eval split; give some")
    if clash := sorted({OTHER, *(clip.language for clip in others)} & languages):
        raise LrtoolsError(
            f"{name_some(clash)} is both in {corpus} and out of set; rename or remove it"
        )
    return with_unique_keys(clips + [replace(clip, language=OTHER) for clip in others])
