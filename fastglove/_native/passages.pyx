"""Cutting documents into passages and passages into pairs, and stepping the words of those."""

from libc.stdint cimport int32_t, int64_t, uint64_t

from .dispatch cimport DOCUMENT_END, TEXT_END, WIDEST, Simd
from .hashing cimport mix, unit_interval
from .prefetch cimport prefetch

import numpy as np

cdef enum:
    LINE = 16  # floats in a cache line


cdef class Cutter:
    """Counts the `passages` that it has ended, and in `spread` those that hold each word."""

    cdef readonly int64_t passages
    cdef readonly int64_t[::1] spread
    cdef int64_t[::1] last_seen
    cdef int64_t length, longest
    cdef bint whole_texts

    def __init__(self, Py_ssize_t words, int64_t longest, bint whole_texts):
        self.spread, self.last_seen = np.zeros(words, np.int64), np.full(words, -1, np.int64)
        self.longest, self.whole_texts = longest, whole_texts

    def cut(self, const int32_t[::1] ids):
        """The words among the next ids, with DOCUMENT_END after each passage."""
        cdef int32_t[::1] out = np.empty(ids.shape[0] + ids.shape[0] // self.longest + 1, np.int32)
        cdef Py_ssize_t at, kept = 0
        cdef int32_t word
        with nogil:
            for at in range(ids.shape[0]):
                word = ids[at]
                if 0 <= word < TEXT_END:
                    out[kept], kept, self.length = word, kept + 1, self.length + 1
                    self.spread[word] += self.last_seen[word] != self.passages
                    self.last_seen[word] = self.passages
                if self.length == self.longest or self.length and (
                    word == TEXT_END or word == DOCUMENT_END and not self.whole_texts
                ):
                    out[kept], kept, self.length = DOCUMENT_END, kept + 1, 0
                    self.passages += 1
        return np.asarray(out)[:kept]


def take_sides(
    const int32_t[::1] ids,
    const int64_t[:, ::1] bounds,
    const float[::1] keep_chances,
    float rest_chance,
    uint64_t seed,
):
    """The words of the passages' runs and then of their rests, and where each such side starts.

    A row of `bounds` is the passage's start, the run's start and end, and the passage's end.
    """
    cdef Py_ssize_t side, n, at, kept = 0, count = bounds.shape[0]
    cdef int32_t[::1] words = np.empty(np.ptp(bounds, axis=1).sum(), np.int32)
    cdef int64_t[::1] starts = np.zeros(2 * count + 1, np.int64)
    cdef bint is_rest
    cdef float chance
    with nogil:
        for side in range(2 * count):
            n, is_rest = side % count, side >= count
            chance = rest_chance if is_rest else 1
            for at in range(bounds[n, 1 - is_rest], bounds[n, 2 + is_rest]):
                if not (is_rest and bounds[n, 1] <= at < bounds[n, 2]):
                    words[kept] = ids[at]
                    kept += unit_interval(mix(seed + at)) < chance * keep_chances[ids[at]]
            starts[side + 1] = kept
    return np.asarray(words)[:kept], np.asarray(starts)


def step_words(
    Simd simd,
    float[:, ::1] matrix,
    float[::1] squares,
    const float[:, ::1] gradients,
    const int32_t[::1] words,
    const int64_t[::1] starts,
    float rate,
    int bits,
    int part,
):
    """Step the words whose lowest `bits` are `part`, by row-wise AdaGrad if there are `squares`.

    A word's gradient is the sum of those of the sides that it is in, which `starts` mark.
    """
    cdef Py_ssize_t n, at, k, word, first = 0, dim = matrix.shape[1], mask = (1 << bits) - 1
    cdef int32_t[::1] ends = np.zeros((matrix.shape[0] >> bits) + 2, np.int32)
    cdef float[::1] total = np.zeros(dim + WIDEST, np.float32)
    cdef bint adapts = squares is not None
    with nogil:  # a counting sort of the sides by word
        for at in range(words.shape[0]):
            ends[(words[at] >> bits) + 1] += words[at] & mask == part
        for n in range(1, ends.shape[0]):
            ends[n] += ends[n - 1]
    cdef int32_t[::1] sides = np.empty(ends[ends.shape[0] - 1], np.int32)
    with nogil:
        for n in range(gradients.shape[0]):
            for at in range(starts[n], starts[n + 1]):
                if words[at] & mask == part:
                    sides[ends[words[at] >> bits]] = n
                    ends[words[at] >> bits] += 1
        for n in range(ends.shape[0] - 1):
            if ends[n] == first:
                continue
            word = n << bits | part
            for k in range((dim + LINE - 1) // LINE):
                prefetch(&matrix[word, 0] + k * LINE)
            simd.kernels.add_rows(&gradients[0, 0], dim, &sides[first], ends[n] - first,
                                  sides.shape[0] - first, &total[0])
            simd.kernels.step_row(&matrix[word, 0], dim, &total[0], rate,
                                  &squares[word] if adapts else NULL)
            first = ends[n]
