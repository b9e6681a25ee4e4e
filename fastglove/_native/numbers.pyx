"""Rows of a word and its numbers, to and from text."""

from libc.float cimport FLT_MAX
from libc.math cimport fabs, frexp, pow, signbit
from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memchr, memcpy

WIDEST_NUMBER = 56  # characters, with its separator

cdef double[129] POWERS  # of ten, from 1e-64
for _exponent in range(129):
    POWERS[_exponent] = float(f"1e{_exponent - 64}")


cdef inline double scaled(double value, int exponent) noexcept nogil:
    """value * 10 ** exponent. Dividing keeps the usual cases correctly rounded."""
    if -64 <= exponent <= 64:
        return value / POWERS[64 - exponent] if exponent < 0 else value * POWERS[64 + exponent]
    return value * pow(10, exponent) if value else 0


cdef inline bint is_blank(uint8_t byte) noexcept nogil:
    return byte == c" " or byte == c"\t"


cdef inline bint is_digit(uint8_t byte) noexcept nogil:
    return <uint8_t>(byte - c"0") < 10


cdef bint parse(const uint8_t *at, const uint8_t *end, float *out) noexcept nogil:
    """Whether the field is a decimal number that float32 can hold."""
    cdef double sign = 1 - 2 * (at[0] == c"-")
    cdef int64_t digits = 0
    cdef int exponent = 0, written = 0, direction
    cdef bint seen = False, after_point = False
    at += (at[0] == c"-") | (at[0] == c"+")
    while at < end:
        if is_digit(at[0]):
            seen = True
            if digits < 100000000000000000LL:
                digits = digits * 10 + (at[0] - c"0")
                exponent -= after_point
            else:
                exponent += not after_point
        elif at[0] == c"." and not after_point:
            after_point = True
        else:
            break
        at += 1
    if at + 1 < end and at[0] | 0x20 == c"e":
        direction = -1 if at[1] == c"-" else 1
        at += 1 + (at + 2 < end and (at[1] == c"-" or at[1] == c"+"))
        while at < end and is_digit(at[0]):
            written = min(written * 10 + (at[0] - c"0"), 9999)
            at += 1
        exponent += direction * written
    out[0] = sign * scaled(digits, exponent)
    return seen and at == end and fabs(out[0]) <= FLT_MAX


def parse_rows(const uint8_t[::1] text, float[:, ::1] matrix, int64_t[:, ::1] spans):
    """Read lines until `matrix` is full. The last fields of a line are its numbers.

    Row r gets `spans[r]`: the start and end of its word, and its line number from 0. Returns the
    rows read, the lines passed, and whether the next line is faulty.
    """
    cdef Py_ssize_t size = text.shape[0], dim = matrix.shape[1]
    cdef Py_ssize_t row = 0, line = 0, start = 0, end, at, field_end, column, indent
    cdef const uint8_t *base = &text[0] if size else NULL
    cdef const uint8_t *newline
    cdef bint faulty = False
    with nogil:
        while start < size and row < matrix.shape[0] and not faulty:
            newline = <const uint8_t *>memchr(base + start, c"\n", size - start)
            at = end = size if newline == NULL else newline - base
            indent = start
            while start < end and is_blank(base[start]):
                start += 1
            while at > start and is_blank(base[at - 1]):
                at -= 1
            if at > start:
                for column in range(dim - 1, -1, -1):
                    field_end = at
                    while at > start and not is_blank(base[at - 1]):
                        at -= 1
                    if at == start and column == 0 and start - indent >= 2:  # the word is blank
                        faulty = not parse(base + at, base + field_end, &matrix[row, column])
                        start, at = indent, at - 1
                        break
                    faulty = at == start or not parse(
                        base + at, base + field_end, &matrix[row, column]
                    )
                    if faulty:
                        break
                    while is_blank(base[at - 1]):
                        at -= 1
                spans[row, 0], spans[row, 1], spans[row, 2] = start, at, line
                row += not faulty
            line += not faulty
            start = end + 1
    return row, line, faulty


cdef inline uint8_t *write_decimal(uint8_t *out, uint64_t digits, int decimals) noexcept nogil:
    """Write digits / 10 ** decimals."""
    cdef int length = decimals + 1, k
    while length < 19 and digits >= <uint64_t>POWERS[64 + length]:
        length += 1
    out += length + (decimals > 0)
    cdef uint8_t *at = out
    for k in range(length):
        if k == decimals and k > 0:
            at -= 1
            at[0] = c"."
        at -= 1
        at[0] = c"0" + digits % 10
        digits //= 10
    return out


cdef uint8_t *write_shortest(uint8_t *out, float value) noexcept nogil:
    """The fewest digits that read back as `value`, which is finite and not negative."""
    cdef int binary, decimals, _extra
    cdef int64_t digits = 0
    frexp(value, &binary)
    decimals = 5 - ((binary * 1233) >> 12)  # 1233 / 4096 is log10(2)
    for _extra in range(6):
        digits = <int64_t>(scaled(value, decimals) + 0.5)
        if <float>scaled(digits, -decimals) == value:
            break
        decimals += 1
    while digits % 10 == 0 and decimals > 1:
        digits //= 10
        decimals -= 1
    if 0 < decimals <= 14:
        return write_decimal(out, digits, decimals)
    out = write_decimal(out, digits, 0)
    out[0], out[1] = c"e", c"-" if decimals > 0 else c"+"
    return write_decimal(out + 2, abs(decimals), 0)


def format_rows(
    const uint8_t[::1] labels,
    const float[:, :] matrix,
    uint8_t separator,
    int decimals,
    uint8_t[::1] out,
):
    """Write a line for each row of finite numbers, and return the length of the text.

    `labels` has each row's word, ended by a line feed, or is empty. With `decimals` of 0, numbers
    get as many digits as it takes to read them back exactly.
    """
    if out.shape[0] < labels.shape[0] + matrix.shape[0] * (matrix.shape[1] * WIDEST_NUMBER + 1):
        raise ValueError("the buffer is too small")
    cdef uint8_t *at = &out[0]
    cdef Py_ssize_t row, column, start = 0, end
    cdef float value
    with nogil:
        for row in range(matrix.shape[0]):
            if start < labels.shape[0]:
                end = start
                while end < labels.shape[0] - 1 and labels[end] != c"\n":
                    end += 1
                memcpy(at, &labels[start], end - start)
                at += end - start + 1
                (at - 1)[0], start = separator, end + 1
            for column in range(matrix.shape[1]):
                value = matrix[row, column]
                at[0] = c"-"
                at += signbit(value) != 0
                value = fabs(value)
                if 0 < decimals <= 9 and value < 1e9:
                    at = write_decimal(at, <int64_t>(scaled(value, decimals) + 0.5), decimals)
                else:
                    at = write_shortest(at, value)
                at[0] = separator
                at += 1
            (at - 1)[0] = c"\n"
    return at - &out[0]
