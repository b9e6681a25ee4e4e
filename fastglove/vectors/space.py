"""Similarity queries over a matrix with a row for each word, dense or sparse."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import repeat
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastglove._native.search import largest
from fastglove._runtime.buffers import Floats
from fastglove._runtime.checks import one_of, whole_number
from fastglove._runtime.errors import InputError, SettingError, UnknownWordError
from fastglove._runtime.threads import spans
from fastglove._runtime.words import as_items, as_word, normalize
from fastglove.algebra import lengths, row_dots
from fastglove.settings import ANALOGY_METHODS, TextSettings, documented
from fastglove.text.vocabulary import WordIndex

Term = str | NDArray[Any]  # a word or a vector
Terms = Term | Iterable[Term]
RowNumbers = list[int] | NDArray[np.intp]
Neighbours = list[tuple[str, float]]

_QUERIES_AT_ONCE = 1024
_SCORES_AT_ONCE = 1 << 20
_CANCELLED = 1e-9
_TINY, _LARGEST = np.float32(1e-30), 1e300
_NO_WORD = "a query needs at least one word"
_NO_DIRECTION = "the query has no direction: its terms cancel out"


class _Scope(NamedTuple):
    """Which rows may be answers."""

    topn: int
    among: range | NDArray[np.intp]
    barred: list[int]
    least: float


class WordSpace(WordIndex):
    def __init__(
        self, words: Iterable[str], shape: Sequence[int], text: TextSettings | None
    ) -> None:
        super().__init__(words, text)
        if len(shape) != 2 or shape[0] != len(self.words) or not shape[1]:
            raise InputError(
                f"{len(self.words):,} words need a matrix with a row each, "
                f"not one of the shape {shape}"
            )
        self.dim = int(shape[1])

    def __getitem__(self, word: str | Iterable[str]) -> Floats:
        """A word's vector, or a matrix for a list of words."""
        is_one = isinstance(word, str | bytes) or not isinstance(word, Iterable)
        words = [word] if is_one else list(as_items(word, "words"))
        vectors, rows = self._look_up(words)
        for at in np.flatnonzero(rows < 0).tolist():
            if not vectors[at].any():
                raise UnknownWordError(as_word(words[at]))
        return vectors[0] if is_one else vectors

    def has_vector(self, word: str) -> bool:
        """Whether a query can use a word: by its own vector, unless that is zero, or its spelling.

        Args:
            word: It need not be in the vocabulary.
        """
        return bool(self._look_up([word])[0].any())

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of {len(self):,} words, {self.dim:,} dimensions>"

    def similarity(self, first: Terms, second: Terms) -> float:
        """The cosine of two words or vectors, or the mean cosine between two lists of them.

        Args:
            first: A word or a vector, or several.
            second: The same.
        """
        sides = [list(map(self._resolve, _listed(side))) for side in (first, second)]
        if not all(sides):
            raise InputError("a similarity needs at least one word on each side")
        a, b = (self._units(side).mean(axis=0) for side in sides)
        return float(a @ b)

    @documented
    def most_similar(
        self,
        positive: Terms = (),
        negative: Terms = (),
        topn: int = 10,
        *,
        method: str = "add",
        restrict: int | None = None,
        candidates: Iterable[str] | None = None,
        exclude: Iterable[str] = (),
        at_least: float | None = None,
    ) -> Neighbours:
        """The nearest words with their cosines, the query's own words aside.

        Args:
            positive: A word or a vector to be like, or several.
            negative: Those to be unlike.
        """
        scope = self._scope(topn, method, restrict, candidates, exclude, at_least)
        return self._search([positive], [negative], method, scope)[0]

    @documented
    def analogy(
        self, a: Term, b: Term, c: Term, topn: int = 10, *, method: str = "add"
    ) -> Neighbours:
        """`a` is to `b` as `c` is to what? The best answers first, none of them those three.

        Args:
            a: Such as "man".
            b: Such as "king".
            c: Such as "woman".
        """
        return answer_analogies(self, [(a, b, c)], topn, method, None)[0]

    @documented
    def most_similar_batch(
        self,
        positives: Iterable[Terms],
        negatives: Iterable[Terms] | None = None,
        topn: int = 10,
        *,
        method: str = "add",
        restrict: int | None = None,
        candidates: Iterable[str] | None = None,
        exclude: Iterable[str] = (),
        at_least: float | None = None,
        unknown: str = "error",
    ) -> list[Neighbours]:
        """`most_similar` for many queries, in a few matrix products.

        Args:
            positives: Each query's `positive`.
            negatives: Each query's `negative`.
            unknown: A query with a word that has no vector is an "error", or its answer "empty".
        """
        one_of("unknown", unknown, ("error", "empty"))
        scope = self._scope(topn, method, restrict, candidates, exclude, at_least)
        positives = list(_listed(positives, vectors=False))
        negatives = (
            [()] * len(positives) if negatives is None else list(_listed(negatives, vectors=False))
        )
        if len(negatives) != len(positives):
            raise InputError(f"{len(positives)} positives, but {len(negatives)} negatives")
        queries = [
            [list(_listed(side)) for side in sides]
            for sides in zip(positives, negatives, strict=True)
        ]
        asked = [n for n, (a, b) in enumerate(queries) if unknown == "error" or self._knows(a + b)]
        found: list[Neighbours] = [[] for _ in queries]
        for at in spans(len(asked), _QUERIES_AT_ONCE):
            likes, unlikes = zip(*(queries[n] for n in asked[at]), strict=True)
            for n, near in zip(asked[at], self._search(likes, unlikes, method, scope), strict=True):
                found[n] = near
        return found

    def _knows(self, terms: list[Term]) -> bool:
        return all(isinstance(term, np.ndarray) or self.has_vector(term) for term in terms)

    def _scope(
        self,
        topn: int,
        method: str,
        restrict: int | None,
        candidates: Iterable[str] | None,
        exclude: Iterable[str],
        at_least: float | None,
    ) -> _Scope:
        one_of("method", method, ANALOGY_METHODS)
        first = len(self) if restrict is None else whole_number("restrict", restrict)
        among: range | NDArray[np.intp] = range(min(first, len(self)))
        if candidates is not None:  # a shop's list may well hold items that were too rare
            rows = self._find_all(list(_listed(candidates, vectors=False)))
            among = np.unique(rows[(rows >= 0) & (rows < first)])
        if at_least is not None and not (isinstance(at_least, Real) and at_least == at_least):
            raise SettingError(f"at_least must be a number, not {at_least!r}")
        barred = [row for row in map(self.find, _listed(exclude, False)) if row is not None]
        least = -_LARGEST if at_least is None else max(float(at_least), -_LARGEST)
        return _Scope(min(whole_number("topn", topn, 0), len(among)), among, barred, least)

    def _search_one(self, positive: Terms, negative: Terms, scope: _Scope) -> Neighbours:
        """`_search` without its tables, which would take most of a small vocabulary's time."""
        terms = [self._resolve(term) for term in _listed(positive)]
        likes = len(terms)
        terms += [self._resolve(term) for term in _listed(negative)]
        if not terms:
            raise InputError(_NO_WORD)
        row, size = terms[0], len(scope.among)
        if likes == len(terms) == 1 and isinstance(row, int) and self._norms[row] > 0:
            probe = self._centred(self._rows(slice(row, row + 1))) * self._inverse_norms[row]
        else:
            units = self._units(terms)
            probe = (units[:likes].sum(axis=0) - units[likes:].sum(axis=0))[None]
            if (square := float(probe[0] @ probe[0])) < _CANCELLED:
                raise InputError(_NO_DIRECTION)
            probe /= square**0.5
        scores = self._cosines(probe, slice(size))
        for row in (*terms, *scope.barred):
            if isinstance(row, int) and row < size:
                scores[0, row] = -np.inf
        return self._named(*largest(scores, scope.topn), scope)[0]

    def _cosines(self, probes: Floats, at: slice | RowNumbers) -> Floats:
        """NaN for a row without a direction, which is then nobody's neighbour."""
        scores = self._products(probes, at)
        scores *= self._inverse_norms[at]
        return scores

    @cached_property
    def _inverse_norms(self) -> Floats:
        norms = np.where(self._norms > 0, np.maximum(self._norms, _TINY), np.float32("nan"))
        return np.asarray(1 / norms, np.float32)

    def _named(self, rows: NDArray[np.intp], scores: Floats, scope: _Scope) -> list[Neighbours]:
        words, among, least = self.words, scope.among, scope.least
        queries = map(zip, rows.tolist(), scores.tolist(), strict=True)
        return [[(words[among[n]], cosine) for n, cosine in q if cosine >= least] for q in queries]

    def _search(
        self, positives: Sequence[Terms], negatives: Sequence[Terms], method: str, scope: _Scope
    ) -> list[Neighbours]:
        topn, among = scope.topn, scope.among
        if len(positives) == 1 and method == "add" and isinstance(among, range):
            return [self._search_one(positives[0], negatives[0], scope)]
        terms, uses = self._tabulate(positives, negatives)
        units, signs = self._units(terms), uses[0] - uses[1]
        # One vector a query, unless the batch has so few terms that comparing those is cheaper.
        collapse = method == "add" and (len(terms) >= self.dim or len(terms) >= len(signs))
        sums = signs @ units if collapse else signs
        squares = row_dots(sums, sums if collapse else signs @ (units @ units.T))
        if method == "add" and (squares < _CANCELLED).any():
            raise InputError(_NO_DIRECTION)
        mixes = sums / np.sqrt(np.maximum(squares, _TINY))[:, None]
        probes = mixes if collapse else units
        queries, term_numbers = np.divmod(np.flatnonzero(uses.any(axis=0)), len(terms))
        own_rows = np.array([t if isinstance(t, int) else -1 for t in terms])[term_numbers]

        barred = np.array(scope.barred, np.intp)
        if not isinstance(among, range):  # from here on, a row is a place among them
            own_rows = np.where(np.isin(own_rows, among), among.searchsorted(own_rows), -1)
            barred = np.flatnonzero(np.isin(among, barred))

        best_rows, best_scores = [], []
        for at in spans(len(among) if topn else 0, max(_SCORES_AT_ONCE // len(mixes), 8 * topn)):
            chosen = at if isinstance(among, range) else among[at]
            scores = self._cosines(probes, chosen)
            if method == "mul":
                logs = np.log(np.maximum((1 + scores) / 2, _TINY))
                scores = np.exp(uses[0] @ logs) / (np.exp(uses[1] @ logs) + np.float32(1e-6))
            elif not collapse:
                scores = mixes @ scores
            here = (own_rows >= at.start) & (own_rows < at.stop)
            scores[queries[here], own_rows[here] - at.start] = -np.inf
            scores[:, barred[(barred >= at.start) & (barred < at.stop)] - at.start] = -np.inf
            rows, scores = largest(scores, topn)
            best_rows.append(rows + at.start)
            best_scores.append(scores)
        if not best_rows:
            return [[] for _ in positives]
        best, scores = largest(np.hstack(best_scores), topn)
        return self._named(np.take_along_axis(np.hstack(best_rows), best, axis=1), scores, scope)

    def _tabulate(
        self, positives: Sequence[Terms], negatives: Sequence[Terms]
    ) -> tuple[list[int | Floats], Floats]:
        """The distinct terms, and their uses by sign, query and term."""
        terms: dict[object, tuple[int, int | Floats]] = {}
        used: list[tuple[int, int, int]] = []
        for query, groups in enumerate(zip(positives, negatives, strict=True)):
            before = len(used)
            for sign, group in enumerate(groups):
                for term in _listed(group):
                    # A word is looked up once, since an unseen one has to be spelled.
                    if (key := term if isinstance(term, str) else object()) not in terms:
                        terms[key] = len(terms), self._resolve(term)
                    used.append((sign, query, terms[key][0]))
            if len(used) == before:
                raise InputError(_NO_WORD)
        uses = np.zeros((2, len(positives), len(terms)), np.float32)
        np.add.at(uses, tuple(np.array(used).T), 1)
        return [term for _, term in terms.values()], uses

    def _resolve(self, term: Term) -> int | Floats:
        if not isinstance(term, np.ndarray):
            return self[term] if (row := self.find(term)) is None else row
        if term.shape != (self.dim,) or term.dtype.kind not in "fiu" or not np.isfinite(term).all():
            raise InputError(f"a query vector must have {self.dim} finite numbers")
        return term.astype(np.float32)

    def _units(self, terms: Sequence[int | Floats]) -> Floats:
        rows = [term for term in terms if isinstance(term, int)]
        vectors = self._rows(rows)
        if len(rows) < len(terms):
            own = iter(vectors)
            vectors = np.stack([next(own) if isinstance(term, int) else term for term in terms])
        vectors = self._centred(vectors)
        if not (sizes := lengths(vectors)).all():
            term = terms[int(sizes.argmin())]
            name = repr(self.words[term]) if isinstance(term, int) else "the query"
            raise InputError(f"{name} has no direction: its vector is zero")
        return np.asarray(vectors / sizes[:, None])

    def _centred(self, vectors: Floats) -> Floats:
        return vectors

    def _find_all(self, words: Sequence[Any]) -> NDArray[np.intp]:
        if set(map(type, words)) != {str}:
            words = list(map(as_word, words))
        rows = np.fromiter(map(self._ids.get, words, repeat(-1)), np.intp, len(words))
        for at in np.flatnonzero(rows < 0).tolist():  # most are spelled just as we have them
            if (row := self.find(words[at])) is not None:
                rows[at] = row
        return rows

    def _look_up(self, words: Sequence[Any]) -> tuple[Floats, NDArray[np.intp]]:
        """Each word's vector, or zeros; and its row, or -1."""
        rows = self._find_all(words)
        if not len(unseen := np.flatnonzero(rows < 0)):
            return self._rows(rows), rows
        vectors = np.empty((len(rows), self.dim), np.float32)
        vectors[rows >= 0] = self._rows(rows[rows >= 0])
        vectors[unseen] = self._unseen([as_word(words[at]) for at in unseen.tolist()])
        return vectors, rows

    def _unseen(self, words: list[str]) -> Floats:
        return np.zeros((len(words), self.dim), np.float32)

    def _rows(self, rows: slice | RowNumbers) -> Floats:
        raise NotImplementedError

    @cached_property
    def _norms(self) -> Floats:
        raise NotImplementedError

    def _products(self, probes: Floats, at: slice | RowNumbers) -> Floats:
        """Each probe's dot product with each of the rows `at`."""
        raise NotImplementedError


def answer_analogies(
    space: WordSpace, questions: Sequence[Sequence[Term]], topn: int, method: str, first: int | None
) -> list[Neighbours]:
    """`analogy` for many questions, among so many of the `first` words."""
    answers: list[Neighbours] = [[] for _ in questions]
    waiting, asked_for = list(range(len(questions))), whole_number("topn", topn, 0)
    while waiting:
        sides = [questions[n][1:3] for n in waiting], [questions[n][:1] for n in waiting]
        found = space.most_similar_batch(*sides, asked_for, method=method, restrict=first)
        asked, waiting = waiting, []
        for n, near in zip(asked, found, strict=True):
            own = {normalize(term, True) for term in questions[n][:3] if isinstance(term, str)}
            answers[n] = [pair for pair in near if normalize(pair[0], True) not in own][:topn]
            if len(answers[n]) < topn and len(near) == asked_for:  # its own words, in other cases
                waiting.append(n)
        asked_for *= 4
    return answers


def have_directions(space: WordSpace) -> NDArray[np.bool_]:
    """A word that never occurred has a zero vector, and is like no other word."""
    return space._norms > 0


def _listed(group: Any, vectors: bool = True) -> Iterable[Any]:
    """One term or several, as several. With `vectors`, a row of numbers is one term."""
    if isinstance(group, list | tuple):
        return group
    is_vector = isinstance(group, np.ndarray) and group.ndim == 1 and group.dtype.kind in "fiu"
    if isinstance(group, str | bytes) or not isinstance(group, Iterable) or (vectors and is_vector):
        return () if group is None else [group]
    return as_items(group, "words")
