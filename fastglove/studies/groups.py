"""Groups: vectors for each part of a corpus, in one space, and the words that differ."""

from types import EllipsisType
from typing import Any

import numpy as np

from fastglove import settings
from fastglove._io.folders import StoredFolder, write_folder
from fastglove._runtime.checks import whole_number
from fastglove._runtime.errors import InputError, SettingError, warn
from fastglove._runtime.progress import ProgressCallback
from fastglove._runtime.resources import Memory, Resources, StrPath
from fastglove._runtime.words import Words, as_words, listed
from fastglove.settings import REGROUPINGS, documented
from fastglove.studies.comparison import Comparison
from fastglove.studies.documents import Documents, Name, place_of
from fastglove.studies.rows import Change, Rows
from fastglove.studies.shelf import ByGroup, Shelf
from fastglove.studies.study import Runner, fit_study, without_small_groups
from fastglove.studies.texts import Texts
from fastglove.studies.units import choose_unit, regroup
from fastglove.studies.uses import evidence
from fastglove.text.lexicon import Ids
from fastglove.training.plan import Plan
from fastglove.tuning import TRUSTED_USES

_NEIGHBORS = 10


class Changes(Rows[Change]):
    """The most changed words, and how they were judged."""

    unit: str  # what was dealt out afresh: "author", "text", "run" or "document"
    regroupings: int
    compared: int  # words that both groups have, of those asked for
    discoveries: int  # of them that are significant


class Groups(ByGroup):
    """What `Trainer.fit_groups` returns: each group's `Vectors` by its name, all in one space."""

    def __init__(self, documents: Documents, shelf: Shelf, details: Any, left: Resources) -> None:
        super().__init__(shelf, documents.names)
        self._documents, self._details, self._resources = documents, details, left
        self._last: tuple[Any, Comparison] | None = None

    @property
    def tokens(self) -> dict[Name, int]:
        """How much text each group has."""
        return {name: self._documents.size(group) for group, name in enumerate(self)}

    @documented
    def changes(
        self,
        a: Name,
        b: Name,
        topn: int | EllipsisType | None = ...,
        *,
        words: Words | None = None,
        regroupings: int = REGROUPINGS,
        unit: str | None = None,
        progress: ProgressCallback | None = None,
        client: Any = None,
    ) -> Changes:
        """The words that differ most between two groups, beyond what chance gives.

        The first call fits the two groups' text together; the same question again is quick.

        Args:
            a: The name of a group.
            b: The name of another.
            topn: How many words to list: by default 20, or all of `words`. None lists all.
            words: Rank and test only these, chosen beforehand, the most changed first.
            regroupings: How often the two groups' text is dealt out at random; at least 20.
        """
        documents, pair = self._documents, [place_of(a, self), place_of(b, self)]
        if pair[0] == pair[1]:
            raise SettingError(f"changes compares two groups, not {a!r} with itself")
        topn = (20 if words is None else None) if topn is ... else topn
        topn = None if topn is None else whole_number("topn", topn, 0)
        regroupings = whole_number("regroupings", regroupings, *settings.REGROUPING_LIMITS)
        unit, shared = choose_unit(documents, pair, unit, mix=True), self._shared(pair, words)
        key = sorted(pair), unit, regroupings, words is None, shared.tobytes()
        if self._last is None or self._last[0] != key:
            self._last, seed = None, self._details["training"]["seed"]
            sides = regroup(documents, key[0], unit, regroupings, seed)
            found = Comparison(documents, self._details["counting"], key[0], *sides)
            found.test(shared, words is not None, seed, Runner(self._resources, progress, client))
            self._last = key, found
        found, counts = self._last[1], np.array([documents.counts(g)[shared] for g in pair])
        is_significant = found.q <= settings.FALSE_DISCOVERY_RATE
        # Few uses lie far apart by chance, and so do some of all words: both count for less.
        trust = np.sqrt(2 / (1 / counts).sum(axis=0) / TRUSTED_USES).clip(max=1)
        trust *= 1 - found.q**2 * (words is None)
        is_enough = words is None and topn is not None and topn <= is_significant.sum()
        needed = topn and max(topn, np.count_nonzero(is_significant if is_enough else trust))
        at = np.argsort(-found.scores, kind="stable")[:needed]
        distance, usual = found.distances(shared[at])
        order = np.argsort(-distance * trust[at], kind="stable")
        is_spare = ~is_significant[at[order]] & (words is None)  # the first to go from a short list
        order = order[np.sort(np.argsort(is_spare, kind="stable")[:topn])]
        numbers = [each[order] for each in (distance, usual, distance - usual)]
        numbers += (each[at[order]] for each in (found.q, is_significant, *counts))
        names = list(map(documents.vocabulary.words.__getitem__, ids := shared[at[order]]))
        nearest = (self._shelf.vectors(g).most_similar_batch(names, topn=_NEIGHBORS) for g in pair)
        near = ([[word for word, _ in row] for row in rows] for rows in nearest)
        texts = (documents.users(g, ids, unit in ("author", "text")).tolist() for g in pair)
        shown = zip(*evidence(documents, pair, ids, found.resources), strict=True)
        rows = zip(names, *(each.tolist() for each in numbers), *near, *texts, *shown, strict=True)
        changes = Changes(Change, map(Change._make, rows))
        changes.unit, changes.regroupings = unit, regroupings
        changes.compared, changes.discoveries = len(shared), int(is_significant.sum())
        return changes

    def _shared(self, pair: list[int], words: Words | None) -> Ids:
        """The ids of those words that both groups have, in order."""
        shared: Ids = np.intersect1d(self._shelf.fit(pair[0]).words, self._shelf.fit(pair[1]).words)
        both = self._documents.describe(*pair)
        if words is not None:
            asked = {word: self._shelf.vocabulary.find(word) for word in as_words(words)}
            shared = shared[np.isin(shared, [n for n in asked.values() if n is not None])]
            if lacking := [word for word, n in asked.items() if n is None or n not in shared]:
                warn(f"left out {listed(lacking)}: a word must reach min_count in {both}")
        if not len(shared):
            raise InputError(f"{both} share {'no word' if words is None else 'none of the words'}")
        return shared

    def save(self, path: StrPath) -> None:
        """Save the vectors, and the text as word ids, which `changes` needs.

        Args:
            path: A folder that is new, is empty, or holds groups.
        """
        with write_folder(path, "groups", details := dict(self._details)) as folder:
            details |= self._shelf.write(folder)
            self._documents.write(folder)

    @classmethod
    @documented
    def load(
        cls,
        path: StrPath,
        *,
        threads: int | None = None,
        memory: Memory = None,
        workdir: StrPath | None = None,
    ) -> Groups:
        """Open saved groups.

        Args:
            path: The folder that `save` wrote.
        """
        resources = Resources.resolve(threads, memory, workdir)
        shelf = Shelf.read(folder := StoredFolder(path, "groups"))
        documents = Documents.read(folder, shelf.vocabulary, folder.details["groups"])
        return cls(documents, shelf, folder.details, resources.without(documents.memory))


def fit_groups(texts: Texts, plan: Plan, runner: Runner, most: int) -> Groups:
    if not texts.has_groups:
        example = 'Corpus.from_table(table, text="text", group="party")'
        raise SettingError(f"this corpus has no groups: give {example}, or a mapping of corpora")
    fitter = without_small_groups(texts.read(plan, runner.resources, runner.progress), most)
    return Groups(fitter.documents, *fit_study(fitter, runner, 0))
