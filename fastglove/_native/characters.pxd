"""Reading UTF-8 a character at a time, and finding where tokens end."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp

cdef extern from *:
    int __builtin_ctzll(unsigned long long) nogil
    const uint64_t TOPS "0x8080808080808080ULL"

cpdef enum CharClass:
    LETTER = 0
    DIGIT = 1
    MARK = 2  # stays with whatever it follows
    SPACE = 3
    NEWLINE = 4
    SYMBOL = 5  # a token by itself
    FLAG_HALF = 6  # a symbol with the one after it
    JOINER = 7  # a symbol, except between letters
    DIGIT_JOINER = 8  # a symbol, except between digits
    HEBREW_JOINER = 9  # a symbol, except between Hebrew letters

cdef enum:
    # UTF-8 never uses these bytes, so they can separate ready-made tokens that hold anything.
    NEXT_TOKEN = 0xff
    NEXT_LINE = 0xfe
    NEXT_TEXT = 0xfd
    BATCH_BYTES = 1024

ctypedef struct Alphabet:
    const uint8_t *classes
    size_t known
    uint8_t[256] can_stop  # whether a byte may end a word: most scripts need no decoding
    uint8_t[256] is_blank  # whether it is a whole character of the class SPACE


cdef inline uint32_t code_at(
    const uint8_t *text, size_t at, size_t end, size_t *width
) noexcept nogil:
    cdef uint32_t lead = text[at], code
    cdef size_t k
    width[0] = 1
    if lead < 0x80:
        return lead
    width[0] = min(<size_t>(2 + (lead >= 0xe0) + (lead >= 0xf0)), end - at)
    code = lead & (0x7f >> width[0])
    for k in range(1, width[0]):
        code = code << 6 | (text[at + k] & 0x3f)
    return code


cdef inline size_t encode(uint32_t code, uint8_t *out) noexcept nogil:
    """Write a code point below 65,536 as UTF-8."""
    if code < 0x80:
        out[0] = code
        return 1
    if code < 0x800:
        out[0], out[1] = 0xc0 | code >> 6, 0x80 | code & 0x3f
        return 2
    out[0], out[1], out[2] = 0xe0 | code >> 12, 0x80 | code >> 6 & 0x3f, 0x80 | code & 0x3f
    return 3


cdef inline int class_at(
    const uint8_t *text, size_t at, size_t end, const Alphabet *alphabet, size_t *width
) noexcept nogil:
    """The class of the character at `at`. Characters past the table are letters."""
    cdef uint32_t lead = text[at], code
    width[0] = 1
    if lead < 0x80:
        return alphabet.classes[lead]
    if lead >= NEXT_TEXT:
        return SPACE if lead == NEXT_TOKEN else NEWLINE
    code = code_at(text, at, end, width)
    if code < alphabet.known:
        return alphabet.classes[code]
    return MARK if code >> 12 == 0xe0 else LETTER  # emoji tags and variation selectors


cdef inline int learn_alphabet(Alphabet *alphabet, const uint8_t[::1] classes) except -1:
    cdef size_t lead, code, first, span, known = classes.shape[0]
    cdef uint8_t highest
    if known < 128:
        raise ValueError("the classes must cover ASCII")
    alphabet.classes, alphabet.known = &classes[0], known
    with nogil:
        for lead in range(256):
            alphabet.can_stop[lead] = classes[lead] > MARK if lead < 0x80 else lead >= 0xc0
            alphabet.is_blank[lead] = classes[lead] == SPACE if lead < 0x80 else lead == NEXT_TOKEN
        for lead in range(0xc2, 0xf0):
            span, highest = 64 if lead < 0xe0 else 4096, LETTER
            first = (lead & (0x1f if lead < 0xe0 else 0x0f)) * span
            for code in range(first, min(first + span, known)):
                highest = max(highest, classes[code])
            alphabet.can_stop[lead] = highest > MARK
    return 0


cdef inline bint joins(
    const Alphabet *alphabet, int joiner, const uint8_t *text, size_t start, size_t at,
    size_t after, size_t end,
) noexcept nogil:
    """Whether the word that began at `start` goes on through the joiner at `at`."""
    cdef size_t width, before = at - 1
    if after == end:
        return False
    cdef int following = class_at(text, after, end, alphabet, &width)
    while before > start and text[before] & 0xc0 == 0x80:
        before -= 1
    if joiner == DIGIT_JOINER:
        return following == DIGIT and class_at(text, before, end, alphabet, &width) == DIGIT
    if joiner == HEBREW_JOINER:
        return following == LETTER and text[before] == 0xd7 and text[after] == 0xd7
    return following <= DIGIT


cdef inline size_t find_stops(
    const Alphabet *alphabet, const uint8_t *text, size_t start, size_t end, size_t *stops
) noexcept nogil:
    """List where words may end in the next BATCH_BYTES, or else the first such place. The loop has
    no branch, since one on a word's length cannot be predicted."""
    cdef size_t at, count = 0
    for at in range(start, min(start + BATCH_BYTES, end)):
        stops[count] = at
        count += alphabet.can_stop[text[at]]
    if not count:
        at = start
        while at < end and not alphabet.can_stop[text[at]]:
            at += 1
        stops[0] = at
    return max(count, <size_t>1)


cdef inline size_t word_end(
    const Alphabet *alphabet, const uint8_t *text, size_t start, size_t at, size_t end
) noexcept nogil:
    cdef size_t width
    cdef int kind
    while at < end:
        if not alphabet.can_stop[text[at]]:
            at += 1
            continue
        kind = class_at(text, at, end, alphabet, &width)
        if kind > MARK and not (
            kind >= JOINER and joins(alphabet, kind, text, start, at, at + width, end)
        ):
            break
        at += width
    return at


cdef inline size_t symbol_end(
    const Alphabet *alphabet, int first, const uint8_t *text, size_t at, size_t end
) noexcept nogil:
    """A symbol takes its marks, the other half of its flag, and the emoji joined to it."""
    cdef size_t width
    cdef int kind
    cdef bint is_joined = False
    if first == FLAG_HALF and at < end and class_at(text, at, end, alphabet, &width) == FLAG_HALF:
        at += width
    while at < end:
        kind = class_at(text, at, end, alphabet, &width)
        if not (kind == MARK or is_joined and kind == SYMBOL and width > 1):
            break
        is_joined = width == 3 and memcmp(text + at, b"\xe2\x80\x8d", 3) == 0  # U+200D
        at += width
    return at


cdef inline size_t spell_number(int64_t number, uint8_t *out) noexcept nogil:
    cdef uint64_t rest = -<uint64_t>number if number < 0 else number
    cdef uint8_t[20] digits
    cdef size_t count = 0, k, sign = number < 0
    while rest or not count:
        digits[count] = c"0" + rest % 10
        rest //= 10
        count += 1
    out[0] = c"-"
    for k in range(count):
        out[sign + k] = digits[count - 1 - k]
    return sign + count
