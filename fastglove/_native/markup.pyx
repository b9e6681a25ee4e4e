"""Finding HTML and XML tags and entities in text that may hold < and & for other reasons."""

from libc.stdint cimport uint8_t
from libc.string cimport memchr, strchr, strlen

from .characters cimport NEXT_TEXT

# In bytes. The bound lets a block, or a thread's part of a file, be judged by what is near it.
LONGEST_MARKUP = 1 << 18

# These stand within words, as in <b>W</b>ord. Any other tag parts them.
cdef frozenset INLINE = frozenset(b"a b em font i mark small span strong sub u wbr".split())


cdef inline bint is_letter(uint8_t byte) noexcept:
    return c"a" <= byte | 0x20 <= c"z"


cdef inline bint is_among(uint8_t byte, const char *members) noexcept:
    return byte != 0 and strchr(members, byte) != NULL


cdef size_t name_end(const uint8_t *text, size_t at, size_t end) noexcept:
    while at < end and (is_letter(text[at]) or c"0" <= text[at] <= c":" or text[at] in b"-_"):
        at += 1
    return at


cdef bint begins(const uint8_t *text, size_t at, size_t end, const char *word) noexcept:
    """In either case, and as far as the text goes."""
    cdef size_t k
    for k in range(min(strlen(word), end - at)):
        if text[at + k] | 0x20 * is_letter(text[at + k]) != <uint8_t>word[k]:
            return False
    return True


cdef size_t hidden_end(
    const uint8_t *text, size_t start, size_t end, const char *opener, const char *closer
) noexcept:
    cdef size_t at
    for at in range(start + 2, end):
        if text[at] == <uint8_t>closer[0] and begins(text, at, end, closer):
            return min(at + strlen(closer), end + 1)
        if text[at] == NEXT_TEXT or text[at] == c"<" and begins(text, at, end, opener):
            return end + 1 if at + strlen(opener) > end and text[at] != NEXT_TEXT else 0
    return end + 1


cdef size_t tag_end(const uint8_t *text, size_t at, size_t end) noexcept:
    """Bare words must be few, or `a<b and c>d` would be a tag. After a quoted value, all is well:
    WikiExtractor leaves quotes within its titles."""
    cdef bint is_sure = text[at + 1] in b"!?", is_value = False
    cdef int spare_words = 1
    cdef size_t name
    cdef uint8_t quote = 0
    at += 1 + (text[at + 1] in b"!?/")
    if at < end and not is_letter(text[at]):
        return 0
    name, at = at, name_end(text, at, end)
    # Wikis' authors type these two by hand, in every wrong way.
    is_sure |= at - name == 2 and begins(text, name, at, b"br")
    is_sure |= at - name == 3 and begins(text, name, at, b"ref")
    if at < end and not is_sure and not is_among(text[at], b" \t\r\n/>"):
        return 0
    while at < end and text[at] != c"<" and text[at] != NEXT_TEXT:
        if quote:
            quote = 0 if text[at] == quote else quote
        elif text[at] == c">":
            return at + 1 if is_sure or spare_words >= 0 else 0
        elif text[at] == c"=":
            is_value, spare_words = True, spare_words + 2
        elif is_value and text[at] in b"\"'":
            is_sure, is_value, quote = True, False, text[at]
        elif is_among(text[at], b" \t\r\n") or is_sure:
            is_value &= text[at] <= c" "
        elif is_value:
            is_value = False
            while at + 1 < end and c" " < text[at + 1] < NEXT_TEXT and text[at + 1] not in b"<>":
                at += 1
        elif is_letter(text[at]) and text[at - 1] <= c" " and spare_words > -4:
            at, spare_words = name_end(text, at, end) - 1, spare_words - 1
        elif text[at] not in b"/\\" or text[at - 1] == c"/":
            return 0
        at += 1
    return end + 1 if at == end else 0


cdef size_t markup_end(const uint8_t *text, size_t at, size_t end) noexcept:
    """Of what the < or & at `at` begins: 0 if it is text, and end + 1 if more must be seen."""
    cdef size_t after, closed = 0
    if at + 1 == end:
        return end + 1
    if text[at] == c"&":
        after = name_end(text, at + 1 + (text[at + 1] == c"#"), min(end, at + 40))
        return end + 1 if after == end else (after + 1) * (text[after] == c";")
    if begins(text, at, end, b"<!--"):
        return hidden_end(text, at, end, b"<!--", b"-->")
    if begins(text, at, end, b"<![cdata["):
        return min(at + 9, end + 1)
    after = tag_end(text, at, end)
    if 0 < after <= end and text[after - 2] != c"/":
        if begins(text, at, after, b"<script") and name_end(text, at + 1, end) == at + 7:
            closed = hidden_end(text, at, end, b"<script", b"</script>")
        elif begins(text, at, after, b"<style") and name_end(text, at + 1, end) == at + 6:
            closed = hidden_end(text, at, end, b"<style", b"</style>")
    return closed or after


cdef size_t next_of(const uint8_t *text, size_t at, size_t end, uint8_t byte) noexcept:
    cdef const uint8_t *found = <const uint8_t *>memchr(text + at, byte, end - at)
    return end if found == NULL else found - text


def without_markup(bytes block, bint is_last, decode_entity):
    """The start of `block` without its markup, and the rest, which waits for the next block."""
    cdef const uint8_t *text = block
    cdef size_t end = len(block), longest = LONGEST_MARKUP, done = 0, at = 0, after, limit, name
    cdef size_t tag = next_of(text, 0, end, c"<"), entity = next_of(text, 0, end, c"&")
    cdef list parts = []
    while min(tag, entity) < end:
        at = min(tag, entity)
        limit = min(end, at + longest)
        after = markup_end(text, at, limit)
        if after > limit:
            if limit - at < longest and not is_last:
                end = at
                break
            after = tag_end(text, at, limit) if text[at] == c"<" and at + 1 < limit else 0
        if 0 < after <= limit:  # a script that is never closed loses only its tag
            parts.append(text[done:at])
            if at == entity:
                parts.append(decode_entity(block[at:after]))
            else:
                name = at + 1 + (text[at + 1] == c"/")
                if block[name:name_end(text, name, after)].lower() not in INLINE:
                    parts.append(b" ")
            done = after
        at = max(at + 1, done)
        tag = next_of(text, at, end, c"<") if tag < at else tag
        entity = next_of(text, at, end, c"&") if entity < at else entity
    parts.append(block[done:end])
    return b"".join(parts), block[end:]


def reach_of_markup(bytes block, size_t place):
    """How far any tag, comment or script that may begin before `place` goes on past it."""
    cdef const uint8_t *text = block
    cdef size_t end = len(block), at = next_of(text, 0, end, c"<"), reach = place, after
    while at < min(place, end):
        after = markup_end(text, at, end)
        after = tag_end(text, at, end) if after > end and at + 1 < end else after
        reach = max(reach, after if after <= end else 0)
        at = next_of(text, at + 1, end, c"<")
    return reach - place
