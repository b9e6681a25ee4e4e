"""A text's documents as word ids, with the long ones cut up, to be read back in any order."""

from collections.abc import Iterable, Iterator

import numpy as np

from fastglove import tuning
from fastglove._io.spool import Spool, StoredArray, fetch
from fastglove._native.dispatch import DOCUMENT_END_ID
from fastglove._native.passages import Cutter
from fastglove.memory import PAGE_IDS, PILE_PAGES
from fastglove.text.lexicon import Ids

_BYTES_PER_PAGE = 300


class Passages:
    """They are kept in pages, whose bounds follow neither the blocks nor the budget.

    With `whole_texts`, a string or a row is one document, whatever lines or paragraphs it has.
    """

    def __init__(self, blocks: Iterable[Ids], words: int, whole_texts: bool, spool: Spool) -> None:
        cutter, ids = Cutter(words, tuning.LONGEST_PASSAGE, whole_texts), np.empty(0, np.int32)
        self._pages: list[StoredArray] = []
        for block in blocks:
            ids = np.concatenate([ids, cutter.cut(block)])
            while len(ends := np.flatnonzero(ids[PAGE_IDS : 2 * PAGE_IDS] == DOCUMENT_END_ID)):
                page, ids = np.split(ids, [PAGE_IDS + ends[0] + 1])
                self._pages.append(spool.put(page))
        if len(ids):
            self._pages.append(spool.put(ids))
        self.count, self.size = cutter.passages, sum(map(len, self._pages))
        self.spread = np.asarray(cutter.spread)  # how many of them hold each word
        self.memory = spool.memory_used + _BYTES_PER_PAGE * len(self._pages) + self.spread.nbytes

    def piles(self, random: np.random.Generator) -> Iterator[Ids]:
        """All of them once, some random pages at a time. An end follows each passage."""
        order = random.permutation(len(self._pages))
        for pages in np.array_split(order, -(-len(order) // PILE_PAGES)):
            yield np.concatenate([fetch(self._pages[n], np.int32) for n in pages])
