"""Adding saved counts."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import asdict, replace
from itertools import chain
from numbers import Real

import numpy as np

from fastglove._io.spool import Spool
from fastglove._runtime.checks import whole_number
from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.progress import ProgressCallback
from fastglove._runtime.resources import Memory, Resources, StrPath
from fastglove._runtime.words import as_items
from fastglove.algebra import Indices
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.memory import BYTES_PER_WORD, RECORD_BYTES, Share
from fastglove.settings import differences, documented
from fastglove.store.combining import FLOATS, Spills, combine_stripes
from fastglove.store.records import RecordStore
from fastglove.store.renumbering import Part, add_renumbered
from fastglove.text.vocabulary import Vocabulary

_MUST_MATCH = ("window", "symmetric", "weighting", "subsample")
_HEAVIEST = 1e6  # so that the words' counts stay within 64 bits


@documented
def merge(
    sources: Iterable[Cooccurrences | StrPath],
    weights: Iterable[float] | None = None,
    *,
    min_count: int = 0,
    threads: int | None = None,
    memory: Memory = None,
    workdir: StrPath | None = None,
    progress: ProgressCallback | None = None,
) -> Cooccurrences:
    """The sum of counts that were made with the same settings, over all their words.

    Args:
        sources: Any iterable of counts, or of their folders.
        weights: A positive factor for each, such as 0.9 to let old text fade.
        min_count: Leave out words that are rarer in the sum.
    """
    if isinstance(sources, str | os.PathLike | Cooccurrences):
        raise InputError("merge takes a list of counts")
    resources = Resources.resolve(threads, memory, workdir)
    min_count = whole_number("min_count", min_count, 0)
    # One at a time, so that thousands of inputs keep few files open.
    inputs = _opened(sources, weights)
    if (head := next(inputs, None)) is None:
        raise InputError("there are no counts to merge")
    first_name, first, _ = head
    geometry, union = first.store.geometry, _Union(first.vocabulary, resources)
    alike, largest = Spills(geometry, FLOATS, union.leaves()), 0
    others, aside = list[Part](), Spool(resources, resources.share(Share.SET_ASIDE))
    for name, counts, weight in chain([head], inputs):
        _check_match(counts, name, first, first_name)
        ids = union.add(counts.vocabulary, weight)
        if weight == 1 and counts.words == first.words:  # their records add up as they lie
            alike.add(counts.store.stripes)
            largest = max(largest, len(counts.store))
        else:
            others.append(Part(counts.store.kept_in(aside), ids, weight))
    vocabulary, places = union.ranked(min_count)
    resources = union.leaves().without(aside.memory_used)
    if (runs := alike.runs()) and not others and vocabulary.words == first.words:
        allowance = resources.share(Share.MERGED)
        if (on_disk := largest * RECORD_BYTES - allowance) > 0:
            resources.require_disk(on_disk, "merging")
        stripes = combine_stripes(runs, geometry, FLOATS, resources, allowance, progress)
        return Cooccurrences(vocabulary, replace(first.store, stripes=stripes), first.settings)
    own = np.arange(len(first.words), dtype=np.int32)
    others += [Part(RecordStore(geometry, first.store.symmetric, run), own, 1) for run in runs]
    parts = [part._replace(ids=places[part.ids]) for part in others]
    store = add_renumbered(parts, len(vocabulary), resources, progress)
    return Cooccurrences(vocabulary, store, first.settings)


class _Union:
    """All the words so far, in the order that they came, with their weighed counts."""

    def __init__(self, first: Vocabulary, resources: Resources) -> None:
        self._first, self._resources = first, resources
        self._ids: dict[str, int] = {}
        self._counts, self._are_known = np.zeros(0), True
        self._is_first = True  # whether every input has just the first one's words

    def leaves(self) -> Resources:
        words = max(len(self._first), len(self._ids))
        self._resources.require(3 * words * BYTES_PER_WORD, f"merging counts of {words:,} words")
        return self._resources.without(2 * words * BYTES_PER_WORD)

    def add(self, vocabulary: Vocabulary, weight: float) -> Indices:
        known = self._ids
        ids = np.array([known.setdefault(word, len(known)) for word in vocabulary.words], np.int32)
        self.leaves()
        self._is_first &= vocabulary.words == self._first.words
        self._counts = np.pad(self._counts, (0, len(known) - len(self._counts)))
        if vocabulary.counts is None:
            self._are_known = False
        else:
            self._counts[ids] += weight * vocabulary.counts
        return ids

    def ranked(self, min_count: int) -> tuple[Vocabulary, Indices]:
        """The sum's vocabulary, and each word's id in it or -1."""
        words, counts = list(self._ids), np.maximum(np.rint(self._counts), self._counts > 0)
        if min_count and not self._are_known:
            raise InputError("min_count needs the words' counts, which an input lacks")
        kept = np.flatnonzero(counts >= min_count)
        if not len(kept):
            raise InputError(f"no word reaches min_count {min_count}: lower min_count")
        if self._are_known and not self._is_first:
            kept = kept[np.argsort(-counts[kept], kind="stable")]
        places = np.full(len(words), -1, np.int32)
        places[kept] = np.arange(len(kept))
        chosen = [words[at] for at in kept.tolist()]
        totals = counts[kept] if self._are_known else None
        return Vocabulary(chosen, totals, self._first.text), places


def _opened(
    sources: Iterable[Cooccurrences | StrPath], weights: Iterable[float] | None
) -> Iterator[tuple[str, Cooccurrences, float]]:
    factors = None if weights is None else list(as_items(weights, "a list of weights"))
    for factor in factors or ():
        if not (isinstance(factor, Real) and 0 < float(factor) <= _HEAVIEST):
            raise SettingError(f"weights must be above 0 and at most 1e6, not {factor!r}")
    number = 0
    for number, source in enumerate(sources, 1):
        if factors is not None and number > len(factors):
            raise SettingError(f"there are {len(factors)} weights, but more counts")
        weight = 1.0 if factors is None else float(factors[number - 1])
        if isinstance(source, Cooccurrences):
            yield f"input {number}", source, weight
        else:
            yield os.fspath(source), Cooccurrences.load(source), weight
    if factors is not None and number < len(factors):
        raise SettingError(f"there are {len(factors)} weights, but only {number} counts")


def _check_match(counts: Cooccurrences, name: str, first: Cooccurrences, first_name: str) -> None:
    def made_with(counts: Cooccurrences) -> dict[str, object]:
        settings, text = counts.settings, counts.vocabulary.text
        made = {key: getattr(settings, key) for key in _MUST_MATCH if settings}
        return made | (asdict(text) if text else {}) | {"symmetric": counts.store.symmetric}

    if found := differences(made_with(counts), made_with(first)):
        raise SettingError(
            f"{name} cannot be added to {first_name}: it was counted with {'; '.join(found)}. "
            "Count every piece with the same settings"
        )
