"""The memory that libraries take to unpack a file, as its headers declare it."""

import os
import re
import struct
from typing import IO

from fastglove._runtime.resources import Resources

HEADER_BYTES = 1 << 11
XZ_START, ZSTD_START = b"\xfd7zXZ\0", b"(\xb5/\xfd"
_USUAL_BYTES = 1 << 24  # the compressors' own defaults need less, and are never refused
_BYTES_PER_ZIP_ENTRY = 520  # its ZipInfo, and its places in lists
_COPIES_OF_A_NAME = 3  # in the directory's bytes, as a str, and as a key to sort by
_LAST_FILTER = re.compile(rb"\x21\x01([\0-\x28])\0{0,3}\Z")  # LZMA2, and its dictionary


def window_bytes(start: bytes) -> int:
    """How much of the text a decompressor keeps, by the first frame's header."""
    start = start.ljust(HEADER_BYTES, b"\0")
    if start.startswith(XZ_START):  # the .xz file format, sections 3.1 and 5.3.1
        found = _LAST_FILTER.search(start[12 : 12 + 4 * start[12]])
        return (2 | found[1][0] & 1) << (found[1][0] // 2 + 11) if found else 0
    return zstd_header(start)[0] if start.startswith(ZSTD_START) else 0


def zstd_header(start: bytes) -> tuple[int, int]:
    """A frame's window, and the length of its header."""
    flags, descriptor = start[4:6]  # RFC 8878, section 3.1.1.1
    is_one_segment = flags >> 5 & 1
    at, width = 6 - is_one_segment + (0, 1, 2, 4)[flags & 3], (is_one_segment, 2, 4, 8)[flags >> 6]
    content = int.from_bytes(start[at : at + width], "little") + 256 * (width == 2)
    window = content if is_one_segment else (8 + (descriptor & 7)) << (7 + (descriptor >> 3))
    return min(window, content) if width else window, at + width


def listing_bytes(file: IO[bytes]) -> int:
    """What `zipfile` holds for an archive's directory, by its end records (APPNOTE, 4.3.14-16)."""
    file.seek(max(0, file.seek(0, os.SEEK_END) - (1 << 16) - 100))
    before, mark, record = file.read().rpartition(b"PK\5\6")
    if before[-76:-72] == b"PK\6\6":
        entries, size = struct.unpack("<QQ", before[-44:-28])
    else:
        entries, size = struct.unpack("<HI", record[6:12]) if mark and record[11:] else (0, 0)
    return int(entries * _BYTES_PER_ZIP_ENTRY + size * _COPIES_OF_A_NAME)


def read_varint(file: IO[bytes]) -> int:
    """Seven bits a byte, the lowest first, as xz and Thrift write numbers. 0 at the end."""
    number = 0
    for shift in range(0, 70, 7):
        number |= ((byte := int.from_bytes(file.read(1), "little")) & 0x7F) << shift
        if byte < 0x80:
            break
    return number


def require_room(resources: Resources, size: int, name: str, share: float = 1) -> None:
    if size > _USUAL_BYTES:
        resources.require(int(size / share), f"unpacking {name}", "unpack it first")
