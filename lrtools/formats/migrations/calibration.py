"""The two calibrations of format version 1, as the fields of `Calibration`."""

from collections.abc import Callable, Sequence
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


def upgrade_model_calibration(old: dict[str, Any], classes: Sequence[str]) -> dict[str, Any]:
    """What a model held: knots, scales and offsets, without the names of its classes."""
    return old | {"languages": list(classes)}
