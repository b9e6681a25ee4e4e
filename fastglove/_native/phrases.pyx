"""Joining runs of word ids into phrases: from left to right, the longest first."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t

import numpy as np

from .dispatch cimport TEXT_END
from .prefetch cimport prefetch

ctypedef struct Edge:
    int32_t start, word, end  # `start` is 0 where the slot is empty, and else a node + 1
    int32_t phrase  # that ends at `end`, or NO_PHRASE

cdef enum:
    NO_PHRASE = -2
    SIEVE_BITS = 18
    IDS_AT_ONCE = 1024


cdef inline uint64_t hash_of(int32_t node, int32_t word) noexcept nogil:
    return (<uint64_t>node << 32 | <uint32_t>word) * 0x9e3779b97f4a7c15ULL


@cython.final
cdef class PhraseJoiner:
    """A trie in one hash table. Node w is the word w; later nodes are longer beginnings."""

    cdef int32_t[:, ::1] memory
    cdef Edge *edges
    cdef const int32_t[::1] results
    cdef uint8_t[::1] sieve  # 0 for most pairs of words that begin no phrase
    cdef int shift

    def __init__(
        self,
        const int32_t[::1] words,
        const int32_t[::1] lengths,
        const int32_t[::1] phrase_results,
        const int32_t[::1] results,
    ):
        """Each phrase is the next `lengths` of `words`. It becomes its entry of `phrase_results`,
        and any other id its entry of `results`, whose last is for -1."""
        cdef int32_t nodes = results.shape[0], node
        cdef Edge *edge = NULL
        cdef Py_ssize_t phrase, at, start = 0
        cdef int bits = int(2 * words.shape[0] + 2).bit_length()
        self.memory, self.sieve = np.zeros((1 << bits, 4), np.int32), np.zeros(1 << SIEVE_BITS, "B")
        self.edges, self.shift, self.results = <Edge *>&self.memory[0, 0], 64 - bits, results
        for phrase in range(lengths.shape[0]):
            node = words[start]
            for at in range(start + 1, start + lengths[phrase]):
                edge = self.find(node, words[at])
                if not edge.start:
                    edge[0] = Edge(node + 1, words[at], nodes, NO_PHRASE)
                    nodes += 1
                node = edge.end
            if lengths[phrase] > 1:
                self.sieve[hash_of(words[start], words[start + 1]) >> (64 - SIEVE_BITS)] = 1
                edge.phrase = phrase_results[phrase]
            start += lengths[phrase]

    cdef inline Edge *find(self, int32_t node, int32_t word) noexcept nogil:
        cdef uint64_t slot = hash_of(node, word) >> self.shift
        while self.edges[slot].start and (
            self.edges[slot].start != node + 1 or self.edges[slot].word != word
        ):
            slot = (slot + 1) & (<uint64_t>-1 >> self.shift)
        return self.edges + slot

    def join(self, int32_t[::1] ids, int32_t gap):
        """In place. The later words of a phrase become -1, and what has no result becomes `gap`."""
        cdef Py_ssize_t start = 0, stop, at, n, tried, found, end = ids.shape[0]
        cdef Py_ssize_t[IDS_AT_ONCE] firsts, lasts
        cdef int32_t[IDS_AT_ONCE] phrases
        cdef const int32_t *results = &self.results[0]
        cdef const uint8_t *sieve = &self.sieve[0]
        cdef uint32_t nowhere = self.results.shape[0] - 1
        cdef int32_t word, result
        with nogil:
            while start < end:
                stop, tried, found = min(start + IDS_AT_ONCE, end), 0, 0
                for at in range(start, min(stop, end - 1)):
                    firsts[tried] = at
                    tried += sieve[hash_of(ids[at], ids[at + 1]) >> (64 - SIEVE_BITS)]
                for n in range(tried):
                    at = firsts[n]
                    prefetch(self.edges + (hash_of(ids[at], ids[at + 1]) >> self.shift))
                for n in range(tried):
                    if not found or firsts[n] > lasts[found - 1]:
                        at = firsts[found] = firsts[n]
                        lasts[found] = at + self.longest(&ids[at], end - at, &phrases[found])
                        found += lasts[found] > at
                for at in range(start, stop):
                    word = ids[at]
                    result = results[min(<uint32_t>word, nowhere)]
                    result = result if result >= 0 else gap
                    ids[at] = word if word >= TEXT_END else result
                start = max(stop, lasts[found - 1] + 1) if found else stop
                for n in range(found):
                    ids[firsts[n]] = phrases[n] if phrases[n] >= 0 else gap
                    for at in range(firsts[n] + 1, lasts[n] + 1):
                        ids[at] = -1

    cdef inline Py_ssize_t longest(
        self, const int32_t *ids, Py_ssize_t size, int32_t *result
    ) noexcept nogil:
        """How many more words the longest phrase has that begins here."""
        cdef Py_ssize_t at, last = 0
        cdef int32_t node = ids[0]
        cdef Edge *edge
        for at in range(1, size if 0 <= node < TEXT_END else 0):
            edge = self.find(node, ids[at])
            if not edge.start:
                break
            node = edge.end
            if edge.phrase != NO_PHRASE:
                result[0], last = edge.phrase, at
        return last


def add_counts(const int32_t[::1] ids, int64_t[::1] counts):
    """Add one to `counts` for each word in `ids`, and return how many ends there are."""
    cdef Py_ssize_t at, is_word, ends = 0
    with nogil:
        for at in range(ids.shape[0] if counts.shape[0] else 0):
            is_word = <uint32_t>ids[at] < TEXT_END
            counts[ids[at] & -is_word] += is_word
            ends += ids[at] >= TEXT_END
    return ends
