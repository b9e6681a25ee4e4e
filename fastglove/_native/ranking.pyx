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


def rank(const uint8_t[::1] text, const int64_t[::1] counts, int64_t least, int64_t most):
    """The packed words whose counts are from `least` to `most`, by falling count and then by bytes.

    The strings are made last, so that they lie in memory in the order in which they are used.
    """
    cdef uint64_t[::1] memory = np.empty(4 * counts.shape[0] + 1, np.uint64)
    cdef Word *words = <Word *>&memory[0]
    cdef size_t n, k, length, found = 0, at = 0, end = text.shape[0]
    with nogil:
        for n in range(<size_t>counts.shape[0]):
            length = <const uint8_t *>memchr(&text[at], NEXT_TOKEN, end - at) - &text[at]
            if least <= counts[n] <= most:
                words[found] = Word(counts[n], 0, &text[at], length)
                for k in range(min(length, <size_t>8)):
                    words[found].head |= <uint64_t>text[at + k] << (56 - 8 * k)
                found += 1
            at += length + 1
        qsort(words, found, sizeof(Word), compare)
    return [
        PyUnicode_DecodeUTF8(<const char *>words[n].text, words[n].length, NULL)
        for n in range(found)
    ]
