"""Saved folders: `.npy` and JSON files under one manifest (see docs/formats.md).

A folder cannot be renamed over another, so each save writes a new generation of files inside the
folder and then replaces the manifest. A reader sees the old save or the new one, never a mix.
"""

import io
import json
import os
import re
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from zlib_ng.zlib_ng import crc32

from fastglove._runtime.errors import InputError, OutputError, StoredFileError
from fastglove._runtime.machine import StrPath
from fastglove._runtime.outputs import atomic_file, check_output, lock, unique_name, writing_errors
from fastglove._runtime.threads import Workers, spans

FORMAT_VERSION = 1
MANIFEST = "fastglove.json"
_OURS = re.compile(rf"(generation|\.{MANIFEST}\.fastglove|\.probe)-[0-9a-f]{{12}}")
_PIECE_BYTES = 1 << 20
_SYNC_BYTES = 1 << 25


def stored_kind(path: StrPath) -> str | None:
    """What the folder at `path` holds ("model", "counts", ...), or None if it is not ours."""
    return StoredFolder(path).kind if os.path.isfile(Path(path, MANIFEST)) else None


def check_output_folder(
    path: StrPath, kind: str, inputs: Iterable[StrPath] = (), size: int = 0
) -> None:
    """Refuse, before the long work, a place where a `kind` cannot or must not be saved."""
    check_output(path, inputs, size)
    if not os.path.exists(path):
        return
    if not os.path.isdir(path):
        raise OutputError(f"cannot write {path}: it is a file, and fastglove saves a folder")
    names = os.listdir(path)
    if MANIFEST not in names and not all(map(_OURS.fullmatch, names)):
        raise OutputError(f"cannot write {path}: the folder holds files that are not fastglove's")
    if (found := stored_kind(path)) not in (None, kind):
        raise OutputError(f"cannot write {path}: it would replace saved {found} with {kind}")


class FolderWriter:
    """Writes the files of one generation."""

    def __init__(self, folder: Path, syncer: Workers) -> None:
        self.folder = folder
        self.files: dict[str, dict[str, int]] = {}
        self.syncs: list[Callable[[], None]] = []
        self._syncer = syncer

    def json(self, name: str, value: object) -> None:
        self._write(f"{name}.json", [json.dumps(value).encode()])

    def array(self, name: str, array: NDArray[Any]) -> None:
        self.pieces(name, array.dtype, array.shape, (array[at] for at in _row_spans(array)))

    def pieces(
        self, name: str, dtype: DTypeLike, shape: tuple[int, ...], pieces: Iterable[NDArray[Any]]
    ) -> None:
        """One array, from consecutive pieces along its first axis."""
        header = io.BytesIO()
        description = np.lib.format.header_data_from_array_1_0(np.empty(0, dtype))
        np.lib.format.write_array_header_1_0(header, description | {"shape": shape})
        data = (np.ascontiguousarray(piece).reshape(-1).view(np.uint8).data for piece in pieces)
        self._write(f"{name}.npy", chain([header.getvalue()], data))

    def _write(self, name: str, pieces: Iterable[bytes | memoryview]) -> None:
        size = checksum = synced = 0
        with open(self.folder / name, "xb") as file:
            for piece in pieces:
                size += file.write(piece)
                checksum = crc32(piece, checksum)
                if size - synced > _SYNC_BYTES:  # a little at a time, or Ctrl-C waits for it all
                    self._sync(name)
                    synced = size
        self._sync(name)
        self.files[name] = {"bytes": size, "crc32": checksum}

    def _sync(self, name: str) -> None:
        """Flush to the disk in the background, at most two flushes behind."""
        if len(self.syncs) >= 2:
            self.syncs.pop(0)()
        self.syncs.append(self._syncer.submit(partial(_flush_to_disk, self.folder / name)))


