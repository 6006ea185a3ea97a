"""The presets, recipes and ready-made models that come with lrtools."""

import os
import shutil
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from lrtools.errors import LrtoolsError
from lrtools.formats.files import AnyPath, open_output
from lrtools.formats.lists import read_text

if TYPE_CHECKING:
    from lrtools.settings.preset import Preset

_PACKAGE = Path(__file__).parent.parent
_IN_A_WHEEL = _PACKAGE / "share"
ROOT = _IN_A_WHEEL if _IN_A_WHEEL.is_dir() else _PACKAGE.parent
DEFAULT_PRESET = "neural"
READY_MADE = ("world", "world-fast")
_MADE_BY_A_RUN = {"data", "exp", "__pycache__"}


def preset_names() -> list[str]:
    return sorted(path.stem for path in (ROOT / "conf" / "presets").glob("*.toml"))


def recipe_names() -> list[str]:
    return sorted(path.parent.name for path in (ROOT / "recipes").glob("*/run.sh"))


def find_model(name: AnyPath) -> AnyPath:
    """The file of a ready-made model, unless the user has a file of that name."""
    if name in READY_MADE and not os.path.isfile(name):
        return _PACKAGE / "models" / f"{name}.model"
    return name


def find_background(digest: str | None) -> Path | None:
    """The file that helps models of the encoder with this digest to tell unknown languages."""
    path = _PACKAGE / "models" / f"{digest}.background"
    return path if path.is_file() else None


def read_preset(name: str) -> "Preset":
    """One of ours by name, or a TOML file."""
    import tomllib  # `identify` imports this module too, and must start quickly.

    from lrtools.settings.preset import Preset

    name = DEFAULT_PRESET if name == "default" else name
    if name not in preset_names() and not os.path.isfile(name):
        raise LrtoolsError(
            f"there is no preset '{name}'; use {', '.join(preset_names())}, or a .toml file"
        )
    path = ROOT / "conf" / "presets" / f"{name}.toml" if name in preset_names() else name
    try:
        return msgspec.convert(tomllib.loads(read_text(path)), Preset)
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise LrtoolsError(f"{path}: {error}; the keys are the commands' option names") from error


def copy_recipe(name: str, folder: Path) -> None:
    sources = {
        folder: ROOT / "recipes" / name,
        folder / "steps": ROOT / "recipes" / "steps",
        folder / "conf" / name: ROOT / "conf" / name,
        folder / "conf" / "presets": ROOT / "conf" / "presets",
    }
    copies = {
        target / path.relative_to(source): path
        for target, source in sources.items()
        for path in source.rglob("*")
        if path.is_file() and not _MADE_BY_A_RUN & set(path.relative_to(source).parts)
    }
    if taken := next((path for path in copies if path.exists()), None):
        raise LrtoolsError(f"{taken} exists already, and is left as it is; name a new folder")
    for target, path in copies.items():
        with open(path, "rb") as original, open_output(target) as copy:
            shutil.copyfileobj(original, copy)
        if target.suffix == ".sh" and target.read_bytes().startswith(b"#!"):
            target.chmod(0o755)
