"""The one pass over a study's text: a corpus, a table with groups, or a corpus for each group."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from fastglove._io.spool import Spool
from fastglove._native.dispatch import DOCUMENT_END_ID, TEXT_END_ID
from fastglove._native.heap import trim
from fastglove._runtime.errors import InputError, SettingError, warn
from fastglove._runtime.progress import ProgressCallback
from fastglove._runtime.resources import Resources
from fastglove._runtime.threads import Workers
from fastglove._runtime.words import as_items, plural
from fastglove.counts.machines import SeveralCorpora
from fastglove.memory import BYTES_PER_WORD, Share
from fastglove.settings import differences
from fastglove.studies.documents import BYTES_PER_DOCUMENT, Documents, Name, place_of
from fastglove.studies.fitting import Fitter
from fastglove.text.corpus import as_corpus, with_source
from fastglove.text.lexicon import Ids, Lexicon
from fastglove.text.sources import Source
from fastglove.text.vocabulary import Vocabulary
from fastglove.training.plan import Plan


class Texts:
    """What a study was given. Nothing is read until `read`."""

    def __init__(self, source: Any, only: Iterable[Name] | None = None) -> None:
        self._only = None if only is None else list(as_items(only, "a list of groups"))
        if self._only is not None and not self._only:
            raise SettingError("groups is empty: name some, or leave it out to take them all")
        self._names: list[Name] | None = None
        if isinstance(source, Mapping):
            keys = self._chosen(list(source))
            self._names = [key if type(key) is int else str(key) for key in keys]
        corpora = list(map(as_corpus, [source] if self._names is None else map(source.get, keys)))
        pairs = [corpus.source.with_labels() for corpus in corpora]
        self._parts = [
            with_source(corpus, pair[0]) for corpus, pair in zip(corpora, pairs, strict=True)
        ]
        self._labels = [labels for _, labels in pairs]
        if self._names is not None:
            self._check_alike(self._names)
        self.has_groups = self._names is not None or "group" in self._labels[0]
        if only is not None and not self.has_groups:
            raise SettingError(f"{corpora[0]} has no groups to choose from")

    def read(self, plan: Plan, resources: Resources, progress: ProgressCallback | None) -> Fitter:
        first, memory = self._parts[0], plan.memory(resources)
        job = plan.count_job(with_source(first, _Whole(first.source)) if self._names else first)
        parts = [with_source(job.corpus, part.source) for part in self._parts]
        machine = SeveralCorpora(parts, memory, progress)
        vocabulary = job.read_and_choose(machine, memory)
        memory.reserve(vocabulary.words)
        ids, sizes = machine.word_ids(Lexicon(vocabulary.words, vocabulary.text)), machine.sizes
        del machine
        with Workers(1) as workers:
            documents, places = _keep(ids.take(workers, whole=True), vocabulary, resources)
        trim()
        if "author" in self._labels[0]:  # a row without one is its own
            rows, seen = [row for each in self._labels for row in each["author"]], dict[Any, int]()
            authors = [seen.setdefault(author or n, n) for n, author in enumerate(rows)]
            documents.authors = np.array(authors, np.int32)[documents.texts]
        if self._names is not None:
            documents.groups = np.cumsum(sizes).searchsorted(places, "right").astype(np.int32)
            documents.texts += documents.groups  # lists of tokens have no ends of texts
            documents.names = self._names
        elif self.has_groups:
            documents = self._labelled(documents, self._labels[0]["group"])
        return Fitter(documents, job.settings, plan)

    def _labelled(self, documents: Documents, labels: list[str | None]) -> Documents:
        found = _in_order([label for label in dict.fromkeys(labels) if label is not None])
        if not found:
            raise InputError(f"{self._parts[0]}: the column of groups is empty")
        if blank := labels.count(None):
            warn(f"{self._parts[0]}: skipped {plural(blank, 'row')} without a group")
        names: list[Name] = self._chosen(found)
        numbers: dict[Any, int] = {name: number for number, name in enumerate(names)}
        by_text = np.fromiter((numbers.get(label, -1) for label in labels), np.int32, len(labels))
        return replace(documents, groups=by_text[documents.texts], names=names)

    def _check_alike(self, names: list[Name]) -> None:
        if not names:
            raise InputError("there are no groups: the mapping is empty")
        if len(set(map(str, names))) < len(names):
            raise InputError("two groups have names that are spelled alike")
        ways = [vars(p.settings) | {"baskets": p.source.holds_baskets} for p in self._parts]
        for name, way, part, labels in zip(names, ways, self._parts, self._labels, strict=True):
            way |= {"phrase finding": part.finds_phrases, "authors": "author" in labels}
            if found := "; ".join(differences(way, ways[0])):
                problem = f"{name!r} has {found} as in {names[0]!r}"
                raise SettingError(f"groups must be read alike, but {problem}")

    def _chosen(self, names: list[Any]) -> list[Any]:
        places = dict.fromkeys(place_of(name, names) for name in self._only or ())
        return [names[place] for place in places] or names


class _Whole(Source):
    """Stands for the corpora of all the groups, in messages and in the choice of a window."""

    def __init__(self, first: Source) -> None:
        self.is_tokenized, self.holds_baskets = first.is_tokenized, first.holds_baskets

    def __str__(self) -> str:
        return "the groups' text"


def _keep(blocks: Iterator[Ids], words: Vocabulary, resources: Resources) -> tuple[Documents, Any]:
    """The documents that are not empty, as one group, and where each one ended in `blocks`."""
    spool, kept = Spool(resources, resources.share(Share.DOCUMENTS)), []
    starts, places, texts = [np.zeros(1, np.int64)], [], []
    seen = stored = texts_seen = found = 0
    was_end = True
    for ids in filter(len, blocks):
        is_end, text_ends = ids >= TEXT_END_ID, np.flatnonzero(ids == TEXT_END_ID)
        is_spare = is_end & np.append(was_end, is_end[:-1])
        ends = np.flatnonzero(is_end & ~is_spare)
        places.append(seen + ends)
        texts.append((texts_seen + text_ends.searchsorted(ends)).astype(np.int32))
        seen, texts_seen, was_end = seen + len(ids), texts_seen + len(text_ends), bool(is_end[-1])
        ids[ends] = DOCUMENT_END_ID
        ids = ids[~is_spare]
        starts.append(stored + 1 + np.flatnonzero(ids == DOCUMENT_END_ID))
        kept.append(spool.put(ids))
        stored, found = stored + len(ids), found + len(ends)
        what = f"an index of {found:,} documents or more"
        resources.require(2 * found * BYTES_PER_DOCUMENT, what)
    held = spool.memory_used + found * BYTES_PER_DOCUMENT + len(words) * BYTES_PER_WORD
    index = np.concatenate(starts), np.concatenate(texts), np.zeros(found, np.int32)
    return Documents(words, kept, *index, [], held), np.concatenate(places)


def _in_order(names: list[str]) -> list[str]:
    """Numbers, dates and the like are sorted. Other names stay as they first came."""
    if all(re.fullmatch(r"-?\d+(\.\d+)?", name) for name in names):
        return sorted(names, key=float)
    if all(name[0].isdecimal() for name in names):
        return sorted(names, key=lambda name: re.sub(r"\d+", lambda n: n[0].zfill(20), name))
    return names
