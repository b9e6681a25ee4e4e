"""Stage one, the only pass over the text: it is kept as ids, and its words are tallied."""

import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._io.spool import Spool, StoredArray
from fastglove._native.tokens import TokenTable
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.errors import FastGloveWarning
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.threads import PerThread, Workers, spans
from fastglove.counts.word_runs import WordRun, store_run
from fastglove.memory import BYTES_PER_TABLE_ENTRY, MemoryPlan, ReadingPlan
from fastglove.text.corpus import Corpus
from fastglove.text.tokenizers import Tokenizer
from fastglove.text.unsegmented import JUDGE_AFTER_BYTES, refuse_unsegmented, unsegmented_bytes

_TOKENS_AT_ONCE = 1 << 14
_BLOCKS_PER_SHARD = 4


@dataclass(slots=True)
class IdBlock:
    """A block of text as ids of its own, among which are the ends of documents and texts."""

    ids: StoredArray
    entries: StoredArray  # for each id, its entry in a table
    tokens: int
    ends: int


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

    def scan(self, text: bytes) -> _Scanned:
        table, ids, ends, too_long = self._tokenizer.scan(text, self._buffer.take(len(text)))
        entries, block = np.empty(len(table), np.int32), None
        self._table.absorb(table, entries)
        if self._keep_ids:
            block = IdBlock(self._spool.put(ids), self._spool.put(entries), len(ids) - ends, ends)
            self._blocks.append(block)
        size = max(2 * self._table.nbytes, len(self._table) * BYTES_PER_TABLE_ENTRY)
        if size > self._plan.table_bytes:
            self.put_away()
        unsegmented = unsegmented_bytes(text) if self._tokenizer.needs_spaces else 0
        return _Scanned(block, len(text), len(ids) - ends, too_long, unsegmented)

    def put_away(self) -> None:
        spelled_as, counts = _respell(self._table, self._tokenizer)
        run, places = store_run(self._table, counts, self._spool)
        self._text.runs.append(run)
        if self._keep_ids:
            kept = self._spool.put(np.append(places, np.int32(-1))[spelled_as])
            self._text.tallies.append(Tally(run, kept, self._blocks))
        self._table, self._blocks = TokenTable(), []


def read_corpus(
    corpus: Corpus,
    memory: MemoryPlan,
    progress: ProgressCallback | None = None,
    keep_ids: bool = True,
    spool: Spool | None = None,
) -> ReadText:
    memory.require_reading()
    plan, tokenizer, text = memory.reading(), corpus.tokenizer(), ReadText()
    spool = spool or Spool(memory.resources, plan.stored_bytes)
    scanners = PerThread(lambda: _Scanner(text, tokenizer, plan, spool, keep_ids))

    def scan(blocks: Iterable[bytes]) -> list[_Scanned]:
        results = []
        for block in blocks:
            workers.check()
            results.append(scanners.get().scan(block))
        return results

    meter = Meter(progress, "reading", corpus.source.text_bytes(), "bytes")
    size, unsegmented = 0, 0.0
    with Workers(plan.threads) as workers:
        for results in workers.map(scan, _tasks(corpus, tokenizer, plan)):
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


def _tasks(corpus: Corpus, tokenizer: Tokenizer, plan: ReadingPlan) -> Iterator[Iterable[bytes]]:
    """A thread reads a small shard by itself. Any other is read here, and handed out in blocks."""
    source, size, total = corpus.source, plan.block_bytes, corpus.source.stored_bytes()
    shards = None
    if plan.threads > 1 and tokenizer.split is None and total > size:
        shards = source.split(max(2 * plan.threads, total // (_BLOCKS_PER_SHARD * size)), "line")
    for shard in shards or [source]:
        blocks = tokenizer.blocks(shard.blocks(size), size)
        if shards and shard.stored_bytes() <= 1.1 * total / plan.threads:
            yield blocks
        else:
            yield from ([block] for block in blocks)


def _respell(
    table: TokenTable, tokenizer: Tokenizer
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The id of each token's proper spelling (-1 to drop it), and the count of each spelling."""
    token_counts, wanted = table.counts(), np.zeros(256, np.uint8)
    wanted[list(tokenizer.respelled_bytes)] = 1
    flags, spelled_as = np.empty(len(table), np.uint8), np.arange(len(table), dtype=np.int32)
    table.flag_tokens(wanted, tokenizer.longest_as_is, flags)
    for at in spans(len(flags), _TOKENS_AT_ONCE):
        ids = at.start + np.flatnonzero(flags[at])
        spelled_as[ids] = table.ids_of(list(map(tokenizer.spelling, table.tokens(ids))))
    counts = np.zeros(len(table) + 1, np.int64)  # the last is where -1 leads
    np.add.at(counts, spelled_as, token_counts)
    return spelled_as, counts[:-1]


def warn_of_long_tokens(corpus: Corpus, text: ReadText) -> None:
    if text.too_long:
        tokens = "1 token" if text.too_long == 1 else f"{text.too_long:,} tokens"
        message = f"{corpus}: dropped {tokens} longer than {corpus.tokenizer().longest:,} bytes"
        warnings.warn(message, FastGloveWarning, stacklevel=2)
