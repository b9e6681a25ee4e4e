"""Text files and folders of them as a source, whole or in shards."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from fastglove._io.folders import MANIFEST
from fastglove._io.reading import (
    check_encoding,
    decode,
    display_name,
    is_compressed,
    read_bytes,
    read_stored_bytes,
    reading_errors,
)
from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import as_items
from fastglove.text.packing import joined
from fastglove.text.sources import TEXT_END, Fingerprint, Source, checksum

_LARGEST_SHARD = 1 << 31
_MOST_FILES_PER_SHARD = 1000
_SPLITTABLE = ("utf-8", "ascii", "iso8859", "cp125")  # in these, the byte 10 is always a line feed


class Span(NamedTuple):
    path: StrPath
    start: int = 0
    stop: int | None = None  # None for the end of the file


class Files(Source):
    def __init__(self, paths: StrPath | Iterable[StrPath], encoding: str) -> None:
        several = [paths] if isinstance(paths, str | os.PathLike) else paths
        self.roots: list[StrPath] = list(as_items(several, "paths"))
        if not all(isinstance(path, str | os.PathLike) for path in self.roots):
            raise InputError("Corpus takes paths; for lists of tokens, use Corpus.from_tokens")
        self.encoding = check_encoding(encoding)

    def paths(self) -> Iterator[StrPath]:
        """Folders are searched in name order, and hidden entries left out."""
        return (file for root in self.roots for file in _files_at(root))

    def blocks(self, size: int) -> Iterator[bytes]:
        return joined((block for span in self._spans() for block in self._read(span, size)), size)

    def _spans(self) -> Iterable[Span]:
        return map(Span, self.paths())

    def _read(self, span: Span, size: int) -> Iterator[bytes]:
        path, start, stop = span
        blocks = (
            read_stored_bytes(path, size, start, stop) if start or stop else read_bytes(path, size)
        )
        try:
            yield from decode(blocks, display_name(path), self.encoding, is_start=not start)
        except InputError:
            for _ in self._read(Span(path, 0, stop), size) if start else ():
                pass  # only a reading from the start can name the line
            raise
        if stop is None:
            yield TEXT_END

    def fingerprint(self) -> Fingerprint | None:
        if not self._are_regular():
            return None
        return ([os.fspath(file), checksum(read_stored_bytes(file))] for file in self.paths())

    def split(self, parts: int, documents: str) -> Iterator[Source] | None:
        if not self._are_regular():
            return None
        return self._shards(min(self.stored_bytes() // parts + 1, _LARGEST_SHARD))

    def _shards(self, target: int) -> Iterator[Source]:
        spans: list[Span] = []
        room = target
        for path in self.paths():
            start, size = 0, os.path.getsize(path)
            can_cut = (
                size > room and self.encoding.startswith(_SPLITTABLE) and not is_compressed(path)
            )
            while True:
                stop = _line_end(path, start + room, size) if can_cut else size
                spans.append(Span(path, start, None if stop == size else stop))
                start, room = stop, room - (stop - start)
                if room <= 0 or len(spans) == _MOST_FILES_PER_SHARD:
                    yield Shard(self, spans, target - room)
                    spans, room = [], target
                if stop == size:
                    break
        if spans:
            yield Shard(self, spans, target - room)

    def stored_bytes(self) -> int:
        return sum(os.path.getsize(file) for file in self.paths() if _is_regular(file))

    def text_bytes(self) -> int | None:
        is_known = self._are_regular() and not any(map(is_compressed, self.paths()))
        return sum(os.path.getsize(f) + len(TEXT_END) for f in self.paths()) if is_known else None

    def _are_regular(self) -> bool:
        return all(map(_is_regular, self.paths()))

    def __str__(self) -> str:
        names = ", ".join(display_name(path) for path in self.roots[:3])
        return f"{names}, ..." if len(self.roots) > 3 else names or "the corpus"


class Shard(Files):
    """Parts of files. Pickled, it has absolute paths, since a worker has another folder."""

    def __init__(self, files: Files, spans: list[Span], size: int) -> None:
        vars(self).update(vars(files), roots=[span.path for span in spans])
        self._own_spans, self._size = spans, size

    def _spans(self) -> Iterable[Span]:
        return self._own_spans

    def split(self, parts: int, documents: str) -> None:
        return None

    def stored_bytes(self) -> int:
        return self._size

    def text_bytes(self) -> None:
        return None

    def __getstate__(self) -> dict[str, object]:
        spans = [span._replace(path=os.path.abspath(span.path)) for span in self._own_spans]
        return vars(self) | {"_own_spans": spans}


def _line_end(path: StrPath, offset: int, size: int) -> int:
    """Just past the first line feed from `offset` on."""
    for block in read_stored_bytes(path, 1 << 16, offset):
        if (found := block.find(b"\n")) >= 0:
            return offset + found + 1
        offset += len(block)
    return size


def _files_at(path: StrPath, above: tuple[Path, ...] = ()) -> Iterator[StrPath]:
    name = os.fspath(path)
    if name != "-" and not os.path.exists(path):
        is_text = len(name.split(maxsplit=4)) > 4 or display_name(path) != name
        hint = "; for text in memory, use Corpus.from_texts" if is_text else ""
        raise InputError(f"cannot read {display_name(path)}: No such file or directory{hint}")
    if name == "-" or not os.path.isdir(path):
        yield path
    elif os.path.exists(os.path.join(path, MANIFEST)):
        if not above:  # inside a corpus folder, our own outputs are passed over
            raise InputError(f"{path} was saved by fastglove, and is not text")
    elif (folder := Path(path).resolve()) not in above:  # links can make a loop
        with reading_errors(path):
            names = sorted(name for name in os.listdir(path) if not name.startswith("."))
        for name in names:
            yield from _files_at(os.path.join(path, name), (*above, folder))


def _is_regular(path: StrPath) -> bool:
    return os.fspath(path) != "-" and os.path.isfile(path)
