"""Chosen columns of files, folders, archives or a frame."""

import os
import re
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import chain
from typing import Any
from urllib.parse import unquote

from fastglove._io.archives import Member
from fastglove._io.decoding import is_binary
from fastglove._io.inputs import BLOCK_BYTES
from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import InputError, SettingError, warn
from fastglove._runtime.resources import Resources, StrPath
from fastglove.memory import Share
from fastglove.settings import DECODING_ERRORS
from fastglove.text.files import Files
from fastglove.text.sources import Fingerprint, Source, checksum
from fastglove.text.tables.cells import ColumnError, Columns, Room, arrow, as_text, folded, glued
from fastglove.text.tables.delimited import Delimited
from fastglove.text.tables.frames import is_held, read_frame
from fastglove.text.tables.json_rows import read_json
from fastglove.text.tables.kinds import may_be_other, table_kind
from fastglove.text.tables.layout import Given
from fastglove.text.tables.parquet import read_parquet

_PASSED_OVER = re.compile(r"/_|/(readme|licen[cs]e)(\.(txt|md|rst|html?))?$", re.IGNORECASE)
_PARTITION = re.compile(r"([^/=]+)=([^/]*)/")
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"
_LEAST_ROOM = 1 << 24  # for each of several threads: enough for ordinary pages of Parquet


class Table(Source):
    _keys = 0  # how many of the wanted columns say which document a row belongs to

    def __init__(
        self, table: Any, wanted: Sequence[Any], given: Given, encoding: str, errors: str
    ) -> None:
        glued(arrow().array([""]), b"")  # Arrow imports more on first use: let a budget see that
        paths = [table] if isinstance(table, str | os.PathLike) else table
        are_paths = isinstance(paths, list | tuple) and all(
            isinstance(path, str | os.PathLike) for path in paths
        )
        self._files = Files(paths, encoding, errors) if are_paths else None
        self._frame = None if are_paths else table
        if are_paths and {table_kind(str(path), b"") for path in paths} - {"csv", "json"}:
            arrow(".parquet")  # likewise
        if not are_paths and (given.columns or given.delimiter or given.quoting):
            raise SettingError("columns, delimiter and quoting are for files, not for a frame")
        self.wanted, self._given = list(wanted), given
        self.encoding, self.errors = encoding, one_of("errors", errors, DECODING_ERRORS)
        self._roots: list[str] | None = None  # of the whole table, if this is a shard
        self._room: Room | None = None

    def share(self) -> float:
        return 0.0 if self._files is None else Share.ROWS + self._files.share()

    def within(self, resources: Resources) -> Source:
        bounded = copy(self)
        bounded._room = Room(resources)
        bounded._files = self._files and self._files.within(resources)
        return bounded

    @property
    def room(self) -> Room:
        return self._room or Room(Resources.resolve())

    def rows(self, size: int) -> Iterator[tuple[str, Columns]]:
        """Some rows at a time, with the name of the file that they are from."""
        if self._files is None:
            batches = read_frame(self._frame, self.wanted, size, self.errors)
            yield from ((str(self), batch) for batch in batches)
            return
        room, faults, has_rows = self.room, [], False
        for member, inner in self.members(size):
            first = next(member.blocks, b"")
            member = member._replace(blocks=chain([first], member.blocks))
            try:
                for batch in self._with_partitions(member, first, inner, size, room):
                    has_rows = True
                    yield member.name, batch
            except InputError as error:
                is_other = isinstance(error, ColumnError) or is_binary(first)
                if not (is_other and may_be_other(inner)):
                    raise
                faults.append(error)
        if faults and not has_rows and self._roots is None:
            raise faults[0]
        for fault in faults:
            warn(f"passed over a file: {fault}")

    def members(self, size: int) -> Iterator[tuple[Member, str]]:
        """Each file, and its path within the folder or archive that was given."""
        assert self._files is not None
        roots = set(self._roots or map(os.path.abspath, self._files.roots))
        for member in self._files.members(size):
            root = path = os.path.abspath(member.name)
            while root not in roots and root != os.path.dirname(root):
                root = os.path.dirname(root)
            inner = path[len(root) :].replace(os.sep, "/") if root in roots else ""
            if not _PASSED_OVER.search(inner):
                yield member, inner

    def _with_partitions(
        self, member: Member, first: bytes, inner: str, size: int, room: Room
    ) -> Iterator[Columns]:
        """A folder such as year=1990 gives a column to the files within it."""
        keys = {folded(unquote(key)): unquote(value) for key, value in _PARTITION.findall(inner)}
        if not (own := [each for each in self.wanted if folded(each) not in keys]):
            own, keys = self.wanted, {}
        assert self._files is not None
        name, kind = member.name, table_kind(member.name, first)
        if kind == "parquet":
            batches = read_parquet(member.blocks, name, own, size, room)
        elif kind == "json":
            batches = read_json(self._files.decoded(member), name, own, size, room, self.errors)
        else:
            text = Delimited(self._files.decoded(member), name, self._given, room)
            batches = text.columns(own, size)
        for batch in batches:
            cells = [keys.get(folded(each)) for each in self.wanted]
            rows, read = len(batch[0]), iter(batch)
            yield [
                next(read)
                if cell is None
                else arrow().repeat(cell.replace(_NO_PARTITION, ""), rows)
                for cell in cells
            ]

    def text_of(self, column: Any, name: str, title: object) -> Any:
        """The name of each cell, and null for those that are spelled as `missing`."""
        pa, compute = arrow(), arrow(".compute")
        try:
            text = as_text(column, self.errors)
        except ValueError as error:
            raise InputError(f"{name}: a cell of {title!r} {error}") from error
        if self._given.missing:
            spellings = pa.array(self._given.missing, text.type)
            is_missing = compute.is_in(compute.utf8_trim_whitespace(text), spellings)
            text = compute.if_else(is_missing, pa.scalar(None, text.type), text)
        return text

    def fingerprint(self) -> Fingerprint | None:
        if self._files is None:
            blocks = map(bytes, self.blocks(BLOCK_BYTES))
            return [["the table", checksum(blocks)]] if is_held(self._frame) else None
        given = {name: value for name, value in vars(self._given).items() if value is not None}
        choice = [given] * bool(given) + [*self.wanted, self._keys]
        parts = self._files.fingerprint()
        return parts and chain([["the choice of columns", choice]], parts)

    def split(self, parts: int, documents: str) -> Iterator[Source] | None:
        if self._files is None or (shards := self._files.split(parts, "file")) is None:
            return None
        room = self._room
        if room is not None:
            files = sum(1 for _ in zip(self.paths(), range(room.resources.threads), strict=False))
            room = room._replace(readers=files)
            if room.size < _LEAST_ROOM:
                return None
        return (self._of(files, room) for files in shards)

    def _of(self, files: Files, room: Room | None) -> Source:
        assert self._files is not None
        shard = copy(self)
        shard._files, shard._room = files, room
        shard._roots = self._roots or [os.path.abspath(root) for root in self._files.roots]
        return shard

    def paths(self) -> Iterator[StrPath]:
        return self._files.paths() if self._files else iter(())

    def stored_bytes(self) -> int:
        return self._files.stored_bytes() if self._files else 0

    def __str__(self) -> str:
        return str(self._files or "the table")
