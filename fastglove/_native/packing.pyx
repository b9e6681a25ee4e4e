"""Ready-made tokens, as blocks for the scanner."""

cimport cython
from cpython.long cimport PyLong_AsLongLongAndOverflow
from cpython.unicode cimport PyUnicode_AsUTF8AndSize
from libc.stdint cimport int64_t, uint8_t
from libc.string cimport memcpy, memset

from .characters cimport NEXT_LINE, NEXT_TOKEN, spell_number

cdef extern from *:
    bint PyUnicode_IS_ASCII(object)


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
        cdef int64_t number
        cdef int overflow
        for token in tokens:
            if not isinstance(token, str):
                if type(token) is int:
                    number = PyLong_AsLongLongAndOverflow(token, &overflow)
                    if not overflow:
                        target = self.reserve(21)
                        length = spell_number(number, <uint8_t *>target)
                        target[length] = <char>NEXT_TOKEN
                        self.size -= 20 - length
                        continue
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
