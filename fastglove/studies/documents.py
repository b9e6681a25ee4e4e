"""A corpus that has been read, kept as word ids so that any choice of it can be fitted."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastglove._io.folders import FolderWriter, StoredFolder
from fastglove._io.spool import StoredArray
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.errors import InputError, UnknownGroupError, warn
from fastglove._runtime.threads import spans
from fastglove._runtime.words import listed
from fastglove.text.lexicon import Ids
from fastglove.text.vocabulary import Vocabulary

BYTES_PER_DOCUMENT = 64  # in the index, and while a sample is drawn
_IDS_AT_ONCE = 1 << 16
_INDEX = ("starts", "texts", "groups", "authors")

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
    authors: Ids | None = None  # the number of each document's
    units: Numbers | None = None  # what resamples draw, numbered within each group

    @property
    def numbers(self) -> range:
        """Of the groups. A corpus without any is one."""
        return range(max(1, len(self.names)))

    @cached_property
    def by_size(self) -> list[int]:
        """The smallest first."""
        return sorted(self.numbers, key=lambda group: (self.size(group), -group))

    def members(self, *groups: int) -> Numbers:
        order, bounds = self._by_group
        return np.sort(np.concatenate([order[bounds[g] : bounds[g + 1]] for g in groups]))

    @cached_property
    def _by_group(self) -> tuple[Numbers, Numbers]:
        order = np.argsort(self.groups, kind="stable")
        return order, self.groups[order].searchsorted(np.arange(len(self.names) + 2))

    def tokens(self, documents: Numbers) -> Numbers:
        return self.starts[documents + 1] - self.starts[documents] - 1

    def size(self, group: int) -> int:
        return int(self.tokens(self.members(group)).sum())

    def counts(self, *groups: int) -> Numbers:
        return self.tally(self.members(*groups))

    def tally(self, documents: Numbers) -> Numbers:
        counts = np.zeros(len(self.vocabulary), np.int64)
        for ids in self.ids_of(documents):
            add_ids(counts, ids)
        return counts

    def users(self, group: int, words: Ids, are_texts: bool = False) -> Numbers:
        """How many of a group's documents, or of its texts, use each of these words."""
        members, size, ended = self.members(group), len(self.vocabulary), 0
        owners = self.texts[members].astype(np.int64) if are_texts else members
        is_asked = np.isin(np.arange(size + 1), words)
        counts, last = np.zeros(size, np.int64), np.full(size, -1)
        for ids in self.ids_of(members):
            ends, at = ended + (ids > size).cumsum(), is_asked[ids.clip(max=size)]
            users, used = np.divmod(np.unique(owners[ends[at]] * size + ids[at]), size)
            counts += np.bincount(used[users > last[used]], minlength=size)
            np.maximum.at(last, used, users)  # a text may go on in the next piece
            ended = int(ends[-1])
        return counts[words]

    def without(self, problems: Sequence[str]) -> Documents:
        """Less each group that has a problem, so long as two remain."""
        kept = [group for group, problem in enumerate(problems) if not problem]
        for problem in filter(None, problems):
            if len(kept) < 2:
                raise InputError(problem)
            warn(f"left out: {problem}")
        return self.only(kept)

    def only(self, kept: list[int]) -> Documents:
        numbers = np.full(len(self.numbers) + 1, -1, np.int32)
        numbers[kept] = range(len(kept))
        names = self.names and [self.names[group] for group in kept]
        return replace(self, groups=numbers[self.groups], names=names)

    def describe(self, *groups: int) -> str:
        names = (f"group {self.names[group]!r:.40}" for group in groups)
        return " and ".join(names) if self.names else "the corpus"

    def ids_of(self, documents: Numbers) -> Iterator[Ids]:
        """Those of sorted `documents`, at a cost that follows their size and not the corpus's."""
        offsets, buffer = np.cumsum([0, *map(len, self.blocks)]), Buffer(np.int32)
        while len(documents):
            is_first = np.diff(documents, prepend=-1) > 0  # any repeats wait for another round
            chosen, documents = documents[is_first], documents[~is_first]
            before = np.append(0, (self.tokens(chosen) + 1).cumsum())
            for at in spans(int(before[-1]), _IDS_AT_ONCE):
                first, last = before.searchsorted([at.start, at.stop - 1], "right") - 1
                sizes = np.diff(before[first : last + 2].clip(at.start, at.stop))
                shifts = self.starts[chosen[first : last + 1]] - before[first : last + 1]
                places = shifts.repeat(sizes) + np.arange(at.start, at.stop)
                ids, cuts = np.empty(len(places), np.int32), places.searchsorted(offsets)
                for n in np.flatnonzero(np.diff(cuts)).tolist():
                    own = places[cuts[n] : cuts[n + 1]] - offsets[n]
                    stretch = self.blocks[n].read(own[0], own[-1] + 1, buffer)
                    ids[cuts[n] : cuts[n + 1]] = stretch[own - own[0]]
                yield ids

    def write(self, folder: FolderWriter) -> None:
        ids = self.ids_of(np.arange(len(self.texts)))
        folder.pieces("ids", np.int32, (int(self.starts[-1]),), ids)
        for name in _INDEX:
            if (array := getattr(self, name)) is not None:
                folder.array(f"document_{name}", array)

    @classmethod
    def read(cls, folder: StoredFolder, vocabulary: Vocabulary, names: list[Name]) -> Documents:
        saved = (name for name in _INDEX if f"document_{name}.npy" in folder.files)
        index: Any = {name: np.array(folder.array(f"document_{name}")) for name in saved}
        ids = folder.on_disk("ids", np.int32, int(index["starts"][-1]))
        blocks: Any = [ids.part(at.start, at.stop) for at in spans(len(ids), 4 * _IDS_AT_ONCE)]
        held = len(index["texts"]) * BYTES_PER_DOCUMENT
        return cls(vocabulary, blocks, names=names, memory=held, **index)


def add_ids(counts: Numbers, ids: Ids) -> None:
    more = np.bincount(ids[(ids >= 0) & (ids < len(counts))])
    counts[: len(more)] += more


def place_of(name: object, names: Iterable[Name]) -> int:
    """A table's cells are text, so the number 1990 also names the group "1990"."""
    spelled = list(map(str, names))
    if str(name) not in spelled:
        raise UnknownGroupError(f"there is no group {name!r}, only {listed(spelled)}")
    return spelled.index(str(name))
