"""Finished fits, in memory while they fit and then on disk."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.folders import FolderWriter, StoredFolder
from fastglove._io.spool import StoredArray
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.words import listed
from fastglove.studies.documents import Name, place_of
from fastglove.studies.fitting import Fit
from fastglove.text.vocabulary import Vocabulary, read_vocabulary, write_vocabulary
from fastglove.vectors.vectors import Vectors

_PARTS = {"fit_words": np.int32, "fit_counts": np.int64, "fit_vectors": np.float32}


class Shelf(NamedTuple):
    vocabulary: Vocabulary
    dim: int
    fits: list[Sequence[StoredArray]]

    def fit(self, number: int) -> Fit:
        words, counts, matrix = (self._part(number, part) for part in range(len(_PARTS)))
        return Fit(words, counts, matrix.reshape(-1, self.dim))

    def _part(self, number: int, part: int) -> NDArray[Any]:
        stored = self.fits[number][part]
        return stored.read(0, len(stored), Buffer(list(_PARTS.values())[part]))

    def vectors(self, number: int) -> Vectors:
        fit, words = self.fit(number), self.vocabulary.words
        own = [words[n] for n in fit.words.tolist()]
        return Vectors(own, fit.matrix, self.vocabulary.text, fit.counts)

    def write(self, folder: FolderWriter) -> dict[str, Any]:
        """Add the files to a folder being saved; returns the details for its manifest."""
        folder.array("fit_sizes", sizes := np.array([len(fit[0]) for fit in self.fits], np.int64))
        rows = int(sizes.sum())
        for part, shape in enumerate([(rows,), (rows,), (rows, self.dim)]):
            pieces = (self._part(number, part) for number in range(len(sizes)))
            folder.pieces(*list(_PARTS.items())[part], shape, pieces)
        return {"dim": self.dim} | write_vocabulary(self.vocabulary, folder)

    @classmethod
    def read(cls, folder: StoredFolder) -> Shelf:
        dim, starts = folder.details["dim"], [0, *accumulate(folder.array("fit_sizes").tolist())]
        parts = []
        for (name, dtype), width in zip(_PARTS.items(), (1, 1, dim), strict=True):
            whole = folder.on_disk(name, dtype, width * starts[-1])
            parts.append([whole.part(width * a, width * b) for a, b in pairwise(starts)])
        return cls(read_vocabulary(folder), dim, list(zip(*parts, strict=True)))


class ByGroup(Mapping[Name, Vectors]):
    """The vectors of consecutive fits on a shelf, by name. Each is fetched when it is wanted."""

    def __init__(self, shelf: Shelf, names: list[Name], first: int = 0) -> None:
        self._shelf, self._names, self._first = shelf, names, first
        self._fetched: dict[int, Vectors] = {}

    __eq__, __hash__ = object.__eq__, object.__hash__

    def __getitem__(self, name: Name) -> Vectors:
        if (group := place_of(name, self._names)) not in self._fetched:
            self._fetched[group] = self._shelf.vectors(self._first + group)
        return self._fetched[group]

    def __iter__(self) -> Iterator[Name]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)

    def __repr__(self) -> str:
        return f"<Groups {listed(self._names)}, in {self._shelf.dim} dimensions>"
