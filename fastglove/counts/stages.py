"""From a corpus to its counts: read it, choose the vocabulary, count the pairs."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from fastglove._runtime.checks import whole_number
from fastglove._runtime.errors import InputError, SettingError
from fastglove._runtime.progress import ProgressCallback
from fastglove._runtime.resources import Memory, Resources, StrPath
from fastglove._runtime.threads import Workers
from fastglove.counts.choosing import choose_vocabulary, warn_of_raw_prose, with_known
from fastglove.counts.cooccurrences import Cooccurrences
from fastglove.counts.machines import Client, Machines, ThisMachine, open_machines
from fastglove.counts.passages import keep_passages
from fastglove.counts.phrase_finding import ADJACENT
from fastglove.counts.reading import warn_of_losses
from fastglove.counts.weighting import keep_chances
from fastglove.counts.word_ids import Thinning
from fastglove.counts.word_order import order_profiles
from fastglove.memory import MemoryPlan
from fastglove.settings import CountSettings, differences, documented, pick
from fastglove.text.corpus import Corpus, CorpusLike, as_corpus, inheriting
from fastglove.text.lexicon import Lexicon
from fastglove.text.vocabulary import Vocabulary
from fastglove.text.word_runs import check_vocabulary_size

VocabularyLike = Vocabulary | StrPath | Iterable[str]


@documented
def count(
    corpus: CorpusLike,
    *,
    window: int | str | None = None,
    min_count: int | None = None,
    max_vocab: int | None = None,
    symmetric: bool | None = None,
    weighting: str | None = None,
    subsample: float | None = None,
    vocabulary: VocabularyLike | None = None,
    seed: int | None = None,
    threads: int | None = None,
    memory: Memory = None,
    workdir: StrPath | None = None,
    client: Client | None = None,
    progress: ProgressCallback | None = None,
) -> Cooccurrences:
    """Count how often words occur near each other.

    Args:
        corpus: A `Corpus`, a path, or an iterable of token lists.
    """
    request = CountRequest(pick(CountSettings, locals()), vocabulary)
    plan = MemoryPlan(Resources.resolve(threads, memory, workdir))
    return request.for_corpus(as_corpus(corpus)).run(plan, progress, client)


@documented
def count_words(
    corpus: CorpusLike,
    *,
    min_count: int = 1,
    threads: int | None = None,
    memory: Memory = None,
    workdir: StrPath | None = None,
    progress: ProgressCallback | None = None,
) -> Vocabulary:
    """The words of a corpus with their counts, the most frequent first.

    Args:
        corpus: A `Corpus`, a path, or an iterable of token lists.
    """
    corpus, min_count = as_corpus(corpus), whole_number("min_count", min_count)
    plan = MemoryPlan(Resources.resolve(threads, memory, workdir))
    has_phrases = corpus.finds_phrases or bool(corpus.settings.phrases)
    machine = ThisMachine(plan, progress, keep_ids=has_phrases)
    text = machine.read(corpus)
    warn_of_losses(corpus, text)
    settings, resources = CountSettings(min_count=min_count), plan.resources.without(text.memory)
    return choose_vocabulary(corpus, text.runs, settings, None, machine, resources)


@dataclass(frozen=True)
class CountJob:
    corpus: Corpus
    settings: CountSettings
    supplied: Vocabulary | None = None
    wants_order: bool = False
    known: Sequence[str] = ()  # words that are counted however rare they are here
    wants_passages: bool = False

    def run(
        self,
        memory: MemoryPlan,
        progress: ProgressCallback | None = None,
        client: Client | None = None,
    ) -> Cooccurrences:
        order = passages = None
        if self.supplied is not None:
            memory.reserve(self.supplied.words)
        with open_machines(client, memory, progress) as machines:
            vocabulary = self.read_and_choose(machines, memory)
            assert vocabulary.counts is not None
            settings, lexicon = self.settings, Lexicon(vocabulary.words, vocabulary.text)
            thinning = Thinning(keep_chances(vocabulary, self.supplied, settings), settings.seed)
            if self.wants_passages:
                assert isinstance(machines, ThisMachine)
                passages = keep_passages(self.corpus, machines.word_ids(lexicon), memory)
            memory.reserve(vocabulary.words)
            if self.wants_order and settings.window != "document":
                store = machines.count_pairs(
                    lexicon, vocabulary.counts, ADJACENT, Thinning(), False
                )
                with Workers(memory.reading().threads) as workers:
                    order = order_profiles(store, vocabulary.counts, workers)
                del store
            store = machines.count_pairs(lexicon, vocabulary.counts, settings, thinning)
        if not len(store):
            thinned = ", or subsampling left none" if self.settings.subsample else ""
            raise InputError(
                f"{self.corpus} has no pairs to count: "
                f"no document holds two words of the vocabulary{thinned}"
            )
        counts = Cooccurrences(vocabulary, store, self.settings, order)
        counts.passages = passages
        return counts

    def read_and_choose(self, machines: Machines, memory: MemoryPlan) -> Vocabulary:
        corpus, settings = self.corpus, self.settings
        text = machines.read(corpus)
        warn_of_losses(corpus, text)
        if not text.tokens:
            raise InputError(f"{corpus} is empty: it has no tokens")
        resources = memory.resources.without(text.memory)
        vocabulary = choose_vocabulary(
            corpus, text.runs, settings, self.supplied, machines, resources
        )
        if self.known and self.supplied is None:
            vocabulary = with_known(corpus, vocabulary, self.known, text.runs, machines)
        if vocabulary.counts is None or not vocabulary.counts.any():
            raise InputError(
                f"no word of {corpus} reaches min_count {settings.min_count}: lower min_count"
                if self.supplied is None
                else f"no word of the vocabulary occurs in {corpus}"
            )
        warn_of_raw_prose(corpus, vocabulary)
        return vocabulary


@dataclass(frozen=True)
class CountRequest:
    """The counting settings that were asked for. The rest are open."""

    asked: dict[str, Any]
    vocabulary: VocabularyLike | None = None
    usual: dict[str, Any] = field(default_factory=dict)  # in place of the defaults

    def __post_init__(self) -> None:
        CountSettings(**self.asked)

    def for_corpus(self, corpus: Corpus) -> CountJob:
        baskets: dict[str, Any] = {"window": "document"} if corpus.source.holds_baskets else {}
        settings = CountSettings(**self.usual | baskets | self.asked)
        if settings.window == "document" and self.asked.get("weighting", "harmonic") == "linear":
            raise SettingError('under window="document" every pair adds 1: drop weighting')
        if self.vocabulary is None:
            return CountJob(corpus, settings)
        supplied = whole = self._supplied(corpus.encoding)
        corpus = inheriting(corpus, whole.text, "the vocabulary")
        if whole.counts is not None:
            supplied = whole.cut(self.asked.get("min_count", 0), settings.max_vocab)
        if not len(supplied):
            cut = f" that reaches min_count {settings.min_count}" if len(whole) else ""
            raise InputError(f"the vocabulary has no word{cut}")
        check_vocabulary_size(len(supplied))
        return CountJob(
            corpus, replace(settings, min_count=self.asked.get("min_count", 1)), supplied
        )

    def check(self, counts: Cooccurrences) -> None:
        """Ready-made counts keep their settings, so asking for others is an error."""
        asked = {name: value for name, value in self.asked.items() if name != "seed"}
        if counts.settings is None:
            found = [f"no {name} that we know of" for name in asked]
        else:
            found = differences(asdict(counts.settings), asked)
        if self.vocabulary is not None and self._supplied("utf-8").words != counts.words:
            found.append("another vocabulary")
        if found:
            raise SettingError(
                f"these counts were made with {'; '.join(found)}: drop that setting, or count again"
            )

    def _supplied(self, encoding: str) -> Vocabulary:
        words = self.vocabulary
        if isinstance(words, str | os.PathLike):
            return Vocabulary.load(words, encoding)
        return words if isinstance(words, Vocabulary) else Vocabulary(words)  # type: ignore[arg-type]
