"""Words as sets of character n-grams."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._native.spelling import find_ngrams, hash_ngrams
from fastglove._runtime.buffers import Floats
from fastglove._runtime.threads import Workers, ranges_within
from fastglove.memory import most_ngrams

_LETTERS_AT_ONCE = 1 << 16
_HASH_RANGES = 64
_DIGIT = re.compile(r"\d")


class Spelled(NamedTuple):
    """Word w has the n-grams `ngrams[starts[w]:starts[w + 1]]`."""

    starts: NDArray[np.int64]
    ngrams: NDArray[np.int32]

    @property
    def scales(self) -> Floats:
        """What each word's sum is multiplied by, so that long words are no larger."""
        scales: Floats = np.maximum(np.diff(self.starts), 1).astype(np.float32) ** -0.5
        return scales


class Ngrams:
    """Some n-grams, known by their sorted hashes."""

    def __init__(self, hashes: NDArray[np.uint32]) -> None:
        self.hashes = hashes
        self._shift = 32 - len(hashes).bit_length()

    def __len__(self) -> int:
        return len(self.hashes)

    @classmethod
    def shared_by(cls, words: Sequence[str], workers: Workers) -> Ngrams:
        """Those that occur in two of the words. One word's own could tell us nothing new.
        Of too many, the most common."""
        bounds = np.arange(1, _HASH_RANGES, dtype=np.uint32) * np.uint32(2**32 // _HASH_RANGES)

        def hash_words(batch: Sequence[str]) -> list[NDArray[np.uint32]]:
            hashes = np.sort(_hashed(batch)[0])
            return np.split(hashes, hashes.searchsorted(bounds))

        def repeated(parts: tuple[NDArray[np.uint32], ...]) -> NDArray[np.uint32]:
            hashes, counts = np.unique(np.concatenate(parts), return_counts=True)
            too_rare = int(np.partition(counts, -most)[-most]) if len(counts) > most else 1
            kept: NDArray[np.uint32] = hashes[counts > too_rare]
            return kept

        most = most_ngrams(len(words)) // _HASH_RANGES
        pieces = workers.map(hash_words, _batches(words))
        found = workers.map(repeated, list(zip(*pieces, strict=True)))
        return cls(np.concatenate([np.empty(0, np.uint32), *found]))

    def spell(self, words: Sequence[str], workers: Workers) -> Spelled:
        """Each word's n-grams that are among these."""
        buckets = self._buckets

        def find(batch: Sequence[str]) -> tuple[NDArray[np.int64], NDArray[np.int32]]:
            hashes, starts = _hashed(batch)
            places = find_ngrams(hashes, starts, self.hashes, buckets, self._shift)
            return np.diff(starts), places

        parts = workers.map(find, _batches(words))
        sizes, places = zip((np.zeros(1, np.int64), np.empty(0, np.int32)), *parts, strict=True)
        return Spelled(np.concatenate(sizes).cumsum(), np.concatenate(places))

    @cached_property
    def _buckets(self) -> NDArray[np.int32]:
        tops = self.hashes.astype(np.int64) >> self._shift
        return np.bincount(tops + 1, minlength=(1 << 32 - self._shift) + 1).cumsum(dtype=np.int32)


def _batches(words: Sequence[str]) -> Iterator[Sequence[str]]:
    starts = np.cumsum([0, *map(len, words)])
    return (words[first:last] for first, last in ranges_within(starts, _LETTERS_AT_ONCE))


def _is_id(word: str) -> bool:
    """Numbers that are spelled alike are not alike. A name may hold one: "set of 3 cake tins"."""
    if " " not in word:
        return True
    return 4 * sum(len(part) for part in word.split() if _DIGIT.search(part)) >= len(word)


def _hashed(words: Sequence[str]) -> tuple[NDArray[np.uint32], NDArray[np.int64]]:
    if _DIGIT.search("".join(words)):
        words = ["" if not w.isalpha() and _DIGIT.search(w) and _is_id(w) else w for w in words]
    marked = f"<{'><'.join(words)}>".encode("utf-32-le", "surrogatepass")
    starts = (np.array([-2, *map(len, words)], np.int64) + 2).cumsum()
    return hash_ngrams(np.frombuffer(marked, np.uint32), starts)
