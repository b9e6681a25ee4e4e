"""A text that has been read, as the ids of a vocabulary's words."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.spool import Spool, fetch
from fastglove._native.dispatch import DOCUMENT_END_ID
from fastglove._native.phrases import add_counts
from fastglove._native.positions import translate
from fastglove._runtime.threads import PerThread, Workers
from fastglove.counts.reading import IdBlock, ReadText, Tally
from fastglove.memory import MemoryPlan, Share
from fastglove.text.lexicon import Ids, Lexicon
from fastglove.text.word_runs import WordRun, find_words

_adding = threading.Lock()


def look_up(run: WordRun, lexicon: Lexicon, counts: NDArray[np.int64]) -> Ids:
    """The id of each of the run's words, or -1. Unless they are interim ids, `counts` gain."""
    ids = lexicon.ids_of(find_words(run, lexicon.table))
    if not lexicon.needs_joining:
        found = np.flatnonzero(ids >= 0)
        more = fetch(run.counts, np.int64)[found]
        with _adding:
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
    def of(cls, text: ReadText, lexicon: Lexicon, memory: MemoryPlan, keep: bool = True) -> WordIds:
        """Without `keep`, only the counts are of use."""
        plan, counts = memory.reading(), np.zeros(len(lexicon.words), np.int64)
        spool, translated = Spool(memory.resources, memory.resources.share(Share.ENTRIES)), {}

        def translate_entries(tally: Tally) -> None:
            ids = np.append(look_up(tally.run, lexicon, counts), np.int32(-1))
            ids = ids[fetch(tally.places, np.int32)]
            for block in tally.blocks:
                assert block.entries is not None
                entries = spool.put(ids[fetch(block.entries, np.int32)])
                translated[id(block)] = replace(block, entries=entries)

        with Workers(plan.threads) as workers:
            workers.run(translate_entries, text.tallies)
            blocks = [translated[id(block)] for block in text.blocks]
            ids = cls(blocks, counts, text.memory + spool.memory_used)
            return ids._joined(lexicon, memory, workers, keep) if lexicon.needs_joining else ids

    def _joined(
        self, lexicon: Lexicon, memory: MemoryPlan, workers: Workers, keep: bool
    ) -> WordIds:
        spool = Spool(memory.resources, memory.reading().stored_bytes)
        counts = PerThread(lambda: np.zeros_like(self.counts))

        def join(ids: Ids) -> IdBlock:
            ends = add_counts(lexicon.join(ids), counts.get())
            return IdBlock(spool.put(ids if keep else ids[:0]), None, len(ids) - ends, ends)

        blocks = list(workers.map(join, lexicon.between_phrases(self.take(workers, whole=True))))
        return WordIds(blocks, sum(counts.values(), self.counts), self.memory + spool.memory_used)

    def document_sizes(self, workers: Workers) -> tuple[int, float]:
        """The words in the longest document, and in that of the average word."""
        longest, squares, open_size = 0, 0.0, 0
        for ids in chain(self.copy().take(workers), [np.array([DOCUMENT_END_ID], np.int32)]):
            ends = np.flatnonzero(ids == DOCUMENT_END_ID)
            sizes = np.diff(ends, prepend=-1 - open_size) - 1
            open_size = len(ids) - int(ends[-1]) - 1 if len(ends) else open_size + len(ids)
            longest = max(longest, int(sizes.max(initial=0)))
            squares += float(np.square(sizes, dtype=float).sum())
        return longest, squares / max(1, int(self.counts.sum()))

    def copy(self) -> WordIds:
        """To take from, while these stay."""
        return replace(self, blocks=self.blocks[:])

    @property
    def ends(self) -> int:
        return sum(block.ends for block in self.blocks)

    def take(
        self, workers: Workers, thinning: Thinning | None = None, whole: bool = False
    ) -> Iterator[Ids]:
        """Word ids and ends, block by block. Each block is let go, so this works only once.

        With `whole`, the ends of texts stay apart, and a token that is no word stays as -1.
        """
        chances, seed, first_token = thinning or Thinning()

        def load(numbered: tuple[int, IdBlock]) -> Ids:
            first, block = numbered
            ids = block.load()
            entries = None if block.entries is None else fetch(block.entries, np.int32)
            return ids[: translate(ids, entries, chances, first, seed, whole)]

        firsts = list(accumulate((block.tokens for block in self.blocks), initial=first_token))
        self.blocks.reverse()
        return workers.map(load, ((first, self.blocks.pop()) for first in firsts[:-1]))
