"""Counting the words around each word, one column of the matrix at a time."""

from libc.stdint cimport int32_t, uint16_t, uint32_t, uint64_t

import numpy as np

from .dispatch cimport WIDEST, Record, Simd, Windows
from .records cimport PART_BITS, PART_MASK, upper_part

cdef enum:
    NEIGHBOURS_AT_ONCE = 2048  # they stay in the first-level cache
    STEPS_PER_CALL = 8192  # tens of milliseconds, so that Ctrl-C is soon heard


cdef class ColumnCounter:
    """One thread's state. A column's sums are a dense array, which stays in cache.

    With symmetric counts a column takes only the words that are at least as frequent as its own,
    which stores one triangle and keeps the sums among the hottest few.
    """

    cdef Simd simd
    cdef Windows windows
    cdef const uint32_t[::1] places
    cdef uint32_t[::1] rising, falling, weights
    cdef int32_t[::1] neighbours, touched
    cdef uint64_t[::1] sums
    cdef Py_ssize_t touched_count, done
    cdef public Py_ssize_t column, filled

    def __init__(self, Simd simd, const uint32_t[::1] places, const uint32_t[::1] weights,
                 bint symmetric):
        """`places` has `block << 16 | local id` for each word; `weights` go by distance."""
        cdef Py_ssize_t window = weights.shape[0]
        self.simd, self.places = simd, places
        self.rising = np.pad(weights, (0, WIDEST - 1 - (window - 1) % WIDEST))
        self.falling = np.asarray(self.rising)[::-1].copy()
        self.windows = Windows(
            NULL, &self.rising[0], &self.falling[0], window, self.rising.shape[0], symmetric
        )
        self.neighbours = np.empty(NEIGHBOURS_AT_ONCE + 2 * window + WIDEST, np.int32)
        self.weights = np.empty(self.neighbours.shape[0], np.uint32)
        self.sums = np.zeros(places.shape[0], np.uint64)
        self.touched = np.empty(places.shape[0] + 1, np.int32)

    def count(
        self,
        const int32_t[::1] ids,
        const uint32_t[::1] positions,
        const uint32_t[::1] starts,
        const int32_t[::1] words,
        uint64_t[::1] records,
        uint16_t[::1] tiles,
    ):
        """Go on from `column` of a stripe, appending records and their tiles after `filled`.

        Column c is `words[c]`, found at `positions[starts[c]:starts[c + 1]]`. Returns True when
        `records` must be emptied before the next call.
        """
        cdef Py_ssize_t _step, first, count
        cdef Py_ssize_t at_once = max(1, NEIGHBOURS_AT_ONCE // (2 * self.windows.window))
        cdef int32_t last_id = self.sums.shape[0] - 1
        cdef bint full = False
        self.windows.ids = &ids[0]
        with nogil:
            for _step in range(STEPS_PER_CALL):
                if self.column == words.shape[0]:
                    break
                first = starts[self.column] + self.done
                count = min(at_once, starts[self.column + 1] - first)
                if self.windows.both_sides:
                    last_id = words[self.column]
                self.add(self.simd.kernels.gather_neighbours(
                    &self.windows, &positions[first], count, last_id,
                    &self.neighbours[0], &self.weights[0],
                ))
                self.done += count
                if first + count == starts[self.column + 1]:
                    self.emit(<Record *>&records[0], &tiles[0], records.shape[0])
                    full = self.touched_count > 0
                    if full:
                        break
                    self.column += 1
                    self.done = 0
        return full

    cdef void add(self, Py_ssize_t count) noexcept nogil:
        cdef const int32_t *neighbours = &self.neighbours[0]
        cdef const uint32_t *weights = &self.weights[0]
        cdef uint64_t *sums = &self.sums[0]
        cdef int32_t *touched = &self.touched[0]
        cdef Py_ssize_t at, touched_count = self.touched_count
        cdef int32_t word
        cdef uint64_t before
        for at in range(count):
            word = neighbours[at]
            before = sums[word]
            sums[word] = before + weights[at]
            touched[touched_count] = word
            touched_count += before == 0
        self.touched_count = touched_count

    cdef void emit(self, Record *records, uint16_t *tiles, Py_ssize_t capacity) noexcept nogil:
        """Move as many of the column's sums to `records` as fit."""
        cdef Py_ssize_t at = self.touched_count, filled = self.filled
        cdef uint64_t total
        cdef uint32_t place, column = self.column
        cdef int32_t word
        while at > 0 and filled + 2 <= capacity:
            at -= 1
            word = self.touched[at]
            total, place = self.sums[word], self.places[word]
            self.sums[word] = 0
            records[filled] = Record(place << 16 | column, total & PART_MASK)
            tiles[filled] = place >> 16
            filled += 1
            if total >> PART_BITS:
                records[filled] = Record(place << 16 | column, upper_part(total))
                tiles[filled] = place >> 16
                filled += 1
        self.filled, self.touched_count = filled, at
