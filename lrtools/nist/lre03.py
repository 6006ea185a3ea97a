"""Data directories for the LRE03 recipe."""

import logging
from collections.abc import Sequence

from lrtools.nist import lre03_discs as lre03
from lrtools.nist.sets import (
    ClipSet,
    describe_sets,
    refuse_foreign_sets,
    report_missing,
    usable_targets,
    write_sets,
)
from lrtools.nist.tree import Tree

log = logging.getLogger(__name__)


def prepare_lre03(
    callfriend: Sequence[str], root: str, data_dir: str, piece_seconds: float, allow_missing: bool
) -> str:
    """Returns a description of the sets."""
    refuse_foreign_sets(data_dir, ["ubm", *lre03.SETS])
    tree, calls = Tree(root), lre03.read_callfriend(callfriend)
    absent = [f"LDC96S{n} ({name})" for n, name in lre03.CALLFRIEND.items() if n not in calls]
    if absent:
        where = f"in {', '.join(callfriend)}" if callfriend else "given (--callfriend)"
        what = f"no train partition of CallFriend's {', '.join(absent)} is {where}"
        report_missing(what, allow_missing)

    sets = {
        part: ClipSet.of_segments(lre03.read_segments(tree, name))
        for part, name in lre03.SETS.items()
    }
    in_both = sets["train"].languages & sets["dev"].languages
    lacking = "are not in both lid96d1 and lid96e1"
    targets = usable_targets(lre03.TARGETS, in_both, lacking, allow_missing)
    sets["train"].keep(targets)
    sets["dev"].keep(targets)

    sides = [side for own in calls.values() for call in own for side in lre03.both_sides(call)]
    if not sides:
        log.warning("with no CallFriend, the UBM is trained on lid96d1")
    sets = {"ubm": ClipSet.of_pieces(sides or sets["train"].clips, piece_seconds)} | sets
    write_sets(data_dir, sets, root, "NIST LRE03")
    return describe_sets(sets)
