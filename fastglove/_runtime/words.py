"""How words are spelled: once for counting and queries, and safely for display."""

import re
import unicodedata

BYTE_ORDER_MARK = "\ufeff"
_SEPARATOR = re.compile("[ \t\r\n]")


def normalize(token: str, lowercase: bool) -> str:
    """Composed (NFC), case-folded on request, and without the mark that joined files leave."""
    token = token.lstrip(BYTE_ORDER_MARK)
    return unicodedata.normalize("NFC", token.lower() if lowercase else token)


def first_unwritable(words: list[str]) -> str | None:
    """A word that a file of lines and blank-separated fields cannot hold, if there is one."""
    if _SEPARATOR.search("".join(words)) or "" in words:
        return next(word for word in words if not word or _SEPARATOR.search(word))
    return None


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a word cannot drive a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
