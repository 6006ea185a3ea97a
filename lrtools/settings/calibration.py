"""Settings of calibration and fusion."""

from typing import Literal

from lrtools.settings import Positive, Settings


class CalibrationSettings(Settings, frozen=True):
    method: Literal["logistic", "gaussian", "maxent"] = "logistic"
    penalty: Positive = 1.0
