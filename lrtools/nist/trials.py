"""NIST's trial list."""

from lrtools.errors import LrtoolsError
from lrtools.formats.lists import write_lines
from lrtools.formats.record import read_record
from lrtools.formats.scores import read_scores
from lrtools.stages.calibration import LOG_LIKELIHOODS

_LINES = {"lre09": "{} closed-set {} {} {:.6f}", "lre07": "general_lr {} closed_set {} {} {:.6f}"}


def write_trials(llrs: str, output: str, form: str) -> None:
    record = read_record(llrs)
    if record and record.settings == LOG_LIKELIHOODS:
        raise LrtoolsError(
            f"{llrs} holds log-likelihoods, and trials need detection LLRs; "
            "run 'calibrate apply' without --log-likelihoods"
        )
    scores = read_scores(llrs)
    lines = (
        _LINES[form].format(language, utterance, "t" if llr > 0 else "f", llr)
        for utterance, row in zip(scores.utterances, scores.values, strict=True)
        for language, llr in zip(scores.languages, row.tolist(), strict=True)
    )
    write_lines(output, lines)
