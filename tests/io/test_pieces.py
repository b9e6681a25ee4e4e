"""One compressed file that several threads unpack."""

import bz2
import lzma
import struct
import subprocess
import sys
import threading
from compression import zstd
from contextlib import suppress
from pathlib import Path
from zlib import crc32

import indexed_bzip2
import numpy as np
import pytest

from fastglove import Corpus, InputError
from fastglove._io import pieces
from fastglove._io.archives import members
from fastglove._runtime.resources import Resources
from fastglove.memory import MemoryPlan
from tests.helpers import assert_same_counts, count_all

PARTS = [np.random.default_rng(n).bytes(300).hex(" ").encode() + b"\n" for n in range(5)]
PARTS[2] = b"\n" * 300_000  # several blocks of a .zst, and of the kind that repeats a byte
TEXT = b"".join(PARTS)


def in_xz_blocks(parts):
    """Python writes one block a stream, so those of several streams get one index."""
    blocks, records = b"", b""
    for stream in map(lzma.compress, parts):
        length = 4 * (struct.unpack("<I", stream[-8:-4])[0] + 1)
        blocks += stream[12 : -12 - length]
        records += stream[-10 - length : -16].rstrip(b"\0")
    index = bytes([0, len(parts)]) + records
    index += bytes(-len(index) % 4)
    footer = struct.pack("<I", len(index) // 4) + stream[6:8]
    checks = struct.pack("<II", crc32(index), crc32(footer))
    return stream[:12] + blocks + index + checks + footer + b"YZ"


def in_zstd_frames(parts):
    """As pzstd writes them: with no size, and each after a frame to skip."""
    writer = zstd.ZstdCompressor(options={zstd.CompressionParameter.checksum_flag: 1})
    frames = [writer.compress(part) + writer.flush() for part in parts]
    return b"".join(struct.pack("<III", 0x184D2A50, 4, len(frame)) + frame for frame in frames)


PACKED = {
    "bz2": b"".join(map(bz2.compress, PARTS)),
    "xz": in_xz_blocks(PARTS),
    "zst": in_zstd_frames(PARTS),
}


@pytest.fixture(autouse=True)
def threads_used(monkeypatch):
    """How many threads each fast reading asked for."""
    used, workers, bz2_file = [], pieces.Workers, indexed_bzip2.open
    monkeypatch.setattr(pieces, "SMALLEST_FILE", 0)
    monkeypatch.setattr(pieces, "Workers", lambda n: used.append(n) or workers(n))
    monkeypatch.setattr(
        indexed_bzip2, "open", lambda file, **n: used.extend(n.values()) or bz2_file(file, **n)
    )
    return used


def unpacked(codec, content, threads=3, memory="4GB"):
    Path(name := f"c.{codec}").write_bytes(content)
    found = members(name, 500, Resources.resolve(threads, memory))
    blocks = [block for member in found for block in member.blocks]
    assert all(0 < len(block) <= 500 for block in blocks)
    return b"".join(blocks)


@pytest.mark.parametrize("codec", PACKED)
def test_threads_share_the_unpacking_as_far_as_there_is_room(codec, threads_used):
    assert lzma.decompress(PACKED["xz"]) == zstd.decompress(PACKED["zst"]) == TEXT
    assert unpacked(codec, PACKED[codec]) == TEXT
    assert threads_used == [3]
    assert unpacked(codec, PACKED[codec], memory="4MB") == TEXT
    assert set(threads_used[1:]) <= {1}


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("codec", PACKED)
def test_what_follows_padding_is_read(codec, threads):
    assert unpacked(codec, PACKED[codec] + bytes(8) + PACKED[codec], threads) == 2 * TEXT


def test_a_frame_that_is_too_large_is_read_in_order(threads_used, monkeypatch):
    monkeypatch.setattr(pieces, "_LARGEST_PIECE", 1 << 18)
    assert unpacked("zst", PACKED["zst"]) == TEXT
    assert threads_used == [3]


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("codec", PACKED)
def test_damage_is_refused_unless_it_does_no_harm(codec, threads):
    content = PACKED[codec]
    starts = [at for at in range(len(content)) if content[at : at + 3] in (b"BZh", b"(\xb5/")]
    places = {*range(0, len(content), 61), *(at + n for at in starts for n in (0, 1, 3, 5, 11))}
    for at in places | {*range(len(content) - 40, len(content), 3)}:
        with suppress(InputError):
            damaged = content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :]
            assert unpacked(codec, damaged, threads) == TEXT, at
    for lost in (1, 5, 13, 200):
        with pytest.raises(InputError, match=f"cannot read c.{codec}"):
            unpacked(codec, content[:-lost], threads)


@pytest.mark.parametrize("codec", PACKED)
def test_reading_sets_room_aside_and_leaves_no_thread(codec, threads_used, monkeypatch):
    Path("c.txt").write_bytes(TEXT)
    Path(f"c.{codec}").write_bytes(PACKED[codec])
    expected, left, plan, before = count_all("c.txt"), [], MemoryPlan.reading, threading.enumerate()
    monkeypatch.setattr(MemoryPlan, "reading", lambda m: left.append(m.resources.memory) or plan(m))
    assert_same_counts(count_all(Corpus(f"c.{codec}"), threads=2, memory="1GB"), expected)
    assert threads_used == [2]
    assert left[0] <= 750e6
    assert threading.enumerate() == before


@pytest.mark.parametrize("codec", ["bz2", "xz"])
def test_an_error_leaves_no_thread_to_abort_the_exit(codec):
    parts = [b"\xff " + np.random.default_rng(n).bytes(600_000) for n in range(2)]
    Path(f"c.{codec}").write_bytes(
        in_xz_blocks(parts) if codec == "xz" else bz2.compress(b"".join(parts))
    )
    program = f"import fastglove; fastglove.count('c.{codec}', threads=2, memory='1GB')"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, timeout=100)
    assert ended.returncode == 1
    assert b"InputError" in ended.stderr.splitlines()[-1]
