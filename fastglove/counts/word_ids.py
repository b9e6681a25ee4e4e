"""A text that has been read, as the ids of a vocabulary's words."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.spool import Spool, fetch
from fastglove._native.positions import translate
from fastglove._native.tokens import TokenTable
from fastglove._runtime.threads import Workers
from fastglove.counts.reading import IdBlock, ReadText, Tally
from fastglove.counts.word_runs import WordRun, find_words
from fastglove.memory import MemoryPlan
from fastglove.text.vocabulary import Vocabulary

Ids = NDArray[np.int32]


class Lexicon:
    """Finds the ids of `words`. Other words, and stop words, get -1."""

    def __init__(self, words: list[str], stop_words: Iterable[str] = ()) -> None:
        self.words, self._stop_words = words, tuple(stop_words)
        self._table, self._lock = TokenTable((2 * len(words) + 8).bit_length()), threading.Lock()
        entries, stopped = self._table.ids_of(words), self._table.ids_of(self._stop_words)
        self._ids = np.full(len(self._table) + 1, -1, np.int32)  # the last is where -1 leads
        self._ids[entries] = np.arange(len(words))
        self._ids[[*stopped, -1]] = -1

    @classmethod
    def of(cls, vocabulary: Vocabulary) -> "Lexicon":
        return cls(vocabulary.words, vocabulary.text.stop_words if vocabulary.text else ())

    def __reduce__(self) -> tuple[Any, ...]:
        return Lexicon, (self.words, self._stop_words)

    def find(self, run: WordRun, counts: NDArray[np.int64]) -> Ids:
        """The id of each of the run's words, whose counts are added to `counts`."""
        ids = self._ids[find_words(run, self._table)]
        found = np.flatnonzero(ids >= 0)
        more = fetch(run.counts, np.int64)[found]
        with self._lock:
            counts[ids[found]] += more
        return ids


class Thinning(NamedTuple):
    keep_chances: NDArray[np.float32] | None = None  # for each word
    seed: int = 0
    first_token: int = 0  # of a shard, in the whole corpus


@dataclass
class WordIds:
    blocks: list[IdBlock]  # whose entries are word ids
    counts: NDArray[np.int64]  # of each word
    memory: int

    @classmethod
    def of(cls, text: ReadText, lexicon: Lexicon, memory: MemoryPlan) -> "WordIds":
        plan, counts = memory.reading(), np.zeros(len(lexicon.words), np.int64)
        spool, translated = Spool(memory.resources, plan.stored_bytes // 4), {}

        def look_up(tally: Tally) -> None:
            ids = np.append(lexicon.find(tally.run, counts), np.int32(-1))
            ids = ids[fetch(tally.places, np.int32)]
            for block in tally.blocks:
                entries = spool.put(ids[fetch(block.entries, np.int32)])
                translated[id(block)] = replace(block, entries=entries)

        with Workers(plan.threads) as workers:
            workers.run(look_up, text.tallies)
        blocks = [translated[id(block)] for block in text.blocks]
        return cls(blocks, counts, text.memory + spool.memory_used)

    @property
    def ends(self) -> int:
        return sum(block.ends for block in self.blocks)

    def take(self, workers: Workers, thinning: Thinning, keep_texts: bool = False) -> Iterator[Ids]:
        """Word ids and ends, block by block. Each block is let go, so this works only once."""
        chances, seed, first_token = thinning

        def load(numbered: tuple[int, IdBlock]) -> Ids:
            first, block = numbered
            ids, entries = fetch(block.ids, np.int32), fetch(block.entries, np.int32)
            return ids[: translate(ids, entries, chances, first, seed, keep_texts)]

        firsts = list(accumulate((block.tokens for block in self.blocks), initial=first_token))
        self.blocks.reverse()
        return workers.map(load, ((first, self.blocks.pop()) for first in firsts[:-1]))
