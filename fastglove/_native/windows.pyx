"""Counting the words around each word, one column of the matrix at a time.

Pairs among the few most frequent words, the *head*, are about half of all. They are counted
beforehand in the order of the text, which any number of threads can share and which spares
fetching the text around most positions.
"""

cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

import numpy as np

from .dispatch cimport WIDEST, Record, Simd, Windows
from .prefetch cimport prefetch
from .records cimport PART_BITS, PART_MASK, as_bits, upper_part

cdef enum:
    NEIGHBOURS_AT_ONCE = 2048  # they stay in the first-level cache
    STEPS_PER_CALL = 8192  # tens of milliseconds, so that Ctrl-C is soon heard
    IDS_AT_ONCE = 2048
    SUMS_PER_NEIGHBOUR = 3

ctypedef struct Row:
    uint32_t records  # how many have been found, and then where the next one goes
    uint32_t place


@cython.final
cdef class Neighbours:
    """One thread's list of the words around some positions, with the weights of their distances."""

    cdef Simd simd
    cdef Windows windows
    cdef uint32_t[::1] rising, falling, weights
    cdef int32_t[::1] ids
    cdef Py_ssize_t count, positions_at_once

    def __init__(self, Simd simd, const uint32_t[::1] by_distance, bint both_sides):
        cdef Py_ssize_t window = by_distance.shape[0]
        self.simd = simd
        self.rising = np.pad(by_distance, (0, WIDEST - 1 - (window - 1) % WIDEST))
        self.falling = np.asarray(self.rising)[::-1].copy()
        self.windows = Windows(
            NULL, &self.rising[0], &self.falling[0], window, self.rising.shape[0], both_sides, 0
        )
        self.positions_at_once = max(1, NEIGHBOURS_AT_ONCE // (2 * window))
        self.ids = np.empty(NEIGHBOURS_AT_ONCE + 2 * window + WIDEST, np.int32)
        self.weights = np.empty(self.ids.shape[0], np.uint32)

    cdef void gather(
        self, const uint32_t *positions, Py_ssize_t count, int32_t last_id
    ) noexcept nogil:
        self.count = self.simd.kernels.gather_neighbours(
            &self.windows, positions, count, last_id, &self.ids[0], &self.weights[0]
        )

    cdef void add_to(self, uint64_t *sums) noexcept nogil:
        cdef const int32_t *ids = &self.ids[0]
        cdef const uint32_t *weights = &self.weights[0]
        cdef Py_ssize_t at
        for at in range(self.count):
            sums[ids[at]] += weights[at]


def count_head(
    Simd simd,
    const int32_t[::1] ids,
    Py_ssize_t start,
    Py_ssize_t stop,
    const uint32_t[::1] weights,
    uint64_t[:, ::1] table,
):
    """Add to `table[later, earlier]` each pair of its words whose later one is in `start:stop`."""
    cdef Neighbours earlier = Neighbours(simd, weights, False)
    cdef uint32_t[::1] positions = np.zeros(IDS_AT_ONCE + WIDEST, np.uint32)
    cdef Py_ssize_t at, found, count
    cdef int32_t size = table.shape[0]
    earlier.windows.ids, earlier.windows.table_width = &ids[0], size
    with nogil:
        while start < stop:
            found = 0
            for at in range(start, min(start + IDS_AT_ONCE, stop)):
                positions[found] = at
                found += ids[at] < size
            start, at = start + IDS_AT_ONCE, 0
            while at < found:
                count = min(earlier.positions_at_once, found - at)
                earlier.gather(&positions[at], count, size - 1)
                earlier.add_to(&table[0, 0])
                at += count


cdef class ColumnCounter:
    """One thread's state. A column's sums are a dense array, which stays in cache.

    With symmetric counts a column takes only the words that are at least as frequent as its own,
    which stores one triangle and keeps the sums among the hottest few.
    """

    cdef Neighbours near
    cdef const int32_t[:, ::1] word_at
    cdef uint32_t[:, ::1] row_buffer
    cdef Row *rows
    cdef int32_t[::1] touched
    cdef uint64_t[::1] sums
    cdef Record *found  # each has its row's word for a key
    cdef uint64_t[::1] found_buffer
    cdef uint16_t[::1] found_columns
    cdef Py_ssize_t touched_count, done, filled
    cdef public Py_ssize_t column

    def __init__(
        self,
        Simd simd,
        const int32_t[:, ::1] word_at,
        const uint32_t[::1] places,
        const uint32_t[::1] weights,
        bint symmetric,
        uint64_t[::1] found,
        uint16_t[::1] found_columns,
    ):
        """`word_at` and `places` are the geometry's; `weights` go by distance. The last two are
        room for the records that have been found."""
        self.near, self.word_at = Neighbours(simd, weights, symmetric), word_at
        self.found_buffer, self.found_columns = found, found_columns
        self.found = <Record *>&found[0]
        rows = np.zeros((word_at.shape[0] * word_at.shape[1], 2), np.uint32)
        rows[:places.shape[0], 1] = places
        self.row_buffer = rows
        self.rows = <Row *>&self.row_buffer[0, 0]
        self.sums = np.zeros(places.shape[0], np.uint64)
        self.touched = np.empty(places.shape[0] + 1, np.int32)

    def count(
        self,
        const int32_t[::1] ids,
        const uint32_t[::1] positions,
        const uint32_t[::1] starts,
        const uint64_t[:, :, ::1] heads,
        Py_ssize_t stripe,
        double unit,
    ):
        """Go on from `column` of a stripe. Returns True when `take` must be called first.

        Column c is found at `positions[starts[c]:starts[c + 1]]`, or else in the tables of
        `count_head`. The sums become floats, in `unit`s, or stay exact if `unit` is 0.
        """
        cdef const int32_t[::1] words = self.word_at[stripe]
        cdef Py_ssize_t _step, first, end, count
        cdef int32_t word, last_id = self.sums.shape[0] - 1
        cdef bint is_dense, full = False
        self.near.windows.ids = &ids[0]
        with nogil:
            for _step in range(STEPS_PER_CALL):
                if self.column == words.shape[0]:
                    break
                word, first, end = words[self.column], starts[self.column], starts[self.column + 1]
                if self.near.windows.both_sides:
                    last_id = word
                # Where most sums will be touched, looking at them all beats noting which are.
                is_dense = word < heads.shape[1] or (
                    (end - first) * self.near.windows.window * SUMS_PER_NEIGHBOUR > last_id
                )
                count = min(self.near.positions_at_once, end - first - self.done)
                self.near.gather(&positions[first + self.done], count, last_id)
                if is_dense:
                    self.near.add_to(&self.sums[0])
                else:
                    self.add_and_note()
                self.done += count
                if first + self.done == end:
                    if is_dense and not self.touched_count:
                        self.add_head(heads, word)
                        self.note_all(last_id)
                    self.emit(unit)
                    full = self.touched_count > 0
                    if full:
                        break
                    self.column += 1
                    self.done = 0
        return full

    cdef void add_and_note(self) noexcept nogil:
        cdef const int32_t *neighbours = &self.near.ids[0]
        cdef const uint32_t *weights = &self.near.weights[0]
        cdef uint64_t *sums = &self.sums[0]
        cdef int32_t *touched = &self.touched[0]
        cdef Py_ssize_t at, touched_count = self.touched_count
        cdef int32_t word
        cdef uint64_t before
        for at in range(self.near.count):
            word = neighbours[at]
            before = sums[word]
            sums[word] = before + weights[at]
            touched[touched_count] = word
            touched_count += before == 0
        self.touched_count = touched_count

    cdef void add_head(self, const uint64_t[:, :, ::1] heads, int32_t column) noexcept nogil:
        cdef Py_ssize_t part, row
        for part in range(heads.shape[0] if column < heads.shape[1] else 0):
            for row in range(column + 1):
                self.sums[row] += heads[part, column, row] + heads[part, row, column]

    cdef void note_all(self, int32_t last_id) noexcept nogil:
        cdef const uint64_t *sums = &self.sums[0]
        cdef int32_t *touched = &self.touched[0]
        cdef Py_ssize_t row, count = 0
        for row in range(last_id + 1):
            touched[count] = row
            count += sums[row] > 0
        self.touched_count = count

    cdef void emit(self, double unit) noexcept nogil:
        """Move as many of the column's sums to `found` as fit."""
        cdef Py_ssize_t at = self.touched_count, filled = self.filled, n
        cdef Py_ssize_t capacity = self.found_buffer.shape[0]
        cdef const int32_t *touched = &self.touched[0]
        cdef uint64_t *sums = &self.sums[0]
        cdef Row *rows = self.rows
        cdef Record *found = self.found
        cdef uint16_t *columns = &self.found_columns[0]
        cdef uint16_t column = self.column
        cdef uint64_t total
        cdef int32_t word
        while at > 0 and filled + 2 <= capacity:
            at -= 1
            word = touched[at]
            total, sums[word] = sums[word], 0
            found[filled] = Record(
                word, as_bits(<int64_t>total * unit) if unit else total & PART_MASK
            )
            filled += 1
            rows[word].records += 1
            if total >> PART_BITS and not unit:
                found[filled] = Record(word, upper_part(total))
                filled += 1
                rows[word].records += 1
        for n in range(self.filled, filled):
            columns[n] = column
        self.filled, self.touched_count = filled, at

    def take(self, uint64_t[::1] records):
        """Move what has been found to `records`, sorted, and return where each tile starts.

        The columns came in order, so one counting sort by row does it.
        """
        cdef Py_ssize_t blocks = self.word_at.shape[0], tile, local, at, first
        cdef int64_t[::1] starts = np.zeros(blocks + 1, np.int64)
        cdef uint32_t[::1] ends = np.zeros(blocks, np.uint32)
        cdef Row *rows = self.rows
        cdef Row *row
        cdef const uint16_t *columns = &self.found_columns[0]
        cdef const Record *found = self.found
        cdef Record *out = <Record *>&records[0]
        with nogil:
            # Words are dealt to the blocks in turn, so those of one local id lie together.
            for local in range(self.word_at.shape[1]):
                for tile in range(blocks):
                    ends[tile] += rows[local * blocks + tile].records
            for tile in range(blocks):
                starts[tile + 1], ends[tile] = starts[tile] + ends[tile], starts[tile]
            for local in range(self.word_at.shape[1]):
                first = self.word_at[0, local]
                for tile in range(blocks):
                    row = rows + first + tile
                    row.records, ends[tile] = ends[tile], ends[tile] + row.records
            for at in range(self.filled):
                if at + 32 < self.filled:
                    prefetch(rows + found[at + 32].key, 1)
                    prefetch(out + rows[found[at + 16].key].records, 1)
                row = rows + found[at].key
                out[row.records] = Record(row.place << 16 | columns[at], found[at].value)
                row.records += 1
            for at in range(self.row_buffer.shape[0]):
                rows[at].records = 0
        self.filled = 0
        return np.asarray(starts)
