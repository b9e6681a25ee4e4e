from enum import IntEnum
from typing import Any

from .arrays import Bytes

NUMBERS_END: int
END_OF_TOKEN: bytes
END_OF_LINE: bytes
END_OF_TEXT: bytes

class CharClass(IntEnum):
    LETTER = 0
    DIGIT = 1
    MARK = 2
    SPACE = 3
    NEWLINE = 4
    SYMBOL = 5
    FLAG_HALF = 6
    JOINER = 7
    DIGIT_JOINER = 8
    HEBREW_JOINER = 9

def last_boundary(block: bytes, char_classes: Bytes) -> int: ...
def ends_with_line_end(block: bytes, char_classes: Bytes) -> bool: ...
def utf8_length(block: bytes, at: int) -> int: ...
def line_ends(block: bytes) -> tuple[int, bool]: ...
def concatenated(parts: list[Any]) -> bytes: ...
