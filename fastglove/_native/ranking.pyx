"""Putting words in the order of a vocabulary."""

from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport qsort
from libc.string cimport memchr, memcmp

import numpy as np

from .characters cimport NEXT_TOKEN

ctypedef struct Word:
    int64_t count
    uint64_t head  # the first eight bytes, the first of them highest
    const uint8_t *text
    uint64_t length


cdef int compare(const void *first, const void *second) noexcept nogil:
    cdef const Word *a = <const Word *>first
    cdef const Word *b = <const Word *>second
    if a.count != b.count or a.head != b.head:
        return 1 - 2 * ((a.count > b.count) | (a.count == b.count) & (a.head < b.head))
    cdef int order = memcmp(a.text, b.text, min(a.length, b.length))
    return order if order else (a.length > b.length) - (a.length < b.length)


def rank(const uint8_t[::1] text, const int64_t[::1] counts, Py_ssize_t most):
    """The first `most` of some packed words, by falling count and then by bytes, and their counts.

    The strings are made last, so that they lie in memory in the order in which they are used.
    """
    cdef uint64_t[::1] memory = np.zeros(4 * counts.shape[0] + 1, np.uint64)
    cdef Word *words = <Word *>&memory[0]
    cdef int64_t[::1] ranked_counts = np.empty(min(most, counts.shape[0]), np.int64)
    cdef size_t n, k, at = 0, end = text.shape[0]
    with nogil:
        for n in range(<size_t>counts.shape[0]):
            words[n].count, words[n].text = counts[n], &text[at]
            words[n].length = <const uint8_t *>memchr(&text[at], NEXT_TOKEN, end - at) - &text[at]
            for k in range(min(words[n].length, <uint64_t>8)):
                words[n].head |= <uint64_t>text[at + k] << (56 - 8 * k)
            at += words[n].length + 1
        qsort(words, counts.shape[0], sizeof(Word), compare)
        for n in range(<size_t>ranked_counts.shape[0]):
            ranked_counts[n] = words[n].count
    return [
        PyUnicode_DecodeUTF8(<const char *>words[n].text, words[n].length, NULL)
        for n in range(<size_t>ranked_counts.shape[0])
    ], np.asarray(ranked_counts)
