"""Reading users' files: plain, compressed, or standard input ("-")."""

import codecs
import io
import os
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from typing import BinaryIO

from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.machine import StrPath

BLOCK_BYTES = 1 << 20
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_COMPRESSED_STARTS = (b"\x1f\x8b", b"BZh", b"\xfd7zXZ\0", b"\x28\xb5\x2f\xfd")


def display_name(path: StrPath) -> str:
    return "standard input" if os.fspath(path) == "-" else os.fspath(path)


def is_compressed(path: StrPath) -> bool:
    """By its name, or else by how an existing file starts, as xopen decides."""
    if os.fspath(path).endswith(COMPRESSED_SUFFIXES):
        return True
    return next(read_stored_bytes(path, 6), b"").startswith(_COMPRESSED_STARTS)


def read_bytes(path: StrPath, size: int = BLOCK_BYTES) -> Generator[bytes, None, None]:
    """The file's content, decompressed, in blocks of `size` bytes."""
    from xopen import xopen

    with _opened(path) as stored, xopen(stored, "rb", threads=0) as file:
        while block := file.read(size):
            yield block


def read_stored_bytes(
    path: StrPath, size: int = BLOCK_BYTES, start: int = 0, stop: int = 2**63
) -> Iterator[bytes]:
    """The bytes from `start` to `stop` as they are stored, in blocks of `size`."""
    with _opened(path) as file:
        if start:
            file.seek(start)
        while block := file.read(min(size, stop - start)):
            start += len(block)
            yield block


@contextmanager
def _opened(path: StrPath) -> Iterator[BinaryIO]:
    is_stdin = os.fspath(path) == "-"
    with reading_errors(path), open(0 if is_stdin else path, "rb", closefd=not is_stdin) as file:
        yield file


@contextmanager
def reading_errors(path: StrPath) -> Iterator[None]:
    """Turn the errors of opening and reading into ours, naming `path`."""
    try:
        yield
    except MemoryError:
        raise
    except Exception as error:  # each decompressor has errors of its own, with no common base
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"cannot read {display_name(path)}: {reason}") from error


def check_encoding(encoding: str) -> str:
    """The codec's own name for `encoding`."""
    try:
        "".encode(encoding)
    except (LookupError, TypeError) as error:
        raise SettingError(f"encoding {encoding!r} is not a text encoding") from error
    return codecs.lookup(encoding).name


def decode(
    blocks: Iterator[bytes], name: str, encoding: str, translate_newlines: bool = True
) -> Iterator[bytes]:
    """`blocks` as valid UTF-8, cut between characters, with every line end turned into LF."""
    import numpy as np

    codec = "utf-8-sig" if check_encoding(encoding) == "utf-8" else encoding
    decoder = codecs.getincrementaldecoder(codec)()
    newlines = io.IncrementalNewlineDecoder(None, translate_newlines)
    line, final = 1, False
    while not final:
        block = next(blocks, b"")
        final = not block
        try:
            text = newlines.decode(decoder.decode(block, final), final).encode()
        except UnicodeError as error:
            if isinstance(error, UnicodeDecodeError):
                before = error.object[: error.start].decode(encoding, "replace")
                line += newlines.decode(before, True).count("\n")
            raise InputError(
                f"{name}, line {line}: not valid {encoding}; "
                "set encoding to the file's own, such as latin-1 or utf-16"
            ) from error
        line += int(np.count_nonzero(np.frombuffer(text, np.uint8) == ord("\n")))
        if text:
            yield text


def read_lines(path: StrPath, encoding: str = "utf-8") -> list[str]:
    """The lines of a small text file, without their ends."""
    text = b"".join(decode(read_bytes(path), display_name(path), encoding)).decode()
    return text.removesuffix("\n").split("\n") if text else []
