"""Reading Parquet within a budget. Arrow unpacks a whole page at once, however large it is."""

import os
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from typing import Any, BinaryIO

from fastglove._io.inputs import is_compressed, reading_errors
from fastglove._io.outputs import writing_errors
from fastglove._io.unpacking import read_varint
from fastglove._runtime.errors import import_extra
from fastglove.text.tables.cells import Columns, Room, arrow, field_of, find_nested

_MOST_ROWS = 4096
_BYTES_PER_BATCH = 1024  # beside its cells
_DELTA = "DELTA_BYTE_ARRAY"  # stores only how a text differs from the one before it in its page
# Fields of a PageHeader in parquet.thrift. The first of each kind's own is its number of values.
_UNPACKED_SIZE, _STORED_SIZE, _DATA, _DICTIONARY, _DATA_V2 = 2, 3, 5, 7, 8


def read_parquet(
    blocks: Iterator[bytes], name: str, wanted: Sequence[Any], size: int, room: Room
) -> Iterator[Columns]:
    with parquet_file(blocks, name, room) as (file, stored):
        paths = [find_nested(each, file.schema_arrow.names, name) for each in wanted]
        chosen = list(dict.fromkeys(".".join(path) for path in paths))
        leaves = [
            n
            for n, leaf in enumerate(file.schema)
            if any(f"{leaf.path}.".startswith(f"{each}.") for each in chosen)
        ]
        groups = [file.metadata.row_group(n) for n in range(file.num_row_groups)]
        sizes = [[_page_sizes(stored, group.column(n)) for n in leaves] for group in groups]
        needed = max((sum(held for held, *_ in each) for each in sizes), default=0)
        remedy = "write it with smaller pages, as PyArrow does with write_batch_size=1"
        room.require(needed, f"unpacking the pages of {name}", remedy)
        for number, each in enumerate(sizes):
            rows = min(_MOST_ROWS, size // (1 + sum(per_row for _, per_row, _ in each)))
            spare = max(size, (room.size - needed) // 16)
            is_delta = any(_DELTA in groups[number].column(leaf).encodings for leaf in leaves)
            for leaf, (*_, shared) in zip(leaves, each, strict=True):
                if rows * shared > spare:  # every row may repeat the longest text among those
                    can_look = not is_delta and needed + 2 * shared < room.size
                    longest = _longest_entry(file, stored, number, leaf) if can_look else shared
                    rows = min(rows, spare // longest)
            batches = file.iter_batches(max(1, rows), [number], chosen, use_threads=False)
            for batch in _gathered(batches, size) if is_delta else batches:
                yield [field_of(batch[path[0]], path, name) for path in paths]


def _gathered(batches: Iterator[Any], size: int) -> Iterator[Any]:
    """Rows that might each have filled a page are mostly short, and slow to take one by one."""
    held, total = [], 0
    for batch in batches:
        held.append(batch)
        total += batch.get_total_buffer_size() + _BYTES_PER_BATCH
        if total >= size // 2:
            yield arrow().concat_batches(held)
            held, total = [], 0
    if held:
        yield arrow().concat_batches(held)


@contextmanager
def parquet_file(blocks: Iterator[bytes], name: str, room: Room) -> Iterator[tuple[Any, Any]]:
    """Parquet is read from its end, so one that is compressed, packed or piped is copied first."""
    parquet = arrow(".parquet")
    with reading_errors(name), ExitStack() as stack:
        if os.path.isfile(name) and not is_compressed(name):
            stored = stack.enter_context(arrow().OSFile(name))
        else:
            with writing_errors(folder := room.resources.scratch_folder()):
                stored = stack.enter_context(tempfile.TemporaryFile(dir=folder))
                stored.writelines(blocks)
        if any(
            b"pandas." in b"".join((f.metadata or {}).values()) for f in parquet.read_schema(stored)
        ):
            # Arrow gives a month as a bare number, until pandas has once shown it one.
            arrow().array(import_extra("pandas", "pandas").array([], "period[M]"))
        yield parquet.ParquetFile(stored, buffer_size=1 << 16, pre_buffer=False), stored


def _page_sizes(stored: BinaryIO, chunk: Any) -> tuple[int, int, int]:
    """The bytes that Arrow will hold, a row's in the densest page, and those that rows share."""
    at = min(chunk.dictionary_page_offset or chunk.data_page_offset, chunk.data_page_offset)
    end, packed, unpacked, per_row, dictionary = at + chunk.total_compressed_size, 0, 0, 0, 0
    while chunk.num_values and at < end:
        stored.seek(at)
        page = _thrift_struct(stored)
        at, size = stored.tell() + page[_STORED_SIZE], page[_UNPACKED_SIZE]
        packed, unpacked = max(packed, page[_STORED_SIZE]), max(unpacked, size)
        if _DICTIONARY in page:
            dictionary = size
        elif data := page.get(_DATA) or page.get(_DATA_V2):
            per_row = max(per_row, size // max(1, data[1]))
    shared = unpacked if _DELTA in chunk.encodings else dictionary
    is_text = chunk.physical_type == "BYTE_ARRAY"
    return packed + unpacked + dictionary + 4 * per_row, per_row + 8, shared * is_text


def _longest_entry(file: Any, stored: BinaryIO, group: int, leaf: int) -> int:
    path = file.schema.column(leaf).path
    again = arrow(".parquet").ParquetFile(
        stored,
        metadata=file.metadata,
        read_dictionary=[path],
        buffer_size=1 << 16,
        pre_buffer=False,
    )
    column = next(again.iter_batches(1, [group], [path], use_threads=False))[0]
    while arrow().types.is_struct(column.type):
        column = column.field(0)
    if not arrow().types.is_dictionary(column.type):  # lists, which will be refused
        return 1 << 62
    compute = arrow(".compute")
    return int(compute.max(compute.binary_length(column.dictionary)).as_py() or 1)


def _thrift_struct(stored: BinaryIO) -> dict[int, Any]:
    """Its numbers and structs by field, in Thrift's compact protocol. Arrow shows no headers."""
    fields, field = dict[int, Any](), 0
    while byte := stored.read(1)[0]:
        field, kind = field + (byte >> 4) if byte >> 4 else read_varint(stored) >> 1, byte & 15
        if kind in (4, 5, 6):  # integers, with the sign in the lowest bit; sizes have none
            fields[field] = read_varint(stored) >> 1
        elif kind == 8:
            stored.seek(read_varint(stored), os.SEEK_CUR)
        elif kind == 12:
            fields[field] = _thrift_struct(stored)
        elif kind not in (1, 2):  # true and false
            raise OSError("the header of a page is damaged")
    return fields
