"""From a corpus to its vocabulary and its counts."""

import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from typing import TYPE_CHECKING, Any

from fastglove._native.heap import trim
from fastglove._native.tokens import TokenTable
from fastglove._runtime.checks import whole_number
from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.machine import Memory, Resources, StrPath
from fastglove._runtime.progress import ProgressCallback
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.counts.geometry import Geometry
from fastglove.counts.store import RecordStore
from fastglove.counts.weighting import keep_chances
from fastglove.counts.windows import count_pairs
from fastglove.settings import MIN_COUNT, SEED, WINDOW, CountSettings, differences, pick
from fastglove.text.corpus import Corpus, CorpusLike, as_corpus
from fastglove.text.scanning import scan, warn_of_long_tokens
from fastglove.text.selection import check_vocabulary_size, select_frequent, select_given
from fastglove.text.vocabulary import Vocabulary

if TYPE_CHECKING:
    from distributed import Client

VocabularyLike = Vocabulary | StrPath | Iterable[str]


def count(
    corpus: CorpusLike,
    *,
    window: int = WINDOW,
    min_count: int = MIN_COUNT,
    max_vocab: int | None = None,
    symmetric: bool = True,
    weighting: str = "harmonic",
    subsample: float | None = None,
    vocabulary: VocabularyLike | None = None,
    seed: int = SEED,
    threads: int | None = None,
    memory: Memory = None,
    workdir: StrPath | None = None,
    client: "Client | None" = None,
    progress: ProgressCallback | None = None,
) -> Cooccurrences:
    """Count how often words occur within `window` words of each other.

    `weighting` is what a pair at distance d adds: "harmonic" 1 / d, "linear"
    (window + 1 - d) / window, or "flat" 1. Without `symmetric`, cell [a, b] counts a before b.
    `subsample` thins out the words that are more frequent than this share of the text.
    A supplied `vocabulary` is used whole and in its order, unless `min_count` or `max_vocab` is
    given too. With a Dask `client` its workers do the counting, and must all see `workdir`.
    """
    asked = pick(CountSettings, locals(), optional=("max_vocab", "subsample"))
    resources = Resources.resolve(threads, memory, workdir)
    corpus = as_corpus(corpus)
    settings, supplied = resolve_counting(corpus, asked, vocabulary)
    return count_corpus(corpus, settings, supplied, resources, progress, client)


def count_words(
    corpus: CorpusLike,
    *,
    min_count: int = 1,
    threads: int | None = None,
    memory: Memory = None,
    workdir: StrPath | None = None,
    progress: ProgressCallback | None = None,
) -> Vocabulary:
    """Every word of a corpus with its count, the most frequent first."""
    min_count = whole_number("min_count", min_count)
    corpus, resources = as_corpus(corpus), Resources.resolve(threads, memory, workdir)
    text = scan(corpus, resources, progress, keep_ids=False)
    warn_of_long_tokens(text.name, text.too_long, text.tokenizer.longest)
    return select_frequent(text, corpus.settings, min_count, None, resources).vocabulary


def count_corpus(
    corpus: Corpus,
    settings: CountSettings,
    supplied: Vocabulary | None,
    resources: Resources,
    progress: ProgressCallback | None = None,
    client: "Client | None" = None,
    reserve: Callable[[int], int] = lambda words: 0,
) -> Cooccurrences:
    """`reserve(words)` is the memory that the next stage will need; it may refuse the job."""

    def approve(chosen: Vocabulary, tokens: int) -> int:
        if not tokens:
            raise InputError(f"{corpus} is empty: it has no tokens")
        if chosen.counts is None or not chosen.counts.any():
            raise InputError(
                f"no word of {corpus} reaches min_count {settings.min_count}: lower min_count"
                if supplied is None
                else f"no word of the vocabulary occurs in {corpus}"
            )
        return reserve(len(chosen))

    if client is not None:
        from fastglove.cluster.counting import count_on_cluster

        counts = count_on_cluster(client, corpus, settings, supplied, resources, progress, approve)
    else:
        counts = count_here(corpus, settings, supplied, resources, progress, approve)
    if not len(counts.store):
        thinned = ", or subsampling left none" if settings.subsample else ""
        raise InputError(
            f"{corpus} has no pairs to count: no line holds two words of the vocabulary{thinned}"
        )
    return counts


def resolve_counting(
    corpus: Corpus, asked: Mapping[str, Any], vocabulary: VocabularyLike | None
) -> tuple[CountSettings, Vocabulary | None]:
    """The full settings, and the supplied vocabulary as they cut it."""
    settings = CountSettings(**asked)
    if vocabulary is None:
        return settings, None
    vocabulary = _as_vocabulary(vocabulary, corpus.encoding)
    vocabulary.check_text(corpus.settings)
    supplied = vocabulary.cut(asked.get("min_count", 0), settings.max_vocab)
    if not len(supplied):
        cut = f" that reaches min_count {settings.min_count}" if len(vocabulary) else ""
        raise InputError(f"the vocabulary has no word{cut}")
    check_vocabulary_size(len(supplied))
    return replace(settings, min_count=asked.get("min_count", 1)), supplied


def check_conflicts(
    counts: Cooccurrences, asked: Mapping[str, Any], vocabulary: VocabularyLike | None
) -> None:
    """Ready-made counts keep their settings, so asking for others is an error."""
    asked = {name: value for name, value in asked.items() if name != "seed"}
    if counts.settings is None:
        found = [f"no {name} that we know of" for name in asked]
    else:
        found = differences(asdict(counts.settings), asked)
    if vocabulary is not None and _as_vocabulary(vocabulary, "utf-8").words != counts.words:
        found.append("another vocabulary")
    if found:
        raise SettingError(
            f"these counts were made with {'; '.join(found)}: drop that setting, or count again"
        )


def _as_vocabulary(words: VocabularyLike, encoding: str) -> Vocabulary:
    if isinstance(words, Vocabulary):
        return words
    if isinstance(words, str | os.PathLike):
        return Vocabulary.load(words, encoding)
    return Vocabulary(words)


def count_here(
    corpus: Corpus,
    settings: CountSettings,
    supplied: Vocabulary | None,
    resources: Resources,
    progress: ProgressCallback | None,
    approve: Callable[[Vocabulary, int], int],
) -> Cooccurrences:
    text = scan(corpus, resources, progress)
    warn_of_long_tokens(text.name, text.too_long, text.tokenizer.longest)
    if supplied is None:
        limits = settings.min_count, settings.max_vocab
        selection = select_frequent(text, corpus.settings, *limits, resources)
    else:
        selection = select_given(text, corpus.settings, supplied.words)
    text.table = TokenTable()
    trim()
    vocabulary = selection.vocabulary
    keep_free = approve(vocabulary, text.ids.tokens)
    chances = keep_chances(vocabulary, supplied, settings)
    stripes = count_pairs(
        text.ids, selection, settings, chances, resources, progress, keep_free=keep_free
    )
    trim()
    store = RecordStore(Geometry.for_words(len(vocabulary)), settings.symmetric, stripes)
    return Cooccurrences(vocabulary, store, settings)
