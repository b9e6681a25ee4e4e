"""`vocab_count` and `cooccur`: tokens are bytes, split at spaces and tabs."""

from collections.abc import Iterator
from typing import BinaryIO

from fastglove._runtime.machine import Resources
from fastglove._runtime.reading import read_stored_bytes
from fastglove.counting import count_here
from fastglove.counts.stanford_files import format_vocabulary, read_vocabulary, write_records
from fastglove.settings import CountSettings
from fastglove.text.corpus import Corpus
from fastglove.text.scanning import scan, warn_of_long_tokens
from fastglove.text.selection import check_vocabulary_size, select_frequent
from fastglove.text.tokenizers import Tokenizer, char_classes

# Latin-1 maps each byte to one character and back, so any bytes pass through unchanged.
BYTES = "latin-1"
_KEPT_BYTES = 999


def _spelling(token: str) -> str:
    token = token.replace("\r", "").partition("\0")[0]
    end = _KEPT_BYTES
    while len(token) > end > _KEPT_BYTES - 3 and "\x80" <= token[end] < "\xc0":
        end -= 1  # do not cut a UTF-8 character
    return token[:end]


class _StandardInput(Corpus):
    def __init__(self) -> None:
        super().__init__("-")

    def tokenizer(self) -> Tokenizer:
        classes = char_classes(SPACE=" \t", NEWLINE="\n")
        return Tokenizer(classes, _spelling, b"\r\0", longest=0xFFFF, longest_as_is=_KEPT_BYTES)

    def _text(self, size: int) -> Iterator[bytes]:
        return (block.decode(BYTES).encode() for block in read_stored_bytes("-", size))


def vocab_count(out: BinaryIO, min_count: int, max_vocab: int, resources: Resources) -> str:
    """Returns a summary for the log, as the other tools do."""
    corpus = _StandardInput()
    text = scan(corpus, resources, None, keep_ids=False)
    warn_of_long_tokens(text.name, text.too_long, text.tokenizer.longest)
    limits = max(min_count, 1), max_vocab if max_vocab > 0 else None
    vocabulary = select_frequent(text, corpus.settings, *limits, resources).vocabulary
    out.write(format_vocabulary(vocabulary, BYTES))
    return f"Processed {text.ids.tokens} tokens.\nUsing vocabulary of size {len(vocabulary)}."


def cooccur(out: BinaryIO, vocab_file: str, settings: CountSettings, resources: Resources) -> str:
    vocabulary = read_vocabulary(vocab_file, BYTES)
    check_vocabulary_size(len(vocabulary))
    half = resources.memory // 2  # left for sorting the rows
    counts = count_here(_StandardInput(), settings, vocabulary, resources, None, lambda *_: half)
    write_records(counts.store, out, resources.without(resources.memory - half))
    return f"Wrote {counts.nnz} records for {len(vocabulary)} words."
