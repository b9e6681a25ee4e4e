"""The one pass over the text: distinct tokens are counted, and the text is kept as their ids."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._native.positions import translate
from fastglove._native.tokens import TokenTable
from fastglove._runtime.buffers import Buffer
from fastglove._runtime.errors import FastGloveWarning, InputError, ResourceError
from fastglove._runtime.machine import Resources, format_size
from fastglove._runtime.progress import Meter, ProgressCallback
from fastglove._runtime.reading import BLOCK_BYTES
from fastglove._runtime.spool import Extent, Spool
from fastglove._runtime.threads import PerThread, Workers
from fastglove.text.corpus import Corpus
from fastglove.text.tokenizers import Tokenizer

# Shares of the memory budget while reading.
_BLOCKS_SHARE = 0.15
_IDS_SHARE = 0.2
_TABLE_SHARE = 0.65

_SMALLEST_BLOCK = 1 << 13
_BYTES_A_BLOCK_BYTE = 24  # a thread's text, ids and table, for two blocks of varied tokens
_LATER_BYTES_A_TOKEN = 22  # each distinct token's count, spelling and word id

# Six Han or kana characters in a row, or twenty Thai, Lao, Burmese or Khmer ones, are not a word.
_UNSEGMENTED = (
    r"[\u3001-\u30ff\u3400-\u9fff\uff00-\uffef]{6,}|[\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff]{20,}"
)
_KATAKANA = r"[\u30a0-\u30ff\uff66-\uff9f]"  # loan words in it are often longer
_JUDGE_AFTER_BYTES = 16 << 20


class _Block(NamedTuple):
    local_ids: Extent
    token_ids: Extent  # for each local id
    first_token: int


@dataclass
class TokenIds:
    """A corpus that has been read, and need not be read again."""

    blocks: list[_Block] = field(default_factory=list)
    tokens: int = 0
    line_ends: int = 0
    memory: int = 0  # that `blocks` take

    def word_ids(
        self,
        word_of_token: NDArray[np.int32],
        keep_chances: NDArray[np.float32] | None,
        seed: int,
        workers: Workers,
        first_token: int = 0,
    ) -> Iterator[NDArray[np.int32]]:
        """The text as word ids and line ends, block by block. It can be taken only once."""

        def load(block: _Block) -> NDArray[np.int32]:
            ids, token_ids = (np.empty(len(extent), np.int32) for extent in block[:2])
            block.local_ids.read_into(0, ids)
            block.token_ids.read_into(0, token_ids)
            start = first_token + block.first_token
            return ids[: translate(ids, word_of_token[token_ids], keep_chances, start, seed)]

        self.blocks.reverse()
        return workers.map(load, (self.blocks.pop() for _ in range(len(self.blocks))))


@dataclass
class ScannedText:
    name: str
    tokenizer: Tokenizer
    table: TokenTable = field(default_factory=TokenTable)
    ids: TokenIds = field(default_factory=TokenIds)
    too_long: int = 0


class _Scanned(NamedTuple):
    table: TokenTable
    local_ids: Extent | None
    size: int
    tokens: int
    line_ends: int
    too_long: int
    unsegmented: float


def scan(
    corpus: Corpus,
    resources: Resources,
    progress: ProgressCallback | None,
    keep_ids: bool = True,
    spool: Spool | None = None,
) -> ScannedText:
    tokenizer = corpus.tokenizer()
    share = int(resources.memory * _BLOCKS_SHARE)
    smallest = _SMALLEST_BLOCK * _BYTES_A_BLOCK_BYTE
    resources.require(int(smallest / _BLOCKS_SHARE), "reading text")
    threads = resources.threads_within(share, smallest * 8)
    block_size = min(BLOCK_BYTES, share // (threads * _BYTES_A_BLOCK_BYTE))
    spool = spool or Spool(resources, int(resources.memory * _IDS_SHARE))
    buffers = PerThread(lambda: Buffer(np.int32))

    def scan_block(block: bytes) -> _Scanned:
        table = TokenTable(max(4, min(len(block) >> 4, 1 << 16).bit_length()))
        ids = buffers.get().take(len(block))
        found, line_ends, too_long = table.scan(block, tokenizer.classes, tokenizer.longest, ids)
        kept = spool.put(ids[:found]) if keep_ids else None
        unsegmented = _unsegmented_bytes(block) if tokenizer.needs_spaces else 0
        return _Scanned(
            table, kept, len(block), found - line_ends, line_ends, too_long, unsegmented
        )

    text = ScannedText(str(corpus), tokenizer)
    meter = Meter(progress, "reading", corpus.size(), "bytes")
    size, unsegmented = 0, 0.0
    with Workers(threads) as workers:
        for block in workers.map(scan_block, corpus.blocks(tokenizer, block_size)):
            token_ids = np.empty(len(block.table), np.int32)
            text.table.absorb(block.table, token_ids)
            if block.local_ids is not None:
                text.ids.blocks.append(
                    _Block(block.local_ids, spool.put(token_ids), text.ids.tokens)
                )
            text.ids.tokens += block.tokens
            text.ids.line_ends += block.line_ends
            text.too_long += block.too_long
            size, unsegmented = size + block.size, unsegmented + block.unsegmented
            if size > _JUDGE_AFTER_BYTES:
                _refuse_unsegmented(text.name, unsegmented, size)
            _refuse_overflow(text, resources)
            meter.advance(block.size)
    _refuse_unsegmented(text.name, unsegmented, size)
    meter.finish()
    text.ids.memory = spool.memory_used
    return text


def warn_of_long_tokens(name: str, count: int, longest: int) -> None:
    if count:
        tokens = "1 token" if count == 1 else f"{count:,} tokens"
        message = f"{name}: dropped {tokens} longer than {longest:,} bytes"
        warnings.warn(message, FastGloveWarning, stacklevel=2)


def _unsegmented_bytes(block: bytes) -> float:
    """An estimate, from the start of the block."""
    sample = block[:4096]
    if sample.isascii():
        return 0
    runs = re.findall(_UNSEGMENTED, sample.decode(errors="ignore"))
    runs = [run for run in runs if len(re.sub(_KATAKANA, "", run)) >= 6]
    return len(block) * len("".join(runs).encode()) / len(sample)


def _refuse_unsegmented(name: str, unsegmented: float, size: int) -> None:
    if unsegmented > size / 2:
        raise InputError(
            f"{name} has no spaces between its words. For unsegmented Chinese use the 'chinese' "
            "tokenizer (--tokenizer chinese); segment other languages first"
        )


def _refuse_overflow(text: ScannedText, resources: Resources) -> None:
    needed = text.table.nbytes + len(text.table) * _LATER_BYTES_A_TOKEN
    if needed > resources.memory * _TABLE_SHARE:
        raise ResourceError(
            f"{text.name} has more than {len(text.table):,} distinct tokens, too many to count "
            f"exactly in {format_size(resources.memory + resources.held)}: raise memory"
        )
