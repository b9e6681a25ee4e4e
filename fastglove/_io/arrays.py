"""The files of a saved folder, written and checksummed in pieces on several threads."""

import io
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import zip_longest
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from zlib_ng.zlib_ng import crc32, crc32_combine

from fastglove._io.spool import OpenFile, as_bytes
from fastglove._runtime.resources import resolve_threads
from fastglove._runtime.system import flush_folder
from fastglove._runtime.threads import Workers, spans

_PIECE_BYTES = 1 << 20  # stays in the cache from being made to being written
_TASK_BYTES = 1 << 22
_SYNC_BYTES = 1 << 25
_MOST_THREADS = 8  # each holds a piece, and a file takes only one write at a time

Shape = tuple[int, ...]
Checksum = tuple[int, int]  # a CRC-32, and the number of bytes that it covers


class _NewFile:
    def __init__(self, path: Path) -> None:
        self.opened = OpenFile.at(path, "xb")
        self.size = self.checksum = self.synced = 0  # of the part that is written without gaps

    def write(self, offset: int, pieces: Iterable[NDArray[Any]]) -> Checksum:
        size = checksum = 0
        for piece in map(as_bytes, pieces):
            self.opened.write(offset + size, piece)
            size, checksum = size + len(piece), crc32(piece.data, checksum)
        return checksum, size


_Task = tuple[_NewFile, int, Iterable[NDArray[Any]]]


class FolderWriter:
    """Writes the files of one generation.

    The arrays are written when the block ends, all at once, so they must not change before that.
    """

    def __init__(self, folder: Path, stack: ExitStack) -> None:
        self.folder = folder
        self._stack = stack
        self._files: dict[str, _NewFile] = {}
        self._tasks: list[list[_Task]] = []
        self._syncs: list[Callable[[], None]] = []
        self._syncer = Workers(2)

    @property
    def files(self) -> dict[str, dict[str, int]]:
        return {name: {"bytes": f.size, "crc32": f.checksum} for name, f in self._files.items()}

    def json(self, name: str, value: object) -> None:
        self._begin(f"{name}.json", json.dumps(value).encode())

    def array(self, name: str, array: NDArray[Any]) -> None:
        self.computed(name, array.dtype, array.shape, array.__getitem__)

    def computed(
        self, name: str, dtype: DTypeLike, shape: Shape, rows: Callable[[slice], NDArray[Any]]
    ) -> None:
        """One array, of which `rows` makes any slice, on any thread."""
        file = self._begin(f"{name}.npy", _npy_header(dtype, shape))
        slices, tasks = row_spans(shape, dtype), list[_Task]()
        for group in spans(len(slices), _TASK_BYTES // _PIECE_BYTES):
            offset = file.size + slices[group.start].start * _row_bytes(shape, dtype)
            tasks.append((file, offset, (np.asarray(rows(at), dtype) for at in slices[group])))
        self._tasks.append(tasks)

    def pieces(
        self, name: str, dtype: DTypeLike, shape: Shape, pieces: Iterable[NDArray[Any]]
    ) -> None:
        """One array, from consecutive pieces along its first axis. Each is written as it comes."""
        file = self._begin(f"{name}.npy", _npy_header(dtype, shape))
        for piece in pieces:
            self._extend(file, file.write(file.size, [piece]))

    def _begin(self, name: str, start: bytes) -> _NewFile:
        file = self._files[name] = _NewFile(self.folder / name)
        self._stack.callback(file.opened.file.close)
        self._extend(file, file.write(0, [np.frombuffer(start, np.uint8)]))
        return file

    def _extend(self, file: _NewFile, written: Checksum) -> None:
        file.checksum = crc32_combine(file.checksum, *written)
        file.size += written[1]
        if file.size - file.synced > _SYNC_BYTES:  # a little at a time, or Ctrl-C waits for it all
            self._sync(file)

    def _sync(self, file: _NewFile) -> None:
        """Flush to the disk in the background, at most two flushes behind."""
        if len(self._syncs) >= 2:
            self._syncs.pop(0)()
        self._syncs.append(self._syncer.submit(partial(os.fsync, file.opened.descriptor)))
        file.synced = file.size

    def _finish(self, threads: int | None) -> None:
        # The files take turns, so that the threads seldom wait for the same one.
        tasks = [task for turn in zip_longest(*self._tasks) for task in turn if task]
        with _workers(threads, len(tasks)) as workers:
            results = workers.map(lambda task: task[0].write(*task[1:]), tasks)
            for (file, _, _), written in zip(tasks, results, strict=True):
                self._extend(file, written)
        for file in self._files.values():
            self._sync(file)
        for wait in self._syncs:
            wait()


@contextmanager
def write_files(folder: Path, threads: int | None) -> Iterator[FolderWriter]:
    """Make `folder`. Its files are on the disk when the block has ended."""
    folder.mkdir()
    with ExitStack() as stack:
        writer = FolderWriter(folder, stack)
        with writer._syncer:  # it stops before the files are closed
            yield writer
            writer._finish(threads)
    flush_folder(folder)


def file_checksum(file: OpenFile, size: int) -> int:
    def of_part(part: slice) -> Checksum:
        checksum, buffer = 0, np.empty(_PIECE_BYTES // 4, np.uint8)
        for offset in range(part.start, part.stop, len(buffer)):
            file.read_into(offset, piece := buffer[: part.stop - offset])
            checksum = crc32(piece.data, checksum)
        return checksum, part.stop - part.start

    total, parts = 0, spans(size, _TASK_BYTES)
    with _workers(None, len(parts)) as workers:
        for checksum in workers.map(of_part, parts):
            total = crc32_combine(total, *checksum)
    return total


def _workers(threads: int | None, tasks: int) -> Workers:
    return Workers(min(resolve_threads(threads), tasks, _MOST_THREADS) if tasks > 1 else 1)


def row_spans(shape: Shape, dtype: DTypeLike) -> list[slice]:
    return spans(shape[0], max(1, _PIECE_BYTES // max(1, _row_bytes(shape, dtype))))


def _row_bytes(shape: Shape, dtype: DTypeLike) -> int:
    return math.prod(shape[1:]) * np.dtype(dtype).itemsize


def npy_bytes(
    dtype: DTypeLike, shape: Shape, pieces: Iterable[NDArray[Any]]
) -> Iterator[bytes | memoryview]:
    """A .npy file of one array, from consecutive pieces along its first axis."""
    yield _npy_header(dtype, shape)
    yield from (as_bytes(piece).data for piece in pieces)


def _npy_header(dtype: DTypeLike, shape: Shape) -> bytes:
    header = io.BytesIO()
    description = np.lib.format.header_data_from_array_1_0(np.empty(0, dtype))
    np.lib.format.write_array_header_1_0(header, description | {"shape": shape})
    return header.getvalue()


def read_npy_header(opened: OpenFile) -> tuple[Shape, np.dtype[Any]]:
    np.lib.format.read_magic(opened.file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(opened.file)
    return shape, dtype