def _row_spans(array: NDArray[Any]) -> list[slice]:
    return spans(len(array), max(1, _PIECE_BYTES // max(1, array[:1].nbytes)))


def _flush_to_disk(path: Path) -> None:
    with _descriptor(path) as descriptor:
        os.fsync(descriptor)


@contextmanager
def _descriptor(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def write_folder(path: StrPath, kind: str, details: Mapping[str, Any]) -> Iterator[FolderWriter]:
    """Save a `kind` at `path`. `details` go into the manifest once the block has ended."""
    check_output_folder(path, kind)
    root = Path(path).resolve()
    with writing_errors(path):
        is_new = not root.exists()
        root.mkdir(exist_ok=True)
        with _descriptor(root) as descriptor:
            lock(descriptor)
            try:
                with Workers(2) as syncer:
                    writer = FolderWriter(root / unique_name("generation"), syncer)
                    writer.folder.mkdir()
                    yield writer
                    for wait in writer.syncs:
                        wait()
                _flush_to_disk(writer.folder)
                manifest = {
                    "format_version": FORMAT_VERSION,
                    "kind": kind,
                    "generation": writer.folder.name,
                    "files": writer.files,
                    "details": dict(details),
                }
                manifest["crc32"] = _manifest_checksum(manifest)
                with atomic_file(root / MANIFEST) as file:
                    file.write(json.dumps(manifest, indent=1).encode())
                os.fsync(descriptor)
            finally:
                _remove_leftovers(root, is_new)


def reclaim(path: StrPath) -> None:
    """Remove what a killed save left in a saved folder."""
    with suppress(OSError), _descriptor(Path(path)) as descriptor:
        lock(descriptor)
        _remove_leftovers(Path(path), is_new=False)


def _manifest_checksum(manifest: Mapping[str, Any]) -> int:
    content = {key: value for key, value in manifest.items() if key != "crc32"}
    return crc32(json.dumps(content, sort_keys=True).encode())


def _remove_leftovers(root: Path, is_new: bool) -> None:
    """Remove what the manifest does not name: older generations, and failed or killed saves."""
    current = StoredFolder(root).generation if (root / MANIFEST).exists() else None
    for entry in root.iterdir():
        if entry != current and _OURS.fullmatch(entry.name) and ".probe" not in entry.name:
            if entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)
            else:
                entry.unlink(missing_ok=True)
    if is_new and current is None:
        with suppress(OSError):
            root.rmdir()


class StoredFolder:
    """A saved folder of one of the given kinds. Each file is verified as it is opened."""

    def __init__(self, path: StrPath, *kinds: str) -> None:
        self.path = Path(path)
        if not self.path.exists():
            raise InputError(f"cannot read {path}: No such file or directory")
        if not (self.path / MANIFEST).is_file():
            raise StoredFileError(f"{path} is not a folder that fastglove saved: no {MANIFEST}")
        with self._damage(self.path / MANIFEST):
            manifest = json.loads((self.path / MANIFEST).read_bytes())
            if manifest["format_version"] > FORMAT_VERSION:
                raise StoredFileError(
                    f"{path} has format version {manifest['format_version']}, and this fastglove "
                    f"reads up to {FORMAT_VERSION}: upgrade fastglove"
                )
            if manifest["crc32"] != _manifest_checksum(manifest):
                raise ValueError("its checksum does not match")
            self.kind: str = manifest["kind"]
            self.details: dict[str, Any] = manifest["details"]
            self.generation: Path = self.path / manifest["generation"]
            self.files: dict[str, dict[str, int]] = manifest["files"]
        if kinds and self.kind not in kinds:
            raise StoredFileError(f"{path} holds saved {self.kind}, not {' or '.join(kinds)}")

    def paths(self) -> list[Path]:
        return [self.path / MANIFEST, *(self.generation / name for name in self.files)]

    def json(self, name: str) -> Any:
        path = self.verified(f"{name}.json")
        with self._damage(path):
            return json.loads(path.read_bytes())

    def array(self, name: str) -> NDArray[Any]:
        """The array as a read-only memory map."""
        path = self.verified(f"{name}.npy")
        with self._damage(path):
            array: NDArray[Any] = np.load(path, mmap_mode="r")
        return array

    def read_into(self, name: str, array: NDArray[Any]) -> None:
        """Fill an array of the stored shape, without mapping a second copy of it."""
        path = self.verified(f"{name}.npy")
        with self._damage(path), open(path, "rb") as file:
            np.lib.format.read_magic(file)
            shape, _, dtype = np.lib.format.read_array_header_1_0(file)
            if (shape, dtype) != (array.shape, array.dtype):
                raise ValueError(f"its shape is {shape}, not {array.shape}")
            for at in _row_spans(array):
                array[at] = np.frombuffer(file.read(array[at].nbytes), dtype).reshape(
                    -1, *shape[1:]
                )

    def verified(self, name: str) -> Path:
        path = self.generation / name
        with self._damage(path), open(path, "rb", buffering=0) as file:
            expected = self.files[name]
            if (size := os.fstat(file.fileno()).st_size) != expected["bytes"]:
                raise ValueError(f"it has {size:,} bytes, not {expected['bytes']:,}")
            checksum, buffer = 0, memoryview(bytearray(1 << 18))
            while length := file.readinto(buffer):
                checksum = crc32(buffer[:length], checksum)
            if checksum != expected["crc32"]:
                raise ValueError("its checksum does not match")
        return path

    @staticmethod
    @contextmanager
    def _damage(path: Path) -> Iterator[None]:
        try:
            yield
        except StoredFileError:
            raise
        except OSError as error:
            raise StoredFileError(f"cannot read {path}: {error.strerror or error}") from error
        except (ValueError, KeyError, TypeError) as error:
            raise StoredFileError(f"{path} is cut or corrupt: {error}") from error
