"""Finding phrases by normalised PMI (Bouma 2009), in the ids of a text that has been read.

A round counts adjacent pairs with the ordinary counter. A second, with those pairs joined, finds
phrases of three and four words.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastglove import tuning
from fastglove.counts.machines import Machines
from fastglove.counts.word_ids import Thinning
from fastglove.settings import CountSettings
from fastglove.store.records import RecordStore
from fastglove.text.lexicon import Lexicon
from fastglove.text.phrases import as_one_word
from fastglove.text.tokenizers import strip_punctuation
from fastglove.text.vocabulary import Vocabulary

_ROUNDS = 2
ADJACENT = CountSettings(window=1, symmetric=False, weighting="flat")


def find_phrases(common: Vocabulary, min_count: int, machines: Machines) -> tuple[str, ...]:
    """Phrases of the `common` words. None holds a stop word or spans punctuation."""
    assert common.text is not None
    assert common.counts is not None
    tokens, phrases = int(common.counts.sum()), set[str]()
    singles = [w for w in common if w.isalnum() or (" " not in w and strip_punctuation(w) == w)]
    for _ in range(_ROUNDS if singles else 0):
        parts = {word: word for word in singles} | {as_one_word(p): p for p in sorted(phrases)}
        lexicon = Lexicon(list(parts), replace(common.text, phrases=tuple(phrases)), breaks=True)
        counts, spelled = machines.tally(lexicon), list(parts.values())
        store = machines.count_pairs(lexicon, counts, ADJACENT, Thinning(), is_last=False)
        found = {
            f"{spelled[a]} {spelled[b]}" for a, b in _bound_pairs(store, counts, tokens, min_count)
        }
        if not found:
            break
        phrases |= found
    return tuple(phrases)


def _bound_pairs(
    store: RecordStore, counts: NDArray[np.int64], tokens: int, min_count: int
) -> Iterator[tuple[int, int]]:
    for first, second, meetings in store.cells(at_least=min_count):
        together = meetings / np.float64(tokens)
        pmi = np.log(together / (counts[first] / tokens * counts[second] / tokens))
        is_bound = (pmi > -tuning.PHRASE_THRESHOLD * np.log(together)) & (first != second)
        yield from zip(first[is_bound].tolist(), second[is_bound].tolist(), strict=True)
