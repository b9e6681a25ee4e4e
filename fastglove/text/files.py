"""Text files and folders of them as a source, whole or in shards."""

import os
import re
from collections.abc import Iterable, Iterator
from copy import copy
from itertools import chain, groupby
from pathlib import Path
from typing import Any, NamedTuple

from fastglove._io.archives import Member, is_archive, located, members_at
from fastglove._io.decoding import check_encoding, decode
from fastglove._io.folders import MANIFEST
from fastglove._io.inputs import (
    PIECES_SHARE,
    display_name,
    is_compressed,
    is_unpacked_together,
    read_stored_bytes,
    reading_errors,
)
from fastglove._native.markup import LONGEST_MARKUP, reach_of_markup
from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import Resources, StrPath
from fastglove._runtime.words import as_items
from fastglove.settings import DECODING_ERRORS
from fastglove.text.packing import joined
from fastglove.text.sources import TEXT_END, Fingerprint, Source, checksum
from fastglove.text.tables.kinds import needs_column, table_given_as_text

_NO_SPACE = rb"(?![<&])(?=[!-~\xc3-\xe0\xe4-\xed])"  # nor markup, in any _SPLITTABLE encoding
_CUTS = {
    "line": re.compile(rb"\n"),
    "paragraph": re.compile(rb"\n[ \t\r]*\n"),
    "token": re.compile(rb"[ \n]" + _NO_SPACE),
    "first token": re.compile(rb"\n" + _NO_SPACE),
}
_LARGEST_SHARD = 1 << 31
_MOST_FILES_PER_SHARD = 1000
_SPLITTABLE = ("utf-8", "ascii", "iso8859", "cp125")  # in these, the byte 10 is always a line feed


class Span(NamedTuple):
    path: StrPath
    start: int = 0
    stop: int | None = None  # None for the end of the file


class _Survey(NamedTuple):
    """What one look at each file tells."""

    are_regular: bool = True
    stored_bytes: int = 0
    files: int = 0
    has_pieces: bool = False  # whether threads can share the unpacking of any


