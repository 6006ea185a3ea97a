"""Bringing the contents of older model files to the present format version.

A migration takes the model of a file's header as plain dictionaries and lists, and a function that
loads one of its arrays by name. It returns the model as the next version would have stored it.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from lrtools.formats.migrations.calibration import upgrade_calibration_file
from lrtools.formats.migrations.model import upgrade_model

Load = Callable[[str], np.ndarray]
Migration = Callable[[Any, Load], Any]

# By the version that a file has and its kind. A kind that is absent did not change.
_MIGRATIONS: dict[tuple[int, str], Migration] = {
    (1, "calibration"): upgrade_calibration_file,
    (1, "model"): upgrade_model,
}


def migrate(model: Any, kind: str, versions: range, load: Load) -> Any:
    for version in versions:
        if migration := _MIGRATIONS.get((version, kind)):
            model = migration(model, load)
    return model
