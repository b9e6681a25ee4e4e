"""Reading users' files: plain, compressed, or standard input ("-")."""

import codecs
import io
import os
import re
from collections.abc import Generator, Iterator
from contextlib import contextmanager
from functools import partial
from itertools import chain
from typing import BinaryIO

from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import describe

BLOCK_BYTES = 1 << 20
COMPRESSED_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
_COMPRESSED_START = re.compile(
    rb"(?P<gz>\x1f\x8b)|(?P<bz2>BZh\d(?:1AY&SY|\x17rE8P))|(?P<xz>\xfd7zXZ\0)|(?P<zst>\(\xb5/\xfd)"
)
_BINARY_STARTS = {
    b"\xba\x16\x4f\x2f": "a fastText model: give its .vec file",
    b"PAR1\x15": "a Parquet table",
    b"\x93NUMPY": "a NumPy array, which holds no words",
    b"PK\x03\x04": "a zip archive",
    b"%PDF-": "a PDF document",
    **dict.fromkeys([b"\x80\x02", b"\x80\x03", b"\x80\x04", b"\x80\x05"], "a Python pickle"),
}
_LONGEST_PATH_SHOWN = 300


def display_name(path: StrPath) -> str:
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"expected a path, not the {describe(path)}")
    name = os.fspath(path)
    if len(name) > _LONGEST_PATH_SHOWN or "\n" in name:
        return f"{name!r:.40}..."
    return "standard input" if name == "-" else name


def is_compressed(path: StrPath) -> bool:
    return _codec(os.fspath(path), next(read_stored_bytes(path, 10), b"")) is not None


def _codec(name: str, start: bytes) -> str | None:
    if name.endswith(COMPRESSED_SUFFIXES):
        return name.rpartition(".")[2]
    match = _COMPRESSED_START.match(start)
    return match.lastgroup if match else None


def read_bytes(path: StrPath, size: int = BLOCK_BYTES) -> Generator[bytes, None, None]:
    """The file's content, decompressed, in blocks of at most `size` bytes."""
    with _opened(path) as file:
        codec = _codec(os.fspath(path), file.peek(10))
        if codec is None:
            yield from iter(partial(file.read, size), b"")
        elif codec in ("bz2", "xz"):
            yield from _all_streams(file, codec, size)
        else:
            from xopen import xopen

            with xopen(file, "rb", threads=0, format=codec) as content:
                yield from iter(partial(content.read, size), b"")


def _all_streams(file: BinaryIO, codec: str, size: int) -> Iterator[bytes]:
    """Python's own readers take padding, or a damaged later stream, for the end of the file."""
    import bz2
    import lzma

    data = b""
    while data := data or file.read(size):
        if not (data := data.lstrip(b"\0")):
            continue
        stream = bz2.BZ2Decompressor() if codec == "bz2" else lzma.LZMADecompressor()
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
    with _opened(path) as file:
        if start:
            file.seek(start)
        while block := file.read(size if stop is None else min(size, stop - start)):
            start += len(block)
            yield block


@contextmanager
def _opened(path: StrPath) -> Iterator[io.BufferedReader]:
    is_stdin = display_name(path) == display_name("-")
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
    blocks: Iterator[bytes], name: str, encoding: str, errors: str = "strict", is_start: bool = True
) -> Iterator[bytes]:
    """`blocks` as UTF-8, cut between characters, with every line end turned into LF."""
    import numpy as np

    codec = "utf-8-sig" if check_encoding(encoding) == "utf-8" else encoding
    decoder = codecs.getincrementaldecoder(codec)(errors)
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    start, line = next(blocks, b""), 1
    for signature, kind in _BINARY_STARTS.items():
        if is_start and start.startswith(signature):
            raise InputError(f"{name} is not text, but {kind}")
    for block in chain([start], blocks, [b""]):
        try:
            text = newlines.decode(decoder.decode(block, not block), not block)
            data = text.encode(errors=errors)
        except UnicodeError as error:
            if is_binary(start):
                raise InputError(f"{name} is not text, but a binary file") from error
            if isinstance(error, UnicodeDecodeError):
                before = error.object[: error.start].decode(encoding, "replace")
                line += newlines.decode(before, True).count("\n")
            raise wrong_encoding(f"{name}, line {line}", encoding) from error
        line += int(np.count_nonzero(np.frombuffer(data, np.uint8) == ord("\n")))
        if data:
            yield data


def is_binary(start: bytes) -> bool:
    """Whether no encoding would make text of a file that starts so."""
    sample = start[:4096]
    controls = len(re.findall(rb"[\x01-\x08\x0e-\x1a]", sample))
    return controls > len(sample) / 50 and not sample.startswith((b"\xff\xfe", b"\xfe\xff"))


def wrong_encoding(place: str, encoding: str) -> InputError:
    return InputError(
        f"{place}: not valid {encoding}; set encoding to the file's own, such as latin-1 or utf-16"
    )


def read_lines(path: StrPath, encoding: str = "utf-8") -> list[str]:
    """The lines of a small text file, without their ends."""
    text = b"".join(decode(read_bytes(path), display_name(path), encoding)).decode()
    return text.removesuffix("\n").split("\n") if text else []
