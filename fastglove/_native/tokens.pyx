"""Splitting UTF-8 into tokens, and giving each distinct token an id."""

cimport cython
from cpython.unicode cimport PyUnicode_AsUTF8AndSize, PyUnicode_DecodeUTF8
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memchr, memcmp, memcpy, memset

import numpy as np

from .dispatch cimport DOCUMENT_END, TEXT_END
from .hashing cimport mix

cdef extern from *:
    int __builtin_ctzll(unsigned long long) nogil
    void __builtin_prefetch(const void *) nogil
    bint PyUnicode_IS_ASCII(object)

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

END_OF_TEXT = bytes([NEXT_TEXT])

cdef uint64_t ONES = 0x0101010101010101
cdef uint64_t TOPS = 0x8080808080808080

ctypedef struct Entry:
    uint64_t head  # the first eight bytes, which settle most comparisons
    int64_t count
    uint64_t place  # offset in the arena << 16 | length

ctypedef struct Alphabet:
    const uint8_t *classes
    size_t known
    uint64_t low, high  # the run of ASCII letters around "a", to skip eight bytes at a time
    uint8_t[256] in_words  # bytes past ASCII that cannot end a word: most scripts need no decoding


cdef inline uint64_t head_of(const uint8_t *token, size_t length, size_t readable) noexcept nogil:
    cdef uint64_t head = 0
    if readable >= 8:
        memcpy(&head, token, 8)
        return head & (<uint64_t>-1 >> (64 - 8 * min(length, <size_t>8)))
    memcpy(&head, token, length)
    return head


cdef inline uint64_t hash_of(uint64_t head, const uint8_t *token, size_t length) noexcept nogil:
    cdef uint64_t value = (head + length) * 0x9e3779b97f4a7c15ULL, part
    cdef size_t at = 8
    while at < length:
        memcpy(&part, token + min(at, length - 8), 8)
        value = (value ^ (value >> 29) ^ part) * 0xbf58476d1ce4e5b9ULL
        at += 8
    return value


cdef inline int class_at(
    const uint8_t *text, size_t at, size_t end, const Alphabet *alphabet, size_t *width
) noexcept nogil:
    """The class of the character at `at`. Characters past the table are letters."""
    cdef uint32_t lead = text[at], code
    cdef size_t k
    width[0] = 1
    if lead < 0x80:
        return alphabet.classes[lead]
    if lead >= NEXT_TEXT:
        return SPACE if lead == NEXT_TOKEN else NEWLINE
    width[0] = min(<size_t>(2 + (lead >= 0xe0) + (lead >= 0xf0)), end - at)
    code = lead & (0x7f >> width[0])
    for k in range(1, width[0]):
        code = code << 6 | (text[at + k] & 0x3f)
    if code < alphabet.known:
        return alphabet.classes[code]
    return MARK if code >> 12 == 0xe0 else LETTER  # emoji tags and variation selectors


cdef int learn_alphabet(Alphabet *alphabet, const uint8_t[::1] classes) except -1:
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