class Files(Source):
    def __init__(
        self,
        paths: StrPath | Iterable[StrPath],
        encoding: str,
        errors: str = "strict",
        any_lines: bool = False,
    ) -> None:
        several = [paths] if isinstance(paths, str | os.PathLike) else paths
        self.roots: list[StrPath] = list(as_items(several, "paths"))
        if not all(isinstance(path, str | os.PathLike) for path in self.roots):
            raise InputError("Corpus takes paths; for lists of tokens, use Corpus.from_tokens")
        self.encoding = check_encoding(encoding)
        self.errors = one_of("errors", errors, DECODING_ERRORS)
        self._any_lines = any_lines  # whether even a table's are read as they stand
        self._shard: list[Span] | None = None
        self._budget: Resources | None = None
        self._surveyed: _Survey | None = None  # kept for one reading, since files change

    def share(self) -> float:
        return PIECES_SHARE * self._survey().has_pieces

    def within(self, resources: Resources) -> Files:
        bounded = copy(self)
        bounded._budget, bounded._surveyed = resources, self._survey()
        return bounded

    def _survey(self) -> _Survey:
        if self._surveyed:
            return self._surveyed
        are_regular, size, files, has_pieces = _Survey()
        for path, start, stop in self._spans():
            if _is_regular(file := located(path)[0]):
                size += (stop or os.path.getsize(file)) - start
                files, has_pieces = files + 1, has_pieces or is_unpacked_together(file)
            else:
                are_regular = False
        return _Survey(are_regular, size, files, has_pieces)

    def paths(self) -> Iterator[StrPath]:
        return (located(path)[0] for path in self._listed())

    def _listed(self) -> Iterator[StrPath]:
        """Folders are searched in name order, and hidden entries left out."""
        return (file for root in self.roots for file in _files_at(root))

    def blocks(self, size: int) -> Iterator[bytes]:
        return joined((block for span in self._spans() for block in self._read(span, size)), size)

    def strings(self, documents: str, size: int) -> Iterator[str]:
        for member in self.members(size):
            lines = _lines(self.decoded(self._plain(member)))
            if documents == "paragraph":
                runs = groupby(lines, lambda line: bool(line.strip()))
                lines = ("\n".join(run) for is_text, run in runs if is_text)
            yield from ["\n".join(lines)] if documents == "file" else lines

    def members(self, size: int) -> Iterator[Member]:
        """Each file whole, and each member of each archive."""
        return (
            member for span in self._spans() for member in members_at(span.path, size, self._budget)
        )

    def decoded(self, member: Member, is_start: bool = True) -> Iterator[bytes]:
        return decode(member.blocks, member.name, self.encoding, self.errors, is_start)

    def _spans(self) -> Iterable[Span]:
        return self._shard or map(Span, self._listed())

    def _read(self, span: Span, size: int) -> Iterator[bytes]:
        path, start, stop = span
        part = Member(display_name(path), read_stored_bytes(path, size, start, stop))
        try:
            for member in [part] if start or stop else members_at(path, size, self._budget):
                yield from self.decoded(member if start else self._plain(member), not start)
                yield TEXT_END if stop is None else b""
        except InputError:
            for _ in self._read(Span(path, 0, stop), size) if start else ():
                pass  # only a reading from the start can name the line
            raise

    def _plain(self, member: Member) -> Member:
        """Refuse a table, whose syntax and other columns would be counted as words."""
        first = next(member.blocks, b"")
        member = member._replace(blocks=chain([first], member.blocks))
        kind = table_given_as_text(member.name, first)
        if kind and (kind == "parquet" or not self._any_lines):
            raise needs_column(
                member.name, kind, member.blocks if kind == "parquet" else self.decoded(member)
            )
        return member

    def fingerprint(self) -> Fingerprint | None:
        if not self._survey().are_regular:
            return None
        return (
            [os.fspath(file), [inner] * bool(inner) + checksum(read_stored_bytes(file))]
            for file, inner in map(located, self._listed())
        )

    def split(self, parts: int, documents: str) -> Iterator[Files] | None:
        if self._shard or not self._survey().are_regular:
            return None
        return self._shards(min(self.stored_bytes() // parts + 1, _LARGEST_SHARD), documents)

    def as_one_shard(self) -> Files | None:
        return self._of(list(self._spans())) if self._survey().are_regular else None

    def _shards(self, target: int, documents: str) -> Iterator[Files]:
        spans: list[Span] = []
        room = target
        for path in self._listed():
            start, size = 0, os.path.getsize(file := located(path)[0])
            can_cut = size > room and documents in _CUTS and self._is_splittable(file)
            while True:
                stop = _next_cut(path, start + room, size, documents) if can_cut else size
                spans.append(Span(path, start, None if stop == size else stop))
                start, room = stop, room - (stop - start)
                if room <= 0 or len(spans) == _MOST_FILES_PER_SHARD:
                    yield self._of(spans)
                    spans, room = [], target
                if stop == size:
                    break
        if spans:
            yield self._of(spans)

    def _of(self, spans: list[Span]) -> Files:
        shard = Files([span.path for span in spans], self.encoding, self.errors, self._any_lines)
        shard._shard, shard._budget = spans, self._budget
        return shard

    def _is_splittable(self, path: StrPath) -> bool:
        return self.encoding.startswith(_SPLITTABLE) and _is_plain(path)

    def stored_bytes(self) -> int:
        return self._survey().stored_bytes

    def text_bytes(self) -> int | None:
        survey = self._survey()
        is_known = not self._shard and survey.are_regular and all(map(_is_plain, self.paths()))
        return survey.stored_bytes + survey.files * len(TEXT_END) if is_known else None

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker has another current folder, so a pickled shard has whole paths."""
        spans = self._shard and [s._replace(path=os.path.abspath(s.path)) for s in self._shard]
        roots = [span.path for span in spans] if spans else self.roots
        return Files, (roots, self.encoding, self.errors, self._any_lines), {"_shard": spans}

    def __str__(self) -> str:
        names = ", ".join(display_name(path) for path in self.roots[:3])
        return f"{names}, ..." if len(self.roots) > 3 else names or "the corpus"


def _next_cut(path: StrPath, offset: int, size: int, documents: str) -> int:
    """The first place to cut from `offset` on that is not within a tag; or else `size`."""
    while (offset := _next_break(path, offset, size, documents)) < size:
        start = max(0, offset - 2 * LONGEST_MARKUP)  # its line ends may be twice as long here
        near = b"".join(read_stored_bytes(path, start=start, stop=offset))
        if b"<" in near:
            near += b"".join(
                read_stored_bytes(path, start=offset, stop=offset + 2 * LONGEST_MARKUP)
            )
        if not (reach := reach_of_markup(near, offset - start)):
            break
        offset += reach
    return offset


def _next_break(path: StrPath, offset: int, size: int, documents: str) -> int:
    for block in read_stored_bytes(path, 1 << 13, offset):
        if found := _CUTS[documents].search(block):
            return offset + found.end()
        offset += len(block)
    return size


def _is_plain(path: StrPath) -> bool:
    return not (is_archive(path) or is_compressed(path))


def _lines(blocks: Iterable[bytes]) -> Iterator[str]:
    pieces: list[str] = []
    for block in blocks:
        first, *others = block.decode().split("\n")
        pieces.append(first)
        if others:
            yield from ("".join(pieces), *others[:-1])
            pieces = others[-1:]
    yield from filter(None, ["".join(pieces)])


def _files_at(path: StrPath, above: tuple[Path, ...] = ()) -> Iterator[StrPath]:
    name = os.fspath(path)
    if name != "-" and not os.path.exists(located(path)[0]):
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
            entries = sorted((entry.name, entry.is_file()) for entry in os.scandir(path))
        for name, is_file in entries:
            if not name.startswith("."):
                inner = os.path.join(path, name)
                yield from [inner] if is_file else _files_at(inner, (*above, folder))


def _is_regular(path: StrPath) -> bool:
    return os.fspath(path) != "-" and os.path.isfile(path)
