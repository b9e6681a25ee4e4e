"""Output files that appear whole or not at all."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

lazy from xopen import xopen

from fastglove._io.inputs import COMPRESSED_SUFFIXES
from fastglove._io.locks import abandoned, lock
from fastglove._runtime.errors import OutputError
from fastglove._runtime.resources import StrPath, format_size
from fastglove._runtime.system import copy_permissions, flush_file, opener, patiently
from fastglove._runtime.words import describe

_MOST_LINKS = 40


@contextmanager
def writing_errors(path: StrPath) -> Iterator[None]:
    """Turn the system's errors into ours, naming `path`."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        raise OutputError(f"cannot write {os.fspath(path)}: {error.strerror or error}") from error


def check_output(path: StrPath, inputs: Iterable[StrPath] = (), size: int = 0) -> None:
    """Refuse, before the long work, a place that cannot be written or that holds an input."""
    if not isinstance(path, str | os.PathLike):
        raise OutputError(f"expected a path to write, not the {describe(path)}")
    with writing_errors(path):
        target = Path("/dev/stdout" if os.fspath(path) == "-" else path).resolve()
        for source in inputs if target.exists() else ():
            if os.path.exists(source) and (target.samefile(source) or is_within(source, target)):
                raise OutputError(f"cannot write {path}: it would replace the input {source}")
        if is_stream(path):
            return
        folder = target if target.is_dir() else target.parent
        if not folder.is_dir():
            raise OutputError(f"cannot write {path}: there is no folder {folder}")
        probe = folder / unique_name(".probe")  # permission bits do not tell the whole truth
        probe.touch(exist_ok=False)
        patiently(probe.unlink)
        if size > (free := shutil.disk_usage(folder).free):
            raise OutputError(
                f"cannot write {path}: it needs {format_size(size)}, "
                f"and the disk has {format_size(free)} free"
            )


def check_output_file(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    check_output(path, inputs)
    if os.path.isdir(path) and not is_stream(path):
        raise OutputError(f"cannot write {path}: it is a folder")


@contextmanager
def open_output(path: StrPath) -> Iterator[BinaryIO]:
    """An `atomic_file` that is compressed if its name ends in .gz, .bz2, .xz or .zst."""
    with atomic_file(path) as file:
        if (suffix := Path(path).suffix) in COMPRESSED_SUFFIXES:
            with xopen(file, "wb", threads=0, format=suffix[1:]) as compressed:
                yield compressed
        else:
            yield file


@contextmanager
def atomic_file(path: StrPath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends without an error."""
    check_output_file(path)
    with writing_errors(path):
        if is_stream(path):
            # Opening a descriptor by its name would empty the file that the shell appends to.
            descriptor = _descriptor_named(path)
            with open(path if descriptor is None else os.dup(descriptor), "wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        prefix = f".{target.name[:40]}.fastglove"
        for stale in abandoned(target.parent.glob(f"{glob.escape(prefix)}-*")):
            stale.unlink(missing_ok=True)
        draft = target.with_name(unique_name(prefix))
        try:
            with open(draft, "xb", opener=opener) as file:
                lock(file.fileno())
                if target.exists():
                    copy_permissions(target, draft)
                yield file
                file.flush()
                flush_file(file.fileno())
                patiently(lambda: draft.replace(target))
        finally:
            draft.unlink(missing_ok=True)


def unique_name(prefix: str) -> str:
    return f"{prefix}-{os.urandom(6).hex()}"


def is_within(path: StrPath, folder: StrPath) -> bool:
    """Whether `path` is `folder`, or lies below it."""
    return Path(path).resolve().is_relative_to(Path(folder).resolve())


def is_stream(path: StrPath) -> bool:
    """Standard output, pipes and devices are written to and never replaced."""
    is_special = os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
    return is_special or _descriptor_named(path) is not None


def _descriptor_named(path: StrPath) -> int | None:
    """The open file that "-", /dev/stdout, /dev/fd/3 or a link to one of them stands for."""
    if os.fspath(path) == "-":
        return 1
    link = Path(path)
    for _ in range(_MOST_LINKS):
        link = link.parent.resolve() / link.name
        if match := re.fullmatch(r"/(?:dev|proc/.+)/fd/(\d+)", link.as_posix()):
            return int(match[1])
        if not link.is_symlink():
            break
        link = link.parent / link.readlink()
    return None