cdef bint joins(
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


cdef size_t symbol_end(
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


cdef inline size_t packed_length(const uint8_t *token, size_t readable) noexcept nogil:
    return <const uint8_t *>memchr(token, NEXT_TOKEN, readable) - token


@cython.final
cdef class TokenTable:
    """Distinct tokens with their counts. Ids follow first appearance."""

    cdef uint32_t *slots  # id + 1, or 0 where empty
    cdef Entry *entries
    cdef uint8_t *arena
    cdef size_t size, arena_size, arena_capacity
    cdef int bits

    def __cinit__(self, int bits=10):
        self.resize(bits)

    def __dealloc__(self):
        free(self.slots)
        free(self.entries)
        free(self.arena)

    def __len__(self):
        return self.size

    @property
    def nbytes(self):
        """Resident memory, with room for the next growth of the slots."""
        return self.size * sizeof(Entry) + self.arena_size + (<size_t>8 << self.bits)

    cdef int resize(self, int bits) except -1 nogil:
        cdef size_t index, slot, mask = (<size_t>1 << bits) - 1
        cdef Entry *entries = NULL
        cdef uint32_t *slots = NULL
        if bits <= 31:
            entries = <Entry *>realloc(self.entries, (mask // 2 + 1) * sizeof(Entry))
        if entries != NULL:
            self.entries = entries
            slots = <uint32_t *>calloc(mask + 1, sizeof(uint32_t))
        if slots == NULL:
            raise MemoryError
        free(self.slots)
        self.slots, self.bits = slots, bits
        for index in range(self.size):
            if index + 16 < self.size:
                __builtin_prefetch(slots + (self.entry_hash(index + 16) >> (64 - bits)))
            slot = self.entry_hash(index) >> (64 - bits)
            while slots[slot]:
                slot = (slot + 1) & mask
            slots[slot] = index + 1
        return 0

    cdef inline uint64_t entry_hash(self, size_t index) noexcept nogil:
        cdef Entry *entry = self.entries + index
        return hash_of(entry.head, self.arena + (entry.place >> 16), entry.place & 0xffff)

    cdef inline size_t slot_of(
        self, const uint8_t *token, size_t length, uint64_t head
    ) noexcept nogil:
        """The slot that holds the token, or else the empty one that would."""
        cdef size_t slot = hash_of(head, token, length) >> (64 - self.bits)
        cdef Entry *entry
        while self.slots[slot]:
            entry = self.entries + self.slots[slot] - 1
            if entry.head == head and (entry.place & 0xffff) == length and (
                length <= 8 or memcmp(self.arena + (entry.place >> 16), token, length) == 0
            ):
                break
            slot = (slot + 1) & ((<size_t>1 << self.bits) - 1)
        return slot

    cdef inline int32_t add(
        self, const uint8_t *token, size_t length, uint64_t head, int64_t count
    ) except -1 nogil:
        cdef size_t slot = self.slot_of(token, length, head)
        if not self.slots[slot]:
            return self.insert(slot, token, length, head, count)
        self.entries[self.slots[slot] - 1].count += count
        return self.slots[slot] - 1

    cdef int32_t insert(
        self, size_t slot, const uint8_t *token, size_t length, uint64_t head, int64_t count
    ) except -1 nogil:
        cdef uint8_t *arena
        if self.arena_size + length > self.arena_capacity:
            arena = <uint8_t *>realloc(self.arena, 2 * (self.arena_size + length))
            if arena == NULL:
                raise MemoryError
            self.arena, self.arena_capacity = arena, 2 * (self.arena_size + length)
        memcpy(self.arena + self.arena_size, token, length)
        self.entries[self.size] = Entry(head, count, self.arena_size << 16 | length)
        self.arena_size += length
        self.size += 1
        self.slots[slot] = self.size
        if self.size >> (self.bits - 1):
            self.resize(self.bits + 1)
        return self.size - 1

    def scan(
        self,
        const uint8_t[::1] block,
        const uint8_t[::1] char_classes,
        uint32_t longest,
        int32_t[::1] ids,
    ):
        """Count the tokens of `block` and write their ids, and the ends of documents and texts.

        Returns the number of ids, how many of them are ends, and the number of tokens left
        out for being longer than `longest` bytes.
        """
        if ids.shape[0] < block.shape[0] or longest > 0xffff:
            raise ValueError("the buffers do not fit the block")
        if block.shape[0] == 0:
            return 0, 0, 0
        cdef const uint8_t *text = &block[0]
        cdef size_t end = block.shape[0], at = 0, start, width, found = 0, lines = 0, too_long = 0
        cdef int kind
        cdef Alphabet alphabet
        learn_alphabet(&alphabet, char_classes)
        with nogil:
            while at < end:
                start = at
                kind = class_at(text, at, end, &alphabet, &width)
                at += width
                if kind == SPACE:
                    continue
                if kind == NEWLINE:
                    if text[start] == NEXT_TEXT or found == 0 or ids[found - 1] < TEXT_END:
                        ids[found] = TEXT_END if text[start] == NEXT_TEXT else DOCUMENT_END
                        found += 1
                        lines += 1
                    continue
                if kind > MARK:
                    at = symbol_end(&alphabet, kind, text, at, end)
                else:
                    at = word_end(&alphabet, text, start, at, end)
                if at - start > longest:
                    too_long += 1
                else:
                    ids[found] = self.add(
                        text + start, at - start, head_of(text + start, at - start, end - start), 1
                    )
                    found += 1
                at += at < end and text[at] == c" " and alphabet.classes[c" "] == SPACE
        return found, lines, too_long

    def absorb(self, TokenTable other, int32_t[::1] own_ids):
        """Add `other`'s counts to ours, and write our id for each of its tokens."""
        cdef size_t index
        cdef Entry *entry
        cdef uint32_t later
        if <size_t>own_ids.shape[0] != other.size or other is self:
            raise ValueError("one id is needed for each token of another table")
        with nogil:
            for index in range(other.size):
                if index + 16 < other.size:
                    __builtin_prefetch(
                        self.slots + (other.entry_hash(index + 16) >> (64 - self.bits))
                    )
                    later = self.slots[other.entry_hash(index + 8) >> (64 - self.bits)]
                    __builtin_prefetch(self.entries + later - (later > 0))
                entry = other.entries + index
                own_ids[index] = self.add(
                    other.arena + (entry.place >> 16), entry.place & 0xffff, entry.head, entry.count
                )

    def ids_of(self, tokens):
        """The id of each token, which is added with a count of 0 if it is new; -1 for one that
        is empty or too long for a table."""
        cdef int32_t[::1] ids = np.full(len(tokens), -1, np.int32)
        cdef bytes data
        cdef size_t length, n
        for n, token in enumerate(tokens):
            data = (<str?>token).encode("utf-8", "surrogatepass")
            length = len(data)
            if 0 < length <= 0xffff:
                ids[n] = self.add(data, length, head_of(data, length, length), 0)
        return np.asarray(ids)

    def pack(self, const int64_t[::1] counts, Py_ssize_t partitions):
        """The tokens whose `counts` are not 0, grouped by a hash: their bytes with NEXT_TOKEN
        after each, their counts, where each partition starts in those two, and each id's place."""
        cdef int64_t[:, ::1] starts = np.zeros((partitions + 2, 2), np.int64)
        cdef int32_t[::1] places = np.full(self.size, -1, np.int32)
        cdef uint8_t[::1] text = np.empty(self.arena_size + self.size, np.uint8)
        cdef int64_t[::1] sorted_counts = np.empty(self.size, np.int64)
        cdef size_t index, length, part
        with nogil:
            for index in range(self.size):
                if counts[index]:
                    places[index] = part = (mix(self.entry_hash(index)) >> 32) * partitions >> 32
                    starts[part + 2, 0] += (self.entries[index].place & 0xffff) + 1
                    starts[part + 2, 1] += 1
            for part in range(2, <size_t>partitions + 2):
                starts[part, 0] += starts[part - 1, 0]
                starts[part, 1] += starts[part - 1, 1]
            for index in range(self.size):
                if counts[index]:
                    part, length = places[index] + 1, self.entries[index].place & 0xffff
                    memcpy(
                        &text[starts[part, 0]], self.arena + (self.entries[index].place >> 16), length
                    )
                    text[starts[part, 0] + length] = NEXT_TOKEN
                    places[index], sorted_counts[starts[part, 1]] = starts[part, 1], counts[index]
                    starts[part, 0] += length + 1
                    starts[part, 1] += 1
        sizes = starts[partitions]
        return (
            np.asarray(text)[:sizes[0]], np.asarray(sorted_counts)[:sizes[1]],
            np.asarray(starts)[:partitions + 1], np.asarray(places),
        )

    def add_packed(self, const uint8_t[::1] text, const int64_t[::1] counts):
        """Add the counts of tokens as `pack` gives them."""
        cdef size_t n, at = 0, end = text.shape[0], length
        with nogil:
            for n in range(<size_t>counts.shape[0]):
                length = packed_length(&text[at], end - at)
                self.add(&text[at], length, head_of(&text[at], length, end - at), counts[n])
                at += length + 1

    def find_packed(self, const uint8_t[::1] text, int32_t[::1] ids):
        """Write the id of each token as `pack` gives them, or -1. Threads may share this call."""
        cdef size_t n, at = 0, end = text.shape[0], length, slot
        with nogil:
            for n in range(<size_t>ids.shape[0]):
                length = packed_length(&text[at], end - at)
                slot = self.slot_of(&text[at], length, head_of(&text[at], length, end - at))
                ids[n] = <int32_t>self.slots[slot] - 1
                at += length + 1

    def tokens(self, const int64_t[::1] ids):
        cdef list found = []
        cdef Entry *entry
        cdef Py_ssize_t n
        for n in range(ids.shape[0]):
            if <size_t>ids[n] >= self.size:
                raise IndexError(ids[n])
            entry = self.entries + ids[n]
            found.append(
                PyUnicode_DecodeUTF8(
                    <char *>self.arena + (entry.place >> 16), entry.place & 0xffff, NULL
                )
            )
        return found

    def counts(self):
        cdef int64_t[::1] counts = np.empty(self.size, np.int64)
        cdef size_t index
        with nogil:
            for index in range(self.size):
                counts[index] = self.entries[index].count
        return np.asarray(counts)

    def flag_tokens(self, const uint8_t[::1] wanted_bytes, size_t longest, uint8_t[::1] flags):
        """Flag the tokens that hold one of the 256 `wanted_bytes`, or are longer than `longest`."""
        cdef size_t index, at, start, length
        cdef uint8_t flag
        if wanted_bytes.shape[0] != 256:
            raise ValueError("one entry is needed for each byte")
        with nogil:
            for index in range(min(self.size, <size_t>flags.shape[0])):
                start, length = self.entries[index].place >> 16, self.entries[index].place & 0xffff
                flag = length > longest
                for at in range(start, start + length):
                    flag |= wanted_bytes[self.arena[at]]
                flags[index] = flag


def last_boundary(const uint8_t[::1] block, const uint8_t[::1] char_classes):
    """A late offset at which `block` can be cut without changing a token; 0 if there is none.

    `block` must itself begin between two tokens.
    """
    cdef size_t end = block.shape[0], at = end, width, last = 0, before_last = 0
    cdef int kind
    cdef Alphabet alphabet
    learn_alphabet(&alphabet, char_classes)
    while at > 0:
        at -= 1
        if block[at] & 0xc0 != 0x80:
            kind = class_at(&block[0], at, end, &alphabet, &width)
            if kind == SPACE or kind == NEWLINE:
                return at + width
    # Without a space, only scanning can tell. What follows may yet join the last two tokens.
    while at < end:
        before_last, last = last, at
        kind = class_at(&block[0], at, end, &alphabet, &width)
        if kind > MARK:
            at = symbol_end(&alphabet, kind, &block[0], at + width, end)
        else:
            at = word_end(&alphabet, &block[0], at, at + width, end)
    return before_last


@cython.final
cdef class TokenPacker:
    """Writes ready-made tokens as a block that `TokenTable.scan` reads."""

    cdef bytearray buffer
    cdef object as_word
    cdef readonly Py_ssize_t size

    def __cinit__(self, as_word):
        """`as_word` spells a token that is not a str, or refuses it."""
        self.buffer, self.as_word = bytearray(1 << 16), as_word

    cdef inline char *reserve(self, Py_ssize_t length) except NULL:
        if self.size + length > len(self.buffer):
            self.buffer.extend(bytes(self.size + length))
        self.size += length
        return <char *>self.buffer + self.size - length

    def add(self, tokens, bint end_line):
        cdef const char *data
        cdef char *target
        cdef Py_ssize_t length
        cdef bytes encoded
        for token in tokens:
            if not isinstance(token, str):
                token = self.as_word(token)
            if PyUnicode_IS_ASCII(token):
                data = PyUnicode_AsUTF8AndSize(token, &length)
            else:  # the call above would leave a UTF-8 copy inside the caller's string
                encoded = token.encode()
                data, length = encoded, len(encoded)
            target = self.reserve(length + 1)
            memcpy(target, data, length)
            target[length] = <char>NEXT_TOKEN
        if end_line:
            memset(self.reserve(1), NEXT_LINE, 1)

    def take(self):
        """The block so far; the packer starts afresh."""
        cdef Py_ssize_t size = self.size
        self.size = 0
        return (<char *>self.buffer)[:size]
