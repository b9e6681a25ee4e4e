"""Reading users' files: plain, compressed, or standard input ("-")."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, BinaryIO

lazy from xopen import xopen

from fastglove._io.pieces import decompressor, has_pieces, unpack_start
from fastglove._io.unpacking import HEADER_BYTES, require_room, window_bytes
from fastglove._runtime.errors import FastGloveError, InputError
from fastglove._runtime.resources import Resources, StrPath
from fastglove._runtime.threads import is_in_pool
from fastglove._runtime.words import describe

BLOCK_BYTES = 1 << 20
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_COMPRESSED_START = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh\d(?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\0)|(?P<zst>\(\xb5/\xfd)"
)
_LONGEST_PATH_SHOWN = 300
PIECES_SHARE = 0.25  # of the budget, for a file that threads unpack together


def display_name(path: StrPath) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a path, not the {describe(path)}")
    name = os.fspath(path)
    if len(name) > _LONGEST_PATH_SHOWN or "\n" in name:
        return f"{name!r:.40}..."
    return "standard input" if name == "-" else name


def is_compressed(path: StrPath) -> bool:
    return _codec(os.fspath(path), next(read_stored_bytes(path, 10), b"")) is not None


def is_unpacked_together(path: StrPath) -> bool:
    """Whether threads can share the unpacking of this file."""
    name = os.fspath(path)
    if not (name.endswith(COMPRESSED_SUFFIXES[1:]) and os.path.isfile(name)):
        return False
    with opened(path) as file:
        return has_pieces(file, name.rpartition(".")[2])


def _codec(name: str, start: bytes) -> str | None:
    if name.endswith(COMPRESSED_SUFFIXES):
        return name.rpartition(".")[2]
    match = _COMPRESSED_START.match(start)
    return match.lastgroup if match else None


def decompressed(file: Any, name: str, size: int, budget: Resources | None) -> Iterator[bytes]:
    """The content of an open, buffered file, in blocks of at most `size` bytes."""
    with reading_errors(name):
        codec = _codec(name, start := file.peek(HEADER_BYTES)[:HEADER_BYTES])
        if codec and budget:
            require_room(budget, window_bytes(start), name)
        if codec is None:
            yield from iter(partial(file.read, size), b"")
        elif codec == "gz":
            with xopen(file, "rb", threads=0, format=codec) as content:
                yield from iter(partial(content.read, size), b"")
        else:
            if type(file) is io.BufferedReader and file.seekable() and not file.tell():
                # Only a file that is named for its format has had room set aside.
                room = 1, 0
                if budget and name.endswith(codec) and not is_in_pool():
                    room = budget.threads, budget.share(PIECES_SHARE)
                file = file.raw
                file.seek((yield from unpack_start(file, codec, size, *room)))
            yield from _all_streams(file, codec, size)


def _all_streams(file: BinaryIO, codec: str, size: int) -> Iterator[bytes]:
    """Python's own readers take padding, or a damaged later stream, for the end of the file."""
    data = b""
    while data := data or file.read(size):
        if not (data := data.lstrip(b"\0")):
            continue
        stream = decompressor(codec)
        while not stream.eof:
            if stream.needs_input and not (data := data or file.read(size)):
                raise EOFError("it ends before its compressed stream does")
            if block := stream.decompress(data, size):
                yield block
            data = b""
        data = stream.unused_data


def read_stored_bytes(
    path: StrPath, size: int = BLOCK_BYTES, start: int = 0, stop: int | None = None
) -> Iterator[bytes]:
    """The bytes from `start` to `stop` as they are stored, in blocks of `size`."""
    with opened(path) as file:
        if start:
            file.seek(start)
        while block := file.read(size if stop is None else min(size, stop - start)):
            start += len(block)
            yield block


@contextmanager
def opened(path: StrPath) -> Iterator[io.BufferedReader]:
    is_stdin = display_name(path) == display_name("-")
    with reading_errors(path), open(0 if is_stdin else path, "rb", closefd=not is_stdin) as file:
        yield file


@contextmanager
def reading_errors(path: StrPath) -> Iterator[None]:
    """Turn the errors of opening and reading into ours, naming `path`."""
    try:
        yield
    except MemoryError, FastGloveError:
        raise
    except Exception as error:  # each decompressor has errors of its own, with no common base
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {display_name(path)}: {reason}") from error
