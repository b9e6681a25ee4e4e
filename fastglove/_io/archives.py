"""The content of a file, or of each member of a zip or tar archive."""

import io
import os
import re
import stat
from collections.abc import Generator, Iterable, Iterator
from heapq import nlargest
from pathlib import Path
from typing import Any, NamedTuple
lazy import tarfile
lazy import zipfile

from fastglove._io.inputs import BLOCK_BYTES, decompressed, display_name, opened
from fastglove._io.unpacking import HEADER_BYTES, listing_bytes, require_room, window_bytes
from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import Resources, StrPath

_ARCHIVE = re.compile(r"\.(zip|tar(( ?\(\d+\))?\.\w+)?|t[gx]z|tbz2?|tzst)$", re.IGNORECASE)
_IN_ARCHIVE = re.compile(_ARCHIVE.pattern[:-1] + r"[/\\]", re.IGNORECASE)
_MAY_NEED_ROOM = (".zip", "xz", "zst")
_HIDDEN = re.compile(r"(^|/)(\.(?!\.?/)|__MACOSX/)")
_MEMBERS_SHOWN = 10


class Member(NamedTuple):
    name: str  # an archive's is "archive.zip/member.txt"
    blocks: Iterator[bytes]  # decompressed; they must be read before the next member is taken


def is_archive(path: StrPath) -> bool:
    return _ARCHIVE.search(os.fspath(path)) is not None


def located(path: StrPath) -> tuple[StrPath, str]:
    """The file on disk; and for "archive.zip/member.txt", the part that lies within it."""
    if (
        display_name(path) == (name := os.fspath(path))
        and _IN_ARCHIVE.search(name)
        and not os.path.exists(path)
    ):
        for above in Path(path).parents:
            if is_archive(above) and os.path.isfile(above):
                return above, Path(path).relative_to(above).as_posix()
    return path, ""


def members_at(path: StrPath, size: int, budget: Resources | None) -> Iterator[Member]:
    """As `members`, where `path` may also be a file or a folder within an archive."""
    archive, inner = located(path)
    is_found, start = not inner, f"{display_name(archive)}/{inner}/"
    for member in members(archive, size, budget):
        if not inner or f"{member.name}/".startswith(start):
            is_found = True
            yield member
    if not is_found:
        raise InputError(f"{archive} holds no {inner}")


def members(
    path: StrPath, size: int = BLOCK_BYTES, budget: Resources | None = None
) -> Iterator[Member]:
    """The file itself or, for an archive, each file in it that is not hidden."""
    name = display_name(path)
    with opened(path) as file:
        if not is_archive(path):
            yield Member(name, decompressed(file, name, size, budget))
            return
        inside = _zipped(file) if name.lower().endswith(".zip") else _tarred(file, name, budget)
        for inner, content in inside:
            if not _HIDDEN.search(inner):
                whole = f"{name}/{inner.removeprefix('./')}"
                yield Member(whole, decompressed(content, whole, size, budget))


def room_to_unpack(paths: Iterable[StrPath], budget: Resources, share: float) -> tuple[int, bool]:
    """What to set aside, at most a `share` of the budget; and whether that lets each thread unpack
    a file, or only one of them. A file that needs more is refused."""

    def needed(path: StrPath) -> int:
        with opened(path) as file:
            is_zip = os.fspath(path).lower().endswith(".zip")
            size = listing_bytes(file) if is_zip else window_bytes(file.read(HEADER_BYTES))
        require_room(budget, size, display_name(path), share)
        return size

    named = (path for path in paths if os.fspath(path).lower().endswith(_MAY_NEED_ROOM))
    sizes = nlargest(budget.threads, map(needed, filter(os.path.isfile, named)))
    is_for_all = sum(sizes) <= budget.share(share) or len(sizes) < 2
    return min(sum(sizes) if is_for_all else sizes[0], budget.share(share)), is_for_all


def read_bytes(path: StrPath, size: int = BLOCK_BYTES) -> Generator[bytes]:
    """One file's content. It may be "archive.zip/member.txt", or an archive's only member."""
    archive, wanted = located(path)
    if is_archive(archive):
        names = [member.name[len(display_name(archive)) + 1 :] for member in members(archive)]
        if wanted not in names and (wanted or len(names) != 1):
            raise InputError(
                f"{archive} holds {', '.join(names[:_MEMBERS_SHOWN]) or 'nothing'}: "
                f"name one file, as in {archive}/{names[0] if names else 'NAME'}"
            )
    for member in members(archive, size):
        if not wanted or member.name == f"{display_name(archive)}/{wanted}":
            yield from member.blocks
            return


def _zipped(file: Any) -> Iterator[tuple[str, Any]]:
    with zipfile.ZipFile(file) as archive:
        for entry in sorted(
            archive.infolist(), key=lambda entry: entry.filename.replace("/", "\0")
        ):
            if stat.S_ISLNK(entry.external_attr >> 16):
                _refuse_link(entry.filename)
            elif not entry.is_dir():
                with archive.open(entry) as content:
                    yield entry.filename, content


def _tarred(file: Any, name: str, budget: Resources | None) -> Iterator[tuple[str, Any]]:
    stream = _Stream(decompressed(file, name, BLOCK_BYTES, budget))
    with tarfile.open(fileobj=stream, mode="r|", bufsize=1 << 16) as archive:
        while entry := archive.next():
            if entry.isfile():
                yield entry.name, archive.extractfile(entry)
            elif entry.islnk() or entry.issym():
                _refuse_link(entry.name)
            archive.members.clear()  # type: ignore[attr-defined]
        while stream.read(BLOCK_BYTES):
            pass
        # tarfile takes a cut or damaged header for the end, where there are only zeros.
        if stream.content_end > archive.offset or stream.size <= archive.offset:
            raise OSError("it is cut or damaged")


def _refuse_link(name: str) -> None:
    if not _HIDDEN.search(name):
        raise OSError(f"{name} is a link; unpack the archive, and give its folder")


class _Stream(io.RawIOBase):
    def __init__(self, blocks: Iterator[bytes]) -> None:
        self._blocks, self._rest = blocks, memoryview(b"")
        self.size = self.content_end = 0  # the latter is after the last byte that is not zero

    def readinto(self, buffer: Any) -> int:
        if not self._rest and (block := next(self._blocks, b"")):
            if length := len(block.rstrip(b"\0")):
                self.content_end = self.size + length
            self._rest, self.size = memoryview(block), self.size + len(block)
        taken, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        buffer[: len(taken)] = taken
        return len(taken)
