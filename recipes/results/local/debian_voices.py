"""A manifest of speech from another source: telephone prompts and game dialogue in Debian.

    apt-get install asterisk-core-sounds-{en,es,fr,it,ru}-wav fillets-ng-data-{cs,nl}
    python debian_voices.py MANIFEST

Each language has one voice or very few, so these show how a change of source hurts, and no more.
"""

import random
import sys
from pathlib import Path

import soundfile

from lrtools.formats.lists import write_lines

SHARE = Path("/usr/share")
PATTERNS = {
    "eng": "asterisk/sounds/en_US_f_Allison/*.wav",
    "spa": "asterisk/sounds/es_MX_f_Allison/*.wav",
    "fra": "asterisk/sounds/fr_CA_f_June/*.wav",
    "ita": "asterisk/sounds/it_IT_m_Carlo/*.wav",
    "rus": "asterisk/sounds/ru_RU_f_IvrvoiceRU/*.wav",
    "ces": "games/fillets-ng/sound/*/cs/*.ogg",
    "nld": "games/fillets-ng/sound/*/nl/*.ogg",
}
CLIPS_A_LANGUAGE = 40
SECONDS = (3, 8)
NOT_SPEECH = ("tone", "beep", "monkeys")

rows = []
for language, pattern in PATTERNS.items():
    paths = [
        path
        for path in sorted(SHARE.glob(pattern))
        if SECONDS[0] <= soundfile.info(path).duration <= SECONDS[1]
        and not any(word in path.name for word in NOT_SPEECH)
    ]
    chosen = random.Random(0).sample(paths, min(CLIPS_A_LANGUAGE, len(paths)))
    rows += [f"{path}\t{language}\t{language}\teval" for path in chosen]
if not rows:
    sys.exit("none of the Debian voice packages is installed; see the top of this script")
write_lines(sys.argv[1], ["path\tlanguage\tspeaker\tsplit", *rows])
