"""A corpus of files, as shards that can be read apart."""

import os
from collections.abc import Iterator
from typing import NamedTuple

from fastglove._runtime.errors import InputError
from fastglove._runtime.reading import decode, is_compressed, read_bytes, read_stored_bytes
from fastglove.text.corpus import Corpus, is_regular_file

_LARGEST_SHARD = 1 << 31
# In these, the byte 10 is always a line feed.
_SPLITTABLE = ("utf-8", "ascii", "iso8859", "cp125")


class Span(NamedTuple):
    path: str
    start: int
    stop: int | None  # None for the whole file, decompressed


class Shard(Corpus):
    def __init__(self, corpus: Corpus, spans: list[Span]) -> None:
        vars(self).update(vars(corpus))
        self.paths, self._spans = [span.path for span in spans], spans

    def size(self) -> None:
        return None

    def _text(self, size: int) -> Iterator[bytes]:
        for path, start, stop in self._spans:
            blocks = read_stored_bytes(path, size, start, stop) if stop else read_bytes(path, size)
            yield from decode(
                blocks, f"{path} from byte {start:,}" if start else path, self.encoding
            )
            yield b"\n"


def split(corpus: Corpus, workers: int) -> list[Shard]:
    """About a shard a worker, in the corpus's order. Large plain files are cut at line ends."""
    files = list(corpus.files())
    if not corpus.paths or not all(map(is_regular_file, files)):
        raise InputError("a cluster counts files that its workers can open, not streams or lists")
    paths = list(map(os.path.abspath, files))
    target = min(sum(map(os.path.getsize, paths)) // workers + 1, _LARGEST_SHARD)
    groups: list[list[Span]] = []
    room = 0
    for path in paths:
        start, size = 0, os.path.getsize(path)
        can_cut = corpus.encoding.startswith(_SPLITTABLE) and not is_compressed(path)
        while start < size:
            if room <= 0:
                groups.append([])
                room = target
            stop = _line_end(path, start + room, size) if can_cut else size
            groups[-1].append(Span(path, start, None if stop - start == size else stop))
            start, room = stop, room - (stop - start)
    return [Shard(corpus, spans) for spans in groups]


def _line_end(path: str, offset: int, size: int) -> int:
    """Just past the first line feed from `offset` on."""
    for block in read_stored_bytes(path, 1 << 16, offset):
        if (found := block.find(b"\n")) >= 0:
            return offset + found + 1
        offset += len(block)
    return size
