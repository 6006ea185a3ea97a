"""The clips whose labels the held-out scores most contradict."""

from typing import Any

import numpy as np

from lrtools.scores.calibration.llr import log_softmax
from lrtools.scores.calibration.model import Calibration
from lrtools.training.held_out import HeldOut

_MOST_LISTED = 1000


def doubtful_labels(held_out: HeldOut, calibration: Calibration) -> list[dict[str, Any]]:
    """Most doubtful first: by how much more probable the best language is than the label."""
    rows = [row for row, entry in enumerate(held_out.entries) if not entry.copy]
    entries = [held_out.entries[row] for row in rows]
    seconds = np.array([entry.speech_seconds for entry in entries])
    log_posteriors = log_softmax(calibration.log_likelihoods(held_out.scores[rows], seconds))
    labels = np.searchsorted(held_out.classes, [entry.language for entry in entries])
    best = log_posteriors.max(axis=1)
    doubt = best - log_posteriors[np.arange(len(rows)), labels]

    listed = []
    for row in np.argsort(-doubt, kind="stable")[: min(_MOST_LISTED, np.count_nonzero(doubt))]:
        clip = entries[row].piece.clip
        listed.append(
            {
                "path": clip.path.encode(errors="replace").decode(),
                "start": clip.utterance.start,
                "label": clip.language,
                "suggested": held_out.classes[log_posteriors[row].argmax()],
                "probability": float(np.exp(best[row])),
            }
        )
    return listed
