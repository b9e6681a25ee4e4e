# cython: language_level=3
"""How much of its time the main thread holds the GIL, sampled by a timer's signal."""

from libc.signal cimport SIGALRM, signal

cdef extern from "Python.h":
    int PyGILState_Check() nogil

cdef size_t samples = 0, held = 0


cdef void sample(int number) noexcept nogil:
    global samples, held
    samples += 1
    held += PyGILState_Check()


def listen():
    signal(SIGALRM, sample)


def so_far():
    """The samples, and those of them in which the GIL was held."""
    return samples, held
