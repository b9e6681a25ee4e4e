"""Phrases: how they are given and spelled."""

from typing import Any

from fastglove._native.dispatch import TEXT_END_ID
from fastglove._runtime.errors import SettingError
from fastglove._runtime.words import as_items, as_word
from fastglove.text.tokenizers import Tokenizer


def joined_spelling(phrase: str) -> str:
    """Settings hold a phrase as "new york"; as a word it is "new_york"."""
    return phrase.replace(" ", "_")


def check_phrases(phrases: Any, tokenizer: Tokenizer) -> list[str]:
    """Each phrase, given as a string or as its tokens, as its words with spaces between them."""
    if isinstance(phrases, str):
        raise SettingError(f"phrases must be True or a list of phrases, not {phrases!r:.40}")
    spelled = []
    for phrase in as_items(phrases, "a list of phrases"):
        if not isinstance(phrase, str):
            words = [tokenizer.spelling(as_word(token)) for token in as_items(phrase, "a phrase")]
        elif tokenizer.is_given_tokens:
            words = list(map(tokenizer.spelling, phrase.replace("_", " ").split()))
        else:
            words = split_text(phrase.replace("_", " "), tokenizer)
        if not all(word and " " not in word for word in words):
            raise SettingError(
                f"the phrase {phrase!r:.60} holds a space or punctuation that is dropped"
            )
        spelled += [" ".join(words)] * (len(words) > 1)
    return spelled


def split_text(text: str, tokenizer: Tokenizer) -> list[str]:
    """The tokens of one string, spelled as counting would; those that it drops are empty."""
    blocks = tokenizer.tokens([text.encode(errors="replace")])
    return [words[n] for words, ids in blocks for n in ids[ids < TEXT_END_ID].tolist()]
