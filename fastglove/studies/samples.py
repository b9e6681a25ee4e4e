"""Choices of documents to fit. Each is a few numbers, so that any thread or machine can draw it."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from fastglove.settings import TrainSettings
from fastglove.studies.documents import Documents
from fastglove.text.lexicon import Ids


@dataclass(frozen=True, eq=False)
class Sample:
    """A group as it is."""

    group: int

    def times(self, documents: Documents, seed: int) -> NDArray[Any]:
        """How often each document is taken."""
        return np.asarray(documents.groups == self.group)

    def describe(self, documents: Documents) -> str:
        return documents.describe(self.group)


@dataclass(frozen=True, eq=False)
class Resample(Sample):
    """As many of a group's texts or documents as it has, drawn with replacement."""

    unit: str
    number: int
    words: Ids  # of the group as it is, so that none comes and goes with min_count
    settings: TrainSettings  # likewise, with what its counts decided

    def seed(self, documents: Documents, seed: int) -> int:
        """Its own, since the luck of training is part of what an interval must cover."""
        name = crc32(ascii(str(documents.names[self.group]) if documents.names else "").encode())
        return int(np.random.default_rng([seed, name, self.number]).integers(2**63))

    def times(self, documents: Documents, seed: int) -> NDArray[Any]:
        members = documents.members([self.group])
        units = documents.units(members, self.unit)
        count, times = int(units[-1]) + 1, np.zeros(len(documents.groups), np.int8)
        draws = np.random.default_rng(seed).integers(count, size=count)
        times[members] = np.bincount(draws, minlength=count)[units]
        return times

    def describe(self, documents: Documents) -> str:
        return f"a resample of {super().describe(documents)}"


@dataclass(frozen=True, eq=False)
class Regrouped(Sample):
    """What a group gets when its texts or documents and those of `other` are dealt out afresh."""

    other: int
    unit: str
    number: int

    def times(self, documents: Documents, seed: int) -> NDArray[Any]:
        first = min(self.group, self.other)
        members = documents.members([self.group, self.other])
        units, tokens = documents.units(members, self.unit), documents.tokens(members)
        sizes = np.bincount(units, tokens)
        order = np.random.default_rng([seed, self.number]).permutation(len(sizes))
        # Noise follows the amount of text, so each side keeps that, and not its number of units.
        wanted = tokens[documents.groups[members] == first].sum()
        cut = np.abs(sizes[order].cumsum()[:-1] - wanted).argmin() + 1
        is_first, times = np.zeros(len(sizes), bool), np.zeros(len(documents.groups), bool)
        is_first[order[:cut]] = True
        times[members] = is_first[units] == (self.group == first)
        return times

    def describe(self, documents: Documents) -> str:
        return f"a regrouping of {super().describe(documents)}"
