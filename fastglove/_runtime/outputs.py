"""Output files that appear whole or not at all."""

import fcntl
import glob
import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from fastglove._runtime.errors import OutputError
from fastglove._runtime.machine import StrPath, format_size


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
    target = Path(path).resolve()
    with writing_errors(path):
        for source in inputs:
            if os.path.exists(source) and target.exists():
                found = Path(source).resolve()
                if target.samefile(found) or target in found.parents:
                    raise OutputError(f"cannot write {path}: it would replace the input {source}")
        if _is_stream(path):
            return
        folder = target if target.is_dir() else target.parent
        if not folder.is_dir():
            raise OutputError(f"cannot write {path}: there is no folder {folder}")
        probe = folder / unique_name(".probe")  # permission bits do not tell the whole truth
        probe.touch(exist_ok=False)
        probe.unlink()
        if size > (free := shutil.disk_usage(folder).free):
            raise OutputError(
                f"cannot write {path}: it needs {format_size(size)}, "
                f"and the disk has {format_size(free)} free"
            )


def check_output_file(path: StrPath, inputs: Iterable[StrPath] = ()) -> None:
    check_output(path, inputs)
    if os.path.isdir(path):
        raise OutputError(f"cannot write {path}: it is a folder")


@contextmanager
def atomic_file(path: StrPath) -> Iterator[BinaryIO]:
    """A file that takes the place of `path` only if the block ends without an error."""
    check_output_file(path)
    with writing_errors(path):
        if _is_stream(path):
            with open(path, "wb") as stream:
                yield stream
            return
        target = Path(path).resolve()
        prefix = f".{target.name[:40]}.fastglove"
        for stale in abandoned(target.parent.glob(f"{glob.escape(prefix)}-*")):
            stale.unlink(missing_ok=True)
        draft = target.with_name(unique_name(prefix))
        try:
            with open(draft, "xb") as file:
                lock(file.fileno())
                if target.exists():
                    shutil.copymode(target, draft)
                yield file
                file.flush()
                os.fsync(file.fileno())
                draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def lock(descriptor: int) -> None:
    """Wait for sole use of a file, until it is closed. Some network file systems cannot say."""
    with suppress(OSError):
        fcntl.flock(descriptor, fcntl.LOCK_EX)


def abandoned(paths: Iterable[Path]) -> list[Path]:
    """Those of these locked files whose process was killed."""
    found = []
    for path in paths:
        with suppress(OSError), open(path, "r+b") as file:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            if os.fstat(file.fileno()).st_size:  # an empty one may be about to be locked
                found.append(path)
    return found


def unique_name(prefix: str) -> str:
    return f"{prefix}-{os.urandom(6).hex()}"


def _is_stream(path: StrPath) -> bool:
    """Pipes and devices, such as /dev/stdout, are written to and never replaced."""
    return os.path.exists(path) and not (os.path.isfile(path) or os.path.isdir(path))
