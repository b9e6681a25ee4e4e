"""How a CSV is laid out: its delimiter, headings and quoting, judged from its text alone."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from statistics import median_high
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._native.delimited import Form, split_cells
from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.words import as_items
from fastglove.settings import QUOTINGS
from fastglove.text.tables.cells import ColumnError, are_filled, arrow, folded, matches

DELIMITERS = (b"\t", b",", b";", b"|", b"::")
_NO_DELIMITER = b"\xff"  # which UTF-8 never holds
_USUALLY_QUOTED = (b",", b";", _NO_DELIMITER)
_ROWS_JUDGED = 200
_MOST_TITLES = 20
_REGULAR = 0.8  # of the rows below a title, the share that must be as wide as their headings


@dataclass
class Given:
    """What the user has said of a table. None leaves it to the file."""

    columns: Sequence[str] | None = None
    delimiter: str | None = None
    quoting: str | None = None
    missing: Sequence[str] | None = None

    def __post_init__(self) -> None:
        if self.columns is not None:
            self.columns = [str(name) for name in as_items(self.columns, "a list of columns")]
            if not self.columns:
                raise SettingError("columns is empty: name them, or leave it out")
        if self.missing is not None:
            spellings = [self.missing] if isinstance(self.missing, str) else self.missing
            self.missing = sorted({str(s).strip() for s in as_items(spellings, "a list of cells")})
        if self.quoting is not None:
            one_of("quoting", self.quoting, QUOTINGS)
        mark = self.delimiter = "\t" if self.delimiter == r"\t" else self.delimiter
        if mark is not None and not (isinstance(mark, str) and mark and not {*mark} & {*'"\r\n'}):
            raise SettingError(f"delimiter must be text without quotes or line ends, not {mark!r}")


class CsvRows:
    """The whole rows at the start of `text`, which take `length` bytes of it."""

    def __init__(
        self, text: bytes | memoryview, delimiter: bytes, quoting: str, most: int = 1 << 31
    ) -> None:
        data, self._offsets, self.forms, self.firsts, self.length, self.is_broken = split_cells(
            text, delimiter, quoting, most
        )
        pa, self.delimiter, self.quoting = arrow(), delimiter, quoting
        buffers = [None, pa.py_buffer(self._offsets), pa.py_buffer(data)]
        self.cells = pa.Array.from_buffers(pa.string(), len(self.forms), buffers)
        self.widths: NDArray[np.int32] = np.diff(self.firsts)

    def __len__(self) -> int:
        return len(self.widths)

    def __getitem__(self, row: int) -> list[str]:
        return list(self.cells[self.firsts[row] : self.firsts[row + 1]].to_pylist())

    def largest(self, of_cells: NDArray[Any]) -> NDArray[Any]:
        """In each row."""
        return np.maximum.reduceat(of_cells, self.firsts[:-1])

    @cached_property
    def extents(self) -> NDArray[Any]:
        """Each row's width, less the empty cells at its end."""
        is_filled = are_filled(self.cells).to_numpy(zero_copy_only=False)
        ends = self.largest(np.arange(1, len(is_filled) + 1, dtype=np.int32) * is_filled)
        return np.asarray(ends - self.firsts[:-1]).clip(0)

    def end_empty(self, width: int) -> bool:
        """Whether some row of this width, and not a blank one, ends with an empty cell."""
        offsets, starts, ends = self._offsets, self.firsts[:-1], self.firsts[1:]
        is_last_empty = (offsets[ends] == offsets[ends - 1]) & (offsets[ends] > offsets[starts])
        return bool((is_last_empty & (self.widths == width)).any())

    def misfits(self, width: int) -> int:
        return int(((self.widths < width) | (self.extents > width)).sum())

    @property
    def strays(self) -> int:
        return int((self.forms >= Form.STRAY).sum())


class Layout(NamedTuple):
    delimiter: bytes
    headings: Sequence[str]
    rows_above: int  # of the first row of data
    length_above: int
    may_be_plain: bool  # whether quotes may be mere text


def find_layout(sample: bytes, is_whole: bool, name: str, given: Given) -> Layout:
    """The delimiter under which most rows fit their headings. With none, there is one column."""
    width = len(given.columns or ())
    marks = [given.delimiter.encode()] if given.delimiter else DELIMITERS * (width != 1)
    found = []
    for rows in _readings(sample, marks, given.quoting):
        above = _rows_above(rows, given.columns, is_whole or rows.length == len(sample))
        if above is not None:
            cells = width or rows.widths[above - 1]
            fit = (rows.widths > 1) & (rows.extents <= cells)
            fit[: max(0, above - 1)] = False
            shares = np.array([fit.sum(), (fit & (rows.widths >= cells)).sum()])
            shares = shares / (len(rows) + rows.is_broken)
            found.append(((*shares, rows.delimiter == b"\t", not rows.strays, cells), rows, above))
    if found:
        best, rows, above = max(found, key=lambda each: each[0])
        if len(tied := {each.delimiter.decode() for score, each, _ in found if score == best}) > 1:
            raise ColumnError(f"{name} may be parted by any of {sorted(tied)}: set delimiter")
    elif width > 1:
        raise ColumnError(f"{name} has no row of {width} cells: set delimiter, quoting or columns")
    else:
        mark = marks[0] if given.delimiter else _NO_DELIMITER if ".csv" in name.lower() else b"\t"
        rows = CsvRows(sample, mark, given.quoting or "double", _MOST_TITLES)
        above = (_rows_above(rows, given.columns, True) or 0) if width else min(1, len(rows))
    top = CsvRows(sample, rows.delimiter, rows.quoting, above)
    headings = given.columns or (top[above - 1] if above else [])
    is_quoted = above and Form.QUOTED in top.forms[top.firsts[-2] :]
    return Layout(rows.delimiter, headings, above, top.length, not is_quoted)


