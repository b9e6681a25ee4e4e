"""Scoring vectors on analogies and on people's similarity ratings."""

import math
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any

lazy from scipy.stats import spearmanr

from fastglove._io.inputs import display_name
from fastglove._runtime.checks import one_of, whole_number
from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import as_items, as_word, describe, normalize
from fastglove.settings import ANALOGY_CANDIDATES, PROTOCOLS, documented
from fastglove.vectors.evaluation_files import Pair, Question, read_evaluation_file
from fastglove.vectors.space import WordSpace, answer_analogies, have_directions

Item = Pair | Question


@dataclass(frozen=True)
class Evaluation:
    """`score` is over the `known` items only, and None if they are too few to give one.

    Spelling answers `unseen` more, and `score_with_unseen` is over both.
    """

    name: str
    metric: str  # "accuracy" for analogies, "spearman" for pairs
    score: float | None
    known: int
    total: int
    sections: list[Evaluation] = field(default_factory=list)
    unseen: int = 0
    score_with_unseen: float | None = None

    @property
    def coverage(self) -> float:
        return self.known / self.total

    def __repr__(self) -> str:
        own, wider = (
            "-" if s is None else f"{s:.3f}" for s in (self.score, self.score_with_unseen)
        )
        more = f"; {wider} with {self.unseen:,} unseen" if self.unseen else ""
        return f"<{self.name}: {self.metric} {own} on {self.known:,} of {self.total:,}{more}>"


@documented
def evaluate(
    vectors: Any,
    path: StrPath | Iterable[Sequence[Any]],
    *,
    restrict: int | None = ANALOGY_CANDIDATES,
    method: str = "add",
    protocol: str = "known",
    encoding: str = "utf-8",
) -> Any:
    """An `Evaluation` on analogies, or on word pairs with ratings.

    A word that is missing as written is looked for in any letter case.

    Args:
        vectors: Vectors or a model. A list or a dict of several gives a list or a dict, with all
            scored on the same items: those that they all know.
        path: A file; or rows in memory, of four words, or of two words and a rating.
        restrict: Analogies are asked and answered among this many of the first words.
        protocol: With "paper", analogies are scored as in the GloVe paper: any word may be the
            answer, and a question with an unknown word is missed.
    """
    is_strict = one_of("protocol", protocol, PROTOCOLS) == "paper"
    if isinstance(vectors, Mapping):
        options: Any = {"restrict": restrict, "method": method, "protocol": protocol}
        results = evaluate(list(vectors.values()), path, encoding=encoding, **options)
        return dict(zip(vectors, results, strict=True))
    is_several = isinstance(vectors, list | tuple)
    spaces = list(map(_as_space, vectors if is_several else [vectors]))
    items: Sequence[Item]
    if isinstance(path, str | os.PathLike):
        questions, pairs = read_evaluation_file(path, encoding)
        name, items = display_name(path), pairs or questions
    else:
        name, items = "the rows", _as_items(path)
    limit = None if restrict is None or is_strict else whole_number("restrict", restrict)
    words = {word for item in items for word in _words(item)}
    limit = limit if isinstance(items[0], Question) else None
    spellings = [_spellings(space, words, limit) for space in spaces]
    known = words.intersection(*spellings)
    results = []
    for space, spelled in zip(spaces, spellings, strict=True):
        unseen = {w: w for w in words - spelled.keys() if w not in space and space.has_vector(w)}
        usable = unseen | {word: spelled[word] for word in known}
        asked = [item for item in items if all(word in usable for word in _words(item))]
        marks = _marks(space, asked, usable, limit, method)
        results.append(_summary(name, items, marks, known, is_strict))
    return results if is_several else results[0]


def _as_space(vectors: Any) -> WordSpace:
    vectors = getattr(vectors, "vectors", vectors)  # a model stands for its vectors
    if not isinstance(vectors, WordSpace):
        raise InputError(f"evaluate takes vectors or a model, not the {describe(vectors)}")
    return vectors


