"""Files with a basket on each line."""

from collections.abc import Iterator

import numpy as np

from fastglove._native.characters import END_OF_LINE, END_OF_TOKEN
from fastglove._runtime.errors import InputError
from fastglove.text.tables.cells import are_filled, arrow, glued
from fastglove.text.tables.delimited import Delimited
from fastglove.text.tables.layout import DELIMITERS, CsvRows, Layout
from fastglove.text.tables.table import Table


class Baskets(Table):
    is_tokenized = holds_baskets = True

    def blocks(self, size: int) -> Iterator[bytes]:
        if self._files is None:
            raise InputError("from_baskets takes paths; for lists, use Corpus.from_tokens")
        pa, room = arrow(), self.room
        ends = pa.array([END_OF_TOKEN, END_OF_TOKEN + END_OF_LINE], pa.large_binary())
        for member, _ in self.members(size):
            text = Delimited(self._files.decoded(member), member.name, self._given, room)
            delimiter = text.given.delimiter or _delimiter(text.sample()[0], member.name)
            for rows in text.rows(Layout(delimiter.encode(), (), 0, 0, True), size):
                items = self.text_of(rows.cells, member.name, "an item")
                is_filled = are_filled(items)
                lines = np.repeat(np.arange(len(rows)), rows.widths)[np.asarray(is_filled)]
                is_last = np.diff(lines, append=-1) != 0
                items = arrow(".compute").utf8_trim_whitespace(items.filter(is_filled))
                yield glued(items, ends.take(is_last.view(np.int8)))


def _delimiter(sample: bytes, name: str) -> str:
    """The one that parts the most lines."""
    widths = {mark.decode(): CsvRows(sample, mark, "double").widths for mark in DELIMITERS}
    parted = {mark: (each > 1).sum() for mark, each in widths.items()}
    best = [mark for mark, lines in parted.items() if lines == max(parted.values())]
    if len(best) > 1 and sample.strip():
        raise InputError(f"{name}: cannot tell what stands between its items: set delimiter")
    return best[0]
