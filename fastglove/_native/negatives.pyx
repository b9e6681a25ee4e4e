"""Skip-gram's negatives, drawn for each row of a tile and spread among its sampled cells.

Most rows have only a few of either, so the loops avoid branches that follow them. The kernel takes
a row's visits in groups, so negatives fill the last one up, and share the weight of those expected.
"""

import numpy as np

from .dispatch cimport GROUP, WIDEST
from .hashing cimport mix, unit_interval

cdef enum:
    ENTRIES_PER_WORD = 16
    DRAWS_AT_ONCE = 8

cdef uint32_t GOLDEN = 0x9e3779b9U  # steps of the golden ratio spread draws evenly


cdef class Noise:
    """Row r and column c meet as negatives `row_masses[r] * column_masses[c]` times."""

    def __init__(self, const float[:, ::1] row_masses, const float[:, ::1] column_masses,
                 const uint16_t[::1] local_ids, float weight, bint one_triangle):
        """`local_ids` lists a block's words by frequency; each negative is given `weight`."""
        self.row_masses, self.column_masses = row_masses, column_masses
        self.local_ids, self.ranks = local_ids, np.argsort(local_ids).astype(np.uint16)
        self.weight, self.one_triangle = weight, one_triangle


cdef class Dealer:
    """One thread's buffers, for up to `capacity` sampled cells at a time."""

    def __init__(self, Py_ssize_t block_size, Py_ssize_t capacity):
        self.capacity, self.memory = capacity, np.zeros((4, 3 * capacity + 2 * WIDEST), np.uint32)
        self.mixed = Visits(
            &self.memory[0, 0], <float *>&self.memory[1, 0], <float *>&self.memory[2, 0],
            &self.memory[3, 0], 0,
        )
        self.spreads = np.zeros((block_size, 4), np.int64)
        self.busy_rows = np.zeros(block_size + 1, np.uint16)
        self.columns = np.zeros(ENTRIES_PER_WORD * block_size + 1, np.uint16)
        self.starts = np.zeros(block_size + 1, np.int32)

    cdef void begin_stripe(self, Noise noise, Py_ssize_t stripe, uint64_t seed) noexcept nogil:
        cdef const float *masses = &noise.column_masses[stripe, 0]
        cdef Py_ssize_t rank, words = noise.local_ids.shape[0], filled = 0
        cdef Py_ssize_t entries = ENTRIES_PER_WORD * words
        # A fresh offset in each sweep makes the rounding to whole entries unbiased.
        cdef double reach = unit_interval(mix(seed + stripe)), total = 0
        for rank in range(words):
            total += masses[rank]
        self.unit, self.weight = total / entries, noise.weight
        for rank in range(words):
            self.starts[rank] = filled
            if total > 0:
                reach += masses[noise.local_ids[rank]] / self.unit
            while filled < min(<Py_ssize_t>reach, entries):
                self.columns[filled] = noise.local_ids[rank]
                filled += 1
        self.starts[words] = filled

    cdef void begin_rows(self, Noise noise, const Visits *cells, Py_ssize_t tile,
                         uint32_t first_row, uint32_t end_row, bint skips_own_rank,
                         uint64_t salt) noexcept nogil:
        """Draw the number of each row's groups, and list the rows that have any visit."""
        cdef Spread *spreads = <Spread *>&self.spreads[0, 0]
        cdef const float *masses = &noise.row_masses[tile, 0]
        cdef const uint16_t *ranks = &noise.ranks[0]
        cdef const int32_t *starts = &self.starts[0] + skips_own_rank
        cdef uint16_t *busy_rows = &self.busy_rows[0]
        cdef int32_t first, entries = self.starts[self.starts.shape[0] - 1]
        cdef bint one_triangle = noise.one_triangle
        cdef float chance, expected, unit = self.unit, most = self.capacity - GROUP
        cdef Py_ssize_t at, busy = 0
        cdef int32_t positives, groups
        cdef uint32_t row
        for row in range(first_row, end_row):
            spreads[row].positives = 0
        for at in range(cells.count):
            spreads[cells.keys[at] >> 16].positives += 1
        for row in range(first_row, end_row):
            # In one triangle a row meets only the words that are no more frequent than itself.
            first = starts[ranks[row]] if one_triangle else 0
            chance = (<uint32_t>(<uint32_t>salt + row * GOLDEN) >> 8) * <float>(1 / 16777216.0)
            positives, expected = spreads[row].positives, masses[row] * unit * (entries - first)
            groups = <int32_t>((positives + min(expected, most)) * <float>(1.0 / GROUP) + chance)
            spreads[row].groups, spreads[row].expected = groups, expected
            spreads[row].place, busy_rows[busy] = first, row
            busy += (groups | positives) != 0
        self.busy, self.next_row, self.next_cell, self.salt = busy, 0, 0, salt >> 32

    cdef bint deal(self, const Visits *cells) noexcept nogil:
        """Put the visits of the next rows in `mixed`; false once there are none."""
        cdef Spread *spreads = <Spread *>&self.spreads[0, 0]
        cdef Spread *spread
        cdef Visits mixed = self.mixed
        cdef Py_ssize_t at, place, first = self.next_cell
        self.mixed.count = 0
        while self.next_row < self.busy and self.mixed.count <= self.capacity:
            self.add_negatives(self.busy_rows[self.next_row])
            self.next_cell += spreads[self.busy_rows[self.next_row]].positives
            self.next_row += 1
        for at in range(first, self.next_cell):
            spread = spreads + (cells.keys[at] >> 16)
            place, spread.place = spread.place >> 32, spread.place + spread.step
            mixed.keys[place], mixed.weights[place] = cells.keys[at], cells.weights[at]
            mixed.targets[place] = 1
        return self.mixed.count > 0

    cdef void add_negatives(self, uint32_t row) noexcept nogil:
        """Fill all the row's visits with negatives, and say which its positives will replace."""
        cdef Spread *spread = <Spread *>&self.spreads[row, 0]
        cdef const uint16_t *columns = &self.columns[0] + spread.place
        cdef int64_t choices = self.starts[self.starts.shape[0] - 1] - spread.place
        cdef int64_t visits = GROUP * spread.groups, at = 0, k
        cdef float weight = self.weight
        if spread.positives or spread.expected > GROUP:  # it is sure to be visited
            visits = max(visits, (spread.positives // GROUP + 1) * GROUP)
            weight *= spread.expected / (visits - spread.positives)
        spread.step = <int64_t>(visits * 4294967296.0 / max(spread.positives, 1))
        spread.place = (<int64_t>self.mixed.count << 32) + spread.step // 2
        cdef uint32_t *keys = self.mixed.keys + self.mixed.count
        cdef float *weights = self.mixed.weights + self.mixed.count
        cdef float *targets = self.mixed.targets + self.mixed.count
        cdef uint32_t draw = <uint32_t>mix(<uint64_t>self.salt << 32 | row)
        while True:
            for k in range(DRAWS_AT_ONCE):
                draw += GOLDEN
                keys[at + k] = row << 16 | columns[draw * choices >> 32]
            for k in range(DRAWS_AT_ONCE):
                weights[at + k] = weight
            for k in range(DRAWS_AT_ONCE):
                targets[at + k] = 0
            at += DRAWS_AT_ONCE
            if at >= visits:
                break
        self.mixed.count += visits
