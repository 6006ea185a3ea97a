"""The Python peers, each as a user would call it. They read and write our file formats.

python peers.py NAME ARGUMENTS...
"""

import sys

import numpy as np

from lrtools.formats.lists import read_labels, read_list
from lrtools.formats.record import Record
from lrtools.formats.table import Table
from lrtools.formats.table_writer import write_table


def speech_features(wav_scp, output):
    """python_speech_features, with the shifted deltas and normalisation that it lacks."""
    import python_speech_features as psf
    import soundfile

    def features(path):
        cepstra = psf.mfcc(
            soundfile.read(path)[0], 8000, 0.02, numcep=7, nfilt=24, nfft=256, winfunc=np.hamming
        )
        slopes = np.pad(psf.delta(cepstra, 1), ((0, 18), (0, 0)))
        frames = np.hstack([cepstra, *(slopes[3 * block :][: len(cepstra)] for block in range(7))])
        frames = frames[cepstra[:, 0] > cepstra[:, 0].max() - 8]
        return (frames - frames.mean(axis=0)) / (frames.std(axis=0) + 1e-6)

    write_table(
        output, ((key, features(path)) for key, path in read_list(wav_scp).items()), Record("peer")
    )


def sklearn_ubm(feats, components):
    from sklearn.mixture import GaussianMixture

    frames = np.concatenate([matrix for _, matrix in Table(feats) if len(matrix)])
    GaussianMixture(
        int(components),
        covariance_type="diag",
        max_iter=20,
        init_params="random_from_data",
        random_state=0,
    ).fit(frames)


def sklearn_stats(ubm, feats, output):
    from sklearn.mixture import GaussianMixture

    from lrtools.formats.ubm import read_ubm

    gmm = read_ubm(ubm).model
    mixture = GaussianMixture(gmm.num_components, covariance_type="diag")
    parameters = map(np.float32, (gmm.weights, gmm.means, gmm.variances**-0.5))
    mixture.weights_, mixture.means_, mixture.precisions_cholesky_ = parameters
    stats = (
        (key, mixture.predict_proba(x).T @ np.hstack([np.ones_like(x[:, :1]), x, x * x]))
        for key, x in Table(feats)
        if len(x)
    )
    write_table(output, stats, Record("peer"))


def _labelled(vectors, utt2lang):
    table, labels = dict(Table(vectors)), read_labels(utt2lang)
    matrix = np.array(list(table.values()))
    matrix -= matrix.mean(axis=0)
    numbers = np.unique([labels[key] for key in table], return_inverse=True)[1]
    return matrix, numbers, 1 / float(np.einsum("ud,ud->u", matrix, matrix).mean())


def liblinear(vectors, utt2lang):
    """Its quickest use: one problem from a sparse matrix, and its own one-against-the-rest."""
    from liblinear.liblinearutil import train
    from scipy.sparse import csr_matrix

    matrix, labels, cost = _labelled(vectors, utt2lang)
    train(labels.astype(float), csr_matrix(matrix), f"-s 3 -c {cost} -B {cost**-0.5} -q")


def sklearn_gaussian(vectors, utt2lang):
    from sklearn.discriminant_analysis import LinearDiscriminantAnalysis

    matrix, labels, _ = _labelled(vectors, utt2lang)
    LinearDiscriminantAnalysis(solver="lsqr", shrinkage="auto").fit(matrix, labels)


def sklearn_calibration(scores, key):
    from sklearn.linear_model import LogisticRegression

    labels = read_labels(key)
    rows = np.loadtxt(scores, dtype=str, skiprows=1)
    LogisticRegression(max_iter=1000).fit(
        rows[:, 1:].astype(float), [labels[u] for u in rows[:, 0]]
    )


def sklearn_eer(scores, key):
    from sklearn.metrics import roc_curve

    labels = read_labels(key)
    header, *rows = (line.split() for line in open(scores))  # noqa: SIM115
    is_target = np.array([labels[row[0]] for row in rows])[:, None] == np.array(header[1:])
    false_alarm, hit, _ = roc_curve(
        is_target.ravel(), np.array([row[1:] for row in rows], float).ravel()
    )
    print(false_alarm[np.abs(1 - hit - false_alarm).argmin()])


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
