"""Kaldi drops an utterance in which it finds no speech; give each a row of zeros, as we do.

python add_silent_rows.py SCORES DATA_DIR
"""

import sys

import numpy as np

from lrtools.formats.data_dir import read_utterances
from lrtools.formats.record import Record
from lrtools.formats.scores import read_scores, write_scores

scores = read_scores(sys.argv[1])
rows = {
    utterance.key: np.zeros(len(scores.languages)) for utterance in read_utterances(sys.argv[2])
}
rows |= dict(zip(scores.utterances, scores.values, strict=True))
write_scores(sys.argv[1], scores.languages, rows.items(), Record("add_silent_rows.py"))
