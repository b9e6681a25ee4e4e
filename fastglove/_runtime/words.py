"""The one spelling of a word that counting and queries agree on."""

import unicodedata

BYTE_ORDER_MARK = "\ufeff"


def normalize(token: str, lowercase: bool) -> str:
    """Composed (NFC), case-folded on request, and without the mark that joined files leave."""
    token = token.lstrip(BYTE_ORDER_MARK)
    return unicodedata.normalize("NFC", token.lower() if lowercase else token)
