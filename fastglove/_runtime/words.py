"""How words are spelled: once for counting and queries, and safely for display."""

import unicodedata

BYTE_ORDER_MARK = "\ufeff"


def normalize(token: str, lowercase: bool) -> str:
    """Composed (NFC), case-folded on request, and without the mark that joined files leave."""
    token = token.lstrip(BYTE_ORDER_MARK)
    return unicodedata.normalize("NFC", token.lower() if lowercase else token)


def printable(text: str) -> str:
    """`text` with control characters spelled out, so that a word cannot drive a terminal."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
