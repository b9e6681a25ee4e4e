"""Stage two: from the tallied words of a text to its vocabulary."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from fastglove import tuning
from fastglove._io.spool import Spool
from fastglove._runtime.errors import warn
from fastglove._runtime.resources import Resources
from fastglove.counts.machines import Machines
from fastglove.counts.phrase_finding import find_phrases
from fastglove.counts.word_ids import look_up
from fastglove.memory import Share
from fastglove.settings import CountSettings, TextSettings
from fastglove.text.corpus import Corpus, is_split_by_default
from fastglove.text.lexicon import Lexicon
from fastglove.text.phrases import as_one_word
from fastglove.text.vocabulary import Vocabulary
from fastglove.text.word_runs import WordRun, frequent_words, runs_of

_WORDS_TO_JUDGE = 5000
_ATTACHED_SHARE = 0.05
_PUNCTUATION = ".,;:!?\"'()“”‘’«»„"


def choose_vocabulary(
    corpus: Corpus,
    runs: Sequence[WordRun],
    settings: CountSettings,
    supplied: Vocabulary | None,
    machines: Machines,
    resources: Resources,
) -> Vocabulary:
    """The words and phrases to count, with their counts in this text."""
    text, min_count, max_vocab = corpus.settings, settings.min_count, settings.max_vocab
    if corpus.finds_phrases:
        least = max(min_count, tuning.PHRASE_COUNT)
        common = Vocabulary(*frequent_words(runs, text.stop_words, least, None, resources), text)
        text = replace(text, phrases=find_phrases(common, least, machines))
    if supplied is not None:
        return _given_words(corpus, text, runs, settings, supplied, machines)
    if not text.phrases:
        found = frequent_words(runs, text.stop_words, min_count, max_vocab, resources)
        return Vocabulary(*found, text)
    singles = frequent_words(runs, text.stop_words, min_count, None, resources)[0]
    while True:
        spellings = list(map(as_one_word, text.phrases))
        words = list(dict.fromkeys([*spellings, *singles]))
        counts = machines.tally(Lexicon(words, text))
        # A found phrase that ends up too rare would take its words out of the text with it.
        chosen = set(compress(words[: len(spellings)], (counts >= min_count).tolist()))
        if max_vocab is not None or chosen.issuperset(spellings) or not corpus.finds_phrases:
            run = list(runs_of(words, counts, Spool(resources, resources.share(Share.WORD_RUNS))))
            vocabulary = Vocabulary(*frequent_words(run, (), min_count, max_vocab, resources), text)
            chosen.intersection_update(vocabulary.words)
            if chosen.issuperset(spellings) or not corpus.finds_phrases:
                return vocabulary
        kept = compress(text.phrases, map(chosen.__contains__, spellings))
        text = replace(text, phrases=tuple(kept))


def _given_words(
    corpus: Corpus,
    text: TextSettings,
    runs: Sequence[WordRun],
    settings: CountSettings,
    supplied: Vocabulary,
    machines: Machines,
) -> Vocabulary:
    """The `supplied` words in their order, spelled as the corpus would."""
    spell = corpus.tokenizer().normal_form
    words = list(dict.fromkeys(spell(word) or word for word in supplied.words))
    if corpus.finds_phrases:
        known = set(words)
        text = replace(text, phrases=tuple(p for p in text.phrases if as_one_word(p) in known))
    vocabulary = _tallied(words, text, runs, machines)
    if supplied.counts is not None:
        return vocabulary
    # Only the text can say which of these words to cut.
    return vocabulary.cut(settings.min_count if settings.min_count > 1 else 0, settings.max_vocab)


def with_known(
    corpus: Corpus,
    chosen: Vocabulary,
    known: Sequence[str],
    runs: Sequence[WordRun],
    machines: Machines,
) -> Vocabulary:
    """The `chosen` words, and then those of the `known` ones that the text has at all."""
    words = list(dict.fromkeys([*chosen.words, *known]))
    return _tallied(words, chosen.text or corpus.settings, runs, machines).cut(min_count=1)


def _tallied(
    words: list[str], text: TextSettings, runs: Sequence[WordRun], machines: Machines
) -> Vocabulary:
    lexicon, counts = Lexicon(words, text), np.zeros(len(words), np.int64)
    if lexicon.needs_joining:
        counts = machines.tally(lexicon)
    for run in () if lexicon.needs_joining else runs:
        look_up(run, lexicon, counts)
    return Vocabulary(words, counts, text)


def warn_of_raw_prose(corpus: Corpus, vocabulary: Vocabulary) -> None:
    words = vocabulary.words[:_WORDS_TO_JUDGE] if is_split_by_default(corpus) else []
    known = set(words)
    stripped = ((word, word.strip(_PUNCTUATION)) for word in words)
    twins = [word for word, bare in stripped if bare != word and bare.isalpha() and bare in known]
    if len(twins) > max(2, _ATTACHED_SHARE * len(words)):
        warn(
            f"{corpus} has many words with punctuation attached, such as {twins[0]!r}: "
            "for raw text, use --prose (prose=True)"
        )
