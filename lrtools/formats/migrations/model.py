"""A whole model of format version 1."""

from typing import Any

Tree = dict[str, Any]


def _frames_and_pooling(old: Tree) -> Tree:
    if old["encoder"]:
        frames = {"kind": "encoder", "settings": old["encoder"]}
        return {"frames": frames, "pooling": {"kind": "moments", "settings": {}}}
    gmm = old["gmm"]
    if gmm["total_variability"]:
        pooling = {"kind": "ivector", "total_variability": gmm["total_variability"]}
    else:
        pooling = {"kind": "supervector", "settings": gmm["supervector"], "phi": gmm["phi"]}
    frames = {"kind": "cepstra", "front_end": gmm["front_end"]}
    return {"frames": frames, "pooling": pooling | {"ubm": gmm["ubm"]}}


def upgrade_model(old: Tree, _: object) -> Tree:
    subsystems = [
        {"kind": "pooled", "name": one["name"], "classifiers": one["classifiers"]}
        | _frames_and_pooling(one)
        for one in old["subsystems"]
    ]
    classes = [*old["languages"], "other"] if old["has_other"] else old["languages"]
    return {
        "subsystems": subsystems,
        "calibration": old["calibration"] | {"languages": classes},
        "sample_rate": old["detector"]["settings"]["sample-rate"],
        "detector": "trained",
        "has_other": old["has_other"],
        "window_seconds": old["window_seconds"],
        "expected": old["expected"],
        "recordings": {"digests": old["fingerprints"], "method": "middle"},
    }
