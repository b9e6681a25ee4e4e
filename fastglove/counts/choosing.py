"""Stage two: from the tallied words of a text to its vocabulary."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from fastglove._native.tokens import TokenTable
from fastglove._runtime.errors import SettingError
from fastglove.counts.word_ids import Lexicon
from fastglove.counts.word_runs import WordRun, add_runs
from fastglove.memory import BYTES_PER_WORD, MemoryPlan
from fastglove.settings import MAX_WORDS, TextSettings
from fastglove.text.corpus import Corpus
from fastglove.text.vocabulary import Vocabulary, rank

Counted = tuple[list[str], NDArray[np.int64]]


def frequent_words(
    runs: Sequence[WordRun],
    text: TextSettings | None,
    min_count: int,
    max_vocab: int | None,
    memory: MemoryPlan,
) -> Vocabulary:
    """The `max_vocab` most frequent words that reach `min_count`, stop words aside."""
    stop_words = text.stop_words if text else ()

    def select(table: TokenTable) -> Counted:
        stop_ids, counts = table.ids_of(stop_words), table.counts()
        counts[stop_ids[stop_ids >= 0]] = 0
        ids = np.flatnonzero(counts >= max(min_count, 1))
        return table.tokens(ids), counts[ids]

    parts: list[Counted] = []
    size = 0
    for part in add_runs(runs, select, memory.reading()):
        parts.append(part)
        size += len(part[0])
        if max_vocab is not None and size > 2 * max_vocab:
            parts, size = [_ranked(parts, max_vocab)], max_vocab
            min_count = int(parts[0][1][-1])  # later tables need offer nothing rarer
        check_vocabulary_size(min(size, max_vocab or size))
        what = f"a vocabulary of {size:,} words or more"
        memory.resources.require(size * BYTES_PER_WORD, what, "raise min_count")
    return Vocabulary(*_ranked(parts, max_vocab), text)


def _ranked(parts: Iterable[Counted], most: int | None) -> Counted:
    words = [word for part, _ in parts for word in part]
    counts = np.concatenate([np.empty(0, np.int64), *(counts for _, counts in parts)])
    order = rank(words, counts)[:most]
    return [words[i] for i in order], counts[order]


def given_words(runs: Sequence[WordRun], corpus: Corpus, words: list[str]) -> Vocabulary:
    """`words` in their order, spelled as the corpus would, with their counts in it."""
    spell = corpus.tokenizer().spelling
    spellings = list(dict.fromkeys(spell(word) or word for word in words))
    lexicon = Lexicon(spellings, corpus.settings.stop_words)
    counts = np.zeros(len(spellings), np.int64)
    for run in runs:
        lexicon.find(run, counts)
    return Vocabulary(spellings, counts, corpus.settings)


def check_vocabulary_size(size: int) -> None:
    if size > MAX_WORDS:
        raise SettingError(
            f"a vocabulary of {size:,} words is past the limit of {MAX_WORDS:,}: "
            "raise min_count or set max_vocab"
        )
