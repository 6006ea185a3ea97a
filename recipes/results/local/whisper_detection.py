"""The peer: Whisper's own language detection, among the corpus's languages that it knows.

    python whisper_detection.py DATA_DIR LLRS [MODEL]

Needs `pip install transformers`. Labels are ISO 639-3. Clips are padded to 30 s, as Whisper does.
"""

import sys

import numpy as np
import torch
from transformers import GenerationConfig, WhisperFeatureExtractor, WhisperForConditionalGeneration

from lrtools.audio.utterances import map_utterances, without_failures
from lrtools.corpora.kaldi import read_kaldi
from lrtools.formats.record import Record
from lrtools.formats.scores import write_scores
from lrtools.scores.calibration.llr import detection_llrs

RATE = 16000
CODES = {
    "ara": "ar", "bre": "br", "cat": "ca", "ces": "cs", "cmn": "zh", "cym": "cy", "deu": "de",
    "eng": "en", "est": "et", "eus": "eu", "fas": "fa", "fra": "fr", "hin": "hi", "ind": "id",
    "ita": "it", "jpn": "ja", "kat": "ka", "kor": "ko", "lav": "lv", "mlt": "mt", "mon": "mn",
    "nld": "nl", "pol": "pl", "por": "pt", "ron": "ro", "rus": "ru", "spa": "es", "swe": "sv",
    "tam": "ta", "tha": "th", "tur": "tr", "vie": "vi",
}  # fmt: skip


def main(data_dir: str, output: str, name: str = "openai/whisper-base") -> None:
    clips = [clip for clip in read_kaldi(data_dir) if clip.language in CODES]
    languages = sorted({clip.language for clip in clips})
    model = WhisperForConditionalGeneration.from_pretrained(name).eval()
    extractor = WhisperFeatureExtractor.from_pretrained(name)
    config = GenerationConfig.from_pretrained(name)
    tokens = [config.lang_to_id[f"<|{CODES[language]}|>"] for language in languages]
    start = torch.tensor([[config.decoder_start_token_id]])
    torch.set_num_threads(1)

    @torch.inference_mode()
    def llrs(_, blocks):
        features = extractor(np.concatenate(list(blocks)), sampling_rate=RATE, return_tensors="pt")
        logits = model(features.input_features, decoder_input_ids=start).logits[0, -1, tokens]
        return detection_llrs(logits.double().numpy()[None])[0]

    results = map_utterances(llrs, [clip.utterance for clip in clips], RATE, None)
    rows = ((utterance.key, row) for utterance, row in without_failures(results, skip_bad=False))
    write_scores(output, languages, rows, Record("whisper_detection.py", {"model": name}))


if __name__ == "__main__":
    main(*sys.argv[1:])
