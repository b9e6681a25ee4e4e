"""A table with an event in each row, as a document of items for each group of rows."""

import re
from collections.abc import Iterator
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._native.characters import END_OF_LINE, END_OF_TOKEN
from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.threads import spans
from fastglove.text.sources import Source
from fastglove.text.tables.cells import are_filled, arrow, glued
from fastglove.text.tables.layout import Given
from fastglove.text.tables.orders import Orders
from fastglove.text.tables.table import Table

_BYTES_PER_ROW = 24  # while the rows are sorted, beside two copies of their cells
_BYTES_PER_NAME = 64  # of a group or an item, in Arrow's hash table
_MEANS_NOBODY = re.compile(
    rb"\W*(n[./]?a|n|nan|nat|nil|none|null|missing|unknown|undefined|not.set|anon(ymous)?|guest"
    rb"|-1|-?999+|0[0.-]*|)\W*",
    re.IGNORECASE,
)
_DWARFS, _LEAST_TO_DWARF = 5, 50  # times the largest other group; rows


class Events(Table):
    """A group's rows may lie anywhere, so the columns are held, as numbers, and then sorted."""

    is_tokenized = True

    def __init__(
        self,
        table: Any,
        group: Any,
        item: Any,
        order: Any,
        given: Given,
        encoding: str,
        errors: str,
    ) -> None:
        is_several = isinstance(group, list | tuple)
        if not (groups := list(group) if is_several else [group]):
            raise SettingError("group is empty: name a column")
        self.holds_baskets, self._keys = order is None, len(groups)
        wanted = [*groups, item] if order is None else [*groups, item, order]
        super().__init__(table, wanted, given, encoding, errors)

    def split(self, parts: int, documents: str) -> Iterator[Source] | None:
        whole = self._files and self._files.as_one_shard()
        return None if whole is None else iter([self._of(whole, self._room)])

    def stored_bytes(self) -> int:
        return 0  # threads cannot share it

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
        groups, items, orders = _Numbered(), _Numbered(), Orders(self.wanted[-1])
        resources, keys = self.room.resources, self._keys
        for name, columns in self.rows(size):
            cells = [self._cells(column, name, n) for n, column in enumerate(columns)]
            is_whole = reduce(compute.and_, map(are_filled, cells))
            self.skipped += is_whole.false_count
            if not is_whole.true_count:
                continue
            cells = [each.filter(is_whole) for each in cells]
            key = [each.cast(pa.large_binary()) for each in cells[:keys]]
            between = pa.scalar(END_OF_TOKEN, pa.large_binary())
            groups.add(compute.binary_join_element_wise(*key, between) if keys > 1 else key[0])
            items.add(cells[keys])
            if not self.holds_baskets:
                orders.add(cells[-1], name)
            needed = groups.rows * (_BYTES_PER_ROW + (16 if self.holds_baskets else 32))
            resources.require(
                needed + groups.name_bytes + items.name_bytes,
                f"grouping the first {groups.rows:,} rows of {self}",
                "count it in pieces that hold whole groups, and merge them",
            )
        if not groups.rows:
            return pa.array([]), np.empty(0, np.int32), np.empty(0, bool)
        if self._given.missing is None:
            self._refuse_nobody(groups.joined())
        numbers = groups.joined().indices.to_numpy()
        rows = np.lexsort([numbers] if self.holds_baskets else [orders.joined(), numbers])
        numbers, named = numbers[rows], items.joined()
        is_last = np.append(numbers[1:] != numbers[:-1], True)
        return named.dictionary, named.indices.to_numpy()[rows], is_last

    def _cells(self, column: Any, name: str, place: int) -> Any:
        """As text, but for an order that has a type of its own."""
        types, is_order = arrow().types, place > self._keys
        is_number = types.is_integer(column.type) or types.is_floating(column.type)
        if is_order and (types.is_temporal(column.type) or (is_number and not self._given.missing)):
            return column
        return arrow(".compute").utf8_trim_whitespace(
            self.text_of(column, name, self.wanted[place])
        )

    def _refuse_nobody(self, groups: Any) -> None:
        """The rows of customers who are all written as NA would be one long session."""
        sizes, suspect = np.bincount(groups.indices.to_numpy()), None
        for number in np.argsort(-sizes, kind="stable")[:20].tolist():
            parts = groups.dictionary[number].as_py().split(END_OF_TOKEN)
            if spelling := next(
                (p for p in parts if p.isascii() and _MEANS_NOBODY.fullmatch(p)), b""
            ):
                suspect = suspect or (spelling.decode(), sizes[number])
            elif suspect and suspect[1] >= max(_LEAST_TO_DWARF, _DWARFS * int(sizes[number])):
                raise InputError(
                    f"{self}: the group {suspect[0]!r} has {suspect[1]:,} rows, and the next "
                    f"{sizes[number]:,}. If it means none, set missing=[{suspect[0]!r}]; if it is "
                    "a name, set missing=['']"
                )
            else:
                return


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
