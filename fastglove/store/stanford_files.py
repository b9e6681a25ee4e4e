"""The vocabulary and record files of the Stanford tools."""

import os
from collections.abc import Iterator
from typing import BinaryIO

import numpy as np
from numpy.typing import NDArray

from fastglove._io.archives import read_bytes
from fastglove._io.inputs import COMPRESSED_SUFFIXES, display_name, reading_errors
from fastglove._io.spool import FileArray, OpenFile, Spool
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.errors import InputError, OutputError
from fastglove._runtime.resources import Resources, StrPath
from fastglove._runtime.threads import PerThread, Workers
from fastglove._runtime.words import first_unwritable
from fastglove.store.importing import Cells
from fastglove.store.records import RecordStore
from fastglove.store.sorted_rows import SortedRows
from fastglove.text.vocabulary import Vocabulary

RECORD = np.dtype([("row", np.int32), ("column", np.int32), ("value", np.float64)])


def format_vocabulary(vocabulary: Vocabulary, encoding: str = "utf-8") -> bytes:
    """Where counts are not known they are written as 1; the tools do not use them."""
    if (word := first_unwritable(vocabulary.words)) is not None:
        raise OutputError(f"a Stanford vocabulary file cannot hold the word {word!r}")
    counts = [1] * len(vocabulary) if vocabulary.counts is None else vocabulary.counts.tolist()
    return "".join(map("{} {}\n".format, vocabulary.words, counts, strict=True)).encode(encoding)


def write_records(store: RecordStore, file: BinaryIO, resources: Resources) -> None:
    """Every cell, both triangles, sorted by row and then column."""
    for records in _sorted_records(store, resources):
        file.write(records.view(np.uint8).data)


def _sorted_records(store: RecordStore, resources: Resources) -> Iterator[NDArray[np.void]]:
    def convert(batch: tuple[int, int]) -> NDArray[np.void]:
        first, starts, entries = rows.read(batch)
        records = np.empty(len(entries), RECORD)
        ids = np.arange(first + 1, first + len(starts), dtype=np.int32)
        records["row"], records["value"] = np.repeat(ids, np.diff(starts)), entries["value"]
        np.add(entries["column"], 1, out=records["column"])
        return records

    with Workers(resources.threads) as workers:
        rows = SortedRows(store, resources, workers)
        yield from workers.map(convert, rows.batches())


def check_whole_records(size: int, name: str) -> int:
    """The number of records in `size` bytes."""
    count, rest = divmod(size, RECORD.itemsize)
    if rest:
        raise InputError(f"{name} is cut: record {count + 1:,} has {rest} of its 16 bytes")
    return count


class RecordFile:
    """The cells of a record file, sorted or shuffled."""

    first_id = 1

    def __init__(self, path: StrPath, resources: Resources) -> None:
        self._name = display_name(path)
        with reading_errors(path):
            if os.path.exists(path) and not os.path.isfile(path):
                raise OSError("records must be in a regular file")
            file = OpenFile.at(path)
        if self._name.endswith(COMPRESSED_SUFFIXES):  # the records are read twice, by threads
            file = Spool(resources).put_stream(read_bytes(path))
        count = check_whole_records(os.fstat(file.descriptor).st_size, self._name)
        self._extent = FileArray(file, 0, count, RECORD.itemsize)
        self._buffers = PerThread(lambda: Buffer(RECORD))

    def __len__(self) -> int:
        return len(self._extent)

    def read(self, at: slice) -> Cells:
        records = self._extent.read(at.start, at.stop, self._buffers.get())
        return records["row"], records["column"], records["value"]

    def describe(self, index: int, row: int, column: int) -> str:
        return f"{self._name}: record {index + 1:,}"
