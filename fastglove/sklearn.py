"""GloveVectorizer: documents in, vectors out, as a step of a scikit-learn pipeline."""

import os
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from fastglove._runtime.buffers import Floats, steps
from fastglove._runtime.checks import one_of, positive_number, true_or_false
from fastglove._runtime.errors import InputError, MissingExtraError, SettingError
from fastglove._runtime.resources import Memory, StrPath
from fastglove._runtime.words import as_items, describe, is_missing
from fastglove.algebra import second_moments, unit_rows
from fastglove.counts.stages import count_words
from fastglove.model import Model
from fastglove.settings import documented
from fastglove.text.corpus import Corpus, inheriting
from fastglove.text.tokenizers import Split
from fastglove.trainer import Trainer
from fastglove.vectors.vectors import Vectors

try:
    from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
    from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS
    from sklearn.utils.validation import check_is_fitted
except ImportError as error:
    raise MissingExtraError(
        "this needs scikit-learn, from fastglove's 'sklearn' extra: pip install scikit-learn"
    ) from error

__all__ = ["GloveVectorizer"]

_TRAINING = ("dim", "window", "min_count", "max_vocab", "objective", "epochs", "subwords", "seed")
_RESOURCES = ("threads", "memory", "workdir")
_READING = ("lowercase", "punctuation", "stop_words", "phrases")


