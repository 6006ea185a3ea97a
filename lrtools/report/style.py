"""What all plots share: their look, their fonts, and writing them."""

import io
import logging
import warnings
from collections.abc import Sequence
from functools import cache
from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager, get_font
from matplotlib.text import Text

from lrtools.formats.files import open_output

log = logging.getLogger(__name__)

_STYLE = {
    "text.parse_math": False,  # A label such as `$(y)` stays text.
    "svg.fonttype": "none",  # The browser has fonts for every script.
    "svg.hashsalt": "lrtools",
    "pdf.fonttype": 42,  # Embedded TrueType; publishers refuse the default, Type 3.
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e4e4e4",
    "legend.framealpha": 1,
    "legend.edgecolor": "#e4e4e4",
}
_NO_DATES = {"svg": {"Date": None}, "pdf": {"CreationDate": None}}
_LONGEST_LABEL = 24

styled = matplotlib.rc_context(_STYLE)  # type: ignore[arg-type]


def new_axes(width: float, height: float, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = Figure((width, height), layout="constrained")
    axes = figure.add_subplot(xlabel=x_label, ylabel=y_label)
    axes.grid(True)
    return figure, axes


def shortened(labels: Sequence[str]) -> list[str]:
    """Without the middle of long ones: names differ at their start, and paths at their end."""
    half = _LONGEST_LABEL // 2
    return [
        text if len(text) <= _LONGEST_LABEL else f"{text[:half]}…{text[-half:]}" for text in labels
    ]


@cache
def _families_for(characters: frozenset[str]) -> tuple[list[str], set[str]]:
    """Installed font families that have these characters, and the characters that none has."""
    regular = [
        font for font in fontManager.ttflist if font.style == "normal" and font.weight == 400
    ]
    regular.sort(key=lambda font: (font.name != "DejaVu Sans", "Sans" not in font.name, font.name))
    families, missing = [], set(characters)
    for font in regular:
        if not missing:
            break
        if "Last Resort" in font.name:  # It has a placeholder for every character.
            continue
        if found := {char for char in missing if get_font(font.fname).get_char_index(ord(char))}:
            families.append(font.name)
            missing -= found
    return families, missing


def _set_fonts(figure: Figure) -> set[str]:
    """Give labels in other scripts a font, and return the characters that have none."""
    texts = [text for text in figure.findobj(Text) if not text.get_text().isascii()]
    families, missing = _families_for(frozenset("".join(text.get_text() for text in texts)))
    for text in texts:
        text.set_fontfamily(["sans-serif", *families])
    return missing


@styled
def render(figure: Figure, form: str) -> bytes:
    _set_fonts(figure)
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # There would be one per character; `save` says it once.
        warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not")
        figure.savefig(buffer, format=form, dpi=130, metadata=_NO_DATES.get(form))
    return buffer.getvalue()


def save(figure: Figure, path: Path) -> None:
    form = path.suffix[1:].lower()
    if form != "svg" and (missing := _set_fonts(figure)):
        log.warning(
            "%s lacks the characters %s; install a font that has them, such as Noto Sans, and "
            "delete Matplotlib's list of fonts in %s",
            path,
            " ".join(sorted(missing)[:5]),
            matplotlib.get_cachedir(),
        )
    with open_output(path, "plot") as stream:
        stream.write(render(figure, form))
