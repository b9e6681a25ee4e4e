"""Shuffling Stanford's 16-byte records."""

from libc.stdint cimport uint64_t

from .hashing cimport mix

ctypedef struct Wide:
    uint64_t ids
    uint64_t value


def shuffle(uint64_t[:, ::1] records, uint64_t seed):
    """Fisher and Yates's shuffle, in place, of fewer than 2 ** 32 rows of two numbers."""
    cdef Py_ssize_t at, other
    if records.shape[1] != 2 or records.shape[0] >> 32:
        raise ValueError("these are not records")
    cdef Wide *items = <Wide *>&records[0, 0] if records.shape[0] else NULL
    seed = mix(seed)
    with nogil:
        for at in range(1, records.shape[0]):
            other = (mix(seed + at) >> 32) * (at + 1) >> 32
            items[at], items[other] = items[other], items[at]
