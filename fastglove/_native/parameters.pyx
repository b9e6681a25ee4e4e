"""Filling and rearranging the rows of a parameter matrix."""

from libc.stdint cimport int32_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcpy, memmove

import numpy as np

from .hashing cimport mix, unit_interval
from .prefetch cimport prefetch


def draw_uniform(
    float[:, ::1] rows, Py_ssize_t dim, const int32_t[::1] words, float spread, uint64_t seed
):
    """Fill each word's first `dim` values from [-spread, spread], by its id and the seed alone."""
    cdef Py_ssize_t row, at
    cdef uint64_t state
    with nogil:
        for row in range(words.shape[0]):
            if words[row] >= 0:
                state = mix(mix(seed) + words[row])
                for at in range(dim):
                    rows[row, at] = spread * (2 * unit_interval(mix(state + at)) - 1)


def gather_in_place(float[:, ::1] rows, const uint32_t[::1] sources, Py_ssize_t dim):
    """Leave `rows[sources, :dim]`, packed, at the start of `rows`. `sources` is a permutation."""
    cdef uint8_t[::1] moved = np.zeros(rows.shape[0], np.uint8)
    cdef float[::1] spare = np.empty(dim, np.float32)
    cdef Py_ssize_t start, row, ahead, at, size = dim * sizeof(float)
    with nogil:
        for start in range(rows.shape[0]):
            if moved[start]:
                continue
            memcpy(&spare[0], &rows[start, 0], size)
            row, ahead = start, sources[sources[sources[start]]]
            while sources[row] != start:
                ahead = sources[ahead]
                for at in range(0, dim, 16):
                    prefetch(&rows[ahead, at])
                memcpy(&rows[row, 0], &rows[sources[row], 0], size)
                row = sources[row]
                moved[row] = True
            memcpy(&rows[row, 0], &spare[0], size)
        for row in range(rows.shape[0]):
            memmove(&rows[0, 0] + row * dim, &rows[row, 0], size)
