"""Finding an encoder's weights, checking them by digest, and keeping what is prepared from them.

The store lies beside Hugging Face's own cache. All of it can be made again, so it may be deleted.
"""

import hashlib
import logging
import os
import shutil
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from lrtools.errors import LrtoolsError
from lrtools.formats import hub
from lrtools.formats.checkpoint import WEIGHTS, Checkpoint, checkpoint_files
from lrtools.frames.whisper.architecture import Architecture
from lrtools.frames.whisper.network import Runner
from lrtools.settings.encoder import EncoderSettings

Loaded = TypeVar("Loaded")

log = logging.getLogger(__name__)

_LAYOUT = "1"  # Raise it whenever the graph or the digest changes.
_FILE_REVISION = "sha256:"  # How version 0.1.0 pinned a folder: by the digest of its one file
_GRAPH_FILE, _JSON_FILE = "graph.onnx", "entry.json"


def _stored(name: str, make: Callable[[Path], object], load: Callable[[Path], Loaded]) -> Loaded:
    """Load the store's folder `name`. If it is absent or damaged, `make` fills it first."""
    from huggingface_hub.constants import HF_ASSETS_CACHE

    entry = Path(HF_ASSETS_CACHE, "lrtools", _LAYOUT, name)
    if os.path.isdir(entry):
        try:
            return load(entry)
        except Exception as error:  # ONNX Runtime's errors have no narrower base class.
            log.warning("%s is damaged (%s), so it is made again", entry, error)
            shutil.rmtree(entry, ignore_errors=True)
    with suppress(OSError):
        entry.parent.mkdir(parents=True, exist_ok=True)
    # Where the store is read-only, the work is done anew each time.
    parent = entry.parent if os.access(entry.parent, os.W_OK) else None
    try:
        with tempfile.TemporaryDirectory(
            ".partial", dir=parent, ignore_cleanup_errors=True
        ) as work:
            fresh = Path(work, name)
            fresh.mkdir()
            make(fresh)
            with suppress(OSError):  # Another job may have been quicker.
                fresh = fresh.rename(entry)
            return load(fresh)
    except OSError as error:
        raise LrtoolsError(
            f"cannot prepare the encoder in {entry.parent}: {error.strerror}; "
            "make room there, or set HF_HOME to another folder"
        ) from error


def _remembered(name: str, compute: Callable[[], Loaded], kind: type[Loaded]) -> Loaded:
    return _stored(
        name,
        lambda entry: (entry / _JSON_FILE).write_bytes(msgspec.json.encode(compute())),
        lambda entry: msgspec.json.decode((entry / _JSON_FILE).read_bytes(), type=kind),
    )


def _state_of(folder: Path) -> str:
    """It changes whenever one of the checkpoint's files does."""
    states = [(str(path), path.stat()) for path in checkpoint_files(folder.absolute())]
    facts = [(path, s.st_ino, s.st_size, s.st_mtime_ns, s.st_ctime_ns) for path, s in states]
    return hashlib.sha256(ascii(facts).encode()).hexdigest()[:32]


def _digest_of(folder: Path) -> str:
    return _remembered(f"digest-{_state_of(folder)}", lambda: Checkpoint(folder).digest(), str)


def _file_revision_of(folder: Path) -> str:
    def compute() -> str:
        if not (folder / WEIGHTS).is_file():
            return ""
        with open(folder / WEIGHTS, "rb") as stream:
            return _FILE_REVISION + hashlib.file_digest(stream, "sha256").hexdigest()

    return _remembered(f"revision-{_state_of(folder)}", compute, str)


def _is_folder(name: str) -> bool:
    return os.path.isdir(name) or os.path.isabs(name) or name.startswith(".")


def _own_folder(settings: EncoderSettings) -> Path:
    if not _is_folder(settings.encoder):
        return hub.download(settings.encoder, settings.revision)
    if not os.path.isdir(settings.encoder):
        raise LrtoolsError(
            f"the encoder's folder {settings.encoder} is not there; say where it is with --encoder"
        )
    return Path(settings.encoder).absolute()


