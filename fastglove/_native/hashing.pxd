from libc.stdint cimport uint64_t


cdef inline uint64_t mix(uint64_t x) noexcept nogil:
    """SplitMix64's output function: consecutive inputs give independent-looking outputs."""
    x = (x + 1) * 0x9e3779b97f4a7c15ULL
    x = (x ^ (x >> 30)) * 0xbf58476d1ce4e5b9ULL
    x = (x ^ (x >> 27)) * 0x94d049bb133111ebULL
    return x ^ (x >> 31)


cdef inline double unit_interval(uint64_t bits) noexcept nogil:
    return <long long>(bits >> 11) * (1.0 / 9007199254740992.0)
