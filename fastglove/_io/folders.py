"""Saved folders: `.npy` and JSON files under one manifest (see docs/formats.md).

A folder cannot be renamed over another, so each save writes a new generation of files inside the
folder and then replaces the manifest. A reader sees the old save or the new one, never a mix.
"""

import json
import os
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from zlib_ng.zlib_ng import crc32

from fastglove._io.arrays import FolderWriter as FolderWriter
from fastglove._io.arrays import file_checksum, read_npy_header, row_spans
from fastglove._io.inputs import display_name
from fastglove._io.locks import lock_file
from fastglove._io.outputs import atomic_file, check_output, is_stream, unique_name, writing_errors
from fastglove._io.spool import FileArray, OpenFile
from fastglove._runtime.errors import InputError, OutputError, StoredFileError
from fastglove._runtime.resources import StrPath
from fastglove._runtime.system import flush_folder, patiently

FORMAT_VERSION = 3
MANIFEST = "fastglove.json"
SAVE_LOCK, RUN_LOCK = ".saving", ".running"
_LEFTOVER = re.compile(rf"(generation|\.{MANIFEST}\.fastglove)-[0-9a-f]{{12}}")
_OURS = re.compile(rf"{_LEFTOVER.pattern}|\.probe-[0-9a-f]{{12}}|{SAVE_LOCK}|{RUN_LOCK}")


def stored_kind(path: StrPath) -> str | None:
    """What the folder at `path` holds ("model", "counts", ...), or None if it is not ours."""
    return _read_manifest(path)["kind"] if os.path.isfile(os.path.join(path, MANIFEST)) else None


def check_output_folder(
    path: StrPath, kind: str, inputs: Iterable[StrPath] = (), size: int = 0
) -> None:
    """Refuse, before the long work, a place where a `kind` cannot or must not be saved."""
    check_output(path, inputs, size)
    if is_stream(path) or os.path.isfile(path):
        raise OutputError(f"cannot write {path}: it is a file or a stream, and this needs a folder")
    if not os.path.exists(path):
        return
    names = os.listdir(path)
    if MANIFEST not in names and not all(map(_OURS.fullmatch, names)):
        raise OutputError(f"cannot write {path}: the folder holds files that are not fastglove's")
    if (found := stored_kind(path)) not in (None, kind):
        raise OutputError(f"cannot write {path}: it would replace saved {found} with {kind}")


@contextmanager
def write_folder(path: StrPath, kind: str, details: Mapping[str, Any]) -> Iterator[FolderWriter]:
    """Save a `kind` at `path`. `details` go into the manifest once the block has ended."""
    check_output_folder(path, kind)
    root = Path(path).resolve()
    with writing_errors(path), claimed(root, SAVE_LOCK):
        try:
            yield (writer := FolderWriter(root / unique_name("generation")))
            flush_folder(writer.folder)
            manifest = {
                "format_version": FORMAT_VERSION,
                "kind": kind,
                "generation": writer.folder.name,
                "files": dict(sorted(writer.files.items())),
                "details": dict(details),
            }
            manifest["crc32"] = _manifest_checksum(manifest)
            with atomic_file(root / MANIFEST) as file:
                file.write(json.dumps(manifest, indent=1).encode())
            flush_folder(root)
        finally:
            _remove_leftovers(root)


@contextmanager
def claimed(root: Path, lock_name: str, wait: bool = True) -> Iterator[bool]:
    """Make a folder and lock it. One that we made goes again if it is left empty."""
    is_new = not root.exists()
    root.mkdir(exist_ok=True)
    try:
        with lock_file(root / lock_name, wait) as is_ours:
            yield is_ours
    finally:
        if is_new:
            with suppress(OSError):
                root.rmdir()


def reclaim(path: Path) -> None:
    """Remove what a killed save left in a saved folder."""
    with suppress(OSError), claimed(path, SAVE_LOCK):
        _remove_leftovers(path)


def _manifest_checksum(manifest: Mapping[str, Any]) -> int:
    content = {key: value for key, value in manifest.items() if key != "crc32"}
    return crc32(json.dumps(content, sort_keys=True).encode())


def _remove_leftovers(root: Path) -> None:
    """Remove what the manifest does not name: older generations, and failed or killed saves."""
    current = _read_manifest(root)["generation"] if (root / MANIFEST).exists() else None
    for entry in root.iterdir():
        if entry.name != current and _LEFTOVER.fullmatch(entry.name):
            if entry.is_dir():
                shutil.rmtree(entry, ignore_errors=True)
            else:
                entry.unlink(missing_ok=True)


