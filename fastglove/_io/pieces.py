"""Unpacking one large file on several threads, which its format allows if it is made of pieces."""

import atexit
import io
import os
import re
import sys
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import pairwise
from typing import IO, Any, NamedTuple
lazy import bz2
lazy import lzma
lazy from compression import zstd

from zlib_ng.zlib_ng import crc32
lazy import indexed_bzip2

from fastglove._io.unpacking import XZ_START, ZSTD_START, read_varint, zstd_header
from fastglove._runtime.threads import Workers

SMALLEST_FILE = 1 << 20  # a smaller one is not worth the threads
_LARGEST_PIECE = 1 << 28  # unpacked; `xz -9` makes them of 192 MiB
_BYTES_PER_BZ2_THREAD = 96 << 20  # two blocks, which hold 46 MB if they repeat one byte
_ZSTD_BLOCK = 1 << 17  # the most that one holds
_BETWEEN_BZ2_STREAMS = re.compile(rb"(BZh\d\x17rE8P\x90\0{4})*BZh\d")  # empty ones, and a header
_XZ_EDGE = 12  # the bytes of a stream's header, and of its footer


class Piece(NamedTuple):
    start: int
    stop: int
    size: int  # unpacked; for a .zst, at most that
    header: bytes = b""  # that its decompressor must see first


def has_pieces(file: IO[bytes], codec: str) -> bool:
    return _size(file) >= SMALLEST_FILE and (
        codec == "bz2" or (codec in _FINDERS and len(_FINDERS[codec](file, 2)) > 1)
    )


def unpack_start(
    file: IO[bytes], codec: str, size: int, threads: int, room: int
) -> Generator[bytes, None, int]:
    """As much of an unbuffered file as can be unpacked fast within `room`, in blocks of at most
    `size` bytes. Returns where the rest begins, which is left to be read in order."""
    if codec == "bz2":
        threads = min(threads, room // _BYTES_PER_BZ2_THREAD) if has_pieces(file, codec) else 1
        return (yield from _bz2_streams(file, size, max(1, threads)))
    pieces = _FINDERS[codec](file, sys.maxsize) if threads > 1 and has_pieces(file, codec) else []
    # Each has its packed bytes, its text, and a window that is no longer than that.
    each = max((piece.stop - piece.start + 2 * piece.size for piece in pieces), default=room + 1)
    if (threads := min(threads, room // each - 1)) < 2:
        return 0
    packed = ((piece, _read(file, piece.start, piece.stop - piece.start)) for piece in pieces)
    with _ended_before_exit(Workers(threads), threads) as workers:
        for blocks in workers.map(partial(_unpack, codec, size, workers), packed, ahead=1):
            while blocks:
                yield blocks.pop()
    return _size(file) if codec == "xz" else pieces[-1].stop


def _bz2_streams(file: IO[bytes], size: int, threads: int) -> Generator[bytes, None, int]:
    """The library takes padding for the end of the file, and its threads pass over a stream
    whose first block is damaged. So what it has read must be seen to leave no gap."""
    if sys.flags.gil is None and not sys._is_gil_enabled():
        return 0  # importing it would turn the GIL on, for the whole process
    file.seek(0)
    reader = indexed_bzip2.open(file.fileno(), parallelization=threads)
    with _ended_before_exit(reader, threads) as content:
        yield from iter(partial(content.read, size), b"")
        marks = sorted(content.block_offsets().items())  # each block's bit, and its text's byte
    ends = [(0, marks[0][0])] if len(marks) > 1 else []
    ends += [(a + 80, b) for (a, text), (b, later) in pairwise(marks[:-1]) if text == later]
    for end, block in ends:  # of a stream, and the next one's first
        between = _read(file, start := -(-end // 8), min(block // 8 - start, 1 << 20))
        if not _BETWEEN_BZ2_STREAMS.fullmatch(between):
            raise OSError("it is cut or damaged")
    return int(marks[-1][0]) // 8 if ends else 0


@contextmanager
def _ended_before_exit(pool: Any, threads: int) -> Iterator[Any]:
    """A traceback can keep a generator open, and its threads must not outlive the interpreter."""
    with ExitStack() as stack:
        if threads > 1:
            stack.callback(atexit.unregister, atexit.register(stack.close))
        yield stack.enter_context(pool)


def _unpack(codec: str, size: int, workers: Workers, packed: tuple[Piece, bytes]) -> list[bytes]:
    """The piece's blocks, the last one first."""
    (piece, data), stream, blocks, left = packed, decompressor(codec), [], packed[0].size
    stream.decompress(piece.header)
    while left >= 0 and not stream.eof and (data or not stream.needs_input):
        workers.check()
        blocks.append(stream.decompress(data, size))
        data, left = b"", left - len(blocks[-1])
    if left if codec == "xz" else not stream.eof:
        raise OSError("it is cut or damaged")
    return [block for block in reversed(blocks) if block]


def decompressor(codec: str) -> Any:
    if codec != "zst":
        return bz2.BZ2Decompressor() if codec == "bz2" else lzma.LZMADecompressor()
    widest = zstd.DecompressionParameter.window_log_max
    return zstd.ZstdDecompressor(options={widest: widest.bounds()[1]})


def _xz_blocks(file: IO[bytes], _: int) -> list[Piece]:
    """By the index at its end (the .xz file format, sections 2.1 and 4). None unless the file is
    one whole stream: reading in order then finds what else it is."""
    header, footer = _read(file, 0, _XZ_EDGE), _read(file, _size(file) - _XZ_EDGE, _XZ_EDGE)
    length = 4 * (_number(footer[4:8]) + 1)
    end = _size(file) - _XZ_EDGE - length
    is_footer = footer[8:] == header[6:8] + b"YZ" and crc32(footer[4:10]) == _number(footer[:4])
    is_whole = header.startswith(XZ_START) and is_footer and end > 0
    index = _read(file, end, length) if is_whole else b""
    if not index or crc32(index[:-4]) != _number(index[-4:]):
        return []
    number, pieces, at = partial(read_varint, io.BytesIO(index[1:-4])), [], _XZ_EDGE
    for _ in range(min(number(), length)):
        pieces.append(Piece(at, at := at + (number() + 3 & ~3), number(), header))
    return pieces if at == end and all(p.size <= _LARGEST_PIECE for p in pieces) else []


def _zstd_frames(file: IO[bytes], most: int) -> list[Piece]:
    """The first frames, up to any that is too large (RFC 8878, section 3.1)."""
    pieces: list[Piece] = []
    at = 0
    while len(pieces) < most and len(head := _read(file, at, 18)) >= 8:
        if _number(head[:4]) >> 4 == 0x184D2A5:  # one to skip, as pzstd writes
            at += 8 + _number(head[4:8])
            continue
        start, at, block, size = at, at + zstd_header(head)[1], 0, 0
        while not block & 1 and size <= _LARGEST_PIECE:  # that bit marks the last
            block, size = _number(_read(file, at, 3)), size + _ZSTD_BLOCK
            at += 3 + (1 if block >> 1 & 3 == 1 else block >> 3)
        if size > _LARGEST_PIECE or not head.startswith(ZSTD_START):
            break
        pieces.append(Piece(start, at := at + (head[4] & 4), size))  # with any checksum
    return pieces


_FINDERS: dict[str, Callable[[IO[bytes], int], list[Piece]]] = {
    "xz": _xz_blocks,
    "zst": _zstd_frames,
}


def _size(file: IO[bytes]) -> int:
    return os.fstat(file.fileno()).st_size


def _read(file: IO[bytes], start: int, length: int) -> bytes:
    file.seek(max(0, start))
    return file.read(length)


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")
