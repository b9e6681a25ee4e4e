"""Where the stages of counting run: here, or on a cluster's workers."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol

from fastglove._native.heap import trim
from fastglove._runtime.progress import ProgressCallback
from fastglove.counts.pairs import count_pairs
from fastglove.counts.reading import ReadText, read_corpus
from fastglove.counts.word_ids import Lexicon, Thinning, WordIds
from fastglove.memory import MemoryPlan
from fastglove.settings import CountSettings
from fastglove.store.records import Stripes
from fastglove.text.corpus import Corpus
from fastglove.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from distributed import Client


class Machines(Protocol):
    """They keep the text that they have read."""

    def read(self, corpus: Corpus) -> ReadText: ...

    def count_pairs(
        self, vocabulary: Vocabulary, settings: CountSettings, thinning: Thinning
    ) -> Stripes: ...


class ThisMachine:
    def __init__(self, memory: MemoryPlan, progress: ProgressCallback | None) -> None:
        self._memory, self._progress, self._text = memory, progress, ReadText()

    def read(self, corpus: Corpus) -> ReadText:
        self._text = read_corpus(corpus, self._memory, self._progress)
        return self._text

    def count_pairs(
        self, vocabulary: Vocabulary, settings: CountSettings, thinning: Thinning
    ) -> Stripes:
        ids = WordIds.of(self._text, Lexicon.of(vocabulary), self._memory)
        self._text = ReadText()
        trim()
        stripes = count_pairs(ids, settings, thinning, self._memory, self._progress)
        trim()
        return stripes


@contextmanager
def open_machines(
    client: "Client | None", memory: MemoryPlan, progress: ProgressCallback | None
) -> Iterator[Machines]:
    if client is None:
        yield ThisMachine(memory, progress)
        return
    from fastglove.counts.cluster.machines import ClusterMachines
    from fastglove.counts.cluster.scratch import job_folder

    with job_folder(memory.resources.scratch_folder()) as folder:
        yield ClusterMachines(client, folder, memory.resources, progress)
