"""A folder a language, which covers VoxLingua107 and CommonLanguage too."""

import logging
import os
import re
from dataclasses import replace

from lrtools.audio.find import find_audio
from lrtools.corpora.clip import SPLIT_NAMES, Clip, make_clip
from lrtools.errors import name_some

log = logging.getLogger(__name__)

_NOT_SPEAKERS = {"audio", "clips", "data", "flac", "mp3", "recordings", "wav", "wavs"}
_VOXLINGUA_NAME = re.compile(r"(.+)__U__S\d+---[\d.]+-[\d.]+\.\w+")


def read_folders(root: str) -> list[Clip]:
    """`language/[speaker/]file`, with an optional split folder before or after the language."""
    clips, loose = [], []
    places = {path: os.path.relpath(path, root).split(os.sep) for path in find_audio(root)}
    second = {parts[1].lower() for parts in places.values() if len(parts) > 2}
    for path, (*folders, name) in places.items():
        split = None
        # Below a language, Val and Dev are people unless all such folders are splits.
        for place, folder in enumerate(folders[: 2 if second <= SPLIT_NAMES.keys() else 1]):
            if folder.lower() in SPLIT_NAMES and len(folders) > 1:
                split = SPLIT_NAMES[folders.pop(place).lower()]
                break
        if not folders:
            loose.append(name)
            continue
        language, *below = folders
        speaker = next((folder for folder in below if folder.lower() not in _NOT_SPEAKERS), None)
        if video := _VOXLINGUA_NAME.fullmatch(name):  # One video's voices stay together.
            speaker = video[1]
        clips.append(make_clip(path, root, language, speaker, split))
    if loose and clips:
        log.warning("left out audio that is in no language's folder: %s", name_some(loose))
    if any(clip.split for clip in clips):  # As VoxLingua107 unpacks: `dev/` beside the languages
        clips = [clip if clip.split else replace(clip, split="train") for clip in clips]
    return clips
