"""Reading a CSV or TSV, a block of rows at a time."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from fastglove._native.delimited import Form
from fastglove._runtime.errors import InputError
from fastglove.text.tables.cells import Columns, Room, arrow, find_column
from fastglove.text.tables.layout import CsvRows, Given, Layout, find_layout, find_quoting

_SAMPLE_BYTES = 1 << 16  # fixed, so that no judgement follows the size of the blocks
_LONGEST_ROW = 1 << 28
_COPIES_OF_A_ROW = 8
_EXCEL_DELIMITER = re.compile(rb'"?sep=([ -!#-~\t])"?[,;\t]*\n')
_IF_QUOTES_ARE_TEXT = 'if quotes are text there, set quoting="none"'


class Delimited:
    """A file's unread text, which always begins with a row."""

    def __init__(self, blocks: Iterator[bytes], name: str, given: Given, room: Room) -> None:
        self._blocks, self._name, self.given, self._room = blocks, name, given, room
        self._text, self._has_ended, self._row = b"", False, 0
        if found := _EXCEL_DELIMITER.match(self.sample()[0]):
            self.given = replace(given, delimiter=given.delimiter or found[1].decode())
            self._text, self._row = self._text[found.end() :], 1

    def layout(self) -> Layout:
        return find_layout(*self.sample(), self._name, self.given)

    def columns(self, wanted: Sequence[Any], size: int) -> Iterator[Columns]:
        if not self._text.strip() and self._has_ended:
            return
        layout = self.layout()
        self._text, self._row = self._text[layout.length_above :], self._row + layout.rows_above
        advice = f" (in row {self._row}; if those are not its headings, set columns or delimiter)"
        advice *= not self.given.columns
        places = [find_column(each, layout.headings, self._name, advice) for each in wanted]
        width, is_padded, ends_empty = len(layout.headings), False, False
        for rows in self.rows(layout, size):
            widths, starts = rows.widths, rows.firsts[:-1]
            if (widths != width).any():
                self._check(rows, rows.extents > width, width)
                is_run_on = rows.largest(rows.forms) == Form.RUN_ON
                self._check(rows, (widths < width) & is_run_on, width)
                is_padded |= bool(((widths > width) & (rows.extents > 0)).any())
            # A delimiter too many looks like a trailing one, where last cells may be empty.
            ends_empty = ends_empty or rows.end_empty(width)
            if is_padded and ends_empty:
                self._check(rows, (widths > width) & (rows.extents > 0), width)
                raise InputError(f"{self._name} has rows of more than {width} cells: set columns")
            yield [rows.cells.take(arrow().array(starts + n, mask=widths <= n)) for n in places]

    def _check(self, rows: CsvRows, is_faulty: Any, width: int) -> None:
        for row in np.flatnonzero(is_faulty)[:1].tolist():
            raise InputError(
                f"{self._place(row)}: {rows.widths[row]} cells under {width} headings, in "
                f"{rows[row]!r:.60}; mend it, or set quoting, delimiter or columns"
            )

    def rows(self, layout: Layout, size: int) -> Iterator[CsvRows]:
        """Quoting is judged where it first matters: at a quote, and then at an escaped one."""
        quoting, first = self.given.quoting or "double", self._row
        watched = None if self.given.quoting else b'"'
        while self._text or not self._has_ended:
            at = self._text.find(watched[0]) if watched else -1  # one byte is far quicker to find
            at = self._text.find(watched, at) if watched and at >= 0 else -1
            before = memoryview(self._text)[: None if at < 0 else at]
            rows = CsvRows(before, layout.delimiter, quoting)
            if at >= 0 and not rows.length:
                sample, is_whole = self.sample()
                is_start = self._row == first
                quoting, is_open = find_quoting(sample, is_whole, self._place(), layout, is_start)
                is_open &= watched == b'"'
                watched = (b'"' if quoting == "none" else b'\\"') if is_open else None
                layout = layout._replace(may_be_plain=quoting == "none")
                rows = CsvRows(sample, layout.delimiter, quoting)
            elif not rows.length:
                if rows.is_broken or (self._has_ended and self._text):
                    raise InputError(
                        f"{self._place()}: a quote is opened and never closed; "
                        f'{_IF_QUOTES_ARE_TEXT}, or "backslash" if they are written \\"'
                    )
                self._grow()
            self._text = self._text[rows.length :]
            if len(rows):
                yield rows
            self._row += len(rows)
            self._fill(size // 2)

    def sample(self) -> tuple[bytes, bool]:
        """The next lines, and whether they are the last."""
        self._fill(_SAMPLE_BYTES)
        while not (end := self._text.find(b"\n", _SAMPLE_BYTES) + 1) and not self._has_ended:
            self._grow()
        return self._text[: end or None], not end

    def _grow(self) -> None:
        """By half, or a long row would be searched over and over."""
        size = len(self._text)
        what = f"{self._place()}, which has not ended after {size:,} bytes,"
        if size > _LONGEST_ROW:
            raise InputError(f"{what} is too long; {_IF_QUOTES_ARE_TEXT}")
        if size > 2 * _SAMPLE_BYTES:
            remedy = f"close its quote; {_IF_QUOTES_ARE_TEXT}"
            self._room.require(size * _COPIES_OF_A_ROW, what, remedy)
        self._fill(size + size // 2 + 1)

    def _fill(self, size: int) -> None:
        parts, total = [self._text], len(self._text)
        while total < size and not self._has_ended:
            block = next(self._blocks, None)
            self._has_ended = block is None
            parts.append(b"\n" if block is None else block)
            total += len(parts[-1])
        self._text = b"".join(parts)

    def _place(self, row: int = 0) -> str:
        return f"{self._name}, row {self._row + row + 1:,}"
