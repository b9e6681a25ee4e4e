"""Where the stages of counting run: here, or on a cluster's workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Protocol

import numpy as np
from numpy.typing import NDArray
lazy import distributed

from fastglove._io.spool import Spool
from fastglove._native.heap import trim
from fastglove._runtime.progress import ProgressCallback
from fastglove.counts.pairs import count_pairs
from fastglove.counts.reading import ReadText, read_corpus
from fastglove.counts.word_ids import Thinning, WordIds
from fastglove.memory import MemoryPlan
from fastglove.settings import CountSettings
from fastglove.store.records import RecordStore
from fastglove.text.corpus import Corpus
from fastglove.text.lexicon import Lexicon
lazy from fastglove.counts.cluster.job import open_job
lazy from fastglove.counts.cluster.machines import ClusterMachines

type Client = distributed.Client  # an alias, so that reading a signature does not import Dask


class Machines(Protocol):
    """They keep the text that they have read."""

    def read(self, corpus: Corpus) -> ReadText: ...

    def tally(self, lexicon: Lexicon) -> NDArray[np.int64]:
        """How often each of its words occurs, once its phrases are joined."""

    def count_pairs(
        self,
        lexicon: Lexicon,
        counts: NDArray[np.int64],
        settings: CountSettings,
        thinning: Thinning,
        is_last: bool = True,
    ) -> RecordStore:
        """After the last count, the text is let go."""


class ThisMachine:
    def __init__(
        self, memory: MemoryPlan, progress: ProgressCallback | None, keep_ids: bool = True
    ) -> None:
        self._keep_ids = keep_ids
        self._memory, self._progress, self._text = memory, progress, ReadText()
        self._latest: tuple[Lexicon, WordIds] | None = None

    def read(self, corpus: Corpus) -> ReadText:
        self._text = read_corpus(corpus, self._memory, self._progress, self._keep_ids)
        return self._text

    def word_ids(self, lexicon: Lexicon) -> WordIds:
        if self._latest is None or self._latest[0] is not lexicon:
            self._latest = None  # first, so that two are never held
            self._latest = lexicon, WordIds.of(self._text, lexicon, self._memory)
        return self._latest[1]

    def tally(self, lexicon: Lexicon) -> NDArray[np.int64]:
        if lexicon.breaks:  # its pairs are counted next
            return self.word_ids(lexicon).counts
        self._latest = None
        return WordIds.of(self._text, lexicon, self._memory, keep=False).counts

    def count_pairs(
        self,
        lexicon: Lexicon,
        counts: NDArray[np.int64],
        settings: CountSettings,
        thinning: Thinning,
        is_last: bool = True,
    ) -> RecordStore:
        ids, self._latest = self.word_ids(lexicon), None
        if is_last:
            memory, progress, self._text = self._memory, self._progress, ReadText()
        else:
            memory, progress = self._memory.interim(self._text.memory), None
        if is_tight := memory.is_tight(ids.memory):
            trim()
        store = count_pairs(ids, settings, thinning, memory, progress)
        if is_tight:
            trim()
        return store


class SeveralCorpora(ThisMachine):
    """Reads several corpora as one, and notes how many ids each gave."""

    def __init__(
        self, parts: list[Corpus], memory: MemoryPlan, progress: ProgressCallback | None
    ) -> None:
        super().__init__(memory, progress)
        self._parts = parts
        self.sizes: list[int] = []

    def read(self, corpus: Corpus) -> ReadText:
        spool = Spool(self._memory.resources, self._memory.reading().stored_bytes)
        whole = self._text
        for part in self._parts:
            text = read_corpus(part, self._memory, self._progress, spool=spool)
            self.sizes.append(sum(block.tokens + block.ends for block in text.blocks))
            for name, value in vars(text).items():  # lists and totals
                setattr(whole, name, getattr(whole, name) + value)
        whole.memory = spool.memory_used
        return whole


@contextmanager
def open_machines(
    client: Client | None, memory: MemoryPlan, progress: ProgressCallback | None
) -> Iterator[Machines]:
    if client is None:
        yield ThisMachine(memory, progress)
        return
    with open_job(memory.resources) as job:
        yield ClusterMachines(client, job, memory.resources, progress)
