"""From token ids to word ids, and the index of where each word occurs."""

from libc.stdint cimport int32_t, uint32_t, uint64_t

from .dispatch cimport DOCUMENT_END, TEXT_END
from .hashing cimport mix, unit_interval
from .prefetch cimport prefetch

cdef enum:
    IDS_AT_ONCE = 512


def translate(
    int32_t[::1] ids,
    const int32_t[::1] word_ids,
    const float[::1] keep_chances,
    uint64_t first_token,
    uint64_t seed,
    bint whole,
):
    """Replace token ids by word ids in place, closing the gaps; return how many are left.

    Without `word_ids` they are word ids already. Tokens whose word id is negative go. With
    `keep_chances`, others go by a draw that depends only on `seed` and the token's number in the
    corpus, counted from `first_token`. The end of a text becomes that of a document. With `whole`,
    gaps and the ends of texts stay.
    """
    cdef Py_ssize_t at, kept = 0
    cdef int32_t token, word
    cdef uint64_t draw = mix(seed) + first_token
    cdef bint subsample = keep_chances is not None, look_up = word_ids is not None
    with nogil:
        for at in range(ids.shape[0]):
            token = ids[at]
            if token >= TEXT_END:
                word = token if whole else DOCUMENT_END
            else:
                word = word_ids[token] if look_up and token >= 0 else token
                draw += 1
                if subsample and word >= 0:
                    word |= -<int32_t>(unit_interval(mix(draw)) >= keep_chances[word])
            ids[kept] = word
            kept += (word >= 0) | whole
    return kept


def tally(const int32_t[::1] ids, uint32_t[::1] counts):
    """Add one to `counts` for each word in `ids`."""
    cdef Py_ssize_t at
    with nogil:
        for at in range(ids.shape[0]):
            if ids[at] != DOCUMENT_END:
                counts[ids[at]] += 1


def scatter(
    const int32_t[::1] ids,
    uint32_t first,
    uint32_t first_word,
    uint32_t[::1] cursors,
    uint32_t[::1] positions,
):
    """Write the position, counted from `first`, of each word from `first_word` on at its cursor."""
    cdef Py_ssize_t start = 0, at, n, found
    cdef uint32_t[IDS_AT_ONCE] chosen, targets
    with nogil:
        while start < ids.shape[0]:
            found = 0
            for at in range(start, min(start + IDS_AT_ONCE, ids.shape[0])):
                chosen[found] = at
                found += <uint32_t>ids[at] - first_word < DOCUMENT_END - first_word
            for n in range(found):
                targets[n] = cursors[ids[chosen[n]]]
                cursors[ids[chosen[n]]] += 1
                prefetch(&positions[targets[n]], 1)
            for n in range(found):
                positions[targets[n]] = first + chosen[n]
            start += IDS_AT_ONCE
