"""Stage one, the only pass over the text: it is kept as ids, and its words are tallied."""

import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.archives import room_to_unpack
from fastglove._io.inputs import is_unpacked_together
from fastglove._io.spool import Spool, StoredArray, fetch
from fastglove._native.dispatch import DOCUMENT_END_ID
from fastglove._native.tokens import TokenTable
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.errors import warn
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.threads import PerThread, Workers
from fastglove._runtime.words import plural
from fastglove.memory import MemoryPlan, ReadingPlan, Share
from fastglove.settings import TOKENIZERS
from fastglove.text.corpus import Corpus
from fastglove.text.packing import Block
from fastglove.text.sources import Source
from fastglove.text.tokenizers import Tokenizer
from fastglove.text.unsegmented import JUDGE_AFTER_BYTES, refuse_unsegmented, unsegmented_bytes
from fastglove.text.word_runs import BYTES_PER_TABLE_ENTRY, WordRun, store_run

_BLOCKS_PER_SHARD = 4
_MOST_GAIN = 3  # from any number of threads, while this one decompresses for them


@dataclass(slots=True)
class IdBlock:
    """A block of text as ids of its own, among which are the ends of documents and texts."""

    ids: StoredArray
    entries: StoredArray | None  # for each id, its entry in a table; None if it is that itself
    tokens: int
    ends: int
    is_short: bool = False  # whether `ids` holds only the lower 16 bits of each

    def load(self) -> NDArray[np.int32]:
        if not self.is_short:
            return fetch(self.ids, np.int32)
        # The ends are the largest numbers, so they come back as the negative ones, less the sign.
        all_but_sign = np.array([DOCUMENT_END_ID], np.int32)
        ids: NDArray[np.int32] = fetch(self.ids, np.int16) & all_but_sign
        return ids


class Tally(NamedTuple):
    """The words of some blocks, which one thread counted in one table."""

    run: WordRun
    places: StoredArray  # in the run, of each of the table's entries; -1 for one that is no word
    blocks: list[IdBlock]


@dataclass
class ReadText:
    """A corpus that has been read, and need not be read again."""

    blocks: list[IdBlock] = field(default_factory=list)
    tallies: list[Tally] = field(default_factory=list)
    runs: list[WordRun] = field(default_factory=list)
    tokens: int = 0
    too_long: int = 0
    skipped: int = 0  # empty cells of a table
    memory: int = 0  # that all of this takes


class _Scanned(NamedTuple):
    block: IdBlock | None
    size: int
    tokens: int
    too_long: int
    unsegmented: float


class _Scanner:
    """One thread's table. A full one is put away in `text`, and a new one begun."""

    def __init__(
        self, text: ReadText, tokenizer: Tokenizer, plan: ReadingPlan, spool: Spool, keep_ids: bool
    ) -> None:
        self._text, self._tokenizer, self._plan = text, tokenizer, plan
        self._spool, self._keep_ids = spool, keep_ids
        self._table, self._buffer = TokenTable(), Buffer(np.int32)
        self._blocks: list[IdBlock] = []

    def scan(self, text: Block) -> _Scanned:
        room, block = self._buffer.take(len(text)), None
        ids, entries, ends, too_long = self._tokenizer.scan(text, self._table, room)
        if self._keep_ids:
            is_short = len(entries) <= 1 << 15
            stored = self._spool.put(ids.astype(np.int16) if is_short else ids)
            block = IdBlock(stored, self._spool.put(entries), len(ids) - ends, ends, is_short)
            self._blocks.append(block)
        size = max(2 * self._table.nbytes, len(self._table) * BYTES_PER_TABLE_ENTRY)
        if size > self._plan.table_bytes:
            self.put_away()
        unsegmented = 0.0
        if self._tokenizer.needs_spaces and isinstance(text, bytes):
            unsegmented = unsegmented_bytes(text)
        return _Scanned(block, len(text), len(ids) - ends, too_long, unsegmented)

    def put_away(self) -> None:
        token_counts, forms = self._table.counts(), self._tokenizer.normalize(self._table)
        counts = np.zeros(len(self._table) + 1, np.int64)  # the last is where -1 leads
        np.add.at(counts, forms, token_counts)
        run, places = store_run(self._table, counts[:-1], self._spool)
        self._text.runs.append(run)
        if self._keep_ids:
            kept = self._spool.put(np.append(places, np.int32(-1))[forms])
            self._text.tallies.append(Tally(run, kept, self._blocks))
        self._table, self._blocks = TokenTable(), []


