cimport cython
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from .dispatch cimport Visits

# A row's visits. `place` is first where its choice of noise columns begins, and then where its
# next positive goes among its negatives; that and the `step` to the next are in 2 ** -32.
ctypedef struct Spread:
    int64_t place, step
    int32_t positives, groups
    float expected  # negatives


@cython.final
cdef class Noise:
    cdef const float[:, ::1] row_masses, column_masses
    cdef const uint16_t[::1] local_ids, ranks
    cdef float weight
    cdef bint one_triangle


@cython.final
cdef class Dealer:
    cdef Visits mixed
    cdef uint32_t[:, ::1] memory
    cdef int64_t[:, ::1] spreads
    cdef uint16_t[::1] busy_rows
    cdef Py_ssize_t capacity, busy, next_row, next_cell
    cdef uint32_t salt
    cdef float weight
    # Columns by falling frequency, each repeated in proportion to its mass.
    cdef uint16_t[::1] columns
    cdef int32_t[::1] starts
    cdef double unit

    cdef void begin_stripe(self, Noise noise, Py_ssize_t stripe, uint64_t seed) noexcept nogil
    cdef void begin_rows(self, Noise noise, const Visits *cells, Py_ssize_t tile,
                         uint32_t first_row, uint32_t end_row, bint skips_own_rank,
                         uint64_t salt) noexcept nogil
    cdef bint deal(self, const Visits *cells) noexcept nogil
    cdef void add_negatives(self, uint32_t row) noexcept nogil
