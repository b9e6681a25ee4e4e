"""Lists of stop words, in Python and in files."""

import os
import re
from collections.abc import Iterable

from fastglove._io.decoding import read_lines
from fastglove._runtime.errors import SettingError
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import as_items, as_word

# From "#", "//" or Snowball's "|" to the end of a line, if words follow. "#tag" alone is a word.
_COMMENT = re.compile(r"(^|\s)(#+|//|\|)\s.*\w.*|^\s*#\w+\s+[^#\s].*")
_QUOTED = re.compile(r"""[\[({]?(["'])(.+)\1[\])}]?""")


def check_stop_words(words: Iterable[str] | None) -> list[str]:
    if isinstance(words, str | bytes | os.PathLike):
        raise SettingError(f"stop_words must be a list of words, not {words!r:.40}")
    return [] if words is None else list(map(as_word, as_items(words, "a list of stop words")))


def read_stop_words(path: StrPath, encoding: str) -> list[str]:
    """Words parted by line ends, spaces, commas or semicolons, in quotes or not."""
    words = []
    for line in read_lines(path, encoding):
        for field in _COMMENT.sub("", line).split():
            has_letters = any(map(str.isalpha, field))  # "," and "1,000" are tokens themselves
            for word in re.split("[,;]", field) if has_letters else [field]:
                quoted = _QUOTED.fullmatch(word)
                words.append(quoted[2] if quoted else word)
    return list(filter(None, words))
