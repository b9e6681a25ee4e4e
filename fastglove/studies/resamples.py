"""Resamples: a corpus fitted again and again, and the intervals that this gives."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from operator import methodcaller
from typing import Any

import numpy as np
lazy from scipy.special import stdtrit

from fastglove._io.folders import StoredFolder, write_folder
from fastglove._runtime.checks import check_level, one_of, whole_number
from fastglove._runtime.errors import InputError, SettingError, UnknownWordError, warn
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import Words, as_word, as_words, describe, listed
from fastglove.settings import LEVEL, MOST_REFITS, UNITS
from fastglove.studies.documents import Name, place_of
from fastglove.studies.rows import Estimate, Neighbor, Rows, Similarity
from fastglove.studies.shelf import ByGroup, Shelf
from fastglove.studies.study import Runner, fit_study, without_small_groups
from fastglove.studies.texts import Texts
from fastglove.studies.units import choose_unit, number_units, shortage
from fastglove.text.vocabulary import Vocabulary
from fastglove.training.plan import Plan

_USUAL_GAPS = 0.1  # the share of resamples that may lack a word before we warn


class Resamples:
    """What `Trainer.bootstrap` returns. With groups, `resamples[name]` holds those of one.

    `n` is how many there are, `unit` what was drawn, and `groups` the names of any groups.
    """

    def __init__(self, shelf: Shelf, details: dict[str, Any]) -> None:
        # On the shelf, the groups as they are come first, and then each round of resamples.
        self._shelf, self._details = shelf, details
        self.n: int = details["resamples"]
        self.unit: str = details["unit"]
        self.groups: list[Name] = details["groups"]
        self._units: list[int] = details["units"]

    def __getitem__(self, name: Name) -> Resamples:
        if not self.groups:
            raise SettingError(f"these resamples have no groups, so none is named {name!r}")
        group = place_of(name, self.groups)
        shelf = self._shelf._replace(fits=self._shelf.fits[group :: len(self.groups)])
        return Resamples(shelf, self._details | {"groups": [], "units": [self._units[group]]})

    def __iter__(self) -> Iterator[Any]:
        """Each resample's `Vectors`; with groups, a mapping of them by name."""
        return map(self._round, range(1, self.n + 1))

    def __len__(self) -> int:
        return self.n

    def __repr__(self) -> str:
        groups = f", in the groups {listed(self.groups)}" if self.groups else ""
        return f"<Resamples: {self.n:,} of {sum(self._units):,} {self.unit}s{groups}>"

    @property
    def vocabulary(self) -> Vocabulary:
        """The words of the whole text, with their counts."""
        return self._shelf.vocabulary

    @property
    def vectors(self) -> Any:
        """The `Vectors` of the text as it is; with groups, a mapping of them by name."""
        return self._round(0)

    def estimate(self, function: Callable[[Any], float], level: float = LEVEL) -> Estimate:
        """Any number that depends on the vectors, with an interval.

        Args:
            function: From `Vectors` to a number; with groups, from a mapping of them by name.
            level: The share of such intervals that should hold the mean over corpora like this.
        """
        check_level(level)
        value, values = _number(function(self.vectors)), []
        for vectors in self:
            with suppress(UnknownWordError):  # no text with that word was drawn
                values.append(_number(function(vectors)))
        return self._interval(value, values, level)

    def similarity(self, a: Words, b: Words, level: float = LEVEL) -> Estimate:
        """The cosine of two words, or the mean cosine between two sets of words.

        Args:
            a: A word, or several.
            b: Likewise.
            level: As for `estimate`.
        """
        self._refuse_groups("similarity")
        return self.estimate(methodcaller("similarity", as_words(a), as_words(b)), level)

    def similarities(self, word: str, others: Words, level: float = LEVEL) -> Rows[Similarity]:
        """A word's cosine with each of `others`, in each group that has the two.

        Args:
            word: One word.
            others: A word, or several.
            level: As for `estimate`.
        """
        word, others, rows = as_word(word), as_words(others), Rows[Similarity](Similarity)
        for each in (word, *others):
            self.vocabulary.index(each)
        groups: Any = {name: self[name] for name in self.groups} or {None: self}
        for name, group in groups.items():
            has = group.vectors if self.groups else [word, *others]
            for other in (other for other in others if word in has and other in has):
                found = group.similarity(word, other, level)
                rows.append(Similarity(name, word, other, *found[:3]))
        return rows

    def most_similar(self, word: str, topn: int = 10) -> Rows[Neighbor]:
        """The words that are most often among the `topn` nearest, and in what share of resamples.

        Args:
            word: One word.
            topn: How many neighbours to take from each resample, and to list.
        """
        self._refuse_groups("most_similar")
        self.vectors.index(word)
        times: Counter[str] = Counter()
        cosines: dict[str, float] = {}
        for vectors in self:
            for near, cosine in vectors.most_similar(word, topn=topn) if word in vectors else ():
                times[near] += 1
                cosines[near] = cosines.get(near, 0) + cosine
        best = sorted(times, key=lambda near: (-times[near], -cosines[near]))[:topn]
        return Rows(Neighbor, (Neighbor(near, times[near] / self.n) for near in best))

    def save(self, path: StrPath) -> None:
        """Save the vectors of every resample.

        Args:
            path: A folder that is new, is empty, or holds resamples.
        """
        with write_folder(path, "resamples", details := dict(self._details)) as folder:
            details |= self._shelf.write(folder)

    @classmethod
    def load(cls, path: StrPath) -> Resamples:
        """Open saved resamples. They stay on disk, and are read one at a time.

        Args:
            path: The folder that `save` wrote.
        """
        folder = StoredFolder(path, "resamples")
        return cls(Shelf.read(folder), folder.details)

    def _round(self, number: int) -> Any:
        if not self.groups:
            return self._shelf.vectors(number)
        return ByGroup(self._shelf, self.groups, number * len(self.groups))

    def _refuse_groups(self, method: str) -> None:
        if self.groups:
            example = f"resamples[{self.groups[0]!r}].{method}"
            raise SettingError(f"these resamples have groups: choose one, as in {example}")

    def _interval(self, value: float, values: list[float], level: float) -> Estimate:
        """Repeated texts shift the resamples, so only their spread is used, not their quantiles."""
        message = f"only {len(values)} of {self.n} resamples hold all of these words"
        if len(values) < 2:
            raise InputError(f"{message}, which is too few for an interval")
        if len(values) < (1 - _USUAL_GAPS) * self.n:
            message += f": they occur in few {self.unit}s, and the interval is too narrow"
            warn(message)
        units = min(self._units)
        numbers, widening = np.array([value, *values]), math.sqrt(units / (units - 1))
        # Cosines vary less near ±1, so numbers that stay within that range are taken as angles.
        are_cosines = np.abs(numbers).max() <= 1
        scaled = np.arcsin(numbers) if are_cosines else numbers
        factor = widening * stdtrit(min(units, len(values)) - 1, (1 + level) / 2)
        ends = scaled[0] + np.array([-1, 1]) * factor * scaled[1:].std(ddof=1)
        low, high = (np.sin(ends.clip(-np.pi / 2, np.pi / 2)) if are_cosines else ends).tolist()
        error = widening * float(numbers[1:].std(ddof=1))
        return Estimate(value, min(low, value), max(high, value), error, len(values))


def bootstrap(
    texts: Texts, plan: Plan, runner: Runner, n: int, unit: str | None, require: Iterable[str]
) -> Resamples:
    n, unit = whole_number("n", n, 2, MOST_REFITS), unit and one_of("unit", unit, UNITS)
    fitter = without_small_groups(texts.read(plan, runner.resources, runner.progress))
    documents, groups = fitter.documents, fitter.documents.numbers
    for word in as_words(require):
        documents.vocabulary.index(word)
    unit = choose_unit(documents, groups, unit, mix=False)
    documents = documents.without([shortage(documents, g, unit, "resampling") for g in groups])
    documents.units, units = np.zeros(len(documents.groups), np.int64), []
    for group in documents.numbers:
        documents.units[documents.members(group)] = own = number_units(documents, [group], unit)[0]
        units.append(int(own.max()) + 1)
    shelf, details, _ = fit_study(replace(fitter, documents=documents), runner, n)
    return Resamples(shelf, details | {"resamples": n, "unit": unit, "units": units})


def _number(value: Any) -> float:
    if np.ndim(value) or np.asarray(value).dtype.kind not in "biuf" or not math.isfinite(value):
        raise InputError(f"the function must return one finite number, not the {describe(value)}")
    return float(value)
