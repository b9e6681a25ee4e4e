"""Where each word and cell lives.

Words are dealt to blocks like cards, so that each block has its share of frequent ones. A *tile*
is the cells of one block of rows and one block of columns; a *stripe* is the tiles of one block of
columns. Within a block, local ids are a fixed shuffle of the frequency order, so a tile sorted by
local ids is both shuffled and ready to merge.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

_BLOCK_SIZE = 1024  # a block's vectors fit the second-level cache
_SMALLEST_BLOCK = 256  # a small vocabulary trades some speed a thread for more threads
_ENOUGH_BLOCKS = 64
_MOST_BLOCKS = 512  # more gain nothing, and the index grows with their square
_GOLDEN_FRACTION = 0.6180339887498949


@dataclass(frozen=True)
class Geometry:
    words: int
    blocks: int

    @classmethod
    def for_words(cls, words: int) -> Geometry:
        """It depends on the vocabulary's size alone, so counts against one vocabulary add up."""
        for_threads = min(math.ceil(words / _SMALLEST_BLOCK), _ENOUGH_BLOCKS)
        return cls(words, min(max(math.ceil(words / _BLOCK_SIZE), for_threads, 1), _MOST_BLOCKS))

    @property
    def block_size(self) -> int:
        return math.ceil(self.words / self.blocks)

    @cached_property
    def local_ids(self) -> NDArray[np.uint16]:
        """The local id of a block's most frequent word, of its second, and so on."""
        step = round(self.block_size * _GOLDEN_FRACTION)
        while math.gcd(step, self.block_size) != 1:
            step += 1
        return (np.arange(self.block_size) * step % self.block_size).astype(np.uint16)

    @cached_property
    def places(self) -> NDArray[np.uint32]:
        """`block << 16 | local id` for each word."""
        ranks, blocks = np.divmod(np.arange(self.words, dtype=np.uint32), np.uint32(self.blocks))
        return np.asarray(blocks << 16 | self.local_ids[ranks], np.uint32)

    @cached_property
    def slots(self) -> NDArray[np.uint32]:
        """Each word's index in an array that is laid out block by block."""
        return np.asarray((self.places >> 16) * self.block_size + (self.places & 0xFFFF), np.uint32)

    @cached_property
    def word_at(self) -> NDArray[np.int32]:
        """The word in each block at each local id; -1 in the few empty places."""
        words = np.full(self.blocks * self.block_size, -1, np.int32)
        words[self.slots] = np.arange(self.words)
        return words.reshape(self.blocks, self.block_size)
