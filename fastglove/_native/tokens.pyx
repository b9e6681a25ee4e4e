"""Splitting UTF-8 into tokens, and giving each distinct token an id."""

cimport cython
from cpython.unicode cimport PyUnicode_DecodeUTF8
from libc.stdint cimport INT64_MIN, int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, realloc
from libc.string cimport memchr, memcmp, memcpy, memset

import numpy as np

from .characters cimport (
    BATCH_BYTES, MARK, NEWLINE, NEXT_TEXT, NEXT_TOKEN, SPACE, Alphabet, class_at, code_at, encode,
    find_stops, learn_alphabet, spell_number, symbol_end, word_end,
)
from .dispatch cimport DOCUMENT_END, TEXT_END
from .hashing cimport mix
from .prefetch cimport prefetch

cdef enum:
    WORDS_AT_ONCE = 32  # their slots are fetched together

ONLY_WITHIN = 1 << 16

ctypedef struct Entry:
    uint64_t head, tail  # the first sixteen bytes, which settle nearly all comparisons
    int64_t count
    uint64_t place  # offset in the arena << 16 | length

ctypedef struct Token:
    uint64_t head, tail, hash
    const uint8_t *text
    size_t length

cdef uint8_t[32] MASKS = [0xff] * 16 + [0] * 16


cdef inline Token hashed(
    uint64_t head, uint64_t tail, const uint8_t *text, size_t length
) noexcept nogil:
    cdef uint64_t value = (head + length) * 0x9e3779b97f4a7c15ULL, part = tail
    cdef size_t at = 16
    while True:
        value = (value ^ (value >> 29) ^ part) * 0xbf58476d1ce4e5b9ULL
        if at >= length:
            return Token(head, tail, value, text, length)
        memcpy(&part, text + min(at, length - 8), 8)
        at += 8