def _readings(sample: bytes, marks: Sequence[bytes], quoting: str | None) -> Iterator[CsvRows]:
    for mark in (mark for mark in marks if mark in sample):
        may_be = True, b'\\"' in sample, b'"' in sample and mark not in _USUALLY_QUOTED
        for each in [quoting] if quoting else compress(QUOTINGS, may_be):
            yield CsvRows(sample, mark, each, _ROWS_JUDGED)


def _rows_above(rows: CsvRows, columns: Sequence[str] | None, is_whole: bool) -> int | None:
    """How many rows the titles and headings take; None if this is no table of several columns."""
    extents = rows.extents.tolist()
    if columns:  # a row that repeats them is their headings
        for n, extent in enumerate(extents[:_MOST_TITLES]):
            names = [*map(folded, rows[n][:extent])]
            if extent >= min(2, len(columns)) and names == [*map(folded, columns[:extent])]:
                return n + 1
        return 0 if (rows.widths >= len(columns)).any() else None
    width = median_high([extent for extent in extents if extent > 1] or [1])
    for n, extent in enumerate(extents[:_MOST_TITLES]):
        cells, below = rows[n], rows.widths[n + 1 :]
        is_prose = all(cell.startswith(" ") for cell in cells[1:])
        is_full = sum(map(bool, cells)) > min(2, width / 2)  # a title may be padded to the width
        is_wide = extent >= width or (len(cells) >= width and is_full)
        if not is_wide or (is_prose and extent > width and below.size and below.max() < extent):
            continue
        if n and rows.widths[0] == 1:  # a title, or the heading of a single column?
            regular = ((below >= len(cells)) & (rows.extents[n + 1 :] <= len(cells))).sum()
            least = max(_REGULAR * (len(below) - 1), min(2, len(below)), is_whole, n - 2)
            if is_prose or regular < least:
                return None
        return n + 1 if len(cells) > 1 else None
    return None


def find_quoting(
    sample: bytes, is_whole: bool, place: str, layout: Layout, is_start: bool
) -> tuple[str, bool]:
    """For rows from the first that holds a quote; and whether later ones might yet say more."""
    width, delimiter = len(layout.headings), layout.delimiter

    def is_broken(rows: CsvRows) -> bool:
        return rows.is_broken or (is_whole and rows.length < len(sample))

    quoted = min(
        (CsvRows(sample, delimiter, quoting) for quoting in QUOTINGS[: 1 + (b'\\"' in sample)]),
        key=lambda rows: (is_broken(rows), rows.misfits(width) + rows.strays),
    )
    is_sound = not (is_broken(quoted) or quoted.strays)
    is_csv = delimiter in _USUALLY_QUOTED
    as_quoted = quoted.quoting, b'\\"' not in sample
    plain = CsvRows(sample[: quoted.length] if is_broken(quoted) else sample, delimiter, "none")
    is_merging = len(CsvRows(sample[: quoted.length], delimiter, "none")) > len(quoted)
    before, after = ((r.misfits(width), r.widths.max(initial=width)) for r in (plain, quoted))
    if not layout.may_be_plain or (is_sound and before >= after and _are_needed(quoted, is_start)):
        return as_quoted
    if before > after:  # the quotes even out the rows
        if is_csv or is_sound or not is_merging:
            return as_quoted
    elif is_csv and (width == 1 or not is_merging):
        return as_quoted
    elif not is_csv and (width > 1 or not (is_sound and is_merging)):
        return "none", is_sound
    raise InputError(
        f'{place}: quotes may join several lines into a row, or be text: set quoting to "double" '
        'or "none"'
    )


def _are_needed(rows: CsvRows, is_start: bool) -> bool:
    """Whether quotes guard what no other cell holds, or are in every row. Those that join lines
    prove nothing, since two stray ones do that too."""
    is_quoted = rows.forms == Form.QUOTED
    on_one_line, has_comma = is_quoted & ~matches(rows.cells, "\n"), matches(rows.cells, ",")
    return bool(
        (is_quoted & matches(rows.cells, '"|^$')).any()
        or ((on_one_line & has_comma).any() and not (has_comma & ~is_quoted).any())
        or (is_start and len(rows) and rows.largest(on_one_line).all())
    )
