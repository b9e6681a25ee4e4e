cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void *address, ...)  # with 1, for writing