def _read_manifest(path: StrPath) -> dict[str, Any]:
    name = display_name(path)
    if not os.path.exists(path):
        raise InputError(f"cannot read {name}: No such file or directory")
    if not (file := Path(path, MANIFEST)).is_file():
        raise StoredFileError(f"{name} is not a folder that fastglove saved: no {MANIFEST}")
    with _damage(file):
        manifest: dict[str, Any] = json.loads(patiently(file.read_bytes))
        if manifest["format_version"] > FORMAT_VERSION:
            raise StoredFileError(
                f"{name} has format version {manifest['format_version']}, and this fastglove "
                f"reads up to {FORMAT_VERSION}: upgrade fastglove"
            )
        if manifest["crc32"] != _manifest_checksum(manifest):
            raise ValueError("its checksum does not match")
    return manifest


class StoredFolder:
    """A saved folder of one of the given kinds. Each file is verified as it is read.

    All its files are opened at once, so that a save by another process cannot take them away.
    """

    def __init__(self, path: StrPath, *kinds: str) -> None:
        manifest = _read_manifest(path)
        self.path = Path(path)
        while not self._open(manifest) and (newer := _read_manifest(path)) != manifest:
            manifest = newer
        self.kind: str = manifest["kind"]
        self.details: dict[str, Any] = manifest["details"]
        if kinds and self.kind not in kinds:
            raise StoredFileError(f"{path} holds saved {self.kind}, not {' or '.join(kinds)}")

    def _open(self, manifest: Mapping[str, Any]) -> bool:
        self.generation: Path = self.path / manifest["generation"]
        self.files: dict[str, dict[str, int]] = manifest["files"]
        self._opened: dict[str, OpenFile] = {}
        for name in self.files:
            with suppress(OSError):  # an error only for those who need this file
                self._opened[name] = OpenFile.at(self.generation / name)
        return len(self._opened) == len(self.files)

    def paths(self) -> list[Path]:
        return [self.path / MANIFEST, *(self.generation / name for name in self.files)]

    def json(self, name: str) -> Any:
        opened = self.verified(f"{name}.json")
        with _damage(opened.name):
            return json.loads(opened.file.read())

    def array(self, name: str) -> NDArray[Any]:
        """The array as a read-only memory map."""
        opened = self.verified(f"{name}.npy")
        with _damage(opened.name):
            shape, dtype = read_npy_header(opened)
            return np.memmap(opened.file, dtype, "r", opened.file.tell(), shape)

    def read_into(self, name: str, array: NDArray[Any]) -> None:
        """Fill an array of the stored shape, without mapping a second copy of it."""
        opened = self.verified(f"{name}.npy")
        with _damage(opened.name):
            shape, dtype = read_npy_header(opened)
            if (shape, dtype) != (array.shape, array.dtype):
                raise ValueError(f"its shape is {shape}, not {array.shape}")
            for at in row_spans(array.shape, dtype):
                data = opened.file.read(array[at].nbytes)
                array[at] = np.frombuffer(data, dtype).reshape(-1, *shape[1:])

    def opened(self, name: str) -> OpenFile:
        """The file at its start, of the right size. The caller must `check_sum` it."""
        with _damage(self.generation / name):
            opened = self._opened.get(name) or OpenFile.at(self.generation / name)
            if (size := os.fstat(opened.descriptor).st_size) != self.files[name]["bytes"]:
                raise ValueError(f"it has {size:,} bytes, not {self.files[name]['bytes']:,}")
            opened.file.seek(0)
        return opened

    def check_sum(self, name: str, checksum: int) -> None:
        with _damage(self.generation / name):
            if checksum != self.files[name]["crc32"]:
                raise ValueError("its checksum does not match")

    def verified(self, name: str) -> OpenFile:
        self.check_sum(name, file_checksum(self.opened(name), self.files[name]["bytes"]))
        return self.opened(name)

    def on_disk(self, name: str, dtype: DTypeLike, length: int) -> FileArray:
        """A saved array of so many numbers, flat, and not read until it is wanted."""
        size = np.dtype(dtype).itemsize
        header = self.files[f"{name}.npy"]["bytes"] - size * length
        return FileArray(self.verified(f"{name}.npy"), header, length, size)


@contextmanager
def _damage(path: StrPath) -> Iterator[None]:
    try:
        yield
    except StoredFileError:
        raise
    except OSError as error:
        raise StoredFileError(f"cannot read {path}: {error.strerror or error}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise StoredFileError(f"{path} is cut or corrupt: {error}") from error
