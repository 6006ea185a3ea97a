"""Score tables: tab-separated text with a row an utterance and a column a language."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from lrtools.errors import LrtoolsError, name_some
from lrtools.formats.files import AnyPath
from lrtools.formats.lists import numbered_lines, read_text, require_distinct
from lrtools.formats.record import Lineage, Record, open_recorded_output, read_lineage


@dataclass(frozen=True)
class Scores:
    name: str
    utterances: list[str]
    languages: list[str]
    values: np.ndarray  # utterances x languages; a row of zeros means no speech
    lineage: Lineage = field(default_factory=dict)

    def select(
        self, utterances: Sequence[str], languages: Sequence[str], wanted_by: AnyPath
    ) -> np.ndarray:
        """The values for these rows and columns, all of which must be there."""
        positions = []
        for kind, wanted, present in [
            ("row", utterances, self.utterances),
            ("column", languages, self.languages),
        ]:
            position = {name: index for index, name in enumerate(present)}
            if missing := [name for name in wanted if name not in position]:
                raise LrtoolsError(
                    f"{self.name} has no {kind} for {name_some(missing)}, which {wanted_by} has; "
                    "score them, or use files that belong together"
                )
            positions.append(np.array([position[name] for name in wanted], np.intp))
        return self.values[np.ix_(*positions)]


def read_scores(path: AnyPath) -> Scores:
    lines = numbered_lines(read_text(path))
    number, header = next(lines, (1, ""))
    separator = "\t" if "\t" in header else None
    first, *languages = [name.strip() for name in header.split(separator)] or [""]
    if first.lower() != "utt" or not languages or not all(languages):
        raise LrtoolsError(
            f"{path}, line {number}: expected the header 'utt' and the language names, separated "
            f"by tabs, but found '{header[:80]}'; start the file with that header"
        )
    if len(set(languages)) < len(languages):
        raise LrtoolsError(f"{path}, line {number}: a language has two columns; remove one")
    require_distinct(languages, path)

    rows: dict[str, np.ndarray] = {}
    for number, line in lines:
        utterance, *fields = line.split()
        try:
            row = np.array(fields, np.float64)
        except ValueError:
            row = np.array([np.nan])
        if len(row) != len(languages) or not np.isfinite(row).all():
            raise LrtoolsError(
                f"{path}, line {number}: {utterance} needs {len(languages)} finite numbers, "
                f"written as in -1.25, but has '{' '.join(fields)[:80]}'; correct the row"
            )
        if rows.setdefault(utterance, row) is not row:
            raise LrtoolsError(f"{path}, line {number}: {utterance} has two rows; remove one")
    if not rows:
        raise LrtoolsError(f"{path} has no rows; check the command that made it")
    return Scores(str(path), list(rows), languages, np.array([*rows.values()]), read_lineage(path))


def write_scores(
    path: AnyPath, languages: Sequence[str], rows: Iterable[tuple[str, np.ndarray]], record: Record
) -> int:
    """Write the rows as they come, and return their number."""
    row_format = "%s" + "\t%.8g" * len(languages) + "\n"
    count = 0
    with open_recorded_output(path, record) as stream:
        stream.write("\t".join(["utt", *languages]).encode() + b"\n")
        for utterance, values in rows:
            stream.write((row_format % (utterance, *values.tolist())).encode())
            count += 1
    return count
