"""Loading an encoder from Hugging Face or a folder. Only JSON and safetensors are read."""

import hashlib
import json
import os
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from lrtools.errors import LrtoolsError
from lrtools.formats.files import open_input
from lrtools.settings.encoder import EncoderSettings

if TYPE_CHECKING:
    from lrtools.frames.whisper.network import WhisperEncoder

_FILES = ("config.json", "model.safetensors")
_DEFAULT_NUM_LAYERS = 5
_DIGEST_PREFIX = "sha256:"


def require_extra() -> None:
    if not all(map(find_spec, ("torch", "safetensors", "huggingface_hub"))):
        raise LrtoolsError(
            'a neural encoder needs PyTorch; in your clone of lrtools, run: pip install ".[neural]"'
        )


def _download(name: str, revision: str | None) -> Path:
    from huggingface_hub import hf_hub_download

    try:
        folder = Path(hf_hub_download(name, _FILES[0], revision=revision)).parent
        hf_hub_download(name, _FILES[1], revision=folder.name)  # The snapshot's name is its commit.
    except Exception as error:  # The hub's client raises its HTTP library's errors too.
        raise LrtoolsError(
            f"{name} is no folder, and Hugging Face does not give its {' and '.join(_FILES)} "
            f"({str(error).splitlines()[0]}); check the name and the network, or give a folder"
        ) from error
    return folder


def _find(settings: EncoderSettings) -> tuple[Path, str, str]:
    """The folder, and the name and revision that will find the same weights again."""
    if not os.path.isdir(settings.encoder) and not os.path.isabs(settings.encoder):
        folder = _download(settings.encoder, settings.revision)
        return folder, settings.encoder, folder.name
    folder = Path(settings.encoder).absolute()
    with open_input(folder / _FILES[1]) as stream:
        revision = _DIGEST_PREFIX + hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]
    if settings.revision not in (None, revision):
        raise LrtoolsError(
            f"{folder} does not hold the revision {settings.revision}; restore it, or train again"
        )
    return folder, str(folder), revision


def _check_device(device: str) -> None:
    import torch

    try:
        torch.zeros(1, device=device)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise LrtoolsError(
            f"PyTorch cannot use the device '{device}' ({str(error).splitlines()[0][:150]}); "
            "install a build of PyTorch for it, or give --device cpu"
        ) from error


def load_encoder(
    settings: EncoderSettings, device: str
) -> tuple["WhisperEncoder", EncoderSettings]:
    """The encoder, and the settings with the revision and layers filled in."""
    require_extra()
    from safetensors import SafetensorError, safe_open

    from lrtools.frames.whisper.network import WhisperEncoder

    _check_device(device)
    folder, name, revision = _find(settings)
    try:
        with open_input(folder / _FILES[0]) as stream:
            config = json.load(stream)
        if (kind := config.get("model_type")) != "whisper":
            raise LrtoolsError(
                f"{name} is a {kind} model; give one of Whisper, such as openai/whisper-base"
            )
        depth = config["encoder_layers"]
        layers = sorted({round(n) for n in np.linspace(-(-depth // 4), depth, _DEFAULT_NUM_LAYERS)})
        layers = sorted(set(map(int, settings.layers.split(",")))) if settings.layers else layers
        if layers[-1] > depth:
            raise LrtoolsError(
                f"{name} has {depth} layers, so none is number {layers[-1]}; change --layers"
            )
        with safe_open(folder / _FILES[1], "pt") as file:
            every_name = file.keys()
            names = [key for key in every_name if key.startswith(("encoder.", "model.encoder."))]
            weights = {key.partition("encoder.")[2]: file.get_tensor(key) for key in names}
        encoder = WhisperEncoder(weights, config["encoder_attention_heads"], layers, device)
    except (SafetensorError, KeyError, ValueError) as error:
        raise LrtoolsError(
            f"{folder} is not a whole Whisper model ({error}); download it again"
        ) from error
    pinned = {"encoder": name, "revision": revision, "layers": ",".join(map(str, layers))}
    return encoder, msgspec.structs.replace(settings, **pinned)
