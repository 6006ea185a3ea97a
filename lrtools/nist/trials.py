"""NIST's trial list."""

from lrtools.formats.lists import write_lines
from lrtools.formats.scores import read_scores

_LINES = {"lre09": "{} closed-set {} {} {:.6f}", "lre07": "general_lr {} closed_set {} {} {:.6f}"}


def write_trials(llrs: str, output: str, form: str) -> None:
    scores = read_scores(llrs)
    lines = (
        _LINES[form].format(language, utterance, "t" if llr > 0 else "f", llr)
        for utterance, row in zip(scores.utterances, scores.values, strict=True)
        for language, llr in zip(scores.languages, row.tolist(), strict=True)
    )
    write_lines(output, lines)
