"""Finished fits, in memory while they fit and then on disk, and those that begin a study."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.folders import FolderWriter, StoredFolder
from fastglove._io.spool import FileArray, Spool, StoredArray
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.errors import InputError
from fastglove._runtime.progress import ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove.studies.documents import Name, listed, place_of, stored_array
from fastglove.studies.fitting import Fit, Fitter
from fastglove.studies.samples import Sample
from fastglove.text.vocabulary import Vocabulary
from fastglove.vectors.alignment import fewest_shared
from fastglove.vectors.vectors import Vectors

if TYPE_CHECKING:
    from distributed import Client

_SHARE = 0.3  # of the budget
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
        sizes = np.array([len(fit[0]) for fit in self.fits], np.int64)
        folder.array("fit_sizes", sizes)
        rows = int(sizes.sum())
        for part, shape in enumerate([(rows,), (rows,), (rows, self.dim)]):
            pieces = (self._part(number, part) for number in range(len(sizes)))
            folder.pieces(*list(_PARTS.items())[part], shape, pieces)
        return {"dim": self.dim} | self.vocabulary.write(folder)

    @classmethod
    def read(cls, folder: StoredFolder) -> "Shelf":
        dim, starts = folder.details["dim"], [0, *accumulate(folder.array("fit_sizes").tolist())]
        parts = []
        for (name, dtype), width in zip(_PARTS.items(), (1, 1, dim), strict=True):
            whole = stored_array(folder, name, dtype, width * starts[-1])
            size = whole.itemsize
            parts.append(
                [
                    FileArray(
                        whole.file,
                        whole.offset + start * width * size,
                        (stop - start) * width,
                        size,
                    )
                    for start, stop in pairwise(starts)
                ]
            )
        return cls(Vocabulary.read(folder), dim, list(zip(*parts, strict=True)))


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


class Study:
    """Fits each group as it is, and turns them all onto the largest. They lead the shelf."""

    def __init__(self, fitter: Fitter, resources: Resources, copies: int = 1) -> None:
        self.fitter, dim = fitter, fitter.recipe.settings.dim
        self.groups = range(max(1, len(fitter.documents.names)))
        self._largest, rows = self._check_sizes(dim)
        size = copies * (rows * (4 * dim + 12) + 24 * len(self.groups))
        resources = resources.without(fitter.documents.memory)
        allowance = min(size, int(resources.memory * _SHARE))
        if size > allowance:
            resources.require_disk(size - allowance, f"keeping {copies * len(self.groups):,} fits")
        self._spool = Spool(resources, allowance)
        self.resources = resources.without(allowance)
        self.shelf = Shelf(fitter.documents.vocabulary, dim, [])
        self.settings: dict[int, Any] = {}  # of each group, with what its counts decided

    def _check_sizes(self, dim: int) -> tuple[int, int]:
        """The largest group, and the words of all the groups together."""
        fitter, documents = self.fitter, self.fitter.documents
        tokens = list(map(documents.size, self.groups))
        largest, least = int(np.argmax(tokens)), fitter.counting.min_count
        is_shared, rows = fitter.tally(Sample(largest)) >= least, 0
        needed = fewest_shared(dim, int(is_shared.sum()))
        for group in self.groups:
            is_word = fitter.tally(Sample(group)) >= least
            rows += (words := int(is_word.sum()))
            if (shared := int((is_word & is_shared).sum())) < needed:
                overlap = f", {shared:,} of them shared with {documents.describe(largest)}"
                raise InputError(
                    f"{documents.describe(group)} is too small: its {tokens[group]:,} tokens have "
                    f"{words:,} words that reach min_count {least}{overlap * (shared < words)}, "
                    f"and one space takes {needed:,}; name the other groups, or lower min_count"
                )
        return largest, rows

    def fit_groups(self, progress: ProgressCallback | None, client: "Client | None") -> None:
        order = sorted(self.groups, key=lambda group: group != self._largest)
        fits = self.fit(list(map(Sample, order)), "fitting", progress, client)
        kept: dict[int, Sequence[StoredArray]] = {}
        for group, fit in zip(order, fits, strict=True):
            if group == self._largest:
                largest = fit
            self.settings[group] = fit.settings
            kept[group] = self.keep(fit if fit is largest else fit.aligned_to(largest))
        self.shelf.fits.extend(kept[group] for group in self.groups)

    def fit(
        self,
        samples: Sequence[Sample],
        stage: str,
        progress: ProgressCallback | None,
        client: "Client | None",
    ) -> Iterator[Fit]:
        return self.fitter.fit_all(samples, self.resources, stage, progress, client)

    def keep(self, fit: Fit) -> Sequence[StoredArray]:
        return [self._spool.put(part.ravel()) for part in (fit.words, fit.counts, fit.matrix)]

    def details(self) -> dict[str, Any]:
        return {
            "groups": self.fitter.documents.names,
            "training": asdict(self.fitter.recipe.settings),
            "counting": asdict(self.fitter.counting),
        }
