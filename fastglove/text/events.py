"""A table with an event in each row, as a document of items for each group of rows."""

from collections.abc import Iterator
from contextlib import suppress
from copy import copy
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._native.characters import END_OF_LINE, END_OF_TOKEN
from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import spans
from fastglove.text.sources import Source
from fastglove.text.table_files import arrow
from fastglove.text.tables import Table, are_filled, as_text, glued

_BYTES_PER_ROW = 24  # while the rows are sorted, beside two copies of their cells
_BYTES_PER_NAME = 64  # of a group or an item, in Arrow's hash table


class Events(Table):
    """A group's rows may lie anywhere, so the columns are held, as numbers, and then sorted."""

    is_tokenized = True

    def __init__(
        self, table: Any, group: Any, item: Any, order: Any, encoding: str, errors: str
    ) -> None:
        columns = [group, item] if order is None else [group, item, order]
        super().__init__(table, columns, encoding, errors)
        self.holds_baskets = order is None
        self._resources: Resources | None = None

    def within(self, resources: Resources) -> Source:
        bounded = copy(self)
        bounded._resources = resources
        return bounded

    def split(self, parts: int, documents: str) -> Iterator[Source] | None:
        whole = self._files and self._files.as_one_shard()
        return None if whole is None else iter([self._of(whole)])

    def blocks(self, size: int) -> Iterator[bytes]:
        pa = arrow()
        names, items, is_last = self._sorted(size)
        pa.default_memory_pool().release_unused()
        ends = pa.array([END_OF_TOKEN, END_OF_LINE], pa.large_binary())
        for at in spans(len(items), max(1, size * len(names) // (names.nbytes + 1))):
            yield glued(names.take(items[at]), ends.take(is_last[at].view(np.int8)))

    def _sorted(self, size: int) -> tuple[Any, NDArray[np.int32], NDArray[np.bool_]]:
        """The items' names; then by group and order, each row's item and whether it ends one."""
        pa, compute, self.skipped = arrow(), arrow(".compute"), 0
        groups, items, orders = _Numbered(), _Numbered(), list[NDArray[Any]]()
        for name, columns in self.rows(size):
            cells = [
                compute.utf8_trim_whitespace(as_text(column, name, title))
                for column, title in zip(columns, self.columns, strict=True)
            ]
            is_whole = reduce(compute.and_, map(are_filled, cells))
            self.skipped += is_whole.false_count
            if not is_whole.true_count:
                continue
            groups.add(cells[0].filter(is_whole))
            items.add(cells[1].filter(is_whole))
            if not self.holds_baskets:
                orders.append(_as_order(columns[2].filter(is_whole), name, self.columns[2]))
                if (orders[0].dtype.kind == "M") != (orders[-1].dtype.kind == "M"):
                    raise InputError(f"{name}: column {self.columns[2]!r} mixes numbers and times")
            if self._resources is not None:
                needed = groups.rows * (_BYTES_PER_ROW + 16 * len(self.columns) - 16)
                self._resources.require(
                    needed + groups.name_bytes + items.name_bytes,
                    f"grouping the first {groups.rows:,} rows of {self}",
                    "count it in pieces that hold whole groups, and merge them",
                )
        if not groups.rows:
            return pa.array([]), np.empty(0, np.int32), np.empty(0, bool)
        numbers = groups.joined().indices.to_numpy()
        rows = np.lexsort([np.concatenate(orders), numbers] if orders else [numbers])
        numbers, named = numbers[rows], items.joined()
        is_last = np.append(numbers[1:] != numbers[:-1], True)
        return named.dictionary, named.indices.to_numpy()[rows], is_last


class _Numbered:
    """A column of names, as their numbers in the order of first appearance."""

    def __init__(self) -> None:
        self.rows = self.name_bytes = self._joined_bytes = 0
        self._parts: list[Any] = []

    def add(self, names: Any) -> None:
        self._parts.append(part := names.dictionary_encode())
        self.rows += len(part)
        self.name_bytes += _name_bytes(part)
        if self.name_bytes > 2 * self._joined_bytes + 4 * self.rows:  # the parts repeat names
            self.name_bytes = self._joined_bytes = _name_bytes(self.joined())

    def joined(self) -> Any:
        self._parts = [arrow().chunked_array(self._parts).combine_chunks()]
        return self._parts[0]


def _name_bytes(part: Any) -> int:
    return int(3 * part.dictionary.nbytes + _BYTES_PER_NAME * len(part.dictionary))


def _as_order(column: Any, name: str, title: object) -> Any:
    """Numbers or times. Compared as text, 10 would come before 9, and 12/1/2010 be anything."""
    pa, compute = arrow(), arrow(".compute")
    if pa.types.is_time(column.type):
        column = column.cast(pa.time64("ns")).cast(pa.int64())
    if pa.types.is_temporal(column.type) or pa.types.is_integer(column.type):
        return column.to_numpy(zero_copy_only=False)
    text = compute.utf8_trim_whitespace(as_text(column, name, title))
    if (order := _parsed(text)) is not None:
        return order
    good, bad = 0, len(text)
    while bad - good > 1:
        middle = (good + bad) // 2
        good, bad = (good, middle) if _parsed(text[:middle]) is None else (middle, bad)
    raise InputError(
        f"{name}: to give an order, column {title!r} must hold either numbers or times such as "
        f"2010-12-01 08:26, not {text[good].as_py()!r:.40}"
    )


def _parsed(text: Any) -> Any:
    pa = arrow()
    times = (pa.timestamp(unit, zone) for unit in ("us", "ns") for zone in (None, "UTC"))
    for kind in (pa.int64(), pa.float64(), *times):
        with suppress(pa.ArrowInvalid):
            text[:1].cast(kind)  # a whole column is slow to fail
            return text.cast(kind).to_numpy()
    return None
