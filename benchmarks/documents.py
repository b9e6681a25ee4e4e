"""Quality of document vectors: search, classification, and finding a paragraph's other half."""

import json
import lzma
from collections.abc import Iterable
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.linear_model import LogisticRegression, RidgeClassifier
from sklearn.metrics import ndcg_score
from sklearn.neighbors import NearestNeighbors
from xopen import xopen

from fastglove import Corpus, Trainer
from fastglove.sklearn import GloveVectorizer

from .corpora import find

_HELD_OUT, _SHORTEST = 100, 40  # one paragraph in so many, if it has so many words


def _task(data: Path, name: str) -> dict[str, Any]:
    return json.loads(lzma.decompress(find(data, f"{name}.json").read_bytes()))


def ranking_score(similarities: Any, relevant: list[list[int]]) -> float:
    """nDCG@10, from a row for each query."""
    truth = np.zeros(similarities.shape)
    for row, documents in zip(truth, relevant, strict=True):
        row[documents] = 1
    return float(ndcg_score(truth, similarities, k=10))


def search(data: Path, seed: int) -> dict[str, float]:
    scores = {}
    for name in ("cranfield", "cisi"):
        task, vectorizer = _task(data, name), GloveVectorizer(seed=seed)
        documents = vectorizer.fit_transform(task["documents"])
        cosines = vectorizer.transform(task["queries"]) @ documents.T
        scores[name] = ranking_score(cosines, task["relevant"])
    return scores


def class_scores(task: dict[str, Any], train: Any, test: Any) -> dict[str, float]:
    """Accuracy with every label and with ten a class; the share of ten neighbours in the class."""
    labels, truth = np.array(task["train_labels"]), np.array(task["test_labels"])
    random, few = np.random.default_rng(0), []
    for _ in range(10):
        rows = [random.choice(np.flatnonzero(labels == c), 10, False) for c in np.unique(labels)]
        rows = np.concatenate(rows)
        few.append(RidgeClassifier().fit(train[rows], labels[rows]).score(test, truth))
    near = NearestNeighbors(n_neighbors=10, metric="cosine").fit(train).kneighbors(test)[1]
    return {
        "accuracy": LogisticRegression(alpha=0.1, max_iter=500)
        .fit(train, labels)
        .score(test, truth),
        "ten labels": float(np.mean(few)),
        "neighbours": float((labels[near] == truth[:, None]).mean()),
    }


def newsgroups(data: Path, seed: int) -> dict[str, float]:
    task, vectorizer = _task(data, "newsgroups"), GloveVectorizer(seed=seed)
    train = vectorizer.fit_transform(task["train"])
    return class_scores(task, train, vectorizer.transform(task["test"]))


def paragraphs(data: Path, held_out: bool) -> Iterable[str]:
    for name in ("wiki-a.txt", "wiki-b.txt"):
        with xopen(find(data, name)) as lines:
            if held_out:
                yield from islice(lines, 0, None, _HELD_OUT)
            else:
                yield from (line for number, line in enumerate(lines) if number % _HELD_OUT)


def held_out_halves(data: Path) -> tuple[list[str], list[str]]:
    long = [words for words in map(str.split, paragraphs(data, True)) if len(words) >= _SHORTEST]
    return [" ".join(w[: len(w) // 2]) for w in long], [" ".join(w[len(w) // 2 :]) for w in long]


def share_found(similarities: Any) -> float:
    return float((similarities.argmax(axis=1) == np.arange(similarities.shape[0])).mean())


def halves(data: Path, seed: int, recipe: str = "documents") -> dict[str, float]:
    """How often the first half of an unseen paragraph is nearest to its own second half."""
    corpus = Corpus.from_texts(paragraphs(data, False))
    vectors = Trainer(recipe=recipe, dim=256, seed=seed, memory="2GB").fit(corpus).vectors
    first, second = (vectors.mean_vectors(side, unit=True) for side in held_out_halves(data))
    return {"found": share_found(first @ second.T)}
