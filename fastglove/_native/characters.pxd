"""Reading UTF-8 a character at a time, and finding where tokens end."""

from libc.stdint cimport int64_t, uint8_t, uint32_t, uint64_t
from libc.string cimport memcmp, memcpy

cdef extern from *:
    int __builtin_ctzll(unsigned long long) nogil
    const uint64_t ONES "0x0101010101010101ULL"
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

ctypedef struct Alphabet:
    const uint8_t *classes
    size_t known
    uint64_t low, high  # the run of ASCII letters around "a", to skip eight bytes at a time
    uint8_t[256] in_words  # bytes past ASCII that cannot end a word: most scripts need no decoding


cdef inline uint32_t code_at(const uint8_t *text, size_t at, size_t end, size_t *width) noexcept nogil:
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
    cdef size_t lead, code, first, span, low = c"a", high = c"a", known = classes.shape[0]
    cdef uint8_t highest
    if known < 128:
        raise ValueError("the classes must cover ASCII")
    while low > 0 and classes[low - 1] == LETTER:
        low -= 1
    while high < 127 and classes[high + 1] == LETTER:
        high += 1
    alphabet.classes, alphabet.known = &classes[0], known
    alphabet.low, alphabet.high = (128 - low) * ONES, (127 - high) * ONES
    with nogil:
        for lead in range(256):
            alphabet.in_words[lead] = 0x80 <= lead < 0xc0
        for lead in range(0xc2, 0xf0):
            span, highest = 64 if lead < 0xe0 else 4096, LETTER
            first = (lead & (0x1f if lead < 0xe0 else 0x0f)) * span
            for code in range(first, min(first + span, known)):
                highest = max(highest, classes[code])
            alphabet.in_words[lead] = highest <= MARK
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


cdef inline size_t word_end(
    const Alphabet *alphabet, const uint8_t *text, size_t start, size_t at, size_t end
) noexcept nogil:
    cdef uint64_t chunk, stops
    cdef size_t width
    cdef int kind
    while at < end:
        if at + 8 <= end:
            memcpy(&chunk, text + at, 8)
            stops = chunk | ~((chunk & ~TOPS) + alphabet.low) | ((chunk & ~TOPS) + alphabet.high)
            if not stops & TOPS:
                at += 8
                continue
            at += __builtin_ctzll(stops & TOPS) >> 3
        if alphabet.in_words[text[at]]:
            while at < end and alphabet.in_words[text[at]]:
                at += 1
            if at == end:
                break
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
