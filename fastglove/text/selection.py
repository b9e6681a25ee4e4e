"""From the distinct tokens of a text to its words."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.machine import Resources
from fastglove._runtime.threads import spans
from fastglove.settings import MAX_WORDS, TextSettings
from fastglove.text.scanning import ScannedText
from fastglove.text.vocabulary import Vocabulary, rank

BYTES_A_WORD = 140  # a str, its places in lists and sets, and its counts
_TOKENS_AT_ONCE = 1 << 14


class Selection(NamedTuple):
    vocabulary: Vocabulary  # with the counts in this text
    word_of_token: NDArray[np.int32]  # -1 for a token that is left out


def select_frequent(
    text: ScannedText,
    settings: TextSettings,
    min_count: int,
    max_vocab: int | None,
    resources: Resources,
    ranked: bool = True,
) -> Selection:
    """The `max_vocab` most frequent words that reach `min_count`; in any order unless `ranked`."""
    spelled_as, counts = _respell(text, settings)
    if max_vocab is not None and max_vocab < len(counts):
        min_count = max(min_count, np.partition(counts, -max_vocab)[-max_vocab])
    ids = np.flatnonzero(counts >= min_count)
    check_vocabulary_size(len(ids[:max_vocab]))
    resources.without(text.ids.memory + text.table.nbytes).require(
        len(ids) * BYTES_A_WORD, f"a vocabulary of {len(ids):,} words", "raise min_count"
    )
    words = [word for at in spans(len(ids), _TOKENS_AT_ONCE) for word in text.table.tokens(ids[at])]
    if not ranked:
        return _selection(words, ids, spelled_as, counts, settings)
    order = rank(words, counts[ids])[:max_vocab]
    return _selection([words[i] for i in order], ids[order], spelled_as, counts, settings)


def select_given(text: ScannedText, settings: TextSettings, words: list[str]) -> Selection:
    """Exactly `words`, in their order, whether the text has them or not."""
    spellings = [text.tokenizer.spelling(word) or word for word in words]
    if len(set(spellings)) < len(words):  # twins of one spelling: the first stands for them all
        seen: dict[str, int] = {}
        spellings = [s if seen.setdefault(s, n) == n else words[n] for n, s in enumerate(spellings)]
        spellings = list(dict.fromkeys(spellings))
        words = spellings
    for word, spelling in zip(words, spellings, strict=True):
        if not 0 < len(spelling.encode(errors="replace")) <= 0xFFFF:
            raise InputError(f"the vocabulary holds {word!r:.40}, which cannot be a word")
    ids = np.array([text.table.id_of(spelling) for spelling in spellings], np.int64)
    return _selection(spellings, ids, *_respell(text, settings), settings)


def check_vocabulary_size(size: int) -> None:
    if size > MAX_WORDS:
        raise SettingError(
            f"a vocabulary of {size:,} words is past the limit of {MAX_WORDS:,}: "
            "raise min_count or set max_vocab"
        )


def _selection(
    words: list[str],
    ids: NDArray[np.int64],
    spelled_as: NDArray[np.int32],
    counts: NDArray[np.int64],
    settings: TextSettings,
) -> Selection:
    word_ids = np.full(len(counts) + 1, -1, np.int32)  # the last is where -1 leads
    word_ids[ids] = np.arange(len(ids))
    return Selection(Vocabulary(words, counts[ids], settings), word_ids[spelled_as])


def _respell(
    text: ScannedText, settings: TextSettings
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """The id of each token's proper spelling (-1 to drop it), and the count of each spelling."""
    table, tokenizer = text.table, text.tokenizer
    wanted, flags = np.zeros(256, np.uint8), np.empty(len(table), np.uint8)
    wanted[list(tokenizer.respelled_bytes)] = 1
    table.flag_holders(wanted, tokenizer.longest_as_is, flags)
    spelled_as = np.arange(len(flags), dtype=np.int32)
    for at in spans(len(flags), _TOKENS_AT_ONCE):
        ids = at.start + np.flatnonzero(flags[at])
        for token_id, token in zip(ids.tolist(), table.tokens(ids), strict=True):
            if (word := tokenizer.spelling(token)) != token:
                spelled_as[token_id] = table.id_of(word) if word else -1
    stop_ids = [table.id_of(word) for word in settings.stop_words if 0 < len(word) < 0x3FFF]
    spelled_as[np.isin(spelled_as, stop_ids)] = -1

    token_counts, counts = np.empty(len(flags), np.int64), np.zeros(len(table) + 1, np.int64)
    table.copy_counts(token_counts)
    np.add.at(counts, spelled_as, token_counts)
    return spelled_as, counts[:-1]
