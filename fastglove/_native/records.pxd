from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy

# While counting, a record's value is part of an exact integer sum: its low 31 bits or, with the
# top bit set, the bits above those. Few cells need both parts, so spills stay at 8 bytes a cell.
cdef enum:
    PART_BITS = 31
    PART_MASK = 0x7fffffff


cdef inline uint32_t upper_part(uint64_t total) noexcept nogil:
    return <uint32_t>(total >> PART_BITS) | (<uint32_t>1 << PART_BITS)


cdef inline uint64_t part_value(uint32_t part) noexcept nogil:
    return <uint64_t>(part & PART_MASK) << (PART_BITS * (part >> PART_BITS))


cdef inline float as_float(uint32_t bits) noexcept nogil:
    cdef float value
    memcpy(&value, &bits, sizeof(value))
    return value


cdef inline uint32_t as_bits(float value) noexcept nogil:
    cdef uint32_t bits
    memcpy(&bits, &value, sizeof(bits))
    return bits