@documented
class GloveVectorizer(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Learns word vectors from documents, and pools them into a vector for each document.

    A setting that is left out is the trainer's, or follows `prose`. After `fit`, `vectors_` holds
    the word vectors; under "sif", `weights_` and `common_direction_` hold the rest.

    Args:
        pooling: "mean", or "sif" for smooth inverse frequency: frequent words weigh less, and the
            direction that the fitted documents have in common is removed.
        sif_share: Under "sif", a word that is this share of the text has half the full weight.
        unit: Scale each row to length 1.
        vectors: Use these and train nothing: a model, `Vectors`, or the path of either.
        init: The same, to be fine-tuned on the documents.
        trainer: A `Trainer` in place of `Trainer.for_documents()`, for its other settings.
        prose: For raw text: words without case or punctuation, in paragraphs. `vectors` or `init`
            that know how their own text was read keep to that.
        tokenizer: "whitespace", "words", "chinese", or a function from a document to its tokens.
        stop_words: Words to leave out, or "english" for scikit-learn's list.
    """

    def __init__(
        self,
        *,
        dim: int | None = None,
        window: int | str | None = None,
        min_count: int | None = None,
        max_vocab: int | None = None,
        objective: str | None = None,
        epochs: int | None = None,
        subwords: bool | None = None,
        seed: int | None = None,
        pooling: str = "mean",
        sif_share: float = 1e-3,
        unit: bool = True,
        vectors: Model | Vectors | StrPath | None = None,
        init: Model | Vectors | StrPath | None = None,
        trainer: Trainer | None = None,
        prose: bool = True,
        tokenizer: str | Split | None = None,
        lowercase: bool | None = None,
        punctuation: bool | None = None,
        stop_words: Iterable[str] | None = None,
        phrases: bool | Iterable[str | Sequence[str]] | None = None,
        threads: int | None = None,
        memory: Memory = None,
        workdir: StrPath | None = None,
    ) -> None:
        self.dim, self.window, self.objective, self.epochs = dim, window, objective, epochs
        self.min_count, self.max_vocab, self.subwords = min_count, max_vocab, subwords
        self.pooling, self.sif_share, self.unit, self.seed = pooling, sif_share, unit, seed
        self.vectors, self.init, self.trainer = vectors, init, trainer
        self.prose, self.tokenizer, self.lowercase = prose, tokenizer, lowercase
        self.punctuation, self.stop_words, self.phrases = punctuation, stop_words, phrases
        self.threads, self.memory, self.workdir = threads, memory, workdir

    def fit(self, X: Iterable[Any], y: object = None) -> GloveVectorizer:
        """Learn the word vectors, and what the pooling needs.

        Args:
            X: Documents, all strings or all lists of tokens: a list, a series or a single column.
            y: Is ignored.
        """
        self._fit(self._documents(X))
        return self

    def transform(self, X: Iterable[Any]) -> Floats:
        """A float32 row for each document: zeros if it is missing, or no word has a vector.

        Args:
            X: As for `fit`.
        """
        check_is_fitted(self)
        return self._pooled(self._documents(X))

    def fit_transform(self, X: Iterable[Any], y: object = None) -> Floats:
        """`fit`, then `transform`, reading `X` once.

        Args:
            X: As for `fit`.
            y: Is ignored.
        """
        self._fit(documents := self._documents(X))
        return self._pooled(documents)

    def _fit(self, documents: list[Any]) -> None:
        is_sif = one_of("pooling", self.pooling, ("mean", "sif")) == "sif"
        share = positive_number("sif_share", self.sif_share)
        true_or_false("unit", self.unit)
        if self.vectors is not None and self.init is not None:
            raise SettingError("give vectors to use as they are, or init to fine-tune, not both")
        ready, init = _opened("vectors", self.vectors), _opened("init", self.init)
        corpus = self._corpus(documents, init if ready is None else ready)
        if ready is None:
            # A model's own two sides start it better than their sum does.
            vectors = self._trainer().fit(corpus, init=self.init).vectors
        else:
            vectors = self._adopted(ready, corpus)
        weights = direction = None
        if is_sif:
            counts = self._word_counts(vectors, corpus)
            weights = share / (share + counts / max(int(counts.sum()), 1))
            direction = _main_direction(
                vectors.mean_vectors(documents, weights, threads=self.threads)
            )
        self.vectors_, self.weights_, self.common_direction_ = vectors, weights, direction
        self._n_features_out = vectors.dim

    def _pooled(self, documents: list[Any]) -> Floats:
        vectors, weights = self.vectors_, self.weights_
        rows = vectors.mean_vectors(documents, weights, unit=self.unit, threads=self.threads)
        if (direction := self.common_direction_) is not None:
            for at in steps(*rows.shape):  # einsum rounds a row alike in any batch; BLAS does not
                rows[at] -= np.outer(np.einsum("ij,j->i", rows[at], direction), direction)
                if self.unit:
                    unit_rows(rows[at], rows[at])
        return rows

    def _given(self, names: Iterable[str]) -> dict[str, Any]:
        return {name: value for name in names if (value := getattr(self, name)) is not None}

    def _trainer(self) -> Trainer:
        settings = self._given((*_TRAINING, *_RESOURCES))
        if self.trainer is None:
            return (Trainer.for_documents if self.init is None else Trainer)(**settings)
        if not isinstance(self.trainer, Trainer):
            raise SettingError(f"trainer must be a Trainer, not the {describe(self.trainer)}")
        return self.trainer.clone(**settings)

    def _documents(self, X: Any) -> list[Any]:
        """All strings, or all token lists. A missing document is an empty one."""
        if isinstance(X, str | bytes | os.PathLike) or issparse(X):
            raise InputError(f"expected a list of documents, not the {describe(X)}")
        is_column = isinstance(X, np.ndarray) and X.shape[1:] == (1,) and X.dtype.kind not in "iu"
        if is_column or hasattr(X, "columns"):
            if X.shape[1] != 1:
                raise InputError(f"expected one column of documents, not {X.shape[1]}")
            X = np.asarray(X)[:, 0]
        documents = list(as_items(X, "a list of documents"))
        if callable(self.tokenizer):
            documents = [self.tokenizer(d) if isinstance(d, str) else d for d in documents]
        if set(map(type, documents)) in ({str}, {list}):
            return documents
        kinds = {isinstance(d, str) for d in documents if not is_missing(d)}
        if len(kinds) == 2:
            odd = next(d for d in documents if not (isinstance(d, str) or is_missing(d)))
            raise InputError(f"some documents are strings, but one is the {describe(odd)}")
        empty = "" if True in kinds else ()
        return [
            empty if is_missing(d) else list(d) if isinstance(d, Iterator) else d for d in documents
        ]

    def _corpus(self, documents: list[Any], start: Vectors | None) -> Corpus:
        options = self._given(_READING)
        if isinstance(self.stop_words, str) and self.stop_words == "english":
            options["stop_words"] = ENGLISH_STOP_WORDS
        is_settled = start is not None and start.text is not None
        options["prose"] = true_or_false("prose", self.prose) and not is_settled
        if not callable(self.tokenizer):
            options["tokenizer"] = self.tokenizer
        is_text = isinstance(documents[0], str) if documents else not callable(self.tokenizer)
        return (Corpus.from_texts if is_text else Corpus.from_tokens)(documents, **options)

    def _adopted(self, ready: Vectors, corpus: Corpus) -> Vectors:
        if self.dim not in (None, ready.dim):
            raise SettingError(f"vectors has {ready.dim} dimensions, but dim is {self.dim}")
        text = inheriting(corpus, ready.text, "vectors").settings
        if ready.text is None or ready.text.tokenizer != text.tokenizer != "none":
            ready = Vectors(ready.words, ready.matrix, text, ready.counts, ready.spelling)
        if self.subwords:
            return ready.with_subwords(threads=self.threads, memory=self.memory)
        return ready

    def _word_counts(self, vectors: Vectors, corpus: Corpus) -> NDArray[np.int64]:
        """Those that the vectors keep, or else those of the documents."""
        if vectors.counts is not None:
            return vectors.counts
        corpus = inheriting(corpus, vectors.text, "vectors")
        seen = count_words(corpus, min_count=1, **self._given(_RESOURCES))
        counts = np.zeros(len(vectors), np.int64)
        for word, count in zip(seen.words, np.asarray(seen.counts), strict=True):
            if (row := vectors.find(word)) is not None:
                counts[row] += count
        return counts

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        tags.transformer_tags.preserves_dtype = []
        return tags


def _opened(name: str, source: object) -> Vectors | None:
    if isinstance(source, str | os.PathLike):
        return Vectors.load(source)
    if isinstance(source, Model):
        return source.vectors
    if source is None or isinstance(source, Vectors):
        return source
    raise SettingError(f"{name} must be a model, Vectors or a path, not the {describe(source)}")


def _main_direction(rows: Floats) -> Floats:
    """The first right singular vector. It is zeros for a single document, which it would erase."""
    values, directions = np.linalg.eigh(second_moments(rows, rows))
    has_others = values[:-1].sum() > 1e-6 * values[-1]
    return np.asarray(directions[:, -1] * has_others, np.float32)
