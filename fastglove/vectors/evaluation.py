"""Scoring vectors on analogies and on people's similarity ratings."""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any

from fastglove._io.reading import display_name
from fastglove._runtime.checks import whole_number
from fastglove._runtime.errors import InputError
from fastglove._runtime.resources import StrPath
from fastglove._runtime.words import describe, normalize
from fastglove.settings import ANALOGY_CANDIDATES
from fastglove.vectors.evaluation_files import Pair, Question, read_evaluation_file
from fastglove.vectors.space import WordSpace


@dataclass(frozen=True)
class Evaluation:
    """`score` is over the `known` items only, and None if they are too few to give one."""

    name: str
    metric: str  # "accuracy" for analogies, "spearman" for pairs
    score: float | None
    known: int
    total: int
    sections: list["Evaluation"] = field(default_factory=list)

    @property
    def coverage(self) -> float:
        return self.known / self.total


def evaluate(
    vectors: Any,
    path: StrPath,
    *,
    restrict: int | None = ANALOGY_CANDIDATES,
    method: str = "add",
    encoding: str = "utf-8",
) -> Evaluation:
    """Score `vectors` on a file of analogies, or of word pairs with ratings.

    Analogies are asked and answered among the first `restrict` words. A word that is missing as
    written is looked for in any letter case.
    """
    vectors = getattr(vectors, "vectors", vectors)  # a model stands for its vectors
    if not isinstance(vectors, WordSpace):
        raise InputError(f"evaluate takes vectors or a model, not the {describe(vectors)}")
    questions, pairs = read_evaluation_file(path, encoding)
    if pairs:
        return _score_pairs(vectors, pairs, display_name(path))
    restrict = len(vectors) if restrict is None else whole_number("restrict", restrict)
    return _score_analogies(vectors, questions, display_name(path), restrict, method)


def _spellings(vectors: WordSpace, words: set[str], restrict: int) -> dict[str, str]:
    """Those of `words` that are among the first `restrict`, as the vectors spell them."""
    usable = [row for row in range(min(restrict, len(vectors))) if vectors.has_direction(row)]
    rows, is_usable = {word: vectors.find(word) for word in words}, set(usable)
    found = {
        w: vectors.words[row] for w, row in rows.items() if row in is_usable and row is not None
    }
    if missing := {word: normalize(word, True) for word in words - found.keys()}:
        folded = {normalize(vectors.words[row], True): vectors.words[row] for row in usable[::-1]}
        found |= {word: folded[key] for word, key in missing.items() if key in folded}
    return found


def _score_pairs(vectors: WordSpace, pairs: list[Pair], name: str) -> Evaluation:
    from scipy.stats import spearmanr  # slow to import

    spelled = _spellings(vectors, {word for pair in pairs for word in pair[:2]}, len(vectors))
    known = [pair for pair in pairs if pair.first in spelled and pair.second in spelled]
    cosines = [vectors.similarity(spelled[first], spelled[second]) for first, second, _ in known]
    ratings = [pair.rating for pair in known]
    varies = len(set(cosines)) > 1 and len(set(ratings)) > 1
    score = float(spearmanr(cosines, ratings)[0]) if varies else None
    return Evaluation(name, "spearman", score, len(known), len(pairs))


def _score_analogies(
    vectors: WordSpace, questions: list[Question], name: str, restrict: int, method: str
) -> Evaluation:
    spelled = _spellings(vectors, {word for q in questions for word in q.words}, restrict)
    known = [question for question in questions if all(w in spelled for w in question.words)]
    asked = [[spelled[word] for word in question.words] for question in known]
    answers = vectors.answer_analogies(asked, 1, method, restrict)
    is_right = {
        question: bool(answer) and answer[0][0].lower() == words[3].lower()
        for question, words, answer in zip(known, asked, answers, strict=True)
    }

    def summary(title: str, part: list[Question], sections: list[Evaluation]) -> Evaluation:
        marks = [is_right[question] for question in part if question in is_right]
        score = sum(marks) / len(marks) if marks else None
        return Evaluation(title, "accuracy", score, len(marks), len(part), sections)

    by_section = defaultdict(list)
    for question in questions:
        by_section[question.section].append(question)
    sections = [summary(title, part, []) for title, part in by_section.items() if title]
    return summary(name, questions, sections)
