"""The two calibrations of format version 1, as the fields of `Calibration`."""

from collections.abc import Callable
from typing import Any

import numpy as np

from lrtools.scores.calibration.model import split_weights


def upgrade_calibration_file(
    old: dict[str, Any], load: Callable[[str], np.ndarray]
) -> dict[str, Any]:
    """What `calibrate train` wrote: a full matrix per group."""
    scales, matrices = split_weights(load(old["weights"]))
    kept = {name: old[name] for name in ("languages", "groups", "offsets")}
    return kept | {"scales": scales, "matrices": matrices}
