"""The files of a saved folder, written and checksummed in pieces."""

import io
import json
import math
import os
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from zlib_ng.zlib_ng import crc32

from fastglove._io.spool import OpenFile, as_bytes
from fastglove._runtime.system import opener
from fastglove._runtime.threads import Workers, spans

_PIECE_BYTES = 1 << 20  # stays in the cache from being made to being written
_SYNC_BYTES = 1 << 26  # flushed a little at a time, or Ctrl-C would wait for it all

Shape = tuple[int, ...]


class FolderWriter:
    """Makes the folder of one generation. Each file is on the disk when its call returns."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self.folder = folder
        self.files: dict[str, dict[str, int]] = {}
        self._workers = Workers(1)

    def together(self, *writes: Callable[[], object]) -> list[Any]:
        """Make the last files at once, so that one is written while another waits for the disk."""
        with Workers(len(writes)) as self._workers:
            return list(self._workers.map(lambda write: write(), writes))

    def json(self, name: str, value: object) -> None:
        self._write(f"{name}.json", [json.dumps(value).encode()])

    def array(self, name: str, array: NDArray[Any]) -> None:
        self.computed(name, array.dtype, array.shape, array.__getitem__)

    def computed(
        self, name: str, dtype: DTypeLike, shape: Shape, rows: Callable[[slice], NDArray[Any]]
    ) -> None:
        """One array, of which `rows` makes any slice."""
        pieces = (np.asarray(rows(at), dtype) for at in row_spans(shape, dtype))
        self.pieces(name, dtype, shape, pieces)

    def pieces(
        self, name: str, dtype: DTypeLike, shape: Shape, pieces: Iterable[NDArray[Any]]
    ) -> None:
        """One array, from consecutive pieces along its first axis."""
        self._write(f"{name}.npy", npy_bytes(dtype, shape, pieces))

    def _write(self, name: str, pieces: Iterable[bytes | memoryview]) -> None:
        size = synced = checksum = 0
        with open(self.folder / name, "xb", opener=opener) as file:
            for piece in pieces:
                self._workers.check()
                size, checksum = size + file.write(piece), crc32(piece, checksum)
                if size - synced > _SYNC_BYTES:
                    os.fsync(file.fileno())
                    synced = size
            file.flush()
            os.fsync(file.fileno())
        self.files[name] = {"bytes": size, "crc32": checksum}


def file_checksum(file: OpenFile, size: int) -> int:
    checksum, buffer = 0, np.empty(_PIECE_BYTES // 4, np.uint8)
    for offset in range(0, size, len(buffer)):
        file.read_into(offset, piece := buffer[: size - offset])
        checksum = crc32(piece.data, checksum)
    return checksum


def row_spans(shape: Shape, dtype: DTypeLike) -> list[slice]:
    row_bytes = math.prod(shape[1:]) * np.dtype(dtype).itemsize
    return spans(shape[0], max(1, _PIECE_BYTES // max(1, row_bytes)))


def npy_bytes(
    dtype: DTypeLike, shape: Shape, pieces: Iterable[NDArray[Any]]
) -> Iterator[bytes | memoryview]:
    """A .npy file of one array, from consecutive pieces along its first axis."""
    header = io.BytesIO()
    description = np.lib.format.header_data_from_array_1_0(np.empty(0, dtype))
    np.lib.format.write_array_header_1_0(header, description | {"shape": shape})
    yield header.getvalue()
    yield from (as_bytes(piece).data for piece in pieces)


def read_npy_header(opened: OpenFile) -> tuple[Shape, np.dtype[Any]]:
    np.lib.format.read_magic(opened.file)
    shape, _, dtype = np.lib.format.read_array_header_1_0(opened.file)
    return shape, dtype
