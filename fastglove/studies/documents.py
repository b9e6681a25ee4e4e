"""A corpus that has been read, kept as word ids so that any choice of it can be fitted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from fastglove._io.folders import FolderWriter, StoredFolder
from fastglove._io.spool import FileArray, StoredArray, fetch
from fastglove._native.dispatch import DOCUMENT_END_ID
from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.threads import spans
from fastglove.studies.defaults import UNITS
from fastglove.text.lexicon import Ids
from fastglove.text.vocabulary import Vocabulary

BYTES_PER_DOCUMENT = 64  # in the index, and while a sample is drawn
_ENOUGH_TEXTS = 20
_FEWEST = {"text": 4, "document": 10}  # in a group
_IDS_AT_ONCE = 1 << 16

Name = str | int
Numbers = NDArray[np.int64]


@dataclass(eq=False)
class Documents:
    """In `blocks`, an end follows each document, and -1 is a token that is none of the words."""

    vocabulary: Vocabulary
    blocks: list[StoredArray]
    starts: Numbers  # of each document among the ids, and then the end of the last
    texts: Ids  # the number of each document's file, string or row
    groups: Ids  # each document's place in `names`, or -1 if it is left out
    names: list[Name]
    memory: int = 0  # that all of this takes

    def members(self, groups: Sequence[int]) -> Numbers:
        return np.flatnonzero(np.isin(self.groups, groups))

    def tokens(self, documents: Numbers) -> Numbers:
        return self.starts[documents + 1] - self.starts[documents] - 1

    def size(self, group: int) -> int:
        return int(self.tokens(self.members([group])).sum())

    def units(self, documents: Numbers, unit: str) -> Numbers:
        """For each of `documents`, the number of its text or of itself among them, from 0."""
        if unit == "document":
            return np.arange(len(documents))
        texts = self.texts[documents]
        return np.cumsum(np.diff(texts, prepend=texts[:1]) != 0)

    def count(self, group: int, unit: str) -> int:
        return int(self.units(self.members([group]), unit).max(initial=-1)) + 1

    def choose_unit(self, groups: Sequence[int], unit: str | None, purpose: str) -> str:
        """The documents of one text are alike, so texts stay whole wherever there are enough."""
        if unit is None:
            texts = [self.count(group, "text") for group in groups]
            is_enough = sum(texts) >= _ENOUGH_TEXTS and min(texts) >= _FEWEST["text"]
            unit = "text" if is_enough else "document"
        for group in groups:
            if (count := self.count(group, one_of("unit", unit, UNITS))) < _FEWEST[unit]:
                remedy = 'documents="line" makes one of each line'
                raise InputError(
                    f"{self.describe(group)} has {count} {unit}{'s' * (count != 1)}, and {purpose} "
                    f"takes at least {_FEWEST[unit]}; "
                    + (remedy if unit == "document" else 'unit="document" takes texts apart')
                )
        return unit

    def describe(self, group: int) -> str:
        return f"group {self.names[group]!r:.40}" if self.names else "the corpus"

    def chosen(self, times: NDArray[Any]) -> Iterator[Ids]:
        """The ids of each document, as many `times` as it is wanted."""
        for repeat in range(int(times.max())):
            offset = 0
            for block in self.blocks:
                for at in spans(len(block), _IDS_AT_ONCE):
                    start, stop = offset + at.start, offset + at.stop
                    first, last = self.starts.searchsorted([start, stop - 1], "right") - 1
                    if (is_wanted := times[first : last + 1] > repeat).any():
                        sizes = np.diff(self.starts[first : last + 2].clip(start, stop))
                        yield fetch(block, np.int32, at.start, at.stop)[is_wanted.repeat(sizes)]
                offset += len(block)

    def write(self, folder: FolderWriter) -> None:
        size = int(self.starts[-1])
        folder.pieces("ids", np.int32, (size,), self.chosen(np.ones(len(self.texts), np.int8)))
        folder.array("document_starts", self.starts)
        folder.array("document_texts", self.texts)
        folder.array("document_groups", self.groups)

    @classmethod
    def read(cls, folder: StoredFolder, vocabulary: Vocabulary, names: list[Name]) -> "Documents":
        starts, texts, groups = (
            np.array(folder.array(f"document_{name}")) for name in ("starts", "texts", "groups")
        )
        ids = stored_array(folder, "ids", np.int32, int(starts[-1]))
        return cls(vocabulary, [ids], starts, texts, groups, names, len(texts) * BYTES_PER_DOCUMENT)


def stored_array(folder: StoredFolder, name: str, dtype: DTypeLike, length: int) -> FileArray:
    """A saved array, flat, which stays on disk."""
    size = np.dtype(dtype).itemsize
    header = folder.files[f"{name}.npy"]["bytes"] - size * length
    return FileArray(folder.verified(f"{name}.npy"), header, length, size)


def word_counts(ids: Ids) -> Numbers:
    return np.bincount(ids[(ids >= 0) & (ids != DOCUMENT_END_ID)])


def place_of(name: object, names: Iterable[Name]) -> int:
    """A table's cells are text, so the number 1990 also names the group "1990"."""
    spelled = list(map(str, names))
    if str(name) not in spelled:
        raise UnknownGroupError(f"there is no group {name!r}, only {listed(spelled)}")
    return spelled.index(str(name))


def listed(names: Sequence[Name], most: int = 12) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(f"{name!r:.40}" for name in names[:most]) + more


class UnknownGroupError(SettingError, KeyError):
    __str__ = Exception.__str__  # a KeyError would put the message in quotes
