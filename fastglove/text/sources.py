"""Where text comes from. A source knows nothing of tokenizers or of counting."""

from collections.abc import Iterable, Iterator, Sized
from typing import Any

from zlib_ng.zlib_ng import crc32

from fastglove._io.decoding import with_line_feeds
from fastglove._io.inputs import BLOCK_BYTES
from fastglove._native.characters import END_OF_TEXT
from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import Resources, StrPath
from fastglove._runtime.threads import spans
from fastglove._runtime.words import as_items, describe, is_missing
from fastglove.text.packing import Block, joined, pack_documents

Fingerprint = Iterable[list[Any]]  # a name and a checksum for each part of a source
TEXT_END = b"\n" + END_OF_TEXT


class Source:
    """A new source needs only `blocks`; `Corpus(source)` then reads it."""

    is_tokenized = False  # whether the blocks come from `pack`, and so need no tokenizer
    holds_baskets = False  # whether the order within a document means nothing
    skipped = 0  # empty cells that the last reading passed over

    def blocks(self, size: int) -> Iterator[Block]:
        """UTF-8 with LF line ends, cut between characters into blocks of about `size` bytes.
        TEXT_END follows each text: a file, a string or a row."""
        raise NotImplementedError

    def strings(self, documents: str, size: int) -> Iterator[str]:
        """Each row of a table, or each line, paragraph or whole of a file; empty ones too."""
        raise NotImplementedError

    def share(self) -> float:
        """Of the budget, that it may hold beside its blocks."""
        return 0.0

    def within(self, resources: Resources) -> Source:
        """This source, told its budget. Only one that holds more than a few blocks needs it."""
        return self

    def fingerprint(self) -> Fingerprint | None:
        """What a checkpoint knows the source by; None if it can be read only once."""
        return None

    def split(self, parts: int, documents: str) -> Iterator[Source] | None:
        """About `parts` shards that other threads or machines can read, cut only where
        `documents` end; None if it has to be read here. Shards that will be put together again
        may ask for less: a cut before any "token", or before a "first token" of a line."""
        return None

    def paths(self) -> Iterator[StrPath]:
        """The files that are read, which no output may replace."""
        return iter(())

    def stored_bytes(self) -> int:
        """The size of those files, for sharing out the work."""
        return 0

    def text_bytes(self) -> int | None:
        """The size of the blocks, if it is known beforehand, for showing progress."""
        return None

    def with_labels(self) -> tuple[Source, dict[str, list[str | None]]]:
        """This source, and lists that gain each text's "group" and "author" as it is read."""
        return self, {}

    def __str__(self) -> str:
        return "the corpus"


class InMemory(Source):
    def __init__(self, items: Iterable[Any]) -> None:
        if not isinstance(items, Iterable):
            raise InputError(
                f"a corpus is a path, an iterable of token lists or a Corpus, not {items!r:.40}"
            )
        self.items = as_items(items, "a list of documents")

    def fingerprint(self) -> Fingerprint | None:
        items = self.items
        if not isinstance(items, Sized) or any(isinstance(i, Iterator) for i in items):
            return None
        return [["the documents", checksum(map(bytes, self.blocks(BLOCK_BYTES)))]]


class Strings(InMemory):
    def blocks(self, size: int) -> Iterator[bytes]:
        return joined(self._encoded(size), size)

    def fingerprint(self) -> Fingerprint | None:
        """Release 0.2.0 stored only the first two numbers, which miss where the strings end."""
        if (exact := super().fingerprint()) is None:
            return None
        older = Strings(t.replace("\r", "\n") if isinstance(t, str) else t for t in self.items)
        sums = checksum(block.replace(END_OF_TEXT, b"") for block in older.blocks(BLOCK_BYTES))
        return [[name, sums + bounded] for name, bounded in exact]

    def _encoded(self, size: int) -> Iterator[bytes]:
        self.skipped = 0
        for number, text in enumerate(self.items, 1):
            if not isinstance(text, str) and is_missing(text):
                self.skipped += 1
                continue
            if not isinstance(text, str):
                raise InputError(f"document {number} must be a str, not the {describe(text)}")
            try:
                if len(text) > size:
                    for at in spans(len(text), size):
                        after_return = text.endswith("\r", 0, at.start)
                        yield with_line_feeds(text[at].encode(), after_return)
                    text = ""
                yield with_line_feeds(text.encode()) + TEXT_END
            except UnicodeEncodeError as error:
                raise InputError(f"document {number} is not valid text: {error}") from error


class TokenLists(InMemory):
    is_tokenized = True

    def blocks(self, size: int) -> Iterator[Block]:
        return pack_documents(self.items, size)


def checksum(blocks: Iterable[bytes]) -> list[int]:
    size = value = 0
    for block in blocks:
        size, value = size + len(block), crc32(block, value)
    return [size, value]