cdef inline Token token_at(const uint8_t *text, size_t length, size_t readable) noexcept nogil:
    cdef uint64_t[2] start, masks
    if readable >= 16:
        memcpy(start, text, 16)
    else:
        memset(start, 0, 16)
        memcpy(start, text, length)
    memcpy(masks, &MASKS[16 - min(length, <size_t>16)], 16)
    return hashed(start[0] & masks[0], start[1] & masks[1], text, length)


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
                prefetch(self.home(self.token(index + 16)))
            slot = self.token(index).hash >> (64 - bits)
            while slots[slot]:
                slot = (slot + 1) & mask
            slots[slot] = index + 1
        return 0

    cdef inline Token token(self, size_t index) noexcept nogil:
        cdef Entry *entry = self.entries + index
        cdef const uint8_t *text = self.arena + (entry.place >> 16)
        return hashed(entry.head, entry.tail, text, entry.place & 0xffff)

    cdef inline uint32_t *home(self, Token token) noexcept nogil:
        return self.slots + (token.hash >> (64 - self.bits))

    cdef inline void prefetch_entry(self, Token token) noexcept nogil:
        cdef uint32_t slot = self.home(token)[0]
        prefetch(self.entries + slot - (slot > 0))

    cdef inline size_t slot_of(self, Token token) noexcept nogil:
        """The slot that holds the token, or else the empty one that would."""
        cdef size_t slot = token.hash >> (64 - self.bits)
        cdef Entry *entry
        while self.slots[slot]:
            entry = self.entries + self.slots[slot] - 1
            if not (
                entry.head ^ token.head | entry.tail ^ token.tail
                | entry.place & 0xffff ^ token.length
            ) and (
                token.length <= 16
                or memcmp(self.arena + (entry.place >> 16), token.text, token.length) == 0
            ):
                break
            slot = (slot + 1) & ((<size_t>1 << self.bits) - 1)
        return slot

    cdef inline int32_t add(self, Token token, int64_t count) except -1 nogil:
        cdef size_t slot = self.slot_of(token)
        if not self.slots[slot]:
            return self.insert(slot, &token, count)
        self.entries[self.slots[slot] - 1].count += count
        return self.slots[slot] - 1

    cdef int32_t insert(self, size_t slot, const Token *token, int64_t count) except -1 nogil:
        cdef uint8_t *arena
        cdef size_t needed = self.arena_size + token.length + 16
        if needed > self.arena_capacity:
            arena = <uint8_t *>realloc(self.arena, 2 * needed)
            if arena == NULL:
                raise MemoryError
            self.arena, self.arena_capacity = arena, 2 * needed
        if token.length <= 16:
            memcpy(self.arena + self.arena_size, &token.head, 8)
            memcpy(self.arena + self.arena_size + 8, &token.tail, 8)
        else:
            memcpy(self.arena + self.arena_size, token.text, token.length)
        self.entries[self.size] = Entry(
            token.head, token.tail, count, self.arena_size << 16 | token.length
        )
        self.arena_size += token.length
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
        size_t line_ends_per_document,
        int32_t[::1] ids,
    ):
        """Count the tokens of `block` and write their ids, and the ends of documents and texts.

        A document ends after `line_ends_per_document` in a row, or with its text if that is 0.
        Returns the number of ids, how many of them are ends, and the number of tokens left
        out for being longer than `longest` bytes.
        """
        if ids.shape[0] < block.shape[0] or longest > 0xffff:
            raise ValueError("the buffers do not fit the block")
        if block.shape[0] == 0:
            return 0, 0, 0
        cdef const uint8_t *text = &block[0]
        cdef size_t end = block.shape[0], at = 0, start, width, found = 0, lines = 0, too_long = 0
        cdef size_t length, line_ends = 0  # since the last token
        cdef int kind
        cdef Alphabet alphabet
        learn_alphabet(&alphabet, char_classes)
        # A batch's tokens are found first and looked up later, so that neither waits for the other.
        cdef Token[BATCH_BYTES + 2] tokens
        cdef size_t[BATCH_BYTES + 2] places, stops
        cdef size_t waiting, n, stop_count
        with nogil:
            while at < end:
                waiting, stop_count = 0, find_stops(&alphabet, text, at, end, stops)
                n = 0
                while n < stop_count:
                    start = at
                    if at < stops[n] < end and alphabet.is_blank[text[stops[n]]]:
                        length, at = stops[n] - at, stops[n] + 1  # by far the commonest case
                        n += 1
                    else:
                        kind = class_at(text, at, end, &alphabet, &width)
                        at += width
                        if kind <= MARK:
                            at = word_end(&alphabet, text, start, at, end)
                        elif kind > NEWLINE:
                            at = symbol_end(&alphabet, kind, text, at, end)
                        length = at - start
                        while n < stop_count and (stops[n] < at or at == end):
                            n += 1
                        if kind == NEWLINE:
                            line_ends += 1
                            if text[start] == NEXT_TEXT or line_ends == line_ends_per_document:
                                ids[found] = TEXT_END if text[start] == NEXT_TEXT else DOCUMENT_END
                                found += 1
                                lines += 1
                        if kind == NEWLINE or kind == SPACE:
                            continue
                    line_ends = 0
                    if length > longest:
                        too_long += 1
                        continue
                    tokens[waiting] = token_at(text + start, length, end - start)
                    prefetch(self.home(tokens[waiting]))
                    places[waiting] = found
                    waiting += 1
                    found += 1
                for n in range(waiting):
                    self.prefetch_entry(tokens[n])
                for n in range(waiting):
                    ids[places[n]] = self.add(tokens[n], 1)
        return found, lines, too_long

    def scan_numbers(self, const int64_t[::1] numbers, int32_t[::1] ids):
        """As `scan`, for whole numbers among which NUMBERS_END ends a document. Only the distinct
        ones are spelled. The table must be empty."""
        cdef TokenTable distinct = TokenTable(self.bits + 3)
        cdef Py_ssize_t at, ends = 0
        cdef uint8_t[24] digits
        cdef size_t length
        if ids.shape[0] < numbers.shape[0] or self.size:
            raise ValueError("the buffers do not fit the block")
        with nogil:
            for at in range(numbers.shape[0]):
                if at + 16 < numbers.shape[0]:
                    prefetch(distinct.home(hashed(numbers[at + 16], 0, NULL, 8)))
                    distinct.prefetch_entry(hashed(numbers[at + 8], 0, NULL, 8))
                if numbers[at] == INT64_MIN:
                    ids[at] = DOCUMENT_END
                    ends += 1
                else:
                    ids[at] = distinct.add(hashed(numbers[at], 0, NULL, 8), 1)
            while distinct.size >> (self.bits - 1):
                self.resize(self.bits + 1)
            for at in range(<Py_ssize_t>distinct.size):
                length = spell_number(distinct.entries[at].head, digits)
                self.add(token_at(digits, length, 24), distinct.entries[at].count)
        return numbers.shape[0], ends, 0

    def absorb(self, TokenTable other, int32_t[::1] own_ids):
        """Add `other`'s counts to ours, and write our id for each of its tokens."""
        cdef size_t index
        if <size_t>own_ids.shape[0] != other.size or other is self:
            raise ValueError("one id is needed for each token of another table")
        with nogil:
            for index in range(other.size):
                if index + 16 < other.size:
                    prefetch(self.home(other.token(index + 16)))
                    self.prefetch_entry(other.token(index + 8))
                own_ids[index] = self.add(other.token(index), other.entries[index].count)

    def ids_of(self, tokens):
        """The id of each token, which is added with a count of 0 if it is new; -1 for one that
        is empty or too long for a table."""
        cdef int32_t[::1] ids = np.full(len(tokens), -1, np.int32)
        cdef Token[WORDS_AT_ONCE] batch
        cdef list held = [None] * WORDS_AT_ONCE
        cdef bytes data
        cdef Py_ssize_t first, n, size
        cdef list listed = list(tokens)
        for first in range(0, len(listed), WORDS_AT_ONCE):
            size = min(len(listed) - first, <Py_ssize_t>WORDS_AT_ONCE)
            for n in range(size):
                held[n] = data = (<str?>listed[first + n]).encode("utf-8", "surrogatepass")
                batch[n] = token_at(data, len(data), len(data))
                prefetch(self.home(batch[n]))
            for n in range(size):
                if 0 < batch[n].length <= 0xffff:
                    ids[first + n] = self.add(batch[n], 0)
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
                    places[index] = part = (mix(self.token(index).hash) >> 32) * partitions >> 32
                    starts[part + 2, 0] += (self.entries[index].place & 0xffff) + 1
                    starts[part + 2, 1] += 1
            for part in range(2, <size_t>partitions + 2):
                starts[part, 0] += starts[part - 1, 0]
                starts[part, 1] += starts[part - 1, 1]
            for index in range(self.size):
                if counts[index]:
                    part, length = places[index] + 1, self.entries[index].place & 0xffff
                    memcpy(&text[starts[part, 0]], self.token(index).text, length)
                    text[starts[part, 0] + length] = NEXT_TOKEN
                    places[index], sorted_counts[starts[part, 1]] = starts[part, 1], counts[index]
                    starts[part, 0] += length + 1
                    starts[part, 1] += 1
        sizes = starts[partitions]
        return (
            np.asarray(text)[:sizes[0]], np.asarray(sorted_counts)[:sizes[1]],
            np.asarray(starts)[:partitions + 1], np.asarray(places),
        )

    def find(self, TokenTable other):
        """Our id for each of `other`'s tokens, or -1. Threads may share this call."""
        cdef int32_t[::1] ids = np.empty(other.size, np.int32)
        cdef size_t index
        with nogil:
            for index in range(other.size):
                ids[index] = <int32_t>self.slots[self.slot_of(other.token(index))] - 1
        return np.asarray(ids)

    def add_packed(self, const uint8_t[::1] text, const int64_t[::1] counts):
        """Add the counts of tokens as `pack` gives them."""
        cdef size_t n, at = 0, end = text.shape[0], length
        with nogil:
            for n in range(<size_t>counts.shape[0]):
                length = packed_length(&text[at], end - at)
                self.add(token_at(&text[at], length, end - at), counts[n])
                at += length + 1

    def find_packed(self, const uint8_t[::1] text, int32_t[::1] ids):
        """Write the id of each token as `pack` gives them, or -1. Threads may share this call."""
        cdef size_t n, first = 0, size, at = 0, end = text.shape[0]
        cdef Token[WORDS_AT_ONCE] batch
        with nogil:
            while first < <size_t>ids.shape[0]:
                size = min(<size_t>ids.shape[0] - first, <size_t>WORDS_AT_ONCE)
                for n in range(size):
                    batch[n] = token_at(&text[at], packed_length(&text[at], end - at), end - at)
                    prefetch(self.home(batch[n]))
                    at += batch[n].length + 1
                for n in range(size):
                    self.prefetch_entry(batch[n])
                for n in range(size):
                    ids[first + n] = <int32_t>self.slots[self.slot_of(batch[n])] - 1
                first += size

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

    def characters(self):
        """The code points below 65,536 that our tokens hold."""
        cdef uint8_t[::1] seen = np.zeros(1 << 16, np.uint8)
        cdef size_t at = 0, width
        cdef uint32_t code
        with nogil:
            while at < self.arena_size:
                code = code_at(self.arena, at, self.arena_size, &width)
                seen[code if code < 1 << 16 else 0] = 1
                at += width
        return np.flatnonzero(seen)

    def replace_characters(self, const int32_t[::1] replacements, size_t longest):
        """The id of each token with its characters replaced, which is added if it is new.

        `replacements` has a code point below 65,536 for each such, or -1. A token is left to the
        caller, as -1, if it has one of those or any other character, has at either end one that
        holds `ONLY_WITHIN`, or is over `longest` bytes.
        """
        cdef int32_t[::1] ids = np.full(self.size, -1, np.int32)
        cdef uint8_t[::1] spelled = np.empty(3 * longest + 8, np.uint8)
        cdef const uint8_t *token
        cdef size_t index, at, length, width, filled
        cdef uint32_t code
        cdef int32_t new
        cdef bint changed
        if replacements.shape[0] != 1 << 16:
            raise ValueError("one entry is needed for each code point")
        with nogil:
            for index in range(<size_t>ids.shape[0]):
                token = self.arena + (self.entries[index].place >> 16)
                length = self.entries[index].place & 0xffff
                at, filled, changed, new = 0, 0, False, -(length > longest)
                while at < length and new >= 0:
                    code = code_at(token, at, length, &width)
                    new = replacements[code] if code < 1 << 16 else -1
                    if new >> 16 and (at == 0 or at + width == length):
                        new = -1
                    changed |= <uint32_t>new & 0xffff != code
                    filled += encode(new & 0xffff, &spelled[filled])
                    at += width
                if new >= 0:
                    ids[index] = index if not changed else self.add(
                        token_at(&spelled[0], filled, filled), 0
                    )
        return np.asarray(ids)
