"""Returning freed memory to the system."""

cdef extern from * nogil:
    """
    #ifdef __GLIBC__
    #include <malloc.h>
    #else
    #define malloc_trim(pad) 0
    #endif
    """
    int malloc_trim(size_t)


def trim():
    """glibc keeps what each thread has freed, which would count against the next stage's budget."""
    with nogil:
        malloc_trim(0)
