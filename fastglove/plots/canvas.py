"""What all pictures share: their look, fonts that cover the words, and saving."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any

from matplotlib import font_manager
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font

from fastglove._io.outputs import atomic_file, check_output_file
from fastglove._runtime.errors import OutputError, warn
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import printable

INK, BLUE, ORANGE, GREY = "#222222", "#1f6fb2", "#d9622b", "#8a8a8a"
_LONGEST_LABEL = 30


def new_figure(width: float, height: float, panels: int = 1) -> tuple[Figure, list[Axes]]:
    figure = Figure((width, height), dpi=150, layout="constrained")
    FigureCanvasAgg(figure)
    axes = [figure.add_subplot(1, panels, panel + 1) for panel in range(panels)]
    for each in axes:
        each.spines[["top", "right"]].set_visible(False)
    return figure, axes


class Labels:
    """Users' words as plain text, in fonts that have their characters."""

    def __init__(self, words: Iterable[str]) -> None:
        self._families = ["DejaVu Sans"]
        default = font_manager.findfont(font_manager.FontProperties(self._families[0]))
        self._missing = _lacking(default, {char for word in words for char in printable(word)})
        fonts = [
            f for f in font_manager.fontManager.ttflist if not f.name.startswith("Last Resort")
        ]
        for font in sorted(fonts, key=lambda f: ("Sans" not in f.name, "SC" not in f.name, f.name)):
            if self._missing and (left := _lacking(font.fname, self._missing)) != self._missing:
                self._families.append(font.name)
                self._missing = left
        if self._missing:
            warn(
                f"no installed font has {''.join(sorted(self._missing)[:5])!r}, so those labels "
                "show code points; Noto Sans CJK covers Chinese"
            )

    @property
    def style(self) -> dict[str, Any]:
        return {"fontfamily": self._families, "parse_math": False, "usetex": False}

    def text(self, word: str) -> str:
        short = printable(word if len(word) <= _LONGEST_LABEL else word[:_LONGEST_LABEL] + "…")
        return "".join(ascii(char)[1:-1] if char in self._missing else char for char in short)


def _lacking(font_path: str, chars: set[str]) -> set[str]:
    with suppress(OSError, RuntimeError):  # matplotlib's list can name fonts that are gone
        font = FT2Font(font_path)
        return {char for char in chars if not font.get_char_index(ord(char))}
    return chars


def check_picture_path(path: StrPath, inputs: Iterable[StrPath] = ()) -> str:
    """The picture's format, by its name."""
    if (kind := Path(path).suffix.lower()[1:]) not in ("png", "svg"):
        raise OutputError(f"cannot write {path}: a picture's name must end in .png or .svg")
    check_output_file(path, inputs)
    return kind


def save_figure(figure: Figure, path: StrPath) -> None:
    kind = check_picture_path(path)
    with atomic_file(path) as file:
        figure.savefig(file, format=kind, metadata={"Date": None} if kind == "svg" else None)