def read_corpus(
    corpus: Corpus,
    memory: MemoryPlan,
    progress: ProgressCallback | None = None,
    keep_ids: bool = True,
    spool: Spool | None = None,
) -> ReadText:
    unpacking, may_split = room_to_unpack(corpus.source.paths(), memory.resources, Share.UNPACKING)
    left = memory.resources.without(unpacking)
    source = corpus.source.within(left)
    memory = replace(memory, resources=left.without(left.share(source.share())))
    memory.require_reading()
    plan, tokenizer, text = memory.reading(), corpus.tokenizer(), ReadText()
    spool = spool or Spool(memory.resources, plan.stored_bytes)
    scanners = PerThread(lambda: _Scanner(text, tokenizer, plan, spool, keep_ids))

    def scan(blocks: Iterable[Block]) -> list[_Scanned]:
        results = []
        for block in blocks:
            workers.check()
            results.append(scanners.get().scan(block))
        return results

    meter = Meter(progress, "reading", source.text_bytes() if progress else None, "bytes")
    size, unsegmented = 0, 0.0
    with Workers(plan.threads) as workers:
        for results in workers.map(scan, _tasks(source, tokenizer, plan, text, may_split)):
            for result in results:
                text.blocks += [result.block] if result.block else []
                text.tokens += result.tokens
                text.too_long += result.too_long
                size, unsegmented = size + result.size, unsegmented + result.unsegmented
            if size > JUDGE_AFTER_BYTES:
                refuse_unsegmented(str(corpus), unsegmented, size)
            meter.advance(sum(result.size for result in results))
        refuse_unsegmented(str(corpus), unsegmented, size)
        workers.run(_Scanner.put_away, scanners.values())
    meter.finish()
    text.memory = spool.memory_used
    return text


def _tasks(
    source: Source, tokenizer: Tokenizer, plan: ReadingPlan, text: ReadText, may_split: bool
) -> Iterator[Iterable[Block]]:
    """A thread reads a shard by itself. A large one is read here, and handed out in blocks."""
    size, total = plan.block_bytes, source.stored_bytes()
    shards, lock = None, threading.Lock()

    def blocks_of(shard: Source) -> Iterator[Block]:
        yield from tokenizer.blocks(shard.blocks(size), size)
        with lock:
            text.skipped += shard.skipped

    if may_split and plan.threads > 1 and tokenizer.split is None and total > size:
        parts = max(2 * plan.threads, total // (_BLOCKS_PER_SHARD * size))
        shards = source.split(parts, "token" if tokenizer.segment is None else "first token")
    for shard in shards or [source]:
        blocks = blocks_of(shard)
        gain = plan.threads if any(map(is_unpacked_together, shard.paths())) else _MOST_GAIN
        if shards and shard.stored_bytes() <= 1.1 * total / min(plan.threads, gain):
            yield blocks
        else:
            yield from ([block] for block in blocks)


def warn_of_losses(corpus: Corpus, text: ReadText) -> None:
    if text.too_long:
        tokens, longest = plural(text.too_long, "token"), corpus.tokenizer().longest
        warn(f"{corpus}: dropped {tokens} longer than {longest:,} bytes")
    if text.skipped:
        warn(f"{corpus}: skipped {plural(text.skipped, 'row')} with an empty cell")
    spaced = [word for word in corpus.settings.stop_words if " " in word]
    if spaced and corpus.settings.tokenizer in TOKENIZERS:
        message = f"the stop word {spaced[0]!r:.40} holds a space, and no token does"
        warn(f"{message}: list each by itself")