def _as_items(rows: Any) -> list[Item]:
    rows = (
        rows.to_numpy().tolist() if hasattr(rows, "columns") else as_items(rows, "rows or a path")
    )
    items: list[Item] = []
    for number, row in enumerate(rows, 1):
        cells = list(as_items(row, "a row of words"))
        if len(cells) == 3 and isinstance(cells[2], Real) and math.isfinite(cells[2]):
            items.append(Pair(as_word(cells[0]), as_word(cells[1]), float(cells[2])))
        elif len(cells) == 4:
            items.append(Question("", tuple(map(as_word, cells))))
        if len(items) < number or type(items[-1]) is not type(items[0]):
            raise InputError(
                f"row {number} is {row!r:.60}, but all must be two words and a rating, "
                "or all four words"
            )
    if not items:
        raise InputError("there are no rows to evaluate on")
    return items


def _words(item: Item) -> Sequence[str]:
    return item.words if isinstance(item, Question) else item[:2]


def _spellings(vectors: WordSpace, words: set[str], restrict: int | None) -> dict[str, str]:
    """Those of `words` that are among the first `restrict`, as the vectors spell them."""
    usable = have_directions(vectors)[:restrict].nonzero()[0].tolist()
    rows, is_usable = {word: vectors.find(word) for word in words}, set(usable)
    found = {
        w: vectors.words[row] for w, row in rows.items() if row in is_usable and row is not None
    }
    if missing := {word: normalize(word, True) for word in words - found.keys()}:
        folded = {normalize(vectors.words[row], True): vectors.words[row] for row in usable[::-1]}
        found |= {word: folded[key] for word, key in missing.items() if key in folded}
    return found


def _marks(
    vectors: WordSpace, items: list[Item], spelled: dict[str, str], first: int | None, method: str
) -> dict[Item, float]:
    """Each pair's cosine, or whether each question is answered rightly."""
    asked = {item: [spelled[word] for word in _words(item)] for item in items}
    if items and isinstance(items[0], Pair):
        return {item: vectors.similarity(*words) for item, words in asked.items()}
    asked = {item: words for item, words in asked.items() if words[3] in vectors}
    answers = answer_analogies(vectors, list(asked.values()), 1, method, first)
    return {
        item: bool(answer) and answer[0][0].lower() == words[3].lower()
        for (item, words), answer in zip(asked.items(), answers, strict=True)
    }


def _summary(
    name: str,
    items: Sequence[Item],
    marks: dict[Item, float],
    known_words: set[str],
    is_strict: bool,
) -> Evaluation:
    def of(title: str, part: Sequence[Item]) -> Evaluation:
        answered = [item for item in part if item in marks]
        known = [item for item in answered if known_words.issuperset(_words(item))]
        metric = "spearman" if isinstance(part[0], Pair) else "accuracy"
        unseen = len(answered) - len(known)
        wider = _score(answered, marks) if unseen else None
        score = _score(known, marks)
        if is_strict and metric == "accuracy":
            score, wider = (
                value if value is None else value * len(asked) / len(part)
                for value, asked in ((score or 0.0, known), (wider, answered))
            )
        return Evaluation(title, metric, score, len(known), len(part), [], unseen, wider)

    sections: dict[str, list[Item]] = {}
    for item in items:
        if isinstance(item, Question) and item.section:
            sections.setdefault(item.section, []).append(item)
    if is_strict and 0 < sum(title.startswith("gram") for title in sections) < len(sections):
        for title, part in list(sections.items()):  # as Mikolov et al. name them
            kind = "syntactic" if title.startswith("gram") else "semantic"
            sections.setdefault(kind, []).extend(part)
    return replace(of(name, items), sections=[of(*section) for section in sections.items()])


def _score(items: list[Item], marks: dict[Item, float]) -> float | None:
    found = [marks[item] for item in items]
    if not (ratings := [item.rating for item in items if isinstance(item, Pair)]):
        return sum(found) / len(found) if found else None
    varies = len(set(found)) > 1 and len(set(ratings)) > 1
    return float(spearmanr(found, ratings)[0]) if varies else None
