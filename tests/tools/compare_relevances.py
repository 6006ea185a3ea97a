"""GUMI-FIX against GUMI-DEP by cross-validation: the table in docs/method.md.

Usage: python tests/tools/compare_relevances.py MANIFEST

The manifest needs the columns path, language, speaker, split and fold. Its eval rows are not read.
"""

import csv
import sys
from pathlib import Path

import numpy as np

from lrtools import arrays as lr
from lrtools.report.tables import cell
from lrtools.settings.phi import PhiSettings

NUM_COMPONENTS = 256


def cross_validate(
    ubm: lr.Gmm, stats: np.ndarray, truths: np.ndarray, folds: np.ndarray, system: str
) -> tuple[np.ndarray, np.ndarray]:
    """Held-out scores, and the relevances of all the folds."""
    scores, relevances = np.zeros((len(truths), len(set(truths)))), []
    for fold in np.unique(folds):
        seen, phi = folds != fold, None
        if system != "FIX":
            by_language = system == "DEP by language"
            phi = lr.estimate_phi(ubm, stats[seen], truths[seen] if by_language else None)
        relevances.append(16 if phi is None else ubm.variances / phi**2)
        vectors = lr.map_adapt(ubm, stats, phi, kernel="gumi")
        scores[~seen] = lr.train_svm(vectors[seen], truths[seen]).score(vectors[~seen])
    return scores, np.array(relevances)


def main(manifest: Path) -> None:
    with open(manifest, encoding="utf-8") as stream:
        rows = [row for row in csv.DictReader(stream, delimiter="\t") if row["split"] != "eval"]
    truths, speakers, folds = (
        np.array([row[name] for row in rows]) for name in ("language", "speaker", "fold")
    )
    languages, bounds = sorted(set(truths.tolist())), PhiSettings()
    audio = [lr.read_audio(manifest.parent / row["path"]) for row in rows]
    for rasta in (False, True):
        features = [lr.compute_sdc(one, 8000, "energy", rasta=rasta) for one in audio]
        ubm = lr.train_ubm(features, num_components=NUM_COMPONENTS)
        stats = lr.acc_stats(ubm, features)
        for system in ("FIX", "DEP by utterance", "DEP by language"):
            scores, relevances = cross_validate(ubm, stats, truths, folds, system)
            calibrated = lr.train_calibration(scores, truths, languages).log_likelihoods(scores)
            llrs = lr.detection_llrs(calibrated)
            figures = lr.eval_eer(llrs, truths, languages, speakers=speakers)
            at_bound = np.isclose(relevances, bounds.min_relevance)
            at_bound |= np.isclose(relevances, bounds.max_relevance)
            print(
                f"RASTA {rasta}, {system}: EER {cell(figures, 'eer')} %, median relevance "
                f"{np.median(relevances):.1f}, {at_bound.mean():.2%} at a bound",
                flush=True,
            )


if __name__ == "__main__":
    main(Path(sys.argv[1]))