def _published_if_gone(settings: EncoderSettings) -> EncoderSettings:
    """A model that was trained on a copy of published weights can do without that copy."""
    if _is_folder(settings.encoder) and not os.path.isdir(settings.encoder):
        for name, release in hub.RELEASES.items():
            if release.digest == settings.digest:
                return msgspec.structs.replace(settings, encoder=name, revision=release.revision)
    return settings


def identify_weights(settings: EncoderSettings, folder: str | None = None) -> EncoderSettings:
    """The settings with the name, revision and digest that will find the same weights again."""
    replace = msgspec.structs.replace
    if settings.digest:
        return settings
    if _is_folder(settings.encoder) or (settings.revision or "").startswith(_FILE_REVISION):
        place = Path(folder).absolute() if folder else _own_folder(settings)
        if settings.revision and settings.revision != _file_revision_of(place):
            raise LrtoolsError(
                f"{place} does not hold the revision {settings.revision}; "
                "give the folder that does with --encoder, or train again"
            )
        return replace(settings, encoder=str(place), revision=None, digest=_digest_of(place))
    release = hub.RELEASES.get(settings.encoder)
    if release and settings.revision in (None, release.revision):
        return replace(settings, revision=release.revision, digest=release.digest)
    place = _own_folder(settings)
    return replace(settings, revision=place.name, digest=_digest_of(place))


class StoredEncoder:
    """The weights that `settings` name. `folder`, if given, is where to read them."""

    def __init__(self, settings: EncoderSettings, folder: str | None = None) -> None:
        self.settings = identify_weights(settings, folder)
        self._folder = Path(folder) if folder else None
        if self._folder:
            if not self._folder.is_dir():
                raise LrtoolsError(
                    f"{folder} is no folder; give one that holds the files of {settings.encoder}"
                )
            self._require_digest(self._folder, "give a folder with exactly those weights")
        self.architecture = _remembered(
            f"architecture-{self.settings.digest}",
            lambda: self.checkpoint().architecture,
            Architecture,
        )

    def _require_digest(self, folder: Path, remedy: str) -> None:
        if (found := _digest_of(folder)) != self.settings.digest:
            raise LrtoolsError(
                f"the weights in {folder} (digest {found}) are not those of the encoder "
                f"{self.settings.encoder} (digest {self.settings.digest}); {remedy}"
            )

    def checkpoint(self) -> Checkpoint:
        """Downloads the weights if need be."""
        if self._folder:
            return Checkpoint(self._folder)
        settings = _published_if_gone(self.settings)
        folder = _own_folder(settings)
        if _is_folder(settings.encoder):
            self._require_digest(folder, "restore them, or give their folder with --encoder")
        else:
            self._require_digest(folder, f"delete {folder.parents[1]} to download them again")
        return Checkpoint(folder)

    def runner(self, depth: int, decode: bool, device: str) -> Runner:
        """The network up to encoder layer `depth`, and with the decoder's step if `decode`."""
        if device == "cpu":
            return self._onnx_runner(depth, decode)
        try:
            from lrtools.frames.whisper.torch_runner import TorchRunner, check_device
        except ImportError as error:
            raise LrtoolsError(
                f"the device '{device}' needs PyTorch; give --device cpu, "
                'or in your clone of lrtools run: pip install ".[neural]"'
            ) from error
        check_device(device)
        return TorchRunner(self.architecture, self.checkpoint(), depth, decode, device)

    def _onnx_runner(self, depth: int, decode: bool) -> Runner:
        from lrtools.frames.whisper.onnx_runner import WEIGHTS_FILE, OnnxRunner

        def prepare(entry: Path) -> None:
            from lrtools.frames.whisper.onnx_graph import build_graph

            weights = self.checkpoint()
            with open(entry / WEIGHTS_FILE, "wb") as weights_file:
                graph = build_graph(self.architecture, weights, depth, decode, weights_file)
            (entry / _GRAPH_FILE).write_bytes(graph)

        return _stored(
            f"graph-{self.settings.digest}-{depth}{'-decoder' if decode else ''}",
            prepare,
            lambda entry: OnnxRunner(self.architecture, str(entry / _GRAPH_FILE)),
        )
