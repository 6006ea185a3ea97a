"""Write the test clips of another corpus, in the languages of ours, as a data directory.

python other_source.py CORPUS OUR_DATA_DIR DATA_DIR
"""

import sys
from dataclasses import replace
from pathlib import Path

from lrtools.corpora.kaldi import write_kaldi
from lrtools.evaluation.of_model import read_test_clips
from lrtools.formats.lists import read_languages
from lrtools.stages.data.prepare import measure_clips

corpus, ours, output = sys.argv[1:]
languages = set(read_languages(Path(ours, "utt2lang")).values())
clips = read_test_clips(corpus, None, None, False)
kept = [replace(clip, split=None) for clip in clips if clip.language in languages]
write_kaldi(output, *measure_clips(kept, False))
