"""Exporting a folder that model2vec and sentence-transformers open.

Its tokenizer.json says our way of reading text again, in the terms of Hugging Face's tokenizers.
"""

import json
import os
import struct
from collections.abc import Iterator
from contextlib import ExitStack
from html.entities import html5
from pathlib import Path
from typing import Any

import numpy as np

from fastglove._io.outputs import atomic_file, check_output, writing_errors
from fastglove._native.characters import CharClass
from fastglove._runtime.buffers import Floats
from fastglove._runtime.errors import OutputError
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import BYTE_ORDER_MARK, INVISIBLE, OTHER_APOSTROPHES
from fastglove.settings import TextSettings
from fastglove.text.tokenizers import make_tokenizer
from fastglove.vectors.writing import finite_batches

FILES = ("model.safetensors", "tokenizer.json", "config.json", "modules.json")
_UNKNOWN = "[unknown word]"  # no token holds a space
_NAME = r"[a-zA-Z][\w:-]*"
_ATTRIBUTES = rf"""(?:\s+{_NAME}\s*=\s*(?:"[^"<]*"|'[^'<]*'|[^\s<>]+))*(?:\s+{_NAME})?\s*/?>"""
# Each takes a pass over the text, so only the usual ones are decoded; "amp" must come last.
_ENTITIES = "nbsp apos quot lsquo rsquo ldquo rdquo lt gt ndash mdash hellip copy reg amp"
_MARKUP = {
    r"(?im)<!--.*?-->|<(script|style)\b.*?</\1>|<[!?][a-z][^<>]*>|<!\[CDATA\[": " ",
    rf"(?i)</?(?:[abiu]|em|font|mark|small|span|strong|sub|wbr){_ATTRIBUTES}": "",
    rf"</?{_NAME}{_ATTRIBUTES}": " ",
} | {
    f"&(?:{name}|#0*{ord(c)}|#x0*(?i:{ord(c):x}));": c
    for name in _ENTITIES.split()
    for c in html5[f"{name};"]
}
_TYPOGRAPHY = {
    rf"’|(?<=\w)[{OTHER_APOSTROPHES}](?=\w)": "'",
    "[\u2010\u2011]": "-",
    "\ufe0f|(?<=[\t-\u05ff])[\u200c\u200d]": "",
}
_LOWER_CASE = {"İ": "i", r"(?<=\p{L})Σ(?!\p{L})": "ς"}  # theirs goes letter by letter


def write_model2vec(words: list[str], matrix: Floats, text: TextSettings, path: StrPath) -> None:
    """An earlier export is replaced. The last row, of zeros, is that of every unknown word."""
    module = {"idx": 0, "name": "0", "path": "."}
    documents = (
        _tokenizer(words, text),
        {"model_type": "model2vec", "normalize": False, "max_length": None},
        [module | {"type": "sentence_transformers.models.StaticEmbedding"}],
    )
    batches, shape = list(finite_batches(words, matrix)), (len(words) + 1, matrix.shape[1])
    size = 4 * shape[0] * shape[1]
    tensors = json.dumps(
        {"embeddings": {"dtype": "F32", "shape": shape, "data_offsets": [0, size]}}
    )
    header = tensors.encode() + b" " * (-len(tensors) % 8)
    check_output(path, size=size)
    with writing_errors(path), ExitStack() as stack:
        Path(path).mkdir(exist_ok=True)
        if any(name not in FILES and name[0] != "." for name in os.listdir(path)):
            raise OutputError(f"cannot write {path}: the folder holds other files than an export's")
        numbers, *others = (stack.enter_context(atomic_file(Path(path, name))) for name in FILES)
        numbers.write(struct.pack("<Q", len(header)) + header)
        numbers.writelines(np.asarray(matrix[at], "<f4").tobytes() for at in batches)
        numbers.write(bytes(4 * shape[1]))
        for file, document in zip(others, documents, strict=True):
            file.write(json.dumps(document).encode())


def _tokenizer(words: list[str], text: TextSettings) -> dict[str, Any]:
    if text.tokenizer not in ("words", "whitespace") or text.phrases:
        what = (
            "ready-made tokens" if text.tokenizer == "none" else f"the tokenizer {text.tokenizer}"
        )
        raise OutputError(
            f"the model2vec format cannot express {'phrases' if text.phrases else what}: "
            'train on text with the tokenizer "words" or "whitespace", and without phrases'
        )
    pattern = {"Regex": _token_pattern(text)}
    split = {"type": "Split", "pattern": pattern, "behavior": "Removed", "invert": True}
    vocabulary = {word: row for row, word in enumerate([*words, _UNKNOWN])}
    return {
        "version": "1.0",
        "added_tokens": [],
        "normalizer": {"type": "Sequence", "normalizers": list(_normalizers(text))},
        "pre_tokenizer": split,
        "model": {"type": "WordLevel", "vocab": vocabulary, "unk_token": _UNKNOWN},
    }


def _normalizers(text: TextSettings) -> Iterator[dict[str, Any]]:
    changes = _MARKUP if text.markup else {}
    changes = changes | {f"[{INVISIBLE}{BYTE_ORDER_MARK * (text.tokenizer != 'words')}]": ""}
    changes |= ({} if text.typography else _TYPOGRAPHY) | (_LOWER_CASE if text.lowercase else {})
    for pattern, content in changes.items():
        yield {"type": "Replace", "pattern": {"Regex": pattern}, "content": content}
    yield from ({"type": kind} for kind in ["Lowercase"] * text.lowercase + ["NFC"])


def _token_pattern(text: TextSettings) -> str:
    """From the scanner's own tables of characters."""

    def chars(*names: str, tokenizer: str = "words") -> str:
        settings = TextSettings(tokenizer=tokenizer, typography=text.typography)
        is_in = np.isin(make_tokenizer(settings).classes, [CharClass[name] for name in names])
        edges = np.flatnonzero(np.diff(is_in, prepend=False, append=False)).reshape(-1, 2)
        return "".join(rf"\x{{{first:x}}}-\x{{{end - 1:x}}}" for first, end in edges.tolist())

    spaces, marks = chars("SPACE", "NEWLINE", tokenizer=text.tokenizer), f"[{chars('MARK')}]*"
    others = chars(*(kind.name for kind in CharClass if kind > CharClass.MARK))
    letter, digit = f"[^{others}{chars('MARK')}]", f"[{chars('DIGIT')}]"
    if text.tokenizer == "whitespace":
        return f"[^{spaces}]+" if text.punctuation else f"{letter}(?:[^{spaces}]*{letter})?{marks}"
    joint = (
        f"[{chars('JOINER')}](?={letter})|(?<={digit})[{chars('DIGIT_JOINER')}](?={digit})"
        '|(?<=[א-ת])"(?=[א-ת])'
    )
    word = f"{letter}(?:[^{others}]|{joint})*"
    symbol = f"(?:[{chars('FLAG_HALF')}]{{2}}|[^{spaces}])(?:\u200d[^\t-~{spaces}]|{marks[:-1]})*"
    return f"{word}|{symbol}" if text.punctuation else word
