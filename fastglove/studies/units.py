"""What is taken to be independent, and so is drawn whole: authors, texts, runs or documents."""

import math
from collections.abc import Sequence

import numpy as np

from fastglove import tuning
from fastglove._runtime.buffers import Floats
from fastglove._runtime.checks import one_of
from fastglove._runtime.errors import InputError, SettingError, warn
from fastglove._runtime.words import plural
from fastglove.settings import FALSE_DISCOVERY_RATE, UNITS
from fastglove.studies.documents import Documents, Numbers

_ENOUGH_TEXTS = 20
_FEWEST, _FEWEST_DOCUMENTS = 4, 10  # in a group
_MOST_TEXTS, _BUNDLES = 500, 100
_REMEDY = 'unit="run" takes them apart, but cannot speak for others like them'


def choose_unit(documents: Documents, groups: Sequence[int], unit: str | None, mix: bool) -> str:
    """The widest that is known. With `mix`, two groups may show that documents are independent."""
    if unit == "author" and documents.authors is None:
        raise SettingError('unit "author" needs a table with a column of them: give author=')
    if unit is not None or documents.authors is not None:
        return "author" if unit is None else one_of("unit", unit, UNITS)
    texts = [_numbered(documents, group, "text").max(initial=-1) + 1 for group in groups]
    if sum(texts) >= _ENOUGH_TEXTS and min(texts) >= _FEWEST:
        return "text"
    return "document" if mix and _are_mixed(documents, groups) else "run"


def shortage(documents: Documents, group: int, unit: str, purpose: str) -> str:
    """Why this group's units are too few, if they are."""
    count, least, remedy = _numbered(documents, group, unit).max(initial=-1) + 1, _FEWEST, _REMEDY
    if unit in ("run", "document"):
        unit, least, remedy = "document", _FEWEST_DOCUMENTS, 'documents="line" makes one a line'
    has = f"{documents.describe(group)} has {plural(int(count), unit)}"
    return f"{has}, and {purpose} takes at least {least}; {remedy}" * int(count < least)


def number_units(documents: Documents, groups: Sequence[int], unit: str) -> list[Numbers]:
    """For each group, the unit of each of its documents, from 0. Runs are as long in them all."""
    if unit != "run":
        return [_numbered(documents, group, unit) for group in groups]
    for count in tuning.RUNS:
        runs = _bundled(documents, groups, "document", count)
        if (overlap := _overlap(documents, groups, runs)) <= tuning.RUN_OVERLAP:
            break
    if overlap > tuning.WORST_OVERLAP:
        problem = f"{documents.describe(*groups)}: too little text for independent runs"
        warn(f"{problem}, so chance may pass for a finding")
    return runs


def regroup(
    documents: Documents, pair: Sequence[int], unit: str, count: int, seed: int
) -> tuple[Numbers, Floats, bool]:
    """Each document's unit; each unit's side, as the groups are and in `count` regroupings; and
    whether the units are runs. An author in both groups only swaps sides with itself."""
    if problem := max(shortage(documents, group, unit, "regrouping") for group in pair):
        raise InputError(problem)
    parts = number_units(documents, pair, unit)
    total = sum(counts := [int(part.max()) + 1 for part in parts])
    if unit == "document":  # far apart ones are dealt together, which costs less and loses nothing
        each = max(1, min(total // _BUNDLES, min(counts) // _FEWEST_DOCUMENTS))
        parts = [part % (len(part) // each) for part in parts]
    elif unit == "text" and total > _MOST_TEXTS:  # so many are often pieces of longer ones
        parts, unit = _bundled(documents, pair, unit, tuning.RUNS[0]), "run"
    first, second = (int(part.max()) + 1 for part in parts)
    units, strata = np.full(len(documents.groups), -1), np.full(first + second, -1)
    members = [documents.members(group) for group in pair]
    units[members[0]], units[members[1]] = parts[0], first + parts[1]
    both = np.empty(0)
    if unit == "author" and documents.authors is not None:
        names = np.concatenate([np.unique(documents.authors[each]) for each in members])
        both = np.intersect1d(names[:first], names[first:])
        strata = np.where(np.isin(names, both), names, -1)
    # A regrouping and its mirror image are one.
    ways = 2 ** len(both) * math.comb(first + second - 2 * len(both), first - len(both))
    if (ways := ways // (1 + (first == second))) < tuning.CHANCE_MARGIN / FALSE_DISCOVERY_RATE:
        problem = f"{first} and {second} {unit}s can be regrouped in only {ways} ways"
        raise InputError(f"{problem}: too few for any word to be significant; {_REMEDY}")
    random, order = np.random.default_rng(seed), np.argsort(strata, kind="stable")
    sides = np.zeros((first + second, count + 1), np.float32)
    sides[:first, 0] = 1
    for number in range(1, count + 1):
        sides[order, number] = np.lexsort((random.random(len(order)), strata)) < first
    return units, sides, unit == "run"


def _numbered(documents: Documents, group: int, unit: str) -> Numbers:
    members = documents.members(group)
    owners = {"author": documents.authors, "text": documents.texts}.get(unit)
    return np.unique(members if owners is None else owners[members], return_inverse=True)[1]


def _bundled(documents: Documents, groups: Sequence[int], unit: str, count: int) -> list[Numbers]:
    """Consecutive units, joined into about `count` runs of one length."""
    sizes, runs = list(map(documents.size, groups)), []
    length = min(sum(sizes) / count, min(sizes) / _FEWEST)
    for group, size in zip(groups, sizes, strict=True):
        own = _numbered(documents, group, unit)
        tokens = np.bincount(own, documents.tokens(documents.members(group)))
        places = (tokens.cumsum() - tokens / 2) * round(size / length) // size
        runs.append(np.unique(places, return_inverse=True)[1][own])
    return runs


def _are_mixed(documents: Documents, pair: Sequence[int]) -> bool:
    """Whether words fall to the two groups as evenly as if each document had been dealt alone."""
    words = np.flatnonzero(documents.counts(*pair)).astype(np.int32)
    a, b = (documents.users(group, words) for group in pair)
    share = a.sum() / (both := a + b).sum()
    squares = (a - share * both) ** 2 / (both * share * (1 - share))
    return bool(squares.clip(max=16).mean() <= 1 + 4 * math.sqrt(2 / len(words)))


def _overlap(documents: Documents, groups: Sequence[int], runs: list[Numbers]) -> float:
    """How often a rare word's next run is the very next, beyond what chance surely gives."""
    pairs = beside = expected = 0.0
    for group, own in zip(groups, runs, strict=True):
        times, again = np.zeros((2, len(documents.vocabulary)), np.int64)
        was_used, count = times > 0, int(own[-1]) + 1
        for run in np.split(documents.members(group), np.flatnonzero(np.diff(own)) + 1):
            is_used = documents.tally(run) > 0
            times, again, was_used = times + is_used, again + (is_used & was_used), is_used
        rare = times[is_rare := (times > 0) & (times <= max(2, count // 4))]
        pairs, beside = pairs + (rare - 1).sum(), beside + again[is_rare].sum()
        expected += int(rare @ (rare - 1)) / count
    return (beside - expected - 3 * math.sqrt(expected)) / max(pairs - expected, 1)
