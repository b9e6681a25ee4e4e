"""Arrays that are written once and read many times: in memory while they fit, then on disk."""

import _thread
import os
import tempfile
import threading
import weakref
from collections.abc import Iterable
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastglove._runtime.buffers import Buffer, allocate
from fastglove._runtime.errors import ResourceError, StoredFileError
from fastglove._runtime.resources import Resources, StrPath
from fastglove._runtime.system import opener, read_ahead, read_at, write_at

_LARGEST_SLAB = 64 << 20


class OpenFile:
    """A file that stays open, and so stays whole, for as long as an extent refers to it."""

    def __init__(self, file: Any, name: str) -> None:
        self.file, self.descriptor = file, file.fileno()
        self.name = name
        weakref.finalize(self, _close, file).atexit = False

    @classmethod
    def at(cls, path: StrPath, mode: str = "rb") -> OpenFile:
        return cls(open(path, mode, buffering=0, opener=opener), os.fspath(path))

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenFile.at, (self.name,)

    def read_into(self, offset: int, out: NDArray[Any]) -> None:
        """Fill a flat array. Any number of threads may read and write at once."""
        rest = out.view(np.uint8)
        while len(rest):
            try:
                done = read_at(self.descriptor, rest, offset)
            except OSError as error:
                raise StoredFileError(f"cannot read {self.name}: {error.strerror}") from error
            if not done:
                raise StoredFileError(f"{self.name} was cut while it was in use")
            rest, offset = rest[done:], offset + done

    def write(self, offset: int, array: NDArray[Any]) -> None:
        rest = as_bytes(array)
        while len(rest):
            done = write_at(self.descriptor, rest, offset)
            rest, offset = rest[done:], offset + done


def as_bytes(array: NDArray[Any]) -> NDArray[np.uint8]:
    """The array's own bytes if it is contiguous, and otherwise a copy."""
    return np.ascontiguousarray(array).reshape(-1).view(np.uint8)


def _close(file: IO[Any]) -> None:
    # Freeing gigabytes of scratch takes the system seconds, which nobody need wait for.
    if not file.closed and os.fstat(file.fileno()).st_size > _LARGEST_SLAB:
        _thread.start_new_thread(file.close, ())
    else:
        file.close()


@dataclass(frozen=True)
class MemoryArray:
    array: NDArray[Any]

    def __len__(self) -> int:
        return len(self.array)

    def read(self, start: int, stop: int, buffer: Buffer) -> NDArray[Any]:
        return self.array[start:stop]

    def read_into(self, start: int, out: NDArray[Any]) -> None:
        out[:] = self.array[start : start + len(out)]

    def read_ahead(self) -> None:
        """It is here already."""


@dataclass(frozen=True)
class FileArray:
    """Read with pread, not mapped: mapped pages would count against the memory budget."""

    file: OpenFile
    offset: int
    length: int
    itemsize: int

    def __len__(self) -> int:
        return self.length

    def read(self, start: int, stop: int, buffer: Buffer) -> NDArray[Any]:
        out = buffer.take(int(stop - start))
        self.read_into(start, out)
        return out

    def read_into(self, start: int, out: NDArray[Any]) -> None:
        self.file.read_into(self.offset + int(start) * self.itemsize, out)

    def part(self, start: int, stop: int) -> FileArray:
        offset = self.offset + start * self.itemsize
        return FileArray(self.file, offset, stop - start, self.itemsize)

    def read_ahead(self) -> None:
        size = min(self.length * self.itemsize, _LARGEST_SLAB)
        read_ahead(self.file.descriptor, self.offset, size)


StoredArray = MemoryArray | FileArray


def fetch(
    stored: StoredArray, dtype: DTypeLike, start: int = 0, stop: int | None = None
) -> NDArray[Any]:
    """A copy of a stored array, or of a part of it."""
    array = np.empty((len(stored) if stop is None else stop) - start, dtype)
    stored.read_into(start, array)
    return array


class Spool:
    """Keeps copies of arrays, for any number of threads, using at most `allowance` of memory.

    The rest goes to `file`, or else to one without a name: nobody else can open that, and the
    system reclaims it when its last extent is dropped or the process ends, however it ends.
    """

    def __init__(
        self, resources: Resources, allowance: int = 0, file: OpenFile | None = None
    ) -> None:
        self.memory_used = 0
        self._resources = resources
        self._allowance = allowance
        self._lock = threading.Lock()
        self._slab: NDArray[np.uint8] = np.empty(0, np.uint8)
        self._file = file
        self._file_size = 0

    def put(self, array: NDArray[Any]) -> StoredArray:
        extent = self.put_in_memory(array)
        try:
            return self._put_on_disk(array) if extent is None else extent
        except OSError as error:
            raise ResourceError(
                f"cannot write scratch data in {self._resources.scratch_folder()}: "
                f"{error.strerror}; set workdir to a disk with room, or raise memory"
            ) from error

    def put_stream(self, blocks: Iterable[bytes]) -> OpenFile:
        """The file of a new spool without an allowance, holding `blocks` one after another."""
        for block in blocks:
            self.put(np.frombuffer(block, np.uint8))
        return self._opened()

    def has_room(self, size: int) -> bool:
        return size <= self._allowance - self.memory_used

    def put_in_memory(self, array: NDArray[Any]) -> MemoryArray | None:
        """None if the allowance is used up."""
        size = -(-array.nbytes // 8) * 8
        with self._lock:
            if size > len(self._slab):
                slab = min(self.memory_used, _LARGEST_SLAB, self._allowance - self.memory_used)
                if not self.has_room(size):
                    return None
                self._slab = allocate(max(size, slab), np.uint8)
                self.memory_used += len(self._slab)
            space, self._slab = self._slab[: array.nbytes], self._slab[size:]
        copy = space.view(array.dtype)
        copy[:] = array
        return MemoryArray(copy)

    def _opened(self) -> OpenFile:
        if self._file is None:
            folder = self._resources.scratch_folder()
            file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
            self._file = OpenFile(file, f"scratch data in {folder}")
        return self._file

    def _put_on_disk(self, array: NDArray[Any]) -> FileArray:
        with self._lock:
            extent = FileArray(self._opened(), self._file_size, len(array), array.itemsize)
            self._file_size += array.nbytes
        extent.file.write(extent.offset, array)
        return extent
