"""Files that are not plain text, and what unpacking them takes."""

import gzip
import io
import lzma
import stat
import struct
import tarfile
import threading
import tracemalloc
import zipfile
from compression import zstd
from pathlib import Path

import numpy as np
import pytest

import fastglove
from fastglove import Corpus, InputError, ResourceError
from fastglove._io.archives import members, room_to_unpack
from fastglove._io.unpacking import listing_bytes, window_bytes
from fastglove._runtime.resources import Resources
from fastglove.memory import MemoryPlan
from fastglove.text.files import Files
from tests.helpers import count_all, run

TEXT = b"one two three\n"


def tarred(format=tarfile.PAX_FORMAT):
    with tarfile.open(fileobj=(file := io.BytesIO()), mode="w", format=format) as archive:
        entry = tarfile.TarInfo("a.txt")
        entry.size = len(TEXT)
        archive.addfile(entry, io.BytesIO(TEXT))
    return file.getvalue()


def zipped(contents):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, content in contents.items():
            archive.writestr(name, content)
    return file.getvalue()


def streamed(text, window_log):
    """The writer does not know the size, so the header has only the window."""
    writer = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: window_log})
    return writer.compress(text) + writer.flush()


def words_of(name, content, **options):
    Path(name).write_bytes(content)
    return set(count_all(Corpus(name, **options)).words)


@pytest.mark.parametrize("name", ["c.tar (1).gz", "c.tar(2).gz", "c (1).tar.gz"])
def test_a_second_download_of_a_tar_is_read(name):
    assert words_of(name, gzip.compress(tarred())) == {"one", "two", "three"}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("c.gz", gzip.compress(tarred()), "a tar archive"),
        ("c.txt", tarred(tarfile.GNU_FORMAT), "a tar archive"),
        ("c.zip", zipped({"inner.tar": tarred()}), "inner.tar is not text, but a tar"),
        ("c.zip.1", zipped({"a.txt": TEXT}), "a zip archive"),
        ("c.xlsx", zipped({"[Content_Types].xml": ""}), "save it as CSV"),
        ("c.npz", zipped({"indices.npy": ""}), "NumPy or SciPy arrays"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_container_is_not_counted_as_words(name, content, message):
    with pytest.raises(InputError, match=message):
        words_of(name, content, errors="replace")


def test_text_is_not_taken_for_a_tar():
    assert "mustard" in words_of("c.txt", b"a " * 128 + b"mustard b\0")


def test_a_link_in_a_zip_is_refused_unless_it_is_hidden():
    def with_link(name):
        link = zipfile.ZipInfo(name)
        link.external_attr = (stat.S_IFLNK | 0o777) << 16
        return zipped({"a.txt": TEXT, link: "a.txt"})

    assert words_of("c.zip", with_link(".latest")) == {"one", "two", "three"}
    with pytest.raises(InputError, match="latest is a link"):
        words_of("c.zip", with_link("latest"))


@pytest.mark.parametrize("encoding", ["utf-16-le", "utf-16-be", "utf-32-le"])
@pytest.mark.parametrize("text", ["one two three", "раз два три четыре\n", "एक दो तीन चार\n"])
def test_wide_text_without_a_mark_is_refused(text, encoding):
    for options in ({}, {"errors": "ignore"}, {"encoding": "latin-1"}):
        with pytest.raises(InputError, match=r"set encoding.*utf-16-le"):
            words_of("c.txt", text.encode(encoding), **options)
    assert words_of("c.txt", text.encode(encoding), encoding=encoding) == set(text.split())


@pytest.mark.parametrize("text", [b"ab\0\nabcd\0\nab\0\nab\0\na\0\n", b"a\0b\0c\0 d e f"])
def test_stray_nuls_are_not_wide_text(text):
    assert words_of("c.txt", b"x y\n" + text) > {"x", "y"}


def test_one_bad_byte_names_errors_where_that_can_be_set():
    with pytest.raises(InputError, match=r"line 100.*set errors to replace"):
        words_of("c.txt", TEXT * 99 + b"\xff")
    with pytest.raises(InputError, match=r"line 100.*utf-16$"):
        fastglove.Vocabulary.load("c.txt")


@pytest.mark.parametrize("size", [0, 200, 300, 70_000, 3_000_000])
def test_a_window_is_no_larger_than_a_known_content(size):
    options = {zstd.CompressionParameter.window_log: 20}
    assert window_bytes(zstd.compress(bytes(size), options=options)) == min(size, 1 << 20)


@pytest.mark.parametrize("size", [1 << 16, 3 << 18])
def test_the_dictionary_of_xz(size):
    filters = [{"id": lzma.FILTER_DELTA}, {"id": lzma.FILTER_LZMA2, "dict_size": size}]
    assert window_bytes(lzma.compress(TEXT, filters=filters)) == size


@pytest.mark.parametrize("name", ["c.zst", "c.tar.zst", "c.txt", "c.zip"])
def test_a_window_past_the_budget_is_refused_with_its_figure(name):
    content = streamed(tarred() if "tar" in name else TEXT, 26)
    Path(name).write_bytes(zipped({"c.zst": content}) if name == "c.zip" else content)
    with pytest.raises(ResourceError, match=rf"unpacking {name}.* needs about (134|67.1) MB"):
        count_all(name, memory="50MB")
    assert len(count_all(name, memory="135MB").words) == 3


def test_threads_take_turns_where_their_windows_would_not_fit(monkeypatch):
    names, random = ["a.zst", "b.zst", "c.zst"], np.random.default_rng(0)
    for name in names:
        Path(name).write_bytes(streamed(b"a b " + random.bytes(5000).hex(" ").encode(), 25))
    assert room_to_unpack(names, Resources.resolve(2, "140MB"), 0.5) == (2 << 25, True)
    assert room_to_unpack(names, Resources.resolve(2, "100MB"), 0.5) == (1 << 25, False)
    readers, read = set(), Files._read
    monkeypatch.setattr(fastglove.memory, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(Files, "_read", lambda *a: readers.add(threading.get_ident()) or read(*a))
    count_all(Corpus(names), threads=2, memory="100MB")
    assert readers == {threading.get_ident()}


def test_reading_is_planned_with_what_a_window_leaves(monkeypatch):
    Path("c.zst").write_bytes(streamed(TEXT, 25))
    left, plan = [], MemoryPlan.reading
    monkeypatch.setattr(MemoryPlan, "reading", lambda m: left.append(m.resources.memory) or plan(m))
    count_all("c.zst", memory="100MB")
    assert left[0] == 10**8 - (1 << 25)


def test_a_zips_listing_takes_what_we_say():
    Path("c.zip").write_bytes(zipped({f"folder/text-{n}.txt": b"a" for n in range(2000)}))
    tracemalloc.start()
    next(members("c.zip", 100))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with open("c.zip", "rb") as file:
        assert peak < listing_bytes(file) < 1.5 * peak


def test_a_long_listing_is_refused_before_it_is_read():
    ends = struct.pack("<4s28x2Q8x", b"PK\6\6", 200_000, 12_000_000) + b"PK\6\7" + bytes(16)
    Path("c.zip").write_bytes(ends + b"PK\5\6" + bytes(18))
    said = run("count", "c.zip", "-o", "counts", "--memory", "120MB", status=1).stderr
    assert b"unpacking c.zip needs about" in said
