"""Joining runs of word ids into phrases: from left to right, the longest first."""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t

import numpy as np

from .dispatch cimport TEXT_END

ctypedef struct Edge:
    int32_t start, word, end  # `start` is 0 where the slot is empty, and else a node + 1
    int32_t phrase  # that ends at `end`, or NO_PHRASE

cdef enum:
    NO_PHRASE = -2


@cython.final
cdef class PhraseJoiner:
    """A trie in one hash table. Node w is the word w; later nodes are longer beginnings."""

    cdef int32_t[:, ::1] memory
    cdef Edge *edges
    cdef const int32_t[::1] results
    cdef int shift

    def __init__(self, list phrases, list phrase_results, const int32_t[::1] results):
        """A phrase is a list of ids. It becomes its entry of `phrase_results`, and any other id
        its entry of `results`."""
        cdef int32_t nodes = results.shape[0], node
        cdef Edge *edge = NULL
        cdef int bits = (8 * sum(map(len, phrases)) + 2).bit_length()
        self.memory = np.zeros((1 << bits, 4), np.int32)
        self.edges, self.shift, self.results = <Edge *>&self.memory[0, 0], 64 - bits, results
        for phrase, result in zip(phrases, phrase_results):
            node = phrase[0]
            for word in phrase[1:]:
                edge = self.find(node, word)
                if not edge.start:
                    edge[0] = Edge(node + 1, word, nodes, NO_PHRASE)
                    nodes += 1
                node = edge.end
            if len(phrase) > 1:
                edge.phrase = result

    cdef inline Edge *find(self, int32_t node, int32_t word) noexcept nogil:
        cdef uint64_t key = <uint64_t>node << 32 | <uint32_t>word
        cdef uint64_t slot = key * 0x9e3779b97f4a7c15ULL >> self.shift
        while self.edges[slot].start and (
            self.edges[slot].start != node + 1 or self.edges[slot].word != word
        ):
            slot = (slot + 1) & (<uint64_t>-1 >> self.shift)
        return self.edges + slot

    def join(self, int32_t[::1] ids, int32_t gap):
        """In place. The later words of a phrase become -1, and what has no result becomes `gap`."""
        cdef Py_ssize_t at = 0, ahead, last, end = ids.shape[0]
        cdef int32_t node, result
        cdef Edge *edge
        with nogil:
            while at < end:
                node, last = ids[at], at
                result = node
                if 0 <= node < TEXT_END:
                    result = self.results[node]
                    for ahead in range(at + 1, end):
                        edge = self.find(node, ids[ahead])
                        if not edge.start:
                            break
                        node = edge.end
                        if edge.phrase != NO_PHRASE:
                            result, last = edge.phrase, ahead
                ids[at] = result if result >= 0 else gap
                for ahead in range(at + 1, last + 1):
                    ids[ahead] = -1
                at = last + 1


def add_counts(const int32_t[::1] ids, int64_t[::1] counts):
    """Add one to `counts` for each word in `ids`, and return how many ends there are."""
    cdef Py_ssize_t at, ends = 0
    with nogil:
        for at in range(ids.shape[0]):
            if <uint32_t>ids[at] < TEXT_END:
                counts[ids[at]] += 1
            ends += ids[at] >= TEXT_END
    return ends
